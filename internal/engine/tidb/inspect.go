package tidb

import (
	"context"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/rebuild"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
)

// Scan reads the catalog, and the rows and definitions of some tables.
func (s *Session) Scan(ctx context.Context, what driver.Scan) (view trace.View, err error) {
	err = s.inspect(ctx, "", func(ctx context.Context, c *conn.Conn) error {
		view.Catalog = s.schema.Catalog()
		for i := range view.Catalog.Tables {
			if t := &view.Catalog.Tables[i]; what.Table == nil || what.Table(t.Name) {
				seen, err := s.scanTable(ctx, c, t, what.ByPartition)
				if err != nil {
					return err
				}
				view.Tables = append(view.Tables, seen)
			}
		}
		return nil
	})
	return view, err
}

// Rebuild copies tables through their definitions, and compares each with its copy.
func (s *Session) Rebuild(ctx context.Context, what driver.Rebuild) (rebuilt *trace.Rebuild, err error) {
	// The blocker of a job that was refused at once is still held, and a copy that refers to its table would wait for it.
	s.holder.Release(ctx)
	err = s.inspect(ctx, s.database, func(ctx context.Context, c *conn.Conn) error {
		c.MarkDirty()
		s.lost, s.commits = append(s.lost, c.ID), s.commits+1
		schema := slices.Clone(s.schema)
		for i := range schema {
			// A parent in another database is not the scenario's to read or to empty.
			schema[i].ForeignKeys = slices.DeleteFunc(slices.Clone(schema[i].ForeignKeys), func(k meta.ForeignKey) bool { return k.ParentSchema.Lower != s.database })
		}
		rebuilt, err = rebuild.Tables(ctx, c, schema.Catalog(), what)
		return err
	})
	return rebuilt, err
}

// inspect lends a connection to the first node, once s.schema is current.
func (s *Session) inspect(ctx context.Context, database string, read func(context.Context, *conn.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	if err := s.refreshSchema(ctx); err != nil {
		return err
	}
	c, err := s.cluster.harness().Get(ctx, database)
	if err != nil {
		return err
	}
	defer c.Release()
	if err = read(ctx, c); err != nil {
		c.MarkDirty()
		s.lost = append(s.lost, c.ID)
	}
	return err
}

func (s *Session) scanTable(ctx context.Context, c *conn.Conn, t *trace.Table, byPartition bool) (view trace.TableView, err error) {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = conn.Name(column.Name)
	}
	read := func(partition string) (trace.Result, error) {
		return c.Query(ctx, "SELECT "+strings.Join(names, ", ")+" FROM "+s.qualified(t.Name)+partition+" USE INDEX ()")
	}
	recent := s.recent()
	view, known := recent.tables[t.ID]
	if !known {
		view.Name = t.Name
		if view.Scan, err = read(""); err != nil {
			return view, err
		}
	}
	for i := len(view.Partitions); byPartition && i < len(t.Partitions); i++ {
		rows, err := read(" PARTITION (" + conn.Name(t.Partitions[i].Name) + ")")
		if err != nil {
			return view, err
		}
		view.Partitions = append(view.Partitions, rows)
	}
	if recent.keep(t.ID, view); !byPartition {
		view.Partitions = nil
	}
	view.Create, err = s.definition(ctx, c, t.Name)
	return view, err
}

// definition returns SHOW CREATE TABLE. It is never reused: a node's copy of a table can go wrong while the stored metadata stays the same.
func (s *Session) definition(ctx context.Context, c *conn.Conn, table string) (string, error) {
	result, err := c.Query(ctx, "SHOW CREATE TABLE "+s.qualified(table))
	if len(result.Rows) != 1 {
		return "", err
	}
	return result.Rows[0][1].Text, err
}

// qualified names a table for a connection that has any default database.
func (s *Session) qualified(table string) string { return s.database + "." + conn.Name(table) }
