package textgen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// theme is the few features that one scenario uses, and how likely each choice is in it.
type theme struct {
	on    feature.Set
	kinds []jobKind

	rows  int // in a new table
	edges int // how many unusual values a column takes

	// Chances in a hundred.
	nulls      int // that a value is NULL
	violations int // that a write is kept that a constraint is expected to refuse
	busy       int // that clients write in a phase of a long job
	straddles  int // that a transaction stays open across a step
	faults     int // of a fault in a job
	queues     int // that a job is submitted before the last has ended
	repairs    int // that the rows that a job would fail over are deleted in time
}

// odds is a feature with a weight, or with a chance in a hundred.
type odds struct {
	feature feature.Feature
	weight  int
}

// featureOdds is the chance of each feature to be in a theme. Column types are not: any table may have any.
var featureOdds = [...]odds{
	{feature.AutoIncrement, 20}, {feature.AutoRandom, 5}, {feature.ShardRowID, 8}, {feature.ExpressionDefault, 14}, {feature.OnUpdate, 10},
	{feature.Collation, 25}, {feature.OtherCollation, 25}, {feature.GeneratedColumn, 14},
	{feature.Check, 16}, {feature.ForeignKey, 16}, {feature.ForeignKeyAction, 70},
	{feature.UniqueKey, 40}, {feature.CompositeIndex, 35}, {feature.PrefixIndex, 15}, {feature.ExpressionIndex, 8}, {feature.MultiValuedIndex, 7},
	{feature.PartialIndex, 18}, {feature.AddPartialIndex, 100}, {feature.GlobalIndex, 55}, {feature.NonUniqueGlobalIndex, 70},
	{feature.Partitions, 14}, {feature.KeyPartitions, 60}, {feature.ExpressionPartitions, 50}, {feature.MultiColumnPartitions, 30},
	{feature.MultiChange, 22}, {feature.WithoutValidation, 50}, {feature.JobVariables, 60},

	{feature.Insert, 100}, {feature.Update, 90}, {feature.Delete, 75}, {feature.Replace, 40}, {feature.Upsert, 45}, {feature.InsertIgnore, 30},
	{feature.InsertSelect, 25}, {feature.UpdateIgnore, 25}, {feature.MultiTableWrite, 18}, {feature.Limit, 25}, {feature.Analyze, 10},
	{feature.Select, 60}, {feature.IndexRead, 70}, {feature.ForUpdate, 15}, {feature.Prepared, 8},
	{feature.Transaction, 35}, {feature.Optimistic, 20}, {feature.ReadCommitted, 10}, {feature.Savepoint, 8}, {feature.LazyUniqueness, 7},
	{feature.NonStrict, 18}, {feature.TimeZone, 10},
	{feature.BoundValue, 45}, {feature.RoundingValue, 85}, {feature.TrailingSpace, 60}, {feature.NonASCII, 45}, {feature.ZeroDate, 35},

	{feature.Cancel, 90}, {feature.Pause, 12}, {feature.Kill, 5}, {feature.FlipOwner, 3}, {feature.Settings, 1},
	{feature.SeveralNodes, 60}, {feature.BeforeImport, 70},
}

func newTheme(d random, able, aim feature.Set) theme {
	t := theme{
		rows: oneOf(d, 1, 2, 3, 3, 4), edges: oneOf(d, 0, 1, 2, 3, 4), nulls: oneOf(d, 0, 8, 15, 30), violations: oneOf(d, 10, 25, 50),
		busy: oneOf(d, 45, 65, 85), straddles: oneOf(d, 20, 35, 60), faults: oneOf(d, 0, 0, 0, 20, 80), queues: oneOf(d, 0, 0, 0, 20, 90),
		repairs: oneOf(d, 0, 60, 90, 90),
	}
	for _, o := range featureOdds {
		if d.chance(o.weight) {
			t.on = t.on.With(o.feature)
		}
	}
	t.takeAim(d, aim)
	for range oneOf(d, 1, 1, 2, 2) {
		kind, ok := weighted(d, jobKinds(), func(k jobKind) int {
			// TiDB has no foreign keys on partitioned tables.
			needs := k.needs.Union(t.needs()).Union(aim.WithPrerequisites())
			return weightIf(k.serves(aim) && able.Has(k.feature) && able.Covers(k.needs) && !needs.Covers(feature.Of(feature.Partitions, feature.ForeignKey)), k.weight)
		})
		if ok {
			t.kinds = append(t.kinds, kind)
		}
	}
	t.complete(d, able, aim)
	return t
}

func weightIf(cond bool, weight int) int {
	if cond {
		return weight
	}
	return 0
}

// needs returns what the tables must have for the theme's jobs.
func (t *theme) needs() (set feature.Set) {
	for _, k := range t.kinds {
		set = set.Union(k.needs)
	}
	return set
}

func (t *theme) hasJob(f feature.Feature) bool {
	return slices.ContainsFunc(t.kinds, func(k jobKind) bool { return k.feature == f })
}

// adds reports whether a job is to add a sort of constraint, which the tables then mostly begin without.
func (t *theme) adds(constraint feature.Feature) bool {
	return slices.ContainsFunc(t.kinds, func(k jobKind) bool { return k.feature == feature.AddConstraint && k.needs.Has(constraint) })
}

// complete switches on what the chosen features need, and off what they exclude or the target lacks.
func (t *theme) complete(d random, able, aim feature.Set) {
	t.on = t.on.Union(t.needs())
	switch {
	case t.needs().Union(aim.WithPrerequisites()).Has(feature.ForeignKey):
		t.on = t.on.Without(feature.Partitions)
	case t.on.Has(feature.Partitions), t.hasJob(feature.Repartition):
		t.on = t.on.Without(feature.ForeignKey)
	}
	// A time zone bears on little but what is computed from a TIMESTAMP.
	if t.on.Has(feature.TimeZone) && d.chance(50) {
		t.on = t.on.With(oneOf(d, feature.PartialIndex, feature.GeneratedColumn))
	}
	if t.on.Has(feature.Savepoint) || t.on.Has(feature.LazyUniqueness) {
		t.on, t.straddles = t.on.With(feature.Transaction), 60
	}
	if t.on.Has(feature.LazyUniqueness) {
		t.on = t.on.With(feature.UniqueKey)
	}
	// IGNORE must skip the row that a constraint refuses, and nothing else.
	if (t.on.Has(feature.ForeignKey) || t.on.Has(feature.Check)) && d.chance(35) {
		t.on = t.on.With(feature.InsertIgnore, feature.UpdateIgnore, feature.Upsert)
	}
	if t.on.Has(feature.PartialIndex) {
		t.on = t.on.With(feature.Select, feature.IndexRead)
	}
	if t.hasJob(feature.ModifyColumn) {
		t.edges = max(t.edges, oneOf(d, 1, 2, 3))
	}
	if t.hasJob(feature.DropTables) || t.hasJob(feature.RenameTables) {
		t.queues = max(t.queues, oneOf(d, 0, 90, 90))
	}
	// A cached plan must not outlive the name of its table.
	if (t.hasJob(feature.RenameTable) || t.hasJob(feature.RenameTables)) && d.chance(35) {
		t.on = t.on.With(feature.Prepared)
	}
	if t.on = t.on.Intersect(able); t.on.Has(feature.Settings) || t.on.Has(feature.JobVariables) && d.chance(5) {
		t.rows = d.between(smallestBatch+1, 2*smallestBatch)
		t.on, t.straddles = t.on.Union(able.Intersect(feature.Of(feature.Transaction))), 60
	}
}

// smallestBatch is the least number of rows that TiDB backfills at a time.
const smallestBatch = 32

// severalBatches reports whether a backfill takes more than one, so that a client can get between two.
func (t *theme) severalBatches() bool { return t.rows > smallestBatch }

// may reports whether the theme has a feature, and then only with a chance in a hundred.
func (g *generator) may(f feature.Feature, percent int) bool { return g.on.Has(f) && g.chance(percent) }
