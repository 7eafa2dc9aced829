package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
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
	inLanes := func(work func(context.Context)) {
		var lanes sync.WaitGroup
		for range c.Lanes {
			lanes.Go(func() { work(ctx) })
		}
		lanes.Wait()
	}
	inLanes(t.serve)
	for left := len(c.inputs) + 1; len(c.inputs) < left; {
		left = len(c.inputs)
		due := make(chan input, left)
		for _, in := range c.inputs {
			due <- in
		}
		close(due)
		c.inputs = nil
		inLanes(func(ctx context.Context) {
			for in := range due {
				t.recall(ctx, in)
			}
		})
		inLanes(t.serve)
	}
}

// recall runs a pending scenario again, since the folder has its text but not what it showed.
// One for which the backlog has no room goes back among the inputs.
func (t *triage) recall(ctx context.Context, in input) {
	if t.shrinking.Err() != nil {
		return
	}
	defer t.contain(&in.script)
	result := t.play(ctx, t.forFindings, in.script, false)
	if result.Verdict != replay.Finding && t.crowded() {
		result = t.play(ctx, t.forFindings, in.script, true)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case result.Verdict == replay.Inconclusive:
		if ctx.Err() == nil {
			t.lastReason = result.Reason
		}
		return
	case result.Verdict == replay.Finding && t.backlogFull(result.Findings[0].Signature):
		t.inputs = append(t.inputs, in)
		return
	case result.Verdict == replay.Finding:
		t.hit(t.newHit(in.script, result))
	}
	if t.failure == nil && !t.queue.holds(in.key) {
		t.fail(t.folder.Pending().Remove(in.key))
	}
}

// triageDoubt says why the target left some of the triage undone. Lack of time is no such reason.
func (c *campaign) triageDoubt() string {
	if c.lastReason == "" {
		return ""
	}
	return "a pending scenario could not be run: " + c.lastReason
}
