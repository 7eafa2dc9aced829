package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/rundir"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// ErrNothingToTriage is returned for TriageOnly if the folder holds no campaign on the target.
var ErrNothingToTriage = errors.New("nothing to triage")

// reopen takes up the folder's campaign for TriageOnly. Its budget and its count of starts stay as they are.
func (c *campaign) reopen() error {
	run, subject := c.folder.Run, rundir.Subject{Target: c.TargetName, Engine: c.info.Engine, Build: c.Build}
	switch {
	case run == nil:
		return fmt.Errorf("%w: %s holds no campaign", ErrNothingToTriage, c.folder.Path())
	case run.Target != subject.Target || !run.SameEngine(subject):
		return fmt.Errorf("%w: %s holds another campaign (%s)", ErrNothingToTriage, c.folder.Path(), differs(run.Subject, subject))
	}
	if err := c.folder.Complete(); err != nil {
		return err
	}
	if err := c.takeUp(); err != nil {
		return err
	}
	c.inputs = slices.DeleteFunc(c.inputs, func(in input) bool { return !in.pending })
	c.before = run.Figures
	c.folder.Reserve()
	return nil
}

// catchUp triages the listed findings, and then the scenarios that waited for them.
func (c *campaign) catchUp(ctx context.Context) {
	shrinking := ctx
	if c.Duration > 0 {
		var cancelShrinking, cancel context.CancelFunc
		shrinking, cancelShrinking = context.WithTimeout(ctx, c.Duration)
		defer cancelShrinking()
		ctx, cancel = context.WithTimeout(ctx, c.Duration+lastRuns)
		defer cancel()
	}
	t := newTriage(c, shrinking)
	for _, stage := range []func(context.Context){t.serve, t.recall, t.serve} {
		var lanes sync.WaitGroup
		for range c.Lanes {
			lanes.Go(func() { stage(ctx) })
		}
		lanes.Wait()
	}
}

// recall runs the pending scenarios again, since the folder has their text but not what they showed.
func (t *triage) recall(ctx context.Context) {
	for t.shrinking.Err() == nil {
		t.mu.Lock()
		if len(t.inputs) == 0 {
			t.mu.Unlock()
			return
		}
		in := t.inputs[0]
		t.inputs = t.inputs[1:]
		t.mu.Unlock()
		t.recallOne(ctx, in)
	}
}

func (t *triage) recallOne(ctx context.Context, in input) {
	defer t.contain(&in.script)
	result := runOn(ctx, t.forFindings, in.script, false)
	if result.Verdict != replay.Finding && t.crowded() {
		result = runOn(ctx, t.forFindings, in.script, true)
	}
	if result.Verdict == replay.Inconclusive {
		return // it stays pending
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if result.Verdict == replay.Finding {
		t.hit(t.newHit(in.script, result))
	}
	if t.failure == nil && !t.queue.holds(in.key) {
		t.fail(t.folder.Pending().Remove(in.key))
	}
}
