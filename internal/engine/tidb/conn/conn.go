// Package conn is a connection to TiDB whose answers are trace results, and a
// pool of them. An SQL error is a result; a Go error is trouble with the connection.
package conn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Conn is one connection. It runs one statement at a time.
type Conn struct {
	// ID is the server's CONNECTION_ID().
	ID       uint64
	raw      *sql.Conn
	pool     *Pool
	epoch    int64
	database string
	dirty    bool
}

// Classify returns the SQL error in an error of the MySQL driver, or nil.
func Classify(err error) *trace.Error {
	var e *mysql.MySQLError
	if !errors.As(err, &e) {
		return nil
	}
	return &trace.Error{Code: trace.Code(e.Number), Message: e.Message}
}

// Refusal is an SQL error where the harness needed success.
type Refusal struct {
	Statement string
	Cause     *trace.Error
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s: %s", r.Statement, r.Cause) }

// Refused reports whether err is a Refusal, with one of the codes if any is given.
func Refused(err error, codes ...trace.Code) bool {
	var r *Refusal
	return errors.As(err, &r) && (len(codes) == 0 || slices.Contains(codes, r.Cause.Code))
}

// Exec runs a statement that returns no rows.
func (c *Conn) Exec(ctx context.Context, statement string) (trace.Result, error) {
	return c.counted(c.raw.ExecContext(ctx, statement))
}

// Query runs a statement that may return rows.
func (c *Conn) Query(ctx context.Context, statement string) (trace.Result, error) {
	return c.collected(c.raw.QueryContext(ctx, statement)) //nolint:rowserrcheck // collected does
}

// Rows runs a statement of the harness, for which an SQL error is a *Refusal.
func (c *Conn) Rows(ctx context.Context, statement string) ([]trace.Row, error) {
	result, err := c.Query(ctx, statement)
	if err == nil && result.Err != nil {
		err = &Refusal{statement, result.Err}
	}
	return result.Rows, err
}

// Do runs statements of the harness in turn, and stops at the first that fails.
func (c *Conn) Do(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Rows(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// MarkDirty marks state that cannot be undone, so that the connection is not used again.
func (c *Conn) MarkDirty() { c.dirty = true }

// Release gives the connection back to its pool. It must not be in a transaction.
func (c *Conn) Release() { c.pool.put(c) }

// Close ends the connection, and with it any transaction.
func (c *Conn) Close() {
	// This is database/sql's one way to keep a connection out of its own pool.
	_ = c.raw.Raw(func(any) error { return driver.ErrBadConn })
	_ = c.raw.Close()
}

// Statement is a prepared statement of the wire protocol.
type Statement struct {
	conn *Conn
	raw  *sql.Stmt
}

// Prepare returns a statement, or the server's refusal.
func (c *Conn) Prepare(ctx context.Context, text string) (*Statement, trace.Result, error) {
	raw, err := c.raw.PrepareContext(ctx, text)
	if err != nil {
		result, err := c.failed(err)
		return nil, result, err
	}
	return &Statement{c, raw}, trace.Result{}, nil
}

// Exec runs a statement that returns no rows.
func (s *Statement) Exec(ctx context.Context, args ...any) (trace.Result, error) {
	return s.conn.counted(s.raw.ExecContext(ctx, args...))
}

// Query runs a statement that returns rows.
func (s *Statement) Query(ctx context.Context, args ...any) (trace.Result, error) {
	return s.conn.collected(s.raw.QueryContext(ctx, args...)) //nolint:rowserrcheck // collected does
}

// Close frees the statement.
func (s *Statement) Close() {
	if s.raw.Close() != nil {
		s.conn.MarkDirty()
	}
}

func (c *Conn) failed(err error) (trace.Result, error) {
	if refusal := Classify(err); refusal != nil {
		// After a panic TiDB sends this error, and may then hang up.
		c.dirty = c.dirty || refusal.Code == trace.Internal
		return trace.Result{Err: refusal}, nil
	}
	c.MarkDirty()
	return trace.Result{}, fmt.Errorf("the connection to TiDB failed: %w", err)
}

func (c *Conn) counted(result sql.Result, err error) (trace.Result, error) {
	if err != nil {
		return c.failed(err)
	}
	affected, err := result.RowsAffected()
	id, _ := result.LastInsertId() // MySQL's protocol always has one
	return trace.Result{Affected: affected, InsertID: id}, err
}

func (c *Conn) collected(rows *sql.Rows, err error) (trace.Result, error) {
	if err != nil {
		return c.failed(err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return c.failed(err)
	}
	values := make([]sql.NullString, len(names))
	into := make([]any, len(names))
	for i := range values {
		into[i] = &values[i]
	}
	var result trace.Result
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return c.failed(err)
		}
		row := make(trace.Row, len(values))
		for i, v := range values {
			row[i] = trace.Cell{Text: v.String, Null: !v.Valid}
		}
		result.Rows = append(result.Rows, row)
	}
	if err := rows.Err(); err != nil {
		return c.failed(err)
	}
	return result, nil
}

// Name quotes any name, reserved or not.
func Name(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
