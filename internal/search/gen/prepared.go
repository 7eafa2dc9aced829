package gen

import "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"

// parameterized returns st with a "?" for each constant that stands for a column's value.
func parameterized(st ast.Statement) ast.Statement {
	count := 0
	numbered := ast.MapDML(st, func(leaf ast.Expr) ast.Expr {
		if _, constant := leaf.(ast.Literal); !constant {
			return leaf
		}
		count++
		return ast.Param{Index: count - 1}
	})
	if slots := slotsOf(numbered); len(slots) != count {
		return st
	}
	return numbered
}

// slot tells what a parameter stands for.
type slot struct {
	column  string
	inWhere bool
	row     int // of an INSERT
}

func slotsOf(body ast.Statement) (slots []slot) {
	note := func(e ast.Expr, s slot) {
		if _, ok := e.(ast.Param); ok {
			slots = append(slots, s)
		}
	}
	var set []ast.Assignment
	var cond ast.Expr
	switch st := body.(type) {
	case *ast.Insert:
		for n, values := range st.Rows {
			for i := range min(len(values), len(st.Columns)) {
				note(values[i], slot{column: st.Columns[i], row: n})
			}
		}
		set = st.OnDuplicate
	case *ast.Update:
		set, cond = st.Set, st.Where
	case *ast.Delete:
		cond = st.Where
	case *ast.Select:
		cond = st.Where
	}
	for _, a := range set {
		note(a.Value, slot{column: a.Column, row: -1})
	}
	var walk func(ast.Expr)
	walk = func(e ast.Expr) {
		both, _ := e.(ast.Binary)
		if ref, ok := both.Left.(ast.ColumnRef); ok {
			note(both.Right, slot{column: ref.Name, inWhere: true})
		} else if both.Left != nil {
			walk(both.Left)
			walk(both.Right)
		}
	}
	walk(cond)
	return slots
}

// execute aims a prepared statement. It returns nil if the table has lost one of its columns.
func (a writer) execute(prepared *ast.Prepare) ast.Statement {
	run := &ast.Execute{Name: prepared.Name}
	targetRow, fresh, last := a.targetRow(), row{}, -2
	for _, s := range slotsOf(prepared.Body) {
		if a.def.Column(s.column) == nil {
			return nil
		}
		if s.row != last {
			fresh, last = a.newRow(a.chance(25)), s.row
		}
		from := fresh
		if s.inWhere {
			from = targetRow
		}
		run.Args = append(run.Args, from.value(a.def, s.column).Literal())
	}
	if _, ok := ast.Bind(prepared.Body, run.Args); !ok {
		return nil
	}
	return run
}
