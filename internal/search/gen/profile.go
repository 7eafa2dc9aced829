package gen

import (
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// random is the source of every choice.
type random struct{ *rand.Rand }

func (d random) chance(percent int) bool { return d.IntN(100) < percent }

// between returns a number from low to high, both included.
func (d random) between(low, high int) int { return low + d.IntN(high-low+1) }

func oneOf[T any](d random, items ...T) T { return items[d.IntN(len(items))] }

// odds is a feature with a weight, or with a chance in a hundred.
type odds struct {
	feature feature.Feature
	weight  int
}

// draw picks by weight among the allowed features. It reports false if there is none.
func (d random) draw(table []odds, allowed feature.Set) (chosen feature.Feature, ok bool) {
	total := 0
	for _, o := range table {
		if allowed.Has(o.feature) {
			if total += o.weight; d.IntN(total) < o.weight {
				chosen = o.feature
			}
		}
	}
	return chosen, total > 0
}

// changeOdds favours the changes that pass through many states while clients write.
func changeOdds() []odds {
	return []odds{
		{feature.AddUniqueIndex, 30}, {feature.AddIndex, 14}, {feature.AddPrimaryKey, 3}, {feature.Reindex, 10},
		{feature.DropIndex, 4}, {feature.DropPrimaryKey, 1}, {feature.RenameIndex, 1}, {feature.HideIndex, 1},
		{feature.AddColumn, 8}, {feature.DropColumn, 6}, {feature.ModifyColumn, 12}, {feature.RenameColumn, 1},
		{feature.ConvertCollation, 1},
		{feature.AddPartition, 2}, {feature.CoalescePartition, 2}, {feature.DropPartition, 3},
		{feature.TruncatePartition, 3}, {feature.ReorganizePartition, 4}, {feature.ExchangePartition, 3},
		{feature.Repartition, 5}, {feature.RemovePartitioning, 4},
		{feature.CreateTable, 1}, {feature.DropTable, 1}, {feature.TruncateTable, 1}, {feature.RenameTable, 1},
	}
}

func statementOdds() []odds {
	return []odds{
		{feature.Insert, 10}, {feature.Delete, 8}, {feature.Update, 10}, {feature.Replace, 7},
		{feature.Upsert, 6}, {feature.InsertIgnore, 4}, {feature.Select, 3}, {feature.Vacuum, 4},
	}
}

func faultOdds() []odds {
	return []odds{
		{feature.Cancel, 6}, {feature.Kill, 3}, {feature.Pause, 3}, {feature.FlipOwner, 3}, {feature.Hold, 4}, {feature.Lag, 4},
	}
}

// featureOdds is the chance of each other feature to be on. What costs seconds on a
// real server, or needs the server to itself, is rare unless time is simulated.
func featureOdds(simulated bool) []odds {
	slow := 1
	if simulated {
		slow = 12
	}
	all := []odds{
		{feature.Insert, 90}, {feature.Delete, 80}, {feature.Update, 70}, {feature.Replace, 45}, {feature.Upsert, 45},
		{feature.InsertIgnore, 20}, {feature.Select, 40}, {feature.IndexRead, 60}, {feature.ForUpdate, 25}, {feature.Vacuum, 50},
		{feature.Transaction, 65}, {feature.Optimistic, 20}, {feature.ReadCommitted, 15}, {feature.TwoPhase, 20},
		{feature.Prepared, 15}, {feature.BinaryPrepared, 50},
		{feature.Partitions, 22}, {feature.UniqueKey, 40}, {feature.GlobalIndex, 50}, {feature.PrefixIndex, 15},
		{feature.CompositeIndex, 40}, {feature.ExpressionIndex, 10}, {feature.MultiValuedIndex, 8},
		{feature.GeneratedColumn, 12}, {feature.Collation, 25},
		{feature.MultiChange, 18}, {feature.SeveralNodes, 60}, {feature.BeforeImport, 70},
		{feature.Cancel, 22}, {feature.Kill, 5}, {feature.Pause, 3 + slow/2}, {feature.Hold, 15}, {feature.Lag, 15},
		{feature.FlipOwner, 2 * slow}, {feature.Settings, 2 * slow},
	}
	for _, t := range optionalTypes(feature.All()) {
		all = append(all, odds{feature.OfType(t.Kind).List()[0], t.Kind.Info().Use.Chance})
	}
	return all
}

// needPartitions holds the changes that only a partitioned table can undergo.
func needPartitions() feature.Set {
	return feature.Of(feature.AddPartition, feature.CoalescePartition, feature.DropPartition, feature.TruncatePartition,
		feature.ReorganizePartition, feature.ExchangePartition, feature.RemovePartitioning)
}

// profile is the few features that one scenario uses, and how likely each choice is in it.
type profile struct {
	on, able feature.Set
	// aim holds the features that the scenario is wanted for.
	aim       feature.Set
	nodes     int
	simulated bool

	values int // how many values a column mostly takes
	rows   int // in a new table
	burst  int // the most statements between two phases

	quiet script.Phases // in which clients mostly rest

	// Chances in a hundred.
	strings     int // that a column holds text
	nulls       int // that a value is NULL
	refusals    int // that a statement that will be refused, or change nothing, is kept
	duplicates  int // that a write is kept that doubles a key of an unfinished unique index
	waits       int // that a statement that will wait for a lock is kept
	straddles   int // that a transaction stays open across a phase
	faults      int // of a fault in some phase
	conflicts   int // that an open transaction meets what another client has just written
	idleBegins  int // that the idle reader begins in some phase
	leavesAlone int // that a row is not aimed at again after a write
	queues      int // that a job is submitted behind another

	extreme    bool // exaggerate has changed it
	sparesRows bool // some of the first rows are left alone until a late phase
	fixes      bool // rows that a job would fail over are changed in time
	idles      bool // a transaction begins early, and touches its table late
	mixedCase  bool // strings differ in letter case
	digits     bool // strings spell numbers, so their columns can become numeric
}

func newProfile(d random, info driver.Info, aim feature.Set) profile {
	s := profile{
		able: info.Abilities, aim: aim, nodes: max(info.Nodes, 1), simulated: info.Deterministic,
		values: oneOf(d, 1, 2, 2, 3, 4, 6), rows: oneOf(d, 1, 2, 3, 3, 5, 6), burst: oneOf(d, 2, 2, 3, 4),
		strings: oneOf(d, 0, 40, 80), nulls: oneOf(d, 0, 0, 5, 20), refusals: oneOf(d, 4, 8, 20),
		duplicates: oneOf(d, 0, 50, 100), waits: oneOf(d, 0, 0, 0, 50), straddles: oneOf(d, 30, 60, 90),
		idleBegins: 10, conflicts: 5, leavesAlone: oneOf(d, 0, 35, 60), faults: oneOf(d, 12, 12, 35), queues: oneOf(d, 0, 0, 0, 30, 90), sparesRows: d.chance(60), fixes: d.chance(80), idles: d.chance(20), mixedCase: d.chance(25), digits: d.chance(15),
	}
	// The phases that only some builds have are short of traffic, so clients never rest in them.
	for _, phase := range script.PhasesOf(script.DeleteOnly, script.WriteOnly, script.Backfill, script.BeforeImport,
		script.BeforeMerge, script.Merge, script.Public, script.DeleteReorg).List() {
		if d.chance(15) || phase == script.Public && d.chance(40) {
			s.quiet |= script.PhasesOf(phase)
		}
	}
	for _, o := range featureOdds(info.Deterministic) {
		if d.chance(o.weight) {
			s.on = s.on.With(o.feature)
		}
	}
	for range oneOf(d, 1, 1, 2, 2, 3) {
		if change, ok := d.draw(changeOdds(), s.able); ok {
			s.on = s.on.With(change)
		}
	}
	s.takeAim()
	s.complete(d)
	return s
}

// takeAim switches on the aim, and off the other kinds of job or fault if it has one.
func (s *profile) takeAim() {
	if !s.aim.Intersect(feature.Jobs()).Empty() {
		s.on = s.on.Minus(feature.Jobs())
	}
	if !s.aim.Intersect(feature.Faults()).Empty() {
		s.on, s.faults = s.on.Minus(feature.Faults()), 35
	}
	s.on = s.on.Union(s.aim.WithPrerequisites())
	if s.aim.Has(feature.IndexRead) {
		s.on = s.on.With(feature.Select)
	}
}

// complete switches on what the chosen features need, and off what the target lacks.
func (s *profile) complete(d random) {
	if !s.on.Intersect(needPartitions()).Empty() {
		s.on = s.on.With(feature.Partitions)
	}
	if s.idles {
		s.on = s.on.With(feature.IndexRead)
	}
	if s.on.Has(feature.Hold) && s.on.Has(feature.SeveralNodes) && s.able.Has(feature.Hold) && d.chance(50) {
		s.on = s.on.With(feature.FlipOwner)
	}
	if s.on.Has(feature.Lag) {
		s.on = s.on.With(feature.SeveralNodes)
	}
	if s.on.Has(feature.MultiValuedIndex) && s.able.Has(feature.MultiValuedIndex) {
		s.on = s.on.With(feature.JSON)
	}
	if !s.on.Intersect(feature.Of(feature.Collation, feature.PrefixIndex, feature.ConvertCollation)).Empty() {
		s.strings = max(s.strings, 60)
	}
	if s.on.Intersect(feature.Of(feature.Insert, feature.Replace, feature.Upsert)).Empty() {
		s.on = s.on.With(feature.Insert)
	}
	if s.on.Intersect(feature.Of(feature.Delete, feature.Update)).Empty() {
		s.on = s.on.With(oneOf(d, feature.Delete, feature.Update))
	}
	s.on = s.on.Intersect(s.able)
	if s.on.Has(feature.Settings) && d.chance(30) || d.chance(1) {
		s.rows = d.between(smallestBatch+1, 2*smallestBatch+8)
	}
}

// smallestBatch is the least number of rows that TiDB backfills at a time.
const smallestBatch = 32

// changes holds the kinds of job.
func changes() feature.Set {
	kinds := feature.Of(feature.MultiChange)
	for _, o := range changeOdds() {
		kinds = kinds.With(o.feature)
	}
	return kinds
}

// widen switches on a few more features, each as likely as any other.
func (s *profile) widen(d random, count int) {
	all := featureOdds(s.simulated)
	for range count {
		if f := oneOf(d, all...).feature; f != feature.MultiChange {
			s.on = s.on.With(f)
		}
		s.idles = s.idles || d.chance(4)
	}
	s.complete(d)
}

// exaggerate makes what is rare likely, and switches on about half of the statements and faults. It is
// for drafts that a scorer will judge: taken blindly, it would spoil most scenarios.
func (s *profile) exaggerate(d random) {
	s.extreme, s.idles, s.sparesRows = true, true, false
	s.refusals, s.duplicates, s.leavesAlone, s.waits, s.nulls = 60, 100, 0, oneOf(d, 0, 50, 200), max(s.nulls, oneOf(d, 0, 20))
	s.straddles, s.conflicts, s.idleBegins, s.faults, s.queues = 90, 70, 30, 60, 90
	manners := []odds{{feature: feature.Transaction}, {feature: feature.Optimistic}, {feature: feature.IndexRead}, {feature: feature.SeveralNodes}}
	for _, o := range slices.Concat(statementOdds(), faultOdds(), manners) {
		if s.able.Has(o.feature) && d.chance(50) {
			s.on = s.on.With(o.feature)
		}
	}
	// On most real builds a kill does not reach the job, and would only take the place of a cancel.
	if !s.simulated && s.able.Has(feature.Cancel) && !s.aim.Has(feature.Kill) {
		s.on = s.on.Without(feature.Kill)
	}
}
