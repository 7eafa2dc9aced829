package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// job is the prediction of a schema change.
type job struct {
	name   string
	sql    ast.Statement
	tables []*table
	course.Plan
	phase                script.Phase
	failing, rollingBack bool
	paused, shown        bool
	owed                 bool // a step, once a transaction or a node has caught up
	writable             int  // the operation that took it to write-only
	moved                int  // the operation that last moved it
	reported             trace.Job
}

func (j *job) started() bool { return j.phase != script.Queued }
func (j *job) ended() bool   { return j.phase == script.Done }

func (j *job) published() bool { return j.phase == script.Public || j.phase == script.OldDeleteOnly }

func (j *job) uniqueBuilds() (keys []ast.IndexDef) {
	if alter, ok := j.sql.(*ast.AlterTable); ok && !j.failing && !j.published() {
		for _, change := range alter.Changes {
			if add, ok := change.(ast.AddIndex); ok && add.Index.Unique() {
				keys = append(keys, add.Index)
			}
		}
	}
	return keys
}

func movesRows(job ast.Statement) bool {
	return needPartitions().With(feature.Repartition).Has(feature.OfJob(job))
}

func (p *prediction) job(name string) *job {
	for _, j := range p.jobs {
		if j.name == name {
			return j
		}
	}
	return nil
}

// pending returns the jobs of t that have not ended, the running one first.
func (p *prediction) pending(t *table) []*job {
	return where(p.jobs, func(j *job) bool { return !j.ended() && slices.Contains(j.tables, t) })
}

func (p *prediction) phaseOf(t *table) script.Phase {
	if jobs := p.pending(t); len(jobs) > 0 {
		return jobs[0].phase
	}
	return script.Queued
}

// before returns the jobs that must end before j starts.
func (p *prediction) before(j *job) []*job {
	return where(p.jobs[:slices.Index(p.jobs, j)], func(other *job) bool {
		return !other.ended() && slices.ContainsFunc(other.tables, func(t *table) bool { return slices.Contains(j.tables, t) })
	})
}

func (p *prediction) submit(op script.Op) {
	j := &job{name: op.Job, sql: op.SQL}
	for _, name := range ast.Tables(op.SQL) {
		if t := p.table(name); t != nil {
			j.tables = append(j.tables, t)
		}
	}
	var def *ast.CreateTable
	if j.tables != nil {
		def = j.tables[0].def
	}
	if j.Plan = p.courses.PlanOf(def, op.SQL); p.directBuilds {
		j.Ahead = j.Ahead.Unmerged()
	}
	j.Ahead = append(slices.Clip(j.Ahead), script.Done)
	p.jobs = append(p.jobs, j)
}

func (p *prediction) control(j *job, op script.Op) {
	switch op.Verb {
	case script.Hold:
		p.held = j
	case script.Release:
		if p.held == j {
			p.step(j)
		}
		p.held = nil
	case script.Step:
		if p.free(j) {
			p.step(j)
		}
	case script.Advance:
		p.advance(j, op.Phase)
	case script.Cancel:
		if j.paused = false; !j.published() && (!j.Early || !j.started()) {
			p.fail(j)
		}
	case script.Pause, script.Resume:
		j.paused = op.Verb == script.Pause
	default:
	}
}

func (p *prediction) advance(j *job, to script.Phase) {
	if to == script.BeforeImport {
		if p.advance(j, script.Backfill); j.imports() && p.free(j) {
			j.phase = to
		}
		return
	}
	for j.phase != to && slices.Contains(j.Ahead, to) && p.free(j) {
		p.step(j)
	}
}

// imports reports whether j is about to scan for an index, after which some targets can stop it.
func (j *job) imports() bool {
	builds := feature.Of(feature.AddIndex, feature.AddUniqueIndex, feature.AddPrimaryKey, feature.Reindex)
	return j.phase == script.Backfill && !j.failing && (builds.Has(feature.OfJob(j.sql)) ||
		j.Ahead[0] == script.BeforeMerge && !feature.OfStatement(j.sql).Intersect(builds).Empty())
}

// free reports whether j can make a step now. Behind a lagging node or a transaction it makes one, and owes the next.
func (p *prediction) free(j *job) bool {
	if p.held != nil || j.paused {
		return false
	}
	j.owed = p.lagging != 0 && j.moved > p.lagging || slices.ContainsFunc(p.clients, func(c *client) bool {
		return slices.ContainsFunc(c.holds, func(held schemaHold) bool { return held.stale && slices.Contains(j.tables, held.table) })
	})
	return !j.owed
}

// catchUp makes the steps that are owed.
func (p *prediction) catchUp() {
	for _, j := range p.jobs {
		if j.owed && p.free(j) {
			p.step(j)
		}
	}
}

func (p *prediction) fail(j *job) {
	if !j.failing && !j.ended() {
		j.failing, j.Plan = true, course.Plan{Ahead: append(slices.Clip(p.courses.WayBack(j.sql, j.phase)), script.Done)}
	}
}

func (p *prediction) step(j *job) {
	if j.ended() {
		return
	}
	for _, other := range p.before(j) {
		for !other.ended() {
			p.step(other)
		}
	}
	if !j.started() && p.after(j.sql) == nil || p.meetsViolations(j) {
		p.fail(j)
	}
	first := !j.started()
	j.moved = len(p.ops)
	j.phase, j.Ahead, j.rollingBack = j.Ahead[0], j.Ahead[1:], j.failing
	if j.phase == script.WriteOnly {
		j.writable = len(p.ops)
	}
	if !j.failing && (first && j.Early || j.phase == script.Public || j.ended()) && !j.shown {
		j.shown = true
		p.publish(j.sql)
	}
	for _, c := range p.clients {
		for _, t := range j.tables {
			if held := c.schemaHold(t); held != nil {
				held.stale = true
			}
		}
	}
}
