package gen

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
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

// scope evaluates expressions roughly: well enough to aim a statement, never to judge one.
type scope struct {
	def           *ast.CreateTable
	row, inserted row
}

func (s scope) eval(expr ast.Expr) ast.Literal {
	switch e := expr.(type) {
	case ast.Literal:
		return e
	case ast.ColumnRef:
		if c := column(s.def, e.Name); c != nil && c.Generated != nil {
			return s.eval(c.Generated)
		}
		return s.row.get(e.Name)
	case ast.Inserted:
		return s.inserted.get(e.Column)
	case ast.CastArray:
		return s.eval(e.X)
	case ast.Call:
		v := s.eval(e.Arg)
		if e.Func == ast.Upper {
			v.Text = strings.ToUpper(v.Text)
		} else {
			v.Text = strings.ToLower(v.Text)
		}
		return v
	case ast.Binary:
		a, b := s.eval(e.Left), s.eval(e.Right)
		if a.Kind == ast.IntLiteral && b.Kind == ast.IntLiteral && e.Op >= ast.Add {
			return ast.Int([...]int64{a.Int + b.Int, a.Int - b.Int, a.Int * b.Int}[e.Op-ast.Add])
		}
	}
	return ast.Literal{}
}

func (s scope) matches(where ast.Expr) bool {
	switch e := where.(type) {
	case ast.IsNull:
		return (s.eval(e.X).Kind == ast.NullLiteral) != e.Not
	case ast.In:
		return slices.ContainsFunc(e.List, func(item ast.Expr) bool { return s.matches(ast.Binary{Op: ast.Eq, Left: e.X, Right: item}) })
	case ast.MemberOf:
		return slices.Contains(elements(s.eval(e.Array)), s.eval(e.X).Plain())
	case ast.Binary:
		switch {
		case e.Op == ast.And:
			return s.matches(e.Left) && s.matches(e.Right)
		case e.Op == ast.Or:
			return s.matches(e.Left) || s.matches(e.Right)
		case e.Op > ast.Ge:
			return false
		}
		a, b := s.eval(e.Left), s.eval(e.Right)
		ref, _ := e.Left.(ast.ColumnRef)
		n := order(a, b, folds(s.def, ref.Name))
		return a.Kind != ast.NullLiteral && b.Kind != ast.NullLiteral && [...]bool{n == 0, n != 0, n < 0, n <= 0, n > 0, n >= 0}[e.Op-ast.Eq]
	}
	return where == nil
}

func (s scope) part(p ast.IndexPart) ast.Literal {
	if p.Expr != nil {
		return s.eval(p.Expr)
	}
	v := s.row.get(p.Column)
	if c := column(s.def, p.Column); c != nil && c.Generated != nil {
		v = s.eval(c.Generated)
	}
	if p.Prefix > 0 {
		v.Text = v.Text[:min(p.Prefix, len(v.Text))]
	}
	return v
}

// collide reports whether two rows have the same key in a unique index.
func collide(def *ast.CreateTable, x ast.IndexDef, a, b row) bool {
	for _, p := range x.Parts {
		if u, v := a.get(p.Column), b.get(p.Column); u.Int != v.Int {
			return false
		}
		u, v := scope{def: def, row: a}.part(p), scope{def: def, row: b}.part(p)
		if _, array := p.Expr.(ast.CastArray); array {
			if !slices.ContainsFunc(elements(u), func(e string) bool { return slices.Contains(elements(v), e) }) {
				return false
			}
		} else if u.Kind == ast.NullLiteral || order(u, v, u.Kind == ast.StringLiteral && folds(def, p.Column)) != 0 {
			return false
		}
	}
	return true
}

// home returns the place of the partition that takes r, or -1.
func home(def *ast.CreateTable, r row) int {
	p := def.Partitioning
	if p == nil {
		return 0
	}
	v := r.get(p.Column)
	if p.Kind == ast.ByHash {
		return int(max(v.Int, -v.Int)) % max(p.Count, 1)
	}
	return slices.IndexFunc(p.Defs, func(d ast.PartitionDef) bool {
		if d.In != nil {
			return slices.ContainsFunc(d.In, func(l ast.Literal) bool { return order(l, v, folds(def, p.Column)) == 0 })
		}
		return d.LessThan == nil || order(v, *d.LessThan, false) < 0
	})
}
