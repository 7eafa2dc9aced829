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

type client struct {
	open, touched, stale      bool
	optimistic, readCommitted bool
	phase                     script.Phase // of the job, when the transaction first touched its table
	overtaken                 bool         // by a write under a newer schema
	outlived                  *job         // that took effect while the transaction was open
	statements                map[string]*ast.Prepare
}

// version is the last write to a row: the state of the job, and the key that the row had before.
type version struct{ state, key uint64 }

// story is what has befallen one value of a job's columns.
type story struct {
	holders      int
	row          int // that last took it
	last, former uint64
}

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

func (r *reader) exec(step trace.Step, did model.StepFacts) {
	c := r.clients[step.Op.Client]
	if c == nil {
		c = &client{statements: map[string]*ast.Prepare{}}
		r.clients[step.Op.Client] = c
	}
	statement, protocol := step.Op.SQL, uint64(0)
	switch st := statement.(type) {
	case *ast.Begin:
		*c = client{open: true, optimistic: st.Mode == ast.Optimistic, readCommitted: c.readCommitted, statements: c.statements}
		return
	case *ast.Commit, *ast.Rollback, *ast.PrepareTxn:
		if j := r.runningOn(""); j != nil && c.open {
			r.note(statementTuple, j.state(), word(st.String()), c.manner(), resultCode(step.Result))
		}
		if _, halfway := st.(*ast.PrepareTxn); !halfway {
			c.open, c.touched, c.stale = false, false, false
		}
		return
	case *ast.SetIsolation:
		c.readCommitted = st.Level == ast.ReadCommitted
		return
	case *ast.Prepare:
		c.statements[st.Name] = st
		return
	case *ast.Execute:
		if prepared := c.statements[st.Name]; prepared != nil {
			statement, protocol = prepared.Body, 1+bit(prepared.Binary)
		}
	}
	kind, ok := kindOf(statement)
	if _, raw := statement.(*ast.Raw); !ok && !raw {
		return
	}
	j := r.runningOn(ast.Table(statement))
	if j != nil && !c.touched {
		c.phase = j.Phase
	}
	c.touched = c.open
	r.count(statement, kind, j, did.Judged, len(did.Changes) > 0 || !did.Judged && r.affected(step))
	what := mix(named(kind), bit(len(did.Changes) > 0))
	if c.open && c.outlived != nil && ok {
		r.note(statementTuple, c.outlived.kind, named(kind), bit(c.stale), bit(c.overtaken))
	}
	for _, other := range r.clients {
		other.overtaken = other.overtaken || other != c && other.open && len(did.Changes) > 0 && (other.stale || !other.touched)
	}
	if j == nil || !ok {
		return
	}
	r.note(statementTuple, j.state(), what, resultCode(step.Result))
	r.note(statementTuple, j.kind, bit(len(did.Changes) > 0), c.manner(), protocol, uint64(step.Outcome))
	if r.faults&(1<<script.Lag) != 0 && step.Op.Node == r.lagging {
		r.note(faultTuple, j.state(), bit(len(did.Changes) > 0), uint64(min(r.missed, 3)))
	}
	r.mark(j.Phase, statementTuple, j.kind, what, bit(c.stale), bit(protocol > 0))
	r.probed(j, kind, statement, did)
	for _, change := range did.Changes[:min(len(did.Changes), maxChanges)] {
		r.changed(j, c, named(kind), change)
	}
}

// probed notes an insert that changed nothing, by what had befallen the key that it brought.
func (r *reader) probed(j *job, kind feature.Feature, st ast.Statement, did model.StepFacts) {
	in, ok := st.(*ast.Insert)
	table := r.tables[ast.Table(st)]
	if !ok || !j.unique || len(did.Changes) > 0 || table == nil {
		return
	}
	tried := model.RowChange{Columns: in.Columns}
	for i, value := range in.Rows[0] {
		constant, _ := value.(ast.Literal)
		tried.After = append(tried.After, trace.Cell{Text: constant.Plain()})
		if in.Columns == nil && i < len(table.Columns) {
			tried.Columns = append(tried.Columns, table.Columns[i].Name)
		}
	}
	if s := r.story(j, keyOf(j, tried, tried.After)); s.holders > 0 {
		r.note(keyTuple, named(kind), uint64(j.Phase), bit(s.last == 0))
	}
}

// maxChanges keeps a statement on many rows from counting as much as many statements.
const maxChanges = 4

func (c *client) manner() uint64 {
	if !c.open {
		return 0
	}
	return mix(bit(c.stale), bit(c.optimistic), bit(c.readCommitted))
}

// affected takes the server's word for a write that the model could not follow.
func (r *reader) affected(step trace.Step) bool {
	result := step.Result
	if step.Outcome == trace.Blocked {
		result = model.ArrivalOf(r.record, r.now)
	}
	return result != nil && result.Err == nil && result.Affected > 0
}

func (r *reader) count(st ast.Statement, kind feature.Feature, j *job, judged, changed bool) {
	f := &r.feedback
	f.Statements++
	if judged || kind == feature.Vacuum {
		f.Modelled++
	}
	if !ast.IsWrite(st) {
		return
	}
	f.Writes++
	if j != nil && changed {
		f.MidJobWrites++
		f.Cells = append(f.Cells, Cell{j.Phase, kind})
	}
}

// keyOf hashes a row's values in the job's columns. It is 0 for no row.
func keyOf(j *job, change model.RowChange, row trace.Row) (h uint64) {
	if row == nil {
		return 0
	}
	h = word(j.Name)
	for i, name := range change.Columns[:min(len(change.Columns), len(row))] {
		if slices.Contains(j.subjects, name) {
			h = mix(h, word(row[i].Text))
		}
	}
	return h
}

func (r *reader) changed(j *job, c *client, kind uint64, change model.RowChange) {
	before, after := keyOf(j, change, change.Before), keyOf(j, change, change.After)
	act := mix(bit(before == 0), bit(after == 0), bit(before == after))
	for _, trait := range j.traits {
		r.note(shapeTuple, j.kind, trait, kind, bit(change.Before != nil))
	}
	r.note(rowTuple, j.state(), bit(c.stale), act, bit(after != 0 && after == keyOf(j, change, make(trace.Row, len(change.After)))))
	row := mix(word(j.Name), uint64(change.Row))
	if last, ok := r.rows[row]; ok && before != 0 && last.state != mix(j.state(), bit(c.stale)) {
		r.note(rowTuple, last.state, j.state(), bit(c.stale), bit(after != 0 && after == last.key))
	}
	r.rows[row] = version{mix(j.state(), bit(c.stale)), before}
	if before == after || len(j.subjects) == 0 {
		return
	}
	if before != 0 {
		r.befell(j, c, kind, r.story(j, before), change.Row, -1)
	}
	if after != 0 {
		r.befell(j, c, kind, r.story(j, after), change.Row, +1)
	}
}

// story returns that of a key, and starts it with the rows that hold the key so far.
func (r *reader) story(j *job, key uint64) *story {
	if r.keys[key] == nil {
		s := &story{}
		for _, change := range r.filled {
			if change.Table == ast.Table(j.sql) {
				s.holders += int(bit(keyOf(j, change, change.After) == key)) - int(bit(keyOf(j, change, change.Before) == key))
			}
		}
		r.keys[key] = s
	}
	return r.keys[key]
}

// befell notes that a row took a key, or gave it up.
func (r *reader) befell(j *job, c *client, kind uint64, s *story, row, gain int) {
	s.holders = max(s.holders+gain, 0)
	outline := mix(bit(gain > 0), uint64(min(s.holders, 2)), bit(gain < 0 && row == s.row))
	event := mix(outline, period(j, c))
	r.mark(j.Phase, keyTuple, j.kind, outline, bit(c.stale))
	// Only a unique key makes one row's fate hang on another's.
	if j.unique {
		r.note(keyTuple, s.last, event)
		r.note(keyTuple, event, kind, bit(s.last == 0))
		r.note(storyTuple, s.former, s.last, event)
	}
	s.former, s.last = s.last, event
	if gain > 0 {
		s.row = row
	}
}

// period tells the phases of a build apart only as far as a write takes another way through them.
func period(j *job, c *client) uint64 {
	phase := j.Phase
	if c.open {
		phase = c.phase
	}
	switch {
	case j.RollingBack || phase >= script.Public:
		return 0
	case phase <= script.DeleteOnly:
		return 1
	case phase >= script.BeforeMerge:
		return 4 + bit(phase == script.Merge)
	}
	// Whether the scan will see the write.
	return 2 + bit(phase == script.BeforeImport || c.open && phase == script.Backfill)
}
