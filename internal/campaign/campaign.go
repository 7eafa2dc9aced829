// Package campaign runs many scenarios on one target: it generates them under
// guidance, triages what fails, and keeps all of it in a run folder.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/usage"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
)

const (
	tickEvery = 200 * time.Millisecond
	saveEvery = time.Second
	// runGrace is how long a run that has begun may go on once its time is up.
	runGrace = 10 * time.Second
	// Triage goes on for half the campaign's length after the fuzzing, within these bounds.
	minGrace, maxGrace = 20 * time.Second, 2 * time.Minute
	noLimit            = 100 * 365 * 24 * time.Hour
)

// unfinished is the folder's verdict while a start lasts, and so after one that was killed.
const unfinished = "the run has not ended, or was killed"

type campaign struct {
	Config
	info    driver.Info
	folder  *rundir.Folder
	guide   *guide.Guide
	known   known.OnBuild
	outage  *health.Outage
	earlier earlierBuild
	// abort ends everything at once. stop ends the fuzzing, and lets triage finish.
	abort, stop context.CancelFunc
	fuzzing     context.Context
	// minimizing ends when there is no more time to start or to minimize anything.
	minimizing context.Context
	began      time.Time
	before     rundir.Figures // only the numbers: its maps and slices live on in the folder
	ownBefore  usage.Process
	// aloneFuzz and aloneTriage limit the time for which one run may have a whole server.
	aloneFuzz, aloneTriage *timeBudget

	// mu guards the rest, and the folder.
	mu      sync.Mutex
	changed *sync.Cond
	inputs  []input
	// started counts this start's scenarios, with those that still run.
	started int64
	ended   time.Time // of the fuzzing
	// inconclusiveInARow and lastReason tell when the target has stopped working.
	inconclusiveInARow int
	lastReason         string
	queue              queue
	failure            error
}

// Run fuzzes until the budget is spent or ctx ends, and saves what it learns in
// the folder as it goes. If the folder holds a campaign on the same target, Run
// continues it. The outcome is nil only if no scenario ran; with an error, it
// may hold findings that could not be saved.
func Run(ctx context.Context, folder *rundir.Folder, config Config) (*Outcome, error) {
	c := &campaign{Config: config, info: opaque.Unwrap(config.Target).Info(), folder: folder}
	c.changed = sync.NewCond(&c.mu)
	c.Lanes = max(cmp.Or(c.Lanes, c.info.Lanes), 1)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.outage = &health.Outage{Limit: outageLimit, Notify: func(message string) { c.Log.Warn(message) }}
	if err := c.meetBaseline(ctx); err != nil {
		return nil, err
	}
	start := c.resume
	if c.TriageOnly {
		start = c.reopen
	} else if err := c.learnFeatures(ctx); err != nil {
		return nil, err
	}
	if err := start(ctx); err != nil {
		return nil, err
	}
	c.before, folder.Run.WhyInconclusive = folder.Run.Figures, unfinished
	folder.Reserve()
	ctx, c.abort = context.WithCancel(ctx)
	defer c.abort()
	c.fuzzing, c.stop = context.WithCancel(ctx)
	defer c.stop()
	c.began, c.ownBefore = time.Now(), usage.Self()
	c.aloneFuzz, c.aloneTriage = newTimeBudget(aloneFuzzShare, aloneFuzzBurst), newTimeBudget(aloneTriageShare, aloneTriageBurst)
	if budget := c.folder.Run.Unspent; c.TriageOnly {
		c.stop()
		c.ended = c.began
	} else if budget.Seconds > 0 {
		left := budget.Seconds - (c.before.Seconds - budget.FromSeconds)
		defer time.AfterFunc(time.Duration(left*float64(time.Second)), c.stop).Stop()
	}

	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { c.watch(watching) })
	c.work(ctx)
	c.compareWithBaseline(ctx)
	stopWatching()
	watcher.Wait()
	return c.finish(ctx.Err() != nil)
}

// work runs the lanes and the triage to their ends.
func (c *campaign) work(ctx context.Context) {
	running, triaging := c.afterFuzzing(ctx, runGrace), c.afterFuzzing(ctx, c.triageGrace()+runGrace)
	c.minimizing = c.afterFuzzing(ctx, c.triageGrace())

	var lanes, triagers sync.WaitGroup
	startTriage := func() {
		for range c.Lanes {
			triagers.Go(func() { c.triageAll(triaging) })
		}
	}
	// A deterministic target is triaged in the lanes, so that a seed decides the whole run.
	inline := c.info.Deterministic
	if !inline {
		startTriage()
	}
	for lane := range c.Lanes {
		lanes.Go(func() {
			for c.fuzzOne(running, lane) {
				if inline {
					c.triageDue(triaging)
				}
			}
		})
	}
	lanes.Wait()
	c.stop()
	c.mu.Lock()
	c.ended = cmp.Or(c.ended, time.Now())
	c.changed.Broadcast()
	c.mu.Unlock()
	if inline {
		startTriage()
	}
	triagers.Wait()
}

// triageGrace is how long triage goes on after the fuzzing.
func (c *campaign) triageGrace() time.Duration {
	if c.TriageOnly {
		return cmp.Or(c.Duration, noLimit)
	}
	if c.StopOnFirst || c.Duration == 0 {
		return maxGrace
	}
	return min(max(c.Duration/2, minGrace), maxGrace)
}

// afterFuzzing returns a context that ends a while after the fuzzing is told to stop, or with its parent.
func (c *campaign) afterFuzzing(parent context.Context, wait time.Duration) context.Context {
	ctx, cancel := context.WithCancel(parent)
	context.AfterFunc(c.fuzzing, func() {
		timer := time.AfterFunc(wait, cancel)
		context.AfterFunc(ctx, func() { timer.Stop() })
	})
	return ctx
}

// fail ends the campaign for an error, if it is one. The caller holds mu.
func (c *campaign) fail(err error) {
	if err != nil && c.failure == nil {
		c.failure = err
		c.abort()
	}
}

// recoverPanic turns a panic into an orderly end, which stops the servers and names
// the scenario. It is deferred, by a caller that does not hold mu when it runs.
func (c *campaign) recoverPanic(s **script.Script) {
	cause := recover()
	if cause == nil {
		return
	}
	text := "no scenario\n"
	if *s != nil {
		text = "this scenario:\n\n" + (*s).String()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fail(fmt.Errorf("a bug in ddlfuzz, please report it: panic: %v, on %s\n%s", cause, text, debug.Stack()))
}

// watch saves the figures and tells of progress until ctx ends.
func (c *campaign) watch(ctx context.Context) {
	for saved, ticks := time.Now(), time.Tick(tickEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		c.mu.Lock()
		c.refresh()
		if time.Since(saved) >= saveEvery {
			c.fail(c.folder.Save())
			saved = time.Now()
		}
		progress := c.progress()
		c.mu.Unlock()
		if c.Progress != nil {
			c.Progress(progress)
		}
	}
}

// seconds is the time spent fuzzing, over all starts.
func (c *campaign) seconds() float64 {
	return c.before.Seconds + cmp.Or(c.ended, time.Now()).Sub(c.began).Seconds()
}

func (c *campaign) refresh() {
	run, own := c.folder.Run, usage.Self()
	run.Seconds = c.seconds()
	if !c.TriageOnly {
		run.Coverage = c.guide.Coverage()
	}
	run.TriageRuns = c.before.TriageRuns + c.queue.runs.Load()
	run.CPUSeconds = c.before.CPUSeconds + own.CPUSeconds - c.ownBefore.CPUSeconds
	run.PeakMemory = max(run.PeakMemory, own.PeakMemory)
	run.TakeSample()
}

func (c *campaign) progress() Progress {
	run, budget := c.folder.Run, cmp.Or(c.folder.Run.Unspent, &rundir.Budget{})
	p := Progress{
		Seconds: run.Seconds - budget.FromSeconds, Scenarios: run.Scenarios - budget.FromScenarios,
		Inconclusive: run.Inconclusive, Coverage: run.Coverage, Finishing: c.fuzzing.Err() != nil,
	}
	if budget.Seconds > 0 {
		p.Done = min(p.Seconds/budget.Seconds, 1)
	}
	if budget.Scenarios > 0 {
		p.Done = max(p.Done, float64(p.Scenarios)/float64(budget.Scenarios))
	}
	for _, f := range run.Findings {
		switch {
		case f.Baseline.Is(baseline.Older):
			p.Older++
		case f.Known == nil || c.Baseline != nil:
			p.Findings++
		case f.Status != rundir.Untriaged:
			p.Known++
		}
		if f.Status == rundir.Untriaged {
			p.Triaging++
		}
	}
	return p
}

func (c *campaign) finish(interrupted bool) (*Outcome, error) {
	run := c.folder.Run
	c.refresh()
	if !interrupted && !c.unusable() && !c.TriageOnly {
		run.Unspent = nil
	}
	c.folder.Unreserve()
	if c.failure != nil {
		c.saveUnsaved()
	}
	pending, err := c.folder.Pending().Keys()
	if run.WhyInconclusive = c.whyInconclusive(); c.Baseline != nil {
		run.WhyInconclusive = cmp.Or(run.WhyInconclusive, c.whyUndecided(len(pending)))
	}
	why := run.WhyInconclusive
	if c.failure != nil {
		run.WhyInconclusive = "the run stopped early, for an error"
	}
	c.fail(c.folder.Save())
	return &Outcome{
		Run:             run,
		Before:          rundir.Sample{Seconds: c.before.Seconds, Scenarios: c.before.Scenarios, Coverage: c.before.Coverage},
		Pending:         len(pending),
		WhyInconclusive: why,
		Source:          c.Source,
	}, errors.Join(c.failure, err)
}

// saveUnsaved tries again to save what a full disk refused, now that the reserve is
// free. Of a finding that still does not fit, it leaves the scenario for the next start.
func (c *campaign) saveUnsaved() {
	var unsaved []*rundir.Finding
	for _, f := range c.folder.Run.Findings {
		if c.folder.Unsaved(f) && c.folder.Put(f) != nil {
			unsaved = append(unsaved, f)
		}
	}
	for _, backlog := range c.queue.backlog {
		for _, w := range backlog {
			unsaved = append(unsaved, w.hit)
		}
	}
	for _, f := range unsaved {
		_, _, _ = c.folder.Pending().Put(f.Scenario) // the failure is reported already
	}
}

// undecided reports whether all that keeps a run from passing or failing is a finding that only looks like a known bug.
// A line of format 1 matches by its signature alone, which triage does not change.
func undecided(findings []*rundir.Finding, bugs []*known.Bug) bool {
	return !slices.ContainsFunc(findings, func(f *rundir.Finding) bool { return f.Known == nil }) &&
		slices.ContainsFunc(findings, func(f *rundir.Finding) bool {
			return f.Status == rundir.Untriaged && slices.ContainsFunc(bugs, func(b *known.Bug) bool { return b.Name == f.Known.Bug })
		})
}

func (c *campaign) whyInconclusive() string {
	run := c.folder.Run
	ran, inconclusive := run.Scenarios-c.before.Scenarios, run.Inconclusive-c.before.Inconclusive
	switch outage := c.outage.Ongoing(); {
	case outage != nil:
		return "the run ended in an outage: " + outage.Error()
	case c.TriageOnly && c.lastReason != "":
		return "a pending scenario could not be run: " + c.lastReason
	case c.Baseline == nil && undecided(run.Findings, c.Known.Bugs()):
		return "an untriaged finding may be a known bug or a new one; repeat the command with --triage-only to settle it"
	case c.TriageOnly: // triage that ran out of time is not otherwise inconclusive
	case c.unusable():
		return fmt.Sprintf("the run stopped, as %d scenarios in a row were inconclusive; the last: %s", c.inconclusiveInARow, c.lastReason)
	case 2*inconclusive > ran:
		return fmt.Sprintf("%d of %d scenarios were inconclusive; the last: %s", inconclusive, ran, c.lastReason)
	case c.Source != nil:
		if len((&Outcome{Run: run}).New()) == 0 {
			return c.Source.Gap()
		}
	case !run.Reach.MidJob() && len((&Outcome{Run: run}).New()) == 0:
		return "the run reached nothing: no statement changed a row while a schema change was under way; give it more time"
	case run.Focus != nil:
		return run.Focus.WhyUnmet()
	}
	return ""
}
