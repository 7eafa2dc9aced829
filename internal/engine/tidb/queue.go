package tidb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
)

// A step waits for TiDB's next look at the metadata locks, every 50 ms, so reading much more often than that
// only costs CPU. Sessions that share a server need throughput more than latency, and read more rarely still.
const (
	pollInterval    = 12 * time.Millisecond
	maxPollInterval = 40 * time.Millisecond
)

// queue reads TiDB's job queue. One reading serves every session that waits for it.
type queue struct {
	pool *conn.Pool
	// interval is the least time between readings for one session.
	interval time.Duration
	// turn is held by the session that reads.
	turn    *semaphore.Weighted
	began   time.Time
	rows    []*meta.Job
	decoded map[string]*meta.Job

	mu sync.Mutex
	// newest is the highest job id seen. Each watcher's jobs lie above its floor, and
	// reading only from there spares the server a walk over every deleted row.
	newest int64
	floors map[string]int64
}

func newQueue(pool *conn.Pool, interval time.Duration) *queue {
	return &queue{pool: pool, interval: cmp.Or(interval, pollInterval), turn: semaphore.NewWeighted(1), floors: map[string]int64{}}
}

func (q *queue) watch(database string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.floors[database] = q.newest
}

func (q *queue) forget(database string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.floors, database)
}

func (q *queue) watchers() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.floors)
}

func (q *queue) pace() (floor int64, interval time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	floor = q.newest
	for _, f := range q.floors {
		floor = min(floor, f)
	}
	return floor, min(q.interval*time.Duration(len(q.floors)), maxPollInterval)
}

// read returns the queue as it was at some moment after the call, in the order of job ids.
func (q *queue) read(ctx context.Context) ([]*meta.Job, error) {
	asked := time.Now()
	if err := q.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer q.turn.Release(1)
	if q.began.After(asked) {
		return q.rows, nil
	}
	floor, interval := q.pace()
	if err := pause(ctx, interval-time.Since(q.began)); err != nil {
		return nil, err
	}
	began := time.Now()
	jobs, err := q.fetch(ctx, floor)
	if err != nil {
		return nil, err
	}
	for _, j := range jobs {
		j.Seen = began
	}
	q.began, q.rows = began, jobs
	if len(jobs) > 0 {
		q.mu.Lock()
		q.newest = max(q.newest, jobs[len(jobs)-1].ID)
		q.mu.Unlock()
	}
	return jobs, nil
}

func (q *queue) fetch(ctx context.Context, floor int64) ([]*meta.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	rows, err := q.pool.Rows(ctx, fmt.Sprintf("SELECT /*+ MERGE_JOIN(j, m) */ j.job_meta, j.reorg, j.table_ids, m.version "+
		"FROM mysql.tidb_ddl_job j LEFT JOIN mysql.tidb_mdl_info m ON m.job_id = j.job_id WHERE j.job_id > %d", floor))
	if err != nil {
		return nil, err
	}
	decoded := make(map[string]*meta.Job, len(rows))
	jobs := make([]*meta.Job, len(rows))
	for i, row := range rows {
		text := row[0].Text
		if decoded[text] = q.decoded[text]; decoded[text] == nil {
			if decoded[text], err = meta.DecodeJob([]byte(text)); err != nil {
				return nil, err
			}
		}
		job := *decoded[text]
		job.Reorg, job.TableIDs = row[1].Text == "1", parseIDs(row[2].Text)
		job.Waits, _ = strconv.ParseInt(row[3].Text, 10, 64)
		jobs[i] = &job
	}
	slices.SortFunc(jobs, func(a, b *meta.Job) int { return cmp.Compare(a.ID, b.ID) })
	q.decoded = decoded
	return jobs, nil
}

// history returns a job that has left the queue, or nil.
func (q *queue) history(ctx context.Context, id int64) (*meta.Job, error) {
	rows, err := q.pool.Rows(ctx, fmt.Sprintf("SELECT job_meta FROM mysql.tidb_ddl_history WHERE job_id = %d", id))
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return meta.DecodeJob([]byte(rows[0][0].Text))
}

func parseIDs(list string) []int64 {
	var ids []int64
	for field := range strings.SplitSeq(list, ",") {
		if id, err := strconv.ParseInt(field, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}
