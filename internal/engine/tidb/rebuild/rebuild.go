// Package rebuild makes TiDB tables afresh from SHOW CREATE TABLE, fills them with the
// originals' rows, and puts the same statements to both. The oracle compares the answers.
package rebuild

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Querier is a connection to the scenario's database. Its settings are not put back.
type Querier interface {
	Query(ctx context.Context, statement string) (trace.Result, error)
}

const (
	// The rows are copied leniently, so that a value which IGNORE stored is no obstacle, and one that does not fit comes out changed.
	lenient = "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'"
	strict  = "SET sql_mode = 'STRICT_ALL_TABLES'"
	// maxTried bounds the partitions and the columns that are asked about one by one, so that the time is linear in a table's size.
	maxTried = 8
)

// session keeps the first trouble with its connection, and does nothing after it.
type session struct {
	q   Querier
	err error
}

func (s *session) run(ctx context.Context, statement string) (result trace.Result) {
	if s.err == nil {
		result, s.err = s.q.Query(ctx, statement)
	}
	return result
}

// must runs a statement that only trouble in the harness can fail.
func (s *session) must(ctx context.Context, statement string) {
	if refusal := s.run(ctx, statement).Err; refusal != nil {
		s.err = &conn.Refusal{Statement: statement, Cause: refusal}
	}
}

// Tables rebuilds some tables of a catalog, and searches all for rows that break a foreign key.
// The copies stay in the database.
func Tables(ctx context.Context, q Querier, catalog trace.Catalog, what driver.Rebuild) (*trace.Rebuild, error) {
	s := &session{q: q}
	s.must(ctx, "SET time_zone = '+00:00', allow_auto_random_explicit_insert = ON, autocommit = 0, tidb_txn_mode = 'pessimistic', foreign_key_checks = ON")
	rebuild := &trace.Rebuild{References: s.references(ctx, catalog)}
	s.must(ctx, "SET foreign_key_checks = OFF")
	for n, name := range what.Tables {
		if t := catalog.Table(name); t != nil {
			rebuild.Tables = append(rebuild.Tables, s.table(ctx, t, fmt.Sprintf("ddlfuzz_copy_%d", n), what.Column))
		}
	}
	return rebuild, s.err
}

func (s *session) table(ctx context.Context, t *trace.Table, copyName string, tried func(string) bool) trace.RebuiltTable {
	rebuilt := trace.RebuiltTable{Name: t.Name}
	original := conn.Name(t.Name)
	s.must(ctx, lenient)
	shown := s.run(ctx, "SHOW CREATE TABLE "+original)
	if rebuilt.Refused = shown.Err; len(shown.Rows) != 1 {
		return rebuilt
	}
	if rebuilt.Refused = s.run(ctx, Renamed(shown.Rows[0][1].Text, copyName)).Err; rebuilt.Refused != nil {
		return rebuilt
	}
	stored := columns(t, func(c trace.Column) bool { return c.Generated == "" })
	rebuilt.Rejected = s.run(ctx, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s USE INDEX ()", copyName, stored, original)).Err
	s.must(ctx, "COMMIT")
	if rebuilt.Rejected != nil {
		return rebuilt
	}
	s.must(ctx, strict)
	for _, q := range questions(t, tried) {
		pair := trace.Pair{Kind: q.kind, SQL: q.sql(original), Original: s.ask(ctx, t, original, q), Copy: s.ask(ctx, t, copyName, q)}
		rebuilt.Pairs = append(rebuilt.Pairs, pair)
	}
	return rebuilt
}

func (s *session) ask(ctx context.Context, t *trace.Table, table string, q question) trace.Result {
	result := s.run(ctx, q.sql(table))
	if q.kind == trace.AllRows || q.kind == trace.OnePartition {
		return result
	}
	if result.Err == nil {
		result = s.run(ctx, scan(t, table, ""))
	}
	s.must(ctx, "ROLLBACK")
	return result
}

// question is a statement for either table. Whether it succeeds must not depend on the order of the rows.
type question struct {
	kind trace.PairKind
	sql  func(table string) string
}

func questions(t *trace.Table, tried func(string) bool) []question {
	list := []question{{trace.AllRows, func(table string) string { return scan(t, table, "") }}}
	for _, p := range t.Partitions[:min(len(t.Partitions), maxTried)] {
		list = append(list, question{trace.OnePartition, func(table string) string { return scan(t, table, " PARTITION ("+conn.Name(p.Name)+")") }})
	}
	list = append(list,
		question{trace.Insertion, func(table string) string { return "INSERT INTO " + table + " () VALUES ()" }},
		question{trace.OtherRowWrite, func(table string) string { return "DELETE FROM " + table }})
	if given := columns(t, func(c trace.Column) bool { return c.Generated == "" && !c.Automatic }); given != "" {
		list = append(list, question{trace.Insertion, func(table string) string {
			return fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %[1]s USE INDEX ()", table, given)
		}})
	}
	set := slices.DeleteFunc(slices.Clone(t.Columns), func(c trace.Column) bool {
		return !tried(c.Name) || c.Generated != "" || c.Automatic || c.OnUpdate || words.Split(c.Default).Volatile()
	})
	for _, c := range set[:min(len(set), maxTried)] {
		value := "NULL"
		if c.HasDefault {
			value = "DEFAULT"
		}
		list = append(list, question{trace.OtherRowWrite, func(table string) string { return "UPDATE " + table + " SET " + conn.Name(c.Name) + " = " + value }})
	}
	return list
}

func scan(t *trace.Table, table, partition string) string {
	return "SELECT " + columns(t, func(trace.Column) bool { return true }) + " FROM " + table + partition + " USE INDEX ()"
}

func columns(t *trace.Table, keep func(trace.Column) bool) string {
	var names []string
	for _, c := range t.Columns {
		if keep(c) {
			names = append(names, conn.Name(c.Name))
		}
	}
	return strings.Join(names, ", ")
}

// Renamed returns a definition under another name. The names of constraints belong to the database, so they change too.
func Renamed(create, name string) string {
	var b strings.Builder
	list, done := words.Split(create), 0
	for i, w := range list {
		if i == 0 || w.Kind != sqlparse.Backquoted || !list[i-1].Is("table", "constraint") {
			continue
		}
		b.WriteString(create[done:w.Start] + name)
		if done > 0 {
			fmt.Fprintf(&b, "_%d", i)
		}
		done = w.End
	}
	return b.String() + create[done:]
}
