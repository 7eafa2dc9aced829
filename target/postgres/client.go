package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

// client is a connection that behaves as one to MySQL would. While a statement
// runs, the fields below backend belong to its goroutine.
type client struct {
	backend
	session *session
	level   ast.Isolation
	// snapshot is set in a transaction at repeatable read.
	snapshot bool
	// pending names the client's prepared transaction, if it has one.
	pending    string
	statements map[string]ast.Statement
}

func (s *session) client(ctx context.Context, name string) (*client, error) {
	if i := slices.IndexFunc(s.clients, func(c *client) bool { return c.name == name }); i >= 0 {
		return s.clients[i], nil
	}
	taken, err := s.lane.take(ctx)
	if err != nil {
		return nil, err
	}
	c := &client{backend: backend{name: name, conn: taken}, session: s, statements: map[string]ast.Statement{}}
	s.clients = append(s.clients, c)
	return c, nil
}

func (s *session) Exec(ctx context.Context, op script.Op) (driver.Reply, error) {
	c, err := s.client(ctx, op.Client)
	if err != nil {
		return driver.Reply{}, err
	}
	if why := c.skipReason(op.SQL); why != "" {
		return driver.Reply{Outcome: trace.Skipped, Note: why}, nil
	}
	s.launch(&c.backend, func(ctx context.Context) (trace.Result, error) { return c.perform(ctx, op.SQL) })
	if err := s.awaitIdle(ctx); err != nil {
		return driver.Reply{}, err
	}
	if c.running {
		return s.blocked(&c.backend), nil
	}
	i := slices.IndexFunc(s.arrivals, func(a trace.Arrival) bool { return a.Client == c.name })
	result := s.arrivals[i].Result
	s.arrivals = slices.Delete(s.arrivals, i, i+1)
	return driver.Reply{Result: &result}, nil
}

func (s *session) endStatement(done outcome) error {
	failure, err := dialect.Outcome(done.err)
	if err != nil {
		return fmt.Errorf("%s: %w", done.of.name, err)
	}
	if failure != nil {
		done.result = trace.Result{Err: failure}
	}
	s.arrivals = append(s.arrivals, trace.Arrival{Client: done.of.name, Result: done.result})
	return nil
}

func (s *session) Interrupt(ctx context.Context, name string) error {
	c, err := s.client(ctx, name)
	if err != nil {
		return err
	}
	return s.signal(ctx, &c.backend, cancelBackend)
}

func (c *client) inTransaction() bool { return c.conn.pg.TxStatus() != 'I' }

// skipReason says why a statement has no meaning in the client's state, or returns "".
func (c *client) skipReason(sql ast.Statement) string {
	switch sql.(type) {
	case *ast.Commit, *ast.Rollback:
		return ""
	case *ast.Vacuum:
		if c.inTransaction() {
			return "VACUUM cannot run in a transaction"
		}
	case *ast.PrepareTxn:
		if !c.inTransaction() {
			return "there is no transaction to prepare"
		}
	}
	if c.pending != "" {
		return "the client's transaction is prepared, and awaits COMMIT or ROLLBACK"
	}
	return ""
}

func (c *client) perform(ctx context.Context, sql ast.Statement) (result trace.Result, err error) {
	switch sql := sql.(type) {
	case *ast.Begin:
		err = c.begin(ctx)
	case *ast.Commit, *ast.Rollback:
		err = c.finish(ctx, sql.String())
	case *ast.PrepareTxn:
		name := c.session.lane.database.Database + "_" + c.conn.pid()
		if err = c.conn.exec(ctx, "PREPARE TRANSACTION "+dialect.Quote(name)); err == nil {
			c.pending = name
		}
	case *ast.SetIsolation:
		c.level = sql.Level
	case *ast.SetVar: // the runner puts the value in each EXECUTE
	case *ast.Vacuum:
		if _, err = c.session.table(sql.Table); err == nil {
			// Truncation would try for seconds to lock the table, without ever being seen blocked.
			err = c.conn.exec(ctx, "VACUUM (TRUNCATE off) "+dialect.Ident(sql.Table))
		}
	case *ast.Prepare:
		delete(c.statements, sql.Name)
		if err = c.session.checkNames(ctx, sql.Body); err == nil {
			c.statements[sql.Name] = sql.Body
		}
	case *ast.Execute:
		return c.execute(ctx, sql)
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Select:
		return c.atomically(ctx, sql, nil)
	default:
		err = fmt.Errorf("a client on PostgreSQL cannot run %s; submit it as a job", sql)
	}
	return result, err
}

func (c *client) begin(ctx context.Context) error {
	if err := c.finish(ctx, "COMMIT"); err != nil {
		return err
	}
	if c.snapshot = c.level == ast.RepeatableRead; c.snapshot {
		return c.conn.exec(ctx, beginSnapshot)
	}
	return c.conn.exec(ctx, "BEGIN")
}

// finish ends the transaction with verb, which is COMMIT or ROLLBACK.
func (c *client) finish(ctx context.Context, verb string) error {
	if c.pending != "" {
		verb += " PREPARED " + dialect.Quote(c.pending)
	} else if !c.inTransaction() {
		return nil
	}
	c.pending, c.snapshot = "", false
	return c.conn.exec(ctx, verb)
}

// reset leaves nothing of the scenario on the client's connection.
func (c *client) reset(ctx context.Context) error {
	if err := c.finish(ctx, "ROLLBACK"); err != nil || len(c.statements) == 0 {
		return err
	}
	clear(c.conn.prepared)
	return c.conn.exec(ctx, "DEALLOCATE ALL")
}

func (c *client) execute(ctx context.Context, sql *ast.Execute) (trace.Result, error) {
	body := c.statements[sql.Name]
	if body == nil {
		return trace.Result{Err: &trace.Error{Code: trace.NotPrepared, Message: sql.Name + " is not prepared"}}, nil
	}
	if _, fits := ast.Bind(body, sql.Args); !fits {
		return trace.Result{Err: &trace.Error{Code: trace.ParamCount, Message: "wrong number of arguments for " + sql.Name}}, nil
	}
	return c.atomically(ctx, body, sql)
}

// atomically runs DML as one MySQL statement: if it fails, only its own work is undone.
func (c *client) atomically(ctx context.Context, sql ast.Statement, call *ast.Execute) (trace.Result, error) {
	begin, keep, undo := "BEGIN", "COMMIT", "ROLLBACK"
	if c.inTransaction() {
		begin, keep, undo = "SAVEPOINT statement", "RELEASE statement", "ROLLBACK TO statement; RELEASE statement"
	}
	for {
		if err := c.conn.exec(ctx, begin); err != nil {
			return trace.Result{}, err
		}
		result, err := c.session.runDML(ctx, c.conn, sql, call)
		failure, trouble := dialect.Outcome(err)
		// After a wait, PostgreSQL looks again only at the rows that it had found. MySQL's
		// statement acts on the table as it is then, and so does one that starts again.
		again := c.waited.Swap(false) && !c.snapshot && failure == nil
		end := undo
		switch {
		case trouble != nil:
			return result, err
		case failure != nil && failure.Code == trace.Deadlock:
			end, c.snapshot = "ROLLBACK", false
		case failure == nil && !again:
			end = keep
		}
		if endErr := c.conn.exec(ctx, end); endErr != nil {
			return result, endErr
		}
		if !again {
			return result, err
		}
	}
}
