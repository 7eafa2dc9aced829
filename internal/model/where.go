package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// maxDoubts bounds the rows of which one statement is tried both ways, for want of a value.
const maxDoubts = 4

// doubt chooses one way for a row whose value is not known.
func (e *execution) doubt() bool {
	e.doubts++
	e.unsure = e.unsure || e.doubts > maxDoubts
	return !e.unsure && e.choose.pick(2) == 0
}

func (e *execution) matching(where ast.Expr) []*row {
	// A comparison across types can fail while it is planned, with no row to compare.
	sample := make(trace.Row, len(e.def.Columns))
	for i, c := range e.def.Columns {
		sample[i].Text = eval.Sample(c.Type)
	}
	if _, ok := e.def.Row(sample).Matches(where); !ok {
		e.may |= unforeseen
	}
	var found, doubtful []*row
	for _, r := range e.rows {
		match, ok := e.def.Row(r.cells).Matches(where)
		if !ok {
			e.may |= badValue
			match, ok = decide(e.def.Row(r.cells), where)
		}
		if !ok {
			doubtful = append(doubtful, r)
		} else if match {
			found = append(found, r)
		}
	}
	if doubtful == nil || e.keyTaken(where, doubtful) {
		return found
	}
	if e.unsure = e.unsure || len(doubtful) > maxDoubts; e.unsure {
		return nil
	}
	return append(found, slices.DeleteFunc(doubtful, func(*row) bool { return !e.doubt() })...)
}

// decide is Matches for a condition of which one side may be unknown, and the other decisive.
func decide(r eval.Row, where ast.Expr) (match, known bool) {
	b, ok := where.(ast.Binary)
	if !ok || b.Op != ast.And && b.Op != ast.Or {
		return r.Matches(where)
	}
	decisive := b.Op == ast.Or
	left, knownLeft := decide(r, b.Left)
	right, knownRight := decide(r, b.Right)
	if knownLeft && left == decisive || knownRight && right == decisive {
		return decisive, true
	}
	return !decisive, knownLeft && knownRight
}

// keyTaken reports whether the condition asks for one value of a unique column, which a row has that is not among these.
func (e *execution) keyTaken(where ast.Expr, doubtful []*row) bool {
	b, _ := where.(ast.Binary)
	if b.Op == ast.And {
		return e.keyTaken(b.Left, doubtful) || e.keyTaken(b.Right, doubtful)
	}
	column, _ := b.Left.(ast.ColumnRef)
	if constant, _ := b.Right.(ast.Literal); b.Op != ast.Eq || constant.Kind != ast.IntLiteral {
		return false
	}
	i := e.def.ColumnAt(column.Name)
	return i >= 0 && e.def.Columns[i].Type.Kind.IsInteger() &&
		slices.ContainsFunc(e.def.Indexes, func(x schema.Index) bool {
			return x.Unique() && x.Where == nil && len(x.Parts) == 1 && x.HoldsWhole(column.Name)
		}) &&
		slices.ContainsFunc(e.rows, func(r *row) bool {
			match, _ := e.def.Row(r.cells).Matches(b)
			return match && !slices.Contains(doubtful, r)
		})
}
