package meta

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Protocol reads a job's phase from its row and its table. What lies ahead of
// it comes from the courses that this build was seen to take.
type Protocol struct {
	Courses course.Table
}

// Progress is how far a job has come.
type Progress struct {
	Phase script.Phase
	Ahead script.Phases
	// Closing marks a last change that has no phase of its own, such as the end of a drop.
	Closing bool
}

// Plan returns the phases at which a job that has not started can be held.
func (p Protocol) Plan(j *Job) script.Phases {
	ahead := p.beforePublishing(j)
	for _, c := range j.changes() {
		ahead |= p.courseOf(j, c).Phases()
	}
	return ahead
}

// beforePublishing returns the phases that an ALTER still has ahead because it has several changes.
func (p Protocol) beforePublishing(j *Job) script.Phases {
	if j.Type != MultiChange || j.ready() || j.Started() && !j.preparing() {
		return 0
	}
	return p.Courses.Of(course.SeveralInstant).Phases() &^ script.PhasesOf(script.Public)
}

// Progress reads a job that has just made a change. It was at the phase before;
// table is its table after the change, or nil.
func (p Protocol) Progress(j *Job, table *Table, before script.Phase) Progress {
	changes := j.changes()
	if j.State == RolledBack || j.State == Cancelled {
		return Progress{Phase: before, Closing: true}
	}
	if j.State == RollingBack {
		return rollback(changes, before)
	}
	var ends script.Phases
	if p.Plan(j).Has(script.Public) {
		ends = script.PhasesOf(script.Public)
	}
	now := j.current(changes)
	if now < 0 {
		if ends != 0 && before != script.Public && before != script.OldDeleteOnly {
			return Progress{Phase: script.Public}
		}
		if before == script.Queued {
			// Its first change was its last, and a transaction may keep it here with the change in force.
			return Progress{Phase: script.Public, Closing: true}
		}
		return Progress{Phase: before, Closing: true}
	}
	progress := Progress{Phase: p.phaseOf(j, changes[now], table, before)}
	if progress.Phase != script.Public && progress.Phase != script.OldDeleteOnly {
		progress.Ahead = ends | p.beforePublishing(j)
	}
	for i, c := range changes {
		path := p.courseOf(j, c)
		switch {
		case c.State.finished():
		case i == now && progress.Phase != script.Ready && (c.midway() || c.Revertible || !j.preparing()):
			progress.Ahead |= path.After(progress.Phase).Phases()
		case c.SchemaState == WriteReorg || c.Type == ModifyColumn && c.State == Running: // it waits for the others
			progress.Ahead |= path.After(script.Public).Phases() & script.PhasesOf(script.OldDeleteOnly)
		case !c.midway():
			progress.Ahead |= path.Phases()
		default:
			progress.Ahead |= path.After(statePhase(c.SchemaState)).Phases()
		}
	}
	return progress
}

func (j *Job) changes() []Change {
	if j.Type == MultiChange && j.Multi != nil {
		return j.Multi.Changes
	}
	c := Change{Type: j.Type, State: j.State, SchemaState: j.SchemaState, Revertible: true, Args: j.Args}
	if j.Settings != nil {
		c.Method = j.Settings.Method
	}
	return []Change{c}
}

// current returns the change that is under way, or -1 if all are finished. TiDB first
// prepares each change in turn, then publishes them together and finishes the drops.
func (j *Job) current(changes []Change) int {
	if j.preparing() {
		for i, c := range slices.Backward(changes) {
			// A column whose values are only to be checked has begun, and shows no state.
			if c.State == Running || c.midway() {
				return i
			}
		}
	}
	return slices.IndexFunc(changes, func(c Change) bool { return !c.State.finished() })
}

// preparing reports whether j has several changes, and has published none.
func (j *Job) preparing() bool { return j.Multi != nil && j.Multi.Revertible }

func (j *Job) ready() bool { return j.preparing() && j.Settings != nil && j.Settings.Analysis != 0 }

func rollback(changes []Change, before script.Phase) Progress {
	progress := Progress{Phase: before, Closing: true}
	for _, c := range changes {
		if c.State.finished() {
			continue
		}
		progress.Closing = false
		if c.midway() {
			progress.Phase = statePhase(c.SchemaState)
		}
	}
	progress.Ahead = course.Course{script.WriteOnly, script.DeleteOnly, script.DeleteReorg}.After(progress.Phase).Phases()
	return progress
}

// phaseOf names the step that c has just made. One that has no name keeps the phase before it.
func (p Protocol) phaseOf(j *Job, c Change, table *Table, before script.Phase) script.Phase {
	modifies := c.Type == ModifyColumn
	switch {
	case j.ready():
		return script.Ready
	case c.SchemaState == WriteReorg && (c.Type.BuildsIndex() || c.Method.merges()):
		return p.buildPhase(j, c, table)
	case c.midway():
		return statePhase(c.SchemaState)
	case modifies && c.SchemaState == Public && table != nil && table.hasDeleteOnly():
		return script.OldDeleteOnly
	case c.SchemaState == Public && !j.preparing():
		return script.Public
	case modifies && c.Args.Path == prechecks:
		return script.Precheck
	case before == script.Queued || modifies && c.Revertible && before != script.Precheck:
		// Such as a column that first refuses what its new definition cannot hold, in no state of its own.
		return script.WriteOnly
	}
	return before
}

func statePhase(state SchemaState) script.Phase {
	switch state {
	case DeleteOnly, ReplicaOnly:
		return script.DeleteOnly
	case WriteReorg:
		return script.Backfill
	case DeleteReorg:
		return script.DeleteReorg
	default:
		return script.WriteOnly
	}
}

// buildPhase returns the phase of the index that was added last.
func (p Protocol) buildPhase(j *Job, c Change, table *Table) script.Phase {
	var newest Index
	if table != nil {
		for _, x := range table.Indexes {
			if x.State == WriteReorg && x.ID > newest.ID {
				newest = x
			}
		}
	}
	// An index that has been merged shows no trace of that.
	merged := newest.ID != 0 && newest.Backfill == 0 && c.Method.merges() || !c.Revertible && p.courseOf(j, c).Phases().Has(script.Merge)
	switch {
	case merged && (j.Multi == nil || p.Courses.Of(course.AddIndex).Phases().Has(script.Merged)):
		return script.Merged
	case merged || newest.Backfill == merging:
		return script.Merge
	case newest.Backfill == readyToMerge:
		return script.BeforeMerge
	}
	return script.Backfill
}

func (t *Table) hasDeleteOnly() bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.State == DeleteOnly }) ||
		slices.ContainsFunc(t.Indexes, func(x Index) bool { return x.State == DeleteOnly })
}

// courseOf returns the phases of one change, in order.
func (p Protocol) courseOf(j *Job, c Change) course.Course {
	var path course.Course
	switch c.Type {
	case ModifyColumn:
		path = p.courseOfModify(j, c)
	case DropTable:
		path = course.Course{script.WriteOnly} // a table that is not public cannot be locked again
	case CreateTable:
	default:
		path = p.Courses.Of(kinds[c.Type])
	}
	if j.Settings == nil || !j.Settings.FastReorg {
		return path.Unmerged()
	}
	return path
}

func (p Protocol) courseOfModify(j *Job, c Change) course.Course {
	switch {
	case c.Args.Path == rebuildsIndexes:
		return p.Courses.Of(course.ToVarcharIndexed)
	case c.SchemaState != Absent && c.Method.merges():
		return p.Courses.Of(course.ConvertIndexed)
	case c.midway() || c.SchemaState == Public && j.Reorg && c.Args.Path != checksOnly:
		return p.Courses.Of(course.Convert)
	case !j.Reorg || c.Args.Path == checksOnly:
		return p.Courses.Of(course.Instant)
	}
	// The server has yet to choose, so any phase of any path may come.
	var possible script.Phases
	for _, kind := range course.TypeChanges() {
		possible |= p.Courses.Of(kind).Phases()
	}
	return possible.List()
}
