package ddl

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// work is one step in the making.
type work struct {
	Env
	job   *Job
	table *meta.Table // a draft; nil before a CREATE TABLE and after a DROP TABLE
	// published asks for a new schema version, and stopped for a stop without one.
	published, stopped bool
}

// publish ends the step with a new schema version.
func (w *work) publish(p *progress, phase script.Phase) {
	p.phase, w.job.Phase, w.published = phase, phase, true
}

// finish is publish for the last step of a change that leaves something public.
func (w *work) finish(p *progress) {
	p.done = true
	w.publish(p, script.Public)
}

func (w *work) discard(spaces ...kv.Space) { w.job.Garbage = append(w.job.Garbage, spaces...) }

// Step runs the job to its next visible change, and returns the schema version
// that it makes, if any. After an error, such as a kv.LockedError, j is unusable:
// step a Clone. The job's own failure is not an error, but is kept in j.Err.
func (j *Job) Step(env Env) (*Diff, error) {
	w := &work{Env: env, job: j}
	oldID, wasCommitted := j.tableID, j.committed
	if j.Status == Cancelling {
		j.Status, j.Err = RollingBack, sqlerr.New(trace.Cancelled, "Cancelled DDL job")
	}
	if err := w.load(); err != nil {
		j.Status, j.Err = Finished, err
	} else if err := w.checkCancelled(); err != nil {
		j.Err = err
	}
	for j.Status != Finished && !w.published && !w.stopped {
		if j.Status == RollingBack {
			w.rollBack()
		} else if err := w.forward(); sqlerr.From(err) != nil {
			j.Status, j.Err = RollingBack, err
		} else if err != nil {
			return nil, err
		}
	}
	j.locate()
	if !w.published {
		return nil, nil
	}
	abrupt := j.committed && !wasCommitted && j.rewrites() && !w.Defects.Has(defect.OldColumnAbandoned)
	return &Diff{OldID: oldID, Table: w.table, Abrupt: abrupt}, nil
}

// rewrites reports whether a change has begun to convert a column.
func (j *Job) rewrites() bool { return slices.ContainsFunc(j.changes, change.converts) }

func (c change) converts() bool {
	_, modifies := c.action.(modifyColumn)
	return modifies && c.column != 0
}

// locate sets the job's phase when one of its changes has ended and another is under way.
func (j *Job) locate() {
	first := slices.IndexFunc(j.changes, func(c change) bool { return !c.done })
	switch {
	case first < 0:
		if j.Status = Finished; j.Err == nil && j.endsPublic() {
			j.Phase = script.Public
		}
	case j.committed:
		j.Phase = j.changes[first].phase
	case j.Status == RollingBack:
		for _, c := range j.changes {
			// A column that is changed in place has no state to show.
			if _, modifies := c.action.(modifyColumn); !c.done && c.phase != script.Queued && (!modifies || c.converts()) {
				j.Phase = c.phase
			}
		}
		if j.Phase == script.Merge {
			j.Phase = script.Backfill // an index that has been merged shows no trace of that
		}
	}
}

// load takes a draft of the job's table.
func (w *work) load() error {
	j := w.job
	if j.tableID == 0 {
		return nil
	}
	// The changes of an ALTER that has several know the table by its id alone, and so follow a rename.
	t := w.Schema.TableByID(j.tableID)
	if t == nil || t.Name != j.tableName && !j.multi {
		return w.tableGone()
	}
	w.table = t.Clone()
	for _, c := range j.changes {
		// Only a defect can take away what an unfinished change is working on.
		column := t.ColumnByID(c.column)
		if !c.done && c.column != 0 && (column == nil || c.converts() && column.Source == 0) {
			return sqlerr.New(trace.Internal, "the job's column is gone")
		}
	}
	return nil
}

// tableGone returns the error of a job whose table an earlier one has dropped, renamed or truncated.
func (w *work) tableGone() error {
	switch a := w.job.changes[0].action.(type) {
	case dropTable:
		return errUnknownTable(w.job.tableName)
	case renameTable:
		if err := a.check(w); err != nil && w.job.Err == nil {
			return err
		}
	}
	return sqlerr.NoTable(w.job.tableName)
}

// checkCancelled returns the error of a job that was cancelled in the queue, and cannot find what it was to change.
func (w *work) checkCancelled() error {
	c := w.job.changes[0]
	if w.job.Err == nil || w.job.multi || c.started {
		return nil
	}
	switch a := c.action.(type) {
	case modifyColumn:
		return w.checkColumn(a.Name)
	case renameColumn:
		return w.checkColumn(a.Name)
	case addColumn, dropColumn, dropIndex, renameIndex:
		return a.check(w)
	}
	return nil
}

// forward prepares each change in turn. Then all begin to show in one version, and drops go on one by one.
func (w *work) forward() error {
	j := w.job
	for i := range j.changes {
		c := &j.changes[i]
		if c.ready {
			continue
		}
		if !c.started {
			if err := c.check(w); err != nil {
				return err
			}
			c.started = true
		}
		return c.prepare(w, &c.progress)
	}
	if !j.committed {
		return w.commit()
	}
	if i := slices.IndexFunc(j.changes, func(c change) bool { return !c.done }); i >= 0 {
		return j.changes[i].apply(w, &j.changes[i].progress)
	}
	j.Status = Finished
	return nil
}

func (w *work) commit() error {
	j := w.job
	trial := *w
	trial.job = j.Clone()
	if w.table != nil {
		trial.table = w.table.Clone()
	}
	changes := trial.job.changes
	for i := range changes {
		if err := changes[i].apply(&trial, &changes[i].progress); err != nil {
			return err
		}
	}
	if t := trial.table; t != nil {
		if !slices.ContainsFunc(t.Columns, func(c meta.Column) bool { return c.State == meta.Public }) {
			return errLastColumn()
		}
		if err := t.CheckVisiblePrimary(); err != nil {
			return err
		}
	}
	*j = *trial.job
	j.committed, w.table, w.published = true, trial.table, trial.published
	return nil
}

// rollBack undoes the changes, the last first.
func (w *work) rollBack() {
	j := w.job
	for i := len(j.changes) - 1; i >= 0; i-- {
		c := &j.changes[i]
		if add, ok := c.action.(addIndexes); ok && !c.started && !c.done && !j.multi &&
			w.Defects.Has(defect.RollbackByName) && sqlerr.Is(j.Err, trace.Cancelled) {
			c.indexes, c.started = add.byName(w.table), true
		}
		if modify, ok := c.action.(modifyColumn); ok && !j.multi && sqlerr.Is(j.Err, trace.Cancelled) {
			c.started = c.started || modify.undoneFromQueue(w)
		}
		if c.done = c.done || !c.started; !c.done {
			c.undo(w, &c.progress)
			return
		}
	}
	j.Status = Finished
}

// instant is embedded by the changes that have nothing to prepare.
type instant struct{}

func (instant) prepare(_ *work, p *progress) error { //nolint:unparam // the signature is action's
	p.ready = true
	return nil
}

func (instant) undo(_ *work, p *progress) { p.done = true }

func (instant) path(Settings) course.Course { return course.Usual(course.Instant) }

// next returns the state and phase that follow a phase on the way in.
func next(phase script.Phase) (meta.State, script.Phase) {
	switch phase {
	case script.Queued:
		return meta.DeleteOnly, script.DeleteOnly
	case script.DeleteOnly:
		return meta.WriteOnly, script.WriteOnly
	default:
		return meta.WriteReorg, script.Backfill
	}
}

// retire moves one state further out, and returns that state. After DeleteReorg comes None.
func (w *work) retire(p *progress, from meta.State) meta.State {
	switch {
	case from == meta.Public && w.job.Err == nil:
		w.publish(p, script.WriteOnly)
		return meta.WriteOnly
	case from > meta.DeleteOnly:
		w.publish(p, script.DeleteOnly)
		return meta.DeleteOnly
	case from == meta.DeleteOnly:
		w.publish(p, script.DeleteReorg)
		return meta.DeleteReorg
	}
	p.done, w.published = true, true
	return meta.None
}
