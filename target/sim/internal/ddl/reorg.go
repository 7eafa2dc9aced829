package ddl

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/rows"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// access begins a transaction of the job's own. One that only reads needs no end.
func (w *work) access() rows.Access {
	return rows.Access{Txn: w.Store.Begin("a job", false), Table: w.table, Defects: w.Defects}
}

// inBatches does some work on each item, with one transaction for each batch. A
// batch that meets a row lock stops it; it is then run again from the first item.
func inBatches[T any](w *work, items []T, do func(rows.Access, T) error) error {
	for batch := range slices.Chunk(items, w.job.settings.BatchSize) {
		a := w.access()
		var err error
		for i := 0; i < len(batch) && err == nil; i++ {
			err = do(a, batch[i])
		}
		if err == nil {
			err = a.Txn.Commit()
		}
		if err != nil {
			a.Txn.Rollback()
			return err
		}
	}
	return nil
}

// backfill gives each row its entries. Rows that were scanned earlier may be out
// of date: the temporary index makes up for that, and without one they are read again.
func (w *work) backfill(indexes []*meta.Index, scanned []*kv.Value) error {
	if len(indexes) == 0 {
		return nil
	}
	imported := scanned != nil && indexes[0].Route == meta.ToTemp
	lock := !imported && (indexes[0].Route == meta.ToTemp || !w.Defects.Has(defect.BackfillWithoutLock))
	if scanned == nil || lock {
		scanned = w.access().Scan()
	}
	start := w.access().Txn
	return inBatches(w, scanned, func(a rows.Access, row *kv.Value) error {
		for _, x := range indexes {
			key, _ := w.table.Key(x, row.Row, row.Handle)
			cell := a.Entry(x, key)
			entry := a.Txn.Get(cell)
			if _, own := a.Txn.Own(cell); !own && entry != start.Get(cell) && w.Defects.Has(defect.DuplicateAcrossBatches) {
				entry = nil
			}
			if entry != nil && entry.Handle == row.Handle {
				if x.Unique() {
					continue
				}
				entry = nil // only unique keys are looked up first
			}
			// An entry from an earlier, unfinished run is a duplicate only if it is still true.
			if entry != nil && (entry != start.Get(cell) || a.Holds(x, key, entry.Handle)) {
				return x.DuplicateError(row)
			}
			if lock {
				a.Txn.Guard(a.Cell(row.Handle))
			}
			a.Txn.Put(cell, kv.Write{Value: row})
		}
		return nil
	})
}

// merge replays onto each index what writers logged while it was being backfilled.
func (w *work) merge(indexes []*meta.Index) error {
	if w.ReorgDone && w.Defects.Has(defect.StaleReorgResult) {
		return nil
	}
	if w.Defects.Has(defect.MergeFirstIndexOnly) {
		indexes = indexes[:min(1, len(indexes))]
	}
	unchecked := false
	for _, x := range indexes {
		reader := w.access().Txn
		if slices.ContainsFunc(w.Store.Cells(w.table.Temp(x), ""), func(c *kv.Cell) bool { return reader.Get(c) != nil }) {
			unchecked = !x.Unique() && w.Defects.Has(defect.MergeChecksLastIndex)
		}
	}
	for _, x := range indexes {
		err := inBatches(w, w.Store.Cells(w.table.Temp(x), ""), func(a rows.Access, c *kv.Cell) error {
			if temp := a.Txn.Get(c); temp != nil {
				return w.replay(a, x, c.Key, temp.Log, unchecked)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replay applies the last write of each row under one key.
func (w *work) replay(a rows.Access, x *meta.Index, key string, log []kv.Op, unchecked bool) error {
	cell := a.Entry(x, key)
	// cleared is an entry that another row's delete took away. It counts as a duplicate until its own row's delete.
	var cleared *kv.Value
	for i, op := range log {
		handle := op.Entry.Handle
		if !op.Replay || slices.ContainsFunc(log[i+1:], func(later kv.Op) bool { return later.Entry.Handle == handle }) {
			continue
		}
		entry := cmp.Or(a.Txn.Get(cell), cleared)
		if entry == nil && !op.Delete && w.Defects.Has(defect.MergeKeepsDeletedKey) {
			entry = a.Txn.Committed(cell)
		}
		if unchecked || !x.Unique() {
			entry = nil // only unique keys are looked up first
		}
		other := entry != nil && entry.Handle != handle
		write := kv.Write{}
		cleared = nil
		switch {
		case op.Delete && other && a.Txn.Get(a.Cell(entry.Handle)) != nil && !w.Defects.Has(defect.MergeIgnoresHandle):
			continue
		case op.Delete && other:
			cleared = entry
		case op.Delete:
		case other && !givenUp(log[i+1:], entry.Handle, op.Statement):
			return x.DuplicateError(op.Entry)
		case entry != nil && !other && w.sameEntry(x, entry.Row, op.Entry.Row):
			continue
		default:
			write.Value = op.Entry
		}
		a.Txn.Guard(a.Cell(handle))
		a.Txn.Put(cell, write)
	}
	return nil
}

// givenUp reports whether a row gave up its key for good within a statement, so that it never shared it in a stored state.
func givenUp(later []kv.Op, handle string, statement int) bool {
	for _, op := range slices.Backward(later) {
		if op.Entry.Handle == handle {
			return op.Delete && op.Statement == statement
		}
	}
	return false
}

// sameEntry reports whether a read from the index alone would find no difference. Equal keys can hide one of case.
func (w *work) sameEntry(x *meta.Index, a, b datum.Row) bool {
	primary := w.table.Handle()
	return !slices.ContainsFunc(w.table.Columns, func(c meta.Column) bool {
		return (x.Covers(c.ID) || primary != nil && primary.Covers(c.ID)) && c.Of(a) != c.Of(b)
	})
}

// convertRows gives a changing column its value in each row that no writer has.
func (w *work) convertRows(c *meta.Column) error {
	source := w.table.ColumnByID(c.Source)
	return inBatches(w, w.access().Scan(), func(a rows.Access, old *kv.Value) error {
		if c.In(old.Row) {
			return nil
		}
		v, err := datum.Cast(source.Of(old.Row), c.Type, source.Name)
		a.Txn.Put(a.Cell(old.Handle), kv.Write{Value: &kv.Value{Handle: old.Handle, Row: old.Row.With(c.ID, v)}})
		return sqlerr.Recode(sqlerr.Recode(err, trace.OutOfRange, trace.Overflow), trace.TooLong, trace.Truncated)
	})
}

// refuseNulls fails with the code if a column has a NULL, and otherwise tells writers to add none.
func (w *work) refuseNulls(columns []*meta.Column, code trace.Code) error {
	for _, c := range columns {
		if err := w.checkNoNulls(c, code); err != nil {
			return err
		}
	}
	for _, c := range columns {
		c.RefuseNull = true
	}
	return nil
}

func (w *work) checkNoNulls(c *meta.Column, code trace.Code) error {
	if slices.ContainsFunc(w.access().Scan(), func(row *kv.Value) bool { return c.Of(row.Row).Kind == datum.Null }) {
		return sqlerr.New(code, "Invalid use of NULL value in column '%s'", c.Name)
	}
	return nil
}
