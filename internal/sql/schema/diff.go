package schema

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Fault is a way in which an observed table differs from its definition.
type Fault uint8

// The faults, gravest first.
const (
	TableMissing Fault = iota
	TableExtra
	ColumnsDiffer
	TypeDiffers
	PartitionsDiffer
	IndexMissing
	IndexExtra
	IndexDiffers
	NullabilityDiffers
	PartitioningDiffers
	BoundsDiffer
	GenerationDiffers
	DefaultDiffers
)

func (f Fault) String() string {
	return [...]string{
		"table missing", "extra table", "columns differ", "column type differs", "partitions differ",
		"index missing", "extra index", "index definition differs", "nullability differs",
		"partitioning differs", "partition bounds differ", "generated column differs", "default differs",
	}[f]
}

// Difference is one fault, and the column or index that has it.
type Difference struct {
	Fault Fault
	Name  string
}

// Diff compares a definition with what a server shows. Either may be nil.
func Diff(want *Table, got *trace.Table) []Difference {
	switch {
	case want == nil && got == nil:
		return nil
	case got == nil:
		return []Difference{{TableMissing, want.Name}}
	case want == nil:
		return []Difference{{TableExtra, got.Name}}
	}
	diffs := diffColumns(want, got)
	var partitions []ast.PartitionDef
	if want.Partitioning != nil {
		partitions = want.Partitioning.Defs
	}
	same := slices.EqualFunc(partitions, got.Partitions, func(d ast.PartitionDef, p trace.Partition) bool { return d.Name == p.Name })
	if want.PartitionedOpaquely() {
		same = got.Partitions != nil
	}
	if !same {
		diffs = append(diffs, Difference{PartitionsDiffer, want.Name})
	} else if got.Detailed && partitions != nil {
		diffs = append(diffs, diffPartitioning(want, got)...)
	}
	for _, x := range want.Indexes {
		if seen := got.Index(x.Name); seen == nil {
			diffs = append(diffs, Difference{IndexMissing, x.Name})
		} else if !want.sameIndex(x, seen) || got.Detailed && !sameExpressions(x, seen) {
			diffs = append(diffs, Difference{IndexDiffers, x.Name})
		}
	}
	for i, x := range got.Indexes {
		if want.IndexAt(x.Name) < 0 || got.Index(x.Name) != &got.Indexes[i] {
			diffs = append(diffs, Difference{IndexExtra, x.Name})
		}
	}
	slices.SortStableFunc(diffs, func(a, b Difference) int { return int(a.Fault) - int(b.Fault) })
	return diffs
}

func diffColumns(want *Table, got *trace.Table) []Difference {
	if !slices.EqualFunc(want.Columns, got.Columns, func(a Column, b trace.Column) bool { return a.Name == b.Name }) {
		return []Difference{{ColumnsDiffer, want.Name}}
	}
	var diffs []Difference
	for i, c := range want.Columns {
		switch seen := &got.Columns[i]; {
		case c.Type != seen.Type && c.Type.Kind != ast.OtherType && !addedSince(c.Type.Kind, seen):
			diffs = append(diffs, Difference{TypeDiffers, c.Name})
		case c.NotNull != seen.NotNull:
			diffs = append(diffs, Difference{NullabilityDiffers, c.Name})
		case !got.Detailed:
		case !sameExpr(c.Generated, seen.Generated) || c.Stored != seen.Stored:
			diffs = append(diffs, Difference{GenerationDiffers, c.Name})
		case !sameDefault(c.ColumnDef, seen):
			diffs = append(diffs, Difference{DefaultDiffers, c.Name})
		}
	}
	return diffs
}

// addedSince reports whether a history may be from a release that lacked the type, and so shows it as OtherType.
// If it recorded the field type, that must be the right one.
func addedSince(want ast.TypeKind, got *trace.Column) bool {
	return want.AddedLater() && got.Type.Kind == ast.OtherType && (got.FieldType == 0 || slices.Contains(want.Info().Codes, got.FieldType))
}

// diffPartitioning compares tables whose partitions have the same names.
func diffPartitioning(want *Table, got *trace.Table) []Difference {
	p := want.Partitioning
	if !samePartitioning(p, got.Partitioning) {
		return []Difference{{PartitioningDiffers, want.Name}}
	}
	column := want.Columns[want.ColumnAt(p.Column)]
	for i, d := range p.Defs {
		if p.Kind != ast.ByHash && !sameBounds(d, got.Partitions[i].Values, column.Type) {
			return []Difference{{BoundsDiffer, d.Name}}
		}
	}
	return nil
}

func samePartitioning(want *ast.Partitioning, got *trace.Partitioning) bool {
	return got != nil && got.Kind == kindOf(want) && slices.Equal(got.Columns, []string{want.Column}) &&
		(got.Expr == "" || ParseExpr(got.Expr) == ast.Expr(ast.Col(want.Column)))
}

// sameExpressions compares what two indexes compute.
func sameExpressions(want Index, got *trace.Index) bool {
	return (want.Where == nil) == (got.Where == "") && slices.EqualFunc(want.Parts, got.Parts, func(a ast.IndexPart, b trace.Part) bool { return sameExpr(a.Expr, b.Expr) })
}

// sameIndex leaves out whether the index is global: some builds choose that themselves.
func (t *Table) sameIndex(want Index, got *trace.Index) bool {
	return want.Unique() == got.Unique && want.Invisible == got.Invisible &&
		slices.EqualFunc(want.Parts, got.Parts, func(a ast.IndexPart, b trace.Part) bool {
			if a.Column != b.Column {
				return false
			}
			if a.Prefix == b.Prefix || a.Expr != nil {
				return true
			}
			length := t.Columns[t.ColumnAt(a.Column)].Type.Length // 0 if the type is outside the subset
			whole := func(prefix int) bool { return prefix == 0 || prefix >= length }
			return whole(a.Prefix) && whole(b.Prefix)
		})
}
