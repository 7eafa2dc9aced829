package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

// The planner has no hints, so these leave it one way to read. They last until the transaction ends.
const (
	byIndex = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off; " +
		"SET LOCAL enable_incremental_sort = off; SET LOCAL enable_indexscan = on; SET LOCAL enable_indexonlyscan = on"
	byTable = "SET LOCAL enable_seqscan = on; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = on; " +
		"SET LOCAL enable_indexscan = off; SET LOCAL enable_indexonlyscan = off"
	byChoice = "RESET enable_seqscan; RESET enable_bitmapscan; RESET enable_sort; " +
		"RESET enable_incremental_sort; RESET enable_indexscan; RESET enable_indexonlyscan"
)

// statement is one of a scenario's DML statements, which may take several of PostgreSQL's.
type statement struct {
	dialect.DML
	lane     *lane
	conn     *conn
	prepared bool
}

// runDML runs sql inside a transaction of c. Call is the EXECUTE that it came from, or nil.
func (s *session) runDML(ctx context.Context, c *conn, sql ast.Statement, call *ast.Execute) (trace.Result, error) {
	table, err := s.table(ast.Table(sql))
	if err != nil {
		return trace.Result{}, err
	}
	st := statement{DML: dialect.DML{Table: table}, lane: s.lane, conn: c, prepared: call != nil}
	if call != nil {
		st.Args = call.Args
	}
	forced, err := st.forcedKey(ctx, sql)
	if err != nil {
		return trace.Result{}, err
	}
	if insert, ok := sql.(*ast.Insert); ok && (insert.Mode == ast.Replace || insert.OnDuplicate != nil) {
		return st.replaceOrUpsert(ctx, insert)
	}
	q, err := st.Translate(sql, forced)
	if err != nil {
		return trace.Result{}, err
	}
	if forced == nil {
		return c.run(ctx, q, st.prepared)
	}
	if err := c.exec(ctx, byIndex); err != nil {
		return trace.Result{}, err
	}
	result, err := c.run(ctx, q, st.prepared)
	if err != nil {
		return result, err
	}
	return result, c.exec(ctx, byChoice)
}

// checkNames refuses, as MySQL's PREPARE does, a statement that names what is not there.
func (s *session) checkNames(ctx context.Context, body ast.Statement) error {
	table, err := s.table(ast.Table(body))
	if err != nil {
		return err
	}
	st := statement{DML: dialect.DML{Table: table}, lane: s.lane}
	if _, err := st.forcedKey(ctx, body); err != nil {
		return err
	}
	return st.Check(body)
}

// indexes reads the schema on another connection, since the statement's own may have an old snapshot.
func (st statement) indexes(ctx context.Context) (indexes, error) {
	c, err := st.lane.take(ctx)
	if err != nil {
		return nil, err
	}
	all, err := readIndexes(ctx, c)
	return all, errors.Join(err, st.lane.put(ctx, c))
}

// forcedKey returns the key of the index that sql forces, or nil.
func (st statement) forcedKey(ctx context.Context, sql ast.Statement) (dialect.Key, error) {
	var name string
	switch sql := sql.(type) {
	case *ast.Select:
		name = sql.Index
	case *ast.Update:
		name = sql.Index
	}
	if name == "" {
		return nil, nil
	}
	all, err := st.indexes(ctx)
	if err != nil {
		return nil, err
	}
	if x := all.find(st.Table.Table, name); x != nil && x.valid {
		return x.key, nil
	}
	return nil, dialect.NoSuchIndex(st.Table.Table, name)
}

// replaceOrUpsert runs a REPLACE or an upsert. ON CONFLICT DO UPDATE would heed one
// named key, where MySQL heeds them all, those that are being built too.
func (st statement) replaceOrUpsert(ctx context.Context, sql *ast.Insert) (result trace.Result, err error) {
	if err := st.Check(sql); err != nil {
		return result, err
	}
	for i := range sql.Rows {
		if err := st.place(ctx, sql, sql.Rows[i:i+1]); err != nil {
			return result, err
		}
		result.Affected++
	}
	return result, nil
}

func (st statement) place(ctx context.Context, sql *ast.Insert, row [][]ast.Expr) error {
	// A conflicting row may go while the statement waits for it. If twice there is a conflict
	// and no such row, the index is wrong, and a plain INSERT lets the server say so.
	for misses := 0; ; {
		insert, err := st.Insert(sql, row, misses < 2)
		if err != nil {
			return err
		}
		if result, err := st.conn.run(ctx, insert, st.prepared); err != nil || result.Affected > 0 {
			return err
		}
		resolved, err := st.resolveConflict(ctx, sql, row[0])
		if err != nil || resolved && sql.Mode != ast.Replace {
			return err
		}
		if !resolved {
			misses++
		}
	}
}

// resolveConflict deletes or updates one row that conflicts with row, and reports whether it found one.
func (st statement) resolveConflict(ctx context.Context, sql *ast.Insert, row []ast.Expr) (bool, error) {
	all, err := st.indexes(ctx)
	if err != nil {
		return false, err
	}
	enforced := slices.DeleteFunc(all[sql.Table], func(x index) bool { return !x.Unique || !x.ready })
	slices.SortStableFunc(enforced, func(a, b index) int { return a.rank() - b.rank() })
	for _, x := range enforced {
		q, err := st.ResolveConflict(sql, row, x.key)
		if err != nil {
			return false, err
		}
		if result, err := st.conn.run(ctx, q, st.prepared); err != nil || result.Affected > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// rank orders unique indexes as MySQL tries them: the primary key, the public ones, the rest.
func (x index) rank() int {
	switch {
	case x.Name == ast.PrimaryName:
		return 0
	case x.valid:
		return 1
	default:
		return 2
	}
}
