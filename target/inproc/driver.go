package inproc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pool"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const (
	// stuckAfter lets a stuck job show twice, as it must, within the 10 s that Go gives an input.
	stuckAfter = 1500 * time.Millisecond
	// poll is short, since a move returns when its job is parked and one reading of the queue follows.
	poll       = 2 * time.Millisecond
	probeLimit = 5 * time.Minute
	tidyEvery  = 32 // scenarios
)

// engine is a driver.Driver that runs one scenario at a time. It joins the SQL side of
// package tidb to the failpoints of package park.
type engine struct {
	plan
	links []*link
	// hooks is nil if jobs are held by metadata-lock gates.
	hooks *park.Hooks
	pool  *pool.Pool
	// log is the path of TiDB's log, or "".
	log    string
	close  func() error
	opened atomic.Int64
}

// start connects to the nodes, and finds out which hooks fire.
func (e *engine) start(ctx context.Context, nodes []Node) error {
	if err := cmp.Or(validate(nodes), checkLog(e.log)); err != nil {
		return err
	}
	for i, n := range nodes {
		l, err := connect(ctx, n)
		if err != nil {
			return fmt.Errorf("node n%d: %w", i+1, err)
		}
		e.links = append(e.links, l)
	}
	if err := e.probe(ctx, nodes); err != nil {
		return err
	}
	config := tidb.Config{Disruptive: true, Abilities: e.abilities}
	for _, l := range e.links[:e.nodes] {
		config.Nodes = append(config.Nodes, l.forCluster())
	}
	if e.parks {
		config.Holder, config.StuckAfter, config.Poll = e.newHolder, stuckAfter, poll
	} else if nodes[0].Resign != nil {
		config.Resign = e.resign
	}
	cluster, err := tidb.Connect(ctx, config)
	if err == nil {
		e.pool = pool.New(pool.Member{Cluster: cluster, Log: proc.Log(e.log)}, pool.Config{})
	}
	return err
}

// probe builds an index under the hooks, makes the plan, and leaves the hooks that it needs.
func (e *engine) probe(ctx context.Context, nodes []Node) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	if err := e.install(ctx, e.links); err != nil {
		return err
	}
	name := "ddlfuzz_" + strings.ToLower(rand.Text()[:8])
	err := e.scratch(ctx, name, "CREATE TABLE "+name+".t (a INT)", "INSERT INTO "+name+".t VALUES (1)", "CREATE INDEX i ON "+name+".t (a)")
	if err = errors.Join(err, e.hooks.TakeError()); err != nil {
		return fmt.Errorf("building an index, to see which hooks fire: %w", err)
	}
	e.plan = newPlan(nodes, e.hooks.Missing)
	switch {
	case e.parks && e.nodes == len(nodes):
		return nil
	case e.nodes < len(nodes) && nodes[0].Elect == nil:
		return fmt.Errorf("only one node can be used, and without Elect another might become the owner; give one node. %s", strings.Join(e.notices, ". "))
	}
	err, e.hooks = e.hooks.Close(), nil
	if err == nil && e.parks {
		err = e.install(ctx, e.links[:e.nodes])
	}
	return err
}

func (e *engine) install(ctx context.Context, links []*link) (err error) {
	nodes := make([]park.Node, len(links))
	for i, l := range links {
		nodes[i] = l.forHooks()
	}
	if e.hooks, err = park.Install(nodes); err != nil {
		return err
	}
	return e.hooks.SelectOwner(ctx)
}

// scratch makes a database, runs the statements, and drops it.
func (e *engine) scratch(ctx context.Context, database string, statements ...string) error {
	db := e.links[0].db
	_, err := db.ExecContext(ctx, "CREATE DATABASE "+database)
	if err != nil {
		return err
	}
	for i := 0; i < len(statements) && err == nil; i++ {
		_, err = db.ExecContext(ctx, statements[i])
	}
	_, dropErr := db.ExecContext(ctx, "DROP DATABASE "+database)
	return errors.Join(err, dropErr)
}

// resign flips the owner where nothing is parked.
func (e *engine) resign(context.Context) error {
	first := e.links[0]
	if first.Resign(); first.Elect != nil {
		first.Elect()
	}
	return nil
}

// Info says what the target can do.
func (e *engine) Info() driver.Info { return e.pool.Info() }

// Open waits for the running scenario to end, and makes an empty database for s.
func (e *engine) Open(ctx context.Context, s *script.Script, _ bool) (driver.Session, error) {
	if e.opened.Add(1)%tidyEvery == 0 {
		// A test build keeps an event for each job that nobody subscribes to, and reads them all once a second.
		_, _ = e.links[0].db.ExecContext(ctx, "DELETE FROM mysql.tidb_ddl_notifier") // older builds have no such table
	}
	if err := checkLog(e.log); err != nil {
		return nil, err
	}
	return e.pool.Open(ctx, s, true)
}

func checkLog(path string) error {
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path)) // TiDB makes the file with its first entry
	}
	if err != nil && path != "" {
		return fmt.Errorf("TiDB's log cannot be read; give Log the file that TiDB writes: %w", err)
	}
	return nil
}

// Close removes the databases and the hooks. TiDB goes on running.
func (e *engine) Close() error { return e.close() }

func (e *engine) disconnect() error {
	var errs []error
	if e.pool != nil {
		errs = append(errs, e.pool.Close())
	}
	if e.hooks != nil {
		errs = append(errs, e.hooks.Close())
	}
	for _, l := range e.links {
		errs = append(errs, l.db.Close())
	}
	return errors.Join(errs...)
}
