package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

type client struct {
	name      string
	node      script.Node
	index     int // in a state's clients
	isolation ast.Isolation
	prepared  map[string]ast.Statement // a nil body is one that the model does not know
	// waiting is its blocked statement.
	waiting *call
	// lastLock is the last step in which it may have held a lock.
	lastLock int
	// thawed is the last step at which its node was thawed.
	thawed int
	// frozenJobs were running when its node was frozen, which may hold a write to their rules until it has caught up.
	frozenJobs []*job
	// untracked: it has run raw SQL that may have changed how its statements behave.
	untracked bool
	// changesSchema: it is blocked in a raw schema change.
	changesSchema bool
	settings      settings
}

// call is a statement of a client, with the result that it had in the end.
type call struct {
	step       int
	client     *client
	node       script.Node
	sql        ast.Statement // the body, for an EXECUTE
	result     trace.Result
	names      names  // the schema of its node when it was sent
	job        string // the type of the job that was running on its table
	blocked    bool
	autocommit bool
	// queued: it was sent to a frozen node, which has not read it yet. staleNames is the schema that the node then woke with, if that was old.
	queued     bool
	staleNames names
	// stale: names is that old schema.
	stale bool
	// lost: its node crashed before it answered, so result says nothing.
	lost bool
	// unsure: the schema may have changed while it ran.
	unsure bool
	// written is the raw statement of which sql is the outline, or nil.
	written *ast.Raw
	// outlined: sql has an opaque expression.
	outlined  bool
	orderedBy []string
}

// revsPerStep exceeds the rows that one statement of a 1 MiB file can write.
const revsPerStep = 1 << 20

func (c *call) rev() int { return (c.step + 1) * revsPerStep }

func (c *call) locking() bool {
	read, ok := c.sql.(*ast.Select)
	return !ok || read.ForUpdate
}

// hintsLeftNoPlan reports whether the planner gave up on a statement that has hints, as TiDB documents that it may.
func (c *call) hintsLeftNoPlan() bool {
	const noPlan trace.Code = 1815
	if err := c.result.Err; err == nil || err.Code != noPlan || !strings.Contains(err.Message, "physical plan") {
		return false
	}
	return forcedIndex(c.sql) != "" || c.written != nil && (strings.Contains(c.written.Text, "/*+") || words.Of(c.written).Has("force index", "force key", "use index", "use key"))
}

func (m *model) client(name string) *client {
	return m.clients[slices.IndexFunc(m.clients, func(c *client) bool { return c.name == name })]
}

func (m *model) anyBlocked() bool {
	return slices.ContainsFunc(m.clients, func(c *client) bool { return c.waiting != nil })
}

// lockedByOtherSince reports whether a client other than self has held a lock since that step.
func (m *model) lockedByOtherSince(step int, self *client) bool {
	return slices.ContainsFunc(m.clients, func(c *client) bool {
		return c != self && (c.lastLock >= step || c.waiting != nil || m.states[0].clients[c.index].txn != nil)
	})
}

// exec follows a client's statement, or one of the setup.
func (m *model) exec(step *trace.Step) {
	c := &call{
		step: m.at, client: m.client(step.Op.Client), node: step.Op.Node, sql: step.Op.SQL,
		names: m.namesOn(step.Op.Node), blocked: step.Outcome == trace.Blocked,
	}
	result := step.Result
	if c.blocked {
		result = ArrivalOf(m.trace, m.at)
	}
	if result == nil || c.client.waiting != nil {
		m.stopTracking(c.client) // the history ends before the statement does
		return
	}
	c.expect(*result)
	c.queued = c.blocked && m.frozen[c.node] != nil
	m.report.Facts[m.at].Judged = true
	if m.onConnection(c) {
		return
	}
	if c.locking() {
		c.client.lastLock = m.at
	}
	for _, name := range c.names.in(c.sql) {
		if g := c.names[name]; g != nil {
			c.job = cmp.Or(c.job, m.runningOn(g.slot))
			c.unsure = m.adrift(g.slot) && slices.ContainsFunc(step.Updates, func(u trace.Update) bool { return u.Jobs != nil })
		}
	}
	_, begins := c.sql.(*ast.Begin)
	c.autocommit = !begins && m.states[0].clients[c.client.index].txn == nil && c.client.settings&manualCommit == 0
	if c.blocked {
		c.client.waiting = c
		return
	}
	m.settle(c)
}

// ArrivalOf returns the late result of the statement that blocked at a step, or nil.
func ArrivalOf(t *trace.Trace, step int) *trace.Result {
	for _, later := range t.Steps[step:] {
		for _, u := range later.Updates {
			for i, a := range u.Arrivals {
				if a.Client == t.Steps[step].Op.Client {
					return &u.Arrivals[i].Result
				}
			}
		}
	}
	return nil
}

// onConnection deals with a statement that reads no rows, or that the model
// cannot follow. It reports false for the others, with an EXECUTE made its body.
func (m *model) onConnection(c *call) bool {
	err := c.result.Err
	if err.Unparsed() {
		m.unparsed(c)
		return true
	}
	if err != nil && err.Code == trace.TableExists && words.Of(c.sql).IsDML() {
		m.deviate(c.unexpected()) // whatever its names now mean, it makes no table
	}
	if c.client.untracked {
		return m.raw(c)
	}
	switch s := c.sql.(type) {
	case *ast.Raw:
		o := outline.Of(s)
		if !ast.IsDML(o.Statement) || s.Verb() == "SET" {
			return m.raw(c)
		}
		c.sql, c.written, c.outlined, c.orderedBy = o.Statement, s, o.Obstacles != nil, o.OrderedBy
		m.report.inexact = true
		return false
	case *ast.Execute:
		body, prepared := c.client.prepared[s.Name]
		if _, raw := body.(*ast.Raw); raw && impactOf(body) != affectsSession {
			c.sql = body
		}
		if prepared && !ast.IsDML(body) {
			return m.raw(c)
		}
		args, unknown := withUnknownArguments(s)
		if bound, fits := ast.Bind(body, args); prepared && fits {
			c.sql, c.outlined = bound, unknown
			return false
		}
		if err == nil {
			m.deviate(c.missing(badName))
		} else if causeOf(err)&badName == 0 {
			m.deviate(c.unexpected())
		}
	case *ast.Prepare:
		m.prepare(c, s)
	case *ast.SetIsolation:
		if err == nil {
			c.client.isolation = s.Level
		}
	case *ast.PrepareTxn:
		if err != nil {
			m.each(func(w *state) *state { return w.withTxn(c.client.index, nil) })
		}
	case *ast.SetVar, *ast.SetGlobal, *ast.Vacuum:
	default:
		return ast.IsDDL(s) && m.raw(c)
	}
	return true
}

func (m *model) prepare(c *call, s *ast.Prepare) {
	if err := c.result.Err; err == nil {
		c.client.prepared[s.Name] = s.Body
	} else if _, had := c.client.prepared[s.Name]; had {
		c.client.prepared[s.Name] = nil
	}
	if err := c.result.Err; err != nil && serverFault(err) {
		m.deviate(c.unexpected())
	}
	// Preparing in a transaction may or may not take the metadata lock.
	name := ast.Table(s)
	for _, w := range slices.Clone(m.states) {
		x := w.clients[c.client.index].txn
		if x == nil || c.names[name] == nil {
			continue
		}
		if _, bound := x.part(name); !bound {
			m.states = append(m.states, w.withTxn(c.client.index, x.withPart(part{name: name, gen: c.names[name]})))
		}
	}
}
