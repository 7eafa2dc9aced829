package tidb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// client is a named connection of a scenario. The one with no name runs the set-up.
type client struct {
	name string
	node *node
	conn *conn.Conn
	// call is its statement that has not returned, or nil. Only that statement's goroutine uses prepared and undo meanwhile.
	call      *call
	statement ast.Statement
	prepared  map[string]preparation
	undo      []string // puts back what it has set
	// dirty: it has state that cannot be undone, left by a kill, a panic or raw SQL.
	dirty bool
	// manual: it has run raw SQL that may have turned autocommit off.
	manual bool

	// open: it may be in a transaction. locking: that may hold row locks.
	open, optimistic, locking bool
	// inTxn: it is sure to be in one.
	inTxn bool
	// txn is its transaction as the server knows it. tables holds its metadata locks:
	// for each table's id, the session's newest schema version when it was taken.
	txn    string
	tables map[int64]int64
	// waiting: the server last showed its statement taking locks. committing: it did so in a commit.
	waiting, committing bool
	// sent is when the statement was sent, and blockedAt is Session.releases when it was found blocked.
	sent      time.Time
	blockedAt int
}

type preparation struct {
	body   ast.Statement
	binary *conn.Statement // nil for one made by PREPARE
}

func (s *Session) client(ctx context.Context, name string, on script.Node) (*client, error) {
	for _, c := range s.clients {
		if c.name == name {
			return c, nil
		}
	}
	n := s.nodes[on]
	connection, err := n.users.Get(ctx, s.database)
	if err != nil {
		return nil, err
	}
	c := &client{name: name, node: n, conn: connection, prepared: map[string]preparation{}}
	s.clients = append(s.clients, c)
	return c, nil
}

func (s *Session) start(c *client, statement ast.Statement) {
	c.statement, c.sent = statement, time.Now()
	if run, ok := statement.(*ast.Execute); ok && c.prepared[run.Name].body != nil {
		c.statement = c.prepared[run.Name].body
	}
	repeatable := !c.open && words.Of(statement).IsDDL() && words.Confined(statement)
	c.call = newCall(func() (trace.Result, error) { return c.run(s.life, statement, repeatable) })
}

// finish takes the result of a statement that has returned, and notes what it did to the client's locks.
func (s *Session) finish(c *client) (trace.Result, error) {
	result, err := c.call.result, c.call.err
	s.noteCommit(c, result)
	hadLocks := c.locking || c.waiting
	c.call, c.waiting, c.committing, s.locksStale = nil, false, false, true
	switch statement := c.statement.(type) {
	case *ast.Begin:
		c.open, c.optimistic, c.locking = result.Err == nil, statement.Mode == ast.Optimistic, false
	case *ast.Commit, *ast.Rollback:
		c.open, c.locking = false, false
	case *ast.Raw:
		s.schemaStale, s.reportCatalog = c.noteRaw(statement) || s.schemaStale, true
	default:
		c.noteDML(statement)
	}
	if result.Err != nil && result.Err.Code == trace.Deadlock {
		c.locking = false
	}
	if _, raw := c.statement.(*ast.Raw); hadLocks && (!c.locking || raw && !words.Of(c.statement).IsDML() || result.Err != nil) {
		s.releases++
	}
	if mayHavePanicked(result, err) {
		c.dirty = true
		s.panicEvidence.noteError(result.Err)
	}
	return result, err
}

func (c *client) noteDML(statement ast.Statement) {
	if c.manual && !c.open {
		c.open, c.optimistic = true, false
	}
	c.locking = c.locking || c.open && !c.optimistic && takesLocks(statement)
}

// noteRaw notes what a statement outside the subset may have done to its session, and reports whether it may have changed the schema.
func (c *client) noteRaw(statement *ast.Raw) bool {
	l, confined := words.Of(statement), words.Confined(statement)
	// A variable, a temporary table or a prepared statement would outlive the scenario.
	c.dirty = c.dirty || !confined || l.Starts("set", "prepare") || l.Has("temporary") ||
		slices.ContainsFunc(l, func(w words.Word) bool { return w.Kind == sqlparse.Variable })
	for name, p := range c.prepared {
		if p.binary == nil && l.Has("prepare") && l.Mentions(name) {
			c.prepared[name] = preparation{} // the name now stands for something else
		}
	}
	switch {
	case !confined || l.Starts("set") && (strings.Contains(strings.ToLower(statement.Text), "autocommit") || l.Has("tidb_txn_mode")):
		c.open, c.optimistic, c.locking, c.manual = true, false, true, true
	case l.Starts("begin", "start", "commit", "rollback") && !l.Starts("rollback to"):
		c.open, c.optimistic, c.locking = true, false, false // it may have begun one, as COMMIT AND CHAIN does
	default:
		c.noteDML(statement)
	}
	return !confined || l.IsDDL()
}

func takesLocks(statement ast.Statement) bool {
	switch statement := statement.(type) {
	case *ast.Select:
		return statement.ForUpdate
	case *ast.Execute: // of a statement that raw SQL has prepared
		return true
	case *ast.Raw:
		l := words.Of(statement)
		return !l.Starts("select", "show", "savepoint", "release", "rollback") || l.Has("for update", "for share", "share mode")
	}
	return ast.IsWrite(statement)
}

func (c *client) run(ctx context.Context, statement ast.Statement, repeatable bool) (trace.Result, error) {
	switch statement := statement.(type) {
	case *ast.Prepare:
		return c.prepare(ctx, statement)
	case *ast.Execute:
		return c.execute(ctx, statement)
	case *ast.SetIsolation:
		c.undo = append(c.undo, (&ast.SetIsolation{}).String())
	case *ast.SetVar:
		c.undo = append(c.undo, (&ast.SetVar{Name: statement.Name}).String())
	}
	send := c.conn.Exec
	if returnsRows(statement) {
		send = c.conn.Query
	}
	for sends := 1; ; sends++ {
		result, err := send(ctx, statement.String())
		// A neighbour's schema change can hide why this one is refused.
		if result.Err == nil || result.Err.Code != trace.SchemaChanged || !repeatable || sends == maxSends {
			return result, err
		}
	}
}

func returnsRows(statement ast.Statement) bool {
	switch statement := statement.(type) {
	case *ast.Select:
		return true
	case *ast.Raw:
		verb := statement.Verb()
		return verb != "INSERT" && verb != "REPLACE" && verb != "UPDATE" && verb != "DELETE"
	}
	return false
}

func (c *client) prepare(ctx context.Context, p *ast.Prepare) (result trace.Result, err error) {
	made := preparation{body: p.Body}
	if p.Binary {
		made.binary, result, err = c.conn.Prepare(ctx, p.Body.String())
	} else {
		result, err = c.conn.Exec(ctx, p.String())
	}
	if err != nil || result.Err != nil {
		return result, err
	}
	if old, ok := c.prepared[p.Name]; ok && (p.Binary || old.binary != nil) {
		c.deallocate(ctx, p.Name, old)
	}
	c.prepared[p.Name] = made
	return result, nil
}

func (c *client) deallocate(ctx context.Context, name string, p preparation) {
	if p.binary != nil {
		p.binary.Close()
	} else if c.conn.Do(ctx, "DEALLOCATE PREPARE "+conn.Name(name)) != nil {
		c.conn.MarkDirty()
	}
}

func (c *client) execute(ctx context.Context, run *ast.Execute) (trace.Result, error) {
	p := c.prepared[run.Name]
	if p.binary != nil {
		return p.executeBinary(ctx, run.Args)
	}
	// EXECUTE takes only variables.
	variables, assignments := make([]ast.Expr, len(run.Args)), make([]string, len(run.Args))
	for i, arg := range run.Args {
		variables[i] = ast.UserVar{Name: fmt.Sprintf("ddlfuzz_%d", i)}
		assignments[i] = ast.ExprString(variables[i]) + " = " + ast.ExprString(arg)
	}
	if len(assignments) > 0 {
		if result, err := c.conn.Exec(ctx, "SET "+strings.Join(assignments, ", ")); err != nil || result.Err != nil {
			return result, err
		}
	}
	text := (&ast.Execute{Name: run.Name, Args: variables}).String()
	if p.body == nil || returnsRows(p.body) {
		return c.conn.Query(ctx, text)
	}
	return c.conn.Exec(ctx, text)
}

func (p preparation) executeBinary(ctx context.Context, args []ast.Expr) (trace.Result, error) {
	// The protocol cannot carry a wrong number of arguments.
	if _, fits := ast.Bind(p.body, args); !fits {
		return trace.Result{Err: &trace.Error{Code: trace.ParamCount, Message: "Wrong parameter count"}}, nil
	}
	values := make([]any, len(args))
	for i, arg := range args {
		switch literal, _ := arg.(ast.Literal); literal.Kind {
		case ast.NullLiteral:
		case ast.IntLiteral:
			values[i] = literal.Int
		default:
			values[i] = literal.Text
		}
	}
	if returnsRows(p.body) {
		return p.binary.Query(ctx, values...)
	}
	return p.binary.Exec(ctx, values...)
}

// Interrupt ends a client's blocked statement.
func (s *Session) Interrupt(ctx context.Context, name string) error {
	c, err := s.client(ctx, name, 0)
	if err != nil {
		return err
	}
	return c.interrupt(ctx)
}

func (c *client) interrupt(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cleanupLimit)
	defer cancel()
	for c.call != nil && !c.call.returned() {
		c.dirty = true
		if err := c.node.kill(ctx, c.conn); err != nil {
			return fmt.Errorf("interrupting %s: %w", c.name, err)
		}
		if !c.call.within(ctx, time.Second) && ctx.Err() != nil {
			return fmt.Errorf("interrupting %s: %w", c.name, ctx.Err())
		}
	}
	return nil
}

// closeClient ends a client's transaction, and gives its connection back as it was found, or closes it.
func (s *Session) closeClient(ctx context.Context, c *client) {
	if !c.node.up() && c.call == nil {
		c.conn.Close()
		return
	}
	if !c.node.up() || c.interrupt(ctx) != nil {
		s.cluster.background.Go(func() {
			<-c.call.done // when the session's life ends
			c.conn.Close()
		})
		return
	}
	if c.call != nil {
		_, _ = s.finish(c)
	}
	slices.Sort(c.undo)
	undo := slices.Compact(c.undo)
	if c.open {
		undo = slices.Insert(undo, 0, "ROLLBACK")
	}
	if s.hasRaw && !c.dirty {
		undo = append(undo, "DO LAST_INSERT_ID(0)")
	}
	if c.conn.Do(ctx, undo...) != nil || c.dirty {
		c.conn.Close()
		return
	}
	for name, p := range c.prepared {
		c.deallocate(ctx, name, p)
	}
	c.conn.Release()
}
