package repro

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// assertAgainst adds the assertion that f broke, and reports whether there is one. A finding
// has only words and a step, so its evidence is sought again among what was seen at that step.
func (t *timeline) assertAgainst(f oracle.Finding) bool {
	if f.Step < 0 || f.Step >= len(t.record.Steps) {
		return false
	}
	if step := t.record.Steps[f.Step]; step.Op.Verb == script.Expect && f.Kind != oracle.Crash {
		subject, want := t.expectation(f.Step)
		return want != nil && broken(subject, *want)
	}
	followed := model.Follow(t.record)
	switch f.Kind {
	case oracle.Crash:
		return broken(t.check(f.Step, "SELECT 1", nil), Assertion{Kind: NoPanic, Instead: "it has died"})
	case oracle.JobStuck:
		return t.stuck(f.Step)
	case oracle.IndexMismatch:
		return t.indexMismatch(f)
	case oracle.DuplicateKey:
		return t.duplicateKey(f)
	case oracle.IndexVanished:
		return t.indexVanished(f, followed)
	case oracle.WrongSchema:
		return t.wrongSchema(f, followed) || t.violation(f)
	case oracle.WrongRows, oracle.UnexpectedError, oracle.MissingError:
	}
	return slices.ContainsFunc(followed.Deviations, func(d model.Deviation) bool { return d.Step == f.Step && t.deviation(f.Kind, d) }) || t.violation(f)
}

// broken gives a step, which may be nil, the assertion that the run broke.
func broken(s *Step, want Assertion) bool {
	if s != nil {
		want.Broken = true
		s.Want = &want
	}
	return s != nil
}

// check adds a statement of the check's session, after all that belongs to a step of the history.
func (t *timeline) check(at int, sql string, came *trace.Result) *Step {
	s := &Step{Session: CheckSession, SQL: &ast.Raw{Text: sql}, Came: came, Catalog: t.catalog}
	if t.ends[at] < len(t.steps) {
		s.Catalog = t.steps[t.ends[at]].Catalog
	}
	t.steps = slices.Insert(t.steps, t.ends[at], s)
	for i := at; i < len(t.ends); i++ {
		t.ends[i]++
	}
	return s
}

// resultAt returns the step with the result of the statement that a step of the history sent, or else of a job that ended by then.
func (t *timeline) resultAt(at int, job ast.Statement) *Step {
	for _, j := range t.jobs {
		if job != nil && t.record.Steps[j.submit].Op.SQL == job {
			return t.results[j.submit]
		}
	}
	return t.results[at]
}

func (t *timeline) deviation(kind oracle.Kind, d model.Deviation) bool {
	subject := t.resultAt(d.Step, d.SQL)
	switch {
	case kind == oracle.UnexpectedError && d.Kind == model.UnexpectedError && d.SQL == nil:
		return t.unreadable(d.Step, d.Table, d.Err)
	case kind == oracle.UnexpectedError && d.Kind == model.UnexpectedError:
		return broken(subject, t.insteadOf(d))
	case kind == oracle.MissingError && d.Kind == model.MissingError:
		return broken(subject, Assertion{Kind: Fails, Why: "it meets " + d.Cause})
	case kind != oracle.WrongRows:
		return false
	case d.Kind == model.WrongCount:
		return broken(subject, Assertion{Kind: Affects, Count: d.WantCount})
	case d.Kind == model.WrongRead && len(knownColumns(d.Want)) < width(d.Want):
		return len(d.Want) != len(d.Got) && broken(subject, Assertion{Kind: ReturnsCount, Count: int64(len(d.Want))})
	case d.Kind == model.WrongRead:
		return broken(subject, Assertion{Kind: ReturnsRows, Rows: d.Want})
	case d.Kind == model.WrongScan:
		known := knownColumns(d.Want)
		if len(known) == width(d.Want) {
			return t.wrongRows(d.Step, scan(d.Table, "*"), d.Want, d.Got)
		}
		return t.wrongRows(d.Step, scan(d.Table, t.columnList(d.Step, d.Table, known)), project(d.Want, known), project(d.Got, known))
	}
	return false
}

// unreadable adds a scan that failed. The run's scan named the catalog's columns, so "*" cannot show that one of them is unknown.
func (t *timeline) unreadable(at int, table string, err *trace.Error) bool {
	return err.Code != trace.UnknownColumn && broken(t.check(at, scan(table, "*"), &trace.Result{Err: err}), Assertion{})
}

// wrongRows adds a query that gave other rows than it should.
func (t *timeline) wrongRows(at int, query string, want, got []trace.Row) bool {
	return !model.SameRows(want, got) && broken(t.check(at, query, &trace.Result{Rows: got}), Assertion{Kind: ReturnsRows, Rows: want})
}

func (t *timeline) stuck(at int) bool {
	j := t.jobs[t.foremost(t.record.Steps[at].Op.Job)]
	op := t.record.Steps[j.submit].Op
	return broken(t.add(Step{Action: Return, Session: j.Name, Job: true, Node: op.Node, SQL: op.SQL, State: j.Job}), Assertion{Kind: Ends, Instead: "it never returns"})
}

// expectation returns the step that an expect line speaks of, and what it says of it. Either may be nil.
func (t *timeline) expectation(at int) (*Step, *Assertion) {
	above := at
	for above >= 0 && (t.record.Steps[above].Implied || t.record.Steps[above].Op.Verb == script.Expect) {
		above--
	}
	if above < 0 {
		return nil, nil
	}
	op, want := t.record.Steps[above].Op, t.record.Steps[at].Op.Want
	subject := t.results[above]
	if j := t.jobs[op.Job]; j != nil {
		refused := t.record.Steps[above].Result != nil && t.record.Steps[above].Result.Err != nil
		ended := slices.Index(t.steps, t.results[j.submit]) < t.ends[above] && (op.Verb == script.Advance || op.Verb == script.Step)
		if !refused && (op.Verb == script.Submit || want.Kind == script.ExpectError || ended) {
			subject = t.results[j.submit]
		}
	}
	switch want.Kind {
	case script.ExpectOK:
		return subject, &Assertion{}
	case script.ExpectError:
		return subject, &Assertion{Kind: Fails, Code: trace.Code(want.Code)}
	case script.ExpectRows:
		return subject, &Assertion{Kind: ReturnsRows, Rows: expectedRows(want.Rows, subject)}
	case script.ExpectBlocked:
	}
	return nil, nil
}

// expectedRows returns the rows of an expect line, each number spelt as the result has it, so that 1.5 meets 1.50.
func expectedRows(literals [][]ast.Literal, subject *Step) []trace.Row {
	var came []trace.Row
	if subject != nil && subject.Came != nil {
		came = subject.Came.Rows
	}
	shortest := func(number string) string {
		if !strings.Contains(number, ".") {
			return number
		}
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	rows := make([]trace.Row, len(literals))
	for i, values := range literals {
		for n, v := range values {
			cell := trace.Cell{Text: v.Plain(), Null: v.Kind == ast.NullLiteral}
			for _, row := range came {
				if (v.Kind == ast.IntLiteral || v.Kind == ast.DecimalLiteral) && n < len(row) && !row[n].Null && shortest(row[n].Text) == shortest(cell.Text) {
					cell = row[n]
				}
			}
			rows[i] = append(rows[i], cell)
		}
	}
	return rows
}
