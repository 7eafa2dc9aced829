package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// printComparison is the summary of a campaign with a baseline. What matters most comes last, where a terminal shows it.
func printComparison(w io.Writer, outcome *campaign.Outcome, dir, baselineWord, targetWord string) {
	changes := outcome.Run.Changes()
	printCoverage(w, outcome)
	if len(changes.Older) > 0 {
		fmt.Fprintln(w, "\nOlder findings, which fail on the baseline too:")
	}
	for _, f := range changes.Older {
		fmt.Fprintf(w, "  %s: %s (%s)\n    %s\n", f.Kind, printable.Text(f.Title), printable.Plural(f.Hits, "hit"), f.File(dir))
	}
	printSeeds(w, "Seeds that this build has fixed", changes.Fixed)
	printSeeds(w, "Seeds that fail on the baseline, and are not confirmed as fixed", changes.Unconfirmed)
	if changes.UnrunSeeds > 0 {
		fmt.Fprintf(w, "\n%s could not be run on the baseline, and so can show no fix.\n", printable.Plural(changes.UnrunSeeds, "seed"))
	}
	if len(changes.Undecided) > 0 {
		fmt.Fprintln(w, "\nUndecided findings, each of which may be a regression:")
	}
	for _, f := range changes.Undecided {
		printFinding(w, f, dir, false)
	}
	if len(changes.Regressions) > 0 {
		fmt.Fprintln(w, "\nRegressions:")
	}
	for _, f := range changes.Regressions {
		printFinding(w, f, dir, len(changes.Regressions) <= mostShownInFull)
	}
	fmt.Fprintln(w)
	open := slices.Concat(changes.Regressions, changes.Undecided)
	if slices.ContainsFunc(open, func(f *rundir.Finding) bool {
		return f.Status == rundir.Untriaged || f.Rough || f.Baseline.Is(baseline.Suspected)
	}) {
		fmt.Fprintln(w, "Triage is not finished. The same command with --triage-only finishes it.")
	}
	if outcome.WhyInconclusive != "" {
		fmt.Fprintf(w, "Inconclusive: %s\n", printable.Text(outcome.WhyInconclusive))
	}
	fmt.Fprintf(w, "Against the baseline: %s.\n", changes.Counts)
	if len(open) > 0 {
		fmt.Fprintf(w, "Next:\n  ddlfuzz report %s\n  ddlfuzz replay --count 10 --target %s --target %s %s\n",
			printable.ShellWord(dir), baselineWord, targetWord, printable.ShellWord(open[0].File(dir)))
	}
}

func printSeeds(w io.Writer, heading string, seeds []rundir.Seed) {
	if len(seeds) > 0 {
		fmt.Fprintf(w, "\n%s:\n", heading)
	}
	for _, s := range seeds {
		fmt.Fprintf(w, "  %s\n", printable.Line(strings.TrimSuffix(s.Name+": "+s.Title, ": ")))
		if s.Reason != "" {
			fmt.Fprintf(w, "    %s\n", printable.Line(s.Reason))
		}
	}
}

// baselineLine is the baseline in the JSON of a run.
type baselineLine struct {
	Target  string `json:"target"`
	Version string `json:"version,omitempty"`
	baseline.Counts
	FixedSeeds       []rundir.Seed `json:"fixed_seeds"`
	UnconfirmedSeeds []rundir.Seed `json:"unconfirmed_seeds"`
}

func newBaselineLine(run *rundir.Run) *baselineLine {
	changes := run.Changes()
	if changes == nil {
		return nil
	}
	return &baselineLine{
		run.Baseline.Target, run.Baseline.Engine.Version, changes.Counts,
		append([]rundir.Seed{}, changes.Fixed...), append([]rundir.Seed{}, changes.Unconfirmed...),
	}
}

// comparisonOf returns what the JSON says of a finding and the baseline. There, one that is only suspected is undecided.
func comparisonOf(run *rundir.Run, f *rundir.Finding) (regression *bool, comparison *baseline.Comparison) {
	if run.Baseline == nil {
		return nil, nil
	}
	is, comparison := f.Baseline.Is(baseline.Regression), f.Baseline
	if comparison == nil || comparison.Is(baseline.Suspected) {
		comparison = &baseline.Comparison{Verdict: baseline.Undecided, Reason: comparison.Explain()}
	}
	return &is, comparison
}
