package feature

import "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"

// OfStatement returns the features that s uses.
func OfStatement(s ast.Statement) Set {
	switch s := s.(type) {
	case *ast.CreateTable:
		return ofTable(s).With(CreateTable)
	case *ast.DropTable:
		return Of(DropTable)
	case *ast.TruncateTable:
		return Of(TruncateTable)
	case *ast.RenameTable:
		return Of(RenameTable)
	case *ast.Reindex:
		return Of(Reindex)
	case *ast.AlterTable:
		set := when(len(s.Changes) > 1, MultiChange)
		for _, c := range s.Changes {
			set = set.With(OfChange(c)).Union(shapeOfChange(c))
		}
		return set
	case *ast.Insert:
		if s.OnDuplicate != nil {
			return Of(Upsert)
		}
		return Of([...]Feature{Insert, InsertIgnore, Replace}[s.Mode])
	case *ast.Update:
		return when(s.Index != "", IndexRead).With(Update)
	case *ast.Delete:
		return Of(Delete)
	case *ast.Select:
		return when(s.Index != "", IndexRead).Union(when(s.ForUpdate, ForUpdate)).With(Select)
	case *ast.Begin:
		return when(s.Mode == ast.Optimistic, Optimistic).With(Transaction)
	case *ast.SetIsolation:
		return when(s.Level == ast.ReadCommitted, ReadCommitted)
	case *ast.SetGlobal:
		return Of(Settings)
	case *ast.Prepare:
		return OfStatement(s.Body).Union(when(s.Binary, BinaryPrepared)).With(Prepared)
	case *ast.Execute:
		return Of(Prepared)
	case *ast.Vacuum:
		return Of(Vacuum)
	case *ast.PrepareTxn:
		return Of(TwoPhase)
	case *ast.Raw:
		return ofText(s).With(RawSQL)
	}
	return Set{}
}

// OfJob returns the one feature that names the type of a job.
func OfJob(s ast.Statement) Feature {
	set := OfStatement(s)
	if set.Has(MultiChange) {
		return MultiChange
	}
	for f := CreateTable; f.IsChange(); f++ {
		if set.Has(f) {
			return f
		}
	}
	return RawSQL
}

// OfChange returns the feature that names one clause of an ALTER.
func OfChange(c ast.Change) Feature {
	switch c := c.(type) {
	case ast.AddIndex:
		return [...]Feature{AddIndex, AddUniqueIndex, AddPrimaryKey}[c.Index.Kind]
	case ast.DropIndex:
		if c.Name == ast.PrimaryName {
			return DropPrimaryKey
		}
		return DropIndex
	case ast.RenameIndex:
		return RenameIndex
	case ast.HideIndex:
		return HideIndex
	case ast.AddColumn:
		return AddColumn
	case ast.DropColumn:
		return DropColumn
	case ast.RenameColumn:
		return RenameColumn
	case ast.ModifyColumn:
		return ModifyColumn
	case ast.Convert:
		return ConvertCollation
	case ast.AddPartition:
		return AddPartition
	case ast.CoalescePartition:
		return CoalescePartition
	case ast.DropPartition:
		return DropPartition
	case ast.TruncatePartition:
		return TruncatePartition
	case ast.ReorganizePartition:
		return ReorganizePartition
	case ast.ExchangePartition:
		return ExchangePartition
	case ast.Repartition:
		return Repartition
	case ast.RemovePartitioning:
		return RemovePartitioning
	}
	return RawSQL
}

func shapeOfChange(c ast.Change) Set {
	switch c := c.(type) {
	case ast.AddIndex:
		return ofIndex(c.Index)
	case ast.AddColumn:
		return ofColumn(c.Column)
	case ast.ModifyColumn:
		return ofColumn(c.Column)
	case ast.Repartition:
		set := Of(Partitions)
		for _, x := range c.Indexes {
			set = set.Union(when(x.Global, GlobalIndex))
		}
		return set
	}
	return Set{}
}

func ofTable(t *ast.CreateTable) Set {
	set := when(t.Partitioning != nil, Partitions).Union(when(t.Collation == ast.GeneralCI, Collation))
	for _, c := range t.Columns {
		set = set.Union(ofColumn(c))
	}
	for _, x := range t.Indexes {
		set = set.Union(ofIndex(x)).Union(when(x.Kind == ast.UniqueIndex, UniqueKey))
	}
	return set
}

func ofColumn(c ast.ColumnDef) Set {
	return when(c.Generated != nil, GeneratedColumn).
		Union(when(c.Type.Collation == ast.GeneralCI, Collation)).
		Union(OfType(c.Type.Kind))
}

func ofIndex(x ast.IndexDef) Set {
	set := when(x.Global, GlobalIndex).Union(when(len(x.Parts) > 1, CompositeIndex)).Union(when(x.Invisible, HideIndex))
	set = set.Union(when(x.Global && x.Kind == ast.PlainIndex, NonUniqueGlobalIndex))
	for _, part := range x.Parts {
		_, array := part.Expr.(ast.CastArray)
		set = set.Union(when(part.Prefix > 0, PrefixIndex)).
			Union(when(array, MultiValuedIndex)).
			Union(when(part.Expr != nil && !array, ExpressionIndex))
	}
	return set
}

func when(cond bool, f Feature) Set {
	if cond {
		return Of(f)
	}
	return Set{}
}
