package park

import (
	"maps"
	"slices"
	"strings"
)

// Every hook runs on a goroutine of TiDB's, with mu held but for its waits.

// worker is one delivery of a job to a goroutine of an owner.
type worker struct {
	term *term
	id   int64
	job  *Job // nil if the job is not the scenario's
	// from is the scheduler that delivered it. seen is set once a hook has run on its own goroutine.
	from goroutine
	seen bool
	// parked counts the goroutines that wait in a hook: the worker's own and its backfill's.
	parked int
	// committing is set from the Commit point of a held step until its goroutine is seen again.
	committing bool
	// leaving: the job has ended or paused, and the goroutine is on its way out.
	leaving bool
}

// scheduler returns the term of the calling scheduler. Older versions of TiDB
// keep one such goroutine through all the terms of a node.
func (h *Hooks) scheduler() *term {
	self, _ := goroutineIDs()
	t := h.schedulers[self]
	if t == nil || t.over() && h.owner.elected && (t.node == h.owner.node || h.owner.node == undecided) {
		t = h.owner
		h.schedulers[self] = t
	}
	return t
}

// worker returns the calling goroutine's delivery, or nil if that began before Install.
func (h *Hooks) worker(args arguments) *worker {
	self, parent := goroutineIDs()
	w := h.workers[self]
	if info, ok := args.job(); w == nil && ok && h.schedulers[parent] != nil {
		w = h.schedulers[parent].workers[info.id]
	}
	if w != nil {
		h.workers[self], w.committing, w.seen = w, false, true
		w.job.touch()
	}
	return w
}

// park waits until w may go on.
func (h *Hooks) park(w *worker) {
	if w == nil || w.job == nil {
		return
	}
	w.parked++
	h.until(nil, func() bool { return h.runs(w) })
	w.parked--
}

// runs reports whether w may go on. A term that is gone may: TiDB refuses its commits.
func (h *Hooks) runs(w *worker) bool {
	return w.job.released || w.term.gone || w.term == h.owner && w.job.free && w.term.holding == nil
}

// onDispatch keeps the scheduler still until a job needs it, so that a queued job takes no worker.
func (h *Hooks) onDispatch(arguments) {
	t := h.scheduler()
	t.started, t.roundsDone = true, t.rounds
	h.until(nil, func() bool { return t.gone || t == h.owner && t.holding == nil && h.schedulerWanted(t) })
	t.rounds++
}

func (h *Hooks) onDelivery(args arguments) {
	info, ok := args.job()
	if !ok {
		return
	}
	t := h.scheduler()
	self, _ := goroutineIDs()
	w := &worker{term: t, id: info.id, from: self}
	for _, j := range h.jobs {
		if strings.Contains(info.query, j.tag) {
			w.job, j.id, t.served[j] = j, info.id, true
		}
	}
	t.workers[info.id] = w
	t.busy++
	t.noteWork()
}

func (h *Hooks) onReturn(args arguments) {
	self, parent := goroutineIDs()
	t := h.schedulers[parent]
	if w := h.worker(args); w != nil {
		t = w.term
		delete(t.workers, w.id)
		delete(h.workers, self)
	} else if t != nil {
		// A scheduler that is being closed still delivers. Its workers meet no hook, and return with no job to be known by.
		maps.DeleteFunc(t.workers, func(_ int64, w *worker) bool { return !w.seen && w.from == parent })
	}
	if t != nil && t.busy > 0 {
		t.busy--
		t.noteWork()
	}
}

func (h *Hooks) onStep(args arguments) { h.park(h.worker(args)) }

// onSynced parks a job between steps, where it has no transaction open and reads its row afresh.
func (h *Hooks) onSynced(args arguments) {
	if w := h.worker(args); w != nil && !w.leaving {
		h.park(w)
	}
}

// onCommit catches the step of a held job, after the owner's last look at its ownership.
func (h *Hooks) onCommit(args arguments) {
	w := h.worker(args)
	version, _ := argument[int64](args)
	if w == nil || w.job == nil || w.job.released || !w.job.armed || w.term != h.owner || w.term.gone || version == 0 {
		return
	}
	w.job.armed, w.job.free = false, false
	w.term.holding, w.committing = w, true
	w.parked++
	h.until(nil, func() bool { return w.term.holding != w || w.term.gone })
	w.parked--
}

// onCommitted ends a job's move once it has made a schema version, and tells every node of that version.
func (h *Hooks) onCommitted(args arguments) {
	info, ok := args.job()
	version, _ := argument[int64](args)
	w := h.worker(args)
	if version != 0 {
		// The owner is about to tell itself. Telling it twice would have it load its schema twice.
		told := undecided
		if w != nil && w.term == h.owner {
			told = w.term.node
		}
		h.unlocked(func() { h.notifyAllBut(told) })
	}
	if !ok || w == nil || w.job == nil {
		return
	}
	if w.leaving = info.leaves(version); version != 0 {
		w.job.version, w.job.scanned = max(w.job.version, version), false
	}
	if w.term != h.owner {
		h.lateCommit = h.lateCommit || version != 0
		h.park(w)
	} else if w.leaving || version != 0 {
		w.job.free = false
	}
}

func (h *Hooks) notifyAllBut(told int) {
	for i, node := range h.nodes {
		if node.Notify != nil && i != told {
			node.Notify()
		}
	}
}

// onVersionWait widens the owner's wait to every node: with no etcd, it knows only of itself.
func (h *Hooks) onVersionWait(args arguments) {
	info, hasJob := args.job()
	ctx, hasContext := args.context()
	version, hasVersion := argument[int64](args)
	result, hasResult := argument[*error](args)
	if !hasJob || !hasContext || !hasVersion || !hasResult || len(h.nodes) == 1 {
		return
	}
	w := h.worker(args)
	for i, node := range h.nodes {
		own := w != nil && w.term.node == i
		if *result == nil && node.Await != nil && !own {
			h.unlocked(func() { *result = node.Await(ctx, info.id, version) })
		}
	}
	if w != nil && w.term != h.owner {
		h.park(w)
	}
}

// backfiller returns the delivery that a backfill's goroutine works for. While
// owners overlap that cannot be told, and the backfill is not parked.
func (h *Hooks) backfiller(args arguments) *worker {
	id, _ := argument[int64](args)
	if w := h.owner.workers[id]; w != nil && w.job != nil && !w.job.armed && !w.term.gone && !h.overlapping() {
		return w
	}
	return nil
}

// onScan parks a batch of an index build that has read its rows and written nothing.
// Batches that run beside one that has ended the move wait with it.
func (h *Hooks) onScan(args arguments) {
	w := h.backfiller(args)
	if w == nil {
		return
	}
	j := w.job
	if j.stops.Batches || j.stops.FirstScan && !j.scanned {
		j.scanned = true
		j.stop()
	}
	h.park(w)
}

func (h *Hooks) onBatch(args arguments) {
	if w := h.backfiller(args); w != nil && w.job.stops.Batches {
		w.job.stop()
		h.park(w)
	}
}

func (h *Hooks) onReload(args arguments) {
	id, _ := argument[string](args)
	node := slices.IndexFunc(h.nodes, func(n Node) bool { return n.ID == id })
	h.until(nil, func() bool { return !h.lags(node) })
}
