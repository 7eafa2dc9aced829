package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/ddl"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// Control performs a fault.
func (c *Cluster) Control(_ context.Context, op script.Op) (driver.Reply, error) {
	switch op.Verb {
	case script.Cancel:
		return c.job(op.Job).unpause((*ddl.Job).Cancel), nil
	case script.Kill:
		// The killed connection tries to cancel its job, and no one hears if that is refused.
		c.job(op.Job).unpause((*ddl.Job).Cancel)
	case script.Pause:
		return c.job(op.Job).command((*ddl.Job).Pause), nil
	case script.Resume:
		return c.job(op.Job).unpause((*ddl.Job).Resume), nil
	case script.Hold:
		return c.hold(c.job(op.Job))
	case script.Release:
		return c.release(c.job(op.Job)), nil
	case script.FlipOwner:
		return c.flipOwner(), nil
	case script.Lag, script.Sync:
		c.nodes[op.Node].lagging = op.Verb == script.Lag
		c.load(&c.nodes[op.Node])
	case script.Crash, script.Restart, script.Freeze, script.Thaw:
		c.nodeFault(op)
	default:
		return driver.Reply{}, fmt.Errorf("%s is not a fault", op.Verb)
	}
	return driver.Reply{}, nil
}

// command is an ADMIN statement on the job's record.
func (j *job) command(do func(*ddl.Job) error) driver.Reply {
	record := j.record.Clone()
	if err := do(record); err != nil {
		return driver.Reply{Result: &trace.Result{Err: sqlerr.From(err)}}
	}
	j.record, j.changed = record, true
	return driver.Reply{}
}

// unpause is a command after which a paused job makes the step at which it stopped.
func (j *job) unpause(do func(*ddl.Job) error) driver.Reply {
	j.owed = j.owed || j.record.Status == ddl.Paused
	return j.command(do)
}

func (c *Cluster) hold(j *job) (driver.Reply, error) {
	owner := &c.nodes[c.owner]
	if owner.held != nil {
		return blocked("the owner is held in a step of " + owner.held.job.name), nil
	}
	if j.record.Status == ddl.Finished {
		return driver.Reply{Outcome: trace.Skipped, Note: "the job has no step left"}, nil
	}
	for _, ahead := range c.jobs[:slices.Index(c.jobs, j)] {
		if !ahead.ended && slices.ContainsFunc(ahead.tables, func(t string) bool { return slices.Contains(j.tables, t) }) {
			return blocked("the job is behind " + ahead.name), nil
		}
	}
	owed := j.owed
	p, reply, err := c.run(j)
	// A hold that is given up owes no step.
	if owner.held, j.owed = p, owed && p == nil; !j.owed {
		j.metRowLock = false
	}
	return reply, err
}

// release commits a held step, unless someone has written the job's record since.
func (c *Cluster) release(j *job) driver.Reply {
	for i := range c.nodes {
		p := c.nodes[i].held
		if p == nil || p.job != j {
			continue
		}
		if c.nodes[i].state != script.Up {
			return blocked(script.Node(i).String() + " is frozen")
		}
		c.nodes[i].held = nil
		if j.record != p.from {
			return driver.Reply{Note: "the step met a write conflict, and was dropped"}
		}
		if p.version != nil && c.wouldBeMissed(p.version.Diff) {
			return driver.Reply{Note: "a node is lagging, so the step was dropped"}
		}
		c.commit(p)
		if i != c.owner && c.defects.Has(defect.JobStateOverwritten) {
			j.stale = p.from
		}
	}
	return driver.Reply{}
}

func (c *Cluster) flipOwner() driver.Reply {
	if i := slices.IndexFunc(c.jobs, (*job).stalled); i >= 0 {
		return blocked("the owner cannot retire while " + c.jobs[i].name + " waits for a row lock")
	}
	c.elect()
	return driver.Reply{}
}
