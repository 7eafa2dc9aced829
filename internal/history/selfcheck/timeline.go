package selfcheck

import (
	"math"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// A moment orders the events of a history: each step, each late result and each update has its own.
type moment int

const never moment = math.MaxInt

// timeline is a history as statements, transactions and jobs, read by their words alone.
type timeline struct {
	*trace.Trace
	// statements are those of set-ups and clients, in the order of their results.
	statements   []*statement
	transactions []*transaction
	jobs         []*job
	scans        []scan
	// checks holds what each node showed at each check line.
	checks []scan
	// catalogs and views hold each that the history has, in order.
	catalogs []*trace.Catalog
	views    []*trace.View
	// names holds those of all tables, once meet has asked. linked: a statement may reach a table that it does not name.
	names  map[string]bool
	linked bool
}

type statement struct {
	step int
	op   script.Op
	// words are those of what it runs, which for an EXECUTE is the prepared text.
	words  words.List
	result trace.Result
	// sent and at differ if it blocked.
	sent, at moment
	// txn is nil under autocommit.
	txn *transaction
	// lazy: its client may learn of a duplicate only at the commit.
	lazy bool
}

type transaction struct {
	client     string
	begin, end moment
	statements []*statement
}

type job struct {
	step  int
	op    script.Op
	words words.List // less its variables
	// variables are those of its own session.
	variables      words.List
	err            *trace.Error
	endStep        int
	submitted, end moment
	// moves holds the moments at which it changed state, and changes those at which it changed the public schema.
	moves, changes []moment
}

// effect is when a job took effect, if it did.
func (j *job) effect() moment {
	if len(j.changes) > 0 {
		return j.changes[0]
	}
	return j.end
}

func (j *job) runningAt(at moment) bool { return j.submitted < at && at < j.end }

// scan is the rows and definitions of some tables at one moment.
type scan struct {
	*trace.View
	step int
	at   moment
}

// connection is what the timeline knows of a client as it reads.
type connection struct {
	txn              *transaction
	blocked          *statement
	prepared         map[string]words.List
	manual, lazy     bool
	optimisticallyIn bool
}

type reader struct {
	*timeline
	now     moment
	clients map[string]*connection
	byName  map[string]*job
	catalog *trace.Catalog
}

func newTimeline(record *trace.Trace) *timeline {
	r := reader{timeline: &timeline{Trace: record}, clients: map[string]*connection{}, byName: map[string]*job{}, catalog: &trace.Catalog{}}
	for i := range record.Steps {
		step := &record.Steps[i]
		r.scan(i, step.Before)
		r.now++
		switch {
		case step.Outcome == trace.Skipped || step.Op.SQL == nil:
		case step.Op.Verb == script.Submit:
			variables, text := words.JobVariables(step.Op.SQL)
			j := &job{step: i, op: step.Op, words: words.Split(text), variables: words.Split("SET " + variables), submitted: r.now, end: never}
			r.jobs, r.byName[step.Op.Job] = append(r.jobs, j), j
		default:
			r.send(i, step)
		}
		for u := range step.Updates {
			r.update(i, &step.Updates[u])
		}
		if step.Outcome != trace.Skipped && step.Op.Verb.EndsClients() {
			r.crash(i, step.Op.Node)
		}
		for v := range step.Views {
			r.catalogs, r.views = append(r.catalogs, &step.Views[v].Catalog), append(r.views, &step.Views[v])
			r.checks = append(r.checks, scan{&step.Views[v], i, r.now})
		}
	}
	return r.timeline
}

func (r *reader) scan(step int, view *trace.View) {
	if view != nil {
		r.now++
		r.scans, r.views, r.catalog = append(r.scans, scan{view, step, r.now}), append(r.views, view), &view.Catalog
	}
}

func (r *reader) update(step int, u *trace.Update) {
	for _, late := range u.Arrivals {
		if c := r.clients[late.Client]; c != nil && c.blocked != nil {
			r.now++
			r.finish(c, late.Result)
		}
	}
	r.now++
	for _, state := range u.Jobs {
		j := r.byName[state.Name]
		if j == nil || j.end != never || state.Phase == script.Queued && !state.RollingBack {
			continue
		}
		j.moves = append(j.moves, r.now)
		if u.Catalog != nil && changed(j.words, r.catalog, u.Catalog, len(j.changes) == 0) {
			j.changes = append(j.changes, r.now)
		}
		if state.Ended() {
			j.end, j.endStep, j.err = r.now, step, state.Err
		}
	}
	if u.Catalog != nil {
		r.catalog, r.catalogs = u.Catalog, append(r.catalogs, u.Catalog)
	}
	r.scan(step, u.After)
}

// crash rolls back the transactions of a node's clients.
func (r *reader) crash(step int, node script.Node) {
	for _, txn := range r.transactions {
		if op := txn.statements[0].op; txn.end == never && op.Node == node {
			op.SQL = &ast.Rollback{}
			r.now++
			r.send(step, &trace.Step{Op: op, Result: &trace.Result{}})
		}
	}
}

func (r *reader) send(i int, step *trace.Step) {
	c := r.clients[step.Op.Client]
	if c == nil {
		c = &connection{prepared: map[string]words.List{}}
		r.clients[step.Op.Client] = c
	}
	c.blocked = &statement{step: i, op: step.Op, words: Words(step.Op.SQL), sent: r.now}
	switch sql := step.Op.SQL.(type) {
	case *ast.Prepare:
		c.prepared[sql.Name] = words.Of(sql.Body)
	case *ast.Execute:
		if body := c.prepared[sql.Name]; body != nil {
			c.blocked.words = body
		}
	}
	if step.Result != nil {
		r.finish(c, *step.Result)
	}
}

// finish records the result of a client's statement, and follows its transaction.
func (r *reader) finish(c *connection, result trace.Result) {
	s := c.blocked
	c.blocked, s.result, s.at = nil, result, r.now
	r.statements = append(r.statements, s)
	begins := s.words.Starts("begin", "start transaction") && !s.ends()
	if begins || IsDDL(s.words) || s.words.Starts("analyze") || sets(s.words, "autocommit") && !turnsOff(s.words) {
		r.endTransaction(c)
	}
	if begins || c.manual && c.txn == nil && (isWrite(s.words) || isRead(s.words)) {
		c.txn, c.optimisticallyIn = &transaction{client: s.op.Client, begin: r.now, end: never}, s.words.Has("optimistic")
		r.transactions = append(r.transactions, c.txn)
	}
	if s.txn, s.lazy = c.txn, c.lazy || c.optimisticallyIn; c.txn != nil {
		c.txn.statements = append(c.txn.statements, s)
	}
	switch {
	case s.ends() || endsTransaction(result.Err):
		r.endTransaction(c)
	case sets(s.words, "autocommit"):
		c.manual = turnsOff(s.words)
	}
	c.lazy = c.lazy || sets(s.words, "tidb_constraint_check_in_place_pessimistic", "tidb_txn_mode")
}

func (r *reader) endTransaction(c *connection) {
	if c.txn != nil {
		c.txn.end = r.now
	}
	c.txn, c.optimisticallyIn = nil, false
}

func turnsOff(l words.List) bool {
	return slices.ContainsFunc(l, func(w words.Word) bool {
		return slices.Contains([]string{"0", "off", "false", "'off'", "'OFF'"}, w.Text)
	})
}

// ends reports whether s is a COMMIT, a whole ROLLBACK, or a BEGIN that failed to commit what was open.
func (s *statement) ends() bool {
	return s.words.Starts("commit") || s.words.Starts("rollback") && !s.words.Has("to") || s.words.Starts("begin", "start transaction") && s.result.Err != nil
}

// visible is when others could first see what s wrote.
func (s *statement) visible() moment {
	if s.txn != nil {
		return s.txn.end
	}
	return s.at
}

// overlaps reports whether s, or its transaction, ran while j did.
func (s *statement) overlaps(j *job) bool {
	from := s.sent
	if s.txn != nil {
		from = s.txn.begin
	}
	return from < j.end && j.submitted < s.visible()
}

// anywhere reports whether the words of some statement or job pass a test.
func (t *timeline) anywhere(test func(words.List) bool) bool {
	return slices.ContainsFunc(t.statements, func(s *statement) bool { return test(s.words) }) ||
		slices.ContainsFunc(t.jobs, func(j *job) bool { return test(j.words) || test(j.variables) })
}

// sets reports whether any session or statement has one of these variables assigned.
func (t *timeline) sets(variables ...string) bool {
	return slices.ContainsFunc(t.Steps, func(s trace.Step) bool { return runsUnder(words.Of(s.Op.SQL), variables...) })
}

// between returns the statements whose results came after one moment and before another.
func (t *timeline) between(from, to moment) []*statement {
	at := func(m moment) int {
		i, _ := slices.BinarySearchFunc(t.statements, m, func(s *statement, m moment) int { return int(s.at - m) })
		return i
	}
	first := at(from + 1)
	return t.statements[first:max(first, at(to))]
}

// end returns the last check's view of the first node, or nil.
func (t *timeline) end() *trace.View {
	if last := &t.Steps[len(t.Steps)-1]; t.Finished && len(last.Views) > 0 {
		return &last.Views[0]
	}
	return nil
}

// blame fills in the last schema change that names v's table and had begun by v's step.
func (t *timeline) blame(v Violation) Violation {
	latest := -1
	for _, j := range t.jobs {
		if j.step <= v.Step && (v.Table == "" || j.words.Mentions(v.Table)) {
			latest, v.Job, v.JobFailed, v.During = j.step, j.op.SQL, j.err != nil, j.endStep > v.Step
		}
	}
	for _, s := range t.statements {
		if latest < s.step && s.step <= v.Step && IsDDL(s.words) && !s.words.Starts("create table") && s.words.Mentions(v.Table) {
			v.Job, v.JobFailed, v.During = s.op.SQL, s.result.Err != nil, false
		}
	}
	return v
}
