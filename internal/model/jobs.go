package model

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

type job struct {
	trace.Job
	// sql is the outline of written.
	sql, written ast.Statement
	// outlined: it has a part outside the subset. opaque: it has, or may run into one.
	outlined, opaque bool
	// tentative and conditional are as in an outline.
	tentative, conditional bool
	// clamps: a client may have put values of its own in a column that it changes.
	clamps bool
	// step and node are those of its submit.
	step int
	node script.Node
	// finalErr is the error with which the history will show it to end.
	finalErr *trace.Error
	// slots, before and after are what the job means under the present schema. They stay once it is published.
	slots         []int
	before, after *schema.Table
	published     bool
	// submitted is the schema at its submit, and overtaken the jobs published since.
	submitted schema.Database
	overtaken []ast.Statement
	// began is the revision at which it left the queue.
	began int
	// risks are the causes that it has had to fail, at any time so far.
	risks causes
	// limit is the reason for its final error, if that is a limit of the server.
	limit string
	// refused: the model saw a fault in its statement. unfollowed: it could not tell what the statement does.
	refused, unfollowed bool
	// unparsed: the server could not read the statement, so there never was a job.
	unparsed bool
	// misplaced: it may leave rows in a partition that is not theirs.
	misplaced bool
	// released: it was let go, and has shown no new phase since.
	released bool
	// oldRemains: after its change was published, the table still had the old column or index.
	oldRemains bool
}

func (j *job) running() bool {
	return !j.Ended() && (j.Phase != script.Queued || j.WaitsForLock || j.RollingBack)
}

func (m *model) leftRemains(j *job) bool { return m.rules.FailedBuildsRemain && j.Err != nil }

func (m *model) job(name string) *job {
	if i := slices.IndexFunc(m.jobs, func(j *job) bool { return j.Name == name }); i >= 0 {
		return m.jobs[i]
	}
	return nil
}

func (m *model) runningOn(slot int) string {
	for _, j := range m.jobs {
		if j.running() && slices.Contains(j.slots, slot) {
			return JobType(j.written)
		}
	}
	return ""
}

func (m *model) adrift(slot int) bool {
	return slices.ContainsFunc(m.jobs, func(j *job) bool { return j.WaitsForLock && slices.Contains(j.slots, slot) })
}

// JobType names a job by its mechanism. An ALTER with several changes is named
// after the one that does the most, so that dropping another keeps the name.
func JobType(s ast.Statement) string {
	uses := feature.OfStatement(s)
	for _, family := range [...][]feature.Feature{
		{feature.Repartition, feature.RemovePartitioning, feature.ReorganizePartition, feature.CoalescePartition},
		{feature.ModifyColumn},
		{feature.AddIndex, feature.AddUniqueIndex, feature.AddPrimaryKey},
		{feature.AddColumn},
		{feature.DropColumn},
		{feature.DropIndex, feature.DropPrimaryKey},
	} {
		if !uses.Intersect(feature.Of(family...)).Empty() {
			return family[0].String()
		}
	}
	if add, ok := firstChange(s).(ast.AddPartition); ok && add.Defs == nil {
		return feature.Repartition.String()
	}
	return feature.OfJob(s).String()
}

// Ending returns the state in which a job ends, and the step, or -1 if the history does not show that.
func Ending(t *trace.Trace, name string) (trace.Job, int) {
	for i := range t.Steps {
		for _, u := range t.Steps[i].Updates {
			for _, j := range u.Jobs {
				if j.Name == name && j.Ended() {
					return j, i
				}
			}
		}
	}
	return trace.Job{}, -1
}

func (m *model) submit(op script.Op) {
	end, when := Ending(m.trace, op.Job)
	j := m.newJob(op.SQL, 0)
	j.Name, j.step, j.node, j.finalErr, j.submitted = op.Job, m.at, op.Node, end.Err, m.database()
	j.unparsed = j.finalErr.Unparsed() && parseError(m.trace, m.at) != nil
	j.misplaced = j.finalErr == nil && m.mayMisplace(op.SQL, when)
	tables := ast.Tables(j.sql)
	for _, other := range m.jobs {
		shared := slices.ContainsFunc(ast.Tables(other.sql), func(t string) bool { return slices.Contains(tables, t) })
		// What another job is half-way through may be taken to exist, or not to.
		if (shared || !ast.IsDDL(other.sql)) && (!other.Ended() || m.leftRemains(other)) {
			j.risks |= badName | schemaChange
		}
	}
	if m.lagging[op.Node] != nil {
		j.risks |= badName | schemaChange
	}
	m.jobs = append(m.jobs, j)
	m.report.Facts[m.at].Judged = ast.IsDDL(j.sql)
	m.plan(j)
	m.noteRows()
}

// plan works out what an unpublished job would do to the present schema.
func (m *model) plan(j *job) {
	var slots []int
	for _, name := range m.names.in(j.sql) {
		if g := m.names[name]; g != nil {
			slots = append(slots, g.slot)
		}
	}
	// Unless its names are those of known tables, it may yet find its table by id, under a new name.
	if slots == nil || !m.follows(j.sql) {
		for _, slot := range j.slots {
			if !slices.Contains(slots, slot) {
				slots = append(slots, slot)
			}
		}
	}
	j.slots = slots
	j.before, j.after = nil, nil
	m.findLimit(j)
	if !m.follows(j.sql) {
		j.unfollowed = true
		return
	}
	m.noteOpaque(j)
	db := m.database()
	next, refusal := schema.Apply(db, j.sql)
	if refusal != nil {
		// A server may look at the rows before it finds the fault.
		j.refused, j.risks = true, j.risks|badName|schemaChange|dataCauses
		return
	}
	name := ast.Table(j.sql)
	j.before, j.after = db[name], next[name]
	if rename, ok := j.sql.(*ast.RenameTable); ok {
		j.after = next[rename.To]
	}
	if alter, ok := j.sql.(*ast.AlterTable); ok && len(alter.Changes) > 1 {
		// A server may check each clause against the table as it stands.
		for _, c := range alter.Changes {
			if _, r := j.before.Alter(c); r != nil {
				j.refused, j.risks = true, j.risks|badName|schemaChange
			}
		}
	}
}

// tablesOf returns the tables that j names, and the new names of those that it was submitted on.
func (m *model) tablesOf(j *job) []string {
	names := slices.Clone(m.names.in(j.sql))
	for _, name := range slices.Sorted(maps.Keys(m.names)) {
		if slices.Contains(j.slots, m.names[name].slot) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// follows reports whether the model knows the definition of each table that s names.
func (m *model) follows(s ast.Statement) bool {
	return ast.IsDDL(s) && (!m.rawSchema || !movesUnknownRows(m.database(), s)) && !slices.ContainsFunc(ast.Tables(s), func(name string) bool {
		g := m.names[name]
		return g == nil && m.unknownTables || g != nil && g.def == nil
	})
}

// noteReleased marks the jobs that a step left free to work, with something in the way of their next phase.
// To move one job the runner first moves those ahead of it, so any of them may be the one that is blocked.
func (m *model) noteReleased(step *trace.Step) {
	moves := step.Op.Verb == script.Step || step.Op.Verb == script.Advance
	j := m.job(step.Op.Job)
	if j == nil || step.Outcome == trace.Skipped || step.Op.Verb != script.Hold && (!moves || step.Outcome != trace.Blocked) {
		return
	}
	j.released = true
	if j.Phase == script.Queued {
		for _, ahead := range m.jobs[:slices.Index(m.jobs, j)] {
			ahead.released = true
		}
	}
}

// mayWriteUnder reports whether a job may be writing rows or entries of a table of x, though it cannot show its next phase yet.
func (m *model) mayWriteUnder(x *txn) bool {
	return slices.ContainsFunc(m.jobs, func(j *job) bool {
		return (j.released || j.WaitsForLock) && j.Phase >= script.Backfill && j.Phase < script.Public &&
			slices.ContainsFunc(x.parts, func(p part) bool { return slices.Contains(j.slots, p.gen.slot) })
	})
}

const dataCauses = duplicate | nullValue | badValue | noPartition | violation

// needsCause reports whether the job will fail over its rows, for a cause not yet seen.
func (j *job) needsCause() bool {
	return j.finalErr != nil && !j.Ended() && causeOf(j.finalErr)&dataCauses != 0 && causeOf(j.finalErr)&j.risks == 0
}

// noteRows lets the jobs see the committed rows of every state.
func (m *model) noteRows() {
	if !slices.ContainsFunc(m.jobs, (*job).needsCause) {
		return
	}
	for _, w := range m.states {
		for slot, t := range w.tables {
			if t.known {
				m.noteObstacles(t.gen, t.rows, 0)
			} else {
				m.excuseJobs(slot)
			}
		}
	}
}

// noteObstacles notes the causes that these rows of g give a job to fail.
func (m *model) noteObstacles(g *generation, rows []*row, passing causes) {
	for _, j := range m.jobs {
		if !j.needsCause() || !slices.Contains(j.slots, g.slot) {
			continue
		}
		t := j.obstacles(g, rows)
		if j.risks |= t.must | t.may | passing; t.unsure {
			j.risks |= dataCauses
		}
	}
}

// excuseJobs gives the jobs on a table every cause to fail over its rows, which are unknown.
func (m *model) excuseJobs(slot int) {
	for _, j := range m.jobs {
		if !j.Ended() && slices.Contains(j.slots, slot) {
			j.risks |= dataCauses
		}
	}
}

// obstacles returns what in these rows of g stands against the job.
func (j *job) obstacles(g *generation, rows []*row) (t problems) {
	if j.after == nil || g.def == nil {
		return t
	}
	x, exchange := exchangeOf(j.sql)
	closed := emptiedBy(j.sql)
	converted := make([]trace.Row, 0, len(rows))
	for _, r := range rows {
		switch {
		case exchange && g.slot != j.slots[0]:
			u := pendingDef{def: j.before, partition: j.before.PartitionAt(x.Name)}.risksFor(g.def, r.cells)
			known := u.unsure || located(j.before, r.cells)
			t.add(problems{must: only(known, u.may), may: u.may, unsure: u.unsure})
		case !exchange && closed == nil:
			cells, u := convertAndCheck(r.cells, g.def, j.after)
			if t.add(u); u.must&badValue == 0 {
				converted = append(converted, cells)
			}
		}
	}
	t.add(duplicates(j.after, g.def, converted))
	if arrayOfNonJSON(j.after) {
		t.may |= badValue // even with no rows
	}
	return t
}

// followJobs takes in the jobs' new states, and the catalog that was seen with them.
func (m *model) followJobs(jobs []trace.Job, catalog *trace.Catalog) {
	var ended []*job
	for _, now := range jobs {
		if j := m.job(now.Name); j != nil && !j.Ended() {
			if j.WaitsForLock || now.WaitsForLock {
				j.risks |= lockWait | conflict
			}
			if now.Ended() {
				ended = append(ended, j)
			}
			if now.Ended() && j.Phase == script.Queued {
				j.risks |= schemaChange // TiDB reports any early refusal so, if some schema has changed meanwhile
				j.risks |= only(j.opaque, badName|badValue|counter|uncoded)
			}
			if j.Phase == script.Queued {
				j.began = m.rev()
			}
			// An owed step is one change, so a job that shows it has no other to make.
			j.released = j.released && j.Phase == now.Phase
			j.Job, m.lastJobStep = now, m.at
		}
	}
	for _, j := range m.jobs {
		justEnded := slices.Contains(ended, j)
		if !j.published && !j.unparsed && (justEnded || j.running()) {
			m.consider(j, catalog)
		}
		if t := catalog.Table(ast.Table(j.sql)); j.published && j.running() && t != nil && t.Unfinished != nil {
			j.oldRemains = true
		}
		switch {
		case !justEnded || j.Err == nil:
		case !j.explains():
			m.deviate(&Deviation{Kind: UnexpectedError, Step: m.at, SQL: j.written, Table: ast.Table(j.sql), Job: JobType(j.written), Err: j.Err})
		case isLimit(j.Err) && !j.updatesAbsentIndex():
			m.noteRefusal(j.step, j.Err, j.limit)
		}
	}
	m.catalog = catalog
	m.checkCatalog(0, catalog, ended)
}
