package tidb

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/cohort"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// lockTTL is a little over the time for which a lock outlives its node.
const lockTTL = 25 * time.Second

func (n *node) state() script.NodeState { return script.NodeState(n.process.Load()) }

func (n *node) up() bool { return n.state() == script.Up }

// places returns, for each node of a scenario with these faults, its place among the cluster's. Gates and ddlfuzz's
// own queries are on the cluster's first, so that one plays the last node that the scenario spares.
func (c *Cluster) places(faults []script.Op) []int {
	places := make([]int, len(c.nodes))
	for i := range places {
		places[i] = i
	}
	if spared, _ := (&script.Script{Ops: faults}).Spared(len(places)); faults != nil {
		places[0], places[spared] = places[spared], places[0]
	}
	return places
}

// singleFaults returns a scenario's node faults, with a crash before each restart of a node that has not crashed.
func singleFaults(s *script.Script) (faults []script.Op) {
	states := script.NodeStates{}
	for _, op := range s.NodeFaults() {
		if op.Verb == script.Restart && states[op.Node] != script.Crashed {
			faults = append(faults, script.Op{Verb: script.Crash, Node: op.Node})
		}
		states.Apply(op)
		faults = append(faults, op)
	}
	return faults
}

// sharedFaults is the cohort.Cluster of a cluster with Processes.
type sharedFaults struct{ *Cluster }

func (c sharedFaults) Prepare(ctx context.Context, faults []script.Op) error {
	states := script.NodeStates{}
	for i, n := range c.nodes {
		if !n.up() {
			states[script.Node(i)] = n.state()
		}
	}
	for _, op := range states.Recovery() {
		if _, err := c.apply(ctx, op.Verb, int(op.Node)); err != nil {
			return err
		}
	}
	if faults == nil {
		return nil
	}
	return c.config.Processes.Elect(ctx, c.places(faults)[0])
}

func (c sharedFaults) Perform(ctx context.Context, faults []script.Op, i int) (string, error) {
	return c.apply(ctx, faults[i].Verb, c.places(faults)[faults[i].Node])
}

func (c sharedFaults) apply(ctx context.Context, fault script.Verb, place int) (string, error) {
	n := c.nodes[place]
	note, err := c.config.Processes.Apply(ctx, fault, place)
	n.process.Store(uint32(c.config.Processes.State(place)))
	if n.state() == script.Crashed {
		n.harness.Invalidate()
		n.users.Invalidate()
	}
	if err != nil {
		if ctx.Err() == nil {
			c.broken.Store(true)
		}
		return "", fmt.Errorf("%s of the node at %s: %w", fault, n.Address, err)
	}
	if n.up() {
		err = c.awaitNewest(ctx, n)
	}
	return note, err
}

// awaitNewest waits until a node that has come up has the schema of the first.
func (c *Cluster) awaitNewest(ctx context.Context, n *node) error {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	newest, err := c.nodes[0].Version(ctx)
	if err == nil {
		err = n.awaitVersion(ctx, newest)
	}
	if err != nil {
		return fmt.Errorf("waiting for the node at %s to load the schema: %w", n.Address, err)
	}
	return nil
}

// join waits for the scenario's turn on a cluster whose nodes may be crashed. On any other it returns nil.
func (c *Cluster) join(ctx context.Context, s *script.Script, alone bool) (*cohort.Member, error) {
	if c.cohorts == nil {
		return nil, nil
	}
	share := c.workers.share(s)
	return c.cohorts.Join(ctx, singleFaults(s), cohort.Load{General: share.generalShare, Reorg: share.reorgShare, Alone: alone})
}

// nodesFor returns the cluster's nodes as a scenario numbers them.
func (c *Cluster) nodesFor(s *script.Script) []*node {
	nodes := slices.Clone(c.nodes)
	for i, place := range c.places(s.NodeFaults()) {
		nodes[i] = c.nodes[place]
	}
	return nodes
}
