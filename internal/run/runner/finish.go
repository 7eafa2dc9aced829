package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// finish brings the nodes up, rolls back, lets go of everything, ends every job, and makes the last check.
func (r *run) finish(ctx context.Context) error {
	if err := r.recoverNodes(ctx); err != nil {
		return err
	}
	if err := r.endClients(ctx); err != nil {
		return err
	}
	if err := r.endJobs(ctx); err != nil || r.stuck {
		return err
	}
	r.scanOnly = false
	if err := r.do(ctx, script.Op{Verb: script.Check}, true); err != nil {
		return err
	}
	r.record.Finished = true
	return nil
}

func (r *run) endClients(ctx context.Context) error {
	for {
		if i := slices.IndexFunc(r.clients, func(c *client) bool { return c.open && !c.blocked }); i >= 0 {
			c := r.clients[i]
			if err := r.do(ctx, script.Op{Verb: script.Exec, Client: c.name, Node: c.node, SQL: &ast.Rollback{}}, true); err != nil {
				return err
			}
			continue
		}
		i := slices.IndexFunc(r.clients, func(c *client) bool { return c.blocked })
		if i < 0 {
			return nil
		}
		// Those that are left wait for each other.
		c := r.clients[i]
		if err := r.session.Interrupt(ctx, c.name); err != nil {
			return err
		}
		if err := r.settle(ctx); err != nil {
			return err
		}
		if c.blocked {
			return fmt.Errorf("%s is still blocked after an interrupt", c.name)
		}
	}
}

// endJobs goes round until every job has ended, since one may wait for another's
// worker, and a job that is still pausing can be resumed only after its next step.
func (r *run) endJobs(ctx context.Context) error {
	for idle := 0; idle < 3; idle++ {
		for _, op := range slices.Clone(r.undo) {
			if op.Verb == script.Resume && r.job(op.Job).Ended() {
				continue
			}
			if err := r.do(ctx, op, true); err != nil {
				return err
			}
		}
		for _, j := range r.jobs {
			if j.Ended() {
				continue
			}
			if err := r.do(ctx, script.Op{Verb: script.Advance, Job: j.Name, Phase: script.Done}, true); err != nil || r.stuck {
				return err
			}
			if j.Ended() {
				idle = 0
			}
		}
		if !slices.ContainsFunc(r.jobs, func(j *job) bool { return !j.Ended() }) {
			return nil
		}
	}
	return fmt.Errorf("a job is still blocked after all was let go: %s", r.step().Note)
}
