package dml

import (
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
)

// lockRows locks what a statement has read. That comes last, so an error in its writes does not wait for a lock.
func (e Executor) lockRows(found []*kv.Value, lock bool) error {
	if !lock {
		return nil
	}
	cells := make([]*kv.Cell, len(found))
	for i, row := range found {
		cells[i] = e.Cell(row.Handle)
	}
	return e.lock(cells)
}

// LocksAllItReads reports whether a write reads only keys that it goes on to lock, as far as public indexes go.
func (e Executor) LocksAllItReads(s ast.Statement) bool {
	var keys []string
	switch s := s.(type) {
	case *ast.Insert:
		return !e.ReadCommitted || s.OnDuplicate == nil && s.Mode != ast.Replace
	case *ast.Update:
		_, keys = e.points(e.updating(s))
	case *ast.Delete:
		_, keys = e.points(e.deleting(s))
	}
	return len(keys) == 1 && !e.ReadCommitted
}

func (e Executor) lock(cells []*kv.Cell) error {
	if e.Txn.Pessimistic {
		return e.Txn.Lock(cells...)
	}
	for _, c := range cells {
		e.Txn.Guard(c)
	}
	return nil
}

// lockPoints locks the unique keys that a condition spells out in full. At
// repeatable read that includes those which no row has.
func (e Executor) lockPoints(x *meta.Index, keys []string, where ast.Expr) error {
	if _, list := where.(ast.In); len(keys) == 1 && !list && e.Txn.Pessimistic {
		return e.lockPoint(e.point(x, keys[0]))
	}
	cells := make([]*kv.Cell, 0, 2*len(keys))
	for _, key := range keys {
		cell := e.point(x, key)
		entry := e.Txn.Get(cell)
		if entry != nil || !e.ReadCommitted {
			cells = append(cells, cell)
		}
		if entry != nil && !x.Clustered {
			cells = append(cells, e.Cell(entry.Handle))
		}
	}
	err := e.lock(cells)
	if len(cells) > 1 {
		e.Txn.Retain() // a statement that fails gives back only locks that it took one at a time
	}
	return err
}

// lockPoint locks one key and then its row. Read committed waits even for a key that it will not lock.
func (e Executor) lockPoint(cell *kv.Cell) error {
	entry := e.Txn.Get(cell)
	if entry == nil && e.ReadCommitted {
		return e.Txn.Await(cell)
	}
	if err := e.Txn.Lock(cell); err != nil || entry == nil {
		return err
	}
	return e.Txn.Lock(e.Cell(entry.Handle))
}

func (e Executor) point(x *meta.Index, key string) *kv.Cell {
	if x.Clustered {
		return e.Cell(key)
	}
	return e.Entry(x, key)
}
