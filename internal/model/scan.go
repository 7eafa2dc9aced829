package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// scan compares a table's rows with the model's, and takes up the rows and the cells that were unknown.
func (m *model) scan(g *generation, got []trace.Row) {
	m.interleave()
	m.noteGaps()
	if !m.report.gaps[g.slot] && !slices.ContainsFunc(m.states, func(w *state) bool { _, known := w.tables[g.slot].as(g); return !known }) {
		m.report.followed[g.def.Name] = true
	}
	// No catalog shows the model the moment at which one type outside the subset becomes another.
	steady := m.runningOn(g.slot) == "" && m.names[g.def.Name] == g && m.global&zoned == 0
	settled := func(cells trace.Row) trace.Row {
		if steady {
			return cells
		}
		return withoutOtherTypes(g.def, cells)
	}
	var want []trace.Row
	explained := m.keep(func(w *state) bool {
		rows, known := w.tables[g.slot].as(g)
		want = cellsOf(rows)
		for i := range want {
			want[i] = settled(want[i])
		}
		return !known || fitsRows(want, got)
	})
	if !explained {
		m.deviate(&Deviation{Kind: WrongScan, Step: m.at, Table: g.def.Name, Want: shown(want, got), Got: got})
		m.giveUp()
	}
	if m.anyBlocked() || m.names[g.def.Name] != g || slices.ContainsFunc(m.clients, func(c *client) bool { return c.untracked }) {
		return
	}
	lasting := func(cells trace.Row) trace.Row { return withoutVirtual(g.def, settled(cells)) }
	m.each(func(w *state) *state {
		if t := w.tables[g.slot]; t.known {
			return m.learn(w, t, got, lasting)
		}
		return m.reload(w, g, got, lasting)
	})
}

// learn gives t's opaque cells their values. Rows that it cannot tell apart stay opaque while anything may refer to one of them.
func (m *model) learn(w *state, t *table, got []trace.Row, lasting func(trace.Row) trace.Row) *state {
	want := cellsOf(t.rows)
	if !slices.ContainsFunc(want, hasOpaque) {
		return w
	}
	quiet := len(m.lagging) == 0 && m.runningOn(t.gen.slot) == "" && !slices.ContainsFunc(w.clients, func(s clientState) bool { return s.txn != nil })
	next := *t
	next.rows = slices.Clone(t.rows)
	for i, p := range pair(want, got) {
		if r := t.rows[i]; p.row != nil && (p.only || quiet) {
			cells := slices.Clone(r.cells)
			for n, seen := range lasting(p.row) {
				if !eval.IsOpaque(seen) {
					cells[n] = seen
				}
			}
			next.rows[i] = &row{r.id, r.rev, cells}
		}
	}
	return w.withTable(&next)
}

// reload gives a table whose rows were unknown those of a scan.
func (m *model) reload(w *state, g *generation, got []trace.Row, lasting func(trace.Row) trace.Row) *state {
	rows := make([]*row, len(got))
	for i, cells := range got {
		id := m.rev() + (g.slot+1)*revsPerStep/64 + i
		rows[i] = &row{id, id, lasting(cells)}
	}
	for at, s := range w.clients {
		// Its writes, or the snapshot that it will write on, refer to rows that the model no longer has.
		switch x := s.txn; {
		case x == nil:
		case slices.ContainsFunc(x.parts, func(p part) bool { return p.gen.slot == g.slot && p.writes != nil }):
			w = w.withTxn(at, x.lost())
		case x.optimistic || m.rules.SnapshotWrites && !x.readCommitted:
			w = w.withTxn(at, x.forgetting(g.slot))
		}
	}
	return w.withTable(&table{gen: g, rows: rows, known: true, rev: m.rev()})
}
