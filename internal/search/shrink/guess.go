package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// Guesses reads a history of s in which step last showed what is of interest, and
// returns scenarios that are likely to show it too, the simplest first. They leave
// out what came later and what did nothing, and start from the rows of some later moment.
func Guesses(s *script.Script, record *trace.Trace, last int) []*script.Script {
	steps, facts, last := ownSteps(record, last)
	cut := edited(s, func(c *script.Script) { c.Ops = slices.Clone(s.Ops[:min(last+1, len(s.Ops))]) })
	h := observedRun{edited(cut, func(c *script.Script) { c.Ops = slices.Clone(cut.Ops) }), steps, last, facts}
	for i := range h.script.Ops {
		if phase, ok := reached(steps[i]); ok {
			h.script.Ops[i].Verb, h.script.Ops[i].Phase = script.Advance, phase
		}
	}
	var out []*script.Script
	for _, from := range h.starts() {
		out = append(out, h.startingAt(from))
	}
	return append(out, h.trimmed(0, h.matters), h.trimmed(0, h.ran), withoutExpects(cut))
}

// ownSteps leaves out the checks that the runner put between a scenario's lines, so
// that step i is line i. It returns the new place of step last as well.
func ownSteps(record *trace.Trace, last int) (steps []trace.Step, facts []model.StepFacts, place int) {
	for i, did := range model.Facts(record) {
		step := record.Steps[i]
		between := step.Implied && slices.ContainsFunc(record.Steps[i:], func(later trace.Step) bool { return !later.Implied })
		if i <= last {
			place = len(steps) // a check stands for the line after it
		}
		if !between {
			steps, facts = append(steps, step), append(facts, did)
		}
	}
	return steps, facts, min(place, len(steps)-1)
}

type observedRun struct {
	script *script.Script
	steps  []trace.Step
	last   int
	facts  []model.StepFacts
}

// reached returns the phase to which a step took its job, if an advance can name it.
func reached(step trace.Step) (phase script.Phase, ok bool) {
	if step.Op.Verb != script.Step || step.Outcome != trace.Ran {
		return 0, false
	}
	// An ALTER with several changes may pass a phase twice, and then the guess fails.
	for _, update := range step.Updates {
		for _, job := range update.Jobs {
			if job.Name == step.Op.Job {
				phase, ok = job.Phase, !job.RollingBack
			}
		}
	}
	return phase, ok
}

func (h observedRun) ran(i int) bool {
	return h.steps[i].Outcome != trace.Skipped && h.steps[i].Outcome != trace.Missed
}

// matters leaves out checks, and the reads and failed writes that do not begin a transaction.
func (h observedRun) matters(i int) bool {
	op := h.script.Ops[i]
	switch op.SQL.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Select, *ast.Execute:
		return op.Verb == script.Setup || len(h.facts[i].Changes) > 0 || !h.facts[i].Judged && h.ran(i) || h.opens(i)
	}
	return h.ran(i) && op.Verb != script.Check
}

// opens reports whether the client's line before the i-th is a BEGIN.
func (h observedRun) opens(i int) bool {
	for _, op := range slices.Backward(h.script.Ops[:i]) {
		if op.Client == h.script.Ops[i].Client {
			_, begins := op.SQL.(*ast.Begin)
			return begins
		}
	}
	return false
}

// trimmed keeps the lines that keep accepts, but no client's work before line from.
func (h observedRun) trimmed(from int, keep func(int) bool) *script.Script {
	return tidied(h.script.Filter(func(i int, op script.Op) bool {
		_, prepares := op.SQL.(*ast.Prepare)
		prepares = prepares || isRaw(op) && statementOf(op).starts("set")
		// The rows of a table outside the subset cannot be written afresh, so its setup stays.
		rewritable := ast.IsWrite(op.SQL) && created(h.script, ast.Table(op.SQL)) != nil
		if i < from && (op.Verb == script.Exec && !prepares || rewritable) {
			return false
		}
		return op.Verb != script.Expect && (i == h.last || len(h.steps[i].Updates) > 0 || keep(i))
	}))
}

// starts picks a few of the moments with no open transaction: the latest, and others ever further back.
func (h observedRun) starts() (places []int) {
	var quiet []int
	open, writes := map[string]bool{}, 0
	for i, op := range h.script.Ops {
		if op.Verb == script.Exec && len(open) == 0 && writes > 1 {
			quiet = append(quiet, i)
		}
		switch op.SQL.(type) {
		case *ast.Begin:
			open[op.Client] = true
		case *ast.Commit, *ast.Rollback:
			delete(open, op.Client)
		default:
			if op.Verb == script.Exec || ast.IsWrite(op.SQL) {
				writes++
			}
		}
	}
	for back := 1; back <= len(quiet); back *= 3 {
		places = append(places, quiet[len(quiet)-back])
	}
	return places
}

// startingAt puts the rows as they were before line from in place of all earlier writes.
func (h observedRun) startingAt(from int) *script.Script {
	var rows []model.RowChange
	for i, did := range h.facts[:from] {
		for _, change := range did.Changes {
			if h.rolledBack(i) {
				break
			}
			rows = slices.DeleteFunc(rows, func(old model.RowChange) bool { return old.Table == change.Table && old.Row == change.Row })
			if change.After != nil {
				rows = append(rows, change)
			}
		}
	}
	out := h.trimmed(from, h.matters)
	for i := len(out.Ops) - 1; i >= 0; i-- {
		table, creates := out.Ops[i].SQL.(*ast.CreateTable)
		if !creates || out.Ops[i].Verb != script.Setup {
			continue
		}
		if insert := insertOf(table, rows); insert.Rows != nil {
			out.Ops = slices.Insert(out.Ops, i+1, script.Op{Verb: script.Setup, SQL: insert})
		}
	}
	return out
}

func (h observedRun) rolledBack(i int) bool {
	for _, op := range h.script.Ops[i:] {
		if op.Client == h.script.Ops[i].Client && delimits(op) {
			_, undone := op.SQL.(*ast.Rollback)
			return undone
		}
	}
	return false
}

func insertOf(table *ast.CreateTable, rows []model.RowChange) *ast.Insert {
	columns := kept(table.Columns, func(c ast.ColumnDef) bool { return c.Generated == nil })
	insert := &ast.Insert{Table: table.Table, Columns: ast.ColumnNames(columns)}
	for _, row := range kept(rows, func(r model.RowChange) bool { return r.Table == table.Table }) {
		insert.Rows = append(insert.Rows, mapped(columns, func(c ast.ColumnDef) ast.Expr {
			n := slices.Index(row.Columns, c.Name)
			if n < 0 || n >= len(row.After) {
				return ast.Default{}
			}
			return eval.Read(row.After[n], c.Type).Literal()
		}))
	}
	return insert
}
