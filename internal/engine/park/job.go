package park

import (
	"context"
	"fmt"
	"time"
)

// quickStep is longer than most steps take. A move waits that long, to spare its caller some polling.
const quickStep = 60 * time.Millisecond

// Stops are the places inside a backfill at which a job's move also ends.
type Stops struct {
	// Batches: between the scan and the write of each batch, and between batches.
	Batches bool
	// FirstScan: between the scan and the write of an index's first batch.
	FirstScan bool
}

// Job is a schema change that moves only when it is told to.
type Job struct {
	scenario *Scenario
	tag      string
	stops    Stops
	id       int64 // TiDB's, once it has been delivered

	free     bool // it may run until its next change
	armed    bool // that change is to be held before its commit
	released bool // its scenario is over
	scanned  bool // it has stopped at the Scan point, and made no version since

	version int64     // the newest that it has made
	stopped int       // how many of its moves have ended inside a backfill
	active  time.Time // when a hook last saw it
}

func (j *Job) touch() {
	if j != nil {
		j.active = time.Now()
	}
}

// stop ends j's move inside a backfill.
func (j *Job) stop() {
	if j.free {
		j.stopped++
	}
	j.free = false
	j.touch()
}

// Progress is how far a job has come.
type Progress struct {
	// Version is the newest schema version that it has made.
	Version int64
	// Stops counts the moves that have ended inside a backfill.
	Stops int
	// Scanned: it has stopped at the Scan point, and made no version since.
	Scanned bool
}

// Progress returns how far j has come.
func (h *Hooks) Progress(j *Job) Progress {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Progress{j.version, j.stopped, j.scanned}
}

// Ended notes that j has left TiDB's queue.
func (h *Hooks) Ended(j *Job) {
	h.mu.Lock()
	defer h.mu.Unlock()
	j.free, j.armed = false, false
}

// Move lets j, which is in TiDB's queue, make one change or end. The job may still
// be moving when it returns. waits is the version that j's last change made, if
// the nodes have not all acknowledged it.
func (h *Hooks) Move(ctx context.Context, j *Job, waits int64) (Refusal, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.move(ctx, j, waits)
}

func (h *Hooks) move(ctx context.Context, j *Job, waits int64) (Refusal, error) {
	h.waitUpTo(ctx, grace, func() bool { return !h.ownerless() })
	if why := h.blockedBy(waits); why != "" {
		return why, nil
	}
	t := h.owner
	before := t.workers[j.id]
	j.free = true
	t.noteWork()
	// A job that ends at once may be gone from its worker before this goroutine wakes.
	delivered := func() bool { return before != nil || t.workers[j.id] != nil || t.served[j] }
	delete(t.served, j)
	if err := h.within(ctx, "the DDL scheduler", func() bool { return delivered() || t.idle() }); err != nil {
		return "", err
	}
	if !delivered() && t.busy > 0 {
		j.free = false
		return "no DDL worker is free for it, or it is behind another job", nil
	}
	h.waitUpTo(ctx, quickStep, func() bool { return h.still(j, 0) })
	return "", nil
}

// blockedBy returns what keeps still a job that waits for that version, or for none.
func (h *Hooks) blockedBy(waits int64) Refusal {
	switch t := h.owner; {
	case t.holding != nil:
		return "the owner is holding a commit"
	case h.ownerless():
		return "the old owner has not stopped yet"
	case !t.started && h.lags(t.node):
		return Refusal(fmt.Sprintf("the new owner n%d lags, and cannot start", t.node+1))
	}
	for node := range h.nodes {
		if version, ok := h.lagging[node]; ok && waits > version {
			return Refusal(fmt.Sprintf("n%d lags", node+1))
		}
	}
	return ""
}

// Still reports whether j has not moved since a moment, and stays where it is
// until it is moved or something is let go.
func (h *Hooks) Still(j *Job, waits int64, since time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return !j.active.After(since) && h.still(j, waits)
}

func (h *Hooks) still(j *Job, waits int64) bool {
	t := h.owner
	w := t.workers[j.id]
	switch {
	case h.blockedBy(waits) != "":
		return true
	case w == nil:
		return !j.free || t.idle() && t.busy > 0
	default:
		return w.parked > 0 && !h.runs(w)
	}
}

// Hold is like Move, but the change stops short of its commit.
func (h *Hooks) Hold(ctx context.Context, j *Job, waits int64) (Refusal, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if w := h.owner.workers[j.id]; w != nil && w.parked == 0 && h.blockedBy(waits) == "" {
		return "the job waits for a client", nil
	}
	j.armed = true
	why, err := h.move(ctx, j, waits)
	if why != "" || err != nil {
		j.armed = false
	}
	return why, err
}

// Disarm gives up each hold that has not caught its step, since a client is in the way.
func (h *Hooks) Disarm() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, j := range h.jobs {
		if j.armed {
			j.armed, j.free = false, false
		}
	}
}

// Release lets j's held step try to commit. Only then does its owner learn of a flip.
func (h *Hooks) Release(ctx context.Context, j *Job) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range append([]*term{h.owner}, h.former...) {
		w := t.holding
		if w == nil || w.job != j {
			continue
		}
		t.holding = nil
		if err := h.within(ctx, "the held commit", func() bool { return !w.committing }); err != nil {
			return err
		}
		switch {
		case t != h.owner:
			return h.retire(ctx, t)
		case t.flipDue:
			return h.handOver(ctx, h.successor())
		}
	}
	return nil
}
