// Package driver is the interface between the runner and a database under test.
// The exported target.Target carries a Driver.
//
// A Go error from any method is trouble in the harness, and makes the run
// inconclusive. An SQL error is a result.
package driver

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Driver is a database under test. It is safe for concurrent use.
type Driver interface {
	Info() Info
	// Open makes an empty database for one run of s, and waits until there is room
	// for it. With alone set, no other scenario shares its server until it closes.
	Open(ctx context.Context, s *script.Script, alone bool) (Session, error)
	// Close stops what the driver started, and removes what it made.
	Close() error
}

// Info says what a target is and what it can do.
type Info struct {
	Engine    trace.Engine
	Abilities feature.Set
	// Withheld holds the abilities that the target would have with --disruptive.
	Withheld feature.Set
	Nodes    int
	// Courses holds the phases of the jobs that go differently here than on the simulator.
	Courses course.Table
	// Backfills says in which ways the target can fill an index.
	Backfills Backfills
	// Lanes is how many scenarios are worth running at once.
	Lanes int
	// Deterministic promises that one scenario always gives one history.
	Deterministic bool
}

// Backfills is a set of ways to fill an index.
type Backfills uint8

// The sets.
const (
	// WithFastReorg: fast reorg can be on or off.
	WithFastReorg Backfills = iota
	// WithoutFastReorg: it must stay off.
	WithoutFastReorg
	// WithDistributedTasks: with fast reorg on, distributed tasks can be on or off too.
	WithDistributedTasks
)

// Session is one run of one scenario. The runner calls it from one goroutine,
// calls Settle after each other call that may change something, and never names
// a job that has ended, or a client that is blocked or on a node that has crashed.
type Session interface {
	// Setup runs a statement to its end.
	Setup(ctx context.Context, s ast.Statement) (trace.Result, error)
	// Submit sends a job. It stays queued, unless the server refuses it at once. If
	// the scenario's next line moves that job, it may be held at its first phase.
	Submit(ctx context.Context, op script.Op) error
	// Step lets a job make its next visible change, or end. The runner has already
	// ended the jobs ahead of it on the same tables. A job that a client blocks owes
	// that one step, and makes it in a later Settle, once the client lets go.
	Step(ctx context.Context, job string) (Reply, error)
	// Exec runs a client's statement, and answers Blocked if it waits for a lock.
	// An EXECUTE has literals for arguments, but for variables that raw SQL has set.
	Exec(ctx context.Context, op script.Op) (Reply, error)
	// Control performs a cancel, kill, pause, resume, hold, release, flip-owner, lag or sync. It also performs
	// each of the script's NodeFaults, in their order. The statements that a crash cuts off arrive in the next Settle.
	Control(ctx context.Context, op script.Op) (Reply, error)
	// Interrupt ends a client's blocked statement. Its result arrives in the next Settle.
	Interrupt(ctx context.Context, client string) error
	// Settle waits until each statement has returned or is blocked and each job has
	// ended or is held, then reports what changed since the last call.
	Settle(ctx context.Context) (trace.Update, error)
	// Observe reads every table and public index on each node that is up.
	Observe(ctx context.Context) ([]trace.View, error)
	// Inspector is nil for an engine that is judged by the row model alone.
	Inspector() Inspector
	// Crash reports a death or a panic of the server during this session, or nil.
	Crash(ctx context.Context) *trace.Crash
	// Close ends the session's jobs and connections, in whatever state, and drops its
	// database. It takes no context because it must also work after Ctrl-C.
	Close() error
}

// Reply is the immediate answer to an operation.
type Reply struct {
	Outcome trace.Outcome
	// Result is set for a statement that returned, and for a refused cancel, pause or resume.
	Result *trace.Result
	// Note tells people why, such as "c1 holds the metadata lock".
	Note string
	// Behind names the job that must end before a blocked one can move, where the order of their submits does not say so.
	Behind string
}
