package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// coverage is how much of a history the model followed.
type coverage struct {
	// changing: a job has been submitted, or a client has changed the schema.
	changing bool
	// gaps holds the slots of the tables whose rows were unknown at some time since.
	gaps map[int]bool
	// followed holds the names of the tables whose scan at the latest check was compared, with no gap before it.
	followed map[string]bool
	inexact  bool
}

// Followed reports whether the last scan of the table with that final name was compared with
// rows that the model had followed with no gap since before the first job, opaque cells aside.
func (r *Report) Followed(table string) bool { return r.followed[table] }

// Exact reports whether the model followed every statement, job and table, with nothing opaque, and never gave up.
func (r *Report) Exact() bool { return !r.inexact }

// noteGaps records what the model does not know just now.
func (m *model) noteGaps() {
	m.report.inexact = m.report.inexact || m.rawSchema
	for _, g := range m.names {
		if slices.ContainsFunc(m.states, func(w *state) bool { return !w.tables[g.slot].known }) {
			m.report.inexact = true
			m.report.gaps[g.slot] = m.report.changing
		}
	}
}

// noteCoverage records what the model made of the step that has just ended.
func (m *model) noteCoverage(step *trace.Step) {
	op := step.Op
	if step.Outcome != trace.Skipped && op.SQL != nil {
		m.report.changing = m.report.changing || op.Verb == script.Submit || op.Verb == script.Exec && impactOf(op.SQL) == affectsSchema
	}
	m.noteGaps()
}

// allJudged reports whether the model followed each statement that ran, and each job to its end.
func (m *model) allJudged() bool {
	for i := range m.trace.Steps {
		if step := &m.trace.Steps[i]; step.Op.SQL != nil && step.Outcome != trace.Skipped && !m.report.Facts[i].Judged {
			return false
		}
	}
	return !slices.ContainsFunc(m.jobs, func(j *job) bool { return j.unfollowed })
}
