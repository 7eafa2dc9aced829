package cluster

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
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
		known := slices.ContainsFunc(old.PublicColumns(), func(was *meta.Column) bool { return was.ID == column.ID })
		replaced := slices.ContainsFunc(old.PublicColumns(), func(was *meta.Column) bool { return was.Name == column.Name && was.ID != column.ID })
		// It may have been renamed, or added, as well as rewritten.
		rewritten := !known && old.ID == t.ID && column.ID != column.OriginalID && !c.defects.Has(defect.RenamedColumnOldSnapshot)
		if replaced || rewritten {
			return nil, errColumnChanged(column)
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

// planOn returns the definition that a statement may use. One that may read the
// newest rows has no use of an index that its node no longer knows as public.
func (c *Cluster) planOn(cl *client, s ast.Statement) (*meta.Table, error) {
	t, err := c.lockTable(cl, ast.Table(s))
	if read, ok := s.(*ast.Select); err != nil || ok && !read.ForUpdate && cl.isolation != ast.ReadCommitted {
		return t, err
	}
	newest := c.nodes[cl.node].schema.TableByID(t.ID)
	if newest == t {
		return t, nil
	}
	t = t.Clone()
	for i := range t.Indexes {
		x := &t.Indexes[i]
		public := newest != nil && newest.IndexByID(x.ID) != nil && newest.IndexByID(x.ID).State == meta.Public
		x.Invisible = x.Invisible || !public && !x.Clustered
	}
	return t, nil
}

func errColumnChanged(c *meta.Column) error {
	return sqlerr.New(trace.SchemaChanged, "public column %s has changed", c.Name)
}

// write is a commit under one definition of a table.
type write struct {
	table *meta.Table
	at    kv.Time
}

func (c *Cluster) noteWrites(cl *client) {
	for _, l := range cl.locks {
		if slices.ContainsFunc(l.table.Columns, func(c meta.Column) bool { return c.State == meta.Public && c.ID != c.OriginalID }) {
			c.rewrites = append(c.rewrites, write{l.table, c.store.Now()})
		}
	}
}

// checkOldColumns refuses a statement that would see writes which no longer keep up one of its public columns.
func (c *Cluster) checkOldColumns(t *meta.Table, readAt kv.Time) error {
	for _, w := range c.rewrites {
		if w.table.ID != t.ID || w.at > readAt || c.defects.Has(defect.OldColumnAbandoned) {
			continue
		}
		for _, changing := range t.Columns {
			if changing.Source != 0 && w.table.ColumnByID(changing.Source) == nil && w.table.ColumnByID(changing.ID) != nil {
				return errColumnChanged(t.ColumnByID(changing.Source))
			}
		}
	}
	return nil
}
