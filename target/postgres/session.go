package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

// session is one run of one scenario.
type session struct {
	lane    *lane
	release func() error
	// tables never changes after the setup: no job here touches a column.
	tables   map[string]*ast.CreateTable
	tableIDs map[string]int64
	jobs     []*job
	clients  []*client

	// life ends the statements that run in the background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	outcomes   chan outcome
	// idle is set while nothing can have moved since the last awaitIdle.
	idle bool

	// What the next Settle reports.
	arrivals      []trace.Arrival
	schemaChanged bool
}

func openSession(ctx context.Context, l *lane, release func() error) (*session, error) {
	if err := l.prepare(ctx); err != nil {
		return nil, err
	}
	s := &session{lane: l, release: release, tables: map[string]*ast.CreateTable{}, tableIDs: map[string]int64{}, outcomes: make(chan outcome)}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

func (s *session) table(name string) (*ast.CreateTable, error) {
	if table := s.tables[name]; table != nil {
		return table, nil
	}
	return nil, dialect.NoSuchTable(name)
}

func (s *session) Setup(ctx context.Context, sql ast.Statement) (result trace.Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	switch {
	case ast.IsDDL(sql):
		err = s.define(ctx, sql)
	case ast.IsWrite(sql):
		c := &client{backend: backend{conn: s.lane.control}, session: s}
		result, err = c.atomically(ctx, sql, nil)
	default:
		return result, fmt.Errorf("a setup on PostgreSQL makes tables, indexes and rows, which %s does not", sql)
	}
	result.Err, err = dialect.Outcome(err)
	return result, err
}

func (s *session) define(ctx context.Context, sql ast.Statement) error {
	s.schemaChanged = true
	var text string
	var err error
	table, creates := sql.(*ast.CreateTable)
	if creates {
		text, err = dialect.CreateTable(table)
	} else {
		text, err = s.change(ctx, sql)
	}
	if err == nil {
		err = s.lane.control.exec(ctx, text)
	}
	if err == nil && creates {
		s.tables[table.Table], s.tableIDs[table.Table] = table, int64(len(s.tables)+1)
	}
	return err
}

func (s *session) Settle(ctx context.Context) (trace.Update, error) {
	if !s.idle {
		if err := s.awaitIdle(ctx); err != nil {
			return trace.Update{}, err
		}
	}
	update := trace.Update{Arrivals: s.arrivals}
	for _, j := range s.jobs {
		if err := s.nextPhase(ctx, j); err != nil {
			return update, err
		}
		if j.changed {
			update.Jobs, j.changed = append(update.Jobs, j.state), false
		}
	}
	if s.schemaChanged || len(update.Jobs) > 0 {
		all, err := readIndexes(ctx, s.lane.control)
		if err != nil {
			return update, err
		}
		update.Catalog = s.catalog(all)
	}
	s.arrivals, s.schemaChanged = nil, false
	return update, nil
}

func (s *session) Crash(ctx context.Context) *trace.Crash {
	if s.lane.cluster == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	// A running statement's connection is not ours to look at; awaitIdle would have taken its error.
	broken := s.lane.control.exec(ctx, "SELECT") != nil ||
		slices.ContainsFunc(s.backends(), func(a *backend) bool { return a.conn != nil && !a.running && a.conn.pg.IsClosed() })
	return s.lane.cluster.Crash(broken || s.lane.lost.Swap(false))
}

func (s *session) Close() error {
	s.end()
	s.background.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), statementLimit)
	defer cancel()
	// After a scenario that was cut short, a new database is the sure way to a clean state.
	reusable := !s.lane.control.pg.IsClosed()
	for _, j := range s.jobs {
		reusable = s.openGates(ctx, j, len(j.waits)) == nil && reusable
	}
	for _, c := range s.clients {
		reusable = reusable && !c.running && c.reset(ctx) == nil
	}
	for _, a := range s.backends() {
		if a.conn != nil {
			reusable = s.lane.put(ctx, a.conn) == nil && reusable && !a.running
		}
	}
	var err error
	if !reusable {
		err = s.lane.dropDatabase()
	}
	return errors.Join(err, s.release())
}
