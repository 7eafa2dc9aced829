package model

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// scope is what an expression may read. Either row may be nil.
type scope struct {
	def           *schema.Table
	row, inserted trace.Row
}

func (s scope) column(row trace.Row, name string) value {
	i := s.def.ColumnAt(name)
	if i < 0 || row == nil {
		return unknowable
	}
	return ofCell(row[i], s.def.Columns[i].Type)
}

// eval never takes a short cut, so a murky operand always shows in the result.
func (s scope) eval(e ast.Expr) value {
	switch e := e.(type) {
	case ast.Literal:
		return ofLiteral(e)
	case ast.ColumnRef:
		return s.column(s.row, e.Name)
	case ast.Inserted:
		return s.column(s.inserted, e.Column)
	case ast.Binary:
		return binary(e.Op, s.eval(e.Left), s.eval(e.Right))
	case ast.IsNull:
		if x := s.eval(e.X); x.kind != murky {
			return truth((x.kind == null) != e.Not)
		}
	case ast.In:
		x, found := s.eval(e.X), truth(false)
		for _, item := range e.List {
			found = binary(ast.Or, found, binary(ast.Eq, x, s.eval(item)))
		}
		return found
	case ast.MemberOf:
		return memberOf(s.eval(e.X), s.eval(e.Array))
	case ast.Call:
		return apply(e.Func, s.eval(e.Arg))
	}
	return unknowable
}

// matches evaluates a WHERE clause.
func (s scope) matches(where ast.Expr) (match, ok bool) {
	if where == nil {
		return true, true
	}
	v := s.eval(where)
	return v.kind == integer && v.n != 0, v.kind == integer || v.kind == null
}

func binary(op ast.Operator, a, b value) value {
	switch {
	case a.kind == murky || b.kind == murky:
		return unknowable
	case op == ast.And || op == ast.Or:
		return logic(op == ast.Or, a, b)
	case a.kind == null || b.kind == null:
		return value{}
	case op >= ast.Add:
		return arithmetic(op, a, b)
	}
	order, ok := compare(a, b)
	if !ok {
		return unknowable
	}
	return truth([...]bool{ast.Eq: order == 0, ast.Ne: order != 0, ast.Lt: order < 0, ast.Le: order <= 0, ast.Gt: order > 0, ast.Ge: order >= 0}[op])
}

// logic is OR if decisive is true, and AND if it is false.
func logic(decisive bool, a, b value) value {
	switch {
	case a.kind > integer || b.kind > integer:
		return unknowable
	case a.kind == integer && (a.n != 0) == decisive, b.kind == integer && (b.n != 0) == decisive:
		return truth(decisive)
	case a.kind == null || b.kind == null:
		return value{}
	}
	return truth(!decisive)
}

func arithmetic(op ast.Operator, a, b value) value {
	floating := a.kind == text || b.kind == text
	a, b = a.numeric(), b.numeric()
	if a.kind == murky || b.kind == murky {
		return unknowable
	}
	x, y := a.decimal(), b.decimal()
	switch op {
	case ast.Add:
		x = x.Add(y)
	case ast.Sub:
		x = x.Sub(y)
	default:
		x = x.Mul(y)
	}
	whole, unsigned := a.kind == integer && b.kind == integer, a.unsigned || b.unsigned
	switch {
	case len(x.Abs().Coefficient().String()) > 14, floating && !whole, whole && unsigned && x.IsNegative():
		return unknowable
	case whole:
		return value{kind: integer, n: x.IntPart(), unsigned: unsigned}
	}
	return ofDecimal(x)
}

func memberOf(x, list value) value {
	if x.kind == murky || list.kind == murky {
		return unknowable
	}
	if x.kind == null || list.kind == null {
		return value{}
	}
	members, ok := list.elements()
	if !ok || x.kind != integer {
		return unknowable
	}
	return truth(slices.Contains(members, x.n))
}

func apply(f ast.Func, v value) value {
	switch {
	case v.kind == null:
	case f == ast.Abs && v.kind == integer && v.n > -1<<62:
		v.n = max(v.n, -v.n)
	case f == ast.Abs && v.kind == fixed:
		v.s = strings.TrimPrefix(v.s, "-")
	case f == ast.Lower && v.kind == text && isASCII(v.s):
		v.s = strings.ToLower(v.s)
	case f == ast.Upper && v.kind == text && isASCII(v.s):
		v.s = strings.ToUpper(v.s)
	default:
		return unknowable
	}
	return v
}
