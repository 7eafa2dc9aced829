package rundir

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Keep adds a scenario to the corpus, and notes its coverage so that a resumed
// run need not run it again.
func (d *Folder) Keep(s *script.Script, tuples []uint64) error {
	key, _, err := d.Corpus().Put(s)
	if err != nil {
		return err
	}
	return d.Note(corpusdir.Entry{Key: key, Tuples: tuples})
}

// Note appends to the log that a scenario ran. One that added no coverage has no tuples.
func (d *Folder) Note(e corpusdir.Entry) error {
	file, err := os.OpenFile(d.join(coverageFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(encodeEntry(e))
	return errors.Join(err, file.Close())
}

// Tried returns the keys of all the scenarios in the log.
func (d *Folder) Tried() (map[string]bool, error) {
	keys := map[string]bool{}
	err := scanLog(d.path, func(e corpusdir.Entry) { keys[e.Key] = true })
	return keys, err
}

// A line starts with its newline and ends with a checksum, so a torn one spoils only itself.
func encodeEntry(e corpusdir.Entry) string {
	data, _ := binary.Append(nil, binary.BigEndian, e.Tuples) // it takes any slice of integers
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return "\n" + e.Key + "\t" + base64.RawStdEncoding.EncodeToString(data)
}

func decodeEntry(line string) (corpusdir.Entry, bool) {
	key, text, _ := strings.Cut(strings.TrimSpace(line), "\t")
	data, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(data)%8 != 4 {
		return corpusdir.Entry{}, false
	}
	data, sum := data[:len(data)-4], binary.BigEndian.Uint32(data[len(data)-4:])
	e := corpusdir.Entry{Key: key, Tuples: make([]uint64, len(data)/8)}
	_, err = binary.Decode(data, binary.BigEndian, e.Tuples)
	return e, err == nil && sum == crc32.ChecksumIEEE(data)
}

// Coverage returns the corpus of the run folder dir: the entries whose coverage
// is on record, in the order in which they were kept, and the keys of the others.
func Coverage(dir string) (noted []corpusdir.Entry, others []string, err error) {
	keys, err := corpusdir.Dir(filepath.Join(dir, corpusDir)).Keys()
	if err != nil {
		return nil, nil, err
	}
	unnoted := make(map[string]bool, len(keys))
	for _, key := range keys {
		unnoted[key] = true
	}
	err = scanLog(dir, func(e corpusdir.Entry) {
		if unnoted[e.Key] && len(e.Tuples) > 0 {
			noted, unnoted[e.Key] = append(noted, e), false
		}
	})
	return noted, slices.DeleteFunc(keys, func(key string) bool { return !unnoted[key] }), err
}

func scanLog(dir string, each func(corpusdir.Entry)) error {
	data, err := os.ReadFile(filepath.Join(dir, coverageFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the corpus's coverage: %w", err)
	}
	for line := range bytes.Lines(data) {
		if e, ok := decodeEntry(string(line)); ok {
			each(e)
		}
	}
	return nil
}
