package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// maxSteps is far more steps than a job with one clause makes. Past it, the job is going round in circles.
const maxSteps = 500

type job struct {
	trace.Job
	scope course.Scope
	raw   bool
	// moving: its step is under way, and waits for other jobs to end.
	moving bool
	// updates counts the reports of its state.
	updates int
}

func newJob(op script.Op) *job {
	_, raw := op.SQL.(*ast.Raw)
	return &job{Job: trace.Job{Name: op.Job}, scope: course.ScopeOf(op.SQL), raw: raw}
}

// stepLimit returns how many steps a job may make. Each clause of an ALTER, raw or not, follows a comma and has a few of its own.
func (r *run) stepLimit(j *job) int {
	const stepsPerClause = 16
	i := slices.IndexFunc(r.record.Steps, func(s trace.Step) bool { return s.Op.Verb == script.Submit && s.Op.Job == j.Name })
	return maxSteps + stepsPerClause*strings.Count(r.record.Steps[i].Op.SQL.String(), ",")
}

func (r *run) job(name string) *job {
	return r.jobs[slices.IndexFunc(r.jobs, func(j *job) bool { return j.Name == name })]
}

func (r *run) advance(ctx context.Context, j *job, phase script.Phase) (driver.Reply, error) {
	if j.Phase != phase && phase != script.Done && !j.Ahead.Has(phase) {
		return missed("the job has no such phase ahead of it"), nil
	}
	for steps := 0; steps < maxSteps || steps < r.stepLimit(j); steps++ {
		switch {
		case j.Phase == phase:
			return driver.Reply{}, nil
		case j.Ended():
			return missed("the job ended first"), nil
		case phase != script.Done && !j.RollingBack && !j.Ahead.Has(phase):
			return missed("the job turned out not to have that phase"), nil
		}
		if reply, err := r.stepJob(ctx, j); err != nil || reply.Outcome != trace.Ran {
			return reply, err
		}
	}
	return driver.Reply{Outcome: trace.Stuck, Note: "the job keeps changing, and does not end"}, nil
}

func missed(why string) driver.Reply { return driver.Reply{Outcome: trace.Missed, Note: why} }

// stepJob ends the jobs ahead of j on its tables, then lets j make one change.
func (r *run) stepJob(ctx context.Context, j *job) (driver.Reply, error) {
	j.moving = true
	defer func() { j.moving = false }()
	for _, ahead := range r.jobs[:slices.Index(r.jobs, j)] {
		if ahead.Ended() || ahead.moving || !ahead.scope.Delays(j.scope) || j.Phase != script.Queued {
			continue
		}
		// A statement's second job enters the queue behind those that were submitted meanwhile.
		if reply, err := r.endAhead(ctx, ahead); err != nil || reply.Outcome != trace.Ran && reply.Behind != j.Name {
			return reply, err
		}
	}
	for !j.Ended() {
		reply, err := r.session.Step(ctx, j.Name)
		if err == nil {
			err = r.settle(ctx)
		}
		if err != nil || reply.Behind == "" || r.job(reply.Behind).moving || r.job(reply.Behind).Ended() {
			return reply, err
		}
		before := j.updates
		if reply, err := r.endAhead(ctx, r.job(reply.Behind)); err != nil || reply.Outcome != trace.Ran {
			return reply, err
		}
		if j.updates != before {
			break // it started as soon as the other had ended
		}
	}
	return driver.Reply{}, nil
}

func (r *run) endAhead(ctx context.Context, ahead *job) (driver.Reply, error) {
	reply, err := r.advance(ctx, ahead, script.Done)
	if reply.Outcome != trace.Ran {
		reply.Note = "behind " + ahead.Name + ": " + reply.Note
	}
	return reply, err
}

// control performs a fault, and remembers how to undo it.
func (r *run) control(ctx context.Context, op script.Op) (driver.Reply, error) {
	undo := script.Op{Verb: op.Verb, Job: op.Job}
	switch op.Verb {
	case script.Hold:
		undo.Verb = script.Release
	case script.Pause:
		undo.Verb = script.Resume
	case script.Lag, script.Sync:
		if state := r.down[op.Node]; state != script.Up {
			return skipped(op.Node.String() + " is " + state.String()), nil
		}
		undo.Verb, undo.Node = script.Sync, op.Node
	case script.Release, script.Resume:
	default:
		return r.session.Control(ctx, op)
	}
	i := slices.Index(r.undo, undo)
	undoing := undo.Verb == op.Verb
	if undoing && i < 0 {
		return skipped("there is nothing to undo"), nil
	}
	if !undoing && i >= 0 {
		return skipped("that is already so"), nil
	}
	reply, err := r.session.Control(ctx, op)
	if reply.Outcome != trace.Ran || reply.Result != nil && reply.Result.Err != nil {
		return reply, err
	}
	if undoing {
		r.undo = slices.Delete(r.undo, i, i+1)
	} else {
		r.undo = append(r.undo, undo)
	}
	return reply, err
}
