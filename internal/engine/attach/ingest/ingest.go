// Package ingest stands in for the part of TiDB's ingest path that needs TiKV: the sorted files
// and their import. TiDB's own mock writes each entry as it comes, and never finds a duplicate,
// so a unique index over equal values would seem to be built.
package ingest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pingcap/failpoint"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
)

// Entry is one key of an index.
type Entry struct{ Key, Value []byte }

// Importer serves the jobs of one store.
type Importer struct {
	write func([]Entry) error

	mu sync.Mutex
	// newest is each job's latest backend.
	newest map[int64]*Backend
	// imported holds the keys of unique indexes that are in the store.
	imported map[string]version
}

type version struct {
	value     []byte
	timestamp uint64
}

// New takes a function that commits entries to the store.
func New(write func([]Entry) error) *Importer {
	return &Importer{write: write, newest: map[int64]*Backend{}, imported: map[string]version{}}
}

// Backend is one owner's try at one table or partition of a job.
type Backend struct {
	importer *Importer
	job      int64
	engines  []*Engine
}

// Backend begins a try.
func (i *Importer) Backend(job int64) *Backend {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.newest[job] = &Backend{importer: i, job: job}
	return i.newest[job]
}

// Engine collects the entries of one index until they are imported.
type Engine struct {
	duplicate func(Entry) error
	mu        sync.Mutex
	entries   []Entry
}

// Engine adds an index. For a unique one, duplicate gives the error of a repeated key. For any other it is nil.
func (b *Backend) Engine(duplicate func(Entry) error) *Engine {
	e := &Engine{duplicate: duplicate}
	b.engines = append(b.engines, e)
	return e
}

// Add keeps a copy of an entry.
func (e *Engine) Add(key, value []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.entries = append(e.entries, Entry{bytes.Clone(key), bytes.Clone(value)})
}

var errSuperseded = errors.New("another owner has taken over the import")

// Import writes what the engines hold, once their writers have stopped, and then calls checkpoint.
// A job can be held on either side of that. timestamp is the one that TiKV would give the entries, or 0 for a new one.
func (b *Backend) Import(ctx context.Context, timestamp uint64, checkpoint func() error) error {
	if !slices.ContainsFunc(b.engines, func(e *Engine) bool { return len(e.entries) > 0 }) {
		return checkpoint()
	}
	failpoint.Call(park.Scan.Path(), b.job)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := b.write(timestamp); err != nil {
		return err
	}
	err := checkpoint()
	failpoint.Call(park.Batch.Path(), b.job)
	return err
}

func (b *Backend) write(timestamp uint64) error {
	i := b.importer
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.newest[b.job] != b {
		// On TiKV a late import has an old timestamp, and hides nothing. A transaction would overwrite newer entries.
		return errSuperseded
	}
	for _, e := range b.engines {
		slices.SortStableFunc(e.entries, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
		if at := i.firstDuplicate(e, timestamp); at >= 0 {
			return e.duplicate(e.entries[at])
		}
		if err := i.write(e.entries); err != nil {
			return err
		}
		for _, entry := range e.entries {
			if e.duplicate != nil {
				i.imported[string(entry.Key)] = version{entry.Value, timestamp}
			}
		}
		e.entries = nil
	}
	return nil
}

// firstDuplicate finds a key that two rows have, in the engine or across imports, or returns -1.
// An import that is repeated at its old timestamp replaces the first.
func (i *Importer) firstDuplicate(e *Engine, timestamp uint64) int {
	if e.duplicate == nil {
		return -1
	}
	for at, entry := range e.entries {
		if at > 0 && bytes.Equal(e.entries[at-1].Key, entry.Key) && !bytes.Equal(e.entries[at-1].Value, entry.Value) {
			return at
		}
		if old, ok := i.imported[string(entry.Key)]; ok && (timestamp == 0 || old.timestamp != timestamp) && !bytes.Equal(old.value, entry.Value) {
			return at
		}
	}
	return -1
}
