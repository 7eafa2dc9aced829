// Package inproc is the driver for a TiDB inside this process. It joins the SQL
// side of package tidb to the failpoints of package park.
package inproc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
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
	// patience lets a stuck job show twice, as it must, within the 10 s that Go gives an input.
	patience = 1500 * time.Millisecond
	// poll is short, since a move returns when its job is parked and one reading of the queue follows.
	poll       = 2 * time.Millisecond
	probeLimit = 5 * time.Minute
	tidyEvery  = 32 // scenarios
)

// Driver is a driver.Driver that runs one scenario at a time.
type Driver struct {
	plan
	links []*link
	// rig is nil if jobs are held by metadata-lock gates.
	rig  *park.Rig
	pool *pool.Pool
	// log is the path of TiDB's log, or "".
	log    string
	close  func() error
	opened atomic.Int64
}

// Open connects to the nodes, and finds out which hooks fire.
func Open(ctx context.Context, nodes []Node, log string) (*Driver, error) {
	if err := validate(nodes); err != nil {
		return nil, err
	}
	d := &Driver{log: log}
	d.close = sync.OnceValue(d.disconnect)
	if err := d.start(ctx, nodes); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	for _, notice := range d.notices {
		slog.Warn("ddlfuzz: " + notice)
	}
	return d, nil
}

func (d *Driver) start(ctx context.Context, nodes []Node) error {
	if err := checkLog(d.log); err != nil {
		return err
	}
	for i, n := range nodes {
		l, err := connect(ctx, n)
		if err != nil {
			return fmt.Errorf("node n%d: %w", i+1, err)
		}
		d.links = append(d.links, l)
	}
	if err := d.probe(ctx, nodes); err != nil {
		return err
	}
	config := tidb.Config{Disruptive: true, Abilities: d.abilities}
	for _, l := range d.links[:d.nodes] {
		config.Nodes = append(config.Nodes, l.forCluster())
	}
	if d.parks {
		config.Holder, config.Patience, config.Poll = d.newHolder, patience, poll
	} else if nodes[0].Resign != nil {
		config.Resign = d.resign
	}
	cluster, err := tidb.Connect(ctx, config)
	if err == nil {
		d.pool = pool.New(pool.Member{Cluster: cluster, Log: proc.Log(d.log)}, pool.Config{})
	}
	return err
}

// probe builds an index under the hooks, makes the plan, and leaves the hooks that it needs.
func (d *Driver) probe(ctx context.Context, nodes []Node) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	if err := d.install(ctx, d.links); err != nil {
		return err
	}
	name := "ddlfuzz_" + strings.ToLower(rand.Text()[:8])
	err := d.scratch(ctx, name, "CREATE TABLE "+name+".t (a INT)", "INSERT INTO "+name+".t VALUES (1)", "CREATE INDEX i ON "+name+".t (a)")
	if err = errors.Join(err, d.rig.Trouble()); err != nil {
		return fmt.Errorf("building an index, to see which hooks fire: %w", err)
	}
	d.plan = newPlan(nodes, d.rig.Missing)
	switch {
	case d.parks && d.nodes == len(nodes):
		return nil
	case d.nodes < len(nodes) && nodes[0].Elect == nil:
		return fmt.Errorf("only one node can be used, and without Elect another might become the owner; give one node. %s", strings.Join(d.notices, ". "))
	}
	err, d.rig = d.rig.Close(), nil
	if err == nil && d.parks {
		err = d.install(ctx, d.links[:d.nodes])
	}
	return err
}

func (d *Driver) install(ctx context.Context, links []*link) (err error) {
	nodes := make([]park.Node, len(links))
	for i, l := range links {
		nodes[i] = l.forRig()
	}
	if d.rig, err = park.Install(nodes); err != nil {
		return err
	}
	return d.rig.Seat(ctx)
}

// scratch makes a database, runs the statements, and drops it.
func (d *Driver) scratch(ctx context.Context, database string, statements ...string) error {
	db := d.links[0].db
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
func (d *Driver) resign(context.Context) error {
	first := d.links[0]
	if first.Resign(); first.Elect != nil {
		first.Elect()
	}
	return nil
}

// Info says what the target can do.
func (d *Driver) Info() driver.Info { return d.pool.Info() }

// Open waits for the running scenario to end, and makes an empty database for s.
func (d *Driver) Open(ctx context.Context, s *script.Script, _ bool) (driver.Session, error) {
	if d.opened.Add(1)%tidyEvery == 0 {
		// A test build keeps an event for each job that nobody subscribes to, and reads them all once a second.
		_, _ = d.links[0].db.ExecContext(ctx, "DELETE FROM mysql.tidb_ddl_notifier") // older builds have no such table
	}
	if err := checkLog(d.log); err != nil {
		return nil, err
	}
	return d.pool.Open(ctx, s, true)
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
func (d *Driver) Close() error { return d.close() }

func (d *Driver) disconnect() error {
	var errs []error
	if d.pool != nil {
		errs = append(errs, d.pool.Close())
	}
	if d.rig != nil {
		errs = append(errs, d.rig.Close())
	}
	for _, l := range d.links {
		errs = append(errs, l.db.Close())
	}
	return errors.Join(errs...)
}
