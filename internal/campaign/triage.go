package campaign

import (
	"context"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// Triage takes a finding from "it failed once" to "this is the smallest scenario, and so often it repeats".

// A task is one piece of triage. It runs without mu.
type task func(context.Context)

// serve triages until the fuzzing has ended and nothing is left, or no time.
func (c *campaign) serve(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.doOne(ctx):
		case c.ended.IsZero() || c.queue.busy > 0:
			c.changed.Wait()
		default:
			return
		}
	}
}

// serveDue triages all that is due, while the fuzzing lasts.
func (c *campaign) serveDue(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.fuzzing.Err() == nil && c.doOne(ctx) { //nolint:revive // the condition does the work
	}
}

// doOne does the next task, and reports whether any was due. The caller holds mu, which is let go meanwhile.
func (c *campaign) doOne(ctx context.Context) bool {
	next, s := c.pick()
	if next == nil {
		return false
	}
	c.queue.busy++
	c.mu.Unlock()
	func() {
		defer c.contain(&s)
		next(ctx)
	}()
	c.mu.Lock()
	c.queue.busy--
	c.changed.Broadcast()
	return true
}

// pick takes the most urgent task that the fuzzing can spare, and returns it with its
// scenario. A new signature never waits for the budget. Other findings get twice the
// runs of the fuzzing, and suspects a tenth. The caller holds mu.
func (c *campaign) pick() (task, *script.Script) {
	q, fuzzing := &c.queue, c.fuzzing.Err() == nil
	if c.NoTriage || c.shrinking.Err() != nil || q.busy >= c.room(fuzzing) {
		return nil, nil
	}
	if f := c.mostUrgent(!fuzzing || q.runs.Load() <= 2*c.started); f != nil {
		q.taken[f] = true
		hit := *f // a copy, since the lanes go on counting in f
		return func(ctx context.Context) { c.settle(f, c.examine(ctx, c.forTriage(&q.runs), &hit)) }, hit.Scenario
	}
	if c.TriageOnly && len(c.inputs) > 0 {
		in := c.inputs[0]
		c.inputs = c.inputs[1:]
		return func(ctx context.Context) { c.recall(ctx, in) }, in.script
	}
	if last := len(q.suspects) - 1; fuzzing && last >= 0 && 10*q.probes.Load() <= c.started {
		s := q.suspects[last]
		q.suspects = slices.Delete(q.suspects, last, last+1)
		// A suspect is not worth keeping the user waiting for, so it ends with the fuzzing.
		return func(context.Context) { c.retest(c.fuzzing, s) }, s.hit.Scenario
	}
	return nil, nil
}

// room is how many tasks may run at once. On a shared server each takes a lane from the fuzzing, which keeps a third.
func (c *campaign) room(fuzzing bool) int {
	if fuzzing && c.crowded() {
		return 2 * c.Lanes / 3
	}
	return c.Lanes
}

// retest takes from a suspect, in turn, each feature that its group needs. If it fails still, it is another bug.
func (c *campaign) retest(ctx context.Context, s suspect) {
	on := c.forTriage(&c.queue.probes)
	if s.thorough {
		if f := c.examine(ctx, on, s.hit); f != nil && f.Status == rundir.Minimized {
			c.settle(s.hit, f)
		}
		return
	}
	for _, needed := range s.needs.List() {
		less := s.hit.Scenario.Fit(c.info.Abilities.Without(needed), c.info.Nodes)
		if !slices.ContainsFunc(less.Ops, func(op script.Op) bool { return op.Verb == script.Submit }) {
			continue
		}
		if result := c.play(ctx, on, less, false); result.Verdict == replay.Finding {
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

// settle replaces f with what triage made of it, and puts it in its group.
func (c *campaign) settle(f, examined *rundir.Finding) {
	if examined == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	examined.Name, examined.Original, examined.Hits = f.Name, f.Original, f.Hits
	examined.FirstSeenSeconds, examined.FirstSeenScenario = f.FirstSeenSeconds, f.FirstSeenScenario
	examined.Known = lookUp(c.Known, examined)
	*f = *examined
	group, err := place(c.folder, f)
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
		c.Log.Info(fmt.Sprintf("triaged %s: %d operations, %s\n  %s", f.Kind, length(f), f.Standing(), f.File(c.folder.Path())))
	}
	c.stopIfFirst(group)
	c.sortBacklog(f.Signature)
}
