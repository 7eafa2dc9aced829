package plain

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// Wrong is the statement that shows a finding, in SQL's terms.
type Wrong struct {
	Step           int // from 1
	Statement      string
	Expected, Came string
}

// Wrong returns what went wrong, or nil if nothing did.
func (p *Plan) Wrong() *Wrong {
	if s := p.Bug(); s != nil {
		return &Wrong{len(p.steps), s.SQL.String(), expected(s), came(s)}
	}
	return nil
}

// expected words an assertion.
func expected(s *repro.Step) string {
	want, text := s.Want, "no error"
	switch want.Kind {
	case repro.Succeeds:
	case repro.Fails:
		if text = "an error"; want.Code != 0 {
			text = fmt.Sprint("ERROR ", want.Code)
		}
	case repro.AvoidsError:
		text = fmt.Sprint("no ERROR ", want.Code)
	case repro.ReturnsRows:
		text = rowsText(want.Rows)
	case repro.ReturnsCount:
		text = printable.Plural(int(want.Count), "row")
	case repro.Affects:
		text = printable.Plural(int(want.Count), "row") + " affected"
	case repro.SameRows:
		if text = "the same rows as from " + want.As.SQL.String(); want.As.Came != nil {
			text = rowsText(want.As.Came.Rows) + ", as from the read with no index"
		}
	case repro.Shows:
		var parts []string
		for _, line := range want.Has {
			parts = append(parts, "with "+strconv.Quote(strings.TrimSpace(line)))
		}
		for _, line := range want.Lacks {
			parts = append(parts, "without "+strconv.Quote(strings.TrimSpace(line)))
		}
		if text = "a definition " + strings.Join(parts, ", "); len(want.Has) == 0 && strings.Contains(text, `\n`) {
			text = "another definition"
		}
	case repro.Ends:
		text = "the statement returns, since nothing holds its job"
	case repro.NoPanic:
		text = "the server is still up"
	}
	if want.Why != "" {
		text += ", since " + want.Why
	}
	return text
}

// came words the result that broke an assertion. A definition keeps its lines.
func came(s *repro.Step) string {
	switch got, want := s.Came, s.Want; {
	case got == nil:
		return cmp.Or(want.Instead, "something else")
	case got.Err != nil:
		return errorText(got.Err)
	case want.Kind == repro.Fails:
		return "it succeeds"
	case want.Kind == repro.Affects:
		return printable.Plural(int(got.Affected), "row") + " affected"
	case want.Kind == repro.Shows && len(got.Rows) == 1:
		return got.Rows[0][len(got.Rows[0])-1].Text
	case want.As != nil && want.As.Came != nil:
		return rowsText(got.Rows) + difference(want.As.Came.Rows, got.Rows)
	}
	return rowsText(s.Came.Rows) + difference(s.Want.Rows, s.Came.Rows)
}

// difference names the rows that differ, where there are too many to see that at a glance.
func difference(want, got []trace.Row) (text string) {
	const few = 3
	if len(want) <= few || len(got) <= few {
		return ""
	}
	a, b := trace.SortedRows(want), trace.SortedRows(got)
	for i, rows := range [...][]string{trace.Subtract(a, b), trace.Subtract(b, a)} {
		if len(rows) > 0 {
			text += "\n" + [...]string{"missing: ", "extra: "}[i] + strings.Join(rows[:min(len(rows), shownRows)], ", ")
		}
	}
	return text
}
