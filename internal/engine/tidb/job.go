package tidb

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Job is a submitted schema change.
type Job struct {
	Name string
	SQL  ast.Statement
	Node script.Node
	// Tag is a comment that starts the job's query on the server.
	Tag string
	// Row is the job's row in the queue: nil before it is sent, and after it has left.
	Row *meta.Job

	scope    course.Scope
	sub      *submission // nil until it is sent
	values   values      // the settings at its submit
	progress meta.Progress
	// version is the newest schema version that the job has made, and read the one that progress describes.
	version, read int64
	// stops counts the moves that a Controller ended inside a step.
	stops int
	// A statement may go on to make further jobs, which followUps counts. rowID is the latest one's id, and readID that of the one that progress describes.
	rowID, readID int64
	followUps     int
	rollingBack   bool
	err           *trace.Error
	reported      trace.Job
	changed       bool

	// owed: a step was blocked. steppedAtSubmit: the submit has made the step of the next line.
	owed, steppedAtSubmit bool
	// cancelled: the scenario has cancelled or killed it.
	cancelled bool
	// working: the job counts against the session's share of reorg workers.
	working bool
	// stalled: it has stood on a row lock from stalledSince, and still did when Session.releases was stalledAt.
	stalled      bool
	stalledSince time.Time
	stalledAt    int
	// task is the distributed task that works for it, if any.
	task meta.Task
	// stuck says why the job is given up.
	stuck string
}

// Ended reports whether the job is over.
func (j *Job) Ended() bool { return j.progress.Phase == script.Done }

func (j *Job) raw() bool {
	_, raw := j.SQL.(*ast.Raw)
	return raw
}

// expectedRow returns the job's row, or else the most demanding one that it may get.
func (j *Job) expectedRow() *meta.Job {
	if j.Row != nil {
		return j.Row
	}
	return meta.Predict(j.SQL, j.values.fastReorg(), true)
}

func (s *Session) job(name string) *Job {
	if i := slices.IndexFunc(s.jobs, func(j *Job) bool { return j.Name == name }); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

func (s *Session) jobOf(q *meta.Job) *Job {
	if i := slices.IndexFunc(s.jobs, func(j *Job) bool { return j.Row != nil && j.Row.ID == q.ID }); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

// tables returns the existing tables that a job changes. If its scope is unknown, any word may be a name.
func (s *Session) tables(j *Job) []*meta.Table {
	names := j.scope.Changes
	if _, renames := j.SQL.(*ast.RenameTable); renames {
		names = names[:1]
	}
	if j.scope.Unknown {
		for _, word := range words.Of(j.SQL) {
			names = append(names, word.Text)
		}
	}
	var tables []*meta.Table
	for _, name := range names {
		if t := s.schema.Named(name); t != nil && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

// earlierJobs returns the jobs that have not ended, and that j is queued behind.
func (s *Session) earlierJobs(j *Job) []*Job {
	return slices.DeleteFunc(slices.Clone(s.jobs[:slices.Index(s.jobs, j)]), func(other *Job) bool {
		return other.Ended() || !other.scope.Delays(j.scope)
	})
}

// Submit sends a job and keeps it queued.
func (s *Session) Submit(ctx context.Context, op script.Op) error {
	j := &Job{Name: op.Job, SQL: op.SQL, Node: op.Node, Tag: s.tag(strconv.Itoa(len(s.jobs))), scope: course.ScopeOf(op.SQL), values: s.values, changed: true}
	j.progress.Ahead = s.cluster.traits.Protocol.Plan(j.expectedRow())
	s.jobs = append(s.jobs, j)
	s.workload.NoteJob(op.SQL)
	if err := s.prepare(ctx); err != nil {
		return err
	}
	earlierJobs := s.earlierJobs(j)
	if len(s.tables(j)) > 0 {
		// The server runs jobs in the order in which it gets them.
		for _, earlier := range earlierJobs {
			if earlier.sub == nil {
				if err := s.send(ctx, earlier, true); err != nil {
					return err
				}
			}
		}
	}
	next, moves := s.movedNext(j)
	if _, gated := s.holder.(*gates); gated && moves && len(earlierJobs) == 0 && !s.occupied(j) && s.awaitedJob(j) == nil {
		if free, err := s.reserveWorker(ctx, j); err != nil || free {
			j.steppedAtSubmit = next == script.Step
			if err != nil {
				return err
			}
			return s.send(ctx, j, false)
		}
	}
	if len(earlierJobs) > 0 && len(s.tables(j)) > 0 || s.holder.Queues(j) {
		return s.send(ctx, j, true)
	}
	return nil
}

// movedNext reports whether the line after j's submit is sure to move it, so that it need not be held in the queue.
func (s *Session) movedNext(j *Job) (script.Verb, bool) {
	ops := s.script.Ops
	i := slices.IndexFunc(ops, func(op script.Op) bool { return op.Verb == script.Submit && op.Job == j.Name })
	if i < 0 || i+1 == len(ops) || ops[i+1].Job != j.Name || j.scope.Unknown {
		return 0, false
	}
	next := ops[i+1]
	sure := s.cluster.traits.Protocol.Plan(meta.Predict(j.SQL, j.values.fastReorg(), false))
	if j.expectedRow().Type == meta.MultiChange {
		// The first change may be the last, as when all are renames.
		sure &= script.PhasesOf(script.DeleteOnly, script.Public)
	}
	return next.Verb, next.Verb == script.Step || next.Verb == script.Advance && (next.Phase == script.Done || sure.Has(next.Phase))
}

// occupied reports whether the queue has a job on one of j's tables.
func (s *Session) occupied(j *Job) bool {
	return slices.ContainsFunc(s.tables(j), func(t *meta.Table) bool {
		return slices.ContainsFunc(s.rows, func(q *meta.Job) bool { return slices.Contains(q.TableIDs, t.ID) || q.TableName == t.Name.Lower })
	})
}

// awaitedJob returns a job in the queue that changes a table to which the unsent j refers, or nil.
func (s *Session) awaitedJob(j *Job) *Job {
	for _, other := range s.jobs {
		if j.sub == nil && other.Row != nil && slices.ContainsFunc(other.scope.Changes, func(t string) bool { return slices.Contains(j.scope.Refers, t) }) {
			return other
		}
	}
	return nil
}

// prepare learns what must be known before a job may make a schema version.
func (s *Session) prepare(ctx context.Context) error {
	if err := s.refreshSchema(ctx); err != nil {
		return err
	}
	return s.refreshLocks(ctx)
}

func (s *Session) send(ctx context.Context, j *Job, queued bool) error {
	return s.holder.Submit(ctx, j, queued, func() error {
		if j.expectedRow().Reorg {
			leave, err := s.cluster.settings.enter(ctx, j.values)
			if err != nil {
				return err
			}
			defer leave()
		}
		return s.enqueue(ctx, j)
	})
}

// maxSends bounds the tries at learning why a statement is refused.
const maxSends = 8

// enqueue sends j's statement until it is in the queue, or is refused with its own error.
func (s *Session) enqueue(ctx context.Context, j *Job) error {
	for sends := 1; ; sends++ {
		sub, err := s.dispatch(ctx, s.sender(j), j.Tag, j.SQL.String(), j.expectedRow().Reorg)
		if err != nil {
			return err
		}
		j.sub, sub.dirty = sub, j.scope.Unknown
		if err := s.awaitQueued(ctx, sub); err != nil || sub.id != 0 || j.scope.Unknown || !sub.errorHidden() || sends == maxSends {
			return err
		}
		sub.release()
		sub.tag = s.tag("refused") // or it would be taken for the next one's job
	}
}

// reserveWorker finds j a worker, waiting for other sessions if it must. It reports false if this session's jobs have them all.
func (s *Session) reserveWorker(ctx context.Context, j *Job) (bool, error) {
	if j.working || !s.quota.usesReorgWorker(j.expectedRow()) {
		return true, nil
	}
	if s.working() >= s.quota.reorgShare {
		return false, nil
	}
	err := s.quota.takeReorg(ctx)
	j.working = err == nil
	return j.working, err
}

func (s *Session) working() (n int) {
	for _, j := range s.jobs {
		if j.working {
			n++
		}
	}
	return n
}

func blocked(why string) driver.Reply { return driver.Reply{Outcome: trace.Blocked, Note: why} }

// Step lets a job make its next change, or end.
func (s *Session) Step(ctx context.Context, name string) (driver.Reply, error) {
	j := s.job(name)
	if j.steppedAtSubmit {
		j.steppedAtSubmit = false
		return driver.Reply{}, nil
	}
	return s.step(ctx, j)
}

func (s *Session) step(ctx context.Context, j *Job) (driver.Reply, error) {
	from, stops, followUps := j.version, j.stops, j.followUps
	// It may take several moves, since the holder can have jobs of its own in front.
	for range 2*len(s.sent) + 3 {
		if err := s.prepare(ctx); err != nil {
			return driver.Reply{}, err
		}
		moved := j.version != from || j.stops != stops || j.followUps != followUps
		if j.Ended() || moved && (!j.progress.Closing || s.blockingClient(j) != nil) {
			return driver.Reply{}, nil
		}
		if reply := s.obstacle(j); reply.Outcome != trace.Ran {
			return reply, nil
		}
		if reply, err := s.move(ctx, j); err != nil || reply.Outcome != trace.Ran {
			if moved && reply.Outcome == trace.Blocked {
				reply = driver.Reply{} // it made its change, and only cannot end yet
			}
			return reply, err
		}
	}
	return driver.Reply{Outcome: trace.Stuck, Note: "the job is let go again and again, and makes no change"}, nil
}

// obstacle says why j cannot move now.
func (s *Session) obstacle(j *Job) driver.Reply {
	j.owed = false
	switch {
	case j.stuck != "":
		return driver.Reply{Outcome: trace.Stuck, Note: j.stuck}
	case j.scope.Creates && s.awaitedJob(j) != nil:
		// In the queue nothing could hold it, and it would run as soon as the other had ended.
		return j.behind(s.awaitedJob(j))
	case j.Row == nil:
		return driver.Reply{}
	case j.Row.State == meta.Paused:
		return blocked("the job is paused")
	case j.stalled:
		return blocked("the job waits for a client's row lock")
	}
	if c := s.blockingClient(j); c != nil {
		j.owed = true
		return blocked(c.name + " holds the metadata lock")
	}
	for _, q := range s.rows {
		if other := s.jobOf(q); other != nil && j.Row.Waits == 0 && runsBefore(q, j.Row) {
			return j.behind(other)
		}
	}
	return driver.Reply{}
}

func (j *Job) behind(other *Job) driver.Reply {
	reply := blocked("the server runs " + other.Name + " first")
	if j.raw() || other.raw() {
		reply.Behind = other.Name
	}
	return reply
}

// runsBefore reports whether the server runs first before it starts second.
func runsBefore(first, second *meta.Job) bool {
	return first.ID != second.ID && !second.Started() && (first.Started() || first.ID < second.ID) && first.Conflicts(second)
}

// blockingClient returns a client whose metadata lock holds j, or the job in front of it.
func (s *Session) blockingClient(j *Job) *client {
	for _, q := range s.rows {
		if j.Row != nil && (q.ID == j.Row.ID || runsBefore(q, j.Row)) {
			if c := s.metadataLockHolder(q); c != nil {
				return c
			}
		}
	}
	return nil
}

// move lets go of j once, and waits until the jobs are idle.
func (s *Session) move(ctx context.Context, j *Job) (driver.Reply, error) {
	if free, err := s.reserveWorker(ctx, j); err != nil || !free {
		return blocked("the server has no free worker for the job"), err
	}
	s.moves++
	if j.sub == nil {
		if err := s.send(ctx, j, false); err != nil {
			return driver.Reply{}, err
		}
		return driver.Reply{}, s.awaitIdle(ctx)
	}
	if q := j.Row; q != nil && q.Reorg && j.progress.Phase >= script.Backfill && j.progress.Phase <= script.Merge && (q.Settings == nil || q.Settings.BatchSize == 0) {
		leave, err := s.cluster.settings.enter(ctx, s.values)
		if err != nil {
			return driver.Reply{}, err
		}
		defer leave()
	}
	s.jobsStale = true
	reply, err := s.holder.Move(ctx, j)
	if err != nil {
		return reply, err
	}
	return reply, s.awaitIdle(ctx)
}

// settleJobs waits for the jobs that something has let go, and makes the steps that are owed.
func (s *Session) settleJobs(ctx context.Context) error {
	// Only a client can have let go of a job that the holder does not hold.
	moving := func(q *meta.Job) bool { return q.Started() && q.State != meta.Paused && !s.holder.Holds(q) }
	if s.jobsStale || slices.ContainsFunc(s.rows, moving) {
		if err := s.awaitIdle(ctx); err != nil {
			return err
		}
	}
	for _, j := range s.jobs {
		if (j.owed || j.progress.Closing) && !j.Ended() {
			if _, err := s.step(ctx, j); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) describe(j *Job) trace.Job {
	state := trace.Job{Name: j.Name, Phase: j.progress.Phase, Ahead: j.progress.Ahead, Err: j.err}
	if j.Ended() {
		return state
	}
	state.RollingBack, state.WaitsForLock = j.rollingBack, j.stalled
	state.Paused = j.Row != nil && (j.Row.State == meta.Paused || j.Row.State == meta.Pausing)
	if s.controller != nil {
		s.controller.Refine(j, &state)
	}
	return state
}
