// Package repro describes a reproducer that needs no ddlfuzz: the steps of one run, in order, and
// assertions of the right behaviour. The packages below it write that as SQL, as a program and as a test.
package repro

import (
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Reproducer is a run, cut off where its finding shows.
type Reproducer struct {
	// Title is the scenario's, or else the finding's. Source is a link to a bug report, or "".
	Title, Source string
	// Finding is nil if the scenario passed, or was not run.
	Finding *oracle.Finding
	// Engine is where the steps were observed. It is zero if they are predicted.
	Engine trace.Engine
	// Crash is set if the finding is one.
	Crash *trace.Crash
	// Steps may end with transactions open, statements blocked and jobs held.
	Steps []*Step
}

// OnTiDB reports whether the steps were observed on a real TiDB.
func (r *Reproducer) OnTiDB() bool { return IsTiDB(r.Engine) }

// IsTiDB reports whether an engine is a real TiDB.
func IsTiDB(e trace.Engine) bool { return e.Name == "tidb" }

// Bug returns the step whose assertion the run broke, or nil.
func (r *Reproducer) Bug() *Step {
	for _, s := range r.Steps {
		if s.Want != nil && s.Want.Broken {
			return s
		}
	}
	return nil
}

// The sessions that are not the scenario's own, whose names cannot have a space.
const (
	SetupSession = "the setup"
	CheckSession = "the check"
)

// Action is the kind of a step.
type Action uint8

// The actions.
const (
	// Run: Session runs SQL, and it returns.
	Run Action = iota
	// Block: Session sends SQL, which waits for a lock. A later Return has its result.
	Block
	// Submit: Session, which has the job's name, sends SQL. The job stays queued until a Move or a Reach.
	Submit
	// Move: the job is allowed its next change. The Reach follows at once, unless a client is in its way.
	Move
	// Reach: the job has come to State, and is held there. A job that ends has a Return instead.
	Reach
	// Return: the statement of a Block or a Submit returns.
	Return
	// Control: Verb is done to the job, or to Node.
	Control
)

// Step is one thing that a session does, or that is waited for.
type Step struct {
	Action Action
	// Session names a client, a job, SetupSession or CheckSession.
	Session string
	// Job is true if Session names a job. A client may have the same name.
	Job  bool
	Node script.Node
	// SQL is the statement of a Run, Block, Submit or Return. It may use the scenario format's extensions.
	SQL ast.Statement
	// Verb is that of a Control: Cancel, Kill, Pause, Resume, FlipOwner, Hold, Release, Lag, Sync or a node fault.
	Verb script.Verb
	// State is the job's after a Reach, and before a Move or a Control.
	State trace.Job
	// Catalog is the public schema as the step begins. Where the steps are predicted, it has only names.
	Catalog *trace.Catalog
	// Came is the result of a Run, Return or Control, if it was observed.
	Came *trace.Result
	// Want is what a correct server gives for a Run or a Return. With none, any result will do.
	Want *Assertion
}

// AssertionKind is the form of an assertion.
type AssertionKind uint8

// The forms of assertion. All but Fails, AvoidsError and Ends also assert that there is no error.
const (
	Succeeds AssertionKind = iota
	// Fails with Code, or with any error if that is 0.
	Fails
	// AvoidsError: it may fail, but not with Code.
	AvoidsError
	// ReturnsRows returns Rows, in any order.
	ReturnsRows
	// ReturnsCount returns Count rows.
	ReturnsCount
	// Affects changes Count rows.
	Affects
	// SameRows returns, in any order, what the earlier step As returned.
	SameRows
	// Shows returns, in the last column of its one row, a text with each of Has and none of Lacks.
	Shows
	// Ends returns at all, with any result, once nothing holds its job.
	Ends
	// NoPanic is on a step of its own: the server is up, and its log has no panic since the first step.
	NoPanic
)

// Assertion is the right result of a statement.
type Assertion struct {
	Kind       AssertionKind
	Code       trace.Code
	Rows       []trace.Row
	Count      int64
	As         *Step
	Has, Lacks []string
	// Excused is an error that is right too, such as that an index is unknown where a fix refuses to build it.
	Excused trace.Code
	// Why gives the reason as a clause, such as "the key is taken". It may be empty.
	Why string
	// Instead says what came, where the step has no result to show for it.
	Instead string
	// Broken marks the assertion that the finding broke.
	Broken bool
}

// Unwritable is the error for a scenario or a finding that a form of reproducer cannot express.
type Unwritable struct{ Why string }

func (u *Unwritable) Error() string { return u.Why }
