package model

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// FirstUnparsed returns the first step whose statement the server could not parse,
// and the error, leaving out those whose error an expect line asks for. It returns
// nil if there is none.
func FirstUnparsed(t *trace.Trace) (int, *trace.Error) {
	for at := range t.Steps {
		if err := parseError(t, at); err != nil && !asksFor(t, at, err.Code) {
			return at, err
		}
	}
	return -1, nil
}

func parseError(t *trace.Trace, at int) *trace.Error {
	step := &t.Steps[at]
	result := step.Result
	switch {
	case step.Op.Verb == script.Submit:
		return jobParseError(t.Steps[at:], step.Op.Job)
	case step.Op.Verb != script.Exec:
		return nil
	case step.Outcome == trace.Blocked:
		result = ArrivalOf(t, at)
	}
	if result == nil || !result.Err.Unparsed() {
		return nil
	}
	return result.Err
}

// jobParseError returns nil for a job that began: its statement was parsed, and the error is about SQL of the server's own.
func jobParseError(steps []trace.Step, name string) *trace.Error {
	for i := range steps {
		for _, u := range steps[i].Updates {
			for _, j := range u.Jobs {
				switch {
				case j.Name != name || j.Phase == script.Queued:
				case j.Err.Unparsed():
					return j.Err
				default:
					return nil
				}
			}
		}
	}
	return nil
}

// asksFor reports whether an expect line wants that error of the statement at a step, or of its job.
func asksFor(t *trace.Trace, at int, code trace.Code) bool {
	above, job := at, t.Steps[at].Op.Job
	for i := at + 1; i < len(t.Steps); i++ {
		switch step := &t.Steps[i]; {
		case step.Implied:
		case step.Op.Verb != script.Expect:
			above = i
		case above == at || job != "" && t.Steps[above].Op.Job == job:
			if want := step.Op.Want; want != nil && want.Kind == script.ExpectError && trace.Code(want.Code) == code {
				return true
			}
		}
	}
	return false
}

// unparsed passes over a statement that never ran. A PREPARE may still have dropped the statement of its name.
func (m *model) unparsed(c *call) {
	m.report.Facts[c.step].Judged = false
	switch s := c.sql.(type) {
	case *ast.Prepare:
		m.prepare(c, s)
	case *ast.Raw:
		for name := range c.client.prepared {
			if s.Verb() == "PREPARE" && strings.Contains(strings.ToLower(s.Text), name) {
				c.client.prepared[name] = nil
			}
		}
	}
}
