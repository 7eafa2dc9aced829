// Package inprocess is the driver for a TiDB that is linked into this program.
package inprocess

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pool"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const (
	// FuzzStuckAfter lets a stuck job show twice, as it must, within the 10 s that Go gives an input.
	FuzzStuckAfter = 1500 * time.Millisecond
	tidyEvery      = 32 // scenarios
)

// TiDB is a running set of nodes that share one store.
type TiDB struct {
	Nodes []Node
	// Log is the path of TiDB's log, or "".
	Log string
	// Globals are settings to make, as NAME = VALUE. A build may lack some.
	Globals []string
}

// borrowed is a driver for a TiDB that its caller started, and that outlives it. It runs one scenario at a time.
type borrowed struct {
	*pool.Pool
	cluster *cluster
	log     string
	close   func() error
	opened  atomic.Int64
}

// Borrow returns a driver for db, which it leaves running.
func Borrow(ctx context.Context, db TiDB) (driver.Driver, error) {
	c := new(cluster)
	connected, err := c.connect(ctx, db, tidb.Config{StuckAfter: FuzzStuckAfter})
	if err != nil {
		return nil, errors.Join(err, c.disconnect())
	}
	for _, notice := range c.notices {
		slog.Warn("ddlfuzz: " + notice)
	}
	b := &borrowed{Pool: pool.New(pool.Member{Cluster: connected, Logs: []proc.Log{proc.Log(db.Log)}}, pool.Config{}), cluster: c, log: db.Log}
	b.close = sync.OnceValue(func() error { return errors.Join(b.Pool.Close(), c.disconnect()) })
	return b, nil
}

// Open waits for the running scenario to end, and makes an empty database for s.
func (b *borrowed) Open(ctx context.Context, s *script.Script, _ bool) (driver.Session, error) {
	if b.opened.Add(1)%tidyEvery == 0 {
		// A test build keeps an event for each job that nobody subscribes to, and reads them all once a second.
		_, _ = b.cluster.links[0].db.ExecContext(ctx, "DELETE FROM mysql.tidb_ddl_notifier") // older builds have no such table
	}
	if err := checkLog(b.log); err != nil {
		return nil, err
	}
	return b.Pool.Open(ctx, s, true)
}

// Close removes the databases and the hooks. TiDB goes on running.
func (b *borrowed) Close() error { return b.close() }
