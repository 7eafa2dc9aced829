package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func withoutExpects(s *script.Script) *script.Script {
	return dropIf(s, func(op script.Op) bool { return op.Verb == script.Expect })
}

func dropIf(s *script.Script, drop func(script.Op) bool) *script.Script {
	return s.Filter(func(_ int, op script.Op) bool { return !drop(op) })
}

func dropAt(s *script.Script, places ...int) *script.Script {
	return s.Filter(func(i int, _ script.Op) bool { return !slices.Contains(places, i) })
}

// withoutNodeFaults is tried first, since a run with one takes many times as long. The clients then need only one node.
// Failing that, the owner may only have to change.
func withoutNodeFaults(s *script.Script) []*script.Script {
	calm := dropIf(s, func(op script.Op) bool { return op.Verb.IsNodeFault() })
	if len(calm.Ops) == len(s.Ops) {
		return nil
	}
	flipped := mapOps(s, func(op script.Op) script.Op {
		if op.Verb.IsNodeFault() && op.Verb != script.Thaw && op.Node == 0 {
			op.Verb = script.FlipOwner
		}
		return op
	})
	return []*script.Script{onOneNode(calm), calm, dropIf(flipped, func(op script.Op) bool { return op.Verb.IsNodeFault() })}
}

// dropGroups removes lines that belong together: a job's, a table's, or all of one sort.
func dropGroups(s *script.Script) []*script.Script {
	out := []*script.Script{
		dropIf(s, func(op script.Op) bool { return op.Verb == script.Exec }),
		dropIf(s, func(op script.Op) bool { return !op.Needs().Intersect(costly()).Empty() }),
		dropIf(s, func(op script.Op) bool { return op.Verb == script.Check || op.Needs().Has(feature.Select) }),
	}
	if jobs := distinct(s, func(op script.Op) string { return op.Job }); len(jobs) > 1 {
		for _, job := range slices.Backward(jobs) {
			out = append(out, dropIf(s, func(op script.Op) bool { return op.Job == job }))
		}
	}
	return append(out, dropTables(s)...)
}

// likelyCores makes at once the cuts of dropGroups that most findings survive. It keeps the job with
// the most lines and no costly fault, and first tries that with no client's statement but the last.
func likelyCores(s *script.Script) []*script.Script {
	lines, busiest := map[string]int{}, ""
	for _, op := range s.Ops {
		if lines[op.Job]++; op.Job != "" && (busiest == "" || lines[op.Job] >= lines[busiest]) {
			busiest = op.Job
		}
	}
	core := dropIf(s, func(op script.Op) bool {
		return op.Job != "" && op.Job != busiest || op.Verb != script.Setup && !op.Needs().Intersect(costly()).Empty()
	})
	if len(core.Ops) == 0 || core.Ops[len(core.Ops)-1].Verb != script.Exec {
		return []*script.Script{tidied(core)}
	}
	lastOnly := core.Filter(func(i int, op script.Op) bool {
		return op.Verb != script.Exec || i == len(core.Ops)-1 || statementOf(op).starts("set", "prepare")
	})
	return []*script.Script{tidied(lastOnly), tidied(core)}
}

// costly holds the features that slow every later trial down.
func costly() feature.Set {
	return feature.Of(feature.FlipOwner, feature.Settings, feature.Pause, feature.Lag, feature.Hold).Union(feature.NodeFaults())
}

func dropTables(s *script.Script) (out []*script.Script) {
	if hasRaw(s) {
		return dropRawTables(s)
	}
	tables := distinct(s, func(op script.Op) string { return ast.Table(op.SQL) })
	if len(tables) < 2 {
		return nil
	}
	for _, table := range tables {
		out = append(out, dropIf(s, func(op script.Op) bool { return slices.Contains(ast.Tables(op.SQL), table) }))
	}
	return out
}

// distinct returns the non-empty names that name gives, in the order of the text.
func distinct(s *script.Script, name func(script.Op) string) []string {
	var names []string
	for _, op := range s.Ops {
		if n := name(op); n != "" && !slices.Contains(names, n) {
			names = append(names, n)
		}
	}
	return names
}

// dropRuns removes runs of client statements, and leaves the jobs' walks in place.
func dropRuns(size int) pass {
	return func(s *script.Script) (out []*script.Script) {
		var places []int
		for i, op := range slices.Backward(s.Ops) {
			if op.Verb == script.Exec && !delimits(op) {
				places = append(places, i)
			}
		}
		for run := range slices.Chunk(places, size) {
			out = append(out, dropAt(s, run...))
		}
		return out
	}
}

func delimits(op script.Op) bool {
	switch op.SQL.(type) {
	case *ast.Begin, *ast.Commit, *ast.Rollback, *ast.Prepare:
		return true
	}
	return false
}

// dropLines removes one line, from the last to the first. A table goes only with its statements.
func dropLines(s *script.Script) []*script.Script {
	out := dropTables(s)
	for i, op := range slices.Backward(s.Ops) {
		if op.Verb != script.Setup || !createsTableOf(op, s.Ops[i+1:]) {
			out = append(out, dropAt(s, i))
		}
	}
	return out
}

func createsTableOf(op script.Op, later []script.Op) bool {
	table := createdTable(statementOf(op))
	return table != "" && slices.ContainsFunc(later, func(op script.Op) bool {
		return ast.Table(op.SQL) == table || isRaw(op) && statementOf(op).mentions(table)
	})
}

// dropPairs removes two lines of which each needs or undoes the other.
func dropPairs(s *script.Script) (out []*script.Script) {
	for i, op := range s.Ops {
		if n := slices.IndexFunc(s.Ops[i+1:], func(later script.Op) bool { return undoes(later, op) }); n >= 0 {
			out = append(out, dropAt(s, i, i+1+n))
		}
	}
	return out
}

func undoes(later, op script.Op) bool {
	switch op.SQL.(type) {
	case *ast.Begin:
		return later.Client == op.Client && delimits(later)
	case *ast.Insert:
		_, deletes := later.SQL.(*ast.Delete)
		return deletes
	case *ast.Delete:
		_, inserts := later.SQL.(*ast.Insert)
		return inserts
	case *ast.Update:
		return ast.IsWrite(later.SQL)
	}
	return op.Verb == script.Pause && later.Verb == script.Resume ||
		op.Verb == script.Hold && later.Verb == script.Release ||
		op.Verb == script.Lag && later.Verb == script.Sync ||
		op.Verb == script.Crash && later.Verb == script.Restart ||
		op.Verb == script.Freeze && later.Verb == script.Thaw
}

// earlierPhases stops a job one phase sooner.
func earlierPhases(s *script.Script) (out []*script.Script) {
	reached := map[string]script.Phase{}
	optional := script.PhasesOf(script.Precheck, script.BeforeImport, script.Merged, script.Ready, script.OldDeleteOnly) // most targets lack them
	for i, op := range s.Ops {
		if op.Verb != script.Advance || op.Phase == script.Done || op.Phase == script.Queued {
			continue
		}
		sooner := op
		for sooner.Phase--; optional.Has(sooner.Phase); {
			sooner.Phase--
		}
		if sooner.Phase > reached[op.Job] {
			out = append(out, withOp(s, i, sooner))
		}
		reached[op.Job] = op.Phase
	}
	return out
}

func onOneNode(s *script.Script) *script.Script {
	return mapOps(s, func(op script.Op) script.Op {
		if op.Verb == script.Submit || op.Verb == script.Exec {
			op.Node = 0
		}
		return op
	})
}

// fewerNodesAndClients prefers one node, few clients, and a cancel to a kill.
func fewerNodesAndClients(s *script.Script) []*script.Script {
	out := []*script.Script{
		onOneNode(s),
		mapOps(s, func(op script.Op) script.Op {
			if op.Verb == script.Kill {
				op.Verb = script.Cancel
			}
			return op
		}),
	}
	clients := distinct(s, func(op script.Op) string { return op.Client })
	for n, client := range clients {
		for _, earlier := range clients[:n] {
			into := s.Ops[slices.IndexFunc(s.Ops, func(op script.Op) bool { return op.Client == earlier })]
			out = append(out, mapOps(s, func(op script.Op) script.Op {
				if op.Client == client {
					op.Client, op.Node = into.Client, into.Node
				}
				return op
			}))
		}
	}
	return out
}

// foldIntoSetup moves the first write, or what the first job makes, to before the start.
func foldIntoSetup(s *script.Script) (out []*script.Script) {
	end := slices.IndexFunc(s.Ops, func(op script.Op) bool { return op.Verb != script.Setup })
	hoist := func(i int) *script.Script {
		moved := dropAt(s, i)
		moved.Ops = slices.Insert(moved.Ops, end, script.Op{Verb: script.Setup, SQL: s.Ops[i].SQL})
		return moved
	}
	if i := slices.IndexFunc(s.Ops, func(op script.Op) bool { return op.Verb == script.Exec && ast.IsWrite(op.SQL) }); i >= 0 {
		out = append(out, hoist(i))
	}
	for i, op := range s.Ops {
		if _, creates := op.SQL.(*ast.CreateTable); creates && op.Verb == script.Submit {
			out = append(out, hoist(i))
		}
		if alter, ok := op.SQL.(*ast.AlterTable); ok && len(distinct(s, func(op script.Op) string { return op.Job })) > 1 {
			if folded := foldAlter(dropAt(s, i), alter); folded != nil {
				out = append(out, folded)
			}
		}
		if next := min(i+1, len(s.Ops)-1); next > i && s.Ops[next].Verb == script.Setup {
			if joined := joinInserts(op.SQL, s.Ops[next].SQL); joined != nil {
				out = append(out, dropAt(withSQL(s, i, joined), next))
			}
		}
	}
	return out
}

func joinInserts(a, b ast.Statement) ast.Statement {
	first, _ := a.(*ast.Insert)
	second, _ := b.(*ast.Insert)
	if first == nil || second == nil || first.Table != second.Table || !slices.Equal(first.Columns, second.Columns) {
		return nil
	}
	return edited(first, func(c *ast.Insert) { c.Rows = slices.Concat(first.Rows, second.Rows) })
}

// foldAlter makes the table as the ALTER would leave it, or returns nil.
func foldAlter(s *script.Script, alter *ast.AlterTable) *script.Script {
	i := slices.IndexFunc(s.Ops, func(op script.Op) bool {
		create, ok := op.SQL.(*ast.CreateTable)
		return ok && create.Table == alter.Table
	})
	if i < 0 {
		return nil
	}
	table := *s.Ops[i].SQL.(*ast.CreateTable)
	for _, change := range alter.Changes {
		switch c := change.(type) {
		case ast.AddIndex:
			table.Indexes = append(slices.Clone(table.Indexes), c.Index)
		case ast.AddColumn:
			s = nameInsertColumns(s, &table)
			table.Columns = append(slices.Clone(table.Columns), c.Column)
		case ast.ModifyColumn:
			table.Columns = mapped(table.Columns, func(def ast.ColumnDef) ast.ColumnDef {
				if def.Name == c.Name && c.Name == c.Column.Name {
					return c.Column
				}
				return def
			})
		case ast.Repartition:
			table.Partitioning = &c.Partitioning
		case ast.RemovePartitioning:
			table.Partitioning = nil
		default:
			return nil
		}
	}
	return withSQL(s, i, &table)
}

func nameInsertColumns(s *script.Script, table *ast.CreateTable) *script.Script {
	return mapSQL(s, func(st ast.Statement) ast.Statement {
		if in, ok := st.(*ast.Insert); ok && in.Table == table.Table && in.Columns == nil && len(in.Rows[0]) == len(table.Columns) {
			return edited(in, func(c *ast.Insert) { c.Columns = ast.ColumnNames(table.Columns) })
		}
		return st
	})
}
