package park_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pingcap/failpoint"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
)

// The stand-in runs jobs as TiDB's owner does, and calls real failpoints in TiDB's
// order: a scheduler delivers a job to a goroutine, which takes a version, checks
// its ownership, commits unless the row has changed, and waits for its own node.

const tick = time.Millisecond

// row is a job, with the fields and methods that the hooks read from TiDB's.
type row struct {
	ID    int64
	Query string

	table       string
	made, steps int // the changes that it has made, and makes in all
	batches     int // of the backfill in its second step
	pausing     bool
	paused      bool
	synced      bool
	waits       int64
	revision    int
}

func (r *row) IsPaused() bool       { return r.paused }
func (r *row) IsSynced() bool       { return r.synced }
func (r *row) IsCancelled() bool    { return false }
func (r *row) IsRollbackDone() bool { return false }

type commit struct {
	job     int64
	node    int
	version int64
}

type cluster struct {
	nodes   []*node
	workers int
	// renamed gives a point another name, or with "" takes it out.
	renamed map[park.Point]string

	mu      sync.Mutex
	rows    map[int64]row
	lastID  int64
	taken   int64 // the last version that was handed out
	newest  int64 // the highest that was committed
	commits []commit
	written int  // batches
	locked  bool // a client's row lock stalls every batch
}

type node struct {
	*cluster
	index    int
	notified chan struct{}
	// terms lets one Resign or Elect run at a time.
	terms   sync.Mutex
	running sync.WaitGroup
	cancel  context.CancelFunc

	// These are guarded by the cluster's mutex.
	owner  bool
	loaded int64
	pinned bool // a client's transaction keeps it from acknowledging
}

func (c *cluster) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func read[T any](c *cluster, f func() T) (value T) {
	c.with(func() { value = f() })
	return value
}

func (c *cluster) call(p park.Point, args ...any) {
	path := p.Path()
	if name, ok := c.renamed[p]; ok {
		path = path[:len(path)-len(p.String())] + name
	}
	failpoint.Call(path, args...)
}

func (c *cluster) row(id int64) *row {
	return read(c, func() *row {
		if r, ok := c.rows[id]; ok {
			return &r
		}
		return nil
	})
}

func (c *cluster) change(id int64, f func(*row)) {
	c.with(func() {
		if r, ok := c.rows[id]; ok {
			f(&r)
			c.rows[id] = r
		}
	})
}

func (n *node) id() string { return fmt.Sprint("node-", n.index) }

func (n *node) reload() {
	n.call(park.Reload, n.id())
	n.with(func() { n.loaded = n.newest })
}

func (n *node) loadInLoop(ctx context.Context) {
	for {
		select {
		case <-n.notified:
			n.reload()
		case <-ctx.Done():
			return
		}
	}
}

func (n *node) notify() {
	select {
	case n.notified <- struct{}{}:
	default:
	}
}

func (n *node) await(ctx context.Context, _, version int64) error {
	for !read(n.cluster, func() bool { return n.loaded >= version && !n.pinned }) {
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(tick)
	}
	return nil
}

func (n *node) isOwner() bool { return read(n.cluster, func() bool { return n.owner }) }

func (n *node) elect() {
	n.terms.Lock()
	defer n.terms.Unlock()
	if n.isOwner() {
		return
	}
	n.with(func() { n.owner = true })
	ctx, cancel := context.WithCancel(context.Background())
	n.cancel = cancel
	n.running.Go(func() { n.schedule(ctx) })
}

func (n *node) resign() {
	n.terms.Lock()
	defer n.terms.Unlock()
	if n.isOwner() {
		n.with(func() { n.owner = false })
		n.cancel()
		n.running.Wait()
	}
}

func (n *node) schedule(ctx context.Context) {
	n.reload()
	delivered := map[int64]bool{}
	for ctx.Err() == nil {
		time.Sleep(tick)
		n.call(park.Dispatch)
		for _, job := range read(n.cluster, func() []*row { return n.runnable(delivered) }) {
			n.call(park.Delivery, job)
			n.running.Go(func() {
				id := job.ID
				n.call(park.Return, n.work(ctx, job))
				n.with(func() { delete(delivered, id) })
			})
		}
	}
}

// runnable takes the first job of each table, while there are workers.
func (c *cluster) runnable(delivered map[int64]bool) (jobs []*row) {
	tables := map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(c.rows)) {
		job := c.rows[id]
		if !tables[job.table] && !job.paused && !delivered[id] && len(delivered) < c.workers {
			delivered[id], jobs = true, append(jobs, &job)
		}
		tables[job.table] = true
	}
	return jobs
}

// work returns the job as it was last read: nil if that failed, as in TiDB.
func (n *node) work(ctx context.Context, job *row) *row {
	for job != nil {
		if err := n.transit(ctx, job); err == nil && (job.synced || job.paused) {
			return job
		}
		if job = n.row(job.ID); ctx.Err() != nil {
			return nil
		}
	}
	return nil
}

func (n *node) transit(ctx context.Context, job *row) error {
	if err := n.sync(ctx, job, job.waits); err != nil {
		return err
	}
	version, err := n.step(ctx, job)
	if err != nil {
		return err
	}
	n.call(park.Committed, job, version)
	if err := n.sync(ctx, job, version); err != nil {
		return err
	}
	n.call(park.Synced, job)
	return nil
}

func (n *node) sync(ctx context.Context, job *row, version int64) error {
	if version == 0 {
		return nil
	}
	n.notify()
	err := n.await(ctx, job.ID, version)
	if n.call(park.VersionWait, ctx, job, version, &err); err == nil {
		n.change(job.ID, func(r *row) { r.waits = 0 })
	}
	return err
}

var errRefused = errors.New("not the owner, or a write conflict")

func (n *node) step(ctx context.Context, job *row) (version int64, err error) {
	if job.synced = job.made == job.steps; !job.synced {
		n.call(park.Step, job)
		if job.paused = job.pausing; !job.paused {
			if job.made++; job.made == 2 && job.batches > 0 {
				n.backfill(job)
			}
			n.with(func() { n.taken++; version = n.taken })
		}
	}
	if !n.isOwner() {
		return 0, errRefused
	}
	if !job.synced {
		n.call(park.Commit, job, version)
	}
	n.with(func() {
		if now, ok := n.rows[job.ID]; !ok || now.revision != job.revision || ctx.Err() != nil {
			err = errRefused
			return
		}
		job.revision, job.waits = job.revision+1, version
		if n.rows[job.ID] = *job; job.synced {
			delete(n.rows, job.ID)
		}
		if version != 0 {
			n.newest, n.commits = max(n.newest, version), append(n.commits, commit{job.ID, n.index, version})
		}
	})
	return version, err
}

// backfill runs the batches on a goroutine of their own, which knows only the job's id.
func (n *node) backfill(job *row) {
	var batches sync.WaitGroup
	batches.Go(func() {
		for i := range job.batches {
			if i > 0 {
				n.call(park.Batch, job.ID)
			}
			n.call(park.Scan, job.ID)
			for read(n.cluster, func() bool { return n.locked }) {
				time.Sleep(tick)
			}
			n.with(func() { n.written++ })
		}
	})
	batches.Wait()
}
