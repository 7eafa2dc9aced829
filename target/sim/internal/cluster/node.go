package cluster

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/ddl"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
)

// version is a committed change of the schema. Its number was taken before the
// commit, so a late commit puts a lower number after a higher one.
type version struct {
	ddl.Diff
	number int
}

// node is one server.
type node struct {
	schema meta.Schema
	// loaded is how much of the log the node has read, and synced how much it has told the owner of.
	loaded, synced int
	newest         int // the highest version number loaded
	lagging        bool
	state          script.NodeState
	// held is the step that this node ran as the owner, and has not committed.
	held *pending
	// reorgs holds the jobs whose backfill the node was running when it stopped being the owner.
	reorgs []*job
}

// publish commits a version, and lets each node that is not lagging load it.
func (c *Cluster) publish(v version) {
	c.log = append(c.log, v)
	c.schema, c.catalog, c.reported = c.schema.With(v.OldID, v.Table), nil, false
	for i := range c.nodes {
		c.load(&c.nodes[i])
	}
}

func (c *Cluster) wouldBeMissed(d ddl.Diff) bool {
	return d.Abrupt && slices.ContainsFunc(c.nodes, func(n node) bool { return n.lagging })
}

func (c *Cluster) load(n *node) {
	for ; !n.lagging && n.state == script.Up && n.loaded < len(c.log); n.loaded++ {
		v := c.log[n.loaded]
		late := v.number < n.newest
		if !late || !c.defects.Has(defect.VersionHoleSkipped) {
			n.schema = n.schema.With(v.OldID, v.Table)
		}
		if !late || !c.defects.Has(defect.VersionNotSynced) {
			n.synced = n.loaded + 1
		}
		n.newest = max(n.newest, v.number)
	}
}

// awaitSync says what keeps a job's last version from having reached everyone.
// It gives Ran if nothing does.
func (c *Cluster) awaitSync(j *job) driver.Reply {
	if j.published == 0 {
		return driver.Reply{}
	}
	table := c.log[j.published-1].OldID
	for _, cl := range c.clients {
		if slices.ContainsFunc(cl.locks, func(l metadataLock) bool { return l.table.ID == table && l.loaded < j.published }) &&
			c.isUp(cl.node) && !c.defects.Has(defect.MetadataLockIgnored) {
			return blocked(cl.name + " holds the metadata lock")
		}
	}
	reply := driver.Reply{}
	for i, n := range c.nodes {
		switch {
		case n.synced >= j.published, n.state != script.Up && !n.lagging:
		case !n.lagging:
			reply = driver.Reply{Outcome: trace.Stuck, Note: "the owner waits for a version that " + script.Node(i).String() + " never reports"}
		case !c.defects.Has(defect.LaggingNodeIgnored):
			return blocked(script.Node(i).String() + " is lagging")
		}
	}
	return reply
}

func blocked(why string) driver.Reply { return driver.Reply{Outcome: trace.Blocked, Note: why} }
