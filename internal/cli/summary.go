package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// With more findings than this, the summary lists them without their scenarios.
const mostShownInFull = 3

// mostReasons bounds the reasons that the summary gives for unsupported changes. The JSON has them all.
const mostReasons = 5

func printSummary(w io.Writer, outcome *campaign.Outcome, dir, targetWord string) {
	run, fresh := outcome.Run, outcome.New()
	printCoverage(w, outcome)
	for _, f := range fresh {
		printFinding(w, f, dir, len(fresh) <= mostShownInFull)
	}
	listed, perhaps := matches(run.Findings)
	if len(perhaps) > 0 {
		fmt.Fprintln(w, "\nUntriaged findings, each of which may be a known bug or a new one:")
	}
	for _, f := range perhaps {
		fmt.Fprintf(w, "  %s: %s (%s; like %s)\n    %s\n", f.Kind, printable.Text(f.Title), printable.Plural(f.Hits, "hit"),
			printable.Text(cmp.Or(f.Known.Bug, f.Known.Title)), f.File(dir))
	}
	if len(listed) > 0 {
		fmt.Fprintln(w, "\nKnown findings:")
	}
	for _, f := range listed {
		fmt.Fprintf(w, "  %s: %s (%s) %s\n", f.Kind, printable.Text(cmp.Or(f.Known.Title, f.Title)), printable.Plural(f.Hits, "hit"), printable.Text(f.Known.Link))
	}
	printRetests(w, run.KnownBugs)
	fmt.Fprintln(w)
	if outcome.Pending > 0 || slices.ContainsFunc(run.Findings, func(f *rundir.Finding) bool { return f.Status == rundir.Untriaged }) {
		fmt.Fprintln(w, "Triage is not finished. The same command goes on with it, and with --triage-only does nothing else.")
	} else if slices.ContainsFunc(fresh, func(f *rundir.Finding) bool { return f.Rough }) {
		fmt.Fprintln(w, "Some findings are minimized only roughly. The same command with --triage-only makes them smaller.")
	}
	if outcome.WhyInconclusive != "" {
		fmt.Fprintf(w, "Inconclusive: %s\n", printable.Text(outcome.WhyInconclusive))
	}
	others := fmt.Sprintf("%d known", len(listed))
	if len(perhaps) > 0 {
		others += fmt.Sprintf(", %d untriaged that may be new", len(perhaps))
	}
	switch {
	case len(fresh) > 0:
		fmt.Fprintf(w, "%s, %s. Next:\n  ddlfuzz report %s\n  ddlfuzz replay --target %s %s\n",
			printable.Plural(len(fresh), "new finding"), others, printable.ShellWord(dir), targetWord, printable.ShellWord(fresh[0].File(dir)))
	case outcome.WhyInconclusive == "":
		fmt.Fprintf(w, "No new finding, %s.\n", others)
	}
}

func printCoverage(w io.Writer, outcome *campaign.Outcome) {
	run := outcome.Run
	printFigures(w, outcome)
	switch schema := schemaReport(outcome); {
	case schema != nil:
		printSchemaReport(w, schema)
	case run.Focus != nil:
		report.FocusText(w, run.Focus)
	default:
		report.ReachText(w, run.Reach)
	}
	if run.Schema == "" {
		printFeatures(w, run.MidJobFeatures)
	}
}

// matches returns the findings that are known, and those that only triage can tell from a known bug.
func matches(findings []*rundir.Finding) (listed, perhaps []*rundir.Finding) {
	for _, f := range findings {
		switch {
		case f.Known == nil:
		case f.Status == rundir.Untriaged:
			perhaps = append(perhaps, f)
		default:
			listed = append(listed, f)
		}
	}
	return listed, perhaps
}

// printRetests names the known bugs that this build has fixed, and counts those that could not be tried on it.
func printRetests(w io.Writer, retests []known.Retest) {
	if fixed := inState(retests, known.Fixed); len(fixed) > 0 {
		fmt.Fprintf(w, "\nKnown bugs that are fixed in this build, or came after it (%d of %d):\n", len(fixed), len(retests))
		for _, r := range fixed {
			fmt.Fprintf(w, "  %s\n", printable.Text(strings.TrimSpace(cmp.Or(r.Title, r.Bug)+" "+r.Link)))
		}
	}
	if untested := inState(retests, known.Untested); len(untested) > 0 {
		var reasons rundir.Counts
		for _, r := range untested {
			reasons.Add(r.Reason, 1)
		}
		fmt.Fprintf(w, "\n%s could not be retested here, and so excused nothing:\n", printable.Plural(len(untested), "known bug"))
		for _, reason := range reasons.Commonest(mostReasons) {
			fmt.Fprintf(w, "  %d: %s\n", reasons[reason], printable.Text(reason))
		}
	}
}

func inState(retests []known.Retest, state known.State) []known.Retest {
	return slices.DeleteFunc(slices.Clone(retests), func(r known.Retest) bool { return r.State != state })
}

func printFigures(w io.Writer, outcome *campaign.Outcome) {
	run := outcome.Run
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	row := func(name, format string, args ...any) { fmt.Fprintf(table, name+"\t"+format+"\n", args...) }
	row("target", "%s", printable.Text(run.Describe()))
	if run.Baseline != nil {
		row("baseline", "%s", printable.Text(run.Baseline.Describe()))
	}
	row("scenarios", "%d in %s, %s a second", run.Scenarios, seconds(run.Seconds).Round(100*time.Millisecond), rate(run.Rate()))
	if before := outcome.Before.Scenarios; before > 0 && before < run.Scenarios {
		row("", "%d of them since the run was resumed", run.Scenarios-before)
	}
	if run.Alone > 0 {
		row("", "%d of them alone on their server", run.Alone)
	}
	if run.TriageRuns > 0 {
		row("triage", "%s more, %.0f%% of all", printable.Plural(run.TriageRuns, "run"), 100*float64(run.TriageRuns)/float64(run.TriageRuns+run.Scenarios))
	}
	row("inconclusive", "%d (%.1f%%)", run.Inconclusive, 100*float64(run.Inconclusive)/float64(max(run.Scenarios, 1)))
	for _, reason := range run.Reasons.Commonest(3) {
		row("", "%d: %s", run.Reasons[reason], printable.Text(reason))
	}
	row("DDL jobs", "%d finished, %s a second", run.JobsFinished, rate(run.JobRate()))
	row("not supported", "%s", printable.Plural(run.Unsupported.Total(), "schema change"))
	for _, reason := range run.Unsupported.Commonest(mostReasons) {
		row("", "%d: %s", run.Unsupported[reason], printable.Text(reason))
	}
	row("modelled", "%.1f%% of %s", 100*run.ModelledShare(), printable.Plural(run.Statements, "statement"))
	if run.Judged > 0 {
		row("rows judged", "in %.1f%% of the scenarios", 100*run.RowsJudgedShare())
	}
	for _, check := range selfcheck.Checks() {
		if n := run.JudgedBy[string(check)]; n > 0 {
			row("", "%d: %s", n, check)
		}
	}
	for _, reason := range run.TwinUndecided.Commonest(3) {
		row("", "%d: no verdict from the serial twin: %s", run.TwinUndecided[reason], printable.Text(reason))
	}
	row("mid-job DML", "%.1f%% of %s changed a row while a job was mid-way", 100*run.MidJobShare(), printable.Plural(run.Writes, "write"))
	if run.Focus != nil {
		row("focus", "%s: %s", run.Focus.Features, run.Focus.Describe())
	}
	row("coverage", "%s", printable.Plural(run.Coverage, "tuple"))
	row("ddlfuzz itself", "%.1f s of CPU, %d MB at the peak", run.CPUSeconds, run.PeakMemory/1e6)
	_ = table.Flush()
}

func rate(perSecond float64) string {
	if perSecond >= 100 {
		return fmt.Sprintf("%.0f", perSecond)
	}
	return fmt.Sprintf("%.1f", perSecond)
}

func printFeatures(w io.Writer, counts rundir.FeatureCounts) {
	var reached []string
	for _, f := range slices.Sorted(maps.Keys(counts)) {
		if counts[f] > 0 {
			reached = append(reached, fmt.Sprintf("%s %d", f, counts[f]))
		}
	}
	if len(reached) == 0 {
		return
	}
	fmt.Fprintf(w, "\nScenarios with each feature in the middle of a job:\n%s", printable.Wrapped(reached))
	if never := counts.Unreached(); !never.Empty() {
		fmt.Fprintf(w, "Never in the middle of a job:\n%s", printable.Wrapped(strings.Split(never.String(), ", ")))
	}
}

func printFinding(w io.Writer, f *rundir.Finding, dir string, inFull bool) {
	fmt.Fprintf(w, "\n%s: %s\n", f.Kind, printable.Text(f.Title))
	if inFull {
		printEvidence(w, f.Finding)
	}
	fmt.Fprintf(w, "  %s; %s; %s, the first at %s\n", operations(f.Scenario), f.Repeatability(),
		printable.Plural(f.Hits, "hit"), seconds(f.FirstSeenSeconds).Round(100*time.Millisecond))
	if f.Baseline != nil {
		fmt.Fprintf(w, "  %s\n", printable.Line(f.Baseline.Explain()))
	}
	if f.Known != nil {
		fmt.Fprintf(w, "  like the known bug %s\n", printable.Line(strings.TrimSpace(cmp.Or(f.Known.Bug, f.Known.Title)+" "+f.Known.Link)))
	}
	if f.Rough {
		fmt.Fprintf(w, "  minimized roughly; has: %s\n", f.Features)
	} else if f.Status == rundir.Minimized && !f.Features.Empty() {
		fmt.Fprintf(w, "  needs: %s\n", f.Features)
	}
	fmt.Fprintf(w, "  %s\n", f.File(dir))
	if len(f.Variants) > 0 {
		fmt.Fprintf(w, "  and %s in %s\n", printable.Plural(len(f.Variants), "variant"), rundir.VariantsOf(dir))
	}
	if inFull && f.Status == rundir.Minimized {
		fmt.Fprint(w, "\n", printable.Indent(f.Scenario.String()))
	}
}

// printUnsaved prints the findings that the disk had no room for.
func printUnsaved(w io.Writer, dir string, run *rundir.Run) {
	for _, f := range run.Findings {
		if _, err := os.Stat(f.File(dir)); err != nil {
			fmt.Fprintf(w, "%s could not be saved, so here it is:\n%s", f.File(dir), printable.Indent(f.Scenario.String()))
		}
	}
}
