package conformance

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// follow runs on the simulator each operation of a real history, and compares the two.
//
// The simulator starts a job exactly when it is moved. A server needs another job
// in front to keep one queued, so it may start sooner or later than that. Such a
// start is copied from the real history, as is a statement that was sent late, and retimed reports that one was.
func follow(ctx context.Context, sim driver.Driver, server *trace.Trace) (d *Difference, retimed bool) {
	plan := make([][]script.Op, len(server.Steps))
	for i, step := range server.Steps {
		plan[i] = []script.Op{step.Op}
	}
	for {
		simulated := run(ctx, sim, server, plan)
		d = Compare(server, simulated)
		if d == nil || d.Step >= min(len(server.Steps), len(simulated.Steps)) {
			return d, retimed
		}
		if sendLate(plan, d.Step, server.Steps, simulated.Steps) {
			retimed = true
			continue
		}
		ops := retime(plan[d.Step], server.Steps[:d.Step+1], simulated.Steps[:d.Step+1])
		if ops == nil {
			return d, retimed
		}
		plan[d.Step], retimed = ops, true
	}
}

// run returns a history with one step for each real one, however many operations the plan has for it.
func run(ctx context.Context, sim driver.Driver, server *trace.Trace, plan [][]script.Op) *trace.Trace {
	// A run that is inconclusive stops short, which is a difference like any other.
	t, _ := runner.Run(ctx, sim, &script.Script{Ops: slices.Concat(plan...)}, true)
	var steps []trace.Step
	for i, rest := 0, t.Steps; i < len(plan) && len(rest) >= len(plan[i]); i++ {
		step := rest[0]
		for _, extra := range rest[1:len(plan[i])] {
			step.Updates = append(step.Updates, extra.Updates...)
		}
		if step.Op.Verb == script.Expect {
			step.Op, step.Outcome = server.Steps[i].Op, server.Steps[i].Outcome
		}
		steps, rest = append(steps, step), rest[len(plan[i]):]
	}
	t.Steps = steps
	return t
}

// retime returns what to run in place of ops, the plan for the last step, so that
// jobs leave the queue as on the server. It returns nil if that is not the difference.
func retime(ops []script.Op, server, sim []trace.Step) []script.Op {
	last := server[len(server)-1]
	job := last.Op.Job
	late := moves(ops[0]) && last.Outcome == trace.Blocked && stillQueued(server, job) && !stillQueued(sim, job)
	// A job with no table to lock is kept queued by not sending it, so it cannot be cancelled or paused yet.
	late = late || ops[0].Job != "" && last.Outcome == trace.Skipped && stillQueued(server, job)
	if late {
		ops = noOp() // the jobs ahead still end
	}
	for _, u := range last.Updates {
		for _, j := range u.Jobs {
			step := script.Op{Verb: script.Step, Job: j.Name}
			asked := job == j.Name && (moves(last.Op) || last.Op.Verb == script.Submit)
			switch {
			case late && j.Ended():
				ops = append(ops, script.Op{Verb: script.Advance, Job: j.Name, Phase: script.Done})
			case !late && !asked && j.Phase != script.Queued && stillQueued(sim, j.Name) && !slices.Contains(ops, step):
				return append(ops, step)
			}
		}
	}
	if late {
		return ops
	}
	return nil
}

// noOp returns an operation that does nothing, and takes the place of the real one.
func noOp() []script.Op { return []script.Op{{Verb: script.Expect, Want: &script.Expectation{}}} }

// sendLate puts off the submit at step i, which only the simulator refused, to the job's first move, if the real
// job ended there. It does so only if a client was in a transaction, since a server is then sent the job no sooner.
func sendLate(plan [][]script.Op, i int, server, sim []trace.Step) bool {
	submit := plan[i][0]
	if submit.Verb != script.Submit || !ends(sim[i]) || !stillQueued(server[:i+1], submit.Job) || !inTransaction(server[:i]) {
		return false
	}
	for n := i + 1; n < len(server); n++ {
		op := server[n].Op
		if op.Job != submit.Job && stillQueued(server[n:n+1], submit.Job) {
			continue
		}
		if op.Job != submit.Job || !moves(op) || !ends(server[n]) {
			break
		}
		plan[i], plan[n] = noOp(), append(noOp(), submit)
		return true
	}
	return false
}

// inTransaction reports whether any client has a transaction open after the steps.
func inTransaction(steps []trace.Step) bool {
	open := map[string]bool{}
	for _, step := range steps {
		if step.Outcome == trace.Skipped {
			continue
		}
		switch step.Op.SQL.(type) {
		case *ast.Begin:
			open[step.Op.Client] = true
		case *ast.Commit, *ast.Rollback:
			delete(open, step.Op.Client)
		}
	}
	return len(open) > 0
}

func moves(op script.Op) bool { return op.Verb == script.Advance || op.Verb == script.Step }

func stillQueued(steps []trace.Step, job string) bool {
	for _, step := range steps {
		for _, u := range step.Updates {
			if slices.ContainsFunc(u.Jobs, func(j trace.Job) bool { return j.Name == job && j.Phase != script.Queued }) {
				return false
			}
		}
	}
	return true
}
