package oracle

import (
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// shownRows bounds the rows that a detail lists for each side.
const shownRows = 10

// comparison is two multisets of rows that should have been equal.
type comparison struct{ want, got Side }

func compare(wantName string, want []trace.Row, gotName string, got []trace.Row) comparison {
	c := comparison{Side{Name: wantName, Rows: trace.SortedRows(want)}, Side{Name: gotName, Rows: trace.SortedRows(got)}}
	c.want.Only, c.got.Only = trace.Subtract(c.want.Rows, c.got.Rows), trace.Subtract(c.got.Rows, c.want.Rows)
	return c
}

// shape says how got differs, with no values.
func (c comparison) shape() string {
	switch {
	case len(c.got.Rows) < len(c.want.Rows):
		return "lacks rows"
	case len(c.got.Rows) > len(c.want.Rows):
		return "has extra rows"
	}
	return "has other values"
}

// into adds the comparison to a finding.
func (c comparison) into(f Finding) Finding {
	f.Want, f.Got = c.want, c.got
	lines := []string{f.Detail}
	for _, side := range [...]Side{c.want, c.got} {
		if side.Only == nil {
			continue
		}
		line := "only in " + side.Name + ": " + strings.Join(side.Only[:min(len(side.Only), shownRows)], ", ")
		if more := len(side.Only) - shownRows; more > 0 {
			line += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, line)
	}
	f.Detail = strings.TrimSpace(strings.Join(lines, "\n"))
	return f
}
