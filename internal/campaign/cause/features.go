package cause

import (
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Telling returns those of the features that tell bugs apart. Where several take one path through a server, one stands for all.
func Telling(uses feature.Set) feature.Set {
	for _, alike := range [...][]feature.Feature{
		{feature.AddIndex, feature.AddUniqueIndex, feature.AddPrimaryKey},
		{feature.DropIndex, feature.DropPrimaryKey},
		{feature.Repartition, feature.RemovePartitioning, feature.ReorganizePartition, feature.CoalescePartition},
		{feature.DropPartition, feature.TruncatePartition},
		{feature.ExpressionIndex, feature.MultiValuedIndex},
		{feature.Collation, feature.OtherCollation},
		{feature.Cancel, feature.Kill},
	} {
		if all := feature.Of(alike...); !uses.Intersect(all).Empty() {
			uses = uses.Minus(all).With(alike[0])
		}
	}
	if !uses.Intersect(feature.Of(feature.Repartition, feature.DropPartition, feature.AddPartition, feature.ExchangePartition)).Empty() {
		uses = uses.With(feature.Partitions)
	}
	return uses.Intersect(jobKinds().Union(shapes()).Union(usages()).Union(types()).Union(means()))
}

// TellingOf is Telling for what some operations use.
func TellingOf(ops ...script.Op) (set feature.Set) {
	for _, op := range ops {
		uses := op.Uses()
		// Adding to hash partitions moves every row.
		if uses.Has(feature.AddPartition) && model.JobType(op.SQL) == feature.Repartition.String() {
			uses = uses.Without(feature.AddPartition).With(feature.Repartition)
		}
		// This setting is part of having a CHECK.
		if uses.Has(feature.Settings) && words.Of(op.SQL).EnablesChecks() {
			uses = uses.Without(feature.Settings)
		}
		set = set.Union(uses)
	}
	return Telling(set)
}

func jobKinds() (set feature.Set) {
	for f := feature.CreateTable; f.IsChange(); f++ {
		set = set.With(f)
	}
	return set.Without(feature.MultiChange)
}

// shapes are the traits of a table.
func shapes() feature.Set {
	return feature.Of(feature.Partitions, feature.GlobalIndex, feature.PrefixIndex, feature.ExpressionIndex, feature.GeneratedColumn,
		feature.PartialIndex, feature.ForeignKey, feature.Check, feature.AutoRandom, feature.ExpressionDefault, feature.OnUpdate)
}

// usages are the traits of what jobs and clients do.
func usages() feature.Set {
	return feature.Of(feature.Cancel, feature.Pause, feature.MultiChange, feature.WithoutValidation, feature.RenameTables, feature.DropTables,
		feature.Replace, feature.InsertIgnore, feature.Upsert, feature.UpdateIgnore, feature.Optimistic, feature.Savepoint,
		feature.LazyUniqueness, feature.TimeZone, feature.Analyze, feature.Settings)
}

// types tell apart only the causes that have no trait, since the minimizer cannot always change a type that does not matter.
func types() feature.Set {
	return feature.Types().With(feature.Collation, feature.Time, feature.Timestamp, feature.Float, feature.Double, feature.Bit,
		feature.Binary, feature.Text, feature.Blob, feature.Enum, feature.SetType)
}

// means are what a mechanism is brought about with.
func means() feature.Set {
	return feature.Of(feature.Hold, feature.FlipOwner, feature.Lag, feature.Crash, feature.Freeze, feature.Prepared, feature.Transaction)
}

// Trigger returns those of a scenario's features that are kinds of job or traits, under
// their own names. It is empty if there is no trait, since a job alone is in too many scenarios.
func Trigger(uses feature.Set) (trigger feature.Set) {
	traits := shapes().Union(usages()).Without(feature.Partitions)
	if Telling(uses).Intersect(traits).Empty() {
		return trigger
	}
	for _, f := range uses.List() {
		if !Telling(feature.Of(f)).Intersect(traits.Union(jobKinds())).Empty() {
			trigger = trigger.With(f)
		}
	}
	return trigger
}
