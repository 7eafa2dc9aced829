package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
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
		if !slices.Contains(j.slots, slot) && !mayName(j.sql, name) {
			continue
		}
		if t.Remains = t.Remains || m.leftRemains(j); j.running() || slices.Contains(ended, j) {
			t.Jobs = append(t.Jobs, j.summary())
		}
	}
	return t
}

func (j *job) summary() JobCheck {
	return JobCheck{SQL: j.written, Outline: j.sql, Before: j.before, After: j.after, Running: j.running(), Err: j.Err}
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
		slices.ContainsFunc(m.states, func(w *state) bool {
			t := w.tables[g.slot]
			return !t.known || mayFailToCompute(t.gen.def, t.rows)
		})
}

// readable reports whether scanned rows are rows of def.
func readable(def *schema.Table, seen *trace.Table, rows []trace.Row) bool {
	diffs := schema.Diff(def, seen)
	return (diffs == nil || diffs[0].Fault > schema.PartitionsDiffer) &&
		!slices.ContainsFunc(rows, func(r trace.Row) bool { return len(r) != len(def.Columns) })
}
