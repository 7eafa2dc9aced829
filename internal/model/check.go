package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// checkCatalog sets an observed catalog beside the model's schema.
func (m *model) checkCatalog(node script.Node, catalog *trace.Catalog, ended []*job) {
	s := CatalogCheck{Step: m.at, Node: node}
	for _, j := range ended {
		s.Ended = append(s.Ended, j.summary())
	}
	for _, name := range slices.Sorted(maps.Keys(m.names)) {
		if g := m.names[name]; g.def != nil {
			t := m.checkTable(name, g.slot, ended)
			t.Want, t.Got = g.def, catalog.Table(name)
			s.Tables = append(s.Tables, t)
			diffs := schema.Diff(t.Want, t.Got)
			m.midChange[g.slot] = diffs != nil && diffs[0].Fault != schema.NullabilityDiffers ||
				slices.ContainsFunc(t.Jobs, func(j JobCheck) bool { return j.Running && j.Before == nil && j.After == nil })
		}
	}
	for i, got := range catalog.Tables {
		g := m.names[got.Name]
		if g != nil && g.def != nil {
			continue
		}
		slot := -1
		if g != nil {
			slot = g.slot
		}
		t := m.checkTable(got.Name, slot, ended)
		if t.Got = &catalog.Tables[i]; g == nil && !m.unknownTables {
			s.Tables = append(s.Tables, t)
		} else {
			s.Unmodelled = append(s.Unmodelled, t)
		}
	}
	m.report.CatalogChecks = append(m.report.CatalogChecks, s)
}

func (m *model) checkTable(name string, slot int, ended []*job) TableCheck {
	t := TableCheck{Name: name, Slot: slot}
	for _, j := range m.jobs {
		if ast.IsDDL(j.sql) && !slices.Contains(j.slots, slot) && !slices.Contains(ast.Tables(j.sql), name) {
			continue
		}
		if t.Remains = t.Remains || m.leftRemains(j); j.running() || slices.Contains(ended, j) {
			t.Jobs = append(t.Jobs, j.summary())
		}
	}
	return t
}

func (j *job) summary() JobCheck {
	return JobCheck{SQL: j.sql, Before: j.before, After: j.after, Running: j.running(), Err: j.Err}
}

// check compares each table scan with the model's rows, and takes up those that it had lost.
func (m *model) check(views []trace.View) {
	clear(m.report.followed)
	for v := range views {
		view := &views[v]
		_, lags := m.lagging[view.Node]
		if !lags {
			m.adopt(view)
			m.checkCatalog(view.Node, &view.Catalog, nil)
		}
		for _, t := range view.Tables {
			g := m.namesOn(view.Node)[t.Name]
			if t.Scan.Err != nil {
				if cause := causeOf(t.Scan.Err); (!lags || cause != schemaChange) && (cause != badValue || !m.mayNotCompute(g, t.Create)) {
					m.deviate(&Deviation{Kind: UnexpectedError, Step: m.at, Table: t.Name, Err: t.Scan.Err})
				}
			} else if g != nil && g.def != nil && !m.adrift(g.slot) && readable(g.def, view.Catalog.Table(t.Name), t.Scan.Rows) {
				m.scan(g, t.Scan.Rows)
			}
		}
	}
}

// mayNotCompute reports whether a scan may fail over a virtual column, which is added with no look at the rows.
func (m *model) mayNotCompute(g *generation, create string) bool {
	if g == nil || g.def == nil {
		return strings.Contains(create, ") VIRTUAL")
	}
	return slices.ContainsFunc(g.def.Columns, func(c schema.Column) bool { return c.Generated != nil }) &&
		slices.ContainsFunc(m.states, func(w *state) bool { return !w.tables[g.slot].known })
}

// readable reports whether scanned rows are rows of def.
func readable(def *schema.Table, seen *trace.Table, rows []trace.Row) bool {
	diffs := schema.Diff(def, seen)
	return (diffs == nil || diffs[0].Fault > schema.PartitionsDiffer) &&
		!slices.ContainsFunc(rows, func(r trace.Row) bool { return len(r) != len(def.Columns) })
}

func (m *model) scan(g *generation, got []trace.Row) {
	m.interleave()
	m.noteGaps()
	if !m.report.gaps[g.slot] && !slices.ContainsFunc(m.states, func(w *state) bool { _, known := w.tables[g.slot].as(g); return !known }) {
		m.report.followed[g.def.Name] = true
	}
	var want []trace.Row
	explained := m.keep(func(w *state) bool {
		rows, known := w.tables[g.slot].as(g)
		want = cellsOf(rows)
		return !known || SameRows(want, got)
	})
	if !explained {
		m.deviate(&Deviation{Kind: WrongScan, Step: m.at, Table: g.def.Name, Want: want, Got: got})
		m.giveUp()
	}
	if m.anyBlocked() || m.names[g.def.Name] != g || slices.ContainsFunc(m.clients, func(c *client) bool { return c.untracked }) {
		return
	}
	m.each(func(w *state) *state {
		if w.tables[g.slot].known {
			return w
		}
		rows := make([]*row, len(got))
		for i, cells := range got {
			id := m.rev() + (g.slot+1)*revsPerStep/64 + i
			rows[i] = &row{id, id, cells}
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
	})
}

// adopt takes up the definitions of tables that raw SQL made or changed, if they are within the subset.
func (m *model) adopt(view *trace.View) {
	if slices.ContainsFunc(m.jobs, (*job).running) {
		return
	}
	for _, t := range view.Tables {
		g := m.names[t.Name]
		if t.Create == "" || g != nil && g.def != nil || g == nil && !m.unknownTables {
			continue
		}
		if referenced(view, t.Name) || m.report.MayHoldMisplaced(view.Catalog.Table(t.Name), m.at) || strings.Contains(t.Create, "/* CACHED ON */") {
			continue
		}
		// An open transaction may have written to a table that the model did not know.
		if g == nil && slices.ContainsFunc(m.states[0].clients, func(s clientState) bool { return s.txn != nil }) {
			continue
		}
		create, ok := sqlparse.Statement(t.Create).(*ast.CreateTable)
		if !ok {
			continue
		}
		def, refusal := schema.Shown(create)
		if refusal != nil || schema.Diff(def, view.Catalog.Table(t.Name)) != nil {
			continue
		}
		m.names = maps.Clone(m.names)
		if g == nil {
			m.newTable(t.Name, def, false)
		} else {
			m.names[t.Name] = m.renew(g, def, true, func(*state) ([]*row, bool) { return nil, false })
		}
		m.replan()
	}
}

// referenced reports whether a foreign key points to the table, whose own definition does not show that.
func referenced(view *trace.View, table string) bool {
	return slices.ContainsFunc(view.Tables, func(t trace.TableView) bool {
		_, keys, has := strings.Cut(strings.ToLower(t.Create), " references ")
		return has && strings.Contains(keys, "`"+table+"`")
	})
}
