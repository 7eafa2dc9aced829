package model

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// txn is an open transaction. An autocommit statement has one of its own.
type txn struct {
	began         int // the step
	optimistic    bool
	readCommitted bool
	snapshot      []*table
	names         names // the schema when it began
	parts         []part
	// untracked: the model has lost track of what the transaction holds.
	untracked bool
	// mustFail: it wrote a duplicate whose check was put off, so its commit must fail.
	mustFail bool
	// overwrote: it has had mustFail set. The duplicate may have taken the place of a row whose index entries it still sees.
	overwrote bool
	// risks are further causes for which its commit may fail.
	risks causes
	// lazy: it is pessimistic, and yet may put off its checks for duplicates.
	lazy       bool
	savepoints []savepoint
}

// part is a transaction's hold on one table. The metadata lock fixes the
// generation at the first touch.
type part struct {
	name    string
	gen     *generation
	writes  []write
	locking bool // a write or a FOR UPDATE read has run
	// tentative: a statement that the model did not follow may or may not have taken the lock.
	tentative bool
	// unknown: the model cannot tell what the transaction sees in the table or, if it is locking, what it has written.
	unknown bool
}

// write changes one row. before is nil for an insert, and after for a delete.
type write struct{ before, after *row }

// mayBeNone reports whether the row may have had those values already.
func (w write) mayBeNone() bool {
	return w.before != nil && w.after != nil && w.before.rev == w.after.rev
}

func (x *txn) part(name string) (part, bool) {
	for _, p := range x.parts {
		if p.name == name {
			return p, true
		}
	}
	return part{}, false
}

func (x *txn) withPart(p part) *txn {
	next := *x
	next.parts = append(slices.DeleteFunc(slices.Clone(x.parts), func(q part) bool { return q.name == p.name }), p)
	return &next
}

// wroteUnderOtherName reports whether x has written some of g's rows through the table on the
// other side of an exchange. One of the two is in its old schema, so both name the same storage.
func (x *txn) wroteUnderOtherName(g *generation) bool {
	return g != nil && slices.ContainsFunc(x.parts, func(p part) bool {
		return p.locking && (g.exchanged == p.gen || p.gen.exchanged == g)
	})
}

func (x *txn) lost() *txn {
	next := *x
	next.untracked, next.mustFail = true, false
	return &next
}

func (x *txn) lazily() *txn {
	next := *x
	next.lazy = true
	return &next
}

// defersChecks reports whether a duplicate may be refused only at the commit.
func (x *txn) defersChecks() bool { return x.optimistic || x.lazy }

// mayHideRows returns x after a write that may have been a duplicate whose check was put off.
func (x *txn) mayHideRows() *txn {
	next := *x
	next.overwrote, next.risks = true, x.risks|duplicate
	return &next
}

// mayHaveWritten reports whether x has a part in the table whose writes are unknown.
func (x *txn) mayHaveWritten(slot int) bool {
	return slices.ContainsFunc(x.parts, func(p part) bool { return p.unknown && p.gen.slot == slot })
}

// forgetting returns x with the rows of one table of its snapshot unknown.
func (x *txn) forgetting(slot int) *txn {
	if slot >= len(x.snapshot) {
		return x
	}
	next := *x
	next.snapshot = slices.Clone(x.snapshot)
	next.snapshot[slot] = &table{gen: x.snapshot[slot].gen, rev: x.snapshot[slot].rev}
	return &next
}

// overlay returns rows after the writes. It reports false if a written row is
// not there, or has changed since it was read.
func overlay(rows []*row, writes []write) ([]*row, bool) {
	if len(writes) == 0 {
		return rows, true
	}
	rows = append(make([]*row, 0, len(rows)+len(writes)), rows...)
	for _, w := range writes {
		if w.before == nil {
			rows = append(rows, w.after)
			continue
		}
		i := slices.IndexFunc(rows, func(r *row) bool { return r.id == w.before.id && r.rev == w.before.rev })
		switch {
		case i < 0:
			return nil, false
		case w.after == nil:
			rows = slices.Delete(rows, i, i+1)
		default:
			rows[i] = w.after
		}
	}
	return rows, true
}

// visible returns the rows that a statement of x sees in p's table.
func (m *model) visible(w *state, x *txn, p part, locking bool) ([]*row, bool) {
	base := w.tables[p.gen.slot]
	// With no lock on the keys that it writes, a lazy transaction may miss or hide rows that others have added since.
	if x.mayHaveWritten(p.gen.slot) || x.lazy && (locking || p.writes != nil) && (p.gen.slot >= len(x.snapshot) || x.snapshot[p.gen.slot].rev != base.rev) {
		return nil, false
	}
	if x.optimistic || !x.readCommitted && (!locking || m.rules.SnapshotWrites) {
		if p.gen.slot >= len(x.snapshot) {
			return nil, false
		}
		then := x.snapshot[p.gen.slot]
		// Writes made on newer rows, laid over an older snapshot, read differently from plan to plan.
		if !x.optimistic && !m.rules.SnapshotWrites && p.locking && then.rev != base.rev {
			return nil, false
		}
		// An optimistic write looks for duplicates in indexes that its snapshot may not have.
		if x.optimistic && locking && then.gen != p.gen {
			return nil, false
		}
		base = then
	}
	rows, ok := base.as(p.gen)
	if !ok {
		return nil, false
	}
	return overlay(rows, p.writes)
}

// commit returns w with the writes of x in it, or else why that cannot be.
func (m *model) commit(w *state, x *txn, rev int) (*state, causes) {
	if x.mustFail {
		return nil, duplicate
	}
	for _, p := range x.parts {
		now := w.tables[p.gen.slot]
		if len(p.writes) == 0 && (!x.untracked && !p.unknown || !p.locking) {
			continue
		}
		if p.gen != now.gen && now.gen.moved {
			w = w.forgetAll(rev) // the writes follow their partition, which may be another table's by now
			continue
		}
		writes, ok := convertWrites(p, now.gen)
		if x.untracked || x.mayHaveWritten(p.gen.slot) || !now.known || !ok {
			w = w.forget(p.gen.slot, rev)
			continue
		}
		rows, ok := overlay(now.rows, writes)
		if !ok && slices.ContainsFunc(writes, write.mayBeNone) {
			w = w.forget(p.gen.slot, rev)
			continue
		}
		if !ok {
			return nil, conflict
		}
		// Only rows that the transaction did not see can hold a duplicate that it missed.
		if p.gen.slot >= len(x.snapshot) || x.snapshot[p.gen.slot] != now || p.gen != now.gen {
			if duplicates(now.gen.def, nil, cellsOf(rows)).must != 0 {
				return nil, duplicate
			}
		}
		w = w.withTable(&table{gen: now.gen, rows: rows, known: true, rev: rev, old: now.old})
	}
	return w, 0
}

// convertWrites returns p's writes as rows of a generation that may have become public since.
func convertWrites(p part, to *generation) ([]write, bool) {
	if p.gen == to {
		return p.writes, true
	}
	if to.prev != p.gen || to.moved || to.def == nil || p.gen.def == nil {
		return nil, false
	}
	writes := slices.Clone(p.writes)
	for i, w := range writes {
		if w.after != nil {
			cells, t := convert(w.after.cells, p.gen.def, to.def)
			if t.must != 0 || t.unsure {
				return nil, false
			}
			writes[i].after = &row{w.after.id, w.after.rev, cells}
		}
	}
	return writes, true
}

// end judges a COMMIT, a ROLLBACK or a BEGIN, which commits what is open.
func (m *model) end(w *state, c *call) (*state, *Deviation) {
	x := w.clients[c.client.index].txn
	next := w.withTxn(c.client.index, nil)
	_, rollback := c.sql.(*ast.Rollback)
	if err := c.result.Err; err != nil {
		if x != nil && x.untracked && m.missedMisplacedRow(c) {
			return next, nil
		}
		if x == nil || rollback || !m.commitRisks(x, c).admit(err) {
			return next, c.unexpected()
		}
		return next, nil
	}
	if x != nil && !rollback {
		if c.unsure {
			x = x.lost()
		}
		var refusal causes
		if next, refusal = m.commit(next, x, c.rev()); refusal != 0 {
			return nil, c.missing(refusal)
		}
	}
	if begin, ok := c.sql.(*ast.Begin); ok {
		next = next.withTxn(c.client.index, c.begin(next, begin.Mode))
	}
	return next, nil
}

// begin returns the transaction that c starts.
func (c *call) begin(w *state, mode ast.TxnMode) *txn {
	return &txn{
		began: c.step, snapshot: w.tables, names: c.names, readCommitted: c.client.isolation == ast.ReadCommitted,
		optimistic: mode == ast.Optimistic || mode == ast.DefaultMode && c.client.settings&optimistic != 0,
	}
}

func (m *model) commitRisks(x *txn, c *call) causes {
	risks := x.risks | m.externalRisks(x, c)
	if x.defersChecks() && (x.mustFail || x.untracked) {
		risks |= duplicate
	}
	if x.defersChecks() && (m.lockedByOtherSince(x.began, c.client) || m.lastJobStep >= x.began || m.mayWriteUnder(x)) {
		risks |= conflict | duplicate
	}
	return risks
}

// externalRisks are the causes that have nothing to do with what the statement says.
func (m *model) externalRisks(x *txn, c *call) causes {
	risks := only(m.settingsOf(c.client)&refusing != 0, otherRule|lockWait)
	if c.blocked || m.anyBlocked() {
		risks |= lockWait | conflict
	}
	if m.lastJobStep >= x.began || m.lagging[c.node] != nil {
		risks |= schemaChange
	}
	if c.client.thawed >= x.began { // its node has lost its leases, and its locks may have expired
		risks |= schemaChange | conflict | lostLocks
	}
	if m.rules.SnapshotWrites && !x.readCommitted && m.lockedByOtherSince(x.began, c.client) {
		risks |= conflict | duplicate
	}
	return risks
}

func (x *txn) fingerprint(b []byte) []byte {
	b = strconv.AppendBool(strconv.AppendBool(strconv.AppendBool(b, x.untracked), x.mustFail), x.overwrote)
	b = strconv.AppendInt(b, int64(x.risks), 36)
	for _, t := range x.snapshot {
		b = t.fingerprint(b)
	}
	parts := x.parts
	for _, s := range x.savepoints {
		parts = slices.Concat(parts, s.parts)
	}
	for _, p := range parts {
		b = strconv.AppendBool(strconv.AppendBool(strconv.AppendBool(append(b, p.name...), p.locking), p.tentative), p.unknown)
		for g := p.gen; g != nil; g = g.prev {
			b = append(b, '^')
		}
		for _, w := range p.writes {
			b = w.after.fingerprint(w.before.fingerprint(b))
		}
	}
	return b
}
