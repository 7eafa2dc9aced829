package model

import (
	"regexp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// reach is how much a statement that the model does not follow may change.
type reach uint8

const (
	reachesNothing reach = iota
	reachesRows
	reachesSchema // and commits the open transaction
	reachesSession
	reachesAll
)

var (
	toSavepoint = regexp.MustCompile(`(?i)^ROLLBACK\s+(WORK\s+)?TO\b`)
	// A temporary table hides one of the same name from its own client alone.
	temporary = regexp.MustCompile(`(?i)^CREATE\s+TEMPORARY\b`)
)

func reachOf(s ast.Statement) reach {
	raw, ok := s.(*ast.Raw)
	switch {
	case ast.IsDDL(s):
		return reachesSchema
	case !ok:
		return reachesSession
	case toSavepoint.MatchString(raw.Text):
		return reachesRows
	case temporary.MatchString(raw.Text):
		return reachesAll
	}
	switch raw.Verb() {
	case "SELECT", "SHOW", "DESC", "DESCRIBE", "SAVEPOINT", "RELEASE":
		return reachesNothing
	case "INSERT", "REPLACE", "UPDATE", "DELETE", "EXPLAIN", "WITH":
		return reachesRows
	case "CREATE", "ALTER", "DROP", "RENAME", "TRUNCATE", "FLASHBACK", "RECOVER":
		return reachesSchema
	case "SET", "BEGIN", "START", "COMMIT", "ROLLBACK", "PREPARE", "EXECUTE", "DEALLOCATE", "ADMIN", "ANALYZE":
		return reachesSession
	}
	return reachesAll
}

// raw gives up what a statement outside the subset may have changed.
func (m *model) raw(c *call) {
	m.report.Facts[c.step].Judged = false
	switch err := c.result.Err; {
	case err == nil:
		if m.mayStray(c.sql, m.at) {
			m.noteStrays(c.sql)
		}
	case grave(err) && !m.soughtStray(c):
		m.deviate(c.unexpected())
	case isLimit(err) && reachOf(c.sql) == reachesSchema:
		m.noteRefusal(c.step, err, "")
	}
	c.client.lastLock = m.at
	inTxn := m.worlds[0].clients[c.client.seat].txn != nil
	far := reachOf(c.sql)
	if raw, ok := c.sql.(*ast.Raw); ok && !inTxn && (raw.Verb() == "ADMIN" || raw.Verb() == "ANALYZE") {
		far = reachesNothing // all that they may do is end a transaction
	}
	if far == reachesSchema || far == reachesAll {
		m.forgetSchema()
	}
	switch {
	case far >= reachesSession && c.client.name == "": // a setup's SET GLOBAL may change what every client's statements mean
		for _, other := range m.clients {
			m.goWild(other)
		}
	case c.client.wild || c.blocked || far >= reachesSession || far == reachesSchema && inTxn:
		m.goWild(c.client)
	case inTxn:
		m.loseTxn(c, far == reachesRows)
	case far == reachesRows:
		m.forgetRows()
	}
}

// loseTxn stops following a client until its transaction ends. If it wrote, that may have been to any table.
func (m *model) loseTxn(c *call, wrote bool) {
	m.each(func(w *world) *world {
		x := w.clients[c.client.seat].txn
		if err := c.result.Err; x == nil || err != nil && err.Code == trace.Deadlock {
			return w.withTxn(c.client.seat, nil)
		}
		for _, t := range w.tables {
			if wrote {
				x = x.withPart(part{name: "\x00" + string(rune(t.gen.slot)), gen: t.gen, locking: true})
				m.blindJobs(t.gen.slot)
			}
		}
		return w.withTxn(c.client.seat, x.lost())
	})
}

// unknownArguments reports whether an EXECUTE passes a variable that raw SQL has set.
func unknownArguments(s *ast.Execute) bool {
	return slices.ContainsFunc(s.Args, func(arg ast.Expr) bool {
		_, variable := arg.(ast.UserVar)
		return variable
	})
}

// goWild stops following a client. It may commit at any of its later statements.
func (m *model) goWild(c *client) {
	c.wild = true
	m.each(func(w *world) *world { return w.withTxn(c.seat, nil) })
	m.forgetRows()
}

func (m *model) forgetRows() {
	m.each(func(w *world) *world { return w.forgetAll(m.rev()) })
	for slot := range m.worlds[0].tables {
		m.blindJobs(slot)
	}
}
