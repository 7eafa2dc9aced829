package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// problems is what stands in the way of a statement or a job.
type problems struct {
	must, may causes
	// unsure: the model cannot tell what happens.
	unsure bool
}

var unknownOutcome = problems{unsure: true}

func (t *problems) add(u problems) {
	t.must, t.may, t.unsure = t.must|u.must, t.may|u.may, t.unsure || u.unsure
}

var nullCell = trace.Cell{Null: true}

// store converts v for a column of type t.
func store(v eval.Value, t ast.Type) (trace.Cell, problems) {
	cell, fit := eval.Store(v, t)
	if fit == eval.Unsure {
		return eval.Opaque(0, v.MayBeNull()), problems{may: unforeseen}
	}
	return cell, [...]problems{eval.Exact: {}, eval.Rounded: {may: badValue}, eval.Refused: {must: badValue}}[fit]
}

// complete fills in a row's generated columns, and checks it against its table's constraints.
func complete(def *schema.Table, cells trace.Row) (t problems) {
	for i := range def.Columns {
		c := &def.Columns[i]
		if c.Generated != nil {
			var u problems
			cells[i], u = store(def.Row(cells).Eval(c.Generated), c.Type)
			// When a virtual column's value is checked depends on its indexes.
			t.unsure = t.unsure || u != problems{} && !eval.IsOpaque(cells[i]) || c.NotNull && cells[i].Null
			t.may |= u.may
		}
		if c.NotNull && cells[i].Null {
			t.must |= nullValue
		} else if c.NotNull && eval.MayBeNull(cells[i]) {
			t.may |= nullValue
		}
	}
	for i := range def.Indexes {
		for _, part := range def.Indexes[i].Parts {
			if part.Expr != nil {
				_, ok := def.Row(cells).Keys(part)
				t.may |= only(!ok, unforeseen)
			}
		}
	}
	for _, check := range def.Checks {
		v := def.Row(cells).Eval(check.Expr)
		holds, known := def.Row(cells).Matches(check.Expr)
		t.may |= only(!known, violation|unforeseen) | only(!holds && !v.MayBeNull(), violation)
	}
	if p, ok := locate(def, cells); !ok {
		t.may |= only(def.Partitioning.Kind != ast.ByHash, noPartition) | only(def.PartitionedOpaquely(), unforeseen)
	} else if p < 0 {
		t.must |= noPartition
	}
	return t
}

// convert returns a row of one definition as a row of another.
func convert(cells trace.Row, from, to *schema.Table) (trace.Row, problems) {
	if sameLayout(from, to) {
		return cells, problems{}
	}
	var t problems
	out := make(trace.Row, len(to.Columns))
	for i := range to.Columns {
		c := &to.Columns[i]
		old := from.ColumnWithID(c.ID)
		var u problems
		switch {
		case c.Generated != nil:
			out[i] = nullCell
			continue
		case old >= 0 && from.Columns[old].SameType(c):
			out[i] = cells[old]
		case old >= 0:
			out[i], u = store(eval.Read(cells[old], from.Columns[old].Type), c.Type)
		case c.Default != nil || c.Filling&ast.OpaqueDefault != 0:
			out[i], u = defaultOf(c)
			u.may &= only(!eval.IsOpaque(out[i]), badValue) // the server has checked the default with the statement
		case c.NotNull:
			out[i], _ = store(eval.Zero(c.Type), c.Type)
			out[i], _ = adjusted(c, out[i], u, false)
		default:
			out[i] = nullCell
		}
		out[i], u = adjusted(c, out[i], u, c.Filling&ast.Clamped != 0)
		t.add(u)
	}
	t.unsure = t.unsure || complete(to, out).unsure
	return out, t
}

// convertAndCheck is convert, and then the check of the new definition's constraints.
func convertAndCheck(cells trace.Row, from, to *schema.Table) (trace.Row, problems) {
	out, t := convert(cells, from, to)
	out = slices.Clone(out)
	t.add(complete(to, out))
	return out, t
}

// sameLayout reports whether a row of a is, as it stands, a row of b.
func sameLayout(a, b *schema.Table) bool {
	return a == b || slices.EqualFunc(a.Columns, b.Columns, func(x, y schema.Column) bool {
		fillsNulls := y.NotNull && !x.NotNull && y.Filling&(ast.OnNull|ast.Clamped) != 0
		return x.ID == y.ID && x.SameType(&y) && !fillsNulls && (x.Generated == nil || ast.ExprString(x.Generated) == ast.ExprString(y.Generated))
	})
}

// locate returns the position of a row's partition, or -1 if it has none. A plain table is partition 0.
func locate(def *schema.Table, cells trace.Row) (int, bool) {
	return def.Row(cells).Partition(def.Partitioning)
}

func located(def *schema.Table, cells trace.Row) bool {
	_, known := locate(def, cells)
	return known
}
