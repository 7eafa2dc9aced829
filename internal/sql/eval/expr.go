package eval

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Row gives the values of a row's columns. In a nil Row all are unknown.
type Row func(column string) Value

func (r Row) column(name string) Value {
	if r == nil {
		return Unknown()
	}
	return r(name)
}

// Eval returns the value of e for r.
func (r Row) Eval(e ast.Expr) Value { return r.EvalUpsert(e, nil) }

// EvalUpsert is Eval with the row that VALUES(column) reads. It never takes a
// short cut, so an unknown operand always shows in the result.
func (r Row) EvalUpsert(e ast.Expr, inserted Row) Value {
	eval := func(e ast.Expr) Value { return r.EvalUpsert(e, inserted) }
	switch e := e.(type) {
	case ast.Literal:
		return Of(e)
	case ast.ColumnRef:
		return r.column(e.Name)
	case ast.Inserted:
		return inserted.column(e.Column)
	case ast.Binary:
		return binary(e.Op, eval(e.Left), eval(e.Right))
	case ast.IsNull:
		if x := eval(e.X); x.Known() || x.present {
			return truth((x.kind == null) != e.Not)
		}
	case ast.In:
		x, found := eval(e.X), truth(false)
		for _, item := range e.List {
			found = binary(ast.Or, found, binary(ast.Eq, x, eval(item)))
		}
		return found
	case ast.MemberOf:
		return memberOf(eval(e.X), eval(e.Array))
	case ast.OpaqueExpr:
		return Value{kind: unknown, present: e.NotNull}
	case ast.Call:
		return call(e.Func, eval(e.Arg))
	}
	return Unknown()
}

// Matches evaluates a WHERE clause, which may be nil.
func (r Row) Matches(where ast.Expr) (match, known bool) {
	if where == nil {
		return true, true
	}
	v := r.Eval(where)
	return v.kind == integer && v.n != 0, v.kind == integer || v.kind == null
}

func truth(b bool) Value {
	if b {
		return Value{kind: integer, n: 1}
	}
	return Value{kind: integer}
}

func binary(op ast.Operator, a, b Value) Value {
	switch {
	case !a.Known() || !b.Known():
		return Unknown()
	case op == ast.And || op == ast.Or:
		return logic(op == ast.Or, a, b)
	case a.kind == null || b.kind == null:
		return Value{}
	case op >= ast.Add:
		return arithmetic(op, a, b)
	}
	order, ok := Compare(a, b)
	if !ok {
		return Unknown()
	}
	return truth([...]bool{ast.Eq: order == 0, ast.Ne: order != 0, ast.Lt: order < 0, ast.Le: order <= 0, ast.Gt: order > 0, ast.Ge: order >= 0}[op])
}

// logic is OR if decisive is true, and AND if it is false.
func logic(decisive bool, a, b Value) Value {
	switch {
	case a.kind > integer || b.kind > integer:
		return Unknown()
	case a.kind == integer && (a.n != 0) == decisive, b.kind == integer && (b.n != 0) == decisive:
		return truth(decisive)
	case a.kind == null || b.kind == null:
		return Value{}
	}
	return truth(!decisive)
}

func call(f ast.Func, v Value) Value {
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
		return Unknown()
	}
	return v
}
