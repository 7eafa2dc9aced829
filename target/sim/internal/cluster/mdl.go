package cluster

import (
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// metadataLock pins the definition that a transaction first used a table under.
type metadataLock struct {
	table *meta.Table
	// loaded is how much of the log the node had read then. A later version waits for the lock.
	loaded int
}

// lockTable returns the transaction's definition of a table: its node's newest at the first use.
func (c *Cluster) lockTable(cl *client, name string) (*meta.Table, error) {
	for _, l := range cl.locks {
		if l.table.Name == name {
			return l.table, nil
		}
	}
	n := &c.nodes[cl.node]
	old, t := cl.schema.Table(name), n.schema.Table(name)
	if old == nil || t == nil || t.State != meta.Public {
		return nil, sqlerr.NoTable(name)
	}
	if old != t && !cl.readCommitted {
		var err error
		if t, err = c.atSnapshot(old, t); err != nil {
			return nil, err
		}
	}
	cl.locks = append(cl.locks, metadataLock{t, n.loaded})
	return t, nil
}

// atSnapshot fits a definition to a snapshot that was taken under an older one:
// newer indexes are written and not read, and a rewritten column cannot be used.
func (c *Cluster) atSnapshot(old, t *meta.Table) (*meta.Table, error) {
	for _, column := range t.PublicColumns() {
		for _, was := range old.PublicColumns() {
			if was.ID != column.ID && (was.Name == column.Name || old.ID == t.ID && was.Lineage == column.Lineage) {
				return nil, sqlerr.New(trace.SchemaChanged, "public column %s has changed", column.Name)
			}
		}
	}
	t = t.Clone()
	for i := range t.Indexes {
		x := &t.Indexes[i]
		was := old.Index(x.Name)
		complete := was != nil && was.ID == x.ID && (was.State == meta.Public || c.defects.Has(defect.NewIndexOldSnapshot))
		if x.State == meta.Public && !x.Clustered && !complete {
			x.State = meta.WriteReorg
		}
	}
	return t, nil
}
