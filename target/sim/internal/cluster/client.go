package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// client is one connection.
type client struct {
	name      string
	node      script.Node
	isolation ast.Isolation
	prepared  map[string]prepared
	// unread is the statement that it has sent to a frozen node.
	unread ast.Statement
	transaction
}

// transaction is a client's open transaction, if txn is not nil.
type transaction struct {
	txn           *kv.Txn
	autocommit    bool
	readCommitted bool
	// expired: its node was frozen, and missed a version.
	expired bool
	// schema is the node's when the transaction began.
	schema meta.Schema
	locks  []metadataLock
	// forUpdate is the snapshot of the last pessimistic statement.
	forUpdate kv.Time
	// waiting is the statement that is blocked, and waitsFor the transaction in its way.
	waiting  ast.Statement
	waitsFor *kv.Txn
	// computed is the result of an autocommit statement that has only to commit.
	computed *trace.Result
}

func (cl *client) end() {
	if cl.txn != nil {
		cl.txn.Rollback()
	}
	cl.transaction = transaction{locks: cl.locks[:0]}
}

func (c *Cluster) client(name string) *client {
	cl := c.byName[name]
	if cl == nil {
		cl = &client{name: name}
		c.clients, c.byName[name] = append(c.clients, cl), cl
	}
	return cl
}

// result moves an SQL error into the result. Any other error is the harness's.
func result(r trace.Result, err error) (trace.Result, error) {
	if e := sqlerr.From(err); e != nil {
		return trace.Result{Err: e}, nil
	}
	return r, err
}

// Exec runs a client's statement.
func (c *Cluster) Exec(_ context.Context, op script.Op) (driver.Reply, error) {
	cl := c.client(op.Client)
	cl.node = op.Node
	if !c.isUp(cl.node) {
		cl.unread = op.SQL
		return blocked(cl.node.String() + " is frozen"), nil
	}
	return c.attempt(cl, op.SQL)
}

// attempt runs a statement until it returns or has to wait.
func (c *Cluster) attempt(cl *client, s ast.Statement) (driver.Reply, error) {
	r, err := c.execute(cl, s)
	holder := lockHolder(err)
	cl.waiting, cl.waitsFor = nil, nil
	if holder != nil && c.waitsFor(holder, cl.txn) {
		cl.end()
		err = sqlerr.New(trace.Deadlock, "Deadlock found when trying to get lock; try restarting transaction")
	} else if holder != nil {
		cl.waiting, cl.waitsFor = s, holder
		return blocked(err.Error()), nil
	}
	r, err = result(r, err)
	return driver.Reply{Result: &r}, err
}

// waitsFor reports whether a chain of waits leads from one transaction to the other.
func (c *Cluster) waitsFor(from, to *kv.Txn) bool {
	for from != nil && from != to {
		owner := c.byName[from.Owner]
		if owner == nil || owner.txn != from {
			return false
		}
		from = owner.waitsFor
	}
	return from != nil
}

// wakeClients tries blocked statements again until none returns. Those in a
// lock's queue go first, the oldest first; an optimistic commit only polls.
func (c *Cluster) wakeClients() error {
	var waiting []*client
	for _, cl := range c.clients {
		if cl.waiting != nil && c.isUp(cl.node) {
			waiting = append(waiting, cl)
		}
	}
	slices.SortFunc(waiting, func(a, b *client) int {
		if a.txn.Pessimistic == b.txn.Pessimistic {
			return cmp.Compare(a.txn.Start, b.txn.Start)
		} else if a.txn.Pessimistic {
			return -1
		}
		return 1
	})
	for _, cl := range waiting {
		if cl.txn.StillWaits() {
			continue
		}
		reply, err := c.attempt(cl, cl.waiting)
		if err != nil {
			return err
		}
		if reply.Result != nil {
			c.arrivals = append(c.arrivals, trace.Arrival{Client: cl.name, Result: *reply.Result})
			return c.wakeClients()
		}
	}
	return nil
}

// Interrupt ends a blocked statement with error 1317.
func (c *Cluster) Interrupt(_ context.Context, name string) error {
	cl := c.client(name)
	if cl.waiting, cl.waitsFor = nil, nil; cl.autocommit || !cl.txn.Pessimistic {
		cl.end()
	}
	interrupted := &trace.Error{Code: trace.Interrupted, Message: "Query execution was interrupted"}
	c.arrivals = append(c.arrivals, trace.Arrival{Client: name, Result: trace.Result{Err: interrupted}})
	return nil
}
