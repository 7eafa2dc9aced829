package runner

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
)

// Unparsed returns an error for the first statement that the server could not parse, unless an expect line asks for that.
func Unparsed(record *trace.Trace) error {
	at, err := model.FirstUnparsed(record)
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: the server cannot parse the statement, so it tested nothing: %s", Place(record, at), err)
}

// Place names the line of a step, or else its position among the scenario's operations.
func Place(record *trace.Trace, at int) string {
	own := 0
	for i := range at {
		if !record.Steps[i].Implied {
			own++
		}
	}
	return place(own, record.Steps[at].Op)
}
