package gen

import (
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Forecast guesses at the history of s with no database: the phases of its jobs,
// the refusals, and the rows that change. It costs far less than a run.
func Forecast(s *script.Script, courses course.Table) (*trace.Trace, []model.StepFacts) {
	p := prediction{courses: courses, ops: make([]script.Op, 0, len(s.Ops))}
	record := &trace.Trace{Steps: make([]trace.Step, len(s.Ops)), Finished: true}
	facts := make([]model.StepFacts, len(s.Ops))
	for i, op := range s.Ops {
		op.SQL = s.Resolved(i)
		record.Steps[i], facts[i] = p.predictStep(op)
	}
	return record, facts
}

// predictStep adds an operation, and returns the step that a history is expected to have for it.
func (p *prediction) predictStep(op script.Op) (trace.Step, model.StepFacts) {
	e := p.add(op)
	step, facts := trace.Step{Op: p.ops[len(p.ops)-1]}, model.StepFacts{Judged: true}
	if j := p.job(op.Job); e.waits || j != nil && j.owed && (op.Verb == script.Advance || op.Verb == script.Step) {
		step.Outcome = trace.Blocked
	}
	if e.refusal != 0 {
		step.Result = &trace.Result{Err: &trace.Error{Code: e.refusal}}
	} else if len(e.changes) > 0 {
		facts.Changes = rowChanges(e)
	}
	var update trace.Update
	for _, j := range p.jobs {
		state := trace.Job{Name: j.name, Phase: j.phase, RollingBack: j.rollingBack && !j.ended()}
		if j.reported.Phase == state.Phase && j.reported.RollingBack == state.RollingBack {
			continue
		}
		j.reported = state
		if j.ended() && j.failing {
			state.Err = &trace.Error{Code: trace.Cancelled}
		}
		update.Jobs = append(update.Jobs, state)
	}
	if !update.Empty() {
		step.Updates = []trace.Update{update}
	}
	return step, facts
}

func rowChanges(e effect) []model.RowChange {
	names := ast.ColumnNames(e.table.def.Columns)
	image := func(r row) trace.Row {
		if !r.exists() {
			return nil
		}
		cells := make(trace.Row, len(names))
		for i, name := range names {
			text := r.get(name).Plain()
			cells[i] = trace.Cell{Text: text, Null: text == ""}
		}
		return cells
	}
	changes := make([]model.RowChange, len(e.changes))
	for i, c := range e.changes {
		changes[i] = model.RowChange{Table: e.table.def.Table, Row: max(c.before.id, c.after.id), Columns: names, Before: image(c.before), After: image(c.after)}
	}
	return changes
}
