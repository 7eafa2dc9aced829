package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type job struct {
	trace.Job
	sql    ast.Statement
	tables []string
	// kind is its class, told apart further where the server takes another way.
	kind uint64
	// mechanism is coarser. It keeps small the families that have many other parts.
	mechanism uint64
	// unique: it builds an index in which two rows can meet on a key. merges: it builds one from a scan and a log.
	unique, merges bool
	// subjects are the columns that it is about, and handle those of a clustered primary key.
	subjects, handle []string
	// own describes the job, and traits its table as well.
	own, traits []uint64
	faults      uint64 // a bit for each verb that has struck it
}

func (j *job) running() bool { return j.Phase != script.Queued && !j.Ended() }

func (j *job) state() uint64 { return mix(j.kind, uint64(j.Phase), bit(j.RollingBack)) }

func (j *job) several() bool { return feature.OfJob(j.sql) == feature.MultiChange }

// sort is what the guide learns the yield of.
func (j *job) sort() uint64 { return mix(j.kind, bit(j.unique)) }

// newJob describes a job on a table, which may be nil.
func (r *reader) newJob(op script.Op, table *ast.CreateTable) *job {
	j := &job{Job: trace.Job{Name: op.Job}, sql: op.SQL, tables: course.ScopeOf(op.SQL).Changes, kind: class(table, op.SQL)}
	j.own = jobTraits(table, op.SQL)
	j.traits = slices.Concat(j.own, tableTraits(table))
	if builds := model.JobType(op.SQL) == feature.AddIndex.String(); builds && r.direct {
		j.kind = named(feature.Settings)
	} else {
		j.merges = builds
	}
	if table == nil {
		return j
	}
	if !j.several() {
		j.mechanism = mix(word(model.JobType(op.SQL)), bit(rewrites(table, op.SQL)))
	}
	j.subjects, j.handle = gen.Subjects(table, op.SQL), clusteredBy(table)
	if alter, ok := op.SQL.(*ast.AlterTable); ok && buildsUnique(alter) {
		j.subjects, j.unique = uniqueColumns(table, alter)
	} else if rewrites(table, op.SQL) {
		j.unique = slices.Contains(j.own, leads(ast.UniqueIndex, false))
		if len(alter.Changes) == 1 {
			indexed := j.unique || slices.Contains(j.own, leads(ast.PlainIndex, false))
			j.kind, j.mechanism = mix(j.kind, bit(j.unique), bit(indexed)), mix(j.mechanism, bit(indexed))
		}
	}
	return j
}

// jobMark goes by the job alone, so that a finding needs no forecast to give it.
func jobMark(job ast.Statement) uint64 { return mix(uint64(jobStart), class(nil, job)) }

func (r *reader) submit(op script.Op) {
	table := r.table(ast.Table(op.SQL))
	j := r.newJob(op, table)
	r.mark(0, uint64(jobStart), class(nil, op.SQL))
	if table != nil {
		for _, f := range feature.OfStatement(table).Union(feature.OfStatement(op.SQL).Without(feature.OfJob(op.SQL))).List() {
			r.mark(0, uint64(shape), named(f))
		}
	}
	if r.first(ast.Table(op.SQL), func(other *job) bool { return !other.Ended() }) == nil {
		r.begins(j)
	}
	for _, other := range r.jobs {
		near := relation(j, other) > 1
		r.mark(0, uint64(jobPair), j.kind, other.kind, bit(near), bit(other.Ended()))
		if other.Ended() {
			continue
		}
		r.note(jobPair, class(nil, j.sql), class(nil, other.sql), bit(near))
		if near && !j.several() && !other.several() {
			for _, trait := range j.own {
				r.overlaps = append(r.overlaps, overlap{j.Name, other.Name, tuple(jobOverlap, trait, word(model.JobType(other.sql)))})
			}
		}
	}
	r.jobs = append(r.jobs, j)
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
func (r *reader) runningOn(table string) *job { return r.first(table, (*job).running) }

func (r *reader) first(table string, such func(*job) bool) *job {
	for _, j := range r.jobs {
		if such(j) && (table == "" || slices.Contains(j.tables, table)) {
			return j
		}
	}
	return nil
}

// overlap is a tuple for two jobs on one column or index. It counts only if both are left to run.
type overlap struct {
	job, ahead string
	tuple      uint64
}

func (r *reader) cancelled(name string) bool { return r.job(name).faults&(1<<script.Cancel) != 0 }

// manyRows is more than a backfill's smallest batch.
const manyRows = 33

// begins notes a job that has its table to itself, and what it finds there.
func (r *reader) begins(j *job) {
	for _, trait := range j.own {
		r.note(jobStart, j.kind, trait)
	}
	r.note(jobSetting, j.kind, bit(r.direct), bit(len(r.changes) >= manyRows), bit(j.unique && r.hasDuplicateKey(j)))
	for _, c := range r.clients {
		r.note(jobSetting, j.kind, bit(c.open), bit(c.statements != nil))
	}
}

// relation grades how close two jobs are: on one table, on one column, on one index's name.
func relation(a, b *job) uint64 {
	switch {
	case ast.Table(a.sql) != ast.Table(b.sql):
		return 0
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

func (r *reader) moved(state trace.Job) {
	j := r.job(state.Name)
	if j.Phase == state.Phase && j.RollingBack == state.RollingBack {
		return
	}
	if j.Phase == script.Merge && !state.RollingBack {
		r.overtaken(j)
	}
	j.Job = state
	r.flips = 0
	r.note(jobMove, j.state(), bit(r.direct), bit(state.Err != nil))
	for _, c := range r.clients {
		if !c.open {
			continue
		}
		if !j.Ended() {
			r.note(straddle, j.state(), bit(c.touched), bit(c.wrote), bit(c.stale))
		}
		c.stale = c.touched
		if state.Err == nil && (j.Phase == script.Public || j.Ended()) {
			c.outlived = j
		}
	}
}
