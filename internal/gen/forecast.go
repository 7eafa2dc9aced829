package gen

import (
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

// Forecast guesses at the history of s with no database: the phases of its jobs,
// the refusals, and the rows that change. It costs far less than a run.
func Forecast(s *script.Script) (*trace.Trace, []model.StepFacts) {
	p := picture{ops: make([]script.Op, 0, len(s.Ops))}
	record := &trace.Trace{Steps: make([]trace.Step, len(s.Ops)), Finished: true}
	facts := make([]model.StepFacts, len(s.Ops))
	var reported []trace.Job
	for i, op := range s.Ops {
		op.SQL = s.Resolved(i)
		e, step := p.add(op), &record.Steps[i]
		step.Op, facts[i].Judged = op, true
		if e.refusal != 0 {
			step.Result = &trace.Result{Err: &trace.Error{Code: e.refusal}}
		} else if len(e.changes) > 0 {
			facts[i].Changes = rowChanges(e)
		}
		var update trace.Update
		for n, j := range p.jobs {
			state := trace.Job{Name: j.name, Phase: j.phase, RollingBack: j.rollingBack && !j.ended()}
			if n == len(reported) {
				reported = append(reported, state)
			}
			if reported[n] == state {
				continue
			}
			reported[n] = state
			if j.ended() && j.failing {
				state.Err = &trace.Error{Code: trace.Cancelled}
			}
			update.Jobs = append(update.Jobs, state)
		}
		if !update.Empty() {
			step.Updates = []trace.Update{update}
		}
	}
	return record, facts
}

func rowChanges(e effect) []model.RowChange {
	names := namesOf(e.table.def.Columns)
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
