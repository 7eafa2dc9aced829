package tidb

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const (
	// wakeAfter is how long a job may wait for the scheduler before that is woken, which costs a job of its own.
	// It is woken sooner for a job that has just become ready, unless neighbours' jobs are likely to do that.
	wakeAfter, wakeSoon = 250 * time.Millisecond, 40 * time.Millisecond
	// A backfill does not show that it waits for a lock. It counts as stalled soon
	// if a row is known to be locked, and later if only an index key may be.
	stallOnRow = 200 * time.Millisecond
	stallOnKey = 1500 * time.Millisecond
	// stuckAfter is how long a job may stand still with nothing holding it. One that
	// has met a lock, or has rows to rewrite, gets longer.
	stuckAfter      = 4 * time.Second
	reorgStuckAfter = 15 * time.Second
	// maxRetries is how many errors past the server's limit show that a job will never give up.
	maxRetries = 30
)

// jobCounters is what shows that a job gets on.
type jobCounters struct {
	id, waits, rows, errors int64
	state                   meta.JobState
	schemaState             meta.SchemaState
	task                    meta.Task
}

func (s *Session) counters() []jobCounters {
	counters := make([]jobCounters, len(s.rows))
	for i, q := range s.rows {
		counters[i] = jobCounters{q.ID, q.Waits, q.RowCount, q.ErrorCount, q.State, q.SchemaState, meta.Task{}}
		if j := s.jobOf(q); j != nil {
			counters[i].task = j.task
		}
	}
	return counters
}

// awaitIdle waits until each job has ended or has a reason to stand still, and every node has its schema.
func (s *Session) awaitIdle(ctx context.Context) error {
	if err := s.refreshLocks(ctx); err != nil {
		return err
	}
	var counters []jobCounters
	began, still, nextWake := time.Now(), newStopwatch(), wakeAfter
	rowLocked := map[int64]bool{}
	for {
		if err := s.poll(ctx); err != nil {
			return err
		}
		pending, err := s.updateJobs(ctx)
		if err != nil {
			return err
		}
		if err := s.readTasks(ctx, s.rows); err != nil {
			return err
		}
		if now := s.counters(); !slices.Equal(now, counters) {
			counters, still, nextWake = now, newStopwatch(), wakeAfter
		}
		still.polls++
		moving := slices.DeleteFunc(slices.Clone(s.rows), s.isIdle)
		if len(moving) == 0 && !pending {
			break
		}
		if slices.ContainsFunc(moving, undispatched) && (s.needsWake && s.cluster.queue.watchers() == 1 && still.past(wakeSoon) || still.past(nextWake)) {
			s.needsWake, nextWake = false, 2*time.Since(still.since)+wakeAfter
			s.wake()
		}
		for _, q := range moving {
			if err := s.diagnose(ctx, q, still, rowLocked); err != nil {
				return err
			}
		}
		if time.Since(began) > statementLimit {
			return fmt.Errorf("the jobs have not come to rest after %s%s", statementLimit, describeRows(moving))
		}
	}
	s.jobsStale, s.needsWake = false, false
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	if s.working() == 0 {
		s.quota.returnReorg()
	}
	return s.holder.JobsIdle(ctx)
}

// undispatched reports whether q may be waiting for the scheduler.
func undispatched(q *meta.Job) bool {
	return q.Waits == 0 && (!q.Started() || q.State == meta.Queueing || q.State == meta.Cancelling)
}

// updateJobs gives each job its row or its outcome. It reports whether a statement has neither yet.
func (s *Session) updateJobs(ctx context.Context) (pending bool, err error) {
	for _, j := range s.jobs {
		if j.sub == nil || j.Ended() {
			continue
		}
		if j.Row = s.row(j.Tag); j.Row != nil {
			if j.rowID != 0 && j.rowID != j.Row.ID {
				j.followUps, j.changed, j.owed, j.progress.Closing = j.followUps+1, true, false, false
				s.schemaStale = true
			}
			j.rowID = j.Row.ID
			version, stops := j.version, j.stops
			if s.controller != nil {
				version, stops = s.controller.Made(j)
			}
			if version = max(version, j.version, j.Row.Waits); version > j.version || stops != j.stops {
				j.version, j.stops, j.changed, j.owed, j.stalled, j.stuck = version, stops, true, false, false, ""
			}
			if version > s.version {
				s.version, s.schemaStale = version, true
			}
			j.stalled = j.stalled && j.Row.State != meta.Paused
			continue
		}
		ended, err := s.takeOutcome(ctx, j)
		if err != nil {
			return false, err
		}
		pending = pending || !ended
	}
	return pending, nil
}

// takeOutcome takes the outcome of a job that is not in the queue, if it has one.
func (s *Session) takeOutcome(ctx context.Context, j *Job) (bool, error) {
	sub := j.sub
	unheard := sub.unheard()
	told := !unheard && (sub.over || sub.id != 0 && sub.within(ctx, time.Millisecond))
	if told && sub.err != nil {
		return false, sub.err
	}
	if told {
		j.err = sub.result.Err
	}
	// A killed client is not told the truth, nor one whose table has gone, and any client may be told late.
	// Raw SQL may go on to make another job.
	killed := j.err != nil && j.err.Code == trace.Interrupted
	if sub.id != 0 && (killed || unheard || sub.errorHidden() || !told && !j.raw()) {
		past, err := s.cluster.queue.history(ctx, sub.id)
		if err != nil {
			return false, err
		}
		// A job that failed with no error on record leaves its client's as the only one, so that is waited for.
		if past != nil && (told || unheard || past.Failure != nil || past.Outcome() == nil) {
			j.err, told = past.Outcome(), true
		}
	}
	if !told {
		return false, nil
	}
	j.progress = meta.Progress{Phase: script.Done}
	j.working, j.stalled, j.stuck = false, false, ""
	s.schemaStale = true
	s.panicEvidence.noteEnd(j.err, j.cancelled)
	return true, nil
}

// isIdle reports whether q has a reason to stand still.
func (s *Session) isIdle(q *meta.Job) bool {
	if s.holder.Holds(q) || s.metadataLockHolder(q) != nil || q.State == meta.Paused {
		return true
	}
	if j := s.jobOf(q); j != nil && (j.stuck != "" || j.stalled && j.stalledAt == s.releases && len(s.lockersOf(q)) > 0) {
		return true
	}
	if q.Started() {
		return false
	}
	busy, workers := 0, s.cluster.traits.GeneralWorkers
	if s.quota.usesReorgWorker(q) {
		workers = s.quota.reorgShare
	}
	for _, other := range s.rows {
		if runsBefore(other, q) {
			return true // or else the other is moving, and is waited for
		}
		if other.Started() && other.State != meta.Paused && s.quota.usesReorgWorker(other) == s.quota.usesReorgWorker(q) {
			busy++
		}
	}
	return busy >= workers
}

// diagnose decides whether a job that has stood still for a while is stalled on a lock, or stuck.
// One that trouble in the environment holds up is an error.
func (s *Session) diagnose(ctx context.Context, q *meta.Job, still stopwatch, rowLocked map[int64]bool) error {
	if err := retriesEnvironment(q); err != nil {
		return err
	}
	j := s.jobOf(q)
	working := q.Waits == 0 || q.Waits <= s.inherited && q.Reorg && j != nil && j.progress.Phase >= script.Backfill
	// In this process an ingest ends in a transaction, which does wait for locks.
	if j != nil && (!j.importing() || s.controller != nil) && q.Started() && working && len(s.lockersOf(q)) > 0 && still.past(stallOnRow) {
		if _, asked := rowLocked[q.ID]; !asked {
			locked, err := s.anyRowLocked(ctx, q.TableID)
			if err != nil {
				return err
			}
			rowLocked[q.ID] = locked
		} else if !j.stalled && (rowLocked[q.ID] || still.past(stallOnKey)) {
			j.stalled, j.stalledSince, j.stalledAt = true, still.since, s.releases
		} else if j.stalled && still.past(longestSleep(still.since.Sub(j.stalledSince))) {
			j.stalledAt = s.releases
		}
		return nil
	}
	limit := stuckAfter
	if j != nil && (j.stalled || j.progress.Phase >= script.Backfill && j.progress.Phase <= script.Merge) {
		limit = reorgStuckAfter
	}
	if own := s.cluster.config.StuckAfter; own != 0 {
		limit = time.Duration(float64(limit) * float64(own) / float64(stuckAfter))
	}
	if (!still.past(limit) || time.Since(s.locksExpire) < limit) && q.ErrorCount <= s.cluster.errorLimit+maxRetries {
		return nil
	}
	if j == nil {
		return fmt.Errorf("the job that keeps another queued does not move%s", describeRows([]*meta.Job{q}))
	}
	if err := j.awaitsCluster(); err != nil {
		return err
	}
	if !q.Started() {
		rows, err := s.cluster.harness().Rows(ctx, "SELECT job_id FROM mysql.tidb_ddl_job WHERE INSTR(job_meta, '"+s.cluster.name+"') = 0 LIMIT 1")
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return fmt.Errorf("%s cannot start while the server runs someone else's DDL (job %s); try again when that has ended", j.Name, rows[0][0].Text)
		}
	}
	j.stuck, j.stalled, s.panicEvidence.worker = "nothing holds the job, and it does not move"+describeRows([]*meta.Job{q}), false, true
	return nil
}

func describeRows(rows []*meta.Job) string {
	if len(rows) == 0 {
		return ""
	}
	q := rows[0]
	text := "; its state is " + q.State.String()
	if q.Waits != 0 {
		text += ", and it waits for the nodes to use its schema"
	}
	if q.Failure != nil {
		text += fmt.Sprintf(", after %d errors, the last %s", q.ErrorCount, q.Outcome())
	}
	if q.Failure != nil && q.State == meta.Running {
		text += " (tidb_ddl_error_count_limit says when TiDB gives up)"
	}
	return text
}

// anyRowLocked asks the server whether a transaction has locked a committed row of the table.
func (s *Session) anyRowLocked(ctx context.Context, tableID int64) (bool, error) {
	table := s.schema.WithID(tableID)
	if table == nil {
		return false, nil
	}
	c, err := s.cluster.harness().Begin(ctx, s.database, "BEGIN PESSIMISTIC")
	if err != nil {
		return false, err
	}
	defer c.Close()
	const lockRefused = 3572
	result, err := c.Query(ctx, "SELECT 1 FROM "+conn.Name(table.Name.Lower)+" USE INDEX () FOR UPDATE NOWAIT")
	if err != nil {
		return false, err
	}
	return result.Err != nil && result.Err.Code == lockRefused, c.Do(ctx, "ROLLBACK")
}

// catchUp waits until the nodes have loaded the jobs' changes, and reads the phases from them.
func (s *Session) catchUp(ctx context.Context) error {
	if err := s.awaitLoaded(ctx); err != nil {
		return err
	}
	protocol := s.cluster.traits.Protocol
	for _, j := range s.jobs {
		switch {
		case j.Row == nil:
		case j.version == 0:
			j.progress.Ahead = protocol.Plan(j.Row)
		case j.followUps > 0 && !j.Row.Started(): // it keeps the phase that its last job had
		case j.read != j.version:
			if err := s.refreshSchema(ctx); err != nil {
				return err
			}
			before := j.progress.Phase
			if j.readID != j.Row.ID {
				before = script.Queued
			}
			j.progress, j.read, j.readID = protocol.Progress(j.Row, s.schema.WithID(j.Row.TableID), before), j.version, j.Row.ID
			j.rollingBack = j.Row.State == meta.RollingBack || j.Row.State == meta.RolledBack
		}
	}
	return nil
}

func (s *Session) awaitLoaded(ctx context.Context) error {
	if s.loaded >= s.version {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	everywhere := true
	for i, n := range s.nodes {
		if s.lagging(i) || !n.up() {
			everywhere = everywhere && !s.lagging(i) // one that comes up is waited for then
		} else if err := n.awaitVersion(ctx, s.version); err != nil {
			return fmt.Errorf("waiting for %s to load schema version %d: %w", script.Node(i), s.version, err)
		}
	}
	if s.schemaStale = true; everywhere {
		s.loaded = s.version
	}
	return nil
}

func (n *node) awaitVersion(ctx context.Context, want int64) error {
	for wait := time.Millisecond; ; wait = min(2*wait, maxPollInterval) {
		version, err := n.Version(ctx)
		if err != nil || version >= want {
			return err
		}
		if err := pause(ctx, wait); err != nil {
			return err
		}
	}
}
