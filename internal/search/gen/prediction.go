package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// prediction is a guess at the database after some operations. Where it is wrong,
// a statement misses its row or is refused, and the scenario is still valid.
type prediction struct {
	courses course.Table
	ops     []script.Op
	tables  []*table
	jobs    []*job
	clients []*client
	lastRow int
	held    *job // in whose step the owner is stopped
	lagging int  // the operation since which a node lags, or 0
	// directBuilds is set once fast reorg is off, when a build has no merge.
	directBuilds bool
}

type table struct {
	schema *schema.Table
	def    *ast.CreateTable // the schema, as a statement
	rows   []row            // with the writes of open transactions
	gone   []row            // the last few versions that were deleted or overwritten
}

type client struct {
	name                       string
	node                       script.Node
	open, optimistic, prepared bool // prepared is the first phase of a two-phase commit
	began                      int  // the operation that opened the transaction
	holds                      []schemaHold
	changes                    []change // of the open transaction, which locks their rows
	statements                 []*ast.Prepare
}

// schemaHold is a transaction's hold on the schema of a table that it has touched.
type schemaHold struct {
	table *table
	def   *ast.CreateTable
	phase script.Phase // of the job that was running
	stale bool         // a job has moved since, and can go no further
}

type change struct {
	table         *table
	before, after row
}

func (p *prediction) table(name string) *table {
	for _, t := range p.tables {
		if t.def.Table == name {
			return t
		}
	}
	return nil
}

func (p *prediction) client(name string, node script.Node) *client {
	for _, c := range p.clients {
		if c.name == name {
			return c
		}
	}
	p.clients = append(p.clients, &client{name: name, node: node})
	return p.clients[len(p.clients)-1]
}

func (c *client) schemaHold(t *table) *schemaHold {
	for i := range c.holds {
		if c.holds[i].table == t {
			return &c.holds[i]
		}
	}
	return nil
}

// stale reports whether c's transaction uses a schema that a job has moved on from.
func (c *client) stale() bool {
	return slices.ContainsFunc(c.holds, func(held schemaHold) bool { return held.stale })
}

// sees returns the definition under which c's next statement on t runs.
func (c *client) sees(t *table) *ast.CreateTable {
	if held := c.schemaHold(t); held != nil {
		return held.def
	}
	return t.def
}

func (c *client) statement(name string) *ast.Prepare {
	for _, st := range slices.Backward(c.statements) {
		if st.Name == name {
			return st
		}
	}
	return nil
}

// add appends an operation, and returns what it is expected to do to rows.
func (p *prediction) add(op script.Op) effect {
	var e effect
	switch op.Verb {
	case script.Setup:
		if e = p.run(&client{}, op.SQL); ast.IsDDL(op.SQL) {
			p.publish(op.SQL)
		}
	case script.Exec:
		c := p.client(op.Client, op.Node)
		op.Node = c.node
		e = p.run(c, op.SQL)
	case script.Submit:
		p.submit(op)
	case script.FlipOwner:
		p.held = nil
	case script.Lag:
		p.lagging = len(p.ops)
	case script.Sync:
		p.lagging = 0
	default:
		if j := p.job(op.Job); j != nil {
			p.control(j, op)
		}
	}
	p.catchUp()
	p.ops = append(p.ops, op)
	return e
}

func (p *prediction) run(c *client, statement ast.Statement) effect {
	switch st := statement.(type) {
	case *ast.Begin:
		c.end()
		c.open, c.optimistic, c.began = true, st.Mode == ast.Optimistic, len(p.ops)
	case *ast.Commit:
		c.end()
	case *ast.Rollback:
		for _, undone := range slices.Backward(c.changes) {
			undone.table.write(undone.after, undone.before)
		}
		c.end()
	case *ast.PrepareTxn:
		c.prepared = c.open
	case *ast.Prepare:
		c.statements = append(c.statements, st)
	case *ast.SetGlobal:
		if st.Setting == ast.FastReorg {
			p.directBuilds = st.Value == 0
		}
	default:
		e := p.predict(c, statement)
		p.commit(c, e)
		return e
	}
	return effect{}
}

func (c *client) end() { c.open, c.prepared, c.holds, c.changes = false, false, nil, nil }

func (p *prediction) commit(c *client, e effect) {
	if e.table == nil {
		return
	}
	if c.open && c.schemaHold(e.table) == nil {
		c.holds = append(c.holds, schemaHold{table: e.table, def: e.table.def, phase: p.phaseOf(e.table)})
	}
	if e.refusal != 0 {
		return
	}
	for _, ch := range e.changes {
		ch.table.write(ch.before, ch.after)
		p.lastRow = max(p.lastRow, ch.after.id)
	}
	if c.open {
		c.changes = slices.Concat(c.changes, e.changes, e.locks)
	}
}

// remembered is how many old versions of rows are still aimed at.
const remembered = 6

func (t *table) write(before, after row) {
	t.rows = replaced(t.rows, before, after)
	if before.exists() {
		t.gone = append(t.gone[max(len(t.gone)-remembered+1, 0):], before)
	}
}

// replaced changes rows in place.
func replaced(rows []row, before, after row) []row {
	i := slices.IndexFunc(rows, func(r row) bool { return r.id == before.id })
	switch {
	case i >= 0 && after.exists():
		rows[i] = after
	case i >= 0:
		rows = slices.Delete(rows, i, i+1)
	case after.exists():
		rows = append(rows, after)
	}
	return rows
}

// effect is what a statement is expected to do.
type effect struct {
	table      *table
	changes    []change
	locks      []change // rows that it locks and leaves as they are
	refusal    trace.Code
	probes     bool // it meets a key of a unique index that is being built
	duplicates bool // it doubles a key of a unique index that cannot tell yet
	waits      bool // for another client's lock
}
