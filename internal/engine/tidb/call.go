package tidb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// call is a statement that runs in the background. Its result is set once done is closed.
type call struct {
	done   chan struct{}
	result trace.Result
	err    error
}

func newCall(run func() (trace.Result, error)) *call {
	c := &call{done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.result, c.err = run()
	}()
	return c
}

func (c *call) returned() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// within reports whether the call returns within d.
func (c *call) within(ctx context.Context, d time.Duration) bool {
	select {
	case <-c.done:
	case <-ctx.Done():
	case <-time.After(d):
	}
	return c.returned()
}

func (c *call) wait(ctx context.Context) error {
	if c.within(ctx, statementLimit) {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return fmt.Errorf("a statement has not returned after %s, though no client holds a lock", statementLimit)
}

// mayHavePanicked reports whether a statement ended as it would after a panic. Its connection
// is then not used again, or the log's entry would point at the next session as well.
func mayHavePanicked(result trace.Result, err error) bool {
	return err != nil || result.Err != nil && result.Err.Code == trace.Internal
}

// submission is a DDL statement that has been sent.
type submission struct {
	*call
	node *node
	conn *conn.Conn // nil once released
	tag  string
	// connID is the connection's id, or 0 once other sessions may use it.
	connID uint64
	// id is that of its job, once seen in the queue.
	id int64
	// dirty: the connection may have state left by a kill or by raw SQL.
	dirty bool
	// over: it had returned before the queue was last read.
	over bool
	// cutOff: its node crashed before it returned.
	cutOff bool
}

// unheard reports whether nobody will be told how the statement ends, or not for now.
func (sub *submission) unheard() bool { return sub.cutOff || !sub.node.up() && !sub.over }

// dispatch sends a DDL statement on a connection of its own. Only one that may reorganize reads the settings.
func (s *Session) dispatch(ctx context.Context, on script.Node, tag, statement string, reorganizes bool) (*submission, error) {
	n := s.nodes[on]
	c, err := n.users.Get(ctx, s.database)
	if err != nil {
		return nil, err
	}
	if reorganizes {
		if err := s.cluster.settings.copyTo(ctx, c); err != nil {
			c.Close()
			return nil, fmt.Errorf("giving a job its settings: %w", err)
		}
	}
	assignments, statement := words.JobVariables(&ast.Raw{Text: statement})
	if err := setVariables(ctx, c, assignments); err != nil {
		c.Close()
		return nil, err
	}
	sub := &submission{node: n, conn: c, tag: tag, connID: c.ID}
	sub.call = newCall(func() (trace.Result, error) { return c.Exec(s.life, tag+" "+statement) })
	s.sent, s.jobsStale = append(s.sent, sub), true
	return sub, nil
}

// setVariables gives a job's connection its own variables, if any. No other statement gets that connection.
func setVariables(ctx context.Context, c *conn.Conn, assignments string) error {
	if assignments == "" {
		return nil
	}
	c.MarkDirty()
	if err := c.Do(ctx, "SET "+assignments); err != nil {
		return fmt.Errorf("giving a job its variables: %w", err)
	}
	return nil
}

// awaitQueued waits until the statement's job is in the queue, or it has returned.
func (s *Session) awaitQueued(ctx context.Context, sub *submission) error {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	for sub.id == 0 && !sub.within(ctx, time.Millisecond) {
		if err := s.poll(ctx); err != nil {
			return fmt.Errorf("waiting for a job to enter the queue: %w", err)
		}
	}
	return nil
}

// errorHidden reports whether the statement has returned 8028, which TiDB gives in
// place of the real error if any schema, in any database, has changed meanwhile.
func (sub *submission) errorHidden() bool {
	return sub.returned() && sub.err == nil && sub.result.Err != nil && sub.result.Err.Code == trace.SchemaChanged
}

func (s *Session) kill(ctx context.Context, sub *submission) error {
	if sub.returned() {
		return nil
	}
	sub.dirty = true
	return sub.node.kill(ctx, sub.conn)
}

// release gives the connection back. The statement has returned, or its context has ended.
func (sub *submission) release() {
	<-sub.done
	if sub.conn == nil {
		return
	}
	if sub.dirty || mayHavePanicked(sub.result, sub.err) {
		sub.conn.MarkDirty()
	} else {
		sub.connID = 0
	}
	sub.conn.Release()
	sub.conn = nil
}

// poll reads the session's rows of the queue.
func (s *Session) poll(ctx context.Context) error {
	for _, sub := range s.sent {
		sub.over = sub.returned()
	}
	all, err := s.cluster.queue.read(ctx)
	if err != nil {
		return err
	}
	before := s.rows
	s.rows = nil
	for _, q := range all {
		if s.owns(q) {
			s.rows = append(s.rows, q)
			if q.Waits > s.version {
				s.version, s.schemaStale = q.Waits, true
			}
		}
	}
	// A scheduler that hands out a worker for each step looks at the queue after each, unasked.
	for _, q := range before {
		if !s.cluster.traits.OnlyFastBuildsCount && !slices.ContainsFunc(s.rows, func(r *meta.Job) bool { return r.ID == q.ID }) {
			s.needsWake = true
		}
	}
	for _, sub := range s.sent {
		if q := s.row(sub.tag); q != nil {
			sub.id = q.ID
		} else if sub.over {
			sub.release()
		}
	}
	return nil
}

func (s *Session) row(tag string) *meta.Job {
	for _, q := range s.rows {
		if strings.Contains(q.Query, tag) {
			return q
		}
	}
	return nil
}

// stopwatch measures a wait in time and in answers from the server, so that it stretches when the server is slow.
type stopwatch struct {
	since time.Time
	polls int
}

func newStopwatch() stopwatch { return stopwatch{since: time.Now()} }

func (c stopwatch) past(d time.Duration) bool {
	return time.Since(c.since) >= d && time.Duration(c.polls)*maxPollInterval >= d
}
