package guide

import (
	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

type client struct {
	open, touched, stale      bool
	optimistic, readCommitted bool
	phase                     script.Phase // of the job, when the transaction first touched its table
	overtaken                 bool         // by a write under a newer schema
	outlived                  *job         // that took effect while the transaction was open
	statements                map[string]*ast.Prepare
}

func (r *reader) exec(step trace.Step, did model.StepFacts) {
	c := r.clients[step.Op.Client]
	if c == nil {
		c = &client{statements: map[string]*ast.Prepare{}}
		r.clients[step.Op.Client] = c
	}
	statement, protocol := step.Op.SQL, uint64(0)
	switch st := statement.(type) {
	case *ast.Begin:
		*c = client{open: true, optimistic: st.Mode == ast.Optimistic, readCommitted: c.readCommitted, statements: c.statements}
		return
	case *ast.Commit, *ast.Rollback, *ast.PrepareTxn:
		if j := r.runningOn(""); j != nil && c.open {
			r.note(statementTuple, j.state(), word(st.String()), c.manner(), resultCode(step.Result))
		}
		if _, halfway := st.(*ast.PrepareTxn); !halfway {
			c.open, c.touched, c.stale = false, false, false
		}
		return
	case *ast.SetIsolation:
		c.readCommitted = st.Level == ast.ReadCommitted
		return
	case *ast.Prepare:
		c.statements[st.Name] = st
		return
	case *ast.Execute:
		if prepared := c.statements[st.Name]; prepared != nil {
			statement, protocol = prepared.Body, 1+bit(prepared.Binary)
		}
	}
	kind, ok := kindOf(statement)
	if _, raw := statement.(*ast.Raw); !ok && !raw {
		return
	}
	j := r.runningOn(ast.Table(statement))
	if j != nil && !c.touched {
		c.phase = j.Phase
	}
	c.touched = c.open
	r.count(statement, kind, j, did.Judged, len(did.Changes) > 0 || !did.Judged && r.affected(step))
	what := mix(named(kind), bit(len(did.Changes) > 0))
	if c.open && c.outlived != nil && ok {
		r.note(statementTuple, c.outlived.kind, named(kind), bit(c.stale), bit(c.overtaken))
	}
	for _, other := range r.clients {
		other.overtaken = other.overtaken || other != c && other.open && len(did.Changes) > 0 && (other.stale || !other.touched)
	}
	if j == nil || !ok {
		return
	}
	r.note(statementTuple, j.state(), what, resultCode(step.Result))
	r.note(statementTuple, j.kind, bit(len(did.Changes) > 0), c.manner(), protocol, uint64(step.Outcome))
	if r.faults&(1<<script.Lag) != 0 && step.Op.Node == r.lagging {
		r.note(faultTuple, j.state(), bit(len(did.Changes) > 0), uint64(min(r.missed, 3)))
	}
	r.mark(j.Phase, statementTuple, j.kind, what, bit(c.stale), bit(protocol > 0))
	r.probed(j, kind, statement, did)
	for _, change := range did.Changes[:min(len(did.Changes), maxChanges)] {
		r.changed(j, c, named(kind), change)
	}
}

// maxChanges keeps a statement on many rows from counting as much as many statements.
const maxChanges = 4

func (c *client) manner() uint64 {
	if !c.open {
		return 0
	}
	return mix(bit(c.stale), bit(c.optimistic), bit(c.readCommitted))
}

// affected takes the server's word for a write that the model could not follow.
func (r *reader) affected(step trace.Step) bool {
	result := step.Result
	if step.Outcome == trace.Blocked {
		result = model.ArrivalOf(r.record, r.now)
	}
	return result != nil && result.Err == nil && result.Affected > 0
}

func (r *reader) count(st ast.Statement, kind feature.Feature, j *job, judged, changed bool) {
	f := &r.feedback
	f.Statements++
	if judged || kind == feature.Vacuum {
		f.Modelled++
	}
	if !ast.IsWrite(st) {
		return
	}
	f.Writes++
	if j != nil && changed {
		f.MidJobWrites++
		f.Cells = append(f.Cells, Cell{j.Phase, kind})
	}
}
