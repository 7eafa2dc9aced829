package tidb

import (
	"context"
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// gates hold jobs on an unmodified server. A gate is a transaction that has read a
// table: its metadata lock stops a job on that table after the job's next change.
// Nothing can stop the first change, so a queued job waits behind a blocker, an
// ALTER that changes nothing and is held by the gate.
type gates struct {
	session *Session
	open    map[int64]gate // by table id
}

type gate struct {
	conn *conn.Conn
	// version is the session's newest when the gate was opened. Any later one is held.
	version int64
}

func newGates(s *Session) *gates { return &gates{session: s, open: map[int64]gate{}} }

func (g *gates) Queues(j *Job) bool {
	tables := g.session.tables(j)
	if j.scope.Creates {
		return len(tables) > 0 // then it is refused at once
	}
	if len(tables) == 0 {
		return !j.scope.Unknown && len(j.scope.Changes) > 0 // likewise
	}
	// An open transaction would hold the blocker, and so cost the job the one change that it may make.
	return g.session.occupied(j) || !slices.ContainsFunc(g.session.clients, func(c *client) bool {
		_, locked := c.tables[tables[0].ID]
		return locked
	})
}

func (g *gates) Submit(ctx context.Context, j *Job, queued bool, send func() error) error {
	s := g.session
	tables := s.tables(j)
	if j.scope.Creates || len(tables) == 0 {
		return send()
	}
	for _, t := range tables {
		if _, open := g.open[t.ID]; !open {
			if err := g.renew(ctx, t.ID); err != nil {
				return err
			}
		}
	}
	if queued && !g.hasIdleBlocker(tables[0].ID) {
		statement := "ALTER TABLE " + conn.Name(tables[0].Name.Lower) + " " + g.idleClause(j, tables[0])
		blocker, err := s.dispatch(ctx, s.sender(j), s.tag("blocker"+strconv.Itoa(len(s.sent))), statement, false)
		if err != nil {
			return err
		}
		if err := s.awaitQueued(ctx, blocker); err != nil {
			return err
		}
	}
	return send()
}

// idleClause returns a clause that will change nothing in the table when the jobs ahead of j have ended.
func (g *gates) idleClause(j *Job, t *meta.Table) string {
	if slices.ContainsFunc(g.session.earlierJobs(j), func(earlier *Job) bool { return earlier.raw() && words.Of(earlier.SQL).Has("comment") }) {
		return "ATTRIBUTES = DEFAULT"
	}
	return "COMMENT = " + ast.Quote(t.Comment)
}

// hasIdleBlocker reports whether all that a table has in the queue is the held blocker of a job that never got there.
// A second one would cost the next job the one change that it may make past an open transaction.
func (g *gates) hasIdleBlocker(table int64) (has bool) {
	for _, q := range g.session.rows {
		if !slices.Contains(q.TableIDs, table) {
			continue
		}
		if g.session.jobOf(q) != nil || !g.Holds(q) {
			return false
		}
		has = true
	}
	return has
}

func (g *gates) Holds(q *meta.Job) bool {
	return slices.ContainsFunc(q.TableIDs, func(id int64) bool {
		gate, open := g.open[id]
		return open && gate.version < q.Waits
	})
}

func (g *gates) Move(ctx context.Context, j *Job) (driver.Reply, error) {
	var ids []int64
	for _, q := range g.session.rows {
		if j.Row != nil && (q.ID == j.Row.ID || runsBefore(q, j.Row) && q.Waits != 0) {
			ids = append(ids, q.TableIDs...)
		}
	}
	slices.Sort(ids)
	return driver.Reply{}, g.renew(ctx, slices.Compact(ids)...)
}

// renew opens new gates on the tables, and only then ends the old ones.
func (g *gates) renew(ctx context.Context, ids ...int64) error {
	var old []gate
	defer func() {
		for _, gate := range old {
			gate.end(ctx)
		}
	}()
	for _, id := range ids {
		c, err := g.lock(ctx, g.session.schema.WithID(id))
		if err != nil {
			return err
		}
		if gate, open := g.open[id]; open {
			old = append(old, gate)
			delete(g.open, id)
		}
		if c != nil {
			g.open[id] = gate{c, g.session.version}
		}
	}
	return nil
}

// lock returns a transaction that holds the table's metadata lock, or nil if the table is gone.
func (g *gates) lock(ctx context.Context, t *meta.Table) (*conn.Conn, error) {
	if t == nil {
		return nil, nil
	}
	read := "SELECT 1 FROM " + g.session.qualified(t.Name.Lower) + " LIMIT 0"
	c, err := g.session.cluster.harness().Begin(ctx, "", "BEGIN OPTIMISTIC", read)
	if conn.Refused(err, trace.NoSuchTable) {
		return nil, nil
	}
	return c, err
}

func (g gate) end(ctx context.Context) {
	if g.conn.Do(ctx, "ROLLBACK") != nil {
		g.conn.MarkDirty()
	}
	g.conn.Release()
}

// JobsIdle ends the gates of tables that have no job, and will not get one from a statement that is under way.
func (g *gates) JobsIdle(ctx context.Context) error {
	var needed []int64
	for _, q := range g.session.rows {
		needed = append(needed, q.TableIDs...)
		if j := g.session.jobOf(q); j != nil && j.scope.InTurn {
			for _, t := range g.session.tables(j) {
				needed = append(needed, t.ID)
			}
		}
	}
	for id, gate := range g.open {
		if !slices.Contains(needed, id) {
			gate.end(ctx)
			delete(g.open, id)
		}
	}
	return nil
}

func (g *gates) Release(ctx context.Context) {
	for _, gate := range g.open {
		gate.end(ctx)
	}
	clear(g.open)
}
