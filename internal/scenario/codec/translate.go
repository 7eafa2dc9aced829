package codec

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// plan is a scenario in the decoder's names and values: what the encoder aims at.
type plan struct {
	tables []wantedTable
	ops    []wantedOp
}

type wantedTable struct {
	words []string
	rows  int
}

type wantedOp struct {
	script.Op
	words []string
}

// names maps a scenario's names of one sort to the decoder's.
type names map[string]string

// assign gives name the first of pool that is free. With none free, it shares the last.
func (n names) assign(name string, pool ...string) string {
	if _, ok := n[name]; !ok {
		taken := slices.Collect(maps.Values(n))
		n[name] = pool[len(pool)-1]
		if i := slices.IndexFunc(pool, func(to string) bool { return !slices.Contains(taken, to) }); i >= 0 {
			n[name] = pool[i]
		}
	}
	return n[name]
}

type translator struct {
	tables, indexes, partitions, jobs, clients, statements names
	// columns holds each table's, and under "" the latest meaning of every column's name.
	columns  map[string]names
	bodies   map[string]ast.Statement
	prepares int
	literals map[ast.Literal]ast.Literal
}

// bulk is the count of setup rows past which only their number is kept.
const bulk = 12

func translate(s *script.Script) plan {
	t := translator{
		tables: names{}, indexes: names{ast.PrimaryName: ast.PrimaryName}, partitions: names{}, jobs: names{}, clients: names{}, statements: names{},
		columns: map[string]names{"": {}}, bodies: map[string]ast.Statement{},
	}
	creates, rows, ops := splitSetup(s)
	t.literals = rankLiterals(ops)
	var p plan
	for _, create := range creates[:min(len(creates), 2)] {
		t.tables.assign(create.Table, "t", "u")
		t.learnTable(create)
		p.tables = append(p.tables, wantedTable{t.words(create), rows[create.Table]})
	}
	for _, op := range ops {
		op = t.op(op)
		p.ops = append(p.ops, wantedOp{op, opWords(op, t.words(op.SQL))})
	}
	return p
}

// splitSetup folds the setup into table definitions and counts of bulk rows.
// Its other writes become a client's, ahead of the operations.
func splitSetup(s *script.Script) (creates []*ast.CreateTable, rows map[string]int, ops []script.Op) {
	rows = map[string]int{}
	client := "c1"
	if i := slices.IndexFunc(s.Ops, func(op script.Op) bool { return op.Verb == script.Exec && op.Node == 0 }); i >= 0 {
		client = s.Ops[i].Client
	}
	for i, op := range s.Ops {
		op.SQL = s.Resolved(i)
		if op.Verb == script.Setup && ast.IsWrite(op.SQL) {
			op.Verb, op.Client = script.Exec, client
		}
		switch sql := op.SQL.(type) {
		case *ast.SetGlobal:
			op = script.Op{Verb: script.Setup, SQL: sql}
		case *ast.CreateTable:
			if op.Verb == script.Setup {
				clone := *sql
				creates = append(creates, &clone)
				continue
			}
		case *ast.AlterTable:
			n := slices.IndexFunc(creates, func(c *ast.CreateTable) bool { return c.Table == sql.Table })
			if add, ok := sql.Changes[0].(ast.AddIndex); ok && op.Verb == script.Setup && n >= 0 {
				creates[n].Indexes = append(slices.Clip(creates[n].Indexes), add.Index)
			}
		case *ast.Insert:
			list := sql.Rows
			if s.Ops[i].Verb == script.Setup && len(list) > bulk {
				rows[sql.Table], list = 40, repeats(list)
			}
			for chunk := range slices.Chunk(list, maxRows) {
				part := *sql
				part.Columns = columnList(sql, creates)
				part.Rows, op.SQL = chunk, &part
				ops = append(ops, op)
			}
			continue
		}
		if op.Verb != script.Advance || op.Phase != script.Queued {
			ops = append(ops, op)
		}
	}
	return creates, rows, ops
}

// repeats returns the first few rows that equal an earlier one. The decoder's bulk rows all differ.
func repeats(rows [][]ast.Expr) (list [][]ast.Expr) {
	for i, row := range rows {
		if len(list) < maxRows && slices.ContainsFunc(rows[:i], func(earlier []ast.Expr) bool { return reflect.DeepEqual(earlier, row) }) {
			list = append(list, row)
		}
	}
	return list
}

// columnList names the columns of an INSERT that leaves out those being dropped, as the decoder would.
func columnList(s *ast.Insert, creates []*ast.CreateTable) []string {
	n := slices.IndexFunc(creates, func(c *ast.CreateTable) bool { return c.Table == s.Table })
	if s.Columns != nil || n < 0 || len(s.Rows[0]) >= len(creates[n].Columns) {
		return s.Columns
	}
	var list []string
	for _, c := range creates[n].Columns[:len(s.Rows[0])] {
		list = append(list, c.Name)
	}
	return list
}

func (t *translator) learnTable(create *ast.CreateTable) {
	own := names{}
	for _, c := range create.Columns {
		t.columns[""][c.Name] = own.assign(c.Name, columnNames[:]...)
	}
	t.columns[create.Table] = own
	for _, x := range create.Indexes {
		t.indexes.assign(x.Name, "i3", "i4")
	}
	if p := create.Partitioning; p != nil {
		for i, def := range p.Defs {
			t.partitions[def.Name] = partitionName(min(i, 2))
		}
	}
}

func (t *translator) learnChange(change ast.Change) {
	fresh := func(name, to string) {
		if t.columns[""][name] == "" {
			t.columns[""][name] = to
		}
	}
	switch c := change.(type) {
	case ast.AddColumn:
		if c.Column.Type.Kind.IsString() {
			fresh(c.Column.Name, addedString)
		}
		fresh(c.Column.Name, addedInteger)
	case ast.RenameColumn:
		fresh(c.To, renamed)
	case ast.ModifyColumn:
		fresh(c.Column.Name, renamed)
	}
}

// op renames all of op but the names inside its SQL, which words renames.
func (t *translator) op(op script.Op) script.Op {
	op.Node %= 2
	if op.Job != "" {
		op.Job = t.jobs.assign(op.Job, jobName(1), jobName(2), jobName(3), jobName(4))
	}
	if n := int(op.Node); op.Client != "" {
		op.Client = t.clients.assign(op.Client, onClient(n).Client, onClient(n+2).Client, onClient(n+4).Client)
	}
	switch sql := op.SQL.(type) {
	case *ast.CreateTable:
		if t.columns[sql.Table] == nil {
			t.learnTable(sql)
		}
	case *ast.AlterTable:
		for _, c := range sql.Changes {
			t.learnChange(c)
		}
	case *ast.Prepare:
		t.prepares++
		key := op.Client + " " + sql.Name
		t.statements[key], t.bodies[key] = statementName(t.prepares), sql.Body
		op.SQL = &ast.Prepare{Name: t.statements[key], Binary: sql.Binary, Body: ast.MapDML(sql.Body, parameter)}
	case *ast.Execute:
		// The decoder makes a parameter of every value, so the body's own become arguments.
		key := op.Client + " " + sql.Name
		run := &ast.Execute{Name: t.statements[key]}
		bound, _ := ast.Bind(t.bodies[key], sql.Args)
		ast.MapDML(bound, func(leaf ast.Expr) ast.Expr {
			if l, ok := leaf.(ast.Literal); ok {
				run.Args = append(run.Args, t.literals[l])
			}
			return leaf
		})
		op.SQL = run
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Select:
		op.SQL = ast.Rewriter{Literal: func(l ast.Literal) ast.Literal { return t.literals[l] }}.Statement(sql)
	}
	return op
}

func parameter(leaf ast.Expr) ast.Expr {
	if _, ok := leaf.(ast.Literal); ok {
		return ast.Param{}
	}
	return leaf
}

// words returns the words of s, with the decoder's names and lengths of strings.
func (t *translator) words(s ast.Statement) []string {
	if s == nil {
		return nil
	}
	_, alters := s.(*ast.AlterTable)
	list := words(ast.Rewriter{
		Table:  func(name string) string { return t.tables.assign(name, laterTables[:]...) },
		Column: func(name string) string { return cmp.Or(t.columns[ast.Table(s)][name], t.columns[""][name], name) },
		Index:  func(name string) string { return t.indexes.assign(name, indexNames[:]...) },
		ColumnDef: func(c ast.ColumnDef) ast.ColumnDef {
			if c.Type.Kind.IsString() && alters && c.Type.Length < 5 {
				c.Type.Length = 2 // only a job narrows a string
			} else if c.Type.Kind.IsString() {
				c.Type.Length = 16
			}
			return c
		},
	}.Statement(s))
	for i, word := range list {
		list[i] = cmp.Or(t.partitions[word], word)
	}
	return list
}
