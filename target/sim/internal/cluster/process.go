package cluster

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// nodeFault crashes, restarts, freezes or thaws a node. Its leases end at once, so no job waits for it.
func (c *Cluster) nodeFault(op script.Op) {
	n := &c.nodes[op.Node]
	if op.Verb != script.Thaw && c.owner == int(op.Node) {
		c.elect()
	}
	if op.Verb.EndsClients() {
		n.held, n.reorgs = nil, nil
		c.cutOff(op.Node)
	}
	if op.Verb == script.Thaw && n.loaded < len(c.log) && !c.defects.Has(defect.ThawedNodeCommits) {
		c.expire(op.Node)
	}
	n.state, _ = n.state.After(op.Verb)
	c.load(n)
}

// elect makes the first other node that is up the owner. If there is none, the owner stays.
func (c *Cluster) elect() {
	old := &c.nodes[c.owner]
	for i := range slices.Backward(c.nodes) {
		if &c.nodes[i] != old && c.nodes[i].state == script.Up {
			c.owner = i
		}
	}
	for _, j := range c.jobs {
		if record := j.record.Clone(); !j.ended && record.LoseOwner(c.defects) {
			j.record, old.reorgs = record, append(old.reorgs, j)
		}
	}
}

func (c *Cluster) cutOff(node script.Node) {
	for _, cl := range c.clients {
		if cl.node != node {
			continue
		}
		if cl.waiting != nil || cl.unread != nil {
			c.arrivals = append(c.arrivals, trace.Arrival{Client: cl.name, Result: trace.Lost()})
		}
		cl.unread = nil
		cl.end()
	}
}

// expire dooms the transactions of a node that has missed a version. An autocommit statement starts again.
func (c *Cluster) expire(node script.Node) {
	for _, cl := range c.clients {
		switch {
		case cl.node != node || cl.txn == nil:
		case cl.autocommit:
			cl.unread = cl.waiting
			cl.end()
		default:
			cl.expired = true
		}
	}
}

func errExpired() error {
	return sqlerr.New(trace.SchemaChanged, "Information schema is changed during the execution of the statement")
}

// readQueued runs the statements that were sent to nodes while they were frozen.
func (c *Cluster) readQueued() error {
	for _, cl := range c.clients {
		s := cl.unread
		if s == nil || !c.isUp(cl.node) {
			continue
		}
		cl.unread = nil
		reply, err := c.attempt(cl, s)
		if err != nil {
			return err
		}
		if reply.Result != nil {
			c.arrivals = append(c.arrivals, trace.Arrival{Client: cl.name, Result: *reply.Result})
		}
	}
	return nil
}

func (c *Cluster) isUp(node script.Node) bool { return c.nodes[node].state == script.Up }
