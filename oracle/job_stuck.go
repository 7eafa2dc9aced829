package oracle

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func jobStuck(e evidence) []Finding {
	states, statements := map[string]trace.Job{}, map[string]ast.Statement{}
	var order []string
	for i, step := range e.Steps {
		if step.Op.Verb == script.Submit {
			statements[step.Op.Job], order = step.Op.SQL, append(order, step.Op.Job)
		}
		for _, u := range step.Updates {
			for _, j := range u.Jobs {
				states[j.Name] = j
			}
		}
		if step.Outcome != trace.Stuck || statements[step.Op.Job] == nil {
			continue
		}
		// A queued job is stuck only because of one ahead of it on its table.
		name := step.Op.Job
		for _, ahead := range order {
			if states[name].Phase == script.Queued && !states[ahead].Ended() && ast.Table(statements[ahead]) == ast.Table(statements[name]) {
				name = ahead
				break
			}
		}
		what := model.JobType(statements[name]) + " does not end" + textIf(states[name].RollingBack, " its rollback")
		f := found(JobStuck, i, what, fmt.Sprintf("Job %s is stuck at %s, and nothing holds it", name, states[name].Phase))
		f.Detail = statements[name].String() + "\n" + step.Note
		return []Finding{f}
	}
	return nil
}
