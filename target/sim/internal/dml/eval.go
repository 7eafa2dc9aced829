package dml

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// scope is what an expression can see. Its column names have been resolved.
type scope struct {
	table         *meta.Table
	row, inserted datum.Row
	// lenient takes a string that is not a number as its leading digits, as reads do.
	lenient bool
}

func null() datum.Value { return datum.Value{Kind: datum.Null} }

func truth(b bool) datum.Value {
	if b {
		return datum.Int(1)
	}
	return datum.Int(0)
}

func (s *scope) column(name string, row datum.Row) datum.Value {
	c := s.table.Column(name)
	v := c.Of(row)
	v.Collation, v.Unsigned = c.Type.Collation, c.Type.Unsigned
	return v
}

func (s *scope) tolerate(err error) error {
	if s.lenient && sqlerr.Is(err, trace.BadValue) {
		return nil
	}
	return err
}

func (s *scope) number(v datum.Value) (datum.Value, error) {
	if v.Kind == datum.Null {
		return v, nil
	}
	v, err := datum.ToNumber(v)
	return v, s.tolerate(err)
}

func (s *scope) matches(where ast.Expr) (bool, error) {
	if where == nil {
		return true, nil
	}
	v, err := s.evalNumber(where)
	return v.N != 0, err
}

func (s *scope) evalNumber(e ast.Expr) (datum.Value, error) {
	v, err := s.eval(e)
	if err != nil {
		return v, err
	}
	return s.number(v)
}

func (s *scope) eval(e ast.Expr) (datum.Value, error) {
	switch e := e.(type) {
	case ast.Literal:
		return datum.Of(e)
	case ast.ColumnRef:
		return s.column(e.Name, s.row), nil
	case ast.Inserted:
		if s.inserted == nil {
			return null(), nil
		}
		return s.column(e.Column, s.inserted), nil
	case ast.IsNull:
		v, err := s.eval(e.X)
		return truth(v.Kind == datum.Null != e.Not), err
	case ast.In:
		return s.in(e)
	case ast.Call:
		return s.call(e)
	case ast.Binary:
		switch e.Op {
		case ast.And, ast.Or:
			return s.logic(e)
		case ast.Add, ast.Sub, ast.Mul:
			return s.arithmetic(e)
		case ast.Eq, ast.Ne, ast.Lt, ast.Le, ast.Gt, ast.Ge:
			return s.compare(e.Op, e.Left, e.Right)
		}
	case ast.Param:
		return null(), sqlerr.New(trace.SyntaxError, "a parameter outside a prepared statement")
	}
	return null(), sqlerr.NotSimulated("JSON and user variables in expressions")
}

func (s *scope) logic(e ast.Binary) (datum.Value, error) {
	decides, unknown := e.Op == ast.Or, false
	for _, side := range [...]ast.Expr{e.Left, e.Right} {
		v, err := s.evalNumber(side)
		if err != nil || v.Kind != datum.Null && v.N != 0 == decides {
			return truth(decides), err
		}
		unknown = unknown || v.Kind == datum.Null
	}
	if unknown {
		return null(), nil
	}
	return truth(!decides), nil
}

func (s *scope) arithmetic(e ast.Binary) (datum.Value, error) {
	a, err := s.evalNumber(e.Left)
	if err != nil {
		return a, err
	}
	b, err := s.evalNumber(e.Right)
	if err != nil || a.Kind == datum.Null || b.Kind == datum.Null {
		return null(), err
	}
	return datum.Arithmetic(e.Op, a, b)
}

func (s *scope) compare(op ast.Operator, left, right ast.Expr) (datum.Value, error) {
	a, err := s.eval(left)
	if err != nil {
		return a, err
	}
	b, err := s.eval(right)
	if err != nil || a.Kind == datum.Null || b.Kind == datum.Null {
		return null(), err
	}
	n, err := datum.Compare(a, b)
	holds := [...]bool{ast.Eq: n == 0, ast.Ne: n != 0, ast.Lt: n < 0, ast.Le: n <= 0, ast.Gt: n > 0, ast.Ge: n >= 0}
	return truth(holds[op]), s.tolerate(err)
}

func (s *scope) in(e ast.In) (datum.Value, error) {
	out := truth(false)
	for _, item := range e.List {
		v, err := s.compare(ast.Eq, e.X, item)
		if err != nil || v.N != 0 {
			return v, err
		}
		if v.Kind == datum.Null {
			out = v
		}
	}
	return out, nil
}

func (s *scope) call(e ast.Call) (datum.Value, error) {
	v, err := s.eval(e.Arg)
	if err != nil || v.Kind == datum.Null {
		return v, err
	}
	switch e.Func {
	case ast.Lower:
		return datum.Value{Kind: datum.String, S: strings.ToLower(v.Text()), Collation: v.Collation}, nil
	case ast.Upper:
		return datum.Value{Kind: datum.String, S: strings.ToUpper(v.Text()), Collation: v.Collation}, nil
	case ast.Abs:
		if v, err = s.number(v); err != nil || v.N >= 0 {
			return v, err
		}
		return datum.Arithmetic(ast.Sub, datum.Int(0), v)
	default:
		return v, sqlerr.NotSimulated(e.Func.String())
	}
}
