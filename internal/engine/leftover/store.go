package leftover

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

const recordSuffix, lockSuffix = ".json", ".lock"

// Store holds this process's records, and those of processes that have ended. Each record
// has a file and a lock, which ends with its process. The zero Store writes no files.
// It is safe for concurrent use.
type Store struct {
	dir string

	mu      sync.Mutex
	records map[string]Record
	locks   map[string]*flock.Flock
	// matched holds the servers whose records were asked for.
	matched []Server
}

// Open takes over the records in dir that no living process holds. It makes dir
// only when there is something to save. The error names the files that it passed over.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, records: map[string]Record{}}
	entries, _ := os.ReadDir(dir) // if it cannot be read, Save says so
	var errs []error
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), recordSuffix); ok {
			if err := s.load(name); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", s.File(name), err))
			}
		}
	}
	return s, errors.Join(errs...)
}

func (s *Store) load(name string) error {
	if locked, err := s.lock(name); !locked {
		return err
	}
	data, err := os.ReadFile(s.File(name))
	if errors.Is(err, fs.ErrNotExist) { // its process has just finished with it
		return s.Remove(name)
	}
	if err != nil {
		return err
	}
	r, err := decode(data)
	if err != nil {
		return err
	}
	if r.Name != name {
		return fmt.Errorf("it is a copy of the record %s", r.Name)
	}
	s.records[name] = r
	return nil
}

func (s *Store) lock(name string) (bool, error) {
	if s.locks[name] != nil {
		return true, nil
	}
	lock := flock.New(filepath.Join(s.dir, name+lockSuffix), flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if locked {
		if s.locks == nil {
			s.locks = map[string]*flock.Flock{}
		}
		s.locks[name] = lock
	}
	return locked, err
}

// Lasts reports whether the records outlive the process.
func (s *Store) Lasts() bool { return s.dir != "" }

// File returns the path of a record.
func (s *Store) File(name string) string { return filepath.Join(s.dir, name+recordSuffix) }

// On returns the records of one server, for the caller to undo.
func (s *Store) On(server Server) []Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.matched, server) {
		s.matched = append(s.matched, server)
	}
	return s.sorted(func(r Record) bool { return r.Server == server })
}

// Unmatched returns the records of the servers that On was not asked about.
func (s *Store) Unmatched() []Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sorted(func(r Record) bool { return !slices.Contains(s.matched, r.Server) })
}

func (s *Store) sorted(keep func(Record) bool) (records []Record) {
	for _, name := range slices.Sorted(maps.Keys(s.records)) {
		if keep(s.records[name]) {
			records = append(records, s.records[name])
		}
	}
	return records
}

// Save returns once the record is on the disk. Call it before the change that it records.
func (s *Store) Save(r Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records == nil {
		s.records = map[string]Record{}
	}
	r.Globals = slices.Clone(r.Globals)
	s.records[r.Name] = r
	if !s.Lasts() {
		return nil
	}
	if err := s.write(r); err != nil {
		return fmt.Errorf("recording in %s what is to be undone on the server: %w", s.dir, err)
	}
	return nil
}

func (s *Store) write(r Record) error {
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return err
	}
	if _, err := s.lock(r.Name); err != nil {
		return err
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return maybe.WriteFile(s.File(r.Name), append(data, '\n'), 0o644)
}

// Remove forgets a record, of which nothing is left on its server.
func (s *Store) Remove(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.records, name)
	lock := s.locks[name]
	if lock == nil {
		return nil
	}
	if err := os.Remove(s.File(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	delete(s.locks, name)
	err := errors.Join(lock.Close(), os.Remove(lock.Path()))
	_ = os.Remove(s.dir) // if it is empty
	return err
}

// Close leaves the records that remain to the next process.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, lock := range s.locks {
		_ = lock.Close()
	}
	s.locks = nil
}
