package course

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Kind is a class of changes that a server carries out in one way.
type Kind uint8

// The kinds. Each change of a column's type is followed by its form for a column that an index holds.
const (
	// Instant is a change of the definition alone, such as a rename.
	Instant Kind = iota
	// SeveralInstant is an ALTER with several of those. It shows the steps that combining changes adds.
	SeveralInstant
	AddIndex
	DropIndex
	AddColumn
	DropColumn
	AddPartition
	DropPartition
	TruncatePartition
	ExchangePartition
	// Repartition is any change that moves rows between partitions.
	Repartition
	ForbidNull
	// Narrow makes an integer or a string smaller, and leaves its encoding as it is.
	Narrow
	NarrowIndexed
	ToChar
	ToCharIndexed
	ToVarchar
	ToVarcharIndexed
	// Convert is any other change of type that gives the values a new encoding.
	Convert
	ConvertIndexed
	// WholeTable drops, renames or truncates a table.
	WholeTable
	// Rollback is the way back of a job that has begun, unless it changes a type.
	Rollback
	// AddConstraint adds a CHECK or a foreign key, and verifies the rows.
	AddConstraint
	DropCheck
	// EnforceCheck turns a CHECK from NOT ENFORCED to ENFORCED.
	EnforceCheck
)

// TypeChanges returns the kinds that change a column's type.
func TypeChanges() []Kind {
	return []Kind{Narrow, NarrowIndexed, ToChar, ToCharIndexed, ToVarchar, ToVarcharIndexed, Convert, ConvertIndexed}
}

// Drops reports whether a change of this kind shows from its first phase.
func (k Kind) Drops() bool {
	return k == DropIndex || k == DropColumn || k == DropPartition || k == TruncatePartition
}

// KindOf classes a change of a table.
func KindOf(table *ast.CreateTable, change ast.Change) Kind {
	switch c := change.(type) {
	case ast.AddIndex:
		return AddIndex
	case ast.DropIndex:
		return DropIndex
	case ast.AddColumn:
		return AddColumn
	case ast.DropColumn:
		return DropColumn
	case ast.ModifyColumn:
		return kindOfModify(table, c)
	case ast.AddPartition:
		if c.Defs != nil {
			return AddPartition
		}
		return Repartition
	case ast.DropPartition:
		return DropPartition
	case ast.TruncatePartition:
		return TruncatePartition
	case ast.ExchangePartition:
		return ExchangePartition
	case ast.CoalescePartition, ast.ReorganizePartition, ast.Repartition, ast.RemovePartitioning:
		return Repartition
	}
	return Instant
}

func kindOfModify(table *ast.CreateTable, c ast.ModifyColumn) Kind {
	old := table.Column(c.Name)
	if old == nil {
		return Instant
	}
	from, to := old.Type, c.Column.Type
	if !Rewrites(from, to) {
		if c.Column.NotNull && !old.NotNull {
			return ForbidNull
		}
		return Instant
	}
	strings := from.Kind.IsString() && to.Kind.IsString() && (from.Collation == ast.GeneralCI) == (to.Collation == ast.GeneralCI)
	integers := from.Kind.IsInteger() && to.Kind.IsInteger() && from.Unsigned == to.Unsigned
	var kind Kind
	switch {
	case table.Partitioning != nil || !strings && !integers:
		kind = Convert
	case integers || from.Kind == to.Kind:
		kind = Narrow
	case to.Kind.Info().Padded:
		kind = ToChar
	default:
		kind = ToVarchar
	}
	if slices.ContainsFunc(table.Indexes, func(x ast.IndexDef) bool {
		return slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return p.Column == c.Name })
	}) {
		kind++
	}
	return kind
}

// Rewrites reports whether a change of type may have to check or convert the stored values.
func Rewrites(from, to ast.Type) bool {
	if from.Kind.IsInteger() && to.Kind.IsInteger() {
		return to.Kind.Info().Bits < from.Kind.Info().Bits || to.Unsigned != from.Unsigned
	}
	return from.Kind != to.Kind || to.Length < from.Length || to.Scale != from.Scale || to.Kind.Family() == ast.Decimals && to != from
}
