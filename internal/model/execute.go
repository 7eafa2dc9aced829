package model

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// execution works out what one statement does to the rows that it sees. After a
// row that must be refused it goes on, to gather every cause the server might name.
type execution struct {
	problems
	def     *schema.Table
	pending []pendingDef
	choose  *chooser
	rev     int
	rows    []*row
	// outdated holds the rows of the snapshot that others have changed since. Their keys are free.
	outdated []*row

	writes   []write
	affected int64
	result   []trace.Row
}

func (e *execution) run(s ast.Statement) {
	if !resolves(e.def, s) {
		e.must |= badName
		e.unsure = e.unsure || abbreviates(e.def, forcedIndex(s))
		return
	}
	switch s := s.(type) {
	case *ast.Insert:
		for _, values := range withinBudget(e, s.Rows) {
			e.insert(s, values)
		}
	case *ast.Update:
		e.update(s)
	case *ast.Delete:
		for _, r := range withinBudget(e, e.matching(s.Where)) {
			e.remove(r)
		}
	case *ast.Select:
		e.read(s)
	}
}

// maxPairs bounds the work of one statement, since each row that it writes is set against each other row.
const maxPairs = 1 << 22

// withinBudget returns the rows to be written, or none if they are too many to follow.
func withinBudget[T any](e *execution, rows []T) []T {
	if len(rows)*max(len(rows), len(e.rows)) > maxPairs {
		e.unsure = true
		return nil
	}
	return rows
}

// abbreviates reports whether name is only the start of an index's name, which a hint may take for it.
func abbreviates(def *schema.Table, name string) bool {
	return name != "" && def.IndexAt(name) < 0 &&
		slices.ContainsFunc(def.Indexes, func(x schema.Index) bool { return strings.HasPrefix(x.Name, name) })
}

// resolves reports whether all that s names is in def, and may be used as s uses it.
func resolves(def *schema.Table, s ast.Statement) bool {
	columns, indexes := ast.Names(s)
	if slices.ContainsFunc(columns, func(name string) bool { return def.ColumnAt(name) < 0 }) ||
		slices.ContainsFunc(indexes, func(name string) bool { return def.IndexAt(name) < 0 }) {
		return false
	}
	writable := func(name string, v ast.Expr) bool {
		return def.Columns[def.ColumnAt(name)].Generated == nil || v == ast.Default{}
	}
	assignable := func(set []ast.Assignment) bool {
		return !slices.ContainsFunc(set, func(a ast.Assignment) bool { return !writable(a.Column, a.Value) })
	}
	switch s := s.(type) {
	case *ast.Insert:
		names, ok := insertColumns(def, s), assignable(s.OnDuplicate)
		for _, values := range s.Rows {
			ok = ok && len(values) == len(names)
			for i := 0; ok && i < len(names); i++ {
				ok = writable(names[i], values[i]) && !slices.Contains(names[:i], names[i])
			}
		}
		return ok
	case *ast.Update:
		return assignable(s.Set)
	}
	return true
}

func (e *execution) matching(where ast.Expr) []*row {
	// A comparison across types can fail while it is planned, with no row to compare.
	sample := make(trace.Row, len(e.def.Columns))
	for i, c := range e.def.Columns {
		sample[i].Text = eval.Sample(c.Type)
	}
	if _, ok := e.def.Row(sample).Matches(where); !ok {
		e.may |= badValue
	}
	var found []*row
	for _, r := range e.rows {
		match, ok := e.def.Row(r.cells).Matches(where)
		if e.unsure = e.unsure || !ok; match {
			found = append(found, r)
		}
	}
	return found
}

func (e *execution) read(s *ast.Select) {
	found := e.matching(s.Where)
	switch {
	case s.Count:
		e.result = []trace.Row{{{Text: ast.Int(int64(len(found))).Plain()}}}
	case s.Columns == nil:
		e.result = cellsOf(found)
	default:
		for _, r := range found {
			cells := make(trace.Row, len(s.Columns))
			for i, name := range s.Columns {
				cells[i] = r.cells[e.def.ColumnAt(name)]
			}
			e.result = append(e.result, cells)
		}
	}
}

func (e *execution) record(before *row, cells trace.Row) {
	w := write{before: before}
	if cells != nil {
		w.after = &row{id: e.rev + len(e.writes), rev: e.rev + len(e.writes), cells: cells}
		if before != nil {
			w.after.id = before.id
		}
	}
	e.writes = append(e.writes, w)
	e.rows, _ = overlay(e.rows, e.writes[len(e.writes)-1:])
}

func (e *execution) remove(r *row) {
	e.may |= e.changeRisks(r.cells)
	e.record(r, nil)
	e.affected++
}

// pendingRisks returns the causes for which running jobs may refuse a row.
func (e *execution) pendingRisks(cells trace.Row) (t problems) {
	for _, g := range e.pending {
		t.add(g.risksFor(e.def, cells))
	}
	e.unsure = e.unsure || t.unsure
	return t
}

// changeRisks returns the causes for which a change to a stored row may be refused. The writer seeks
// it under the definitions of running jobs too, by its new type and in its new partition.
func (e *execution) changeRisks(cells trace.Row) causes {
	return e.pendingRisks(cells).may&(badValue|noPartition) | recomputeRisks(e.def, cells)
}

// recomputeRisks returns the causes for which computing a stored row's generated values again may fail.
// IGNORE lets in a row that breaks its definition, and so does adding a virtual column.
func recomputeRisks(def *schema.Table, cells trace.Row) (may causes) {
	for _, c := range def.Columns {
		if c.Generated == nil {
			continue
		}
		cell, t := store(def.Row(cells).Eval(c.Generated), c.Type)
		if t != (problems{}) {
			may |= badValue
		}
		if cell.Null && c.NotNull {
			may |= nullValue
		}
	}
	return may
}

// conflicts returns the rows, but for self, that share a key with cells: those that the
// write must see, and those that it may see or miss. leftover is true if it may
// meet the key of a row that is gone.
func (e *execution) conflicts(cells trace.Row, among []*row, self *row) (certain, possible []*row, leftover bool) {
	if e.outdated != nil {
		among = slices.DeleteFunc(slices.Clone(among), func(r *row) bool {
			return slices.ContainsFunc(e.outdated, r.sameVersion)
		})
	}
	for _, r := range among {
		if self != nil && r.id == self.id {
			continue
		}
		for i := range e.def.Indexes {
			if x := &e.def.Indexes[i]; x.Unique() && e.collide(e.def, x, cells, r.cells) {
				certain = append(certain, r)
				break
			}
		}
	}
	for _, g := range e.pending {
		keys := g.keys(e.def)
		if keys == nil {
			continue
		}
		there, _ := convert(cells, e.def, g.def)
		shares := func(other trace.Row) bool {
			return slices.ContainsFunc(keys, func(x *schema.Index) bool { return e.collide(g.def, x, there, other) })
		}
		for _, r := range among {
			if self != nil && r.id == self.id || slices.Contains(certain, r) || slices.Contains(possible, r) {
				continue
			}
			if other, _ := convert(r.cells, e.def, g.def); shares(other) {
				possible = append(possible, r)
			}
		}
		leftover = leftover || slices.ContainsFunc(g.gone, func(r *row) bool { return shares(r.cells) })
	}
	return certain, possible, leftover
}

func (e *execution) collide(def *schema.Table, x *schema.Index, a, b trace.Row) bool {
	same, ok := def.Row(a).Collides(def.Row(b), x.Parts)
	e.unsure = e.unsure || !ok
	return same
}

// unique notes whether cells is, or may be taken for, a duplicate of one of the rows.
func (e *execution) unique(cells trace.Row, among []*row, self *row) (t problems) {
	certain, possible, leftover := e.conflicts(cells, among, self)
	if certain != nil {
		t.must = duplicate
	}
	if possible != nil || leftover {
		t.may = duplicate
	}
	return t
}

// assign returns a row after the assignments of an UPDATE or an upsert.
func (e *execution) assign(old, inserted trace.Row, set []ast.Assignment) (trace.Row, problems) {
	cells := slices.Clone(old)
	in := old
	var t problems
	for n, a := range set {
		// Engines differ on whether an assignment sees those before it.
		if n > 0 && readsAssigned(a.Value, set[:n]) && e.choose.pick(2) == 1 {
			in = cells
		}
		i := e.def.ColumnAt(a.Column)
		var u problems
		cells[i], u = e.cell(i, a.Value, in, inserted)
		t.add(u)
	}
	t.add(complete(e.def, cells))
	t.add(e.pendingRisks(cells))
	t.may |= e.changeRisks(old)
	return cells, t
}

func readsAssigned(v ast.Expr, earlier []ast.Assignment) bool {
	read := ast.Columns(v)
	return slices.ContainsFunc(earlier, func(a ast.Assignment) bool { return slices.Contains(read, a.Column) })
}

// cell returns what the i-th column holds when it is given v, which may read either row.
func (e *execution) cell(i int, v ast.Expr, in, inserted trace.Row) (trace.Cell, problems) {
	c := &e.def.Columns[i]
	if _, byDefault := v.(ast.Default); !byDefault {
		return store(e.def.Row(in).EvalUpsert(v, e.def.Row(inserted)), c.Type)
	}
	if c.Default == nil && c.NotNull && c.Generated == nil || c.DefaultDropped {
		return nullCell, problems{may: nullValue} // even if a later assignment overwrites it
	}
	if c.Default == nil {
		return nullCell, problems{}
	}
	return store(eval.Of(*c.Default), c.Type)
}

func (e *execution) update(s *ast.Update) {
	found, before := withinBudget(e, e.matching(s.Where)), e.rows
	for _, r := range found {
		cells, t := e.assign(r.cells, nil, s.Set)
		if e.add(t); t.must == 0 && !slices.Equal(cells, r.cells) {
			e.record(r, cells)
			e.affected++
		} else if t.must == 0 {
			e.may |= e.unique(cells, before, r).may
		}
	}
	// Rows are changed in an order that the plan decides, so a key that another
	// of them gives up may or may not be free in time.
	for _, w := range e.writes {
		e.add(e.unique(w.after.cells, e.rows, w.after))
		if len(e.writes) > 1 {
			if t := e.unique(w.after.cells, before, w.after); t != (problems{}) {
				e.may |= duplicate
			}
		}
	}
}

func (r *row) sameVersion(other *row) bool { return r.id == other.id && r.rev == other.rev }

// outdated returns the rows of a snapshot that are no longer in the table. It reports false if it cannot tell.
func outdated(then, now *table) ([]*row, bool) {
	if then.rev == now.rev {
		return nil, true
	}
	return slices.DeleteFunc(slices.Clone(then.rows), func(r *row) bool { return slices.ContainsFunc(now.rows, r.sameVersion) }), now.known
}
