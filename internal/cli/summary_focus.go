package cli

import (
	"fmt"
	"io"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// printFocus shows, for each feature of the focus, which phases met which writes.
func printFocus(w io.Writer, focus *rundir.Focus) {
	for _, f := range focus.Features.List() {
		if focus.Scenarios[f] == 0 {
			fmt.Fprintf(w, "\nFocus on %s: never reached.\n", f)
			continue
		}
		fmt.Fprintf(w, "\nFocus on %s, in %s:", f, printable.Plural(focus.Scenarios[f], "scenario"))
		printReach(w, focus.Reach[f])
		if gaps := focus.Reach[f].Gaps(); gaps != nil {
			fmt.Fprintf(w, "Never reached:\n%s", wrapped(gaps))
		} else {
			fmt.Fprintln(w, "Each phase met each kind of write.")
		}
	}
}

// focusLine is the focus in the JSON of a run.
type focusLine struct {
	*rundir.Focus
	MetShare  float64                      `json:"met_share"`
	Unreached map[feature.Feature][]string `json:"never_reached"`
}

func newFocusLine(focus *rundir.Focus) *focusLine {
	if focus == nil {
		return nil
	}
	line := &focusLine{focus, rounded(focus.MetShare()), map[feature.Feature][]string{}}
	for f, reach := range focus.Reach {
		line.Unreached[f] = append([]string{}, reach.Gaps()...)
	}
	return line
}
