package tidb

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/probe"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Observe reads every table and public index on each node that is up.
func (s *Session) Observe(ctx context.Context) ([]trace.View, error) {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	recent := s.recent()
	var views []trace.View
	for i, n := range s.nodes {
		if !n.up() {
			continue
		}
		view, err := s.observeNode(ctx, n)
		if err != nil {
			return nil, err
		}
		view.Node = script.Node(i)
		views = append(views, view)
	}
	s.workload.Checked()
	if len(s.nodes) == 1 {
		for i, t := range views[0].Tables {
			recent.keep(views[0].Catalog.Tables[i].ID, trace.TableView{Name: t.Name, Scan: t.Scan})
		}
	}
	return views, nil
}

func (s *Session) observeNode(ctx context.Context, n *node) (trace.View, error) {
	stalled := slices.ContainsFunc(s.jobs, func(j *Job) bool { return j.stalled })
	// A job that is stalled on a row lock can make one change before it is held again.
	for range len(s.jobs) + 1 {
		schema, err := s.readSchema(ctx, n)
		if err != nil {
			return trace.View{}, err
		}
		view := trace.View{Catalog: schema.Catalog()}
		if view.Tables, err = s.observeTables(ctx, n, schema); err != nil || !stalled {
			return view, err
		}
		if after, err := s.readSchema(ctx, n); err != nil || reflect.DeepEqual(after, schema) {
			return view, err
		}
	}
	return trace.View{}, errors.New("the schema kept changing during a check")
}

func (s *Session) observeTables(ctx context.Context, n *node, schema meta.Schema) ([]trace.TableView, error) {
	c, err := n.harness.Get(ctx, s.database)
	if err != nil {
		return nil, err
	}
	views, err := s.readTables(ctx, c, schema)
	if err != nil {
		c.MarkDirty()
		s.lost = append(s.lost, c.ID)
	}
	c.Release()
	return views, err
}

func (s *Session) readTables(ctx context.Context, c *conn.Conn, schema meta.Schema) (views []trace.TableView, err error) {
	if err := c.Do(ctx, "BEGIN OPTIMISTIC"); err != nil {
		return nil, err
	}
	views = make([]trace.TableView, len(schema))
	for i := range schema {
		if views[i], err = s.workload.Table(ctx, c, &schema[i]); err != nil {
			return nil, err
		}
	}
	if err := s.workload.AskAgain(ctx, c, schema, views); err != nil {
		return nil, err
	}
	if err := c.Do(ctx, "ROLLBACK"); err != nil {
		return nil, err
	}
	// The checker takes snapshots of its own, so a write that lands meanwhile could mislead it.
	writing := slices.ContainsFunc(s.clients, func(c *client) bool { return c.call != nil })
	for i := range schema {
		if !writing {
			if views[i].Audit, err = probe.Audit(ctx, c, &schema[i]); err != nil {
				return nil, err
			}
		}
		if views[i].Create, err = s.definition(ctx, c, views[i].Name); err != nil {
			return nil, err
		}
	}
	return views, nil
}
