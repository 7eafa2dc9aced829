package dml

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

type query struct {
	where         ast.Expr
	index         string
	lock, lenient bool
	// reads is the lowest state of the columns that the statement needs of each row.
	reads meta.State
	// read is the statement, if that is a SELECT.
	read *ast.Select
}

func (e Executor) read(s *ast.Select) ([]trace.Row, error) {
	lock := s.ForUpdate && !e.Autocommit
	found, err := e.find(query{where: s.Where, index: s.Index, lock: lock, lenient: true, read: s, reads: meta.Public})
	if err == nil {
		err = e.lockRows(found, lock)
	}
	switch {
	case err != nil:
		return nil, err
	case s.Count:
		return []trace.Row{{datum.Int(int64(len(found))).Cell()}}, nil
	case s.OrderBy != nil:
		var parts []meta.Part
		for _, c := range e.columns(s.OrderBy) {
			parts = append(parts, meta.Part{Column: c.ID})
		}
		slices.SortStableFunc(found, func(a, b *kv.Value) int {
			x, _ := e.Table.AppendKey(nil, parts, a.Row)
			y, _ := e.Table.AppendKey(nil, parts, b.Row)
			return slices.Compare(x, y)
		})
	}
	return project(found, e.columns(s.Columns)), nil
}

func project(found []*kv.Value, columns []*meta.Column) []trace.Row {
	if len(found) == 0 {
		return nil
	}
	out := make([]trace.Row, len(found))
	cells := make([]trace.Cell, len(found)*len(columns))
	for i, row := range found {
		out[i], cells = cells[:len(columns):len(columns)], cells[len(columns):]
		for n, c := range columns {
			out[i][n] = c.Of(row.Row).Cell()
		}
	}
	return out
}

// hit is a row that a plan has found, and the values that its condition is tested on.
type hit struct {
	row    *kv.Value
	tested datum.Row
}

// find returns the rows that match.
func (e Executor) find(q query) (found []*kv.Value, err error) {
	x, keys := e.points(q)
	if q.lock {
		if err := e.lockPoints(x, keys, q.where); err != nil {
			return nil, err
		}
	}
	if x == nil {
		x = e.rangeIndex(q)
	}
	var hits []hit
	switch {
	case x == nil || x.Clustered:
		found = e.Scan()
	case keys != nil && (q.lock || !e.Txn.Pessimistic || e.Defects.Has(defect.LookupMixesVersions)):
		hits, err = e.atPoints(x, keys)
	default:
		hits, err = e.throughIndex(x, q)
	}
	if err != nil {
		return nil, err
	}
	s := scope{table: e.Table, lenient: q.lenient}
	matching := found[:0]
	test := func(h hit) {
		if s.row = h.tested; err == nil {
			var ok bool
			if ok, err = s.matches(q.where); ok {
				matching = append(matching, h.row)
			}
		}
	}
	for _, row := range found {
		test(hit{row, row.Row})
	}
	for _, h := range hits {
		test(h)
	}
	return matching, err
}

// via returns a row that was reached through an entry. Whole columns of the index are tested on the entry, and not again.
func (e Executor) via(x *meta.Index, entry, row *kv.Value) hit {
	h := hit{row, row.Row}
	for _, p := range x.Parts {
		if c := e.Table.ColumnByID(p.Column); p.Prefix == 0 && c.Of(entry.Row) != c.Of(h.tested) {
			h.tested = h.tested.With(c.ID, c.Of(entry.Row))
		}
	}
	return h
}

func (e Executor) errDangling(x *meta.Index) error {
	return sqlerr.New(sqlerr.DanglingEntry, "data inconsistency in table: %s, index: %s", e.Table.Name, x.Name)
}

// atPoints returns the one row, if any, under each key of a unique index.
func (e Executor) atPoints(x *meta.Index, keys []string) (hits []hit, err error) {
	mixes := e.Txn.Pessimistic && e.Defects.Has(defect.LookupMixesVersions)
	for _, key := range keys {
		entry := e.Txn.Get(e.Entry(x, key))
		if entry == nil {
			continue
		}
		cell := e.Cell(entry.Handle)
		row := e.Txn.Get(cell)
		_, own := e.Txn.Own(cell)
		switch {
		case row == nil && (!own || mixes):
			return nil, e.errDangling(x)
		case row == nil:
		case !own || mixes:
			hits = append(hits, e.via(x, entry, row))
		case !slices.ContainsFunc(hits, func(h hit) bool { return h.row == row }):
			hits = append(hits, hit{row, row.Row})
		}
	}
	return hits, nil
}

// throughIndex returns the rows that an index leads to, joined with the transaction's own.
func (e Executor) throughIndex(x *meta.Index, q query) (hits []hit, err error) {
	prefixes := e.keys(x.Parts[:1], q.where)
	if prefixes == nil {
		prefixes = []string{""}
	}
	for _, prefix := range prefixes {
		for _, c := range e.Txn.Store.Cells(e.Table.Entries(x), prefix) {
			entry := e.Txn.Committed(c)
			if entry == nil {
				continue
			}
			cell := e.Cell(entry.Handle)
			if _, own := e.Txn.Own(cell); own {
				continue
			}
			row := e.Txn.Get(cell)
			if row != entry && e.covers(x, q.read) {
				row = entry
			}
			if row == nil {
				return nil, e.errDangling(x)
			}
			hits = append(hits, e.via(x, entry, row))
		}
	}
	for _, c := range e.Txn.Store.Cells(e.Table.Rows(), "") {
		if row, _ := e.Txn.Own(c); row != nil {
			hits = append(hits, hit{row, row.Row})
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return strings.Compare(a.row.Handle, b.row.Handle) })
	return hits, nil
}
