package migration

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Report says what a search has covered. It counts what the histories show, and not what the scenarios meant to do.
type Report struct {
	// Tables counts those of the schema, and Tested those that took part. Untested names the others, if there is no migration.
	Tables   int      `json:"tables"`
	Tested   int      `json:"tables_tested"`
	Untested []string `json:"untested_tables,omitempty"`
	// Walk counts the scenarios of the walk, Walked those of them that were judged, and Random the other scenarios that were.
	Walk   int `json:"walk"`
	Walked int `json:"walked"`
	Random int `json:"random"`
	// Jobs counts the made-up jobs that were tested, and JobsRefused those that the server refused.
	Jobs        int         `json:"jobs_made,omitempty"`
	JobsRefused int         `json:"jobs_refused,omitempty"`
	Statements  []Statement `json:"statements,omitempty"`
	Notes       []string    `json:"notes,omitempty"`

	// written is set once a write has met a made-up job.
	written bool
}

// Statement is what one statement of the migration has met. One that writes rows is listed only if the server refuses it.
type Statement struct {
	Place string `json:"place"`
	SQL   string `json:"sql"`
	// Succeeded counts the scenarios in which it did.
	Succeeded int `json:"succeeded"`
	// RefusedOverRows is the server's error, if it refuses the statement over the rows that were made for it.
	RefusedOverRows string  `json:"refused_over_rows,omitempty"`
	Phases          []Phase `json:"phases"`
}

// Phase is what has happened at one point at which a job is held.
type Phase struct {
	Name script.Phase `json:"phase"`
	// These count the writes that changed a row of the job's tables.
	Insert       int `json:"insert"`
	InsertIgnore int `json:"insert_ignore"`
	Replace      int `json:"replace"`
	Upsert       int `json:"upsert"`
	Update       int `json:"update"`
	Delete       int `json:"delete"`
	// Transactions counts those that had a table of the job when it was told to leave this phase, and then committed.
	Transactions int `json:"transactions"`
	// Cancels counts those that the server accepted, and LateCancels those that it refused.
	Cancels     int `json:"cancels"`
	LateCancels int `json:"late_cancels"`
}

// Writes returns the count of each kind of write, in the order of the fields.
func (p Phase) Writes() []int {
	return []int{p.Insert, p.InsertIgnore, p.Replace, p.Upsert, p.Update, p.Delete}
}

func (r Report) clone() Report {
	r.Statements = mapped(r.Statements, func(s Statement) Statement {
		s.Phases = slices.Clone(s.Phases)
		return s
	})
	return r
}

func (s Statement) written() bool {
	return slices.ContainsFunc(s.Phases[1:], func(p Phase) bool { return slices.Max(p.Writes()) > 0 })
}

func (r Report) gap() string {
	if r.Walk == 0 && !r.written {
		return "no write changed a row while a job ran; give it more time"
	}
	if r.Walked < r.Walk {
		return fmt.Sprintf("only %d of the walk's %d scenarios were judged; it needs more time, or some were inconclusive", r.Walked, r.Walk)
	}
	for _, s := range r.Statements {
		switch {
		case s.RefusedOverRows != "":
			return s.Place + ": the server refuses the statement over the rows that were made for it"
		case s.Succeeded == 0:
			return s.Place + ": the statement never succeeded"
		case len(s.Phases) > 1 && !words.Split(s.SQL).Starts("drop table", "drop tables") && !s.written():
			return s.Place + ": no write changed a row while the statement ran"
		}
	}
	return ""
}

func (p *plan) listed() []*step {
	return where(p.steps, func(s *step) bool { return s.job != "" || s.refusal != nil })
}

func (p *plan) uncovered() []Statement {
	return mapped(p.listed(), func(s *step) Statement {
		return Statement{Place: s.Place(), SQL: s.Text, RefusedOverRows: s.overRows(), Phases: mapped(s.holds, func(h hold) Phase { return Phase{Name: h.phase} })}
	})
}

// count adds a history to what each job has met.
func (p *plan) count(record *trace.Trace, statements []Statement) {
	for i, s := range p.listed() {
		if s.job == "" {
			continue
		}
		t := tally{step: s, Statement: &statements[i], transactions: map[string]*transaction{}}
		for _, pool := range s.subjects {
			t.names = append(t.names, mapped(pool.versions, func(t *table) string { return t.Name })...)
		}
		for _, step := range record.Steps {
			t.follow(step)
		}
	}
}

// tally follows one job through a history.
type tally struct {
	*Statement
	step  *step
	names []string
	state trace.Job
	// at is the job's place among its holds. held is set while it is there: submitted, and neither rolling back nor ended.
	at           int
	held         bool
	transactions map[string]*transaction
}

type transaction struct {
	touched bool
	spans   []int
}

func (t *tally) follow(s trace.Step) {
	own := s.Op.Job == t.step.job
	switch {
	case s.Op.Verb == script.Exec && s.Result != nil:
		t.statement(s.Op.Client, words.Of(s.Op.SQL), s.Result)
	case own && s.Op.Verb == script.Submit:
		t.held = true
	case !own || !t.held || s.Outcome == trace.Skipped:
	case s.Op.Verb == script.Cancel && s.Result != nil && s.Result.Err != nil:
		t.Phases[t.at].LateCancels++
	case s.Op.Verb == script.Cancel:
		t.Phases[t.at].Cancels++
		t.held = false
	case s.Op.Verb == script.Step:
		for _, open := range t.transactions {
			if open.touched {
				open.spans = append(open.spans, t.at)
			}
		}
	}
	for _, update := range s.Updates {
		if j := firstOf(update.Jobs, func(j trace.Job) bool { return j.Name == t.step.job }); j.Name != "" {
			t.moved(j)
		}
	}
}

func (t *tally) statement(client string, l words.List, result *trace.Result) {
	open := t.transactions[client]
	switch {
	case l.Starts("begin"):
		t.transactions[client] = &transaction{}
	case l.Starts("commit", "rollback"):
		for i := 0; open != nil && l.Starts("commit") && result.Err == nil && i < len(distinct(open.spans)); i++ {
			t.Phases[distinct(open.spans)[i]].Transactions++
		}
		delete(t.transactions, client)
	case result.Err == nil && l.IsDML() && l.Mentions(t.names...):
		if open != nil {
			open.touched = true
		}
		if t.held && result.Affected > 0 {
			*t.Phases[t.at].counter(l)++
		}
	}
}

func (p *Phase) counter(write words.List) *int {
	switch {
	case write.Starts("update"):
		return &p.Update
	case write.Starts("delete"):
		return &p.Delete
	case write.Starts("replace"):
		return &p.Replace
	case write.Has("on duplicate key"):
		return &p.Upsert
	case write.Starts("insert ignore"):
		return &p.InsertIgnore
	}
	return &p.Insert
}

func (t *tally) moved(j trace.Job) {
	was := t.state
	t.state = j
	if j.Ended() && j.Err == nil {
		t.Succeeded++
	}
	// A job that only pauses, resumes or stalls is reported with the phase that it had.
	stays := j.Phase == was.Phase && (j.Phase == script.Queued || j.Paused != was.Paused || j.WaitsForLock != was.WaitsForLock)
	ahead := slices.IndexFunc(t.step.holds[t.at+1:], func(h hold) bool { return h.phase == j.Phase })
	switch {
	case j.Ended() || j.RollingBack:
		t.held = false
	case stays:
	case ahead >= 0:
		t.at += 1 + ahead
	case j.Phase != was.Phase: // it has left the course of the rehearsal
		t.held = false
	}
}
