package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type client struct {
	name                        string
	open, touched, stale, wrote bool
	optimistic, readCommitted   bool
	phase                       script.Phase // of the job, when the transaction first touched its table
	began                       int
	outlived                    *job // that took effect while the transaction was open
	statements                  []*ast.Prepare
}

func (r *reader) client(name string) *client {
	for _, c := range r.clients {
		if c.name == name {
			return c
		}
	}
	r.clients = append(r.clients, &client{name: name})
	return r.clients[len(r.clients)-1]
}

func (r *reader) exec(step trace.Step, did model.StepFacts) {
	c := r.client(step.Op.Client)
	body, protocol := step.Op.SQL, uint64(0)
	switch st := body.(type) {
	case *ast.Begin:
		*c = client{name: c.name, began: r.now, open: true, optimistic: st.Mode == ast.Optimistic, readCommitted: c.readCommitted, statements: c.statements}
		if j := r.runningOn(""); j != nil {
			c.phase = j.Phase
		}
		return
	case *ast.Commit, *ast.Rollback, *ast.PrepareTxn:
		if j := r.runningOn(""); j != nil && c.open {
			r.note(sessionMode, j.kind, word(st.String()), c.sessionMode(), resultCode(step.Result))
		}
		if _, halfway := st.(*ast.PrepareTxn); !halfway {
			c.open, c.touched, c.stale = false, false, false
		}
		return
	case *ast.SetIsolation:
		c.readCommitted = st.Level == ast.ReadCommitted
		return
	case *ast.Prepare:
		c.statements = append(c.statements, st)
		return
	case *ast.Execute:
		for _, prepared := range c.statements {
			if prepared.Name == st.Name {
				body, protocol = prepared.Body, 1+bit(prepared.Binary)
			}
		}
	}
	kind, ok := kindOf(body)
	if _, raw := body.(*ast.Raw); !ok && !raw {
		return
	}
	j := r.runningOn(ast.Table(body))
	if c.open && c.outlived != nil && ok {
		r.outlives(c, kind, body)
	}
	if j != nil && !c.touched {
		c.phase = j.Phase
	}
	c.touched, c.wrote = c.open, c.wrote || len(did.Changes) > 0
	r.count(kind, j, did.Judged, len(did.Changes) > 0 || !did.Judged && r.affected(step))
	what := mix(named(kind), bit(len(did.Changes) > 0))
	if read, ok := body.(*ast.Select); ok && c.open {
		r.rereads(c, read)
	}
	if j == nil {
		if next := r.first(ast.Table(body), func(j *job) bool { return !j.Ended() }); next != nil && c.open {
			r.values(next, c, did)
		}
		return
	}
	if !ok {
		return
	}
	r.note(statement, j.state(), what, resultCode(step.Result))
	r.note(sessionMode, j.kind, bit(len(did.Changes) > 0), c.sessionMode(), protocol, uint64(step.Outcome))
	if r.faults&(1<<script.Lag) != 0 && step.Op.Node == r.lagging {
		r.note(faultMix, bit(len(did.Changes) > 0), uint64(min(r.missed, 3)))
	}
	r.mark(j.Phase, uint64(statement), j.kind, what, bit(c.stale), bit(protocol > 0))
	r.probed(j, c, kind, body, did)
	r.values(j, c, did)
	for _, change := range did.Changes[:min(len(did.Changes), maxChanges)] {
		r.changed(j, c, named(kind), change)
	}
}

// outlives notes a statement of a transaction that is older than the public schema.
func (r *reader) outlives(c *client, kind feature.Feature, st ast.Statement) {
	j := c.outlived
	if c.touched {
		r.note(outliving, j.kind, bit(ast.IsWrite(st)))
		return
	}
	read, _ := st.(*ast.Select)
	throughNew := read != nil && read.Index != "" && read.Index == indexName(j.sql)
	r.note(outliving, j.kind, bit(ast.IsWrite(st)), bit(c.phase == script.Queued), bit(throughNew))
	if kind == feature.Select {
		for _, trait := range j.own {
			r.note(outliving, j.kind, trait)
		}
	}
}

// rereads notes how a transaction looks up rows after it has written over another client's write.
func (r *reader) rereads(c *client, read *ast.Select) {
	table := r.table(read.Table)
	if len(r.rows) == 0 || table == nil || read.Where == nil {
		return
	}
	last, i := r.rows[len(r.rows)-1], slices.IndexFunc(table.Indexes, func(x ast.IndexDef) bool { return x.Name == read.Index })
	if last.conflicting != 0 && last.client == c.name && i >= 0 {
		r.note(reread, last.what, uint64(table.Indexes[i].Kind), bit(c.optimistic), bit(c.readCommitted || read.ForUpdate))
	}
}

// values notes the NULLs that a write brings to the columns of a job.
func (r *reader) values(j *job, c *client, did model.StepFacts) {
	for _, change := range did.Changes[:min(len(did.Changes), maxChanges)] {
		for i, cell := range change.After[:min(len(change.After), len(change.Columns))] {
			if cell.Null && slices.Contains(j.subjects, change.Columns[i]) {
				r.note(value, j.state(), bit(c.open), bit(slices.Contains(j.own, nullability(false, true))))
			}
		}
	}
}

// maxChanges keeps a statement on many rows from counting as much as many statements.
const maxChanges = 4

func (c *client) sessionMode() uint64 {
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

func (r *reader) count(kind feature.Feature, j *job, judged, changed bool) {
	f := &r.feedback
	f.Statements++
	if judged || kind == feature.Vacuum {
		f.Modelled++
	}
	if !feature.Writes().Has(kind) {
		return
	}
	f.Writes++
	if j != nil && changed {
		f.MidJobWrites++
		f.Cells = append(f.Cells, Cell{j.Phase, kind, j.Name})
	}
}
