package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/cluster"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

// scenariosPerDatabase bounds the bloat of the system catalog, which nothing vacuums.
const scenariosPerDatabase = 300

// switchOffTimeouts also lists the timeouts that this release has. Each would end a gate or a held job.
const switchOffTimeouts = `SELECT name, set_config(name, '0', false) FROM pg_settings WHERE name IN
	('statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout', 'idle_session_timeout', 'transaction_timeout')`

// lane runs one scenario at a time, in a database of its own. Making a database
// takes longer than most scenarios, so each gets a new schema instead.
type lane struct {
	privileges
	// programs is nil for a server that ddlfuzz did not start.
	programs *cluster.Programs
	cluster  *cluster.Cluster
	server   *pgconn.Config
	caller   driver.Caller
	// identity is set for a server that ddlfuzz did not start.
	identity leftover.Server

	// database is nil until one has been made.
	database *pgconn.Config
	uses     int
	amcheck  bool
	// control asks the server about the other backends. It never stays in a transaction.
	control *conn

	// lost is set when a spare connection turns out to be broken.
	lost atomic.Bool

	mu    sync.Mutex
	spare []*conn
}

// prepare leaves the lane with a running server and an empty schema.
func (l *lane) prepare(ctx context.Context) error {
	if l.cluster != nil && l.cluster.Exited() {
		if err := l.close(); err != nil {
			return err
		}
	}
	if l.programs != nil && l.cluster == nil {
		started, err := l.programs.Start(ctx)
		if err != nil {
			return err
		}
		l.cluster, l.server = started, started.Config
	}
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	if l.uses >= scenariosPerDatabase || l.control == nil {
		if err := l.dropDatabase(); err != nil {
			return err
		}
		if err := l.createDatabase(ctx); err != nil {
			return fmt.Errorf("making a database: %w", err)
		}
	}
	l.uses++
	return l.control.exec(ctx, "DROP SCHEMA IF EXISTS scenario CASCADE; CREATE SCHEMA scenario")
}

func (l *lane) createDatabase(ctx context.Context) error {
	admin, err := l.connectWatched(ctx, l.server)
	if err != nil {
		return err
	}
	defer admin.close()
	timeouts, err := admin.rows(ctx, switchOffTimeouts)
	if err != nil {
		return err
	}
	name := "ddlfuzz_" + strings.ToLower(rand.Text()[:12])
	if err := l.record(name); err != nil {
		return err
	}
	l.database = l.server.Copy()
	l.database.Database = name
	for _, timeout := range timeouts {
		l.database.RuntimeParams[timeout[0].Text] = "0"
	}
	maps.Copy(l.database.RuntimeParams, map[string]string{
		"application_name": "ddlfuzz", "search_path": "scenario", "client_encoding": "UTF8", "client_min_messages": "error",
		"DateStyle": "ISO", "standard_conforming_strings": "on", "default_transaction_isolation": "read committed",
		"jit": "off", "max_parallel_workers_per_gather": "0", "max_parallel_maintenance_workers": "0",
		// A prepared statement keeps its plan until a schema change makes it stale.
		"plan_cache_mode": "force_generic_plan",
	})
	if l.superuser {
		l.database.RuntimeParams["deadlock_timeout"] = "1ms"
	}
	// Were this cut short, the database could appear after its clean-up.
	whole, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementLimit)
	defer cancel()
	if err := admin.exec(whole, "CREATE DATABASE "+l.database.Database+" TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'"); err != nil {
		return err
	}
	if l.control, err = l.connectWatched(ctx, l.database); err != nil {
		return err
	}
	if err := l.control.exec(ctx, "CREATE SCHEMA ddlfuzz"); err != nil {
		return err
	}
	// This fails where amcheck is not installed, or not ours to use.
	l.amcheck = l.control.exec(ctx, "CREATE EXTENSION amcheck SCHEMA ddlfuzz") == nil
	if !l.hooks {
		return nil
	}
	return l.control.exec(ctx, installHooks)
}

// connectWatched returns a connection whose statements wait for nothing, so that the user is told of a slow one.
func (l *lane) connectWatched(ctx context.Context, config *pgconn.Config) (*conn, error) {
	defer l.expectAnswer()()
	c, err := connect(ctx, config)
	if err == nil {
		c.expectAnswer = l.expectAnswer
	}
	return c, err
}

func (l *lane) expectAnswer() (done func()) {
	return health.Expect(l.caller.Notify, "PostgreSQL at "+addressOf(l.server)+" to answer")
}

// take returns a connection that is in no transaction.
func (l *lane) take(ctx context.Context) (*conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.spare) == 0 {
		defer l.expectAnswer()()
		return connect(ctx, l.database)
	}
	c := l.spare[len(l.spare)-1]
	l.spare = l.spare[:len(l.spare)-1]
	return c, nil
}

// put rolls back what c has open, and keeps it for the next take.
func (l *lane) put(ctx context.Context, c *conn) error {
	if c.pg.TxStatus() != 'I' {
		if err := c.exec(ctx, "ROLLBACK"); err != nil {
			c.close()
			l.lost.Store(true)
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !c.pg.IsClosed() {
		l.spare = append(l.spare, c)
	}
	return nil
}

// dropDatabase ends the database's backends and prepared transactions, in whatever state, and drops it.
func (l *lane) dropDatabase() error {
	for _, c := range append(l.spare, l.control) {
		if c != nil {
			c.close()
		}
	}
	l.spare, l.control, l.uses = nil, nil, 0
	if l.database == nil || l.cluster != nil && l.cluster.Exited() {
		l.database = nil
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), statementLimit)
	defer cancel()
	admin, err := l.connectWatched(ctx, l.server)
	if err == nil {
		defer admin.close()
		if err = l.rollBackPrepared(ctx, admin); err == nil {
			err = admin.exec(ctx, "DROP DATABASE IF EXISTS "+l.database.Database+" WITH (FORCE)")
		}
	}
	if err != nil {
		return fmt.Errorf("dropping the database %s: %w", l.database.Database, err)
	}
	name := l.database.Database
	l.database = nil
	return l.caller.Leftovers.Remove(name)
}

func (l *lane) rollBackPrepared(ctx context.Context, admin *conn) error {
	prepared, err := admin.rows(ctx, "SELECT gid FROM pg_prepared_xacts WHERE database = "+dialect.Quote(l.database.Database))
	if err != nil || len(prepared) == 0 {
		return err
	}
	inside, err := l.connectWatched(ctx, l.database)
	if err != nil {
		return err
	}
	defer inside.close()
	for _, row := range prepared {
		err = errors.Join(err, inside.exec(ctx, "ROLLBACK PREPARED "+dialect.Quote(row[0].Text)))
	}
	return err
}

func (l *lane) close() error {
	var err error
	if l.cluster != nil {
		err = l.cluster.Close()
	}
	err = errors.Join(err, l.dropDatabase())
	l.cluster = nil
	return err
}
