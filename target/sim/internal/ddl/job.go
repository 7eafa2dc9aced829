// Package ddl is the state machine of a schema change. It knows nothing of nodes
// or owners: a step reads the newest schema, and returns what is to be committed.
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

// Settings are fixed when a job is submitted.
type Settings struct {
	FastReorg bool
	BatchSize int
	// StopBeforeImport splits an index's backfill into a scan and an import.
	StopBeforeImport bool
}

// Status is what a job is doing.
type Status uint8

// The statuses.
const (
	Running Status = iota
	Cancelling
	Pausing
	Paused
	RollingBack
	// Finished jobs have made their last change, and wait for it to reach everyone.
	Finished
)

// Job is the record of a schema change in the queue.
type Job struct {
	Status Status
	Phase  script.Phase
	// Err is why the job is rolling back, or failed.
	Err error
	// Garbage is the ranges to delete once the job has ended.
	Garbage []kv.Space

	settings  Settings
	tableID   int64 // 0 until a CREATE TABLE has run
	tableName string
	multi     bool
	// committed is set once the changes have begun to show, and cannot be undone.
	committed bool
	changes   []change
}

// WaitsFor reports whether j may not start while another job is under way: they have one
// table, though a rename may have made them name it differently. Another rename harms nothing.
func (j *Job) WaitsFor(other *Job) bool {
	if j.Phase != script.Queued || j.tableID == 0 || j.tableID != other.tableID || other.Phase == script.Queued {
		return false
	}
	_, renames := j.changes[0].action.(renameTable)
	return !renames
}

// action is one kind of change. Each method makes at most one step.
type action interface {
	// check refuses the change, when it is submitted and again when it starts.
	check(w *work) error
	// prepare makes a step that can be undone, and sets ready after the last.
	prepare(w *work, p *progress) error
	// apply makes a step that clients see, and sets done after the last.
	apply(w *work, p *progress) error
	// undo takes back a step of prepare, and sets done after the last.
	undo(w *work, p *progress)
	// path lists the phases that the change may be held at, in order.
	path(s Settings) course.Course
}

type progress struct {
	phase                script.Phase
	started, ready, done bool
	column               int
	indexes              []int64
	scanned              []*kv.Value
}

type change struct {
	action
	progress
}

// Clone returns a copy that can be stepped apart from j.
func (j *Job) Clone() *Job {
	c := *j
	c.changes, c.Garbage = slices.Clone(j.changes), slices.Clip(j.Garbage)
	return &c
}

// Ahead returns the phases at which the job may yet be held.
func (j *Job) Ahead() (set script.Phases) {
	if j.Status == Finished {
		return 0
	}
	if j.Status == RollingBack {
		return course.Usual(course.DropIndex).After(j.Phase).Phases()
	}
	for i, c := range j.changes {
		path := c.path(j.settings)
		if c.converts() {
			path = course.Usual(course.Convert)
		}
		// A change that is ready waits for the later ones.
		if waits := c.ready && !j.committed && c.phase != script.Queued && j.begunAfter(i); !c.done && !waits {
			set |= path.After(c.phase).Phases()
		}
	}
	if j.endsPublic() && j.Phase != script.Public {
		set |= script.PhasesOf(script.Public)
	}
	return set
}

func (j *Job) begunAfter(i int) bool {
	return slices.ContainsFunc(j.changes[i+1:], func(c change) bool { return c.phase != script.Queued })
}

// endsPublic reports whether the job's last phase is Public: it does more than drop.
func (j *Job) endsPublic() bool {
	return slices.ContainsFunc(j.changes, func(c change) bool { return slices.Contains(c.path(j.settings), script.Public) })
}

// Failing reports whether the job has begun to roll back.
func (j *Job) Failing() bool { return j.Err != nil }

// Cancel asks the job to roll back at its next step.
func (j *Job) Cancel() error {
	switch {
	case j.Failing():
	case j.Status == Finished && !j.multi:
		return sqlerr.New(trace.TooLateToCancel, "This job is finished, so can't be cancelled")
	case j.committed:
		return sqlerr.New(trace.CannotCancel, "This job is almost finished, can't be cancelled now")
	default:
		j.Status = Cancelling
	}
	return nil
}

// Pause asks the job to stop at its next step.
func (j *Job) Pause() error {
	switch {
	case j.Status == Pausing || j.Status == Paused:
		return sqlerr.New(sqlerr.AlreadyPaused, "Job has already been paused")
	case j.Status != Running || j.committed:
		return sqlerr.New(trace.CannotPause, "Job can't be paused")
	}
	j.Status = Pausing
	return nil
}

// Resume lets a paused job go on. One that is still pausing refuses.
func (j *Job) Resume() error {
	if j.Status != Paused {
		return sqlerr.New(trace.CannotResume, "Job can't be resumed: it has not been paused")
	}
	j.Status = Running
	return nil
}

// LoseOwner drops the scanned rows that only the old owner had in memory, and reports whether there were any.
func (j *Job) LoseOwner(defects defect.Set) (lost bool) {
	for i := range j.changes {
		if p := &j.changes[i].progress; p.scanned != nil {
			p.scanned, lost = nil, true
			if defects.Has(defect.CheckpointBeforeImport) {
				p.scanned = []*kv.Value{}
			}
		}
	}
	return lost
}

// Env is what a step works on.
type Env struct {
	Store   *kv.Store
	Schema  meta.Schema
	Defects defect.Set
	// LastTableID is the last id given out.
	LastTableID *int64
	// ReorgDone is set if the owner still has the result of an earlier backfill of this job.
	ReorgDone bool
}

// Diff is a new schema version: the table of id OldID becomes Table, or goes if that is nil.
type Diff struct {
	OldID int64
	Table *meta.Table
	// Abrupt marks a version that stops keeping up a column which the one before reads. No node may miss it.
	Abrupt bool
}
