// Package kv is a multi-version store with Percolator-style transactions:
// snapshots, buffered writes, pessimistic locks and conflicts at commit.
package kv

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
)

// Time is a logical timestamp.
type Time uint64

// Latest reads whatever has been committed.
const Latest Time = math.MaxUint64

// Space is a range of keys: a table's rows (Index 0), an index, or its temporary index (the negated id).
type Space struct{ Table, Index int64 }

// Value is a row, an index entry, or a key's log in a temporary index. It is never changed once written.
type Value struct {
	Handle string
	// Row is the row. In an index entry only the indexed columns may be read from it.
	Row datum.Row
	Log []Op
}

// Op is one write in a temporary index.
type Op struct {
	Entry  *Value
	Delete bool
	// Replay is false if the merge must skip it: it also went to the index itself, or came before the scan.
	Replay bool
	// Statement tells apart the statements that wrote.
	Statement int
}

// Cell is one key with its history.
type Cell struct {
	Key      string
	versions []version
	drafts   []draft
	lock     *Txn
}

type version struct {
	at    Time
	value *Value // nil for a deletion
}

func (c *Cell) committed(at Time) *Value {
	for i := len(c.versions) - 1; i >= 0; i-- {
		if c.versions[i].at <= at {
			return c.versions[i].value
		}
	}
	return nil
}

func (c *Cell) changedSince(at Time) bool {
	return len(c.versions) > 0 && c.versions[len(c.versions)-1].at > at
}

type span struct {
	space Space
	cells []*Cell // in key order
}

// Store holds every key. The zero value is empty.
type Store struct {
	now   Time
	spans []span
}

// Now returns the time of the last begin or commit.
func (s *Store) Now() Time { return s.now }

func (s *Store) tick() Time {
	s.now++
	return s.now
}

func (s *Store) span(space Space) *span {
	for i := range s.spans {
		if s.spans[i].space == space {
			return &s.spans[i]
		}
	}
	s.spans = append(s.spans, span{space, make([]*Cell, 0, 8)})
	return &s.spans[len(s.spans)-1]
}

func (p *span) seek(key string) int {
	return sort.Search(len(p.cells), func(i int) bool { return p.cells[i].Key >= key })
}

// Cell returns the cell of a key, which need not hold a value.
func (s *Store) Cell(space Space, key string) *Cell {
	p := s.span(space)
	i := p.seek(key)
	if i == len(p.cells) || p.cells[i].Key != key {
		// Most cells see one writer at a time and few versions, so one allocation serves.
		block := &struct {
			Cell
			versions [2]version
			drafts   [1]draft
		}{}
		block.Cell = Cell{Key: key, versions: block.versions[:0], drafts: block.drafts[:0]}
		p.cells = slices.Insert(p.cells, i, &block.Cell)
	}
	return p.cells[i]
}

// Cells returns the cells whose keys begin with prefix, in order. It is valid until the space gains a key.
func (s *Store) Cells(space Space, prefix string) []*Cell {
	p := s.span(space)
	if prefix == "" {
		return p.cells
	}
	cells := p.cells[p.seek(prefix):]
	n := 0
	for n < len(cells) && strings.HasPrefix(cells[n].Key, prefix) {
		n++
	}
	return cells[:n]
}

// DeleteRange removes every key of a space. Older snapshots still see them.
func (s *Store) DeleteRange(space Space) {
	at := s.tick()
	for _, c := range s.span(space).cells {
		if c.committed(Latest) != nil {
			c.versions = append(c.versions, version{at: at})
		}
	}
}
