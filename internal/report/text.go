package report

import (
	"fmt"
	"io"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// ReachText writes the table of writes by phase, for a terminal.
func ReachText(w io.Writer, reach rundir.Reach) {
	if len(reach) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%-14s", "phase by DML")
	width := func(kind feature.Feature) int { return max(len(kind.String()), 7) + 2 }
	for _, kind := range reach.Kinds() {
		fmt.Fprintf(w, "%*s", width(kind), kind)
	}
	for _, phase := range reach.Phases() {
		fmt.Fprintf(w, "\n%-14s", phase)
		for _, kind := range reach.Kinds() {
			fmt.Fprintf(w, " %*d", width(kind)-1, reach[phase][kind])
		}
	}
	fmt.Fprintln(w)
}

// FocusText writes, for each feature of the focus, which phases met which writes.
func FocusText(w io.Writer, focus *rundir.Focus) {
	for _, f := range focus.Features.List() {
		if focus.Scenarios[f] == 0 {
			fmt.Fprintf(w, "\nFocus on %s: never reached.\n", f)
			continue
		}
		fmt.Fprintf(w, "\nFocus on %s, in %s:", f, printable.Plural(focus.Scenarios[f], "scenario"))
		ReachText(w, focus.Reach[f])
		if gaps := focus.Reach[f].Gaps(); gaps != nil {
			fmt.Fprintf(w, "Never reached:\n%s", printable.Wrapped(gaps))
		} else {
			fmt.Fprintln(w, "Each phase met each kind of write.")
		}
	}
}
