package oracle

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// wrongScan judges the scans of a check.
func wrongScan(e evidence) []Finding {
	return e.deviations(func(d model.Deviation) Finding {
		c := compare("the model", d.Want, "table "+d.Table, d.Got)
		return c.into(found(WrongRows, d.Step, "table "+c.shape(), "Table "+d.Table+" "+c.shape()))
	}, model.WrongScan)
}

// wrongResult judges what clients were told.
func wrongResult(e evidence) []Finding {
	return e.deviations(func(d model.Deviation) Finding {
		if d.Kind == model.WrongCount {
			pattern := "write affects too few rows"
			if d.GotCount > d.WantCount {
				pattern = "write affects too many rows"
			}
			f := found(WrongRows, d.Step, pattern+during(d), fmt.Sprintf("A write to table %s affects %d rows, not %d%s", d.Table, d.GotCount, d.WantCount, during(d)))
			f.Detail = d.SQL.String()
			return f
		}
		c := compare("the model", d.Want, "the result", d.Got)
		shape := c.shape()
		if read, ok := d.SQL.(*ast.Select); ok && read.Count && len(d.Want) == 1 && len(d.Got) == 1 && len(d.Got[0]) == 1 {
			shape = countShape(d.Want[0][0].Text, d.Got[0][0].Text)
		}
		f := found(WrongRows, d.Step, "read "+shape+during(d), "A read of table "+d.Table+" "+shape+during(d))
		f.Detail = d.SQL.String()
		return c.into(f)
	}, model.WrongCount, model.WrongRead)
}

// countShape words a wrong COUNT(*) as the read of the rows themselves would be.
func countShape(want, got string) string {
	if len(got) < len(want) || len(got) == len(want) && got < want {
		return "lacks rows"
	}
	return "has extra rows"
}

func during(d model.Deviation) string {
	if d.Job == "" {
		return ""
	}
	return " during " + d.Job
}
