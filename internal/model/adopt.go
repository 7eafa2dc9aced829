package model

import (
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// adopt takes up the definitions that the model has lost, from what SHOW CREATE TABLE gives.
func (m *model) adopt(view *trace.View) {
	if slices.ContainsFunc(m.jobs, (*job).running) || slices.ContainsFunc(m.clients, func(c *client) bool { return c.changesSchema }) {
		return
	}
	for _, t := range view.Tables {
		g := m.names[t.Name]
		if t.Create == "" || g != nil && g.def != nil || g == nil && !m.unknownTables {
			continue
		}
		shown := sqlparse.Statement(t.Create)
		m.foreign.add(shown)
		if m.report.MayHoldMisplaced(view.Catalog.Table(t.Name), m.at) || strings.Contains(t.Create, "/* CACHED ON */") {
			continue
		}
		// An open transaction may have written to a table that the model did not know.
		if g == nil && (m.anyBlocked() || slices.ContainsFunc(m.states[0].clients, func(s clientState) bool { return s.txn != nil })) {
			continue
		}
		create, ok := outline.Of(shown).Statement.(*ast.CreateTable)
		if !ok {
			continue
		}
		def, refusal := schema.Shown(create)
		if refusal != nil || schema.Diff(def, view.Catalog.Table(t.Name)) != nil {
			continue
		}
		m.names, m.rawSchema = maps.Clone(m.names), true
		if g == nil {
			m.newTable(t.Name, def, false)
		} else {
			m.names[t.Name] = m.renew(g, def, true, func(*state) ([]*row, bool) { return nil, false })
		}
		m.replan()
	}
}
