// Package trace is what a history is made of: everything that was observed
// while a scenario ran. The exported history.History carries a *Trace.
package trace

import (
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/enum"
)

// Trace is the record of one run.
type Trace struct {
	Engine Engine `json:"engine"`
	Steps  []Step `json:"steps"`
	Crash  *Crash `json:"crash,omitempty"`
	// Finished is false if the run stopped before its last check.
	Finished bool `json:"finished"`
	// Rebuild and Twins are made after the last check, by the engines and in the runs that have them.
	Rebuild *Rebuild `json:"rebuild,omitempty"`
	Twins   []Twin   `json:"twins,omitempty"`
}

// Engine describes the database that ran a scenario. It never holds a password.
type Engine struct {
	Name    string `json:"name"` // "sim", "sim:NAME", "tidb", "postgres"
	Version string `json:"version,omitempty"`
	Rules   Rules  `json:"rules"`
}

// Rules says where an engine differs by design from TiDB, whose rules are the zero value.
type Rules struct {
	// UncountedWrites: the count of affected rows does not follow MySQL's convention.
	UncountedWrites bool `json:"uncounted_writes,omitempty"`
	// FailedBuildsRemain: a failed or cancelled index job may leave an invalid index,
	// which keeps its name and may go on refusing duplicates.
	FailedBuildsRemain bool `json:"failed_builds_remain,omitempty"`
	// SnapshotWrites: at repeatable read a write acts on the transaction's snapshot,
	// and fails with WriteConflict on a row that has changed since.
	SnapshotWrites bool `json:"snapshot_writes,omitempty"`
}

// Crash is a server's death, or a panic in its log.
type Crash struct {
	Died bool   `json:"died"`
	Site string `json:"site,omitempty"` // the function that panicked, if the log tells
	Log  string `json:"log"`            // the end of the log, or the panic's entry
}

// Step is one operation and all that was seen until the next began.
type Step struct {
	// Op is the operation as it ran: an EXECUTE has literals for arguments, where they are known.
	Op script.Op `json:"-"`
	// Implied marks what the runner adds: a check after raw SQL, and the end of a scenario.
	Implied bool    `json:"implied,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Result is that of a statement that returned at once, or of a cancel, kill, pause or resume.
	Result  *Result  `json:"result,omitempty"`
	Note    string   `json:"note,omitempty"`
	Updates []Update `json:"updates,omitempty"`
	Views   []View   `json:"views,omitempty"` // of a check, one for each node that is up
	// Before is a scan ahead of a step that may change the schema, if a statement has run since the last one.
	Before *View `json:"before,omitempty"`
}

// Outcome is how an operation ended.
type Outcome uint8

// The outcomes.
const (
	// Ran: it did what it says. An SQL error is in the Result.
	Ran Outcome = iota
	// Blocked: a statement waits for a lock, or a job could not move and has a reason.
	Blocked
	// Skipped: it did nothing, as its client was blocked or cut off, its job had ended, or there was nothing to undo.
	Skipped
	// Missed: an advance named a phase that the job lacks or has passed, or the job ended first.
	Missed
	// Stuck: nothing held the job, and still it did not move.
	Stuck
)

var outcomeNames = [...]string{"ran", "blocked", "skipped", "missed", "stuck"}

func (o Outcome) String() string { return outcomeNames[o] }

// MarshalText returns the outcome's name.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText reads an outcome's name.
func (o *Outcome) UnmarshalText(text []byte) error {
	return enum.Unmarshal(o, "outcome", outcomeNames[:], text)
}

// Update is what changed by the time the target came to rest.
type Update struct {
	// Arrivals are the results of statements that had blocked.
	Arrivals []Arrival `json:"arrivals,omitempty"`
	// Jobs holds each job whose state changed, in the order of their submits.
	Jobs []Job `json:"jobs,omitempty"`
	// Catalog is the newest public schema. It is set whenever that may have
	// changed: after DDL in a setup, after raw SQL, and whenever Jobs is.
	Catalog *Catalog `json:"catalog,omitempty"`
	// After is a scan of the tables that schema changes have named. There is none while a client or a job waits for a row lock.
	After *View `json:"after,omitempty"`
}

// Empty reports whether nothing changed.
func (u Update) Empty() bool { return len(u.Arrivals) == 0 && len(u.Jobs) == 0 && u.Catalog == nil }

// Arrival is the late result of a client's statement.
type Arrival struct {
	Client string `json:"client"`
	Result Result `json:"result"`
}

// Job is the state of a submitted schema change.
type Job struct {
	Name string `json:"name"`
	// Phase is Queued until the job's first change, and Done once it has ended either way.
	Phase       script.Phase `json:"phase"`
	RollingBack bool         `json:"rolling_back,omitempty"`
	Paused      bool         `json:"paused,omitempty"`
	// WaitsForLock marks a job that is not held: it stalled on a row lock, and may move at any moment.
	WaitsForLock bool `json:"adrift,omitempty"`
	// Err is why an ended job failed: its own outcome, not what its killed client was told.
	Err *Error `json:"error,omitempty"`
	// Ahead holds the phases, besides Done, at which the job may yet be held.
	Ahead script.Phases `json:"-"`
}

// Ended reports whether the job is over.
func (j Job) Ended() bool { return j.Phase == script.Done }
