package inprocess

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
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
)

const (
	// poll is short, since a move returns when its job is parked and one reading of the queue follows.
	poll       = 2 * time.Millisecond
	probeLimit = 5 * time.Minute
)

// cluster joins the SQL side of package tidb to the failpoints of package park.
type cluster struct {
	plan
	links []*link
	// hooks is nil if jobs are held by metadata-lock gates.
	hooks *park.Hooks
	// shared: scenarios may run side by side.
	shared bool
}

// connect reaches the nodes, finds out which hooks fire, and completes config. Call disconnect even if it fails.
func (c *cluster) connect(ctx context.Context, db TiDB, config tidb.Config) (*tidb.Cluster, error) {
	if err := cmp.Or(validate(db.Nodes), checkLog(db.Log)); err != nil {
		return nil, err
	}
	for i, n := range db.Nodes {
		l, err := connect(ctx, n)
		if err != nil {
			return nil, fmt.Errorf("node n%d: %w", i+1, err)
		}
		c.links = append(c.links, l)
	}
	if err := c.probe(ctx, db.Nodes); err != nil {
		return nil, err
	}
	config.Disruptive, config.Abilities = true, c.abilities
	for _, l := range c.links[:c.nodes] {
		config.Nodes = append(config.Nodes, l.forCluster())
		for _, setting := range db.Globals {
			if _, err := l.db.ExecContext(ctx, "SET GLOBAL "+setting); err != nil && conn.Classify(err) == nil {
				return nil, err
			}
		}
	}
	if c.parks {
		config.Holder, config.Poll = c.newHolder, poll
	} else if config.StuckAfter = 0; db.Nodes[0].Resign != nil {
		config.Resign = c.resign
	}
	return tidb.Connect(ctx, config)
}

// probe builds an index under the hooks, makes the plan, and leaves the hooks that it needs.
func (c *cluster) probe(ctx context.Context, nodes []Node) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	if err := c.install(ctx, c.links); err != nil {
		return err
	}
	name := "ddlfuzz_" + strings.ToLower(rand.Text()[:8])
	err := c.scratch(ctx, name, "CREATE TABLE "+name+".t (a INT)", "INSERT INTO "+name+".t VALUES (1)", "CREATE INDEX i ON "+name+".t (a)")
	if err = errors.Join(err, c.hooks.TakeError()); err != nil {
		return fmt.Errorf("building an index, to see which hooks fire: %w", err)
	}
	c.plan = newPlan(nodes, c.hooks.Missing)
	switch {
	case c.parks && c.nodes == len(nodes):
		return nil
	case c.nodes < len(nodes) && nodes[0].Elect == nil:
		return fmt.Errorf("only one node can be used, and without Elect another might become the owner; give one node. %s", strings.Join(c.notices, ". "))
	}
	err, c.hooks = c.hooks.Close(), nil
	if err == nil && c.parks {
		err = c.install(ctx, c.links[:c.nodes])
	}
	return err
}

func (c *cluster) install(ctx context.Context, links []*link) (err error) {
	nodes := make([]park.Node, len(links))
	for i, l := range links {
		nodes[i] = l.forHooks()
	}
	if c.hooks, err = park.Install(nodes); err != nil {
		return err
	}
	return c.hooks.SelectOwner(ctx)
}

// scratch makes a database, runs the statements, and drops it.
func (c *cluster) scratch(ctx context.Context, database string, statements ...string) error {
	db := c.links[0].db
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
func (c *cluster) resign(context.Context) error {
	first := c.links[0]
	if first.Resign(); first.Elect != nil {
		first.Elect()
	}
	return nil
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

// disconnect removes the hooks, and closes the connections.
func (c *cluster) disconnect() error {
	var errs []error
	if c.hooks != nil {
		errs = append(errs, c.hooks.Close())
	}
	for _, l := range c.links {
		errs = append(errs, l.db.Close())
	}
	return errors.Join(errs...)
}
