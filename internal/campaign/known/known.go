// Package known reads and extends lists of findings that are already reported,
// so that they do not fail a run. docs/campaigns.md describes the file.
package known

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Entry describes one way in which a known bug shows.
type Entry struct {
	// Signature is the finding's. A * stands for any text.
	Signature string
	// Needs must all be left after minimizing, and none of Without may be.
	Needs, Without feature.Set
	Link, Title    string
}

// List holds entries in the order of their files.
type List []Entry

// Features returns the features of a minimized scenario that tell bugs apart.
// Nearly every scenario reads and writes rows, so the plain statements do not.
func Features(minimized *script.Script) feature.Set {
	return minimized.Needs().Without(feature.Insert, feature.Update, feature.Delete, feature.Select)
}

// Match returns the first entry that covers f, whose smallest scenario is minimized.
func (l List) Match(f oracle.Finding, minimized *script.Script) (Entry, bool) {
	left := minimized.Needs()
	return l.first(f, left, left)
}

// MayMatch returns the first entry that could cover f once s is minimized. Minimizing
// only takes features away, so a scenario that fails this test is certainly new.
func (l List) MayMatch(f oracle.Finding, s *script.Script) (Entry, bool) {
	return l.first(f, s.Needs(), feature.Set{})
}

func (l List) first(f oracle.Finding, atMost, atLeast feature.Set) (Entry, bool) {
	signature := printable.OneLine(f.Signature)
	for _, e := range l {
		if atMost.Covers(e.Needs) && atLeast.Intersect(e.Without).Empty() && matches(e.Signature, signature) {
			return e, true
		}
	}
	return Entry{}, false
}

// matches is not path.Match, since a signature is free text that may hold / [ ? and \.
func matches(pattern, text string) bool {
	pieces := strings.Split(strings.ToLower(pattern), "*")
	text, ok := strings.CutPrefix(strings.ToLower(text), pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[len(pieces)-1])
}

// String returns the entry's lines as a file holds them.
func (e Entry) String() string {
	var b strings.Builder
	for _, line := range [][2]string{
		{"signature", e.Signature}, {"needs", e.Needs.String()}, {"without", e.Without.String()},
		{"link", e.Link}, {"title", e.Title},
	} {
		if value := printable.OneLine(line[1]); value != "" {
			b.WriteString(line[0] + ": " + value + "\n")
		}
	}
	return b.String()
}
