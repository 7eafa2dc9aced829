package shrink

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// rough is what a rough search remembers, so as to skip the trials that will most likely fail.
type rough struct {
	worth func(best, variant *script.Script) bool
	// failed holds the edits that were tried in vain, and needed the lines of those that only removed lines.
	failed map[string]bool
	needed [][]int
}

func (r *rough) skips(best, variant *script.Script) bool {
	e := editOf(best, variant)
	// One line more may be the other of a pair.
	exceeds := func(lines []int) bool {
		kept := slices.ContainsFunc(lines, func(line int) bool { return !slices.Contains(e.removed, line) })
		return !kept && (e.changes != "" || len(e.removed) > len(lines)+1)
	}
	return r.failed[fmt.Sprint(e)] || slices.ContainsFunc(r.needed, exceeds) || !r.worth(best, variant)
}

func (r *rough) noteFailure(best, variant *script.Script) {
	e := editOf(best, variant)
	if r.failed[fmt.Sprint(e)] = true; e.changes == "" && e.removed != nil {
		r.needed = append(r.needed, e.removed)
	}
}

// edit is what makes one scenario of another: the lines that go, and the
// words that the others lose and gain. Edits elsewhere leave it as it is.
type edit struct {
	removed []int
	changes string
}

func editOf(from, to *script.Script) (e edit) {
	was, now := wordsByLine(from), wordsByLine(to)
	for _, line := range slices.Sorted(maps.Keys(was)) {
		if now[line] == nil {
			e.removed = append(e.removed, line)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(now)) {
		if lost, gained := trace.Subtract(was[line], now[line]), trace.Subtract(now[line], was[line]); lost != nil || gained != nil {
			e.changes += fmt.Sprintln(line, lost, gained)
		}
	}
	return e
}

func wordsByLine(s *script.Script) map[int][]string {
	byLine := map[int][]string{}
	for _, op := range s.Ops {
		byLine[op.Line] = append(byLine[op.Line], wordsOf(op)...)
	}
	return byLine
}

func wordsOf(op script.Op) []string {
	return strings.FieldsFunc(op.String(), func(r rune) bool { return strings.ContainsRune(" ,()", r) })
}
