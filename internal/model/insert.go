package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

func insertColumns(def *schema.Table, s *ast.Insert) []string {
	if s.Columns != nil {
		return s.Columns
	}
	names := make([]string, len(def.Columns))
	for i := range def.Columns {
		names[i] = def.Columns[i].Name
	}
	return names
}

// insert runs one row of an INSERT or a REPLACE.
func (e *execution) insert(s *ast.Insert, values []ast.Expr) {
	var t problems
	cells := make(trace.Row, len(e.def.Columns))
	for i := range cells {
		var v ast.Expr = ast.Default{}
		if s.Columns == nil {
			v = values[i]
		} else if n := slices.Index(s.Columns, e.def.Columns[i].Name); n >= 0 {
			v = values[n]
		}
		var u problems
		cells[i], u = e.cell(i, v, nil, nil)
		if t.add(u); e.def.Columns[i].Filling&ast.Counted != 0 {
			cells[i], u = e.counted(cells[i])
			t.add(u)
		}
	}
	if s.Mode == ast.InsertIgnore {
		e.insertIgnore(cells, t.may)
		return
	}
	e.add(t)
	e.add(e.admit(cells))
	switch {
	case s.Mode == ast.Replace:
		e.replace(cells)
	case s.OnDuplicate != nil:
		e.upsert(cells, s.OnDuplicate)
	default:
		e.add(e.unique(cells, e.rows, nil))
		e.put(cells)
	}
}

func (e *execution) put(cells trace.Row) {
	e.record(nil, cells)
	e.affected++
}

// insertIgnore runs a row whose values have given these causes to refuse it.
func (e *execution) insertIgnore(cells trace.Row, values causes) {
	t := e.admit(cells)
	// What IGNORE makes of a bad generated value depends on its indexes.
	if e.unsure = e.unsure || t.unsure || (t.must|t.may)&(badValue|nullValue) != 0; e.unsure {
		return
	}
	t.add(e.unique(cells, e.rows, nil))
	e.may |= values | t.may&^duplicate
	if t.must == 0 && (t.may == 0 || e.choose.pick(2) == 1) {
		e.put(cells)
	}
}

func (e *execution) replace(cells trace.Row) {
	seen, possible, leftover := e.conflicts(cells, e.rows, nil)
	e.unsure = e.unsure || leftover // the row that is gone may be replaced, and counted
	for _, r := range possible {
		if e.doubtfulKey && e.doubt() || !e.doubtfulKey && e.choose.pick(2) == 0 {
			seen = append(seen, r)
		}
	}
	// A row that is already as wanted may be left alone, and then counts once.
	same := slices.IndexFunc(seen, func(r *row) bool { return mayEqual(r.cells, cells) })
	if same >= 0 && e.choose.pick(2) == 1 {
		same = -1
	}
	for i, r := range seen {
		if i != same {
			e.remove(r)
		}
	}
	if same >= 0 {
		e.affected++
		return
	}
	e.put(cells)
}

func (e *execution) upsert(cells trace.Row, set []ast.Assignment) {
	certain, possible, leftover := e.conflicts(cells, e.rows, nil)
	e.unsure = e.unsure || leftover // the row that is gone may be the one that is updated
	options := slices.Concat(certain, possible)
	if certain == nil {
		options = append(options, nil)
	}
	r := options[e.choose.pick(len(options))]
	if r == nil {
		e.may |= e.planRisks(set)
		e.put(cells)
		return
	}
	updated, t := e.assign(r.cells, cells, set)
	e.add(t)
	e.add(e.unique(updated, e.rows, r))
	if !slices.Equal(updated, r.cells) {
		e.change(r, updated, 2)
	}
}
