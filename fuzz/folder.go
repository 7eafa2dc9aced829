package fuzz

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

const (
	outVariable = "DDLFUZZ_OUT"
	// workerOutVariable tells the workers where to make their own run folders, which the coordinator merges.
	workerOutVariable = "DDLFUZZ_WORKER_OUT"
	workersFolder     = "workers"

	// As in a campaign, triage goes on for half the length of the fuzzing, within these bounds.
	minTriage, maxTriage = 20 * time.Second, 2 * time.Minute
)

// recordIn makes a worker save its runs and findings, in a folder of its own under dir.
func (h *harness) recordIn(f *testing.F, dir string) error {
	folder, err := rundir.Open(filepath.Join(dir, strconv.Itoa(os.Getpid())))
	if err != nil {
		return err
	}
	f.Cleanup(func() { _ = folder.Close() })
	if h.recorder, err = campaign.NewRecorder(folder, h.target, noSeeds()); err != nil {
		return err
	}
	f.Cleanup(func() { _ = h.recorder.Save() }) // only the last second's figures are at stake
	return nil
}

// collectFindings has the workers go on past each finding. What it returns is for when they have ended.
func collectFindings(f *testing.F, open opener, dir string) (after func()) {
	f.Helper()
	folder := openFolder(f, dir)
	f.Setenv(workerOutVariable, filepath.Join(folder.Path(), workersFolder))
	began := time.Now()
	return func() {
		f.Helper()
		if err := mergeWorkers(folder); err != nil {
			f.Fatalf("%s: %v", outVariable, err)
		}
		if folder.Run != nil { // or else no worker could start, and Go has said why
			triage(f, open, folder, min(max(time.Since(began)/2, minTriage), maxTriage))
		}
	}
}

// resumeTriage goes on with the triage of a run folder, for as long as -timeout allows.
func resumeTriage(f *testing.F, open opener, dir string) {
	f.Helper()
	if _, err := os.Stat(filepath.Join(dir, workersFolder)); err != nil && !rundir.Is(dir) {
		f.Fatalf("%s: %s is not a run folder, so there is nothing to triage; pass -fuzz to begin one%s", outVariable, dir, relativeHint(err))
	}
	timeout, _ := time.ParseDuration(testFlag("timeout"))
	triage(f, open, openFolder(f, dir), timeout*3/4)
}

// openFolder locks the run folder until f ends, and takes in what the workers of a killed run have left.
func openFolder(f *testing.F, dir string) *rundir.Folder {
	f.Helper()
	dir, err := filepath.Abs(dir)
	var folder *rundir.Folder
	if err == nil {
		folder, err = rundir.Open(dir)
	}
	if err == nil {
		f.Cleanup(func() { _ = folder.Close() })
		folder.Attachments = report.Attachments()
		err = mergeWorkers(folder)
	}
	if err != nil {
		f.Fatalf("%s: %v", outVariable, err)
	}
	return folder
}

// mergeWorkers moves what the workers have saved into the run folder.
func mergeWorkers(folder *rundir.Folder) error {
	parent := filepath.Join(folder.Path(), workersFolder)
	entries, _ := os.ReadDir(parent) // there is none before the first worker
	earlier := folder.Run
	var earlierSeconds, seconds float64
	if earlier != nil {
		earlierSeconds = earlier.Seconds
	}
	for _, entry := range entries {
		dir := filepath.Join(parent, entry.Name())
		run, err := rundir.Load(dir)
		if errors.Is(err, rundir.ErrNoRun) {
			continue
		} else if err != nil {
			return err
		}
		if _, err := folder.Begin(run.Subject); err != nil {
			return err
		}
		if err := campaign.Merge(folder, dir); err != nil {
			return err
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		seconds = max(seconds, run.Seconds)
	}
	_ = os.Remove(parent) // it stays if it holds anything else
	if earlier == nil || folder.Run != earlier {
		return nil
	}
	// A merge takes campaigns to have run side by side, but these came after the earlier ones.
	folder.Run.Seconds = earlierSeconds + seconds
	folder.Run.TakeSample()
	return folder.Save()
}

// triage minimizes and groups the folder's findings, and fails f if one is not known. A limit of zero is none.
func triage(f *testing.F, open opener, folder *rundir.Folder, limit time.Duration) {
	f.Helper()
	h, err := open()
	if err != nil {
		f.Fatalf("%s is not triaged: %v", folder.Path(), err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	fmt.Fprintf(os.Stderr, "ddlfuzz: triaging %s; Ctrl-C leaves the rest for later\n", printable.Text(folder.Path()))
	outcome, err := campaign.Run(ctx, folder, campaign.Config{Target: h.target, TriageOnly: true, Duration: limit, Known: h.known.List})
	if err != nil {
		f.Errorf("triaging %s: %v", folder.Path(), err)
	}
	if outcome == nil {
		return
	}
	summary, sound := summarize(outcome, folder.Path(), f.Name())
	if sound {
		fmt.Fprint(os.Stderr, summary) // a test's log is shown only if it fails
	} else {
		f.Error(summary)
	}
}

// summarize lists the findings. sound is true if the run tested something, and all that it found is known.
func summarize(outcome *campaign.Outcome, dir, test string) (summary string, sound bool) {
	run, fresh := outcome.Run, outcome.New()
	var b strings.Builder
	fmt.Fprintf(&b, "%s in %.0f s, %d inconclusive: %s, and %d known\n", printable.Plural(run.Scenarios, "scenario"), run.Seconds,
		run.Inconclusive, printable.Plural(len(fresh), "new finding"), len(run.Findings)-len(fresh))
	unfinished := outcome.Pending > 0
	for _, finding := range run.Findings {
		unfinished = unfinished || finding.Status == rundir.Untriaged
	}
	for _, finding := range fresh {
		fmt.Fprintf(&b, "\n%s: %s (first after %.0f s, %s, %s)\n    %s\n", finding.Kind, finding.Title,
			finding.FirstSeenSeconds, printable.Plural(finding.Hits, "hit"), finding.Repeatability(), finding.File(dir))
	}
	if len(fresh) > 0 {
		fmt.Fprintf(&b, "\nBeside each are its bug report and, on TiDB, its reproducers. For all of them on one page:\n    ddlfuzz report %s\n", printable.ShellWord(dir))
	}
	if unfinished {
		fmt.Fprintf(&b, "\nTriage is not finished, and what is left may be new. To finish it, run the test with %s set as it is,\nand -run '^%s$' in place of -fuzz.\n", outVariable, test)
	}
	why := outcome.WhyInconclusive
	if run.Inconclusive*2 >= run.Scenarios {
		why = "too few scenarios got a verdict"
	}
	if why != "" {
		fmt.Fprintf(&b, "\nInconclusive: %s\n", why)
	}
	return printable.Text(b.String()), len(fresh) == 0 && why == "" && !unfinished
}
