package runner

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// infrastructureError returns an error if a step met a cluster that is out of service, or a user
// who lacks a privilege. Neither says anything about a schema change.
func infrastructureError(step *trace.Step) error {
	for _, e := range errorsOf(step) {
		switch {
		case e.Code == 1044, e.Code == 1142, e.Code == 1143, e.Code == 1227:
			return fmt.Errorf("ddlfuzz's user lacks a privilege: %s", e)
		case e.Environmental():
			return fmt.Errorf("the cluster is out of service: %s", e)
		}
	}
	return nil
}

func errorsOf(step *trace.Step) (errs []*trace.Error) {
	note := func(e *trace.Error) {
		if e != nil {
			errs = append(errs, e)
		}
	}
	if step.Result != nil {
		note(step.Result.Err)
	}
	for _, u := range step.Updates {
		for _, a := range u.Arrivals {
			note(a.Result.Err)
		}
		for _, j := range u.Jobs {
			note(j.Err)
		}
	}
	for _, view := range step.Views {
		for _, t := range view.Tables {
			note(t.Scan.Err)
			note(t.Audit)
			for _, covered := range t.Covered {
				note(covered.Err)
			}
			for i := range t.Probes {
				note(t.Probes[i].ViaIndex.Err)
			}
		}
	}
	return errs
}
