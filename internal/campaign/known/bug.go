package known

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// Bug is the record of one known bug. The entries that point to it are the ways in which it shows.
type Bug struct {
	Name, Title, Link string
	// Reproducers tell whether a build has the bug. With none, every build is taken to.
	Reproducers []*script.Script
}

// Bugs returns the records in the list, in order.
func (l List) Bugs() (bugs []*Bug) {
	for _, e := range l {
		if e.Bug != nil && !slices.Contains(bugs, e.Bug) {
			bugs = append(bugs, e.Bug)
		}
	}
	return bugs
}

func (l List) of(b *Bug) List {
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return e.Bug != b })
}

// Key changes whenever a retest of b might, so that an old one is not trusted.
func (l List) Key(b *Bug) string {
	sum := sha256.Sum256([]byte(l.evidence(b)))
	return fmt.Sprintf("%x", sum[:8])
}

// evidence returns b's reproducers and entries as a file holds them.
func (l List) evidence(b *Bug) string {
	var text strings.Builder
	for _, s := range b.Reproducers {
		text.WriteString("reproducer:\n")
		for line := range strings.Lines((&script.Script{Ops: s.Ops}).String()) {
			text.WriteString(quoteMark + " " + line)
		}
	}
	for _, e := range l.of(b) {
		text.WriteString(Entry{Signature: e.Signature, Needs: e.Needs, Without: e.Without}.String())
	}
	return text.String()
}

// Record returns b's lines as a file holds them.
func (l List) Record(b *Bug) string {
	return keyLines([2]string{"bug", b.Name}, [2]string{"title", b.Title}, [2]string{"link", b.Link}) + l.evidence(b)
}

func keyLines(lines ...[2]string) string {
	var b strings.Builder
	for _, line := range lines {
		if value := printable.OneLine(line[1]); value != "" {
			b.WriteString(line[0] + ": " + value + "\n")
		}
	}
	return b.String()
}
