// Package model follows a history with its own idea of the rows and the schema,
// and reports where the database did something that no correct one would.
//
// It knows nothing of schema states, backfills or index entries. A job takes
// effect at one moment, which the catalog shows. Before and after that moment its
// constraints may or may not hold a write back. What the model cannot work out costs
// only that part: a cell is opaque, or a table's rows are unknown, until the next check.
package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// names is a public schema. It is never changed once a client may have seen it.
type names map[string]*generation

type model struct {
	trace  *trace.Trace
	rules  trace.Rules
	at     int // the step
	report *Report

	states  []*state
	clients []*client
	jobs    []*job

	names   names
	lagging map[script.Node]names
	// frozen holds the schema that each frozen node last had.
	frozen  map[script.Node]names
	catalog *trace.Catalog // the last one observed
	// midChange holds the slots of tables that a running job shows neither as before nor
	// as after, or is changing in a way that the model expected to be refused.
	midChange map[int]bool
	// unknownTables: raw SQL may have made tables that names lacks.
	unknownTables bool
	lastJobStep   int
	// rawSchema: some schema change was outside the subset.
	rawSchema bool
	// views: a read may go through a view, to any table.
	views   bool
	global  settings
	foreign foreignKeys
	// soundCounters remembers countsAfresh, by the column's name.
	soundCounters map[string]bool
}

// Follow runs the model over a history.
func Follow(t *trace.Trace) *Report {
	m := &model{
		trace: t, rules: t.Engine.Rules, report: &Report{Facts: make([]StepFacts, len(t.Steps)), misplaced: map[int64]int{}},
		names: names{}, lagging: map[script.Node]names{}, frozen: map[script.Node]names{}, catalog: &trace.Catalog{}, midChange: map[int]bool{}, lastJobStep: -1,
		foreign: foreignKeys{renamed: map[string]string{}}, soundCounters: map[string]bool{},
	}
	m.report.gaps, m.report.followed = map[int]bool{}, map[string]bool{}
	for i := range t.Steps {
		op := &t.Steps[i].Op
		if (op.Verb == script.Exec || op.Verb == script.Setup) && !slices.ContainsFunc(m.clients, func(c *client) bool { return c.name == op.Client }) {
			m.clients = append(m.clients, &client{name: op.Client, node: op.Node, index: len(m.clients), prepared: map[string]ast.Statement{}, lastLock: -1, thawed: -1})
		}
	}
	m.states = []*state{{clients: make([]clientState, len(m.clients))}}
	for m.at = range t.Steps {
		step := &t.Steps[m.at]
		if step.Outcome != trace.Skipped {
			m.perform(step)
		}
		for i := range step.Updates {
			m.update(&step.Updates[i])
		}
		m.noteReleased(step)
		m.noteCoverage(step)
	}
	m.report.inexact = m.report.inexact || !m.allJudged()
	return m.report
}

// Facts returns what the model made of each step of a history.
func Facts(t *trace.Trace) []StepFacts { return Follow(t).Facts }

func (m *model) perform(step *trace.Step) {
	switch op := step.Op; op.Verb {
	case script.Setup:
		if impactOf(op.SQL) == affectsSchema {
			m.setupDDL(step)
		} else {
			m.exec(step)
		}
	case script.Exec:
		m.exec(step)
	case script.Submit:
		m.submit(op)
	case script.Cancel, script.Kill:
		if j := m.job(op.Job); j != nil {
			j.risks |= cancelled
		}
	case script.Lag:
		m.lagging[op.Node] = m.namesOn(op.Node)
	case script.Sync:
		delete(m.lagging, op.Node)
	case script.Crash, script.Restart:
		m.crash(op.Node)
	case script.Freeze:
		m.freeze(op.Node)
	case script.Thaw:
		m.thaw(op.Node)
	case script.Check:
		m.check(step.Views)
	default:
	}
}

func (m *model) update(u *trace.Update) {
	for _, a := range u.Arrivals {
		for _, c := range m.clients {
			c.changesSchema = c.changesSchema && c.name != a.Client
			if c.name == a.Client && c.waiting != nil {
				if g := c.waiting.names[ast.Table(c.waiting.sql)]; g != nil && u.Jobs != nil && m.adrift(g.slot) {
					c.waiting.unsure = true
				}
				if c.lastLock = max(c.lastLock, m.at); c.waiting.lost {
					m.abandon(c.waiting)
				} else {
					m.settle(c.waiting)
				}
			}
		}
	}
	if u.Catalog != nil {
		m.followJobs(u.Jobs, u.Catalog)
	}
}

func (m *model) namesOn(node script.Node) names {
	if old, ok := m.lagging[node]; ok {
		return old
	}
	return m.names
}

func (m *model) rev() int { return (m.at + 1) * revsPerStep }
