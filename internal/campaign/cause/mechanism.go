package cause

import (
	"maps"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/enum"
)

// Mechanism is a way in which jobs and clients overlap.
type Mechanism uint8

// The mechanisms, the most telling first.
const (
	// LateCommit: the owner changes while a job's commit is held back.
	LateCommit Mechanism = iota
	// StaleNode: a job makes two steps past a node that lags or is frozen.
	StaleNode
	// StaleTransaction: a job makes two steps past a transaction that has used a table.
	StaleTransaction
	// Prepared: a prepared statement runs.
	Prepared
	// OwnerChange: another node takes over the jobs.
	OwnerChange
	// Queued: a job is submitted before another has ended.
	Queued
	// OldSnapshot: a job makes a step between a transaction's start and its first statement.
	OldSnapshot
	// StepBehind: a job makes one step past a transaction that has used a table, or past a node.
	StepBehind
	// Concurrent: another client writes while a transaction is open.
	Concurrent
	// MidJob: a client reads or writes while a job is under way.
	MidJob
	// Serial: nothing overlaps.
	Serial
)

var mechanismNames = [...]string{
	"late-commit", "stale-node", "stale-transaction", "prepared", "owner-change", "queued", "old-snapshot", "step-behind", "concurrent", "mid-job", "serial",
}

func (m Mechanism) String() string { return mechanismNames[m] }

// MarshalText returns the mechanism's name.
func (m Mechanism) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText reads a mechanism's name.
func (m *Mechanism) UnmarshalText(text []byte) error {
	return enum.Unmarshal(m, "mechanism", mechanismNames[:], text)
}

// anyJob reports whether m breaks the protocol itself, so that it harms whichever job is running.
func (m Mechanism) anyJob() bool { return m <= Prepared }

// reader follows a history step by step.
type reader struct {
	mechanisms []Mechanism
	needs      feature.Set
	window     script.Phases

	// jobs holds the phase of each job that has not ended, and versions counts the steps that changed a schema.
	jobs     map[string]script.Phase
	versions int
	held     map[string]bool
	open     map[string]*transaction
	lagging  map[script.Node]int // since which version
}

type transaction struct {
	node script.Node
	// version is that of its first statement once it has used a table, and until then that of its start.
	version int
	used    bool
}

func newReader() *reader {
	return &reader{jobs: map[string]script.Phase{}, held: map[string]bool{}, open: map[string]*transaction{}, lagging: map[script.Node]int{}}
}

func (r *reader) note(happened bool, m Mechanism) {
	if happened {
		r.mechanisms = append(r.mechanisms, m)
	}
}

func (r *reader) read(step *trace.Step) {
	if op := step.Op; step.Outcome != trace.Skipped {
		r.needs = r.needs.Union(TellingOf(op))
		// The first node is the owner at the start.
		deposes := op.Verb == script.FlipOwner || op.Verb.IsNodeFault() && op.Node == 0
		r.note(deposes && len(r.held) > 0, LateCommit)
		r.note(deposes, OwnerChange)
		switch op.Verb { //nolint:exhaustive // the others show in the updates
		case script.Submit:
			r.note(len(r.jobs) > 0, Queued)
			r.jobs[op.Job] = script.Queued
		case script.Hold:
			r.held[op.Job] = true
		case script.Release:
			delete(r.held, op.Job)
		case script.Lag, script.Freeze:
			r.lagging[op.Node] = r.versions
		case script.Sync, script.Thaw:
			delete(r.lagging, op.Node)
		case script.Crash, script.Restart:
			delete(r.lagging, op.Node)
			maps.DeleteFunc(r.open, func(_ string, txn *transaction) bool { return txn.node == op.Node })
		case script.Exec:
			r.statement(op)
		}
	}
	for _, update := range step.Updates {
		for _, job := range update.Jobs {
			r.moved(job)
		}
	}
}

func (r *reader) statement(op script.Op) {
	text := words.Of(op.SQL)
	switch {
	case text.Starts("begin", "start transaction"):
		r.open[op.Client] = &transaction{node: op.Node, version: r.versions}
	case text.Starts("commit", "rollback") && !text.Has("to"):
		delete(r.open, op.Client)
	case text.Starts("select", "insert", "replace", "update", "delete", "execute"):
		r.note(text.Starts("execute"), Prepared)
		r.access(op.Client, !text.Starts("select"))
	}
}

func (r *reader) access(client string, writes bool) {
	if own := r.open[client]; own != nil && !own.used {
		r.note(own.version < r.versions, OldSnapshot)
		own.version, own.used = r.versions, true
	}
	for other := range r.open {
		r.note(writes && other != client, Concurrent)
	}
	for _, phase := range r.jobs {
		r.note(phase != script.Queued, MidJob)
		if writes && phase != script.Queued {
			r.window |= script.PhasesOf(stage(phase))
		}
	}
}

func (r *reader) moved(job trace.Job) {
	was := r.jobs[job.Name]
	if r.jobs[job.Name] = job.Phase; job.Ended() {
		delete(r.jobs, job.Name)
	}
	// A scan and a merge end within a schema version, and a job that has passed a phase ends in that of its last.
	if job.Phase == was || job.Phase == script.BeforeImport || job.Phase == script.Merged || job.Ended() && was != script.Queued {
		return
	}
	r.versions++
	for _, txn := range r.open {
		r.note(txn.used, StepBehind)
		r.note(txn.used && r.versions-txn.version > 1, StaleTransaction)
	}
	for _, since := range r.lagging {
		r.note(true, StepBehind)
		r.note(r.versions-since > 1, StaleNode)
	}
}

// stage returns the first of the phases that a write cannot tell from p: those before
// writers add entries, before the scan, before the merge, before the change shows, and the rest.
func stage(p script.Phase) script.Phase {
	for _, first := range [...]script.Phase{script.Public, script.Merge, script.BeforeImport, script.WriteOnly} {
		if p >= first {
			return first
		}
	}
	return script.DeleteOnly
}
