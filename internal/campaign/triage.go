package campaign

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// triage takes findings from "it failed once" to "this is the smallest scenario, and so often it repeats".
type triage struct {
	*campaign
	// shrinking ends when there is no more time to start or to minimize anything.
	shrinking context.Context
	// The same target, with two counts of runs.
	forFindings, forSuspects *target.Target
}

func newTriage(c *campaign, shrinking context.Context) *triage { //nolint:revive // it is a deadline to keep, not this call's context
	meter := func(runs *atomic.Int64) *target.Target {
		m := metered{Driver: opaque.Unwrap(c.Target), runs: runs, fuzzing: c.fuzzing}
		if c.crowded() {
			m.alone = c.aloneTriage
		}
		return m.target()
	}
	return &triage{campaign: c, shrinking: shrinking, forFindings: meter(&c.queue.runs), forSuspects: meter(&c.queue.probes)}
}

// serve triages until the fuzzing has ended and nothing is left, or no time.
func (t *triage) serve(ctx context.Context) {
	for {
		t.mu.Lock()
		next := t.pick()
		for next == nil && (t.ended.IsZero() || t.queue.busy > 0) {
			t.changed.Wait()
			next = t.pick()
		}
		t.mu.Unlock()
		if next == nil {
			return
		}
		t.do(ctx, next)
	}
}

// doOne triages one finding or suspect, and reports whether any was due.
func (t *triage) doOne(ctx context.Context) bool {
	t.mu.Lock()
	var next *task
	if t.fuzzing.Err() == nil {
		next = t.pick()
	}
	t.mu.Unlock()
	if next != nil {
		t.do(ctx, next)
	}
	return next != nil
}

// task is an untriaged finding of the folder, or else a suspect.
type task struct {
	listed *rundir.Finding
	// Its hit is a copy of listed, which the lanes go on counting in.
	suspect
}

// pick takes the most urgent task that the fuzzing can spare. A new signature
// never waits for the budget. Other findings get twice the runs of the fuzzing,
// and suspects a tenth. The caller holds mu.
func (t *triage) pick() *task {
	q, fuzzing := &t.queue, t.fuzzing.Err() == nil
	if t.NoTriage || t.shrinking.Err() != nil || q.busy >= t.room(fuzzing) {
		return nil
	}
	f := t.mostUrgent(!fuzzing || q.runs.Load() <= 2*t.started)
	var next *task
	switch last := len(q.suspects) - 1; {
	case f != nil:
		seen := *f
		next, q.taken[f] = &task{listed: f, suspect: suspect{hit: &seen}}, true
	case fuzzing && last >= 0 && 10*q.probes.Load() <= t.started:
		next = &task{suspect: q.suspects[last]}
		q.suspects = slices.Delete(q.suspects, last, last+1)
	default:
		return nil
	}
	q.busy++
	return next
}

// room is how many tasks may run at once. On a shared server each takes a lane from the fuzzing, which keeps a third.
func (t *triage) room(fuzzing bool) int {
	if fuzzing && t.crowded() {
		return 2 * t.Lanes / 3
	}
	return t.Lanes
}

func (t *triage) do(ctx context.Context, next *task) {
	s := opaque.Unwrap(next.hit.Scenario)
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.queue.busy--
		t.changed.Broadcast()
	}()
	defer t.contain(&s)
	switch {
	case next.listed != nil:
		t.settle(next.listed, t.examine(ctx, t.forFindings, next.hit))
	case next.thorough:
		// A suspect is not worth keeping the user waiting for.
		if f := t.examine(t.fuzzing, t.forSuspects, next.hit); f != nil && f.Status == rundir.Minimized {
			t.settle(next.hit, f)
		}
	default:
		t.ablate(t.fuzzing, next.suspect)
	}
}

// ablate takes from a suspect, in turn, each feature that its group needs. If it fails still, it is another bug.
func (t *triage) ablate(ctx context.Context, s suspect) {
	for _, needed := range s.needs.List() {
		less := opaque.Unwrap(s.hit.Scenario).Fit(t.info.Abilities.Without(needed), t.info.Nodes)
		if !slices.ContainsFunc(less.Ops, func(op script.Op) bool { return op.Verb == script.Submit }) {
			continue
		}
		if result := t.play(ctx, t.forSuspects, less, false); result.Verdict == replay.Finding {
			t.hitIfUngrouped(&script.Script{Ops: less.Ops}, result)
		}
	}
}

func (t *triage) hitIfUngrouped(s *script.Script, result replay.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.newHit(s, result)
	if group, _ := probableGroup(t.folder.Run.Findings, f); group == nil {
		t.hit(f)
	}
}

// settle replaces f with what triage made of it, and puts it in its group.
func (t *triage) settle(f, examined *rundir.Finding) {
	if examined == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	examined.Name, examined.Original, examined.Hits = f.Name, f.Original, f.Hits
	examined.FirstSeenSeconds, examined.FirstSeenScenario = f.FirstSeenSeconds, f.FirstSeenScenario
	examined.Known = lookUp(t.Known, examined)
	*f = *examined
	group, err := place(t.folder, f)
	t.fail(err)
	if f.Status == rundir.Untriaged {
		return
	}
	delete(t.queue.taken, f)
	group.Hits = max(group.Hits, 1)
	if f.Status == rundir.Minimized {
		t.guide.Avoid(opaque.Unwrap(f.Scenario))
	}
	if group == f && err == nil {
		t.Log.Info(fmt.Sprintf("triaged %s: %d operations, %s\n  %s", f.Kind, length(f), f.Standing(), f.File(t.folder.Path())))
	}
	t.stopIfFirst(group)
	t.sortBacklog(f.Signature)
}
