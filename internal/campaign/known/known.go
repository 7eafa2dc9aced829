// Package known reads and extends lists of findings that are already reported,
// so that they do not fail a run. docs/campaigns.md describes the file.
package known

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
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
	// Bug is the record that the entry is part of, and whose link and title it has. An entry without one holds for every build.
	Bug *Bug
}

// Name is what a finding that matches e calls its bug.
func (e Entry) Name() string {
	if e.Bug != nil {
		return e.Bug.Name
	}
	return cmp.Or(e.Title, e.Link, e.Signature)
}

// List holds entries in the order of their files.
type List []Entry

// Features returns the features of a minimized scenario that tell bugs apart.
// Nearly every scenario reads and writes rows, so the plain statements and their values do not.
func Features(minimized *script.Script) feature.Set {
	return minimized.Uses().Without(feature.Insert, feature.Update, feature.Delete, feature.Select).Minus(feature.Values())
}

// Match returns the first entry that covers f, whose smallest scenario is minimized.
func (l List) Match(f oracle.Finding, minimized *script.Script) (Entry, bool) {
	left := minimized.Uses()
	return l.first(spellings(f, minimized), left, left)
}

// MayMatch returns the first entry that could cover f once s is minimized. Minimizing
// only takes features away, so a scenario that fails this test is certainly new.
func (l List) MayMatch(f oracle.Finding, s *script.Script) (Entry, bool) {
	return l.first(spellings(f, s), s.Uses(), feature.Set{})
}

// givenError matches the signature of an error that has no cause: who got it, the error, and the job that was running.
var givenError = regexp.MustCompile(`^unexpected-error: (\S+) gives (.*?)(?: during (\S+))?$`)

// spellings returns f's signature, and what it is in older lists. Those call each
// statement outside the subset a statement, and call such a job raw-sql or leave it out.
func spellings(f oracle.Finding, s *script.Script) []string {
	all := []string{printable.OneLine(f.Signature)}
	given := givenError.FindStringSubmatch(all[0])
	spell := func(who, when string) { all = append(all, "unexpected-error: "+who+" gives "+given[2]+when) }
	for _, op := range s.Ops {
		if _, raw := op.SQL.(*ast.Raw); !raw {
			continue
		}
		job := model.JobType(op.SQL)
		if op.Verb == script.Submit {
			all = append(all, strings.ReplaceAll(all[0], job, feature.RawSQL.String()))
		}
		switch {
		case given == nil:
		case op.Verb != script.Submit:
			if given[1] == model.Actor(op.SQL) {
				spell("statement", "")
			}
		case given[1] == job:
			spell("statement", " during "+feature.RawSQL.String())
		case given[3] == job:
			spell(given[1], "")
		}
	}
	return all
}

func (l List) first(signatures []string, atMost, atLeast feature.Set) (Entry, bool) {
	for _, e := range l {
		if atMost.Covers(e.Needs) && atLeast.Intersect(e.Without).Empty() && e.fits(signatures) {
			return e, true
		}
	}
	return Entry{}, false
}

func (e Entry) fits(signatures []string) bool {
	return slices.ContainsFunc(signatures, func(signature string) bool { return matches(e.Signature, signature) })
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

// String returns the lines of the entry by itself, as a file holds them.
func (e Entry) String() string {
	return keyLines([2]string{"signature", e.Signature}, [2]string{"needs", e.Needs.String()}, [2]string{"without", e.Without.String()},
		[2]string{"link", e.Link}, [2]string{"title", e.Title})
}
