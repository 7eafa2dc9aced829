package proc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	dirPrefix = "ddlfuzz-server-"
	lockName  = "owner.lock"
)

// Dir is a temporary folder. If its owner dies, the next TempDir removes it.
type Dir struct {
	Path string
	lock *flock.Flock
}

// TempDir makes a folder of mode 0700 in parent, or in the system's temporary
// folder if that is "". The folder holds a lock file, so it is not empty.
func TempDir(parent string) (*Dir, error) {
	if parent == "" {
		parent = os.TempDir()
	}
	sweep(parent)
	path, err := os.MkdirTemp(parent, dirPrefix)
	if err != nil {
		return nil, fmt.Errorf("making a folder for a server: %w", err)
	}
	// The file gets its name only once it is locked, so a sweep never takes a live folder.
	fresh := filepath.Join(path, lockName+".new")
	d := &Dir{Path: path, lock: flock.New(fresh)}
	if err = d.lock.Lock(); err == nil {
		err = os.Rename(fresh, filepath.Join(path, lockName))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), d.Remove())
	}
	return d, nil
}

// Join returns the path of a file in the folder.
func (d *Dir) Join(name string) string { return filepath.Join(d.Path, name) }

// Remove removes the folder and all in it.
func (d *Dir) Remove() error { return errors.Join(os.RemoveAll(d.Path), d.lock.Close()) }

// sweep removes the folders whose lock nobody holds. What it cannot remove is someone else's.
func sweep(parent string) {
	locks, _ := filepath.Glob(filepath.Join(parent, dirPrefix+"*", lockName))
	for _, path := range locks {
		if info, err := os.Lstat(filepath.Dir(path)); err != nil || !info.IsDir() {
			continue
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			_ = os.RemoveAll(filepath.Dir(path))
		}
		_ = lock.Close()
	}
}
