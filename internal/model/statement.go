package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// attempt runs a call in one state, under one combination of choices. It returns
// the state afterwards, or how the observed result differs from the model's. An
// autocommit statement's transaction is left open, for conclude.
func (m *model) attempt(w *state, c *call, choose *chooser) (*state, *Deviation) {
	switch c.sql.(type) {
	case *ast.Begin, *ast.Commit, *ast.Rollback:
		return m.end(w, c)
	}
	x := w.clients[c.client.index].txn
	_, raw := c.sql.(*ast.Raw)
	if x == nil && c.autocommit {
		x = &txn{began: c.step, readCommitted: true, snapshot: w.tables, names: c.names}
	} else if x == nil { // autocommit is off
		if x = c.begin(w, ast.DefaultMode); raw || c.blocked || c.result.Err != nil {
			x = x.lost() // it may begin at another moment
		}
	}
	if !x.lazy && !x.optimistic && !c.autocommit && m.settingsOf(c.client)&lazyUnique != 0 {
		x = x.lazily()
	}
	var deviation *Deviation
	if raw {
		x, deviation = m.withinRaw(x, c)
	} else {
		x, deviation = m.within(w, x, c, choose)
	}
	if err := c.result.Err; endsTxn(err) || err != nil && c.autocommit {
		x = nil
	}
	return w.withTxn(c.client.index, x), deviation
}

// conclude commits an autocommit statement.
func (m *model) conclude(w *state, c *call) (*state, *Deviation) {
	x := w.clients[c.client.index].txn
	if !c.autocommit || x == nil {
		return w, nil
	}
	next, refusal := m.commit(w.withTxn(c.client.index, nil), x, c.rev())
	if refusal != 0 {
		return nil, c.missing(refusal)
	}
	return next, nil
}

// within runs a read or a write in x.
func (m *model) within(w *state, x *txn, c *call, choose *chooser) (*txn, *Deviation) {
	name := ast.Table(c.sql)
	p, bound := x.part(name)
	if p.tentative {
		p.tentative, bound = false, p.gen != c.names[name] && choose.pick(2) == 0
	}
	if !bound {
		p = part{name: name, gen: c.names[name], locking: p.locking, unknown: p.unknown}
	}
	if ast.IsWrite(c.sql) && m.foreign.joins(name) {
		x = m.mayLock(x, c, c.names.such(func(other string) bool { return other != name && m.foreign.joins(other) }), true)
	}
	if !bound && !c.autocommit && p.gen != nil && m.midChange[p.gen.slot] {
		x = x.lost() // it keeps a definition that is neither the old one nor the new
	}
	if x.wroteUnderOtherName(p.gen) {
		x = x.lost()
	}
	begun := x.names[name]
	if !bound && (begun == nil) != (p.gen == nil) || begun != nil && p.gen != nil && begun.slot != p.gen.slot {
		// The name has come to mean another table since the transaction began.
		for _, g := range [...]*generation{begun, p.gen} {
			if g != nil && c.locking() && c.result.Err == nil {
				x = x.withPart(part{name: name + "\x00" + string(rune(g.slot)), gen: g, locking: true})
			}
		}
		return m.unjudged(x.lost(), part{}, c)
	}
	e := execution{choose: choose, rev: c.rev(), lenient: m.settingsOf(c.client)&lenient != 0, child: m.foreign.isChild(name)}
	e.may = only(c.outlined, unforeseen|badName|uncoded)
	if p.gen == nil {
		e.must, e.unsure = badName, m.unknownTables
		x = m.mayLock(x, c, nil, c.locking())
	} else {
		var seen bool
		e.def = p.gen.def
		e.rows, seen = m.visible(w, x, p, c.locking())
		if !seen && c.stale && c.autocommit && c.result.Err == nil {
			// No write may commit from that far behind, so only the newest schema can explain one.
			var right bool
			if e.rows, right, seen = w.tables[p.gen.slot].readStale(p.gen); seen && (!right || ast.IsWrite(c.sql)) {
				return x, c.missing(schemaChange)
			}
		}
		if seen && m.rules.SnapshotWrites && !x.readCommitted && ast.IsWrite(c.sql) {
			e.outdated, seen = outdated(x.snapshot[p.gen.slot], w.tables[p.gen.slot])
		}
		if e.unsure = !seen || forcesNewer(p.gen, w.tables[p.gen.slot].gen, c.sql) || x.untracked || c.unsure || m.midChange[p.gen.slot]; !e.unsure {
			if ast.IsWrite(c.sql) {
				e.pending, e.countsAfresh = m.pending(w, p.gen, c.jobsRemembered(x)), m.countsAfresh(e.def)
				e.blamedKey = e.keyBlamedBy(c.result.Err, c.sql)
			}
			e.run(c.sql)
			m.followKeys(&e, c)
			e.may |= only(slices.ContainsFunc(c.orderedBy, func(name string) bool { return e.def.ColumnAt(name) < 0 }), badName)
			if begun != p.gen || w.tables[p.gen.slot].gen != p.gen && forcedIndex(c.sql) != "" || hidden(p.gen, c.sql) {
				e.may |= badName // an index cannot be forced if it is invisible, newer than the snapshot, or on its way out
			}
		}
	}
	if e.unsure || c.unsure || c.hintsLeftNoPlan() {
		return m.unjudged(x, p, c)
	}
	if c.result.Err != nil {
		// A statement that fails may or may not have taken the metadata lock.
		if p.gen != nil && !bound && !c.autocommit && choose.pick(2) == 0 {
			x = x.withPart(p)
		}
		if !(e.must | e.may | e.blindRisks(c.result.Err) | m.externalRisks(x, c)).admit(c.result.Err) && (!x.lazy || !endsTxn(c.result.Err)) {
			return x, c.unexpected()
		}
		return x, nil
	}
	return m.succeed(x, p, c, &e)
}

// followKeys adds what the foreign keys that point to a statement's table may make of its writes.
func (m *model) followKeys(e *execution, c *call) {
	keys := m.foreign.disturbedBy(e.def, e.writes)
	if len(keys) == 0 {
		return
	}
	e.cascade = m.foreign.cascade(keys, c.names)
	e.may |= violation | only(e.cascade != nil, dataCauses|otherRule)
	e.unsure = e.unsure || slices.Contains(e.cascade, e.def.Name)
}

// forcesNewer reports whether s names an index that may have become public after
// its transaction took generation g. An engine with no metadata locks lets it.
func forcesNewer(g, newest *generation, s ast.Statement) bool {
	return g != newest && forcedIndex(s) != "" && g.def.IndexAt(forcedIndex(s)) < 0
}

func hidden(g *generation, s ast.Statement) bool {
	i := g.def.IndexAt(forcedIndex(s))
	return i >= 0 && (g.def.Indexes[i].Invisible || g.def.Indexes[i].Where != nil)
}

func forcedIndex(s ast.Statement) string {
	switch s := s.(type) {
	case *ast.Select:
		return s.Index
	case *ast.Update:
		return s.Index
	}
	return ""
}

// succeed holds a statement that gave no error to what the model made of it.
func (m *model) succeed(x *txn, p part, c *call, e *execution) (*txn, *Deviation) {
	p.locking = p.locking || c.locking()
	if e.must == duplicate && x.optimistic {
		// An optimistic transaction may put the check off until it commits.
		x = x.lost().withPart(p)
		x.mustFail, x.overwrote = true, true
		return x, nil
	}
	if x.defersChecks() && (e.must == duplicate || e.must == 0 && e.doubtfulKey) {
		return m.unjudged(x, p, c)
	}
	if e.must != 0 {
		return x, c.missing(e.must)
	}
	if ast.IsWrite(c.sql) {
		// A put-off check also lets through a duplicate that the statement could have seen.
		if !m.rules.UncountedWrites && !c.lost && (c.result.Affected > e.affected || c.result.Affected < e.affected-e.slack) {
			return x, c.miscounted(e.affected)
		}
	} else if !fitsRows(e.result, c.result.Rows) {
		return x, c.misread(e.result)
	}
	p.writes = slices.Concat(p.writes, e.writes)
	x = m.mayWrite(x.withPart(p), c, e.cascade)
	if x.defersChecks() {
		x.risks |= e.may & duplicate
	}
	m.report.inexact = m.report.inexact || e.tags > 0 || e.doubts > 0 || e.doubtfulKey || e.slack > 0 || slices.ContainsFunc(e.result, hasOpaque)
	if len(e.writes) > 0 {
		m.noteWrites(c, p.gen, e)
	}
	return x, nil
}

// unjudged lets through a statement that the model cannot follow, unless the
// server blames itself.
func (m *model) unjudged(x *txn, p part, c *call) (*txn, *Deviation) {
	m.report.Facts[c.step].Judged = false
	err := c.result.Err
	wrote := err == nil && ast.IsWrite(c.sql)
	if wrote {
		x = m.mayWrite(x, c, m.foreign.cascade(m.foreign.to(ast.Table(c.sql)), c.names))
	}
	if p.gen != nil {
		p.locking = p.locking || err == nil && c.locking()
		if x = x.withPart(p); wrote {
			x = x.lost()
			m.excuseJobs(p.gen.slot)
			m.letClamp(c, p.gen.slot)
		}
	}
	if wrote && x.defersChecks() {
		x = x.mayHideRows()
	}
	const entryWithoutRow = 8133
	if err != nil && x.overwrote && (err.Code == entryWithoutRow || err.Code == trace.Internal && !serverFault(err)) {
		return x, nil
	}
	// TiDB also has only that code for some fair refusals, such as of a write to a view.
	if err != nil && (serverFault(err) && !m.missedMisplacedRow(c) || err.Code == trace.Internal && causeOf(err) == 0 && !c.outlined && p.gen != nil && p.gen.def != nil) {
		return x, c.unexpected()
	}
	return x, nil
}
