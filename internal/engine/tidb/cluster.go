package tidb

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/cohort"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

const (
	// statementLimit is how long a statement that waits for nothing may take.
	statementLimit = time.Minute
	cleanupLimit   = 20 * time.Second
)

// Cluster is a connected TiDB cluster. It is safe for concurrent use.
type Cluster struct {
	config Config
	nodes  []*node
	// name is that of the cluster's own database, and the start of each session's.
	name       string
	version    string
	errorLimit int64
	traits     Traits
	// variables are the global ones as they were found.
	variables variables

	queue *queue
	// globals holds what scenarios have set, and baseline what holds for them all.
	globals, baseline *globals
	// cohorts is nil unless there are Processes.
	cohorts  *cohort.Scheduler
	settings *settings
	checks   checkSwitch
	monitor  *health.Monitor
	workers  *workers

	sessions atomic.Int64
	broken   atomic.Bool
	waking   atomic.Bool
	// life ends at Close, and with it whatever runs in the background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu sync.Mutex
	// made holds the databases that are still to be dropped.
	made map[string]bool
}

type node struct {
	Node
	// harness serves ddlfuzz's own queries, users the scenario's statements, and probes the monitor.
	harness, users, probes *conn.Pool
	// process holds a script.NodeState.
	process atomic.Uint32
}

func newNode(n Node) *node {
	// A scenario means the same whatever defaults the server has been given.
	common := []string{
		"autocommit = 1", "tidb_txn_mode = 'pessimistic'", "transaction_isolation = 'REPEATABLE-READ'",
		"sql_mode = 'ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION'",
		"tidb_enable_clustered_index = ON",
	}
	return &node{
		Node:   n,
		probes: conn.NewPool(n.DB, "autocommit = 1"),
		harness: conn.NewPool(n.DB, append([]string{
			"tidb_opt_use_invisible_indexes = ON", "tidb_enable_fast_table_check = OFF",
			"tidb_executor_concurrency = 1", "tidb_projection_concurrency = 0", "tidb_enable_paging = OFF",
			"tidb_init_chunk_size = 8", "tidb_idle_transaction_timeout = 0",
		}, common...)...),
		users: conn.NewPool(n.DB, append([]string{
			"tidb_txn_assertion_level = STRICT", "tidb_enable_mutation_checker = ON", "tidb_constraint_check_in_place = OFF",
			"tidb_use_plan_baselines = ON",
		}, common...)...),
	}
}

func (n *node) kill(ctx context.Context, c *conn.Conn) error {
	if n.Kill != nil {
		return n.Kill(ctx, c.ID)
	}
	return n.harness.Do(ctx, "KILL TIDB QUERY "+strconv.FormatUint(c.ID, 10))
}

// Connect checks that the cluster can be fuzzed, and learns what it can do.
// The nodes' databases stay the caller's to close.
func Connect(ctx context.Context, config Config) (*Cluster, error) {
	config.Leftovers = cmp.Or(config.Leftovers, new(leftover.Store))
	c := &Cluster{config: config, name: newName(), made: map[string]bool{}}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	for _, n := range config.Nodes {
		c.nodes = append(c.nodes, newNode(n))
	}
	c.queue = newQueue(c.harness(), config.Poll)
	c.globals = &globals{nodes: c.nodes, store: config.Leftovers, record: leftover.Record{Name: c.name, Server: config.Server}}
	c.baseline = &globals{nodes: c.nodes, store: config.Leftovers, record: leftover.Record{Name: newName(), Server: config.Server}}
	c.monitor = c.watch()
	ctx, cancel := c.monitor.Bound(ctx)
	defer cancel()
	if err := c.prepare(ctx); err != nil {
		return nil, errors.Join(c.monitor.Explain(err), c.Close())
	}
	return c, nil
}

func newName() string { return "ddlfuzz_" + strings.ToLower(rand.Text()[:8]) }

func (c *Cluster) harness() *conn.Pool { return c.nodes[0].harness }

func (c *Cluster) prepare(ctx context.Context) error {
	if err := c.inspect(ctx); err != nil {
		return err
	}
	if err := c.globals.save(); err != nil {
		return err
	}
	if err := c.create(c.name); err != nil {
		return err
	}
	if err := c.harness().Do(ctx, "CREATE TABLE "+c.name+".wakeup (a INT NOT NULL, UNIQUE KEY u (a))"); err != nil {
		return err
	}
	if c.traits.Backfills = c.config.Backfills; c.config.Processes != nil {
		var err error
		if c.traits.Backfills, err = c.setBaseline(ctx); err == nil {
			err = c.readSettings(ctx)
		}
		if err != nil {
			return fmt.Errorf("learning how the cluster builds an index: %w", err)
		}
	}
	if c.config.Traits != nil {
		c.traits = *c.config.Traits
	} else if err := c.learn(ctx); err != nil {
		return fmt.Errorf("learning what the server can do: %w", err)
	}
	c.workers = newWorkers(c.traits)
	if c.config.Processes != nil {
		c.cohorts = cohort.New(sharedFaults{c}, cohort.Load{General: c.workers.generals, Reorg: c.traits.ReorgWorkers})
	}
	return nil
}

func (c *Cluster) inspect(ctx context.Context) error {
	rows, err := c.harness().Rows(ctx, "SELECT VERSION()")
	if err != nil {
		return err
	}
	c.version = rows[0][0].Text
	if err := c.globals.learnScopes(ctx); err != nil {
		return err
	}
	c.recoverLeftovers(ctx)
	if err := c.readSettings(ctx); err != nil {
		return err
	}
	switch locks, known := c.variables["tidb_enable_metadata_lock"]; {
	case c.variables[errorLimit] == "":
		return fmt.Errorf("the server (version %s) is not TiDB; give the address of a tidb-server", c.version)
	case !known:
		return fmt.Errorf("TiDB %s has no metadata locks, which ddlfuzz needs to hold a job; use TiDB 6.5 or later", c.version)
	case locks != "ON":
		return errors.New("the server has metadata locks off, and ddlfuzz needs them to hold a job; run SET GLOBAL tidb_enable_metadata_lock = ON")
	}
	if rows, err = c.harness().Rows(ctx, "SELECT TIDB_VERSION()"); err != nil {
		return err
	}
	c.version = describeVersion(c.version, rows[0][0].Text, c.config.Program)
	if _, err := c.queue.read(ctx); err != nil {
		return fmt.Errorf("ddlfuzz cannot read the DDL queue; its user needs SELECT on the mysql database: %w", err)
	}
	return nil
}

// readSettings takes the global variables as they now are for those that each scenario starts with.
func (c *Cluster) readSettings(ctx context.Context) (err error) {
	if c.variables, err = readVariables(ctx, c.harness()); err != nil {
		return err
	}
	c.errorLimit, _ = strconv.ParseInt(c.variables[errorLimit], 10, 64)
	c.settings = newSettings(c.globals, c.variables)
	return nil
}

// Traits returns what was learnt of the build.
func (c *Cluster) Traits() Traits { return c.traits }

// Disposable reports whether the cluster is thrown away after use.
func (c *Cluster) Disposable() bool { return c.config.Disposable }

// Private reports whether ddlfuzz has started every node, so that nobody else uses the cluster.
func (c *Cluster) Private() bool { return c.config.Disposable || c.config.Processes != nil }

// Broken reports whether a session left a job that would not end, or a node is lost.
func (c *Cluster) Broken() bool {
	return c.broken.Load() || c.monitor != nil && c.monitor.Lost() != nil
}

// Info says what the cluster can do. Its Lanes is 1.
func (c *Cluster) Info() driver.Info {
	abilities := feature.All().
		Without(feature.FlipOwner, feature.Hold, feature.Lag, feature.BeforeImport, feature.Reindex, feature.Vacuum, feature.TwoPhase).
		Minus(feature.NodeFaults()).Minus(c.traits.Lacks).Union(c.config.Abilities)
	if c.config.Resign != nil {
		abilities = abilities.With(feature.FlipOwner)
	}
	if c.config.Processes != nil {
		abilities = abilities.Union(feature.NodeFaults())
	}
	if len(c.nodes) == 1 {
		abilities = abilities.Without(feature.SeveralNodes)
	}
	var withheld feature.Set
	if !c.config.Disruptive {
		withheld = abilities.Intersect(feature.Of(feature.FlipOwner, feature.Settings, feature.UnconfinedSQL))
	}
	return driver.Info{
		Engine:    trace.Engine{Name: "tidb", Version: c.version},
		Abilities: abilities.Minus(withheld), Withheld: withheld, Nodes: len(c.nodes), Lanes: 1,
		Courses: c.traits.Protocol.Courses, Backfills: c.traits.Backfills,
	}
}

// wake makes the scheduler look at the queue now, and not at its next tick a second away.
func (c *Cluster) wake() {
	if c.traits.WakeClause == "" || !c.waking.CompareAndSwap(false, true) {
		return
	}
	c.background.Go(func() {
		defer c.waking.Store(false)
		_ = c.runNoOpJob(c.life) // the tick does the same, only later
	})
}

// runNoOpJob runs a job that changes nothing, and returns when an owner has dealt with it.
func (c *Cluster) runNoOpJob(ctx context.Context) error {
	clause := c.traits.WakeClause
	if clause == "" {
		clause = "COMMENT = ''"
	}
	err := c.harness().Do(ctx, "ALTER TABLE "+c.name+".wakeup "+clause)
	if conn.Refused(err) {
		return nil
	}
	return err
}

// create makes a database. Ctrl-C does not cut that short, or it could appear after the clean-up.
func (c *Cluster) create(database string) error {
	if lost := c.monitor.Lost(); lost != nil {
		return lost
	}
	ctx, cancel := c.monitor.Cleanup(cleanupLimit)
	defer cancel()
	err := c.harness().Do(ctx, "CREATE DATABASE "+database+" CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	if conn.Refused(err) {
		return fmt.Errorf("ddlfuzz's user needs all privileges on the databases `ddlfuzz\\_%%`: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.config.Disposable {
		c.made[database] = true
	}
	return err
}

func (c *Cluster) drop(ctx context.Context, database string) error {
	if c.config.Disposable {
		return nil
	}
	if err := c.harness().Do(ctx, "DROP DATABASE IF EXISTS "+database); err != nil {
		return fmt.Errorf("dropping a database: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.made, database)
	return nil
}

// Close undoes what is left of the cluster's changes. Its sessions must be closed first.
func (c *Cluster) Close() (err error) {
	c.end()
	c.background.Wait()
	if c.cohorts != nil {
		c.cohorts.Wait()
	}
	if !c.config.Disposable {
		ctx, cancel := c.monitor.Cleanup(cleanupLimit)
		defer cancel()
		err = c.cleanUp(ctx)
	}
	c.monitor.Stop()
	for _, n := range c.nodes {
		n.harness.Close()
		n.users.Close()
		n.probes.Close()
	}
	return err
}

// pause waits between two queries to the server.
func pause(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
