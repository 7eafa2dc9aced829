package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// mapped keeps nil as nil, since the tree gives that a meaning.
func mapped[A, B any](list []A, f func(A) B) []B {
	if list == nil {
		return nil
	}
	out := make([]B, len(list))
	for i, a := range list {
		out[i] = f(a)
	}
	return out
}

// without returns a copy of list that lacks the items from i up to j, or nil if none is left.
func without[T any](list []T, i, j int) []T { return slices.Concat(list[:i], list[j:]) }

// kept returns a copy of list with the items that keep accepts, or nil if there is none.
func kept[T any](list []T, keep func(T) bool) (out []T) {
	for _, item := range list {
		if keep(item) {
			out = append(out, item)
		}
	}
	return out
}

// edited returns a changed copy of *v. The edit must not write into the slices that it shares.
func edited[T any](v *T, edit func(*T)) *T {
	c := *v
	edit(&c)
	return &c
}

func mapOps(s *script.Script, f func(script.Op) script.Op) *script.Script {
	return edited(s, func(c *script.Script) { c.Ops = mapped(s.Ops, f) })
}

func withOp(s *script.Script, i int, op script.Op) *script.Script {
	return edited(s, func(c *script.Script) {
		c.Ops = slices.Clone(s.Ops)
		c.Ops[i] = op
	})
}

func withSQL(s *script.Script, i int, st ast.Statement) *script.Script {
	op := s.Ops[i]
	op.SQL = st
	return withOp(s, i, op)
}

// mapSQL rewrites each statement, inside a PREPARE too. A line goes if f returns nil.
func mapSQL(s *script.Script, f func(ast.Statement) ast.Statement) *script.Script {
	out := mapOps(s, func(op script.Op) script.Op {
		if prepare, ok := op.SQL.(*ast.Prepare); ok {
			op.SQL = nil
			if body := f(prepare.Body); body != nil {
				op.SQL = edited(prepare, func(c *ast.Prepare) { c.Body = body })
			}
		} else if op.SQL != nil {
			op.SQL = f(op.SQL)
		}
		return op
	})
	return out.Filter(func(i int, op script.Op) bool { return op.SQL != nil || s.Ops[i].SQL == nil })
}

// eachSQL lists the scenarios that differ from s in one statement.
func eachSQL(s *script.Script, variants func(ast.Statement) []ast.Statement) (out []*script.Script) {
	for i, op := range s.Ops {
		for _, st := range variants(op.SQL) {
			out = append(out, withSQL(s, i, st))
		}
	}
	return out
}

func rewritten(s *script.Script, r ast.Rewriter) *script.Script { return mapSQL(s, r.Statement) }

// defined returns every column and index that s defines.
func defined(s *script.Script) (columns []ast.ColumnDef, indexes []ast.IndexDef) {
	rewritten(s, ast.Rewriter{
		ColumnDef: func(c ast.ColumnDef) ast.ColumnDef { columns = append(columns, c); return c },
		IndexDef:  func(x ast.IndexDef) ast.IndexDef { indexes = append(indexes, x); return x },
	})
	return columns, indexes
}

// withChanges returns the ALTER with other clauses, or nil if there is none.
func withChanges(alter *ast.AlterTable, changes []ast.Change) ast.Statement {
	if len(changes) == 0 {
		return nil
	}
	return edited(alter, func(c *ast.AlterTable) { c.Changes = changes })
}
