package selfcheck

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Plan is the lines of one twin.
type Plan struct {
	trace.TwinKey
	Lines []Line
}

// Line is a statement or a job, which runs to its end. A job that nothing can block is a plain set-up statement.
type Line struct {
	Op script.Op
	// Step is the one that it stands for in the history, or -1.
	Step int
	// MayFail is true if the twin goes on after an error.
	MayFail bool
}

// Script returns the lines as a scenario, from which a target learns what they need.
func (p *Plan) Script() *script.Script {
	s := &script.Script{}
	for _, line := range p.Lines {
		s.Ops = append(s.Ops, line.Op)
	}
	return s
}

// ReadsEnd reports whether the twin runs the whole scenario, so that its tables are compared.
func (p *Plan) ReadsEnd() bool {
	return p.Order == trace.JobsLast || slices.Contains(otherOrders, p.Order)
}

// otherOrders are tried in turn when a run differs from its first twin, and may be right to.
var otherOrders = []trace.TwinOrder{trace.TransactionsFirst, trace.JobsFirst, trace.JobsAtLastChange}

// planner writes a plan. Clients keep their order, and jobs go between their statements.
type planner struct {
	*timeline
	plan *Plan
	// pending holds the jobs that have yet to run, in order, and due the moment of each.
	pending []*job
	due     map[*job]moment
	// open holds the transactions that are open in the twin.
	open []*transaction
}

func (t *timeline) plan(key trace.TwinKey) *Plan {
	p := planner{timeline: t, plan: &Plan{TwinKey: key}}
	p.pending, p.due = t.schedule(key)
	switch key.Order {
	case trace.JobsLast, trace.TransactionsFirst, trace.JobsFirst, trace.JobsAtLastChange:
		p.runUntil(never)
	case trace.JobAlone:
		p.runUntil(t.statementAt(key.Until).at + 1)
		p.endTransactions(nil)
		for _, j := range t.jobs {
			if j.step == key.Subject || slices.Contains(p.pending, j) && j.step < key.Subject {
				p.runJob(j)
			}
		}
	case trace.WriteThenJobs, trace.JobsThenWrite:
		p.retry(t.statementAt(key.Subject))
	}
	return p.plan
}

// retry ends a plan with a statement that failed, and before or after it the jobs that were running, whatever became of them.
func (p *planner) retry(s *statement) {
	running := p.runningBeside(s)
	p.pending = slices.DeleteFunc(p.pending, func(j *job) bool { return slices.Contains(running, j) })
	p.runUntil(s.at)
	p.endTransactions(s.txn)
	write := Line{Op: s.op, Step: s.step}
	if p.plan.Order == trace.WriteThenJobs {
		p.plan.Lines = append(p.plan.Lines, write)
	}
	for _, j := range p.pending {
		if j.effect() < s.at {
			p.runJob(j)
		}
	}
	for _, j := range running {
		p.runJob(j)
	}
	if p.plan.Order == trace.JobsThenWrite {
		p.plan.Lines = append(p.plan.Lines, write)
	}
}

func (t *timeline) runningBeside(s *statement) []*job {
	return slices.DeleteFunc(slices.Clone(t.jobs), func(j *job) bool { return !s.overlaps(j) || j.submitted > s.at })
}

func (t *timeline) statementAt(step int) *statement {
	return t.statements[slices.IndexFunc(t.statements, func(s *statement) bool { return s.step == step })]
}

// schedule returns the jobs that took effect, in that order, and when a twin runs each.
func (t *timeline) schedule(key trace.TwinKey) ([]*job, map[*job]moment) {
	order := key.Order
	jobs := slices.DeleteFunc(slices.Clone(t.jobs), func(j *job) bool { return !j.tookEffect() })
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.effect(), b.effect()) })
	due := map[*job]moment{}
	var earliest moment
	for _, j := range jobs {
		at := max(j.effect(), earliest)
		if order == trace.JobsAtLastChange && len(j.changes) > 1 {
			at = max(at, j.changes[len(j.changes)-1])
		}
		if order == trace.JobsFirst && key.Until > 0 && j.runningAt(t.statementAt(key.Until).at) {
			at = max(min(at, t.statementAt(key.Until).at-1), earliest)
		}
		for moved := order != trace.TransactionsFirst; moved; {
			moved = false
			for _, txn := range t.transactions {
				switch {
				case txn.begin > at || txn.end <= at || !t.uses(txn, j, at):
				case order == trace.JobsFirst && txn.begin > earliest:
					at, moved = txn.begin-1, true
				case order != trace.JobsFirst && txn.end != never:
					at, moved = txn.end, true
				}
			}
		}
		due[j], earliest = at, at
	}
	return jobs, due
}

// tookEffect is true of a job that succeeded, and of a DROP of several tables that failed over one of them.
func (j *job) tookEffect() bool {
	return j.end != never && (j.err == nil || len(j.changes) > 0 && j.words.Starts("drop table", "drop tables"))
}

// uses reports whether a transaction, by some moment, may hold a lock that a job must wait for.
func (t *timeline) uses(txn *transaction, j *job, by moment) bool {
	return t.Engine.Rules.SnapshotWrites || slices.ContainsFunc(txn.statements, func(s *statement) bool { return s.at <= by && t.meet(s.words, j.words) })
}

// surelyUses is uses less the tables that a statement may reach without naming them.
func (t *timeline) surelyUses(txn *transaction, j *job, by moment) bool {
	return t.Engine.Rules.SnapshotWrites || slices.ContainsFunc(txn.statements, func(s *statement) bool {
		return s.at <= by && t.meet(s.words, j.words) && t.nameOneTable(s.words, j.words)
	})
}

// meet reports whether two statements may reach the same table.
func (t *timeline) meet(statement, job words.List) bool {
	if !isWrite(statement) && !isRead(statement) {
		return false
	}
	if t.names == nil {
		t.names, t.linked = map[string]bool{}, t.renames()
		t.everHad(func(table *trace.Table) bool {
			t.names[table.Name], t.linked = true, t.linked || len(table.ForeignKeys) > 0
			return false
		})
	}
	return t.linked || statement.Starts("execute") || t.nameOneTable(statement, job)
}

func (t *timeline) nameOneTable(statement, job words.List) bool {
	return slices.ContainsFunc(statement, func(w words.Word) bool { return w.MayBeName() && t.names[w.Text] && job.Mentions(w.Text) })
}

// runUntil adds the statements and jobs that come before a moment.
func (p *planner) runUntil(limit moment) {
	early := map[*transaction]bool{}
	runJobsBefore := func(m moment) {
		for ; len(p.pending) > 0 && p.due[p.pending[0]] < m; p.pending = p.pending[1:] {
			j := p.pending[0]
			for _, txn := range slices.Clone(p.open) {
				if early[txn] = p.plan.Order == trace.TransactionsFirst && p.uses(txn, j, p.due[j]); early[txn] {
					p.runRest(txn, m)
				}
			}
			p.runJob(j)
		}
	}
	for _, s := range p.between(0, limit) {
		if runJobsBefore(s.at); !early[s.txn] {
			p.runStatement(s)
		}
	}
	runJobsBefore(limit)
}

// runRest adds what a transaction did from some moment on, ahead of its turn.
func (p *planner) runRest(txn *transaction, from moment) {
	others := slices.DeleteFunc(slices.Clone(p.open), func(t *transaction) bool { return t == txn })
	for _, s := range txn.statements {
		if s.at >= from {
			p.runStatement(s)
		}
	}
	if last := txn.statements[len(txn.statements)-1]; last.at != txn.end {
		p.add(last.op, &ast.Commit{}) // a later statement committed it
	}
	p.open = others
}

func (p *planner) runJob(j *job) {
	op := j.op
	// The set-up's own settings must not reach the job, and only TiDB runs a job's SQL as it is.
	ownSettings := slices.ContainsFunc(p.statements, func(s *statement) bool {
		return s.op.Verb == script.Setup && s.words.Starts("set") && !s.words.Starts("set global")
	})
	if len(p.open) == 0 && len(j.variables) == 1 && !ownSettings && p.Engine.Rules == (trace.Rules{}) {
		op = script.Op{Verb: script.Setup, SQL: op.SQL}
	}
	p.plan.Lines = append(p.plan.Lines, Line{Op: op, Step: j.step, MayFail: j.err != nil && p.plan.ReadsEnd()})
}

func (p *planner) runStatement(s *statement) {
	switch failed := s.result.Err != nil; {
	case onlyReports(s.words):
	case failed && (s.ends() || endsTransaction(s.result.Err)):
		p.add(s.op, &ast.Rollback{})
	case p.mayBeIgnored(s):
		if p.canTry(s) {
			p.try(s)
		}
	case !failed || len(p.jobs) == 0 || s.at < p.jobs[0].submitted && !isTransient(s.result.Err) || s.words.Starts("analyze"):
		p.plan.Lines = append(p.plan.Lines, Line{Op: s.op, Step: s.step, MayFail: failed || p.analyzesBesideAJob(s)})
	case p.plan.ReadsEnd() && p.canTry(s):
		p.try(s)
	case IsDDL(s.words):
		p.add(s.op, &ast.Commit{}) // as the statement did before it failed
	}
	p.open = slices.DeleteFunc(p.open, func(txn *transaction) bool { return txn.end <= s.at })
	if s.txn != nil && s.txn.begin == s.at && s.txn.end > s.at {
		p.open = append(p.open, s.txn)
	}
}

// mayBeIgnored reports whether a write that changed nothing may have met a rule that a job had half in force.
func (t *timeline) mayBeIgnored(s *statement) bool {
	return s.result.Err == nil && s.result.Affected == 0 && copesWithConflicts(s.words) && !t.Engine.Rules.UncountedWrites &&
		slices.ContainsFunc(t.runningBeside(s), func(j *job) bool { return constrains(j.words) })
}

// analyzesBesideAJob reports whether s is an ANALYZE that met a job. It reads and writes no row, so it may count as having come first.
func (t *timeline) analyzesBesideAJob(s *statement) bool {
	return s.words.Starts("analyze") && len(t.runningBeside(s)) > 0
}

// canTry reports whether a statement can run in a twin and be undone.
func (t *timeline) canTry(s *statement) bool {
	_, raw := s.op.SQL.(*ast.Raw)
	return (isWrite(s.words) || isRead(s.words)) && !isTransient(s.result.Err) && !s.lazy && t.Engine.Rules == (trace.Rules{}) &&
		(s.txn == nil || s.txn.begin < s.at && (raw || t.hasRaw()))
}

// hasRaw reports whether the scenario has SQL outside the subset. Only then may a twin have it, as in SAVEPOINT.
func (t *timeline) hasRaw() bool {
	return slices.ContainsFunc(t.Steps, func(step trace.Step) bool {
		_, raw := step.Op.SQL.(*ast.Raw)
		return raw
	})
}

// try runs a statement that had no effect, to see whether it fails with no job running, and undoes it.
func (p *planner) try(s *statement) {
	var begin, undo ast.Statement = &ast.Begin{Mode: ast.Pessimistic}, &ast.Rollback{}
	if s.txn != nil {
		begin, undo = &ast.Raw{Text: "SAVEPOINT ddlfuzz_twin"}, &ast.Raw{Text: "ROLLBACK TO SAVEPOINT ddlfuzz_twin"}
	}
	p.add(s.op, begin)
	p.plan.Lines = append(p.plan.Lines, Line{Op: s.op, Step: s.step, MayFail: true})
	p.add(s.op, undo)
}

// endTransactions commits one transaction, which may be nil, and rolls the others back.
func (p *planner) endTransactions(commit *transaction) {
	for _, txn := range p.open {
		if op := txn.statements[0].op; txn == commit {
			p.add(op, &ast.Commit{})
		} else {
			p.add(op, &ast.Rollback{})
		}
	}
	p.open = nil
}

// add gives the client of an operation a statement of the twin's own.
func (p *planner) add(like script.Op, sql ast.Statement) {
	like.SQL = sql
	p.plan.Lines = append(p.plan.Lines, Line{Op: like, Step: -1})
}
