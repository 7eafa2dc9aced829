package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Triage takes a finding from "it failed once" to "this is the smallest scenario, and so often it repeats".

// A task is one piece of triage. It runs without mu.
type task func(context.Context)

// triageAll triages until the fuzzing has ended and nothing is left, or no time.
func (c *campaign) triageAll(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.triageOne(ctx):
		case c.ended.IsZero() || c.queue.busy > 0:
			c.changed.Wait()
		default:
			return
		}
	}
}

// triageDue triages all that is due, while the fuzzing lasts.
func (c *campaign) triageDue(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.fuzzing.Err() == nil && c.triageOne(ctx) { //nolint:revive // the condition does the work
	}
}

// triageOne does the next task, and reports whether any was due. The caller holds mu, which is let go meanwhile.
func (c *campaign) triageOne(ctx context.Context) bool {
	next, s := c.pick()
	if next == nil {
		return false
	}
	c.queue.busy++
	c.mu.Unlock()
	func() {
		defer c.recoverPanic(&s)
		next(ctx)
	}()
	c.mu.Lock()
	c.queue.busy--
	c.changed.Broadcast()
	return true
}

// The budget of triage is in its runs for each scenario of the fuzzing.
const (
	// dueShare is for untriaged findings and for rough ones that may be known. These may also run ahead by dueLead, as most bugs are met early.
	dueShare, dueLead = 0.38, 1000
	// spareShare is for testing hits and finishing rough findings. It keeps triage to a quarter of all runs.
	spareShare = 0.33
	// finalRuns may be made in all before the end of a campaign, however short that was.
	finalRuns = 500
	// simulatedShare stands for both shares on the simulator, where a run costs far less than writing a scenario.
	simulatedShare = 4
)

func (c *campaign) withinBudget(share float64, lead int64) bool {
	if c.info.Deterministic {
		share = simulatedShare
	}
	return float64(c.queue.runs.Load()-lead) <= share*float64(c.started)
}

// pick takes the most urgent task that the fuzzing can spare, and returns it with
// its scenario. A new symptom never waits for the budget. The caller holds mu.
func (c *campaign) pick() (task, *script.Script) {
	q, fuzzing := &c.queue, c.fuzzing.Err() == nil
	if c.NoTriage || c.minimizing.Err() != nil || q.busy >= c.triageLanes(fuzzing) {
		return nil, nil
	}
	if next, s := c.pickComparison(); next != nil {
		return next, s
	}
	due := !fuzzing || c.withinBudget(dueShare, dueLead)
	if f := c.mostUrgent(due); f != nil {
		q.taken[f] = true
		hit := *f // a copy, since the lanes go on counting in f
		return func(ctx context.Context) { c.triage(ctx, f, &hit) }, hit.Scenario
	}
	// What a rough finding has kept by chance may be all that sets it apart from a known bug.
	if next, s := c.pickRough(func(f *rundir.Finding) bool { return due && c.mayBeKnown(f) }); next != nil {
		return next, s
	}
	if next, s := c.pickSQLTrial(false); next != nil {
		return next, s
	}
	if c.TriageOnly && len(c.inputs) > 0 {
		in := c.inputs[0]
		c.inputs = c.inputs[1:]
		return func(ctx context.Context) { c.rerunPending(ctx, in) }, in.script
	}
	if c.withinBudget(spareShare, 0) || !fuzzing && (c.TriageOnly || c.info.Deterministic || q.runs.Load() < finalRuns) {
		if next, s := c.pickSpare(); next != nil {
			return next, s
		}
	}
	return c.pickSQLTrial(!fuzzing)
}

// pickSpare tests a hit of a group that is in doubt, or else finishes a rough finding, or else tests any hit.
func (c *campaign) pickSpare() (task, *script.Script) {
	group, inDoubt := c.leastTested()
	if next, s := c.pickRough(func(*rundir.Finding) bool { return !inDoubt }); next != nil || group == nil {
		return next, s
	}
	hit, needs := c.queue.samples[group].take(), group.Cause.Needs
	return func(ctx context.Context) { c.testHit(ctx, group, needs, hit) }, hit.Scenario
}

// pickRough takes the first new finding that is rough and wanted, to finish it.
func (c *campaign) pickRough(wanted func(*rundir.Finding) bool) (task, *script.Script) {
	for _, f := range c.folder.Run.Findings {
		if f.Rough && f.Known == nil && !c.queue.taken[f] && wanted(f) {
			c.queue.taken[f] = true
			copied := *f
			return func(ctx context.Context) { c.finishRough(ctx, f, &copied) }, f.Scenario
		}
	}
	return nil, nil
}

// triageLanes is how many tasks may run at once. On a shared server each takes a lane from the fuzzing, which keeps half.
func (c *campaign) triageLanes(fuzzing bool) int {
	if fuzzing && c.sharesServer() {
		return c.Lanes / 2
	}
	return c.Lanes
}

// triage takes up the untriaged finding f, of which hit is a copy.
func (c *campaign) triage(ctx context.Context, f, hit *rundir.Finding) {
	if examined := c.examine(ctx, hit, roughly); examined != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.saveTriaged(f, examined)
	}
}

// finishRough minimizes f to the end. If that fails, f stays as it is for the rest of this start.
func (c *campaign) finishRough(ctx context.Context, f, copied *rundir.Finding) {
	if examined := c.examine(ctx, copied, fully); examined != nil && examined.Status == rundir.Minimized {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.saveTriaged(f, examined)
	}
}

// saveTriaged replaces f with what triage made of it, and returns the group that it puts it in. The caller holds mu.
func (c *campaign) saveTriaged(f, examined *rundir.Finding) *rundir.Finding {
	was := *f
	examined.Name, examined.Original, examined.Hits, examined.Variants = f.Name, f.Original, f.Hits, f.Variants
	examined.FirstSeenSeconds, examined.FirstSeenScenario = f.FirstSeenSeconds, f.FirstSeenScenario
	noteSignatures(examined, slices.Concat([]string{f.Signature}, f.Shown)...)
	examined.Known = c.lookUp(examined)
	*f = *examined
	group, err := saveInGroup(c.folder, f)
	c.fail(err)
	if f.Status != rundir.Untriaged {
		delete(c.queue.taken, f)
		group.Hits = max(group.Hits, 1)
		if f.Status == rundir.Minimized {
			c.avoidMinimized(f.Scenario)
		}
		if group == f && err == nil && !was.Rough {
			c.Log.Info(fmt.Sprintf("triaged %s: %d operations, %s (%s)\n  %s", f.Kind, length(f), f.Repeatability(), novelty(f), f.File(c.folder.Path())))
		}
		c.stopIfFirst(group)
	}
	if f.Status != rundir.Untriaged || f.Cause.Symptom != was.Cause.Symptom {
		c.regroupBacklog(was.Cause.Symptom)
	}
	return group
}

// novelty says whether f is new or known or, with a baseline, what it does there.
func novelty(f *rundir.Finding) string {
	switch {
	case passesOnBaseline(f):
		return "passes on the baseline"
	case f.Baseline != nil:
		return string(f.Baseline.Verdict)
	case f.Known == nil:
		return "new"
	case f.Status == rundir.Untriaged:
		return "perhaps known: " + f.Known.Bug
	}
	return "known: " + f.Known.Bug
}

// triageDriver is the target as triage sees it. It counts each run, the minimizer's
// too, and while the fuzzing lasts it makes a run alone wait for its turn.
type triageDriver struct {
	driver.Driver
	campaign *campaign
}

func (c *campaign) forTriage() driver.Driver { return triageDriver{opaque.Unwrap(c.Target), c} }

func (d triageDriver) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	session, err := d.open(ctx, s, alone)
	if !errors.Is(err, driver.ErrUnreachable) {
		d.campaign.queue.runs.Add(1)
	}
	return session, err
}

func (d triageDriver) open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	if !alone || !d.campaign.sharesServer() || !d.campaign.aloneTriage.take(d.campaign.fuzzing) {
		return d.Driver.Open(ctx, s, alone)
	}
	began := time.Now()
	release := func() { d.campaign.aloneTriage.release(time.Since(began)) }
	session, err := d.Driver.Open(ctx, s, alone)
	if err != nil {
		release()
		return nil, err
	}
	return budgetedSession{session, release}, nil
}

type budgetedSession struct {
	driver.Session
	release func()
}

func (s budgetedSession) Close() error {
	defer s.release()
	return s.Session.Close()
}
