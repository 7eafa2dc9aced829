package tidb

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// slowestKill is a little over the longest time between two looks for a kill by a statement that waits for its job.
const slowestKill = 3200 * time.Millisecond

// Control performs a fault.
func (s *Session) Control(ctx context.Context, op script.Op) (driver.Reply, error) {
	if err := s.prepare(ctx); err != nil {
		return driver.Reply{}, err
	}
	j := s.job(op.Job)
	s.jobsStale = true
	s.moves++
	if s.controller != nil {
		if reply, handled, err := s.controller.Control(ctx, op, j); handled || err != nil {
			s.schemaStale = true
			return reply, err
		}
	}
	switch op.Verb {
	case script.FlipOwner:
		return s.flip(ctx)
	case script.Crash, script.Restart, script.Freeze, script.Thaw:
		return s.nodeFault(ctx, op)
	case script.Cancel, script.Pause, script.Resume, script.Kill:
	default:
		return driver.Reply{}, fmt.Errorf("this TiDB target cannot %s", op.Verb)
	}
	if j.sub == nil {
		if j.scope.Creates || len(s.tables(j)) == 0 {
			return driver.Reply{Outcome: trace.Skipped, Note: "a job with no table to lock cannot be held in the queue, so it is not sent until it is moved"}, nil
		}
		if err := s.send(ctx, j, true); err != nil {
			return driver.Reply{}, err
		}
		if err := s.awaitIdle(ctx); err != nil {
			return driver.Reply{}, err
		}
		s.jobsStale = true
	}
	if j.Row == nil {
		return driver.Reply{Outcome: trace.Skipped, Note: "the job has ended"}, nil
	}
	if op.Verb == script.Kill && j.sub.unheard() {
		return driver.Reply{Outcome: trace.Skipped, Note: "the job's connection is gone, or its node is frozen"}, nil
	}
	j.cancelled = j.cancelled || op.Verb == script.Kill || op.Verb == script.Cancel
	if op.Verb == script.Kill {
		return driver.Reply{}, s.killJob(ctx, j)
	}
	refusal, err := s.admin(ctx, strings.ToUpper(op.Verb.String()), j.Row.ID)
	if refusal != nil {
		return driver.Reply{Result: &trace.Result{Err: refusal}}, err
	}
	s.needsWake = true
	return driver.Reply{}, err
}

var refusalRow = regexp.MustCompile(`^error: (?:\[\w+:(\d+)\])?((?s).*)`)

// admin runs ADMIN … DDL JOBS, which gives a refusal as a row.
func (s *Session) admin(ctx context.Context, command string, id int64) (*trace.Error, error) {
	rows, err := s.cluster.harness().Rows(ctx, fmt.Sprintf("ADMIN %s DDL JOBS %d", command, id))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return parseRefusal(rows[0][len(rows[0])-1].Text), nil
}

func parseRefusal(text string) *trace.Error {
	match := refusalRow.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	code, err := strconv.ParseUint(match[1], 10, 16)
	if err != nil {
		code = uint64(trace.Internal)
	}
	return &trace.Error{Code: trace.Code(code), Message: match[2]}
}

// killJob kills the job's statement, and waits for the cancel on builds where one follows.
func (s *Session) killJob(ctx context.Context, j *Job) error {
	if err := s.kill(ctx, j.sub); err != nil || !s.cluster.traits.KillCancels {
		return err
	}
	s.needsWake = true
	for wait := newStopwatch(); !wait.past(slowestKill) && !j.sub.returned(); wait.polls++ {
		q := s.row(j.Tag)
		if q == nil || slices.Contains([]meta.JobState{meta.Cancelling, meta.RollingBack, meta.RolledBack, meta.Done}, q.State) {
			break
		}
		if err := s.poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

// flip makes the owner resign, and waits for the next one.
func (s *Session) flip(ctx context.Context) (driver.Reply, error) {
	if i := slices.IndexFunc(s.jobs, func(j *Job) bool { return j.stalled }); i >= 0 {
		return blocked("the owner cannot retire while " + s.jobs[i].Name + " waits for a row lock"), nil
	}
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	if err := s.cluster.config.Resign(ctx); err != nil {
		return driver.Reply{}, fmt.Errorf("making the DDL owner resign: %w", err)
	}
	if err := s.cluster.runNoOpJob(ctx); err != nil {
		return driver.Reply{}, fmt.Errorf("waiting for a new DDL owner: %w", err)
	}
	if len(s.nodes) > 1 {
		s.inherited = s.version
	}
	return driver.Reply{}, nil
}
