package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

const (
	mostDiffering = 100
	mostEqual     = 12
)

// comparison sets two sides next to each other, with equal rows on one line.
// Want has no name if the evidence is rows that should not be there at all.
type comparison struct {
	Want, Got oracle.Side
	Pairs     []pair
	// These count what Pairs leaves out.
	MoreDiffering, MoreEqual int
}

// pair is a row, and the sides that have it.
type pair struct {
	Row       string
	Want, Got bool
}

// compare returns nil for a finding whose evidence is not rows.
func compare(f oracle.Finding) *comparison {
	if f.Want.Name == "" && f.Got.Name == "" {
		return nil
	}
	c := &comparison{Want: f.Want, Got: f.Got}
	// What differs is the oracle's to say: it knows of collations, and of results that may go either way.
	var differing []pair
	for _, row := range f.Want.Only {
		differing = append(differing, pair{Row: row, Want: true})
	}
	for _, row := range f.Got.Only {
		differing = append(differing, pair{Row: row, Got: true})
	}
	var equal []pair
	for _, row := range trace.Subtract(f.Want.Rows, f.Want.Only) {
		equal = append(equal, pair{row, true, true})
	}
	c.MoreDiffering, c.MoreEqual = max(0, len(differing)-mostDiffering), max(0, len(equal)-mostEqual)
	slices.SortStableFunc(differing, byFirstValue)
	slices.SortStableFunc(equal, byFirstValue)
	c.Pairs = slices.Concat(differing[:len(differing)-c.MoreDiffering], equal[:len(equal)-c.MoreEqual])
	slices.SortStableFunc(c.Pairs, byFirstValue)
	return c
}

// byFirstValue puts (9, …) before (10, …).
func byFirstValue(a, b pair) int {
	first := func(row string) float64 {
		value, _, _ := strings.Cut(strings.Trim(row, "()"), ",")
		n, _ := strconv.ParseFloat(value, 64)
		return n
	}
	return cmp.Or(cmp.Compare(first(a.Row), first(b.Row)), cmp.Compare(a.Row, b.Row))
}
