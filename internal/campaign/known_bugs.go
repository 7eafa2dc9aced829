package campaign

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// retestKnown learns which of the listed bugs this build has. A folder is of one build, so it remembers that.
func (c *campaign) retestKnown(ctx context.Context) {
	run, bugs := c.folder.Run, c.Known.Bugs()
	retests := make([]known.Retest, len(bugs))
	var due []int
	for i, b := range bugs {
		key := c.Known.Key(b)
		if old := slices.IndexFunc(run.KnownBugs, func(r known.Retest) bool { return r.Key == key && r.State != known.Untested }); old >= 0 {
			retests[i] = run.KnownBugs[old]
			retests[i].Bug, retests[i].Title, retests[i].Link = b.Name, b.Title, b.Link
		} else {
			due = append(due, i)
		}
	}
	if len(due) > 0 {
		c.Log.Info(fmt.Sprintf("running the reproducers of %s, to see which this build has", printable.Plural(len(due), "known bug")))
	}
	lanes := make(chan struct{}, c.Lanes)
	var running sync.WaitGroup
	for _, i := range due {
		lanes <- struct{}{}
		running.Go(func() {
			defer func() { <-lanes }()
			retests[i] = c.Known.Retest(bugs[i], c.sharesServer(), func(s *script.Script, alone bool) replay.Result { return c.runReproducer(ctx, s, alone) })
		})
	}
	running.Wait()
	run.KnownBugs, c.known = retests, known.OnBuild{List: c.Known, Retests: map[*known.Bug]known.Retest{}}
	for i, b := range bugs {
		c.known.Retests[b] = retests[i]
	}
}

func (c *campaign) runReproducer(ctx context.Context, s *script.Script, alone bool) replay.Result {
	if !c.mayRun(s) {
		return replay.Result{Verdict: replay.Inconclusive, Reason: "its reproducer needs what the target lacks, or what is switched off"}
	}
	// A run that misses one of its phases has not shown that the bug is gone.
	return c.runRetrying(ctx, opaque.Unwrap(c.Target), s, alone, replay.Strict())
}

// entryFor finds f in the list. One that is not minimized matches any entry that it might come to match.
func (c *campaign) entryFor(f *rundir.Finding) (known.Entry, bool) {
	if f.Status != rundir.Minimized {
		return c.known.MayMatch(f.Finding, f.Cause, f.Scenario)
	}
	// Minimizing may have changed the job that the signature names.
	for _, signature := range f.Signatures() {
		if as := f.Finding; cause.SymptomOf(signature) == f.Cause.Symptom {
			as.Signature = signature
			if entry, ok := c.known.Match(as, f.Cause, f.Scenario); ok {
				return entry, true
			}
		}
	}
	return known.Entry{}, false
}

func (c *campaign) mayBeKnown(f *rundir.Finding) bool {
	_, may := c.known.MayMatch(f.Finding, f.Cause, f.Scenario)
	return may
}

func (c *campaign) lookUp(f *rundir.Finding) *rundir.Known {
	entry, ok := c.entryFor(f)
	if !ok {
		return nil
	}
	return &rundir.Known{Bug: entry.Name(), Title: entry.Title, Link: entry.Link}
}
