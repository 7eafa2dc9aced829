// Package rows writes rows and keeps their index entries in step, as each
// column's and index's state demands.
package rows

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// Access is one transaction's way into one version of a table.
type Access struct {
	Txn     *kv.Txn
	Table   *meta.Table
	Defects defect.Set
	// Statement numbers the client's statement.
	Statement int
	// Autocommit is set if the statement is its whole transaction.
	Autocommit bool
}

// Check says when a write looks for duplicates.
type Check uint8

// The ways to check.
const (
	// Lazy leaves stored keys to the lock or the commit.
	Lazy Check = iota
	InPlace
	// Checked means that the caller has looked.
	Checked
)

// Cell returns the cell of a row.
func (a Access) Cell(handle string) *kv.Cell { return a.Txn.Store.Cell(a.Table.Rows(), handle) }

// Scan returns every row, in the order of their handles.
func (a Access) Scan() []*kv.Value {
	cells := a.Txn.Store.Cells(a.Table.Rows(), "")
	found := make([]*kv.Value, 0, len(cells))
	for _, c := range cells {
		if row := a.Txn.Get(c); row != nil {
			found = append(found, row)
		}
	}
	return found
}

// Load returns a copy of a stored row that has each public and writable column.
func (a Access) Load(stored datum.Row) datum.Row {
	row := make(datum.Row, a.Table.LastColumn+1)
	for i := range a.Table.Columns {
		if c := &a.Table.Columns[i]; c.State.Writable() {
			row[c.ID] = c.Of(stored)
		}
	}
	return row
}

// Convert fills in the writable columns that a job is converting from others.
func (a Access) Convert(row datum.Row) error {
	for i := range a.Table.Columns {
		c := &a.Table.Columns[i]
		if c.Source == 0 || !c.State.Writable() {
			continue
		}
		var err error
		if row[c.ID], err = datum.Cast(row[c.Source], c.Type, c.Name); err != nil {
			return sqlerr.Recode(err, trace.OutOfRange, trace.Overflow)
		}
	}
	return nil
}

// indexed returns a stored row with the values under which a rebuilt index would hold it.
func (a Access) indexed(stored *kv.Value) *kv.Value {
	for i := range a.Table.Columns {
		if c := &a.Table.Columns[i]; c.Source != 0 && !c.In(stored.Row) {
			v, err := a.converted(c, stored)
			if err != nil {
				v = datum.Value{Kind: datum.Null} // it has no entry, and must not remove another row's
			}
			stored = with(stored, c, v)
		}
	}
	return stored
}

func (a Access) converted(c *meta.Column, stored *kv.Value) (datum.Value, error) {
	v, err := datum.Cast(a.Table.ColumnByID(c.Source).Of(stored.Row), c.Type, c.Name)
	return v, sqlerr.Recode(err, trace.OutOfRange, trace.Overflow)
}

func with(stored *kv.Value, c *meta.Column, v datum.Value) *kv.Value {
	return &kv.Value{Handle: stored.Handle, Row: stored.Row.With(c.ID, v)}
}

// Convertible refuses a stored row that does not fit a column which is being converted, among the writable ones or the others.
func (a Access) Convertible(stored *kv.Value, writable bool) error {
	for i := range a.Table.Columns {
		if c := &a.Table.Columns[i]; c.Source != 0 && c.State.Writable() == writable {
			if _, err := a.converted(c, stored); err != nil {
				return err
			}
		}
	}
	return nil
}

// Scanned returns a stored row as the scan of an UPDATE, or of a DELETE, hands it on.
func (a Access) Scanned(stored *kv.Value, deleting bool) *kv.Value {
	if !a.Defects.Has(defect.UnconvertedRowDefault) {
		return stored
	}
	for i := range a.Table.Columns {
		if c := &a.Table.Columns[i]; c.Source != 0 && (deleting || c.State.Writable()) {
			stored = with(stored, c, c.Of(stored.Row))
		}
	}
	return stored
}

// Add writes a new row and its entries.
func (a Access) Add(row *kv.Value, check Check) error {
	write := kv.Write{Value: row, Lock: true}
	cell := a.Cell(row.Handle)
	if primary := a.Table.Handle(); primary != nil {
		if err := a.claim(cell, primary, &write, check); err != nil {
			return err
		}
	}
	a.Txn.Put(cell, write)
	for i := range a.Table.Indexes {
		if x := &a.Table.Indexes[i]; !x.Clustered {
			if err := a.addEntry(x, row, check); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim refuses a write to a key that is taken, or marks it to be checked later.
func (a Access) claim(cell *kv.Cell, x *meta.Index, write *kv.Write, check Check) error {
	_, own := a.Txn.Own(cell)
	switch {
	case check == Checked:
	case check == Lazy && !own:
		write.Absent = x
	case a.Txn.Get(cell) != nil:
		return x.DuplicateError(write.Value)
	}
	return nil
}

// Remove deletes a row and its entries.
func (a Access) Remove(row *kv.Value) {
	a.Txn.Put(a.Cell(row.Handle), kv.Write{Lock: true})
	row = a.indexed(row)
	for i := range a.Table.Indexes {
		if x := &a.Table.Indexes[i]; !x.Clustered {
			a.removeEntry(x, row)
		}
	}
}

// Update replaces a row that keeps its handle. Only the indexes on changed columns are written.
func (a Access) Update(old, row *kv.Value, check Check) error {
	old = a.indexed(old)
	touched := func(x *meta.Index) bool {
		return !x.Clustered && slices.ContainsFunc(x.Parts, func(p meta.Part) bool {
			c := a.Table.ColumnByID(p.Column)
			if c.Source != 0 {
				c = a.Table.ColumnByID(c.Source)
			}
			return c.Of(old.Row) != c.Of(row.Row)
		})
	}
	for i := range a.Table.Indexes {
		if x := &a.Table.Indexes[i]; touched(x) {
			a.removeEntry(x, old)
			if err := a.addEntry(x, row, check); err != nil {
				return err
			}
		} else if !a.Autocommit {
			a.bufferUnchanged(x, row)
		}
	}
	a.Txn.Put(a.Cell(row.Handle), kv.Write{Value: row, Lock: true})
	return nil
}

// Keep locks a row and its public unique keys, for a pessimistic write that leaves them as they are.
func (a Access) Keep(row *kv.Value) {
	if !a.Txn.Pessimistic {
		return
	}
	a.Txn.Guard(a.Cell(row.Handle))
	for i := range a.Table.Indexes {
		if x := &a.Table.Indexes[i]; x.Unique() && x.State == meta.Public && !x.Clustered {
			key, _ := a.Table.Key(x, row.Row, row.Handle)
			a.Txn.Guard(a.Entry(x, key))
		}
	}
}
