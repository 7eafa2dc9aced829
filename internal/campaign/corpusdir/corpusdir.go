// Package corpusdir keeps scenarios in a folder, each in a file named after the hash
// of its operations. The same scenario is so stored once, and two folders are
// joined by copying. Files that people put there under other names are read too.
package corpusdir

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
)

// Ext ends the name of every scenario file.
const Ext = ".scenario"

// Dir is the path of such a folder. It need not exist before the first Put.
type Dir string

// Key returns the name under which s is stored. Headers do not count.
func Key(s *script.Script) string {
	sum := sha256.Sum256([]byte((&script.Script{Ops: s.Ops}).String()))
	return hex.EncodeToString(sum[:12])
}

// Path returns the file of a key.
func (d Dir) Path(key string) string { return filepath.Join(string(d), key+Ext) }

// Put stores s unless it is there already. The file appears whole or not at all.
func (d Dir) Put(s *script.Script) (key string, added bool, err error) {
	key = Key(s)
	// Files are many and not synced, so a power cut may leave an empty one.
	if info, err := os.Stat(d.Path(key)); err == nil && info.Size() > 0 {
		return key, false, nil
	}
	if err := d.write(key, s.String()); err != nil {
		return key, false, fmt.Errorf("storing a scenario in %s: %w", d, err)
	}
	return key, true, nil
}

func (d Dir) write(key, text string) error {
	if err := os.MkdirAll(string(d), 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(string(d), "."+key+Ext)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(file.Name(), d.Path(key))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Keys returns the keys of the folder, sorted.
func (d Dir) Keys() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var keys []string
	for _, e := range entries {
		if key, ok := strings.CutSuffix(e.Name(), Ext); ok && !e.IsDir() && !strings.HasPrefix(key, ".") {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Get reads the scenario of a key.
func (d Dir) Get(key string) (*script.Script, error) {
	data, err := os.ReadFile(d.Path(key))
	if err != nil {
		return nil, err
	}
	return scriptparse.File(d.Path(key), data)
}

// Remove deletes the file of a key, if there is one.
func (d Dir) Remove(key string) error {
	if err := os.Remove(d.Path(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Join copies in the scenarios of another folder, and returns the keys of those that were new.
func (d Dir) Join(other Dir) (added []string, err error) {
	keys, err := other.Keys()
	if err != nil {
		return nil, err
	}
	for _, name := range keys {
		if info, err := os.Stat(other.Path(name)); errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0) {
			continue // a running campaign has removed it, or a power cut has emptied it
		}
		s, err := other.Get(name)
		if err != nil {
			return added, err
		}
		key, isNew, err := d.Put(s)
		if err != nil {
			return added, err
		}
		if isNew {
			added = append(added, key)
		}
	}
	return added, nil
}
