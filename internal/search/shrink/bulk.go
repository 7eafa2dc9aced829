package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// bulkCuts makes at once many small changes that seldom matter. One trial then saves a dozen.
func bulkCuts(s *script.Script) []*script.Script {
	return []*script.Script{
		withoutIdleMoves(s),
		dropIf(s, func(op script.Op) bool { _, prepares := op.SQL.(*ast.Prepare); return delimits(op) && !prepares }),
		unprepared(s, -1),
		withoutSecondaryIndexes(s),
		withoutUnusedColumns(s),
		withoutOptions(s),
		mapOps(s, func(op script.Op) script.Op {
			if op.Verb == script.Exec {
				op.Client, op.Node = "c1", 0
			}
			return op
		}),
	}
}

// tidied drops the lines that can do nothing: idle moves, empty transactions, and what is prepared and never run.
func tidied(s *script.Script) *script.Script {
	var idle []int
	begun := map[string]int{} // the line of each client's BEGIN, or -1 once a statement has followed it
	for i, op := range s.Ops {
		begin, open := begun[op.Client]
		switch st := op.SQL.(type) {
		case *ast.Begin:
			if begun[op.Client] = i; open && begin >= 0 {
				idle = append(idle, begin)
			}
		case *ast.Commit, *ast.Rollback:
			if delete(begun, op.Client); open && begin >= 0 {
				idle = append(idle, begin, i)
			} else if !open && !slices.ContainsFunc(s.Ops[:i], func(earlier script.Op) bool { return earlier.Client == op.Client && mayBegin(earlier) }) {
				idle = append(idle, i)
			}
		case *ast.Prepare:
			if !slices.ContainsFunc(s.Ops[i:], func(later script.Op) bool { return later.Client == op.Client && mayExecute(later, st.Name) }) {
				idle = append(idle, i)
			}
		default:
			if open {
				begun[op.Client] = -1
			}
		}
	}
	for _, begin := range begun {
		idle = append(idle, begin)
	}
	return withoutIdleMoves(dropAt(s, idle...))
}

func mayBegin(op script.Op) bool {
	return isRaw(op) && statementOf(op).starts("begin", "start", "set autocommit")
}

func mayExecute(op script.Op, name string) bool {
	execute, ok := op.SQL.(*ast.Execute)
	return ok && execute.Name == name || isRaw(op) && statementOf(op).starts("execute")
}

// withoutIdleMoves drops each advance that the next line takes further, and a last one to the end.
func withoutIdleMoves(s *script.Script) *script.Script {
	return s.Filter(func(i int, op script.Op) bool {
		if op.Verb != script.Advance {
			return true
		}
		if i+1 == len(s.Ops) {
			return op.Phase != script.Done
		}
		next := s.Ops[i+1]
		return next.Verb != script.Advance || next.Job != op.Job
	})
}

func withoutSecondaryIndexes(s *script.Script) *script.Script {
	return mapSQL(s, func(st ast.Statement) ast.Statement {
		if create, ok := st.(*ast.CreateTable); ok {
			return edited(create, func(c *ast.CreateTable) {
				c.Indexes = kept(c.Indexes, ast.IndexDef.Primary)
			})
		}
		return st
	})
}

// withoutUnusedColumns drops the columns that no index, job, condition or assignment names.
func withoutUnusedColumns(s *script.Script) *script.Script {
	if hasRaw(s) {
		return withoutUnusedRawColumns(s)
	}
	var used []string
	mapSQL(s, func(statement ast.Statement) ast.Statement {
		switch st := statement.(type) {
		case *ast.CreateTable:
			statement = edited(st, func(c *ast.CreateTable) { c.Columns = nil })
		case *ast.Insert:
			statement = edited(st, func(c *ast.Insert) { c.Columns = nil })
		}
		names, _ := ast.Names(statement)
		used = append(used, names...)
		return statement
	})
	columns, _ := defined(s)
	for _, c := range slices.Backward(columns) {
		if !slices.Contains(used, c.Name) && len(used) > 0 {
			s = withoutColumn(s, c.Name)
		}
	}
	return s
}

// withoutOptions leaves plain columns on one node, and plain transactions.
func withoutOptions(s *script.Script) *script.Script {
	s = rewritten(s, ast.Rewriter{ColumnDef: func(c ast.ColumnDef) ast.ColumnDef {
		c.NotNull, c.Default = false, nil
		return c
	}})
	return onOneNode(mapSQL(s, func(st ast.Statement) ast.Statement {
		if _, begins := st.(*ast.Begin); begins {
			return &ast.Begin{}
		}
		return st
	}))
}
