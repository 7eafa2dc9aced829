package oracle

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
)

// selfChecks words the violations of the checks that need no model.
func selfChecks(e evidence) (findings []Finding) {
	for _, v := range selfcheck.Judge(e.Trace).Violations {
		f := describeViolation(v)
		var lines []string
		for _, line := range [...]string{v.SQL, errorLine("here", v.Err), errorLine("in the copy", v.WantErr), f.Detail} {
			if line != "" {
				lines = append(lines, line)
			}
		}
		f.Detail = strings.Join(lines, "\n")
		findings = append(findings, f)
	}
	return findings
}

func errorLine(where string, e *trace.Error) string {
	if e == nil {
		return ""
	}
	return where + ": " + e.String()
}

func describeViolation(v selfcheck.Violation) Finding {
	table, when, job := "table "+v.Table, blamed(v), "a job"
	if v.Job != nil {
		job = model.JobType(v.Job)
	}
	// say makes a finding whose title is its pattern, after the table's name.
	say := func(kind Kind, format string, args ...any) Finding {
		pattern := fmt.Sprintf(format, args...)
		title := strings.ToUpper(pattern[:1]) + pattern[1:]
		if v.Table != "" {
			title = "Table " + v.Table + ": " + pattern
		}
		return found(kind, v.Step, pattern, title)
	}
	against := func(reference string) comparison { return compare(reference, v.Want, table, v.Got) }
	switch v.Fault {
	case selfcheck.RowsChanged:
		c := against("the table before")
		return c.into(say(WrongRows, "table %s after a step of %s", c.shape(), job))
	case selfcheck.Unreadable:
		return say(UnexpectedError, "scan gives error %d after a step of %s", v.Err.Code, job)
	case selfcheck.TraceLeft:
		return against("the definition before").into(say(WrongSchema, "definition has changed%s", when))
	case selfcheck.BystanderChanged:
		return against("the definition before").into(say(WrongSchema, "definition is changed by %s of another table", job))
	case selfcheck.NameShared:
		f := say(WrongSchema, "two %s have one name", v.Objects)
		f.Detail = "the catalog lists " + v.Name + " twice"
		return f
	case selfcheck.ParentMissing:
		if v.Err.Code == trace.UnknownColumn {
			return say(WrongSchema, "foreign key names a column that is gone%s", when)
		}
		return say(WrongSchema, "foreign key names a parent that is gone%s", when)
	case selfcheck.Orphans:
		if v.SQL != "" {
			return against("no table").into(say(MissingError, "delete of a parent leaves its child%s", when))
		}
		return against("no table").into(say(WrongRows, "child row has no parent%s", when))
	case selfcheck.DefinitionRefused:
		return say(WrongSchema, "own definition is refused with error %d%s", v.WantErr.Code, when)
	case selfcheck.RowsRejected:
		return say(WrongRows, "rebuilt table refuses the rows with error %d%s", v.WantErr.Code, when)
	case selfcheck.CopyRowsDiffer, selfcheck.CopyWriteDiffers:
		switch {
		case v.Err != nil:
			return say(UnexpectedError, "%s gives error %d, but not on the rebuilt table%s", v.Pair, v.Err.Code, when)
		case v.WantErr != nil:
			return say(MissingError, "%s succeeds, but gives error %d on the rebuilt table%s", v.Pair, v.WantErr.Code, when)
		}
		return against("the rebuilt table").into(say(WrongRows, "%s gives other rows than on the rebuilt table%s", v.Pair, when))
	case selfcheck.TwinRowsDiffer:
		c := against("the serial twin")
		return c.into(say(WrongRows, "table %s, unlike its serial twin%s", c.shape(), when))
	case selfcheck.TwinSchemaDiffers:
		return against("the serial twin").into(say(WrongSchema, "definition differs from its serial twin's%s", when))
	case selfcheck.TwinReadDiffers:
		c := against("the serial twin")
		return c.into(say(WrongRows, "read %s, unlike its serial twin%s", c.shape(), when))
	case selfcheck.FailsOnlyInTwin, selfcheck.FailsOnlyHere:
	}
	subject := job
	if v.SQL == "" {
		when = ""
	} else {
		subject = "statement"
	}
	if code := cmp.Or(v.Err, v.WantErr).Code; v.Fault == selfcheck.FailsOnlyInTwin {
		return say(MissingError, "%s succeeds, but gives error %d in the serial twin%s", subject, code, when)
	}
	return say(UnexpectedError, "%s gives error %d, but in no serial order%s", subject, v.Err.Code, when)
}

// blamed names the job that a violation came with, as in " after failed modify-column".
func blamed(v selfcheck.Violation) string {
	switch {
	case v.Job == nil:
		return ""
	case v.During:
		return " during " + model.JobType(v.Job)
	case v.JobFailed:
		return " after failed " + model.JobType(v.Job)
	}
	return " after " + model.JobType(v.Job)
}
