package oracle

import (
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// unmetExpectation judges the scenario's own expect lines.
func unmetExpectation(e evidence) []Finding {
	var findings []Finding
	above, steps := -1, e.Steps
	// The lines after a statement that never ran were written for a run in which it did.
	if at, err := model.FirstUnparsed(e.Trace); err != nil {
		steps = steps[:at]
	}
	for i, step := range steps {
		if step.Op.Verb != script.Expect {
			if !step.Implied {
				above = i
			}
			continue
		}
		if above < 0 || step.Op.Want == nil {
			continue
		}
		if f, unmet := e.judgeExpectation(above, step.Op.Want); unmet {
			f.Step = i
			f.Title = fmt.Sprintf("%q is not met by %q", step.Op, e.Steps[above].Op)
			findings = append(findings, f)
		}
	}
	return findings
}

func (e evidence) judgeExpectation(at int, want *script.Expectation) (Finding, bool) {
	if want.Kind == script.ExpectBlocked {
		return found(MissingError, at, "expected to block", ""), e.Steps[at].Outcome != trace.Blocked
	}
	got := e.resultOf(at, want)
	switch {
	case got == nil && (e.Crash != nil || e.Steps[len(e.Steps)-1].Outcome == trace.Stuck):
		// The run was cut short, and that is the finding.
	case got == nil:
		f := found(UnexpectedError, at, "expected a result, got none", "")
		f.Detail = "the operation was " + e.Steps[at].Outcome.String()
		return f, true
	case got.Err != nil:
		f := found(UnexpectedError, at, "expected otherwise, got "+errorPattern(got.Err), "")
		f.Detail = got.Err.String()
		return f, want.Kind != script.ExpectError || got.Err.Code != trace.Code(want.Code)
	case want.Kind == script.ExpectError:
		return found(MissingError, at, fmt.Sprintf("expected error %d", want.Code), ""), true
	case want.Kind == script.ExpectRows:
		rows := make([]trace.Row, len(want.Rows))
		for i, values := range want.Rows {
			for column, v := range values {
				rows[i] = append(rows[i], spelledAs(got.Rows, column, v))
			}
		}
		c := compare("the expect line", rows, "the result", got.Rows)
		return c.into(found(WrongRows, at, "expected other rows", "")), !model.SameRows(rows, got.Rows)
	}
	return Finding{}, false
}

// spelledAs returns v as a cell. A number is written as the column writes it, so that 1.5 meets 1.50.
func spelledAs(rows []trace.Row, column int, v ast.Literal) trace.Cell {
	cell := trace.Cell{Text: v.Plain(), Null: v.Kind == ast.NullLiteral}
	if v.Kind != ast.IntLiteral && v.Kind != ast.DecimalLiteral {
		return cell
	}
	for _, row := range rows {
		if column < len(row) && !row[column].Null && shortest(row[column].Text) == shortest(cell.Text) {
			return row[column]
		}
	}
	return cell
}

func shortest(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// resultOf returns the result that an expect line speaks of: the operation's own, or its job's.
func (e evidence) resultOf(at int, want *script.Expectation) *trace.Result {
	step := e.Steps[at]
	switch {
	case step.Op.Verb == script.Exec && step.Outcome == trace.Blocked:
		return model.ArrivalOf(e.Trace, at)
	case step.Op.Verb == script.Exec || step.Result != nil && step.Result.Err != nil:
		return step.Result
	case step.Op.Job == "":
		return &trace.Result{}
	}
	end, when := model.Ending(e.Trace, step.Op.Job)
	moves := step.Op.Verb == script.Advance || step.Op.Verb == script.Step
	switch ofJob := step.Op.Verb == script.Submit || want.Kind == script.ExpectError || moves && when >= 0 && when <= at; {
	case ofJob && when >= 0:
		return &trace.Result{Err: end.Err}
	case ofJob || moves && step.Outcome != trace.Ran:
		return nil
	}
	return &trace.Result{}
}
