package gen

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// manyRows is the number of rows past which deletes are preferred, to keep keys contested.
const manyRows = 6

func (g *generator) someNode() script.Node {
	if !g.on.Has(feature.SeveralNodes) {
		return 0
	}
	return script.Node(g.IntN(g.nodes))
}

// someClient returns one of three. The first never opens a transaction of its own accord.
func (g *generator) someClient(from int) *client {
	return g.client("c"+strconv.Itoa(g.between(from, 3)), g.someNode())
}

// idleClient returns a client for a statement outside any transaction.
func (g *generator) idleClient() *client {
	for _, c := range g.clients {
		if g.lagging != 0 && c.node == g.ops[g.lagging].Node && !c.open && g.chance(60) {
			return c
		}
	}
	if c := g.someClient(1); !c.open && g.on.Has(feature.SeveralNodes) && g.nodes > 1 {
		return c
	}
	return g.client("c1", g.someNode())
}

func (g *generator) exec(c *client, st ast.Statement) {
	g.add(script.Op{Verb: script.Exec, Client: c.name, Node: c.node, SQL: st})
}

// act has c run one statement on t, of one of those kinds. It reports false if none would do.
func (g *generator) act(c *client, t *table, kinds feature.Set) bool {
	if c.prepared {
		return false
	}
	if c.open {
		kinds = kinds.Without(feature.Vacuum)
	}
	fewer := kinds.Intersect(feature.Of(feature.Delete, feature.Update))
	if !fewer.Empty() && len(t.rows) < smallestBatch && (len(g.active(t)) > manyRows && g.chance(60) || g.chance(40) && len(g.violations(t)) > 0) {
		kinds = fewer
	}
	if more := kinds.Minus(fewer); !more.Empty() && len(g.active(t)) == 0 && len(g.violations(t)) == 0 {
		kinds = more
	}
	for range attempts {
		kind, ok := g.draw(statementOdds(), kinds)
		if !ok || len(writable(c.sees(t))) == 0 {
			break
		}
		a := g.writerFor(c, t)
		var st ast.Statement
		if own := where(c.statements, func(p *ast.Prepare) bool { return ast.Table(p) == t.def.Table }); len(own) > 0 && g.chance(50) {
			st = a.execute(oneOf(g.random, own...))
		} else {
			st = a.statement(kind)
		}
		if st != nil && g.worthRunning(c, st) {
			g.exec(c, st)
			return true
		}
	}
	return false
}

// worthRunning keeps most statements to those that change a row at once.
func (g *generator) worthRunning(c *client, st ast.Statement) bool {
	e := g.predict(c, st)
	_, executes := st.(*ast.Execute)
	switch {
	case e.waits && (!c.open || !g.chance(g.waits)):
		return false
	case e.probes && !e.duplicates && (e.refusal != 0 || len(e.changes) == 0):
		return g.chance(g.refusals + 12)
	case e.refusal != 0:
		return g.chance(g.refusals / 2)
	case len(e.changes) == 0 && (executes || ast.IsWrite(st)):
		return g.chance(g.refusals / 4)
	}
	return !e.duplicates || g.chance(g.duplicates)
}

// traffic is what the clients do between two phases.
func (g *generator) traffic(t *table, count int) {
	for range count {
		open := where(g.clients, func(c *client) bool { return c.open && !c.idle() })
		if len(open) == 0 || g.chance(40) {
			if g.on.Has(feature.Transaction) && g.chance(8) {
				g.begin(t, g.on)
			} else {
				g.act(g.idleClient(), t, g.on)
			}
			continue
		}
		c := oneOf(g.random, open...)
		if g.chance(g.conflicts) {
			g.conflict(c, t)
			continue
		}
		if g.chance(20) || !g.act(c, t, g.on) || g.chance(40) {
			g.finish(c)
			if g.phaseOf(t) != script.Queued {
				g.act(g.idleClient(), t, g.on)
			}
		}
	}
}

func (g *generator) open(c *client) {
	if g.on.Has(feature.ReadCommitted) && g.chance(70) {
		g.exec(c, &ast.SetIsolation{Level: oneOf(g.random, ast.ReadCommitted, ast.ReadCommitted, ast.ReadCommitted, ast.RepeatableRead)})
	}
	mode := oneOf(g.random, ast.DefaultMode, ast.Pessimistic)
	if g.on.Has(feature.Optimistic) && g.chance(70) {
		mode = ast.Optimistic
	}
	g.exec(c, &ast.Begin{Mode: mode})
}

// begin opens a transaction and touches t in it, with a read or with a statement of those kinds.
func (g *generator) begin(t *table, kinds feature.Set) {
	c := g.someClient(2)
	if c.open {
		return
	}
	if g.open(c); c.optimistic {
		kinds = g.on
	}
	if g.chance(25) || !g.act(c, t, kinds) {
		if g.able.Has(feature.Select) {
			g.exec(c, &ast.Select{Table: t.def.Table})
		}
		return
	}
	if g.chance(30) {
		g.act(c, t, kinds)
	}
	if g.on.Has(feature.TwoPhase) && g.chance(60) {
		g.exec(c, &ast.PrepareTxn{})
	}
}

// idleReader is the client whose transaction takes its snapshot, and touches no table for a long time.
// No job waits for it, so it can be many schema versions behind.
const idleReader = "c4"

func (g *generator) beginIdle() {
	if g.idles && g.on.Has(feature.Transaction) {
		if c := g.client(idleReader, g.someNode()); !c.open {
			g.open(c)
		}
	}
}

func (c *client) idle() bool { return c.name == idleReader && c.open && c.holds == nil }

func (g *generator) resumeIdle(t *table) {
	reads := g.able.Intersect(feature.Of(feature.Select))
	for _, c := range where(g.clients, (*client).idle) {
		for range g.between(1, 3) {
			g.act(c, t, oneOf(g.random, g.on, reads, reads))
		}
		g.finish(c)
	}
}

func (g *generator) finish(c *client) {
	outlived := len(c.changes) > 0 && slices.ContainsFunc(c.holds, func(held schemaHold) bool { return held.def != held.table.def })
	if g.chance(7) {
		g.exec(c, &ast.Rollback{})
		return
	}
	// The row model may lose track of writes under an older definition, and a check shows it the rows again.
	if g.exec(c, &ast.Commit{}); outlived && len(g.live()) > 0 {
		g.add(script.Op{Verb: script.Check})
	}
}

// prepare has a client prepare statements and run each once, so that their plans outlive a change.
func (g *generator) prepare(t *table) {
	for range g.between(1, 3) {
		c := oneOf(g.random, g.client("c1", g.someNode()), g.someClient(1))
		kind, ok := g.draw(statementOdds(), g.on.Without(feature.Vacuum))
		if !ok || c.prepared || len(writable(c.sees(t))) == 0 {
			return
		}
		a := g.writerFor(c, t)
		body := a.statement(kind)
		if in, ok := body.(*ast.Insert); ok && in.Columns == nil {
			in.Columns = ast.ColumnNames(a.def.Columns)
		}
		st := &ast.Prepare{Name: g.newName("s"), Binary: g.on.Has(feature.BinaryPrepared), Body: parameterized(body)}
		g.exec(c, st)
		if run := a.execute(st); run != nil && g.worthRunning(c, run) {
			g.exec(c, run)
		}
	}
}

// unblock ends the transactions that would keep j from its next phase, but for a rare one.
func (g *generator) unblock(j *job) {
	for _, c := range g.clients {
		for _, t := range j.tables {
			held := c.schemaHold(t)
			stalls := j.scans() && !c.optimistic && slices.ContainsFunc(c.changes, func(ch change) bool { return ch.before.exists() })
			if held == nil || !held.stale && !stalls || g.chance(g.waits/8) {
				continue
			}
			for held.stale && g.phaseOf(t) != script.Queued && g.chance(35) {
				g.act(c, t, g.on)
			}
			g.finish(c)
		}
	}
}

// fixViolations mostly changes the rows that a job would fail over, before it meets them. A job that rightly fails shows little else.
func (g *generator) fixViolations(j *job) {
	t := g.tableOf(j)
	if t == nil || !g.fixes || j.phase != script.Backfill && j.phase != script.Merge && (!j.started() || j.nulls() == nil) {
		return
	}
	for n := 0; n < 4 && len(g.violations(t)) > 0; n++ {
		c := g.idleClient()
		if i := slices.IndexFunc(g.clients, func(c *client) bool { return len(c.changes) > 0 }); i >= 0 {
			c = g.clients[i]
		}
		g.act(c, t, g.on.Intersect(feature.Of(feature.Delete, feature.Update)))
	}
}

// straddling is the chance to keep a transaction open across j's next step. It matters most across a scan.
func (j *job) straddling(usual int) int {
	if j.phase == script.Backfill {
		return usual + 30
	}
	return usual * 2 / 3
}

// scans reports whether j's next step reads rows, and so waits for their locks.
func (j *job) scans() bool {
	return j.phase == script.Backfill || j.phase == script.BeforeImport || j.phase == script.Merge
}
