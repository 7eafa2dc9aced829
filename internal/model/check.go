package model

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

// sight sets an observed catalog beside the model's schema.
func (m *model) sight(node script.Node, catalog *trace.Catalog, ended []*job) {
	s := Sighting{Step: m.at, Node: node}
	for _, j := range ended {
		s.Ended = append(s.Ended, j.sighting())
	}
	for _, name := range slices.Sorted(maps.Keys(m.names)) {
		if g := m.names[name]; g.def != nil {
			t := m.sightTable(name, g.slot, ended)
			t.Want, t.Got = g.def, catalog.Table(name)
			s.Tables = append(s.Tables, t)
			diffs := schema.Diff(t.Want, t.Got)
			m.inFlux[g.slot] = diffs != nil && diffs[0].Fault != schema.NullabilityDiffers ||
				slices.ContainsFunc(t.Jobs, func(j JobSighting) bool { return j.Running && j.Before == nil && j.After == nil })
		}
	}
	for i, got := range catalog.Tables {
		if m.names[got.Name] == nil && !m.strayTables {
			t := m.sightTable(got.Name, -1, ended)
			t.Got = &catalog.Tables[i]
			s.Tables = append(s.Tables, t)
		}
	}
	m.report.Sightings = append(m.report.Sightings, s)
}

func (m *model) sightTable(name string, slot int, ended []*job) TableSighting {
	t := TableSighting{Name: name, Slot: slot}
	for _, j := range m.jobs {
		if !slices.Contains(j.slots, slot) && !slices.Contains(ast.Tables(j.sql), name) {
			continue
		}
		if t.Remains = t.Remains || m.leftRemains(j); j.running() || slices.Contains(ended, j) {
			t.Jobs = append(t.Jobs, j.sighting())
		}
	}
	return t
}

func (j *job) sighting() JobSighting {
	return JobSighting{SQL: j.sql, Before: j.before, After: j.after, Running: j.running(), Err: j.Err}
}

// check compares each table scan with the model's rows, and takes up those that it had lost.
func (m *model) check(views []trace.View) {
	for v := range views {
		view := &views[v]
		_, lags := m.lagging[view.Node]
		if !lags {
			m.adopt(view)
			m.sight(view.Node, &view.Catalog, nil)
		}
		for _, t := range view.Tables {
			g := m.namesOn(view.Node)[t.Name]
			if t.Scan.Err != nil {
				if !lags || causesOf(t.Scan.Err.Code) != schemaChange {
					m.deviate(&Deviation{Kind: UnexpectedError, Step: m.at, Table: t.Name, Err: t.Scan.Err})
				}
			} else if g != nil && g.def != nil && !m.adrift(g.slot) && readable(g.def, view.Catalog.Table(t.Name), t.Scan.Rows) {
				m.scan(g, t.Scan.Rows)
			}
		}
	}
}

// readable reports whether scanned rows are rows of def.
func readable(def *schema.Table, seen *trace.Table, rows []trace.Row) bool {
	diffs := schema.Diff(def, seen)
	return (diffs == nil || diffs[0].Fault > schema.PartitionsDiffer) &&
		!slices.ContainsFunc(rows, func(r trace.Row) bool { return len(r) != len(def.Columns) })
}

func (m *model) scan(g *generation, got []trace.Row) {
	m.interleave()
	var want []trace.Row
	explained := m.keep(func(w *world) bool {
		rows, known := w.tables[g.slot].as(g)
		want = cellsOf(rows)
		return !known || SameRows(want, got)
	})
	if !explained {
		m.deviate(&Deviation{Kind: WrongScan, Step: m.at, Table: g.def.Name, Want: want, Got: got})
		m.giveUp()
	}
	if m.anyBlocked() || m.names[g.def.Name] != g || slices.ContainsFunc(m.clients, func(c *client) bool { return c.wild }) {
		return
	}
	m.each(func(w *world) *world {
		if w.tables[g.slot].known {
			return w
		}
		rows := make([]*row, len(got))
		for i, cells := range got {
			id := m.rev() + (g.slot+1)*revsPerStep/64 + i
			rows[i] = &row{id, id, cells}
		}
		for seat, s := range w.clients {
			// Its writes refer to rows that the model no longer has.
			if s.txn != nil && slices.ContainsFunc(s.txn.parts, func(p part) bool { return p.gen.slot == g.slot && p.writes != nil }) {
				w = w.withTxn(seat, s.txn.lost())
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
		if t.Create == "" || g != nil && g.def != nil || g == nil && !m.strayTables {
			continue
		}
		create, ok := sqlparse.Statement(t.Create).(*ast.CreateTable)
		if !ok {
			continue
		}
		def, refusal := schema.New(create)
		if refusal != nil || schema.Diff(def, view.Catalog.Table(t.Name)) != nil {
			continue
		}
		m.names = maps.Clone(m.names)
		if g == nil {
			m.newTable(t.Name, def, false)
		} else {
			m.names[t.Name] = m.renew(g, def, true, func(*world) ([]*row, bool) { return nil, false })
		}
		m.replan()
	}
}
