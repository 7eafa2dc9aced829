package inprocess

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
)

// listenLimit is how long a server that was started just now gets to begin listening.
const listenLimit = 30 * time.Second

// Node is one TiDB server. The public inproc.Node has the same fields, and explains them.
type Node struct {
	Dial    func() (net.Conn, error)
	Version func() int64
	Tables  func(database string) (any, error)
	Kill    func(connection uint64)
	Resign  func()
	Elect   func()
	ID      string
	Notify  func()
	Await   func(ctx context.Context, job, version int64) error
}

func validate(nodes []Node) error {
	if len(nodes) == 0 {
		return errors.New("no node was given")
	}
	for i, n := range nodes {
		var problem string
		switch {
		case n.Dial == nil || n.Version == nil || n.Tables == nil:
			problem = "needs Dial, Version and Tables"
		case len(nodes) > 1 && (n.ID == "" || n.Notify == nil || n.Await == nil):
			problem = "needs ID, Notify and Await, or its owner would not wait for it: with no etcd, each node knows only of itself"
		case slices.ContainsFunc(nodes[:i], func(other Node) bool { return other.ID == n.ID }):
			problem = "has the ID of an earlier one: each needs a domain of its own"
		case n.Elect != nil && n.Resign == nil:
			problem = "has Elect, so it needs Resign too"
		case (n.Elect == nil) != (nodes[0].Elect == nil):
			problem = "differs from n1: give Elect for every node or for none"
		default:
			continue
		}
		return fmt.Errorf("node n%d %s", i+1, problem)
	}
	return nil
}

// link is a node with its connections.
type link struct {
	Node
	db *sql.DB
}

func connect(ctx context.Context, n Node) (*link, error) {
	connector, err := newConnector(n.Dial)
	if err != nil {
		return nil, err
	}
	l := &link{Node: n, db: sql.OpenDB(connector)}
	if err := l.awaitListening(ctx); err != nil {
		return nil, errors.Join(err, l.db.Close())
	}
	return l, nil
}

func (l *link) awaitListening(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, listenLimit)
	defer cancel()
	for {
		err := l.db.PingContext(ctx)
		if refusal := new(mysql.MySQLError); errors.As(err, &refusal) {
			return fmt.Errorf("it refused root with no password: %w", err)
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("its Dial leads to no MySQL listener; is the server running? %w", err)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (l *link) isOwner(ctx context.Context) (owner bool, err error) {
	err = l.db.QueryRowContext(ctx, "SELECT TIDB_IS_DDL_OWNER()").Scan(&owner)
	return owner, err
}

func (l *link) forHooks() park.Node {
	return park.Node{ID: l.ID, Version: l.Version, IsOwner: l.isOwner, Resign: l.Resign, Elect: l.Elect, Notify: l.Notify, Await: l.Await}
}

func (l *link) forCluster() tidb.Node {
	n := tidb.Node{
		DB:      l.db,
		Version: func(context.Context) (int64, error) { return l.Version(), nil },
		Tables: func(_ context.Context, database string) ([]byte, error) {
			tables, err := l.Tables(database)
			if err != nil {
				return nil, err
			}
			return json.Marshal(tables)
		},
	}
	if l.Kill != nil {
		n.Kill = func(_ context.Context, connection uint64) error {
			l.Kill(connection)
			return nil
		}
	}
	return n
}
