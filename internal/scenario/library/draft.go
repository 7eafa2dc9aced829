package library

import (
	"slices"
	"strings"
)

// line is an operation in its canonical text, cut into words as far as edits need.
type line struct {
	verb string
	name string // a job, a client or a node
	node string // such as "@n2", or empty
	rest string // SQL or a phase
}

func (l line) String() string {
	return strings.TrimSpace(l.verb + " " + l.name + l.node + " " + l.rest)
}

func (l line) namesJob() bool {
	return l.name != "" && l.verb != "exec" && l.verb != "lag" && l.verb != "sync"
}

// draft is a scenario that is being edited. Its tables and their first rows stay, so the server still accepts its setup.
type draft struct {
	setup []string
	lines []line
	// submitted counts the jobs that edits have added.
	submitted int
	choices
}

func newDraft(text string) *draft {
	d := &draft{}
	for text := range strings.Lines(text) {
		text = strings.TrimSuffix(text, "\n")
		var l line
		if l.verb, l.rest, _ = strings.Cut(text, " "); l.verb == "setup" {
			d.setup = append(d.setup, text)
			continue
		}
		l.name, l.rest, _ = strings.Cut(l.rest, " ")
		if at := strings.IndexByte(l.name, '@'); at >= 0 {
			l.name, l.node = l.name[:at], l.name[at:]
		}
		d.lines = append(d.lines, l)
	}
	return d
}

// text leaves out the lines of a job that stand before its submit.
func (d *draft) text() string {
	var b strings.Builder
	for _, setup := range d.setup {
		b.WriteString(setup + "\n")
	}
	submitted := map[string]bool{}
	for _, l := range d.lines {
		if l.verb == "submit" {
			submitted[l.name] = true
		}
		if !l.namesJob() || submitted[l.name] {
			b.WriteString(l.String() + "\n")
		}
	}
	return b.String()
}

// find chooses a line with one of these verbs. It reports false if there is none.
func (d *draft) find(verbs ...string) (at int, ok bool) {
	var found []int
	for i, l := range d.lines {
		if slices.Contains(verbs, l.verb) {
			found = append(found, i)
		}
	}
	if found == nil {
		return 0, false
	}
	return oneOf(&d.choices, found...), true
}

// insert puts lines before the one at that place, or at the nearer end, and returns the place after them.
func (d *draft) insert(at int, lines ...line) int {
	at = min(max(at, 0), len(d.lines))
	d.lines = slices.Insert(d.lines, at, lines...)
	return at + len(lines)
}

// remove takes out a line and returns it.
func (d *draft) remove(at int) line {
	l := d.lines[at]
	d.lines = slices.Delete(d.lines, at, at+1)
	return l
}
