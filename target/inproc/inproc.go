// Package inproc makes a target of a TiDB that runs inside the calling test's
// process, so that "go test -fuzz" is guided by the coverage of TiDB itself. It
// parks jobs at TiDB's failpoints, and imports nothing of TiDB's.
//
// "ddlfuzz attach" does all of this for a TiDB checkout. Call this package only to start
// TiDB in a way of your own: docs/in-process.md says where the hooks go.
package inproc

import (
	"context"
	"fmt"
	"net"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/inprocess"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Node is one TiDB server: a domain and a listener. Its functions may be called
// from any goroutine. Fields may be added, so name them in a literal.
type Node struct {
	// Dial opens a MySQL connection, on which root logs in with no password. Required.
	Dial func() (net.Conn, error)
	// Version returns the schema version that the node has loaded. Required.
	Version func() int64
	// Tables returns a database's []*model.TableInfo as the node has loaded it, or
	// anything with the same JSON. It must not make the node reload. Required.
	Tables func(database string) (any, error)

	// Kill interrupts the statement that runs on a connection. If it is nil,
	// KILL TIDB QUERY is sent, which a mock server may ignore.
	Kill func(connection uint64)
	// Resign ends the node's time as the DDL owner, and returns when its workers
	// have stopped. Without it there is no flip-owner.
	Resign func()
	// Elect makes the node the DDL owner at once, even if another believes that it
	// still is. If it is given, no node may campaign by itself, and Resign and Elect
	// must do nothing where there is nothing to do. If it is nil, a flip waits for
	// TiDB's own election, and owners never overlap.
	Elect func()

	// ID is the id of the node's DDL. It is required of several nodes, as are Notify
	// and Await, which carry what etcd would carry between them.
	ID string
	// Notify tells the node that there is a new schema version. It does not wait.
	Notify func()
	// Await returns when the node has acknowledged a job's schema version, or ctx ends.
	Await func(ctx context.Context, job, version int64) error
}

// An Option changes how the target is opened.
type Option func(*settings)

type settings struct{ log string }

// Log names the file to which TiDB logs, so that a panic which it recovers from is a finding.
func Log(path string) Option { return func(s *settings) { s.log = path } }

// Open returns a target for nodes that share one store, which ddlfuzz takes as its
// own. It builds one index to see which hooks fire, and warns through log/slog of
// what it has to leave out. With no failpoints, jobs are held by metadata locks.
//
// Failpoints belong to the process, so one such target can be open at a time.
// Closing it removes the hooks, and leaves TiDB running.
func Open(ctx context.Context, nodes []Node, options ...Option) (*target.Target, error) {
	var set settings
	for _, apply := range options {
		apply(&set)
	}
	db := inprocess.TiDB{Log: set.log}
	for _, n := range nodes {
		db.Nodes = append(db.Nodes, inprocess.Node(n))
	}
	d, err := inprocess.Borrow(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("opening the in-process TiDB: %w", err)
	}
	return opaque.Wrap[target.Target](d), nil
}
