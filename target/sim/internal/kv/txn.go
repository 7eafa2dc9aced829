package kv

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// LockedError says that another transaction's lock is in the way. The caller may try again later.
type LockedError struct {
	Holder *Txn
	cell   *Cell
}

// Held reports whether the lock has not been released since.
func (e *LockedError) Held() bool { return e.cell.lock == e.Holder }

func (e *LockedError) Error() string { return e.Holder.Owner + " holds a row lock" }

// Duplicate makes the error for a key that was presumed absent and is not.
type Duplicate interface {
	DuplicateError(*Value) error
}

// Write is a buffered change of one key.
type Write struct {
	Value *Value // nil to delete
	// Lock makes a pessimistic transaction lock the key at the end of the statement.
	Lock bool
	// Absent, if set, defers the check that the key is new to the lock or the commit.
	Absent Duplicate
	// Present asserts, on a key's first write, that the commit will find a value there.
	Present bool
}

type draft struct {
	txn *Txn
	Write
	// guard is a key that keeps its value. With Lock, it takes part in conflict checks.
	guard bool
	// unchanged is a value that the transaction reads back, and does not commit.
	unchanged *Value
	inserted  *Value // what was presumed new
}

type undo struct {
	cell *Cell
	old  *draft // nil if there was none
}

// Txn is a transaction.
type Txn struct {
	Store       *Store
	Owner       string
	Start       Time
	Pessimistic bool
	// ReadAt is the snapshot of the current statement.
	ReadAt Time
	undo   []undo
	locks  []*Cell
	// retained is how many of the locks outlast a failure of the current statement.
	retained int
	// awaited is the lock that last stopped the transaction.
	awaited *LockedError
}

// Begin starts a transaction at the present time.
func (s *Store) Begin(owner string, pessimistic bool) *Txn {
	start := s.tick()
	return &Txn{Store: s, Owner: owner, Start: start, ReadAt: start, Pessimistic: pessimistic}
}

func (t *Txn) draft(c *Cell) *draft {
	for i := range c.drafts {
		if c.drafts[i].txn == t {
			return &c.drafts[i]
		}
	}
	return nil
}

// Own returns what the transaction itself has written to a key, if anything.
func (t *Txn) Own(c *Cell) (value *Value, written bool) {
	switch d := t.draft(c); {
	case d == nil:
		return nil, false
	case d.guard:
		return d.unchanged, d.unchanged != nil
	default:
		return d.Value, true
	}
}

// Get reads a key: the transaction's own write, or else its snapshot.
func (t *Txn) Get(c *Cell) *Value {
	if value, written := t.Own(c); written {
		return value
	}
	return c.committed(t.ReadAt)
}

// Committed reads a key in the snapshot alone.
func (t *Txn) Committed(c *Cell) *Value { return c.committed(t.ReadAt) }

func (t *Txn) touch(c *Cell) *draft {
	if t.undo == nil {
		t.undo = make([]undo, 0, 8)
	}
	if d := t.draft(c); d != nil {
		old := *d
		t.undo = append(t.undo, undo{c, &old})
		return d
	}
	t.undo = append(t.undo, undo{cell: c})
	c.drafts = append(c.drafts, draft{txn: t, guard: true})
	return &c.drafts[len(c.drafts)-1]
}

// Put buffers a write.
func (t *Txn) Put(c *Cell, w Write) {
	d := t.touch(c)
	d.Present = d.Present || d.guard && w.Present
	d.Value, d.Lock, d.guard = w.Value, d.Lock || w.Lock, false
	if w.Absent != nil {
		d.Absent, d.inserted = w.Absent, w.Value
	}
}

// Guard makes the transaction depend on a key that it does not change.
func (t *Txn) Guard(c *Cell) { t.touch(c).Lock = true }

// BufferUnchanged makes a key read as a value in this transaction alone, unless it has written the key.
func (t *Txn) BufferUnchanged(c *Cell, v *Value) { t.touch(c).unchanged = v }

// Mark returns a point that Undo and LockWrites can go back to.
func (t *Txn) Mark() int { return len(t.undo) }

// Undo drops what was buffered since the mark. Locks stay.
func (t *Txn) Undo(mark int) {
	for _, u := range slices.Backward(t.undo[mark:]) {
		if u.old != nil {
			*t.draft(u.cell) = *u.old
		} else {
			u.cell.drafts = slices.DeleteFunc(u.cell.drafts, func(d draft) bool { return d.txn == t })
		}
	}
	t.undo = t.undo[:mark]
}

// Lock takes pessimistic locks on all of the cells, or on none. It gives
// error 9007 if one has changed since the statement's snapshot, and a duplicate
// if one that was presumed absent is not.
func (t *Txn) Lock(cells ...*Cell) error {
	for _, c := range cells {
		if err := t.Await(c); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(cells, func(c *Cell) bool { return c.changedSince(t.ReadAt) }) {
		return sqlerr.New(trace.WriteConflict, "Write conflict")
	}
	for _, c := range cells {
		if d := t.draft(c); d != nil && d.Absent != nil && c.committed(Latest) != nil {
			return d.Absent.DuplicateError(d.inserted)
		}
	}
	for _, c := range cells {
		if c.lock == nil {
			c.lock, t.locks = t, append(t.locks, c)
		}
	}
	return nil
}

// Await returns a LockedError if another transaction has locked the cell.
func (t *Txn) Await(c *Cell) error {
	if c.lock == nil || c.lock == t {
		return nil
	}
	t.awaited = &LockedError{c.lock, c}
	return t.awaited
}

// StillWaits reports whether the lock of the last LockedError has not been released.
func (t *Txn) StillWaits() bool { return t.awaited.Held() }

// Retain keeps the locks taken so far until the transaction ends.
func (t *Txn) Retain() { t.retained = len(t.locks) }

// Release gives up the locks taken since Retain.
func (t *Txn) Release() { t.unlock(t.retained) }

// unlock releases the locks taken since the mark.
func (t *Txn) unlock(mark int) {
	for _, c := range t.locks[mark:] {
		c.lock = nil
	}
	t.locks, t.retained = t.locks[:mark], min(t.retained, mark)
}

// LockWrites ends a pessimistic statement: it locks what was buffered since the mark.
func (t *Txn) LockWrites(mark int) error {
	var buffer [8]*Cell
	cells := buffer[:0]
	for _, u := range t.undo[mark:] {
		if t.draft(u.cell).Lock {
			cells = append(cells, u.cell)
		}
	}
	return t.Lock(cells...)
}

// Commit makes the writes visible. After a LockedError it may be called again;
// after any other error the caller rolls back.
func (t *Txn) Commit() error {
	if !t.Pessimistic {
		if err := t.prewrite(); err != nil {
			return err
		}
	}
	for _, u := range t.undo {
		if t.draft(u.cell).Present && u.cell.committed(Latest) == nil {
			return sqlerr.New(trace.AssertionFailed, "assertion failed: an index has no entry for a row that is being removed")
		}
	}
	at := t.Store.tick()
	for _, u := range t.undo {
		if d := t.draft(u.cell); u.old == nil && !d.guard && (d.Value != nil || d.Absent == nil) {
			u.cell.versions = append(u.cell.versions, version{at, d.Value})
		}
	}
	t.Rollback()
	return nil
}

func (t *Txn) prewrite() error {
	conflict := false
	for _, u := range t.undo {
		if d := t.draft(u.cell); d.guard && !d.Lock {
			continue
		}
		// A younger holder would commit above this snapshot, so waiting for it is of no use.
		if holder := u.cell.lock; holder != nil && holder.Start < t.Start {
			return t.Await(u.cell)
		} else if holder != nil {
			conflict = true
		}
		conflict = conflict || u.cell.changedSince(t.Start)
	}
	if conflict {
		return sqlerr.New(trace.WriteConflict, "Write conflict")
	}
	for _, u := range t.undo {
		if d := t.draft(u.cell); d.Absent != nil && u.cell.committed(Latest) != nil {
			return d.Absent.DuplicateError(d.inserted)
		}
	}
	return nil
}

// Rollback drops the writes and releases the locks.
func (t *Txn) Rollback() {
	t.Undo(0)
	t.unlock(0)
}
