package known

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
	"github.com/ddlfuzz/ddlfuzz/internal/text/textfile"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// format is the newest version of the file that this release reads, and the one that it writes.
const format = 2

// Parse reads one list. An error names the file and the line.
func Parse(name string, data []byte) (List, error) {
	p := parser{format: 1}
	return p.parse(name, data)
}

func (p *parser) parse(name string, data []byte) (List, error) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(textfile.Decode(data))
	// The header at the end closes the last record.
	for i, line := range append(strings.Split(text, "\n"), "#!") {
		p.at = i + 1
		if err := p.rawLine(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, p.at, err)
		}
	}
	return p.entries, nil
}

// dropInvisible removes what pasting, and joining files with cat, leave behind.
func dropInvisible(r rune) rune {
	if r == '\ufeff' || r == '\u200b' || r == '\x1a' {
		return -1
	}
	return r
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || dropInvisible(r) < 0 }

type parser struct {
	entries List
	seen    []string // the keys of the last entry
	format  int      // of the last header
	at      int      // the line that an error is about
	record  *record  // that is open
}

func (p *parser) rawLine(raw string) error {
	if quoted, ok := strings.CutPrefix(strings.TrimLeftFunc(raw, isBlank), quoteMark); ok {
		return p.quoted(quoted)
	}
	line := printable.OneLine(strings.Map(dropInvisible, raw))
	header, isHeader := strings.CutPrefix(line, "#!")
	if !isHeader && (line == "" || line[0] == '#') {
		return nil
	}
	if err := p.closeReproducer(); err != nil {
		return err
	}
	if isHeader {
		return p.header(header)
	}
	return p.line(line)
}

func (p *parser) line(line string) error {
	key, value, found := cutKey(line)
	keys := []string{"signature", "needs", "without", "link", "title", "bug", "seed", "reproducer"}
	switch {
	case !found:
		return fmt.Errorf(`expected "key: value" with one of the keys %s, found %.60q`, strings.Join(keys, ", "), line)
	case oracle.Kind(key).Guarantee() != "":
		return fmt.Errorf(`this looks like a signature: put "signature: " before %.60q`, line)
	case !slices.Contains(keys, key):
		return fmt.Errorf("unknown key %.60q%s", key, suggest(key, keys))
	case key == "bug":
		return p.openRecord(value)
	case key == "seed" || key == "reproducer" || p.record != nil && (key == "link" || key == "title"):
		return p.setOnRecord(key, value)
	case key == "signature":
		p.entries, p.seen = append(p.entries, Entry{}), nil
		if p.record != nil {
			p.entries[len(p.entries)-1].Bug = p.record.Bug
		}
	case p.seen == nil:
		return fmt.Errorf(`%q comes before the first "signature:" line, which opens an entry`, key)
	case slices.Contains(p.seen, key):
		return fmt.Errorf(`a second %q in one entry; each entry opens with its "signature:" line`, key)
	}
	p.seen = append(p.seen, key)
	return p.entries[len(p.entries)-1].set(key, value)
}

func cutKey(line string) (key, value string, found bool) {
	key, value, found = strings.Cut(line, ":")
	return strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value), found
}

// header closes the open record, so that files can be joined.
func (p *parser) header(header string) error {
	if err := p.closeRecord(); err != nil {
		return err
	}
	key, value, _ := cutKey(header)
	if key != "format" {
		return nil
	}
	switch n, err := strconv.Atoi(strings.TrimSpace(remark.ReplaceAllString(value, ""))); {
	case err != nil || n < 1:
		return fmt.Errorf("the format must be a number from 1, not %.60q", value)
	case n > format:
		return fmt.Errorf("this list has format %d, and this ddlfuzz reads up to %d; upgrade ddlfuzz", n, format)
	default:
		p.format = n
	}
	return nil
}

func (e *Entry) set(key, value string) (err error) {
	switch key {
	case "signature":
		e.Signature, err = parseSignature(value)
	case "needs":
		e.Needs, err = parseFeatures(value)
	case "without":
		e.Without, err = parseFeatures(value)
	case "link":
		e.Link = value
	default:
		e.Title = value
	}
	if both := e.Needs.Intersect(e.Without); !both.Empty() {
		return fmt.Errorf(`%s is in both "needs" and "without", so the entry can never match`, both)
	}
	return err
}

func parseFeatures(value string) (feature.Set, error) {
	var set feature.Set
	value = remark.ReplaceAllString(strings.ReplaceAll(value, ";", ","), "")
	separator := func(r rune) bool { return strings.ContainsRune(",[]"+quotes, r) || unicode.IsSpace(r) }
	for _, word := range strings.FieldsFunc(strings.ToLower(value), separator) {
		var f feature.Feature
		if f.UnmarshalText([]byte(strings.ReplaceAll(word, "_", "-"))) != nil {
			return set, fmt.Errorf("unknown feature %.60q%s", word, suggest(word, feature.Names()))
		}
		set = set.With(f)
	}
	return set, nil
}

func suggest(word string, words []string) string {
	return cmp.Or(spelling.Hint(word, words), "; use one of "+strings.Join(words, ", "))
}
