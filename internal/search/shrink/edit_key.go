package shrink

import (
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// editKey names the edit that makes one scenario of another: the lines that go, and
// the words that the others lose and gain. Edits elsewhere leave it as it is.
func editKey(from, to *script.Script) string {
	left := map[int][]string{}
	for _, op := range to.Ops {
		left[op.Line] = append(left[op.Line], wordsOf(op)...)
	}
	var key strings.Builder
	for _, op := range from.Ops {
		now, stays := left[op.Line]
		if delete(left, op.Line); !stays {
			fmt.Fprintln(&key, op.Line)
			continue
		}
		was := wordsOf(op)
		if lost, gained := trace.Subtract(was, now), trace.Subtract(now, was); lost != nil || gained != nil {
			fmt.Fprintln(&key, op.Line, lost, gained)
		}
	}
	fmt.Fprint(&key, left)
	return key.String()
}

func wordsOf(op script.Op) []string {
	return strings.FieldsFunc(op.String(), func(r rune) bool { return strings.ContainsRune(" ,()", r) })
}
