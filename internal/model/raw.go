package model

import (
	"regexp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// impact is how much a statement that the model does not follow may change.
type impact uint8

const (
	affectsNothing impact = iota
	affectsRows
	affectsSchema // and commits the open transaction
	affectsSession
	affectsAll
)

var (
	toSavepoint = regexp.MustCompile(`(?i)^ROLLBACK\s+(WORK\s+)?TO\b`)
	// A temporary table hides one of the same name from its own client alone.
	temporary = regexp.MustCompile(`(?i)^CREATE\s+TEMPORARY\b`)
)

func impactOf(s ast.Statement) impact {
	raw, ok := s.(*ast.Raw)
	switch {
	case ast.IsDDL(s):
		return affectsSchema
	case !ok:
		return affectsSession
	case toSavepoint.MatchString(raw.Text):
		return affectsRows
	case temporary.MatchString(raw.Text):
		return affectsAll
	}
	switch raw.Verb() {
	case "SELECT", "SHOW", "DESC", "DESCRIBE", "SAVEPOINT", "RELEASE":
		return affectsNothing
	case "INSERT", "REPLACE", "UPDATE", "DELETE", "EXPLAIN", "WITH":
		return affectsRows
	case "CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "FLASHBACK", "RECOVER":
		return affectsSchema
	case "SET", "BEGIN", "START", "COMMIT", "ROLLBACK", "PREPARE", "EXECUTE", "DEALLOCATE", "ADMIN", "ANALYZE":
		return affectsSession
	}
	return affectsAll
}

// raw gives up what a statement outside the subset may have changed.
func (m *model) raw(c *call) {
	m.report.Facts[c.step].Judged = false
	switch err := c.result.Err; {
	case err == nil:
		if m.mayMisplace(c.sql, m.at) {
			m.noteMisplaced(c.sql)
		}
	case serverFault(err) && !m.missedMisplacedRow(c):
		m.deviate(c.unexpected())
	case isLimit(err) && impactOf(c.sql) == affectsSchema:
		m.noteRefusal(c.step, err, "")
	}
	c.client.lastLock = m.at
	inTxn := m.states[0].clients[c.client.index].txn != nil
	affects := impactOf(c.sql)
	if raw, ok := c.sql.(*ast.Raw); ok && !inTxn && (raw.Verb() == "ADMIN" || raw.Verb() == "ANALYZE") {
		affects = affectsNothing // all that they may do is end a transaction
	}
	if affects == affectsSchema || affects == affectsAll {
		m.forgetSchema()
	}
	switch {
	case affects >= affectsSession && c.client.name == "": // a setup's SET GLOBAL may change what every client's statements mean
		for _, other := range m.clients {
			m.stopTracking(other)
		}
	case c.client.untracked || c.blocked || affects >= affectsSession || affects == affectsSchema && inTxn:
		m.stopTracking(c.client)
	case inTxn:
		m.loseTxn(c, affects == affectsRows)
	case affects == affectsRows:
		m.forgetRows()
	}
}

// loseTxn stops following a client until its transaction ends. If it wrote, that may have been to any table.
func (m *model) loseTxn(c *call, wrote bool) {
	m.each(func(w *state) *state {
		x := w.clients[c.client.index].txn
		if err := c.result.Err; x == nil || err != nil && err.Code == trace.Deadlock {
			return w.withTxn(c.client.index, nil)
		}
		for _, t := range w.tables {
			if wrote {
				x = x.withPart(part{name: "\x00" + string(rune(t.gen.slot)), gen: t.gen, locking: true})
				m.excuseJobs(t.gen.slot)
			}
		}
		return w.withTxn(c.client.index, x.lost())
	})
}

// unknownArguments reports whether an EXECUTE passes a variable that raw SQL has set.
func unknownArguments(s *ast.Execute) bool {
	return slices.ContainsFunc(s.Args, func(arg ast.Expr) bool {
		_, variable := arg.(ast.UserVar)
		return variable
	})
}

// stopTracking stops following a client. It may commit at any of its later statements.
func (m *model) stopTracking(c *client) {
	c.untracked = true
	m.each(func(w *state) *state { return w.withTxn(c.index, nil) })
	m.forgetRows()
}

func (m *model) forgetRows() {
	m.each(func(w *state) *state { return w.forgetAll(m.rev()) })
	for slot := range m.states[0].tables {
		m.excuseJobs(slot)
	}
}
