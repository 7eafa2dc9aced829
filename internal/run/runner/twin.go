package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// wholeJobLimit bounds a job that runs as a plain statement, where nothing tells that it is blocked.
const wholeJobLimit = time.Minute

// Twin runs a plan in a new database of d. A twin that cannot be made says why, and is no verdict.
func Twin(ctx context.Context, d driver.Driver, plan *selfcheck.Plan, alone bool) trace.Twin {
	twin := trace.Twin{TwinKey: plan.TwinKey}
	session, err := d.Open(ctx, plan.Script(), alone)
	if err == nil {
		r := &run{session: session, record: &trace.Trace{}}
		err = errors.Join(r.twin(ctx, plan, &twin), session.Close())
	}
	if err != nil {
		twin.Stopped = err.Error()
	}
	return twin
}

func (r *run) twin(ctx context.Context, plan *selfcheck.Plan, twin *trace.Twin) error {
	for _, line := range plan.Lines {
		result, err := r.whole(ctx, line.Op)
		if err != nil {
			return fmt.Errorf("%s: %w", line.Op, err)
		}
		if line.Step >= 0 {
			twin.Results = append(twin.Results, trace.TwinResult{Step: line.Step, Result: result})
		}
		switch {
		case result.Err == nil || line.MayFail:
		case line.Step >= 0:
			return nil
		default:
			return fmt.Errorf("%s: %s", line.Op, result.Err)
		}
	}
	if !plan.ReadsEnd() {
		return nil
	}
	if _, err := r.session.Settle(ctx); err != nil {
		return err
	}
	end, err := r.session.Inspector().Scan(ctx, driver.Scan{})
	twin.End = &end
	return err
}

// whole runs a statement or a job to its end.
func (r *run) whole(ctx context.Context, op script.Op) (trace.Result, error) {
	if op.Verb == script.Setup {
		ctx, cancel := context.WithTimeout(ctx, wholeJobLimit)
		defer cancel()
		return r.session.Setup(ctx, op.SQL)
	}
	err := r.do(ctx, op, false)
	if err == nil && op.Verb == script.Submit && !r.job(op.Job).Ended() {
		err = r.do(ctx, script.Op{Verb: script.Advance, Job: op.Job, Phase: script.Done}, true)
	}
	switch {
	case err != nil:
		return trace.Result{}, err
	case r.step().Outcome != trace.Ran:
		return trace.Result{}, errors.New(cmp.Or(r.step().Note, r.step().Outcome.String()))
	case op.Verb == script.Submit:
		return trace.Result{Err: r.job(op.Job).Err}, nil
	}
	return *r.step().Result, nil
}
