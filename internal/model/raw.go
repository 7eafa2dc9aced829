package model

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// raw gives up what a statement outside the subset may have changed. It reports false
// for one that is still to be tried in each state, since it runs in a transaction as any other.
func (m *model) raw(c *call) bool {
	m.report.Facts[c.step].Judged = false
	affects := impactOf(c.sql)
	l := words.Of(c.sql)
	if !c.client.untracked && affects == affectsSession {
		switch {
		case l.Starts("set") && !c.blocked:
			return m.rawSet(c, l)
		case l.Starts("prepare", "deallocate prepare", "drop prepare"):
			m.rawPrepare(c, l)
			return false
		}
	}
	if !c.client.untracked && affects <= affectsRows {
		return false
	}
	switch err := c.result.Err; {
	case err == nil:
		if m.mayMisplace(c.sql, m.at) {
			m.noteMisplaced(c.sql)
		}
	case serverFault(err) && !m.missedMisplacedRow(c):
		m.deviate(c.unexpected())
	case isLimit(err) && affects == affectsSchema:
		m.noteRefusal(c.step, err, "")
	}
	c.client.lastLock = m.at
	if c.result.Err == nil && !c.blocked && l.Starts("create table", "alter table", "drop table", "rename table", "truncate", "create index", "create unique index", "drop index") {
		m.settle(&call{step: c.step, client: c.client, node: c.node, names: c.names, sql: &ast.Commit{}})
	}
	if affects == affectsSchema || affects == affectsAll {
		m.foreign.note(c.sql)
		m.forgetChanged(c.sql, m.names.in(c.sql))
		c.client.changesSchema = c.blocked
	}
	inTxn := m.states[0].clients[c.client.index].txn != nil
	switch {
	case affects >= affectsSession && c.client.name == "":
		m.stopTrackingAll()
	case c.client.untracked || c.blocked || affects >= affectsSession || inTxn:
		m.stopTracking(c.client)
	}
	return true
}

func (m *model) rawSet(c *call, l words.List) bool {
	was := c.client.settings
	m.set(c, l[1:])
	switch now := m.settingsOf(c.client); {
	case m.global&unfollowable != 0 || now&unfollowable != 0 && c.client.name == "":
		m.stopTrackingAll()
	case now&unfollowable != 0:
		m.stopTracking(c.client)
	case was&^now&manualCommit != 0:
		c.sql = &ast.Commit{}
		return false
	case l.Has("select") || c.result.Err != nil:
		return false
	default:
		m.report.Facts[c.step].Judged, m.report.inexact = true, true
	}
	return true
}

// rawPrepare follows a PREPARE or a DEALLOCATE. A body outside the subset is kept as raw SQL.
func (m *model) rawPrepare(c *call, l words.List) {
	prepared := c.client.prepared
	switch {
	case len(l) < 3:
	case l.Starts("deallocate", "drop"):
		delete(prepared, l[2].Text)
	default:
		prepared[l[1].Text] = nil
		rows, err := sqlparse.Rows("(" + c.sql.String()[l[2].End:] + ")")
		if err == nil && len(rows) == 1 && len(rows[0]) == 1 && c.result.Err == nil {
			body := &ast.Raw{Text: rows[0][0].Text}
			prepared[l[1].Text], c.sql = body, &ast.Raw{Text: "PREPARE " + l[1].Text + " FROM " + body.Text}
		}
	}
}

// withinRaw runs a raw statement in x. It may take the metadata lock of each table that it names, and leave unknown rows in those that it writes.
func (m *model) withinRaw(x *txn, c *call) (*txn, *Deviation) {
	l, affects := words.Of(c.sql), impactOf(c.sql)
	if affects == affectsSavepoints && c.result.Err == nil {
		return x.atSavepoint(l), nil
	}
	x = m.mayLock(x, c, c.names.in(c.sql), affects == affectsRows || l.Has("for update", "for share", "lock in"))
	if affects == affectsRows && c.result.Err == nil {
		written := c.names.writtenBy(c.sql)
		for _, name := range written {
			x = m.mayWrite(x, c, m.foreign.cascade(m.foreign.to(name), c.names))
		}
		// The transaction may know a table by a name that it has since lost.
		x = m.mayWrite(x, c, slices.Concat(written, x.names.writtenBy(c.sql)))
	}
	return m.unjudged(x, part{}, c)
}

// mayLock notes that a statement of x may have taken the metadata locks of these tables.
func (m *model) mayLock(x *txn, c *call, tables []string, locking bool) *txn {
	if m.views {
		tables = slices.Sorted(maps.Keys(c.names))
	}
	for _, name := range tables {
		p, had := x.part(name)
		if g := c.names[name]; !had && g != nil {
			p = part{name: name, gen: g, tentative: true, unknown: m.midChange[g.slot]}
		} else if had && p.tentative && p.gen != g {
			p.unknown = true
		}
		if p.locking = p.locking || locking; p.gen != nil {
			x = x.withPart(p)
		}
	}
	return x
}

// mayWrite notes that a statement of x may have written anything to these tables.
func (m *model) mayWrite(x *txn, c *call, tables []string) *txn {
	for _, name := range tables {
		p, _ := x.part(name)
		for _, g := range [...]*generation{p.gen, x.names[name], c.names[name]} {
			if g != nil {
				x = x.withPart(part{name: "\x00" + string(rune(g.slot)), gen: g, locking: true, unknown: true})
				m.excuseJobs(g.slot)
				m.letClamp(c, g.slot)
			}
		}
	}
	if tables != nil && x.defersChecks() {
		x = x.mayHideRows()
	}
	return x
}

// withUnknownArguments returns the arguments of an EXECUTE, with an opaque one for each variable that raw SQL has set.
func withUnknownArguments(s *ast.Execute) (args []ast.Expr, unknown bool) {
	for _, arg := range s.Args {
		if _, variable := arg.(ast.UserVar); variable {
			arg, unknown = ast.OpaqueExpr{Text: ast.ExprString(arg)}, true
		}
		args = append(args, arg)
	}
	return args, unknown
}

// stopTracking stops following a client. It may commit at any of its later statements.
func (m *model) stopTracking(c *client) {
	c.untracked = true
	m.each(func(w *state) *state { return w.withTxn(c.index, nil) })
	m.forgetRows()
}

func (m *model) stopTrackingAll() {
	for _, c := range m.clients {
		m.stopTracking(c)
	}
}

func (m *model) forgetRows() {
	m.each(func(w *state) *state { return w.forgetAll(m.rev()) })
	for slot := range m.states[0].tables {
		m.excuseJobs(slot)
	}
}

// endsTxn reports whether an error takes the whole transaction with it.
func endsTxn(err *trace.Error) bool {
	return err != nil && (err.Code == trace.Deadlock || err.Code == lazyCheckFailed)
}
