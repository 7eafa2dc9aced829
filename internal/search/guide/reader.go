package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// reading is what a history, real or forecast, comes to.
type reading struct {
	// tuples are in the order of the history until it ends, and then sorted.
	tuples []uint64
	// marks are coarser than tuples, and only grow when lines are added to a scenario.
	// The first set ignores phases.
	marks    [2][]uint64
	feedback Feedback
}

// reader follows a history. Its lists only grow, but for those that fork copies.
type reader struct {
	reading
	record   *trace.Trace // nil for a scorer
	now      int
	tables   []*ast.CreateTable
	jobs     []*job
	clients  []*client
	keys     []keyHistory
	rows     []version
	overlaps []overlap
	changes  []model.RowChange // every change so far, to count the holders of a key
	direct   bool              // fast reorg is off
	lagging  script.Node
	missed   int    // moves of jobs since a node began to lag
	flips    uint64 // since a job last moved
	faults   uint64 // a bit for each verb that is in force, or has struck the owner
}

// fork returns a reader that may go on until r does.
func (r *reader) fork() reader {
	f := *r
	f.jobs, f.clients, f.keys = copied(r.jobs), copied(r.clients), slices.Clone(r.keys)
	return f
}

func copied[T any](list []*T) []*T {
	items, copies := make([]T, len(list)), make([]*T, len(list))
	for i, item := range list {
		items[i], copies[i] = *item, &items[i]
	}
	return copies
}

func read(t *trace.Trace, facts []model.StepFacts) reading {
	r := reader{record: t}
	for i, step := range t.Steps {
		var did model.StepFacts
		if i < len(facts) {
			did = facts[i]
		}
		r.follow(step, did)
	}
	return r.end()
}

func (r *reader) follow(step trace.Step, did model.StepFacts) {
	r.step(step, did)
	r.changes = append(r.changes, did.Changes...)
	for _, update := range step.Updates {
		for _, state := range update.Jobs {
			r.moved(state)
		}
	}
	r.now++
}

// endings returns the tuples that hold if the history stops here, and that later steps could take back.
func (r *reader) endings() (list []uint64) {
	for i := range r.keys {
		if tuple, ok := r.ending(&r.keys[i]); ok {
			list = append(list, tuple)
		}
	}
	for _, o := range r.overlaps {
		if !r.cancelled(o.job) && !r.cancelled(o.ahead) && r.job(o.ahead).Err == nil {
			list = append(list, o.tuple)
		}
	}
	return append(list, r.untouched()...)
}

func (r *reader) end() reading {
	r.tuples = sorted(slices.Concat(r.tuples, r.endings()))
	return r.reading
}

func (r *reader) note(f family, parts ...uint64) {
	if t := tuple(f, parts...); !slices.Contains(r.tuples, t) {
		r.tuples = append(r.tuples, t)
	}
}

func (r *reader) mark(phase script.Phase, parts ...uint64) {
	h := mix(parts...)
	for detail, mark := range [...]uint64{h, mix(h, uint64(phase))} {
		if !slices.Contains(r.marks[detail], mark) {
			r.marks[detail] = append(r.marks[detail], mark)
		}
	}
}

// table returns the definition that a table was made with, or nil.
func (r *reader) table(name string) *ast.CreateTable {
	for _, t := range slices.Backward(r.tables) {
		if t.Table == name {
			return t
		}
	}
	return nil
}

func (r *reader) step(step trace.Step, did model.StepFacts) {
	op := step.Op
	if create, ok := op.SQL.(*ast.CreateTable); ok {
		r.tables = append(r.tables, create)
	}
	switch {
	case step.Outcome == trace.Skipped:
	case op.Verb == script.Submit:
		r.submit(op)
	case op.Verb == script.Exec:
		r.exec(step, did)
	case op.Verb == script.Advance || op.Verb == script.Step:
		r.missed++
		if j := r.job(op.Job); j.faults|r.faults != 0 {
			r.note(faultMix, uint64(script.Step), j.faults&lasting, r.faults, bit(j.running()))
		}
	case op.Verb == script.Setup:
		if set, ok := op.SQL.(*ast.SetGlobal); ok && set.Setting == ast.FastReorg && set.Value == 0 {
			r.direct = true
			r.mark(0, uint64(jobSetting))
		}
	case op.Verb != script.Check && op.Verb != script.Expect && !step.Implied:
		r.fault(step)
	}
}
