package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// dropColumns removes a column, and every mention of it.
func dropColumns(s *script.Script) (out []*script.Script) {
	if hasRaw(s) {
		return dropRawColumns(s)
	}
	columns, _ := defined(s)
	for _, c := range slices.Backward(columns) {
		out = append(out, withoutColumn(s, c.Name))
	}
	return out
}

func withoutColumn(s *script.Script, name string) *script.Script {
	// A prepared statement may lose parameters, and then its arguments go too.
	left := map[[2]string][]int{}
	return mapOps(mapSQL(s, columnRemoval{s, name}.statement), func(op script.Op) script.Op {
		switch st := op.SQL.(type) {
		case *ast.Prepare:
			places := []int{}
			body := ast.MapDML(st.Body, func(leaf ast.Expr) ast.Expr {
				if param, ok := leaf.(ast.Param); ok {
					places = append(places, param.Index)
					return ast.Param{Index: len(places) - 1}
				}
				return leaf
			})
			op.SQL, left[[2]string{op.Client, st.Name}] = edited(st, func(c *ast.Prepare) { c.Body = body }), places
		case *ast.Execute:
			if places, ok := left[[2]string{op.Client, st.Name}]; ok {
				given := kept(places, func(n int) bool { return n < len(st.Args) })
				op.SQL = &ast.Execute{Name: st.Name, Args: mapped(given, func(n int) ast.Expr { return st.Args[n] })}
			}
		}
		return op
	})
}

// columnRemoval removes one column from the statements of a scenario.
type columnRemoval struct {
	from   *script.Script
	column string
}

func (e columnRemoval) other(name string) bool { return name != e.column }

func (e columnRemoval) in(x ast.Expr) bool { return slices.Contains(ast.Columns(x), e.column) }

func (e columnRemoval) statement(statement ast.Statement) ast.Statement {
	switch st := statement.(type) {
	case *ast.CreateTable:
		return e.table(st)
	case *ast.AlterTable:
		return withChanges(st, kept(mapped(st.Changes, e.change), func(c ast.Change) bool { return c != nil }))
	case *ast.Insert:
		return e.insert(st)
	case *ast.Update:
		if set := e.assignments(st.Set); set != nil {
			return edited(st, func(c *ast.Update) { c.Set, c.Where = set, e.condition(st.Where) })
		}
		return nil
	case *ast.Delete:
		return &ast.Delete{Table: st.Table, Where: e.condition(st.Where)}
	case *ast.Select:
		return edited(st, func(c *ast.Select) {
			c.Columns, c.OrderBy, c.Where = kept(st.Columns, e.other), kept(st.OrderBy, e.other), e.condition(st.Where)
		})
	}
	return statement
}

func (e columnRemoval) table(st *ast.CreateTable) ast.Statement {
	table := *st
	table.Columns = kept(st.Columns, func(c ast.ColumnDef) bool { return e.other(c.Name) })
	table.Indexes = kept(mapped(st.Indexes, e.index), func(x ast.IndexDef) bool { return x.Parts != nil })
	if table.Columns == nil {
		return nil
	}
	if p := st.Partitioning; p != nil && p.Column == e.column {
		table.Partitioning = nil
	}
	return &table
}

func (e columnRemoval) index(x ast.IndexDef) ast.IndexDef {
	x.Parts = kept(x.Parts, func(part ast.IndexPart) bool { return !slices.Contains(part.Columns(), e.column) })
	return x
}

func (e columnRemoval) change(change ast.Change) ast.Change {
	if add, ok := change.(ast.AddIndex); ok {
		if add.Index = e.index(add.Index); add.Index.Parts == nil {
			return nil
		}
		return add
	}
	// A change to a column names that one first.
	if columns, _ := ast.NamesIn(change); columns != nil && columns[0] == e.column && !ast.ChangesPartitions(change) {
		return nil
	}
	return change
}

func (e columnRemoval) insert(st *ast.Insert) ast.Statement {
	in := *st
	in.Columns, in.OnDuplicate = kept(st.Columns, e.other), e.assignments(st.OnDuplicate)
	if n := slices.Index(insertColumns(e.from, st), e.column); n >= 0 {
		if slices.ContainsFunc(st.Rows, func(row []ast.Expr) bool { return len(row) <= max(n, 1) }) {
			return nil
		}
		in.Rows = mapped(st.Rows, func(row []ast.Expr) []ast.Expr { return without(row, n, n+1) })
	}
	return &in
}

func (e columnRemoval) assignments(set []ast.Assignment) []ast.Assignment {
	return kept(set, func(a ast.Assignment) bool { return e.other(a.Column) && !e.in(a.Value) })
}

func (e columnRemoval) condition(where ast.Expr) ast.Expr {
	if !e.in(where) {
		return where
	}
	both, ok := where.(ast.Binary)
	if !ok || both.Op != ast.And && both.Op != ast.Or {
		return nil
	}
	both.Left, both.Right = e.condition(both.Left), e.condition(both.Right)
	switch {
	case both.Left == nil:
		return both.Right
	case both.Right == nil:
		return both.Left
	}
	return both
}
