package dml

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/rows"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

func (e Executor) insert(s *ast.Insert) (affected int64, err error) {
	columns := e.columns(s.Columns)
	built := make([]datum.Row, len(s.Rows))
	for i, values := range s.Rows {
		if built[i], err = e.build(columns, values, s.Mode == ast.InsertIgnore); err != nil {
			return 0, err
		}
	}
	for _, row := range built {
		n := int64(1)
		switch {
		case s.OnDuplicate != nil:
			n, err = e.upsert(row, s.OnDuplicate)
		case s.Mode == ast.Replace:
			n, err = e.replace(row)
		case s.Mode == ast.InsertIgnore:
			n, err = e.insertIgnore(row)
		default:
			err = e.add(row, rows.Lazy)
		}
		if affected += n; err != nil {
			return 0, err
		}
	}
	return affected, nil
}

// columns returns the named columns, or all for nil.
func (e Executor) columns(names []string) []*meta.Column {
	if names == nil {
		return e.Table.PublicColumns()
	}
	columns := make([]*meta.Column, len(names))
	for i, name := range names {
		columns[i] = e.Table.Column(name)
	}
	return columns
}

// build makes a whole row from one list of VALUES. With ignore, a bad value becomes the nearest good one.
func (e Executor) build(columns []*meta.Column, values []ast.Expr, ignore bool) (datum.Row, error) {
	row := make(datum.Row, e.Table.LastColumn+1)
	s := scope{table: e.Table, row: row, lenient: ignore}
	tolerate := func(err error) bool { return err == nil || ignore && sqlerr.From(err) != nil }
	var err error
	for i, value := range values {
		c := columns[i]
		if row[c.ID], err = s.assign(c, value); !tolerate(err) {
			if c.Type.Kind != ast.Datetime {
				err = sqlerr.Recode(err, trace.BadValue, trace.BadInteger)
			}
			return nil, err
		}
	}
	for i := range e.Table.Columns {
		c := &e.Table.Columns[i]
		if c.State != meta.Public {
			if c.State.Writable() {
				row[c.ID] = e.filler(c)
			}
			continue
		}
		if row[c.ID].Kind == datum.Absent {
			if row[c.ID], err = c.Omitted(); !tolerate(err) {
				return nil, err
			}
		}
		if err := checkNull(c, row); err != nil {
			if row[c.ID] = datum.Zero(c.Type); !ignore {
				return nil, err
			}
		}
	}
	return row, e.Convert(row)
}

// filler returns what a new row holds in a column that the writer cannot see. Rows must not collide on it.
func (e Executor) filler(c *meta.Column) datum.Value {
	unique := slices.ContainsFunc(e.Table.Indexes, func(x meta.Index) bool { return x.Unique() && x.Covers(c.ID) })
	if unique && !e.Defects.Has(defect.DroppedColumnStaysUnique) {
		return null()
	}
	return c.Origin
}

func (s *scope) assign(c *meta.Column, value ast.Expr) (datum.Value, error) {
	if _, ok := value.(ast.Default); ok {
		return c.Omitted()
	}
	v, err := s.eval(value)
	if err != nil {
		return v, err
	}
	return datum.Cast(v, c.Type, c.Name)
}

func checkNull(c *meta.Column, row datum.Row) error {
	if (c.NotNull || c.RefuseNull) && row[c.ID].Kind == datum.Null {
		return sqlerr.New(trace.NullRefused, "Column '%s' cannot be null", c.Name)
	}
	return nil
}

func (e Executor) add(row datum.Row, check rows.Check) error {
	var handle string
	if primary := e.Table.Handle(); primary != nil {
		handle, _ = e.Table.Key(primary, row, "")
	} else {
		*e.RowIDs++
		var buffer [9]byte
		handle = string(datum.AppendKey(buffer[:0], datum.Int(*e.RowIDs), ast.Bin))
	}
	return e.Add(&kv.Value{Handle: handle, Row: row}, check)
}

// conflictingRow returns the row that a REPLACE or an upsert has to change, or nil.
// An entry that leads to no row gives the code.
func (e Executor) conflictingRow(row datum.Row, dangling trace.Code) (*kv.Value, error) {
	old, _, err := e.conflict(row, false)
	if old == nil {
		return nil, sqlerr.Recode(err, sqlerr.DanglingEntry, dangling)
	}
	return old, e.Convertible(old, true)
}

// conflict returns the first row that shares a unique key with row, and that key's cell.
func (e Executor) conflict(row datum.Row, ignore bool) (*kv.Value, *kv.Cell, error) {
	if primary := e.Table.Handle(); primary != nil {
		handle, _ := e.Table.Key(primary, row, "")
		if cell := e.Cell(handle); e.Txn.Get(cell) != nil {
			return e.Txn.Get(cell), cell, nil
		}
	}
	for i := range e.Table.Indexes {
		x := &e.Table.Indexes[i]
		if !x.Unique() || x.Clustered || !x.State.Writable() {
			continue
		}
		key, distinct := e.Table.Key(x, row, "")
		if !distinct {
			continue
		}
		cell := e.Entry(x, key)
		if x.Route != meta.Direct {
			temp := e.Temp(x, key)
			switch logged := e.Txn.Get(temp); {
			case ignore && logged == nil && e.Defects.Has(defect.IgnoreChecksTempOnly):
				continue
			case ignore && logged != nil && e.Defects.Has(defect.IgnoreCountsMarker):
				return logged, temp, nil
			case logged != nil:
				cell = temp
			}
		}
		if handle, found := e.Holder(x, key, ""); found {
			if old := e.Txn.Get(e.Cell(handle)); old != nil {
				return old, cell, nil
			}
			if _, own := e.Txn.Own(e.Cell(handle)); own {
				// An optimistic transaction has overwritten the row, and so could never commit.
				return nil, nil, x.DuplicateError(&kv.Value{Row: row})
			}
			if ignore {
				return &kv.Value{Handle: handle}, cell, nil // it does not read the row
			}
			return nil, nil, sqlerr.New(sqlerr.DanglingEntry, "index %s has an entry for a row that does not exist", x.Name)
		}
	}
	return nil, nil, nil
}

func (e Executor) insertIgnore(row datum.Row) (int64, error) {
	old, cell, err := e.conflict(row, true)
	if err != nil {
		return 0, err
	}
	if old == nil {
		return 1, e.add(row, rows.Checked)
	}
	if e.Txn.Pessimistic {
		e.Txn.Guard(cell)
	}
	return 0, nil
}

func (e Executor) replace(row datum.Row) (affected int64, err error) {
	for affected = 1; ; affected++ {
		old, err := e.conflictingRow(row, trace.Internal)
		switch {
		case err != nil:
			return 0, err
		case old == nil:
			return affected, e.add(row, rows.Lazy)
		case e.same(old.Row, row) && !slices.ContainsFunc(e.Table.Columns, hidden):
			e.Keep(old)
			return affected, nil
		}
		if err := e.Convertible(old, false); err != nil {
			return 0, err
		}
		e.Remove(old)
	}
}

// hidden reports whether writers fill a column that they cannot see. REPLACE then takes no row for unchanged.
func hidden(c meta.Column) bool { return c.State.Writable() && c.State != meta.Public }

func (e Executor) same(a, b datum.Row) bool {
	return !slices.ContainsFunc(e.Table.Columns, func(c meta.Column) bool { return c.State == meta.Public && c.Of(a) != c.Of(b) })
}

func (e Executor) upsert(row datum.Row, set []ast.Assignment) (int64, error) {
	old, err := e.conflictingRow(row, sqlerr.KeyNotFound)
	if err != nil {
		return 0, err
	}
	if old == nil {
		return 1, e.add(row, rows.Lazy)
	}
	// Unlike those of an UPDATE, each of these assignments sees the ones before it.
	updated := e.Load(old.Row)
	changed, err := e.rewrite(old, updated, &scope{table: e.Table, row: updated, inserted: row}, set)
	return 2 * changed, err
}
