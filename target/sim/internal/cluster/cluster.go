// Package cluster is the simulated servers: nodes that cache the schema, the job
// queue and its owner, and clients. A Cluster is one run of one scenario.
package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/ddl"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/dml"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/rows"
)

// Cluster implements driver.Session. Nothing in it runs unless it is called.
type Cluster struct {
	script   *script.Script
	defects  defect.Set
	settings ddl.Settings
	store    kv.Store

	// schema is the newest schema, and log the versions that made it, in the order of their commits.
	schema      meta.Schema
	log         []version
	lastVersion int
	lastTableID int64
	lastRowID   int64
	statements  int

	// rewrites holds the commits into tables that have had a column rewritten.
	rewrites []write

	nodes   []node
	owner   int
	jobs    []*job
	clients []*client
	byName  map[string]*client
	setup   client

	arrivals []trace.Arrival
	// catalog describes schema, or is nil if that has changed.
	catalog  *trace.Catalog
	reported bool
}

// New returns an empty cluster for a scenario. It has two nodes, and more if the scenario names them.
func New(s *script.Script, defects defect.Set) *Cluster {
	nodes := 2
	for i := range s.Ops {
		nodes = max(nodes, int(s.Ops[i].Node)+1)
	}
	if _, spared := s.Spared(nodes); !spared {
		nodes++
	}
	return &Cluster{
		script: s, defects: defects, nodes: make([]node, nodes), reported: true, lastTableID: 100,
		settings: ddl.Settings{FastReorg: true, BatchSize: 256},
		byName:   map[string]*client{},
		log:      make([]version, 0, 16),
	}
}

// Settle lets blocked statements and then blocked jobs go on, and reports what changed.
func (c *Cluster) Settle(context.Context) (trace.Update, error) {
	if err := cmp.Or(c.readQueued(), c.wakeClients()); err != nil {
		return trace.Update{}, err
	}
	for _, j := range c.jobs {
		if j.owed && c.nodes[c.owner].held == nil {
			if _, err := c.step(j); err != nil {
				return trace.Update{}, err
			}
		}
	}
	update := trace.Update{Arrivals: c.arrivals}
	for _, j := range c.jobs {
		if j.changed {
			update.Jobs, j.changed = append(update.Jobs, j.state()), false
		}
	}
	if update.Jobs != nil || !c.reported {
		if c.catalog == nil {
			c.catalog = describe(c.schema)
		}
		update.Catalog = c.catalog
	}
	c.arrivals, c.reported = nil, true
	return update, nil
}

func describe(s meta.Schema) *trace.Catalog {
	catalog := &trace.Catalog{Tables: make([]trace.Table, 0, len(s))}
	for _, t := range s {
		if t.State == meta.Public {
			catalog.Tables = append(catalog.Tables, t.Describe())
		}
	}
	return catalog
}

// Observe reads each table as each node that is up knows it.
func (c *Cluster) Observe(context.Context) ([]trace.View, error) {
	views := make([]trace.View, len(c.nodes))
	txn := c.store.Begin("a check", false)
	for i, n := range c.nodes {
		if i > 0 && slices.Equal(n.schema, c.nodes[0].schema) {
			views[i] = views[0]
		} else {
			views[i].Catalog = *describe(n.schema)
			for _, t := range n.schema {
				if t.State == meta.Public {
					views[i].Tables = append(views[i].Tables, dml.Observe(rows.Access{Txn: txn, Table: t}))
				}
			}
		}
		views[i].Node = script.Node(i)
	}
	return slices.DeleteFunc(views, func(v trace.View) bool { return !c.isUp(v.Node) }), nil
}

// Crash returns nil: no defect brings a simulated server down.
func (*Cluster) Crash(context.Context) *trace.Crash { return nil }

// Inspector is nil: all of the simulator's SQL is modelled.
func (*Cluster) Inspector() driver.Inspector { return nil }

// Close has nothing to release.
func (*Cluster) Close() error { return nil }
