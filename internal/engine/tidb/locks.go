package tidb

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

const (
	// The server shows every statement as waiting for the moment in which it takes
	// its locks, so a blocked one is one that it shows so this many times in a row.
	blockedReadings = 6
	readingInterval = 6 * time.Millisecond
	// deadlockGrace is how long statements that can only be waiting for each other get to sort that out.
	deadlockGrace = 3 * time.Second
)

// longestSleep returns how long an optimistic commit that has waited so long may take to
// notice that a lock has gone. It is not woken, but tries again after pauses that double.
func longestSleep(waited time.Duration) time.Duration {
	const first, most = 100 * time.Millisecond, 3 * time.Second
	return min(2*waited+first, most) + first
}

// Exec runs a client's statement until it returns or is blocked.
func (s *Session) Exec(ctx context.Context, op script.Op) (driver.Reply, error) {
	if set, ok := op.SQL.(*ast.SetGlobal); ok {
		return driver.Reply{Result: &trace.Result{}}, s.set(ctx, set)
	}
	if s.hasRaw { // otherwise the row model judges each query
		s.workload.NoteStatement(op.SQL)
	}
	c, err := s.client(ctx, op.Client, op.Node)
	if err != nil {
		return driver.Reply{}, err
	}
	if !c.node.up() {
		return s.execFrozen(c, op), nil
	}
	if s.needsNoAssertions(op.SQL) {
		c.dirty = true
		if err := c.conn.Do(ctx, "SET tidb_txn_assertion_level = OFF"); err != nil {
			return driver.Reply{}, err
		}
	}
	if err := s.run(ctx, c, op.SQL, func() error { return s.await(ctx, c) }); err != nil {
		return driver.Reply{}, err
	}
	if !c.call.returned() {
		return blocked("it waits for a row lock"), nil
	}
	result, err := s.finish(c)
	return driver.Reply{Result: &result}, err
}

// needsNoAssertions reports whether a statement puts off uniqueness checks on a store that then fails an assertion.
func (s *Session) needsNoAssertions(statement ast.Statement) bool {
	_, raw := statement.(*ast.Raw)
	return raw && s.cluster.traits.AssertsBeforeDuplicates && feature.OfStatement(statement).Has(feature.LazyUniqueness)
}

// await waits until c's statement has returned, or is blocked.
func (s *Session) await(ctx context.Context, c *client) error {
	began, asleep := time.Now(), time.Duration(0)
	if c.committing {
		asleep = longestSleep(began.Sub(c.sent))
	}
	for readings := 0; ; {
		idle, waiting := s.mayWaitFor(c)
		if !idle && !waiting || time.Since(began) > statementLimit {
			return c.call.wait(ctx)
		}
		if c.call.within(ctx, readingInterval) {
			return nil
		}
		s.locksStale = true
		if err := s.refreshLocks(ctx); err != nil {
			return err
		}
		if readings++; !c.waiting {
			readings = 0
		}
		if readings >= blockedReadings && (!c.committing || time.Since(began) >= asleep) && (idle || time.Since(began) > deadlockGrace) {
			c.blockedAt = s.releases
			return nil
		}
	}
}

// mayWaitFor reports whether c's statement could be waiting for an idle client, or for a statement or job that waits itself.
func (s *Session) mayWaitFor(c *client) (idle, waiting bool) {
	_, commits := c.statement.(*ast.Commit)
	_, begins := c.statement.(*ast.Begin)
	if !takesLocks(c.statement) && !commits && !begins {
		return false, false
	}
	for _, other := range s.clients {
		switch {
		case other == c:
		case other.call == nil:
			idle = idle || other.locking
		case other.call.returned():
			idle = idle || other.open
		default:
			waiting = true
		}
	}
	return idle, waiting || slices.ContainsFunc(s.jobs, func(j *Job) bool { return j.stalled })
}

// settleClients takes the results that have come, and waits for each statement whose blocker may have gone.
func (s *Session) settleClients(ctx context.Context) ([]trace.Arrival, error) {
	var arrivals []trace.Arrival
	for {
		if i := slices.IndexFunc(s.clients, func(c *client) bool { return c.call != nil && c.call.returned() }); i >= 0 {
			result, err := s.finish(s.clients[i])
			if err != nil {
				return nil, err
			}
			arrivals = append(arrivals, trace.Arrival{Client: s.clients[i].name, Result: result})
			continue
		}
		i := slices.IndexFunc(s.clients, func(c *client) bool { return c.call != nil && c.node.up() && c.blockedAt != s.releases })
		if i < 0 {
			return arrivals, nil
		}
		if err := s.await(ctx, s.clients[i]); err != nil {
			return nil, err
		}
	}
}

// refreshLocks asks each node about the clients' transactions. It is called before
// any job may make a schema version, so a lock that is new was taken at the session's newest.
func (s *Session) refreshLocks(ctx context.Context) error {
	if !s.locksStale {
		return nil
	}
	if err := s.refreshSchema(ctx); err != nil {
		return err
	}
	for i, n := range s.nodes {
		if !n.up() {
			continue
		}
		version := s.version
		if s.lagging(i) {
			loaded, err := n.Version(ctx)
			if err != nil {
				return err
			}
			version = min(version, loaded)
		}
		var ids []string
		for _, c := range s.clients {
			if c.node == n && (c.open || c.call != nil) {
				ids = append(ids, strconv.FormatUint(c.conn.ID, 10))
			}
		}
		var rows []trace.Row
		if len(ids) > 0 {
			var err error
			rows, err = n.harness.Rows(ctx, "SELECT session_id, id, state, related_table_ids FROM information_schema.tidb_trx WHERE session_id IN ("+strings.Join(ids, ", ")+")")
			if err != nil {
				return err
			}
		}
		for _, c := range s.clients {
			if c.node == n {
				c.note(rows, s.schema, version)
			}
		}
	}
	s.locksStale = false
	return nil
}

func (c *client) note(rows []trace.Row, schema meta.Schema, version int64) {
	i := slices.IndexFunc(rows, func(row trace.Row) bool { return row[0].Text == strconv.FormatUint(c.conn.ID, 10) })
	if i < 0 {
		c.txn, c.tables, c.waiting, c.committing = "", nil, false, false
		c.locking = c.locking && c.call != nil
		return
	}
	txn, state, related := rows[i][1].Text, rows[i][2].Text, parseIDs(rows[i][3].Text)
	// A statement that commits by itself shows only as committing.
	c.committing = c.call != nil && state == "Committing"
	c.waiting = c.committing || c.call != nil && state == "LockWaiting"
	tables := make(map[int64]int64, len(related))
	for _, id := range related {
		tables[id] = version
		if taken, ok := c.tables[id]; ok && txn == c.txn {
			tables[id] = taken
		} else if schema.WithID(id) == nil {
			// The table has had a new id since the transaction began. TiDB locks the old one too, for any version.
			tables[id] = 0
		}
	}
	c.txn, c.tables = txn, tables
}

// metadataLockHolder returns a client whose transaction uses an older schema than q waits for, or nil.
func (s *Session) metadataLockHolder(q *meta.Job) *client {
	for _, c := range s.clients {
		for _, id := range q.TableIDs {
			if taken, ok := c.tables[id]; ok && taken < q.Waits && c.node.up() {
				return c
			}
		}
	}
	return nil
}

// lockersOf returns the clients that may hold row locks in q's tables.
func (s *Session) lockersOf(q *meta.Job) []*client {
	var lockers []*client
	tables := s.withRelatives(q.TableIDs)
	for _, c := range s.clients {
		if (c.locking || c.call != nil) && slices.ContainsFunc(tables, func(id int64) bool { _, ok := c.tables[id]; return ok }) {
			lockers = append(lockers, c)
		}
	}
	return lockers
}

// withRelatives adds the tables that a chain of foreign keys joins to these. A write to one can lock rows in another, and take no metadata lock there.
func (s *Session) withRelatives(ids []int64) []int64 {
	ids = slices.Clone(ids)
	for known := 0; known < len(ids); {
		known = len(ids)
		for i := range s.schema {
			child := &s.schema[i]
			for _, key := range child.ForeignKeys {
				if parent := s.schema.Named(key.Parent.Lower); parent != nil && slices.Contains(ids, child.ID) != slices.Contains(ids, parent.ID) {
					ids = append(ids, child.ID, parent.ID)
				}
			}
		}
	}
	return ids
}
