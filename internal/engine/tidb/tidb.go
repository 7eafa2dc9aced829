// Package tidb runs scenarios on a TiDB cluster, whether it is another process
// or inside this one. It sends jobs and statements, learns from the server who
// waits for whom, and reads the schema. How a job is kept still is up to a Holder.
package tidb

import (
	"context"
	"database/sql"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Node is one TiDB server.
type Node struct {
	// Address is the HOST:PORT of a node in another process, or "".
	Address string
	// DB opens connections. SQL errors are *mysql.MySQLError.
	DB *sql.DB
	// Version returns the schema version that the node has loaded.
	Version func(ctx context.Context) (int64, error)
	// Tables returns the tables of a database as the node has loaded them: a JSON array of TiDB's TableInfo.
	Tables func(ctx context.Context, database string) ([]byte, error)
	// Kill ends the statement that runs on a connection. Nil means KILL TIDB QUERY.
	Kill func(ctx context.Context, connection uint64) error
}

// Config describes a cluster.
type Config struct {
	Nodes []Node
	// Resign makes the DDL owner resign. Nil if it cannot be done.
	Resign func(ctx context.Context) error
	// Processes is set if ddlfuzz has started the nodes on somebody's storage, and may crash them.
	Processes Processes
	// Disruptive allows what reaches beyond ddlfuzz's own databases.
	Disruptive bool
	// Disposable says that the cluster is thrown away, so databases need no dropping.
	Disposable bool
	// Holder makes a session's holder. Nil means metadata-lock gates.
	Holder func(s *Session) Holder
	// Abilities are what Holder adds: Hold, Lag, BeforeImport, FlipOwner.
	Abilities feature.Set
	// Poll is the least time between two readings of the job queue. Zero suits a server that looks at metadata locks every 50 ms.
	Poll time.Duration
	// Traits are those of another cluster of the same build. If nil, they are learnt by trying.
	Traits *Traits
	// Backfills are those that the cluster is set up for. With Processes, they are learnt by trying.
	Backfills driver.Backfills
	// StuckAfter is how long a job may stand still with nothing holding it. Zero suits a server in another process.
	StuckAfter time.Duration
	// Program names the build, for a server that does not know its commit. Optional.
	Program string
	// Notify tells the user of a silent node, and of what was undone. Nodes with an Address need it.
	Notify func(message string)
	// Leftovers, if set, records under Server what is still to be undone. Connect first undoes its earlier records of Server.
	Leftovers *leftover.Store
	Server    leftover.Server
}

// Processes acts on the nodes' processes, by their places in Config.Nodes. The first is never crashed or frozen.
type Processes interface {
	State(node int) script.NodeState
	// Apply performs a node fault, and waits until the cluster has a live owner and knows which nodes are up.
	Apply(ctx context.Context, fault script.Verb, node int) (note string, err error)
	// Elect makes a node the DDL owner.
	Elect(ctx context.Context, node int) error
}

// Holder keeps the jobs of one session still, and lets them go one change at a time.
//
// The session does the waiting. After each call it reads the job queue until every
// job has ended or is idle: held by the holder or by a client's metadata lock,
// paused, behind another, without a worker, or stalled on a row lock.
type Holder interface {
	// Queues reports whether Submit can keep j queued just now. If not, the session
	// sends j only when it is stepped, or when something else needs it on the server.
	Queues(j *Job) bool
	// Submit calls send, which returns once j is in the server's queue or has ended.
	// With queued set j must not start; otherwise it makes one change.
	Submit(ctx context.Context, j *Job, queued bool, send func() error) error
	// Holds reports whether q, the row of one of the session's jobs, stays still until Move.
	Holds(q *meta.Job) bool
	// Move lets j, which is idle, make one change or end. It does not wait, but Holds
	// is false from then until j is still again. A refusal has an Outcome other than Ran.
	Move(ctx context.Context, j *Job) (driver.Reply, error)
	// JobsIdle is called each time the session's jobs have become idle.
	JobsIdle(ctx context.Context) error
	// Release lets go of everything, for good. The session then cancels the jobs that are left.
	Release(ctx context.Context)
}

// Controller is a Holder that has faults of its own.
type Controller interface {
	// Control is offered every fault first. j is nil if op names no job.
	Control(ctx context.Context, op script.Op, j *Job) (reply driver.Reply, handled bool, err error)
	// Refine corrects the state that the session read from j's row, such as for before-import.
	Refine(j *Job, state *trace.Job)
	// Made returns the newest schema version that j has made, which its row shows only
	// until the nodes have it, and how many of its moves have ended without one.
	Made(j *Job) (version int64, stops int)
	// Lagging reports whether a node has stopped loading schema versions, so that nothing waits for it.
	Lagging(node script.Node) bool
}
