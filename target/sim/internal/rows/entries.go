package rows

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
)

// Entry returns the cell of a key in an index.
func (a Access) Entry(x *meta.Index, key string) *kv.Cell {
	return a.Txn.Store.Cell(a.Table.Entries(x), key)
}

// Temp returns the cell of a key in an index's temporary index.
func (a Access) Temp(x *meta.Index, key string) *kv.Cell {
	return a.Txn.Store.Cell(a.Table.Temp(x), key)
}

func (a Access) addEntry(x *meta.Index, row *kv.Value, check Check) error {
	if !x.State.Writable() {
		a.voidMarker(x, row)
		return nil
	}
	key, distinct := a.Table.Key(x, row.Row, row.Handle)
	write := kv.Write{Value: row, Lock: distinct}
	if x.Route == meta.Direct {
		cell := a.Entry(x, key)
		if distinct && !a.outdated(x, key, row.Handle) {
			if err := a.claim(cell, x, &write, check); err != nil {
				return err
			}
		}
		a.Txn.Put(cell, write)
		return nil
	}
	if distinct && check != Checked {
		if holder, found := a.Holder(x, key, row.Handle); found && holder != row.Handle || a.logged(x, key, row.Handle) {
			return x.DuplicateError(row)
		}
	}
	if distinct && check == InPlace && x.Route != meta.ToTemp && a.Defects.Has(defect.UpdateChecksStaleEntry) && a.Txn.Get(a.Entry(x, key)) != nil {
		return x.DuplicateError(row)
	}
	keep := distinct
	if x.Route != meta.ToTemp {
		a.Txn.Put(a.Entry(x, key), write)
	}
	if a.Defects.Has(defect.TempLogOverwritten) && (x.Route != meta.ToTemp || check == Checked) {
		keep = false
	}
	a.log(x, key, kv.Op{Entry: row, Replay: x.Route == meta.ToTemp}, keep, distinct)
	return nil
}

// bufferUnchanged buffers a unique entry that an update leaves as it is, so that later statements meet it at once.
func (a Access) bufferUnchanged(x *meta.Index, row *kv.Value) {
	if !x.Unique() || x.Clustered || !x.State.Writable() || x.Route != meta.Direct {
		return
	}
	if key, distinct := a.Table.Key(x, row.Row, row.Handle); distinct {
		a.Txn.BufferUnchanged(a.Entry(x, key), row)
	}
}

// mayBeStale reports whether the writer may find entries whose rows have moved on, in an index with no temporary one.
func (a Access) mayBeStale(x *meta.Index) bool {
	if x.Replaces != 0 {
		// A rollback takes a rebuilt index away in one version, and newer writers leave its entries behind.
		return !a.Defects.Has(defect.RollbackAbandonsIndex)
	}
	// A snapshot from before the merge shows the index as the backfill left it. The commit will conflict with the merge.
	return x.State != meta.Public && !a.Txn.Pessimistic
}

// outdated reports whether a key has an entry that is no duplicate, since no other row holds it.
func (a Access) outdated(x *meta.Index, key, self string) bool {
	if !a.mayBeStale(x) || x.Replaces == 0 && a.Defects.Has(defect.UpdateChecksStaleEntry) {
		return false
	}
	entry := a.Txn.Get(a.Entry(x, key))
	return entry != nil && (entry.Handle == self || !a.Holds(x, key, entry.Handle))
}

// logged reports whether the temporary index, while it takes every write, already gives the key to that row.
func (a Access) logged(x *meta.Index, key, handle string) bool {
	temp := a.Txn.Get(a.Temp(x, key))
	if x.Route != meta.ToTemp || temp == nil {
		return false
	}
	last := temp.Log[len(temp.Log)-1]
	return !last.Delete && last.Entry.Handle == handle
}

// voidMarker is a delete-only writer's part in adding an entry. The scan will
// find the row, so a newer writer's delete of the same entry must not be replayed.
func (a Access) voidMarker(x *meta.Index, row *kv.Value) {
	if x.Route != meta.ToTemp || a.Defects.Has(defect.DeleteMarkerOutlivesRow) {
		return
	}
	key, distinct := a.Table.Key(x, row.Row, row.Handle)
	temp := a.Txn.Get(a.Temp(x, key))
	if temp != nil && slices.ContainsFunc(temp.Log, func(op kv.Op) bool { return op.Replay && op.Entry.Handle == row.Handle }) {
		a.log(x, key, kv.Op{Entry: row, Delete: true}, distinct, distinct)
	}
}

func (a Access) removeEntry(x *meta.Index, row *kv.Value) {
	key, distinct := a.Table.Key(x, row.Row, row.Handle)
	if x.Route != meta.ToTemp {
		cell := a.Entry(x, key)
		entry := a.Txn.Get(cell)
		if x.Route == meta.Direct || entry == nil || entry.Handle == row.Handle || a.Defects.Has(defect.DeleteIgnoresHandle) {
			a.Txn.Put(cell, kv.Write{Lock: distinct, Present: x.State == meta.Public})
		} else if !a.Txn.Pessimistic && !a.Defects.Has(defect.MergeOvertakesDelete) {
			a.Txn.Guard(cell) // the merge may yet give the key to this row
		}
	}
	if x.Route != meta.Direct {
		a.log(x, key, kv.Op{Entry: row, Delete: true, Replay: x.Route == meta.ToTemp && x.State.Writable()}, distinct, distinct)
	}
}

// log records a write in the temporary index. A key that rows can share needs its
// earlier writes kept; for any other the last one says it all.
func (a Access) log(x *meta.Index, key string, op kv.Op, keep, lock bool) {
	cell := a.Temp(x, key)
	op.Statement = a.Statement
	var ops []kv.Op
	if old := a.Txn.Get(cell); old != nil && keep {
		ops = slices.Clip(old.Log)
	}
	a.Txn.Put(cell, kv.Write{Value: &kv.Value{Log: append(ops, op)}, Lock: lock})
}

// Holder returns the row that a writer sees under a distinct key. While the index
// is being built, it may miss one. self is the row being written, if that is stored already.
func (a Access) Holder(x *meta.Index, key, self string) (handle string, found bool) {
	entry := a.Txn.Get(a.Entry(x, key))
	if x.Route == meta.Direct {
		if entry == nil {
			return "", false
		}
		return entry.Handle, !a.mayBeStale(x) || a.Holds(x, key, entry.Handle)
	}
	if temp := a.Txn.Get(a.Temp(x, key)); temp != nil {
		switch last := temp.Log[len(temp.Log)-1]; {
		case !last.Delete:
			// Once the index is public, newer writers no longer keep the log.
			if last.Entry.Handle != self && a.Holds(x, key, last.Entry.Handle) || a.Defects.Has(defect.TempEntryTrusted) {
				return last.Entry.Handle, true
			}
		case a.Defects.Has(defect.MarkerHidesEntry),
			a.Defects.Has(defect.StaleMarkerTrusted) && entry != nil && entry.Handle == last.Entry.Handle:
			return "", false
		case a.Defects.Has(defect.AnyRowHoldsKey) && entry != nil && entry.Handle != last.Entry.Handle:
			return entry.Handle, a.Txn.Get(a.Cell(entry.Handle)) != nil
		}
	}
	if entry == nil {
		return "", false
	}
	return entry.Handle, a.Holds(x, key, entry.Handle)
}

// Holds reports whether a row exists and has that key. An unfinished index may have entries that are out of date.
func (a Access) Holds(x *meta.Index, key, handle string) bool {
	row := a.Txn.Get(a.Cell(handle))
	if row == nil {
		return false
	}
	has, _ := a.Table.Key(x, a.indexed(row).Row, handle)
	return has == key
}
