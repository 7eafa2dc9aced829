package fuzz

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Campaign is "ddlfuzz run" for a target that is made in Go. It goes on after a
// finding, and minimizes and groups what it finds. The fields stand for that
// command's flags.
type Campaign struct {
	// Dir is the run folder, which a later Run resumes and "ddlfuzz report" reads. It is required.
	Dir string
	// The first of these to be spent ends the campaign. With neither, it ends with its context.
	Duration  time.Duration
	Scenarios int64

	// Seed chooses the stream of scenarios. Lanes race, so it does not fix the whole run.
	Seed        uint64
	NoSeeds     bool
	StopOnFirst bool
	// Known names lists of known findings, as DDLFUZZ_KNOWN does.
	Known string
	// Focus and Without name features, as "ddlfuzz features" lists them. If nil, they are read from DDLFUZZ_FOCUS and DDLFUZZ_WITHOUT.
	Focus, Without []string
	// Baseline, if set, is an earlier build. Run then returns only the regressions. The caller closes it.
	Baseline *target.Target
	// Log, if set, hears of each finding as it is made, and at the end of what the focus has reached.
	Log *slog.Logger
}

// SavedFinding is a finding of a campaign, and the file of its scenario.
type SavedFinding struct {
	oracle.Finding
	File string
}

// Run fuzzes t, and returns the folder's findings that are not known. It leaves
// out one that awaits triage and may yet prove to be a known bug. An error
// means that the lack of a finding proves nothing: the campaign could not go on,
// reached nothing, or could not tell whether a finding is a regression.
// Findings may come with it.
func (c Campaign) Run(ctx context.Context, t *target.Target) ([]SavedFinding, error) {
	if c.Dir == "" || c.Duration < 0 || c.Scenarios < 0 {
		return nil, errors.New("a fuzz.Campaign needs a Dir, and a Duration and Scenarios that are not negative")
	}
	list, err := known.Load(c.Known)
	if err != nil {
		return nil, err
	}
	focus, without, err := campaign.ReadFeatures(c.Focus, c.Without)
	if err != nil {
		return nil, err
	}
	var baseline *campaign.Baseline
	if c.Baseline != nil {
		baseline = &campaign.Baseline{Target: c.Baseline}
	}
	folder, err := rundir.Open(c.Dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	outcome, err := campaign.Run(ctx, folder, campaign.Config{
		Target: t, Duration: c.Duration, Scenarios: c.Scenarios, Seed: c.Seed,
		NoSeeds: c.NoSeeds, StopOnFirst: c.StopOnFirst, Known: list, Log: c.Log,
		Focus: focus, Without: without, Baseline: baseline,
	})
	if outcome == nil {
		return nil, err
	}
	if outcome.Run.Focus != nil && c.Log != nil {
		c.Log.Info(focusSummary(outcome.Run.Focus))
	}
	var findings []SavedFinding
	for _, f := range outcome.New() {
		findings = append(findings, SavedFinding{Finding: f.Finding, File: f.File(c.Dir)})
	}
	if err == nil && outcome.WhyInconclusive != "" {
		err = errors.New(outcome.WhyInconclusive)
	}
	return findings, err
}

// focusSummary says which phases met which writes, and what was never reached.
func focusSummary(focus *rundir.Focus) string {
	var b strings.Builder
	fmt.Fprintf(&b, "focus on %s: %s\n", focus.Features, focus.Describe())
	report.FocusText(&b, focus)
	return b.String()
}
