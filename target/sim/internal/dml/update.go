package dml

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/rows"
)

func (e Executor) updating(s *ast.Update) query {
	return query{where: s.Where, index: s.Index, lock: e.Txn.Pessimistic, reads: meta.WriteOnly}
}

func (e Executor) deleting(s *ast.Delete) query {
	return query{where: s.Where, lock: e.Txn.Pessimistic, reads: meta.DeleteReorg}
}

func (e Executor) update(s *ast.Update) (affected int64, err error) {
	q := e.updating(s)
	found, err := e.find(q)
	if err != nil {
		return 0, err
	}
	e.orderAsListed(found, q)
	for _, old := range found {
		changed, err := e.rewrite(e.Scanned(old, false), e.Load(old.Row), &scope{table: e.Table, row: old.Row}, s.Set)
		if affected += changed; err != nil {
			return 0, err
		}
	}
	return affected, e.lockRows(found, e.Txn.Pessimistic)
}

// rewrite applies assignments to row, a copy of old, and writes it if it differs.
func (e Executor) rewrite(old *kv.Value, row datum.Row, s *scope, set []ast.Assignment) (changed int64, err error) {
	for _, a := range set {
		c := e.Table.Column(a.Column)
		if row[c.ID], err = s.assign(c, a.Value); err != nil {
			return 0, err
		}
	}
	if e.same(old.Row, row) {
		e.Keep(old)
		return 0, nil
	}
	for i := range e.Table.Columns {
		if c := &e.Table.Columns[i]; c.State == meta.Public {
			if err := checkNull(c, row); err != nil {
				return 0, err
			}
		}
	}
	if err := cmp.Or(e.Convertible(old, false), e.Convert(row)); err != nil {
		return 0, err
	}
	check := rows.InPlace
	if e.Txn.Pessimistic {
		check = rows.Lazy
	}
	moved := func(p meta.Part) bool { return e.Table.ColumnByID(p.Column).Of(old.Row) != row[p.Column] }
	if primary := e.Table.Handle(); primary != nil && slices.ContainsFunc(primary.Parts, moved) {
		e.Remove(old)
		return 1, e.add(row, check)
	}
	e.Keep(old)
	return 1, e.Update(old, &kv.Value{Handle: old.Handle, Row: row}, check)
}

func (e Executor) delete(s *ast.Delete) (int64, error) {
	found, err := e.find(e.deleting(s))
	if err != nil {
		return 0, err
	}
	for _, row := range found {
		e.Remove(e.Scanned(row, true))
	}
	return int64(len(found)), e.lockRows(found, e.Txn.Pessimistic)
}
