package feature

// prerequisites says what a scenario cannot have a feature without. Each comes before its own prerequisite.
var prerequisites = [...]struct{ of, is Feature }{
	{WithoutValidation, ExchangePartition}, {NonUniqueGlobalIndex, GlobalIndex},
	{AddPartition, Partitions}, {CoalescePartition, Partitions}, {DropPartition, Partitions}, {TruncatePartition, Partitions},
	{ReorganizePartition, Partitions}, {ExchangePartition, Partitions}, {Repartition, Partitions}, {RemovePartitioning, Partitions},
	{GlobalIndex, Partitions}, {KeyPartitions, Partitions}, {ExpressionPartitions, Partitions}, {MultiColumnPartitions, Partitions},
	{ForeignKeyAction, ForeignKey}, {AddPartialIndex, PartialIndex}, {MultiValuedIndex, JSON},
	{RenameTables, RenameTable}, {DropTables, DropTable}, {Lag, SeveralNodes}, {Crash, SeveralNodes}, {Freeze, SeveralNodes},
	{Optimistic, Transaction}, {Savepoint, Transaction}, {TwoPhase, Transaction},
	{BinaryPrepared, Prepared}, {ForUpdate, Select}, {UpdateIgnore, Update},
}

// WithPrerequisites returns s and all that its features cannot do without.
func (s Set) WithPrerequisites() Set {
	for _, p := range prerequisites {
		s = s.Union(when(s.Has(p.of), p.is))
	}
	return s
}

// WithDependants returns s and the features that cannot do without one of s.
func (s Set) WithDependants() Set {
	all := s
	for f := range count {
		all = all.Union(when(!Of(f).WithPrerequisites().Intersect(s).Empty(), f))
	}
	return all
}
