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

// Append adds to the file at path the entries that it lacks, and returns how many
// that was. It makes the file if need be, and keeps every line that is there. A
// reader sees the old file or the new one, and two writers lose nothing.
func Append(path string, entries ...Entry) (added int, err error) {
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

func extend(name string, data []byte, entries []Entry) (text string, added int, err error) {
	list, err := Parse(name, data)
	if err != nil {
		return "", 0, err
	}
	text = textfile.Decode(data)
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	switch {
	case text == "":
		text = fmt.Sprintf("#! format: %d\n", format)
	case !strings.HasSuffix(text, "\n"):
		text += newline
	}
	for _, e := range entries {
		// Reading the entry back refuses one that would spoil the file.
		one, err := Parse("the new entry", []byte(e.String()))
		if err != nil || len(one) != 1 {
			return "", 0, errors.Join(fmt.Errorf("%s: cannot add an entry with the signature %q", name, e.Signature), err)
		}
		if slices.ContainsFunc(list, one[0].sameRule) {
			continue
		}
		list = append(list, one[0])
		text += strings.ReplaceAll("\n"+e.String(), "\n", newline)
		added++
	}
	return text, added, nil
}

func (e Entry) sameRule(other Entry) bool {
	return strings.EqualFold(e.Signature, other.Signature) && e.Needs == other.Needs && e.Without == other.Without
}
