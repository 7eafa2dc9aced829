package conn

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// maxIdle is well under the time after which proxies tend to drop a connection.
const maxIdle = 30 * time.Second

// Pool keeps connections that have the same session variables. It is safe for concurrent use.
type Pool struct {
	db       *sql.DB
	settings []string

	mu     sync.Mutex
	idle   []idleConn
	closed bool
	// epoch counts the server's restarts.
	epoch atomic.Int64
}

type idleConn struct {
	*Conn
	since time.Time
}

// NewPool returns a pool whose connections have each of the settings, such as
// "autocommit = 1", that the server accepts.
func NewPool(db *sql.DB, settings ...string) *Pool { return &Pool{db: db, settings: settings} }

// Get returns a connection whose default database is the given one, unless that is "".
func (p *Pool) Get(ctx context.Context, database string) (*Conn, error) {
	// An idle connection may have been closed from the other end.
	for c := p.take(database); c != nil; c = p.take(database) {
		if c.use(ctx, database) == nil {
			return c, nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	c, err := p.dial(ctx)
	if err == nil {
		err = c.use(ctx, database)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Begin is Get, followed by statements that open a transaction. If one fails, the connection is closed.
func (p *Pool) Begin(ctx context.Context, database string, statements ...string) (*Conn, error) {
	c, err := p.Get(ctx, database)
	if err != nil {
		return nil, err
	}
	if err := c.Do(ctx, statements...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// use sets the default database, or else closes the connection.
func (c *Conn) use(ctx context.Context, database string) error {
	if database == "" || database == c.database {
		return nil
	}
	c.database = database
	err := c.Do(ctx, "USE "+Name(database))
	if err != nil {
		c.Close()
	}
	return err
}

// Rows runs one statement of the harness on any connection.
func (p *Pool) Rows(ctx context.Context, statement string) ([]trace.Row, error) {
	c, err := p.Get(ctx, "")
	if err != nil {
		return nil, err
	}
	defer c.Release()
	return c.Rows(ctx, statement)
}

// Do is Rows for a statement whose rows do not matter.
func (p *Pool) Do(ctx context.Context, statement string) error {
	_, err := p.Rows(ctx, statement)
	return err
}

// Close ends the idle connections, and each other one when it is released.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.Close()
	}
	p.idle, p.closed = nil, true
}

// Invalidate says that the server has ended, so that no connection that it had is used again.
func (p *Pool) Invalidate() { p.epoch.Add(1) }

// take returns an idle connection that already uses the database, or else the one that has been idle longest.
func (p *Pool) take(database string) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		i := max(slices.IndexFunc(p.idle, func(c idleConn) bool { return c.database == database }), 0)
		c := p.idle[i]
		p.idle = slices.Delete(p.idle, i, i+1)
		if time.Since(c.since) < maxIdle && c.epoch == p.epoch.Load() {
			return c.Conn
		}
		c.Close()
	}
	return nil
}

func (p *Pool) put(c *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.dirty || p.closed {
		c.Close()
		return
	}
	p.idle = append(p.idle, idleConn{c, time.Now()})
}

func (p *Pool) dial(ctx context.Context) (*Conn, error) {
	raw, err := p.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("connecting to TiDB: %w", err)
	}
	c := &Conn{raw: raw, pool: p, epoch: p.epoch.Load()}
	if err := c.prepare(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) prepare(ctx context.Context) error {
	rows, err := c.Rows(ctx, "SELECT CONNECTION_ID()")
	if err != nil {
		return err
	}
	if len(rows) != 1 {
		return fmt.Errorf("CONNECTION_ID() gave %d rows", len(rows))
	}
	if c.ID, err = strconv.ParseUint(rows[0][0].Text, 10, 64); err != nil {
		return fmt.Errorf("reading CONNECTION_ID(): %w", err)
	}
	// One statement does it, unless the server lacks a variable.
	if result, err := c.Exec(ctx, "SET SESSION "+strings.Join(c.pool.settings, ", SESSION ")); err != nil || result.Err == nil {
		return err
	}
	for _, setting := range c.pool.settings {
		if _, err := c.Exec(ctx, "SET SESSION "+setting); err != nil {
			return err
		}
	}
	return nil
}
