package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

// reading is what a history, real or forecast, comes to.
type reading struct {
	tuples []uint64
	// met holds the tuples in the order of the history, with repeats.
	met []meeting
	// marks are coarser than tuples, and only grow when lines are added to a scenario.
	// The first set ignores phases.
	marks    [2][]uint64
	feedback Feedback
}

type meeting struct {
	tuple uint64
	step  int
}

type reader struct {
	reading
	record  *trace.Trace
	now     int
	tables  map[string]*ast.CreateTable
	jobs    []*job
	clients map[string]*client
	keys    map[uint64]*story
	rows    map[uint64]version
	filled  []model.RowChange // every change so far, to count the holders of a key
	lagging script.Node
	missed  int    // moves of jobs since a node began to lag
	flips   uint64 // since a job last moved
	faults  uint64 // a bit for each verb that is in force, or has struck the owner
}

type job struct {
	trace.Job
	sql      ast.Statement
	tables   []string
	unique   bool // it builds a unique index
	kind     uint64
	subjects []string
	traits   []uint64
	faults   uint64 // a bit for each verb that has struck it
}

func (j *job) running() bool { return j.Phase != script.Queued && !j.Ended() }

func (j *job) state() uint64 { return mix(j.kind, uint64(j.Phase), bit(j.RollingBack)) }

func read(t *trace.Trace, facts []model.StepFacts) reading {
	r := reader{record: t, tables: map[string]*ast.CreateTable{}, clients: map[string]*client{}, keys: map[uint64]*story{}, rows: map[uint64]version{}}
	for i, step := range t.Steps {
		var did model.StepFacts
		if i < len(facts) {
			did = facts[i]
		}
		r.now = i
		r.step(step, did)
		r.filled = append(r.filled, did.Changes...)
		for _, update := range step.Updates {
			for _, state := range update.Jobs {
				r.moved(state)
			}
		}
	}
	r.tuples = make([]uint64, len(r.met))
	for i, m := range r.met {
		r.tuples[i] = m.tuple
	}
	r.tuples, r.marks = sorted(r.tuples), [2][]uint64{sorted(r.marks[0]), sorted(r.marks[1])}
	return r.reading
}

func (r *reader) note(family uint64, parts ...uint64) {
	r.met = append(r.met, meeting{mix(parts...)<<familyBits | family, r.now})
}

func (r *reader) mark(phase script.Phase, parts ...uint64) {
	h := mix(parts...)
	r.marks = [2][]uint64{append(r.marks[0], h), append(r.marks[1], mix(h, uint64(phase)))}
}

func (r *reader) job(name string) *job {
	for _, j := range r.jobs {
		if j.Name == name {
			return j
		}
	}
	return &job{}
}

// runningOn returns the job that is mid-way on a table, or on any if the name is empty, or nil.
func (r *reader) runningOn(table string) *job {
	for _, j := range r.jobs {
		if j.running() && (table == "" || slices.Contains(j.tables, table)) {
			return j
		}
	}
	return nil
}

func (r *reader) step(step trace.Step, did model.StepFacts) {
	op := step.Op
	if create, ok := op.SQL.(*ast.CreateTable); ok {
		r.tables[create.Table] = create
	}
	switch {
	case step.Outcome == trace.Skipped:
	case op.Verb == script.Submit:
		r.submit(op)
	case op.Verb == script.Exec:
		r.exec(step, did)
	case op.Verb == script.Advance || op.Verb == script.Step:
		r.missed++
		r.note(faultTuple, uint64(script.Step), r.job(op.Job).faults, r.faults, bit(r.job(op.Job).running()))
	case op.Verb == script.Setup:
		if set, ok := op.SQL.(*ast.SetGlobal); ok && set.Setting == ast.FastReorg && set.Value == 0 {
			r.faults |= 1 << script.Setup
			r.mark(0, faultTuple)
		}
	case op.Verb != script.Check && op.Verb != script.Expect && !step.Implied:
		r.fault(step)
	}
}

func (r *reader) submit(op script.Op) {
	j := &job{Job: trace.Job{Name: op.Job}, sql: op.SQL, kind: named(feature.OfJob(op.SQL))}
	uses := feature.OfStatement(op.SQL)
	j.tables, j.unique = ast.Tables(op.SQL), uses.Has(feature.AddUniqueIndex) || uses.Has(feature.AddPrimaryKey)
	table := r.tables[ast.Table(op.SQL)]
	if table != nil {
		j.subjects = gen.Subjects(table, op.SQL)
	}
	j.traits = slices.Concat(jobTraits(table, op.SQL), tableTraits(table))
	r.mark(0, jobTuple, j.kind)
	for _, f := range uses.List() {
		r.mark(0, shapeTuple, j.kind, named(f))
	}
	if table != nil {
		for _, f := range feature.OfStatement(table).List() {
			r.mark(0, shapeTuple, named(f))
		}
	}
	for _, other := range r.jobs {
		r.note(queueTuple, j.kind, other.kind, bit(relation(j, other) > 1), bit(other.Ended()))
		if relation(j, other) > 1 && !other.Ended() {
			for _, trait := range jobTraits(table, op.SQL) {
				r.note(queueTuple, trait, other.kind)
			}
		}
		r.mark(0, queueTuple, j.kind, other.kind, bit(relation(j, other) > 1), bit(other.Ended()))
	}
	r.jobs = append(r.jobs, j)
}

// relation grades how close two jobs are: on one table, on one column, on one index's name, the same.
func relation(a, b *job) uint64 {
	switch {
	case ast.Table(a.sql) != ast.Table(b.sql):
		return 0
	case a.sql.String() == b.sql.String():
		return 4
	case indexName(a.sql) != "" && indexName(a.sql) == indexName(b.sql):
		return 3
	case slices.ContainsFunc(a.subjects, func(name string) bool { return slices.Contains(b.subjects, name) }):
		return 2
	}
	return 1
}

func indexName(st ast.Statement) string {
	if alter, ok := st.(*ast.AlterTable); ok {
		switch c := alter.Changes[0].(type) {
		case ast.AddIndex:
			return c.Index.Name
		case ast.DropIndex:
			return c.Name
		}
	}
	return ""
}

func (r *reader) fault(step trace.Step) {
	op := step.Op
	j := r.job(op.Job)
	if running := r.runningOn(""); op.Job == "" && running != nil {
		j = running
	}
	verb := uint64(op.Verb)
	r.note(faultTuple, verb, j.faults, r.faults)
	if op.Verb != script.Release && op.Verb != script.Resume && op.Verb != script.Sync {
		r.note(faultTuple, verb, j.state())
	}
	r.mark(j.Phase, faultTuple, verb, j.kind)
	for _, other := range r.jobs {
		if other != j && j.sql != nil && !other.Ended() && (op.Verb == script.Cancel || op.Verb == script.Kill) {
			r.note(queueTuple, verb, j.kind, bit(j.running()), relation(j, other))
		}
	}
	j.faults |= 1 << op.Verb
	switch op.Verb {
	case script.Hold:
		r.faults = r.faults&^(1<<script.FlipOwner) | 1<<script.Hold
	case script.Lag:
		r.faults, r.lagging, r.missed = r.faults|1<<script.Lag, op.Node, 0
	case script.FlipOwner:
		r.faults, r.flips = r.faults|1<<script.FlipOwner, r.flips+1
		r.note(faultTuple, uint64(j.Phase), min(r.flips, 4))
	case script.Release:
		r.faults &^= 1 << script.Hold
	case script.Sync:
		r.faults &^= 1 << script.Lag
	default:
	}
}

func (r *reader) moved(state trace.Job) {
	j := r.job(state.Name)
	if j.Phase == state.Phase && j.RollingBack == state.RollingBack {
		return
	}
	j.Job = state
	r.flips = 0
	r.note(jobTuple, j.state(), r.faults&(1<<script.Setup))
	for _, c := range r.clients {
		c.stale = c.touched
		if c.open && state.Err == nil && (j.Phase == script.Public || j.Ended()) {
			c.outlived = j
		}
	}
	if j.Ended() {
		r.note(jobTuple, j.kind, bit(state.Err != nil), j.faults&(1<<script.Cancel))
		for _, trait := range j.traits {
			r.note(jobTuple, j.kind, trait, bit(state.Err != nil))
		}
	}
}
