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
	// lenient: a bad value may be replaced. child: the table may have a foreign key.
	lenient, child bool
	// fresh is the last value that the table's counter gave, if countsAfresh.
	countsAfresh bool
	fresh        trace.Cell
	// tags counts the opaque cells made, and doubts the rows that were tried both ways.
	tags, doubts int
	// blind holds the causes for which the opaque values of blindColumns may be refused.
	blind        causes
	blindColumns []string
	// doubtfulKey: for want of a value, the model cannot tell whether a row is a duplicate.
	doubtfulKey bool
	// blamedKey is the id of the index that the statement's error is about, or 0. No doubt about another excuses it.
	blamedKey int

	writes   []write
	affected int64
	// slack is how much of affected is for rows that may have had their new values already.
	slack int64
	// cascade holds the tables that foreign keys may have changed.
	cascade []string
	result  []trace.Row
}

func (e *execution) run(s ast.Statement) {
	if !resolves(e.def, s) {
		e.must |= badName
		e.unsure = e.unsure || abbreviates(e.def, forcedIndex(s))
		return
	}
	e.may |= only(mayFailToCompute(e.def, e.rows), unforeseen)
	switch s := s.(type) {
	case *ast.Insert:
		e.lenient = e.lenient || s.Mode == ast.InsertIgnore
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
		return def.Columns[def.ColumnAt(name)].Generated == nil || v == ast.Default{} || ast.IsOpaque(v)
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

func (e *execution) read(s *ast.Select) {
	found := e.matching(s.Where)
	if s.Count {
		e.result = []trace.Row{{{Text: ast.Int(int64(len(found))).Plain()}}}
		return
	}
	for _, r := range found {
		whole := withoutOtherTypes(e.def, r.cells)
		cells := whole
		if s.Columns != nil {
			cells = make(trace.Row, len(s.Columns))
		}
		for i, name := range s.Columns {
			cells[i] = whole[e.def.ColumnAt(name)]
		}
		e.result = append(e.result, cells)
	}
}

// change gives a row other cells, which counts for so many affected rows. One
// that may have had those values already keeps its revision, as others may not notice the write.
func (e *execution) change(r *row, cells trace.Row, counts int64) {
	e.record(r, cells)
	if e.affected += counts; mayEqual(r.cells, cells) {
		e.writes[len(e.writes)-1].after.rev = r.rev
		e.slack += counts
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

// admit completes a row that is to be written, and returns what stands against it, but for its keys.
func (e *execution) admit(cells trace.Row) problems {
	t, pending := complete(e.def, cells), e.pendingRisks(cells)
	// What is put in place of a value that only a running job objects to depends on the job's state.
	e.unsure = e.unsure || e.lenient && pending.may&(badValue|nullValue) != 0
	t.add(pending)
	t.may |= only(e.child, violation)
	return t
}

// changeRisks returns the causes for which a change to a stored row may be refused. The writer seeks
// it under the definitions of running jobs too, by its new type and in its new partition.
func (e *execution) changeRisks(cells trace.Row) causes {
	return e.pendingRisks(cells).may&(unforeseen|noPartition) | recomputeRisks(e.def, cells)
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
			may |= badValue | t.may
		}
		if eval.MayBeNull(cell) && c.NotNull {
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
		doubtful := false
		for i := range e.def.Indexes {
			x := &e.def.Indexes[i]
			same, known := e.collide(e.def, x, cells, r.cells)
			if same && known {
				certain, doubtful = append(certain, r), false
				break
			}
			doubtful = doubtful || same && (self == nil || !sameKey(e.def, x, self.cells, cells))
		}
		if doubtful {
			possible, e.doubtfulKey = append(possible, r), true
		}
	}
	for _, g := range e.pending {
		keys := g.keys(e.def)
		if keys == nil {
			continue
		}
		there, _ := convert(cells, e.def, g.def)
		shares := func(other trace.Row) bool {
			return slices.ContainsFunc(keys, func(x *schema.Index) bool {
				same, _ := e.collide(g.def, x, there, other)
				return same
			})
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

// collide reports whether a row that is being written may share a key of x with another, and whether that is sure.
func (e *execution) collide(def *schema.Table, x *schema.Index, written, other trace.Row) (same, known bool) {
	if !x.Unique() || e.holdsFresh(def, x, written) {
		return false, true
	}
	same, known = def.Row(written).Collides(def.Row(other), x.Parts)
	for _, cells := range [...]trace.Row{written, other} {
		covered, sure := def.Row(cells).Matches(x.Where)
		same, known = same && (covered || !sure), known && sure
	}
	return same && (known || e.blamedKey == 0 || e.blamedKey == x.ID), known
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
		if t.add(u); e.def.Columns[i].Filling&ast.Counted != 0 {
			t.add(problems{may: counter, unsure: eval.MayBeNull(cells[i])})
		}
	}
	if !slices.Equal(cells, old) {
		e.touchClocks(cells, set)
	}
	t.add(e.admit(cells))
	t.may |= e.changeRisks(old)
	return cells, t
}

func readsAssigned(v ast.Expr, earlier []ast.Assignment) bool {
	read := ast.Columns(v)
	return slices.ContainsFunc(earlier, func(a ast.Assignment) bool { return slices.Contains(read, a.Column) })
}

func (e *execution) update(s *ast.Update) {
	found, before := withinBudget(e, e.matching(s.Where)), e.rows
	e.may |= only(len(found) == 0, e.planRisks(s.Set))
	for _, r := range found {
		cells, t := e.assign(r.cells, nil, s.Set)
		if e.add(t); t.must == 0 && !slices.Equal(cells, r.cells) {
			e.change(r, cells, 1)
		} else if t.must == 0 {
			e.may |= e.unique(cells, before, r).may
		}
	}
	// Rows are changed in an order that the plan decides, so a key that another
	// of them gives up may or may not be free in time.
	for _, w := range e.writes {
		e.add(e.unique(w.after.cells, e.rows, w.before))
		if len(e.writes) > 1 {
			if t := e.unique(w.after.cells, before, w.before); t != (problems{}) {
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
