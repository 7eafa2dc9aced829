package inprocess

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pool"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
)

// lifetime is how many scenarios a TiDB runs before it is replaced, as its history slows it.
const lifetime = 400

// Owned describes a TiDB that the driver starts, and replaces when it is old or has a job that will not end.
type Owned struct {
	// Start runs a TiDB on an empty store.
	Start func() (db TiDB, stop func(), err error)
	// Lanes is the most scenarios at once.
	Lanes int
	// StuckAfter, Program and Backfills are those of tidb.Config.
	StuckAfter time.Duration
	Program    string
	Backfills  driver.Backfills
}

// Open starts the first TiDB.
func (o Owned) Open(ctx context.Context) (driver.Driver, error) {
	config := tidb.Config{Disposable: true, StuckAfter: o.StuckAfter, Program: o.Program, Backfills: o.Backfills}
	// Hooks and much of TiDB's state belong to the process, so one TiDB stops before the next starts.
	process := semaphore.NewWeighted(1)
	var notices []string
	start := func(ctx context.Context) (pool.Member, error) {
		if err := process.Acquire(ctx, 1); err != nil {
			return pool.Member{}, err
		}
		db, stop, err := o.Start()
		if err != nil {
			process.Release(1)
			return pool.Member{}, err
		}
		c := &cluster{shared: true}
		end := func() error {
			defer process.Release(1)
			defer stop()
			return c.disconnect()
		}
		connected, err := c.connect(ctx, db, config)
		if err != nil {
			return pool.Member{}, errors.Join(err, end())
		}
		notices = c.notices
		return pool.Member{Cluster: connected, Logs: []proc.Log{proc.Log(db.Log)}, Disconnect: func() { _ = end() }}, nil // it is thrown away
	}
	first, err := start(ctx)
	if err != nil {
		return nil, err
	}
	for _, notice := range notices {
		driver.CallerOf(ctx).Notify(notice)
	}
	traits := first.Cluster.Traits()
	config.Traits = &traits
	return pool.New(first, pool.Config{Start: start, Servers: 1, Lanes: o.Lanes, Lifetime: lifetime}), nil
}
