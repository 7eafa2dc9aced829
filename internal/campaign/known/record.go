package known

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
)

// quoteMark starts each line of a reproducer.
const quoteMark = "|"

// record is a bug whose lines are being read.
type record struct {
	*Bug
	line int
	// reproducer holds the lines so far of the one that opened at reproducerLine, if that is not 0.
	reproducer     []string
	reproducerLine int
}

func (p *parser) openRecord(name string) error {
	if err := p.closeRecord(); err != nil {
		return err
	}
	if name == "" {
		return errors.New("the bug has no name")
	}
	p.record, p.seen = &record{Bug: &Bug{Name: name}, line: p.at}, nil
	return nil
}

func (p *parser) closeRecord() error {
	r := p.record
	if r == nil {
		return nil
	}
	if len(p.entries.of(r.Bug)) == 0 {
		p.at = r.line
		return fmt.Errorf(`the bug %.60q has no "signature:" line, so it can never match`, r.Name)
	}
	for i := range p.entries {
		if e := &p.entries[i]; e.Bug == r.Bug {
			e.Title, e.Link = r.Title, r.Link
		}
	}
	p.record, p.seen = nil, nil
	return nil
}

func (p *parser) setOnRecord(key, value string) error {
	r := p.record
	switch {
	case r == nil:
		return fmt.Errorf(`%q comes before the first "bug:" line, which opens a record`, key)
	case key == "seed":
		return r.addSeed(value)
	case key == "reproducer" && value != "" && value[0] != '#':
		return fmt.Errorf(`a reproducer goes on the lines below "reproducer:", each after a %q`, quoteMark)
	case key == "reproducer":
		r.reproducer, r.reproducerLine = nil, p.at
	case key == "title" && r.Title == "":
		r.Title = value
	case key == "link" && r.Link == "":
		r.Link = value
	default:
		return fmt.Errorf(`a second %q for the bug %.60q; each bug opens with its "bug:" line`, key, r.Name)
	}
	return nil
}

func (r *record) addSeed(name string) error {
	name = strings.Trim(remark.ReplaceAllString(name, ""), quotes+" ")
	name = strings.TrimPrefix(name, "corpus/seeds/") // as the manual links to it
	var names []string
	for _, seed := range corpus.Seeds() {
		bare := strings.TrimSuffix(seed.Name(), path.Ext(seed.Name()))
		if names = append(names, bare); name == bare || name == seed.Name() {
			r.Reproducers = append(r.Reproducers, opaque.Unwrap(seed))
			return nil
		}
	}
	return fmt.Errorf("ddlfuzz has no seed %.60q%s", name, spelling.Hint(name, names))
}

func (p *parser) quoted(line string) error {
	if p.record == nil || p.record.reproducerLine == 0 {
		return fmt.Errorf(`a line that starts with %q belongs below a bug's "reproducer:" line`, quoteMark)
	}
	p.record.reproducer = append(p.record.reproducer, strings.TrimPrefix(line, " "))
	return nil
}

func (p *parser) closeReproducer() error {
	r := p.record
	if r == nil || r.reproducerLine == 0 {
		return nil
	}
	s, err := scriptparse.File("reproducer", []byte(strings.Join(slices.Concat(r.reproducer, []string{""}), "\n")))
	if err == nil && len(s.Ops) == 0 {
		err = fmt.Errorf("the reproducer is empty; each of its lines starts with %q", quoteMark)
	}
	if err != nil {
		p.at = r.reproducerLine
		return err
	}
	r.Reproducers, r.reproducerLine = append(r.Reproducers, s), 0
	return nil
}
