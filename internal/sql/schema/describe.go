package schema

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Describe returns t as a catalog would have it, without ids.
func (t *Table) Describe() *trace.Table {
	out := &trace.Table{Name: t.Name, Detailed: true}
	for _, c := range t.Columns {
		column := trace.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull, Generated: ast.ExprString(c.Generated), Stored: c.Stored}
		if c.Default != nil && c.Default.Kind != ast.NullLiteral {
			column.HasDefault, column.Default = true, c.Default.Plain()
		}
		out.Columns = append(out.Columns, column)
	}
	for _, x := range t.Indexes {
		index := trace.Index{Name: x.Name, Unique: x.Unique(), Invisible: x.Invisible, Where: ast.ExprString(x.Where)}
		for _, p := range x.Parts {
			index.Parts = append(index.Parts, trace.Part{Column: p.Column, Prefix: p.Prefix, Expr: ast.ExprString(p.Expr)})
		}
		out.Indexes = append(out.Indexes, index)
	}
	if p := t.Partitioning; p != nil {
		out.Partitioning = &trace.Partitioning{Kind: kindOf(p), Columns: []string{p.Column}}
		for _, d := range p.Defs {
			out.Partitions = append(out.Partitions, trace.Partition{Name: d.Name, Values: valuesText(p.Kind, d)})
		}
	}
	return out
}

// DescribeLike is Describe, in got's spelling wherever the two mean the same and with
// no more detail than got, so that only real differences show. Either may be nil.
func (t *Table) DescribeLike(got *trace.Table) *trace.Table {
	if t == nil {
		return nil
	}
	out := t.Describe()
	if got == nil {
		return out
	}
	out.Detailed = got.Detailed
	for i := range out.Columns {
		c := &out.Columns[i]
		var seen trace.Column
		if n := slices.IndexFunc(got.Columns, func(s trace.Column) bool { return s.Name == c.Name }); n >= 0 {
			seen = got.Columns[n]
		}
		if c.Type.Kind == ast.OtherType {
			c.Type = seen.Type
		}
		if !got.Detailed || sameDefault(t.Columns[i].ColumnDef, &seen) {
			c.HasDefault, c.Default = seen.HasDefault, seen.Default
		}
		if !got.Detailed || sameExpr(t.Columns[i].Generated, seen.Generated) {
			c.Generated, c.Stored = seen.Generated, c.Stored && got.Detailed
		}
	}
	for i, x := range t.Indexes {
		if seen := got.Index(x.Name); seen != nil && sameExpressions(x, seen) {
			out.Indexes[i].Where = seen.Where
			for n := range x.Parts {
				out.Indexes[i].Parts[n].Expr = seen.Parts[n].Expr
			}
		}
	}
	if t.Partitioning != nil {
		t.partitionsLike(out, got)
	}
	return out
}

func (t *Table) partitionsLike(out, got *trace.Table) {
	p := t.Partitioning
	if t.PartitionedOpaquely() && got.Partitions != nil {
		out.Partitioning, out.Partitions = got.Partitioning, got.Partitions
	}
	if !got.Detailed || samePartitioning(p, got.Partitioning) {
		out.Partitioning = got.Partitioning
	}
	for i, d := range p.Defs {
		if !got.Detailed {
			out.Partitions[i].Values = ""
		} else if i < len(got.Partitions) && sameBounds(d, got.Partitions[i].Values, t.Columns[t.ColumnAt(p.Column)].Type) {
			out.Partitions[i].Values = got.Partitions[i].Values
		}
	}
}

func kindOf(p *ast.Partitioning) trace.PartitionKind {
	return [...]trace.PartitionKind{
		ast.ByHash: trace.ByHash, ast.ByRange: trace.ByRange, ast.ByRangeColumns: trace.ByRangeColumns,
		ast.ByList: trace.ByList, ast.ByListColumns: trace.ByListColumns, ast.ByOther: "something outside the subset",
	}[p.Kind]
}

func valuesText(kind ast.PartitionKind, d ast.PartitionDef) string {
	switch {
	case d.LessThan != nil:
		return d.LessThan.String()
	case kind.IsRange():
		return trace.MaxValue
	}
	members := make([]string, len(d.In))
	for i, v := range d.In {
		members[i] = v.String()
	}
	return strings.Join(members, ", ")
}
