package model

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// crash ends the transactions of a node's clients. A statement that was under way ends with its arrival.
func (m *model) crash(node script.Node) {
	delete(m.frozen, node)
	for _, c := range m.clients {
		if c.node != node {
			continue
		}
		if m.states[0].clients[c.index].txn != nil || c.waiting != nil {
			c.lastLock = len(m.trace.Steps) // its locks stay until they expire
		}
		if c.waiting == nil {
			m.each(func(w *state) *state { return w.withTxn(c.index, nil) })
		}
	}
}

// abandon ends a statement whose answer was lost. It has taken effect whole, or not at all.
func (m *model) abandon(c *call) {
	m.interleave()
	c.client.waiting = nil
	m.each(func(w *state) *state { return w.withClient(c.client.index, clientState{}) })
	m.noteRows()
}

// freeze notes the schema that a node will wake with.
func (m *model) freeze(node script.Node) {
	m.frozen[node] = m.namesOn(node)
	for _, c := range m.clients {
		if c.node != node {
			continue
		}
		if m.states[0].clients[c.index].txn == nil {
			c.frozenJobs = nil
		}
		c.frozenJobs = append(c.frozenJobs, slices.DeleteFunc(slices.Clone(m.jobs), func(j *job) bool { return !j.running() })...)
	}
}

// jobsRemembered returns the jobs that may have ended, and that a statement of x may still take to be running.
func (c *call) jobsRemembered(x *txn) []*job {
	if c.client.thawed < x.began {
		return nil
	}
	return c.client.frozenJobs
}

// thaw lets a node's clients go on. Jobs have not waited for it, so it may have been any number of schemas behind.
func (m *model) thaw(node script.Node) {
	old := m.frozen[node]
	delete(m.frozen, node)
	for _, c := range m.clients {
		if c.node != node {
			continue
		}
		c.thawed = m.at
		switch w := c.waiting; {
		case w == nil:
		case w.queued:
			if w.queued, w.names = false, m.namesOn(node); !maps.Equal(old, w.names) {
				w.staleNames = old
			}
		case !maps.Equal(w.names, m.namesOn(node)):
			w.unsure = true
		}
	}
}

// readings returns the ways in which a call may have been understood. One that waited for a thaw may run just
// before its node loads the newest schema. It must then still give the rows that are right for the older one.
func (c *call) readings() []*call {
	if c.staleNames == nil {
		return []*call{c}
	}
	stale := *c
	stale.names, stale.stale = c.staleNames, true
	return []*call{c, &stale}
}

// readStale returns the rows that a read may give under g, which is any number of schemas old. It reports false if
// those are not known. There are none that are right if a column of g has since gone or changed, or rows have moved.
func (t *table) readStale(g *generation) (rows []*row, right, known bool) {
	if !t.known || g.def == nil || t.gen.def == nil {
		return nil, false, false
	}
	for newer := t.gen; newer != g; newer = newer.prev {
		if newer == nil || newer.moved {
			return nil, false, true
		}
	}
	for _, c := range g.def.Columns {
		if now := t.gen.def.ColumnWithID(c.ID); now < 0 || !t.gen.def.Columns[now].SameType(&c) {
			return nil, false, true
		}
	}
	rows, problem := convertRows(t.rows, t.gen.def, g.def)
	return rows, true, problem.must == 0 && !problem.unsure
}

// expect gives c the result with which it will end. One that is lost is followed as if it succeeded.
func (c *call) expect(result trace.Result) {
	if c.lost = result.Lost(); !c.lost {
		c.result = result
	}
}
