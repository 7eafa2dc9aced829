package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

const (
	connectTimeout = 20 * time.Second
	// statementLimit bounds each wait on a server that should answer at once.
	statementLimit = time.Minute
)

// conn is one backend. One goroutine uses it at a time.
type conn struct {
	pg *pgconn.PgConn
	// prepared gives the name of each statement that has been prepared.
	prepared map[string]string
	// expectAnswer, if set, is called before each statement, and what it returns after it.
	expectAnswer func() (done func())
}

func connect(ctx context.Context, config *pgconn.Config) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connecting to PostgreSQL: %w", withoutUser{err, config.User})
	}
	return &conn{pg: pg, prepared: map[string]string{}}, nil
}

// withoutUser is an error whose text lacks a user's name that is no plain word. After a slip of the hand, that holds the password.
type withoutUser struct {
	error
	user string
}

var plainName = regexp.MustCompile(`^[\w-]*$`)

func (e withoutUser) Unwrap() error { return e.error }

func (e withoutUser) Error() string {
	if plainName.MatchString(e.user) {
		return e.error.Error()
	}
	return strings.ReplaceAll(e.error.Error(), e.user, "USER")
}

func (c *conn) pid() string { return strconv.FormatUint(uint64(c.pg.PID()), 10) }

// exec runs one statement or several.
func (c *conn) exec(ctx context.Context, sql string) error {
	_, err := c.rows(ctx, sql)
	return err
}

// rows runs one statement or several, and returns the rows of the last.
func (c *conn) rows(ctx context.Context, sql string) ([]trace.Row, error) {
	if c.expectAnswer != nil {
		defer c.expectAnswer()()
	}
	results, err := c.pg.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	return cells(results[len(results)-1]), nil
}

// run runs one statement. With keep set it is prepared once, and its plan is used again.
func (c *conn) run(ctx context.Context, q dialect.Query, keep bool) (trace.Result, error) {
	if c.expectAnswer != nil {
		defer c.expectAnswer()()
	}
	args := make([][]byte, len(q.Args))
	for i, arg := range q.Args {
		args[i] = []byte(arg)
	}
	name, known := c.prepared[q.SQL]
	if keep && !known {
		name = "s" + strconv.Itoa(len(c.prepared))
		if _, err := c.pg.Prepare(ctx, name, q.SQL, nil); err != nil {
			return trace.Result{}, err
		}
		c.prepared[q.SQL] = name
	}
	var result *pgconn.Result
	if keep {
		result = c.pg.ExecPrepared(ctx, name, args, nil, nil).Read()
	} else {
		result = c.pg.ExecParams(ctx, q.SQL, args, nil, nil, nil).Read()
	}
	if result.CommandTag.Select() {
		return trace.Result{Rows: cells(result)}, result.Err
	}
	return trace.Result{Affected: result.CommandTag.RowsAffected()}, result.Err
}

// ask runs one of the harness's own frequent queries.
func (c *conn) ask(ctx context.Context, sql string, args ...string) ([]trace.Row, error) {
	result, err := c.run(ctx, dialect.Query{SQL: sql, Args: args}, true)
	return result.Rows, err
}

func (c *conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.pg.Close(ctx) // the socket is closed even if the goodbye fails
}

func cells(result *pgconn.Result) []trace.Row {
	var rows []trace.Row
	for _, values := range result.Rows {
		row := make(trace.Row, len(values))
		for i, v := range values {
			row[i] = trace.Cell{Text: string(v), Null: v == nil}
		}
		rows = append(rows, row)
	}
	return rows
}

func isTrue(c trace.Cell) bool { return c.Text == "t" }
