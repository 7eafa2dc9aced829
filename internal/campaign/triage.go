package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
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

// pick takes the most urgent task that the fuzzing can spare, and returns it with its
// scenario. A new signature never waits for the budget. Other findings get twice the
// runs of the fuzzing, and sampled hits a tenth. The caller holds mu.
func (c *campaign) pick() (task, *script.Script) {
	q, fuzzing := &c.queue, c.fuzzing.Err() == nil
	if c.NoTriage || c.minimizing.Err() != nil || q.busy >= c.triageLanes(fuzzing) {
		return nil, nil
	}
	if f := c.mostUrgent(!fuzzing || q.runs.Load() <= 2*c.started); f != nil {
		q.taken[f] = true
		hit := *f // a copy, since the lanes go on counting in f
		return func(ctx context.Context) { c.saveTriaged(f, c.examine(ctx, c.forTriage(&q.runs), &hit)) }, hit.Scenario
	}
	if c.TriageOnly && len(c.inputs) > 0 {
		in := c.inputs[0]
		c.inputs = c.inputs[1:]
		return func(ctx context.Context) { c.rerunPending(ctx, in) }, in.script
	}
	if last := len(q.sampled) - 1; fuzzing && last >= 0 && 10*q.retestRuns.Load() <= c.started {
		s := q.sampled[last]
		q.sampled = slices.Delete(q.sampled, last, last+1)
		// A sampled hit is not worth keeping the user waiting for, so it ends with the fuzzing.
		return func(context.Context) { c.retest(c.fuzzing, s) }, s.hit.Scenario
	}
	return nil, nil
}

// triageLanes is how many tasks may run at once. On a shared server each takes a lane from the fuzzing, which keeps a third.
func (c *campaign) triageLanes(fuzzing bool) int {
	if fuzzing && c.sharesServer() {
		return 2 * c.Lanes / 3
	}
	return c.Lanes
}

// retest takes from a sampled hit, in turn, each feature that its group needs. If it fails still, it is another bug.
func (c *campaign) retest(ctx context.Context, s sampledHit) {
	on := c.forTriage(&c.queue.retestRuns)
	if s.minimize {
		if f := c.examine(ctx, on, s.hit); f != nil && f.Status == rundir.Minimized {
			c.saveTriaged(s.hit, f)
		}
		return
	}
	for _, needed := range s.needs.List() {
		less := s.hit.Scenario.Fit(c.info.Abilities.Without(needed), c.info.Nodes).Without(feature.Of(needed))
		if !slices.ContainsFunc(less.Ops, func(op script.Op) bool { return op.Verb == script.Submit }) {
			continue
		}
		if result := c.runRetrying(ctx, on, less, false); result.Verdict == replay.Finding {
			c.hitIfUngrouped(&script.Script{Ops: less.Ops}, result)
		}
	}
}

func (c *campaign) hitIfUngrouped(s *script.Script, result replay.Result) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.newHit(s, result)
	if group, _ := probableGroup(c.folder.Run.Findings, f); group == nil {
		c.hit(f)
	}
}

// saveTriaged replaces f with what triage made of it, and puts it in its group.
func (c *campaign) saveTriaged(f, examined *rundir.Finding) {
	if examined == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	examined.Name, examined.Original, examined.Hits = f.Name, f.Original, f.Hits
	examined.FirstSeenSeconds, examined.FirstSeenScenario = f.FirstSeenSeconds, f.FirstSeenScenario
	examined.Known = lookUp(c.Known, examined)
	*f = *examined
	group, err := saveInGroup(c.folder, f)
	c.fail(err)
	if f.Status == rundir.Untriaged {
		return
	}
	delete(c.queue.taken, f)
	group.Hits = max(group.Hits, 1)
	if f.Status == rundir.Minimized {
		c.guide.Avoid(f.Scenario)
	}
	if group == f && err == nil {
		c.Log.Info(fmt.Sprintf("triaged %s: %d operations, %s\n  %s", f.Kind, length(f), f.Repeatability(), f.File(c.folder.Path())))
	}
	c.stopIfFirst(group)
	c.regroupBacklog(f.Signature)
}

// triageDriver is the target as triage sees it. It counts each run, the minimizer's
// too, and while the fuzzing lasts it makes a run alone wait for its turn.
type triageDriver struct {
	driver.Driver
	campaign *campaign
	runs     *atomic.Int64
}

// forTriage returns the target, with its runs counted in runs.
func (c *campaign) forTriage(runs *atomic.Int64) driver.Driver {
	return triageDriver{opaque.Unwrap(c.Target), c, runs}
}

// Info keeps the minimizer to one trial at a time. Trials side by side are partly
// wasted, and the lanes are better spent on other findings, or on fuzzing.
func (d triageDriver) Info() driver.Info {
	info := d.Driver.Info()
	info.Lanes = 1
	return info
}

func (d triageDriver) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	session, err := d.open(ctx, s, alone)
	if !errors.Is(err, driver.ErrUnreachable) {
		d.runs.Add(1)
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
