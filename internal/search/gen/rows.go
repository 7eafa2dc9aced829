package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// row is one version of a row. It is never changed, and its zero value stands for no row.
type row struct {
	id      int // the same in every version, from 1
	written int // the operation that wrote this version
	cells   []cell
}

type cell struct {
	column string
	value  ast.Literal
}

func (r row) exists() bool { return r.id != 0 }

func (r row) get(column string) ast.Literal {
	for i := range r.cells {
		if r.cells[i].column == column {
			return r.cells[i].value
		}
	}
	return ast.Literal{}
}

func (r row) with(column string, v ast.Literal) row {
	i := slices.IndexFunc(r.cells, func(c cell) bool { return c.column == column })
	r.cells = append(make([]cell, 0, len(r.cells)+1), r.cells...)
	if i < 0 {
		r.cells = append(r.cells, cell{column, v})
	} else {
		r.cells[i].value = v
	}
	return r
}

// in lets an expression read r as a row of a table.
func (r row) in(def *ast.CreateTable) eval.Row {
	return func(name string) eval.Value { return r.value(def, name) }
}

func (r row) value(def *ast.CreateTable, name string) eval.Value {
	v, c := r.get(name), def.Column(name)
	switch {
	case c == nil || c.Generated == nil && v.Kind != ast.StringLiteral && c.Type.Kind.IsNumber():
		return eval.Of(v)
	case c.Generated != nil:
		return r.in(def).Eval(c.Generated)
	}
	return eval.Read(trace.Cell{Text: v.Plain(), Null: v.Kind == ast.NullLiteral}, c.Type.Under(def.Collation))
}

func (r row) matches(def *ast.CreateTable, where ast.Expr) bool {
	match, _ := r.in(def).Matches(where)
	return match
}

// collide reports whether two rows have the same key in a unique index.
func collide(def *ast.CreateTable, x ast.IndexDef, a, b row) bool {
	for _, p := range x.Parts {
		if a.get(p.Column).Int != b.get(p.Column).Int { // settles most pairs, at far less cost
			return false
		}
	}
	same, known := a.in(def).Collides(b.in(def), x.Parts)
	return same && known
}

// partitionOf returns the place of the partition that takes r, or -1.
func partitionOf(def *ast.CreateTable, r row) int {
	at, _ := r.in(def).Partition(def.Partitioning)
	return at
}
