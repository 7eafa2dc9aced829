package known

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"github.com/ddlfuzz/ddlfuzz/internal/text/textfile"
	shipped "github.com/ddlfuzz/ddlfuzz/known"
)

// shippedName names the list inside the binary. A file of that name is written ./tidb.
const shippedName = "tidb"

// Load reads the lists that spec names, separated by commas. Each is a file, or
// "tidb" for the list that ships with ddlfuzz. An empty spec gives an empty list.
func Load(spec string) (List, error) {
	names := strings.Split(spec, ",")
	if _, err := os.Stat(spec); err == nil {
		names = []string{spec} // a path may have a comma in it
	}
	var all List
	for _, name := range names {
		list, err := loadOne(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		all = append(all, list...)
	}
	return all, nil
}

func loadOne(name string) (List, error) {
	switch name {
	case "":
		return nil, nil
	case shippedName:
		return Parse("tidb.known", []byte(shipped.TiDB()))
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("reading the list of known findings (a file, or %q for the built-in one): %w", shippedName, err)
	}
	return Parse(name, data)
}

// Append adds to the file at path the records of those entries that it lacks, and returns
// how many entries that was. It makes the file if need be, and keeps every line that is there. A
// reader sees the old file or the new one, and two writers lose nothing.
func Append(path string, entries List) (added int, err error) {
	if path == shippedName {
		return 0, fmt.Errorf("the list %q is built into ddlfuzz; add to a file of your own, and give both: --known %[1]s,FILE", shippedName)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	// The folder is locked since the file is replaced, and a lock file would be litter.
	lock := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return 0, fmt.Errorf("adding to %s: %w", path, err)
	}
	defer lock.Close()

	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("adding to the list of known findings: %w", err)
	}
	exists := err == nil
	text, added, err := extend(path, data, entries)
	if err != nil || added == 0 && exists {
		return 0, err
	}
	if err := maybe.WriteFile(path, []byte(text), 0o644); err != nil {
		return 0, fmt.Errorf("adding to %s: %w", path, err)
	}
	return added, nil
}

func extend(name string, data []byte, entries List) (text string, added int, err error) {
	p := parser{format: 1}
	list, err := p.parse(name, data)
	if err != nil {
		return "", 0, err
	}
	text, header := textfile.Decode(data), fmt.Sprintf("#! format: %d\n", format)
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	switch {
	case text == "":
		text, p.format = header, format
	case !strings.HasSuffix(text, "\n"):
		text += newline
	}
	for _, b := range entries.Bugs() {
		// Reading the record back refuses one that would spoil the file.
		record := entries.Record(b)
		one, err := Parse("the new record", []byte(record))
		if err != nil || len(one) != len(entries.of(b)) {
			return "", 0, errors.Join(fmt.Errorf("%s: cannot add the bug %q", name, b.Name), err)
		}
		if slices.ContainsFunc(list.Bugs(), func(old *Bug) bool { return list.Key(old) == one.Key(one[0].Bug) }) {
			continue
		}
		if p.format < format {
			record, p.format = header+"\n"+record, format
		}
		list = append(list, one...)
		text += strings.ReplaceAll("\n"+record, "\n", newline)
		added += len(one)
	}
	return text, added, nil
}
