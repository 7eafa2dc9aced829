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
func (r *Rig) scheduler() *term {
	self, _ := lineage()
	t := r.schedulers[self]
	if t == nil || t.over() && r.owner.elected && (t.node == r.owner.node || r.owner.node == undecided) {
		t = r.owner
		r.schedulers[self] = t
	}
	return t
}

// worker returns the calling goroutine's delivery, or nil if that began before Install.
func (r *Rig) worker(args arguments) *worker {
	self, parent := lineage()
	w := r.workers[self]
	if info, ok := args.job(); w == nil && ok && r.schedulers[parent] != nil {
		w = r.schedulers[parent].workers[info.id]
	}
	if w != nil {
		r.workers[self], w.committing, w.seen = w, false, true
		w.job.touch()
	}
	return w
}

// park waits until w may go on.
func (r *Rig) park(w *worker) {
	if w == nil || w.job == nil {
		return
	}
	w.parked++
	r.until(nil, func() bool { return r.runs(w) })
	w.parked--
}

// runs reports whether w may go on. A term that is gone may: TiDB refuses its commits.
func (r *Rig) runs(w *worker) bool {
	return w.job.loose || w.term.gone || w.term == r.owner && w.job.free && w.term.holding == nil
}

// onDispatch keeps the scheduler still until a job needs it, so that a queued job takes no worker.
func (r *Rig) onDispatch(arguments) {
	t := r.scheduler()
	t.started, t.roundsDone = true, t.rounds
	r.until(nil, func() bool {
		wanted := r.ungated || len(r.jobs) == 0 ||
			slices.ContainsFunc(r.jobs, func(j *Job) bool { return j.free && t.workers[j.id] == nil })
		return t.gone || t == r.owner && t.holding == nil && wanted
	})
	t.rounds++
}

func (r *Rig) onDelivery(args arguments) {
	info, ok := args.job()
	if !ok {
		return
	}
	t := r.scheduler()
	self, _ := lineage()
	w := &worker{term: t, id: info.id, from: self}
	for _, j := range r.jobs {
		if strings.Contains(info.query, j.tag) {
			w.job, j.id, t.served[j] = j, info.id, true
		}
	}
	t.workers[info.id] = w
	t.busy++
	t.stir()
}

func (r *Rig) onReturn(args arguments) {
	self, parent := lineage()
	t := r.schedulers[parent]
	if w := r.worker(args); w != nil {
		t = w.term
		delete(t.workers, w.id)
		delete(r.workers, self)
	} else if t != nil {
		// A scheduler that is being closed still delivers. Its workers meet no hook, and return with no job to be known by.
		maps.DeleteFunc(t.workers, func(_ int64, w *worker) bool { return !w.seen && w.from == parent })
	}
	if t != nil && t.busy > 0 {
		t.busy--
		t.stir()
	}
}

func (r *Rig) onStep(args arguments) { r.park(r.worker(args)) }

// onSynced parks a job between steps, where it has no transaction open and reads its row afresh.
func (r *Rig) onSynced(args arguments) {
	if w := r.worker(args); w != nil && !w.leaving {
		r.park(w)
	}
}

// onCommit catches the step of a held job, after the owner's last look at its ownership.
func (r *Rig) onCommit(args arguments) {
	w := r.worker(args)
	version, _ := argument[int64](args)
	if w == nil || w.job == nil || w.job.loose || !w.job.armed || w.term != r.owner || w.term.gone || version == 0 {
		return
	}
	w.job.armed, w.job.free = false, false
	w.term.holding, w.committing = w, true
	w.parked++
	r.until(nil, func() bool { return w.term.holding != w || w.term.gone })
	w.parked--
}

// onCommitted ends a job's move once it has made a schema version, and tells every node of that version.
func (r *Rig) onCommitted(args arguments) {
	info, ok := args.job()
	version, _ := argument[int64](args)
	if version != 0 {
		r.unlocked(r.notify)
	}
	w := r.worker(args)
	if !ok || w == nil || w.job == nil {
		return
	}
	if w.leaving = info.leaves(version); version != 0 {
		w.job.version, w.job.scanned = max(w.job.version, version), false
	}
	if w.term != r.owner {
		r.lateCommit = r.lateCommit || version != 0
		r.park(w)
	} else if w.leaving || version != 0 {
		w.job.free = false
	}
}

func (r *Rig) notify() {
	for _, node := range r.nodes {
		if node.Notify != nil {
			node.Notify()
		}
	}
}

// onVersionWait widens the owner's wait to every node: with no etcd, it knows only of itself.
func (r *Rig) onVersionWait(args arguments) {
	info, hasJob := args.job()
	ctx, hasContext := args.context()
	version, hasVersion := argument[int64](args)
	result, hasResult := argument[*error](args)
	if !hasJob || !hasContext || !hasVersion || !hasResult || len(r.nodes) == 1 {
		return
	}
	w := r.worker(args)
	for i, node := range r.nodes {
		own := w != nil && w.term.node == i
		if *result == nil && node.Await != nil && !own {
			r.unlocked(func() { *result = node.Await(ctx, info.id, version) })
		}
	}
	if w != nil && w.term != r.owner {
		r.park(w)
	}
}

// backfiller returns the delivery that a backfill's goroutine works for. While
// owners overlap that cannot be told, and the backfill is not parked.
func (r *Rig) backfiller(args arguments) *worker {
	id, _ := argument[int64](args)
	if w := r.owner.workers[id]; w != nil && w.job != nil && !w.job.armed && !w.term.gone && !r.overlapping() {
		return w
	}
	return nil
}

// onScan parks a batch of an index build that has read its rows and written nothing.
// Batches that run beside one that has ended the move wait with it.
func (r *Rig) onScan(args arguments) {
	w := r.backfiller(args)
	if w == nil {
		return
	}
	j := w.job
	if j.stops.Batches || j.stops.FirstScan && !j.scanned {
		j.scanned = true
		j.stop()
	}
	r.park(w)
}

func (r *Rig) onBatch(args arguments) {
	if w := r.backfiller(args); w != nil && w.job.stops.Batches {
		w.job.stop()
		r.park(w)
	}
}

func (r *Rig) onReload(args arguments) {
	id, _ := argument[string](args)
	node := slices.IndexFunc(r.nodes, func(n Node) bool { return n.ID == id })
	r.until(nil, func() bool { return !r.lags(node) })
}
