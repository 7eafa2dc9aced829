package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/replay"
)

// ErrNothingToTriage is returned for TriageOnly if the folder holds no campaign on the target.
var ErrNothingToTriage = errors.New("nothing to triage")

// reopen takes up the folder's campaign for TriageOnly. Its budget and its count of starts stay as they are.
func (c *campaign) reopen(ctx context.Context) error {
	run, subject := c.folder.Run, c.subject()
	if run != nil && run.Target == "" { // a target that was made in Go is known by its engine alone
		subject.Target, subject.Build = "", ""
	}
	switch {
	case run == nil:
		return fmt.Errorf("%w: %s holds no campaign", ErrNothingToTriage, c.folder.Path())
	case run.Target != subject.Target || !run.SameEngine(subject):
		return fmt.Errorf("%w: %s holds another campaign (%s)", ErrNothingToTriage, c.folder.Path(), differs(run.Subject, subject))
	}
	if err := c.folder.WriteMissing(); err != nil {
		return err
	}
	if err := c.loadState(ctx); err != nil {
		return err
	}
	c.inputs = slices.DeleteFunc(c.inputs, func(in input) bool { return !in.pending })
	return nil
}

// rerunPending runs a pending scenario again, since the folder has its text but not what it showed.
func (c *campaign) rerunPending(ctx context.Context, in input) {
	on := c.forTriage()
	result := c.runRetrying(ctx, on, in.script, false)
	if result.Verdict != replay.Finding && c.sharesServer() {
		result = c.runRetrying(ctx, on, in.script, true)
	}
	screened := c.screenFirst(ctx, in.script, result)
	c.mu.Lock()
	defer c.mu.Unlock()
	if result.Verdict == replay.Finding {
		c.hit(backdate(c.newHit(in.script, result, screened)))
	}
	if result.Verdict != replay.Inconclusive {
		c.removePending(in.key)
	} else if ctx.Err() == nil {
		c.lastReason = result.Reason
	}
}
