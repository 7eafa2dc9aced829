package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

func (s *session) Observe(ctx context.Context) ([]trace.View, error) {
	view, err := s.readTables(ctx, func(ctx context.Context, o *observer, name string, indexes []index) (trace.TableView, bool) {
		return o.table(ctx, s.tables[name], indexes), true
	})
	if err != nil {
		return nil, fmt.Errorf("reading the tables: %w", err)
	}
	return []trace.View{view}, nil
}

// readTables calls read for each table, in one snapshot, and keeps the views that it wants kept.
func (s *session) readTables(ctx context.Context, read func(context.Context, *observer, string, []index) (trace.TableView, bool)) (trace.View, error) {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	o := &observer{lane: s.lane}
	all, err := readIndexes(ctx, s.lane.control)
	if err != nil {
		return trace.View{}, err
	}
	if err := s.lane.control.exec(ctx, beginSnapshot+"; SAVEPOINT probe"); err != nil {
		return trace.View{}, err
	}
	view := trace.View{Catalog: *s.catalog(all)}
	for _, table := range view.Catalog.Tables {
		if seen, keep := read(ctx, o, table.Name, all[table.Name]); keep {
			view.Tables = append(view.Tables, seen)
		}
	}
	return view, errors.Join(o.err, s.lane.control.exec(ctx, "ROLLBACK"))
}

func scanOf(table *ast.CreateTable) string {
	return "SELECT " + dialect.Columns(table) + " FROM " + dialect.Ident(table.Table)
}

// observer reads in one snapshot. It keeps the first trouble, and does nothing after it.
type observer struct {
	lane *lane
	err  error
}

// read runs sql after undoing what the last read set, or its failure.
func (o *observer) read(ctx context.Context, settings, sql string) (result trace.Result) {
	if o.err == nil {
		var err error
		result.Rows, err = o.lane.control.rows(ctx, "ROLLBACK TO probe; "+settings+"; "+sql)
		result.Err, o.err = dialect.Outcome(err)
	}
	return result
}

func (o *observer) table(ctx context.Context, table *ast.CreateTable, all []index) trace.TableView {
	from := " FROM " + dialect.Ident(table.Table)
	scan := scanOf(table)
	view := trace.TableView{Name: table.Table, Scan: o.read(ctx, byTable, scan)}
	for _, x := range all {
		if !x.valid {
			continue
		}
		key := strings.Join(x.key, ", ")
		order := " ORDER BY " + key
		view.Probes = append(view.Probes, o.probe(ctx, x, trace.FullRead, "SELECT "+key+from+order)...)
		held := o.read(ctx, byTable, fmt.Sprintf("SELECT array_agg(DISTINCT %s), percentile_disc(0.5) WITHIN GROUP (ORDER BY %[1]s)%s", x.key[0], from))
		if len(held.Rows) > 0 && !held.Rows[0][0].Null {
			lookup := fmt.Sprintf("%s WHERE %s = ANY (%s)%s", scan, x.key[0], dialect.Quote(held.Rows[0][0].Text), order)
			view.Probes = append(view.Probes, o.probe(ctx, x, trace.Lookup, lookup)...)
			if middle := held.Rows[0][1]; !middle.Null {
				side := [...]string{">=", "<"}[len(view.Scan.Rows)%2]
				within := fmt.Sprintf("%s WHERE %s %s %s%s", scan, x.key[0], side, dialect.Quote(middle.Text), order)
				view.Probes = append(view.Probes, o.probe(ctx, x, trace.RangeRead, within)...)
			}
		}
		if o.lane.amcheck && view.Audit == nil {
			view.Audit = o.read(ctx, byChoice, fmt.Sprintf("SELECT ddlfuzz.bt_index_check(%d, heapallindexed => true)", x.ID)).Err
		}
	}
	return view
}

// probe runs one query both ways. It returns nothing if the planner cannot be made to use x.
func (o *observer) probe(ctx context.Context, x index, kind trace.ProbeKind, sql string) []trace.Probe {
	ways := []string{byIndex}
	if o.lane.hooks {
		// Another index may serve as well. The next read undoes this, and no one else ever sees it.
		ways = append(ways, fmt.Sprintf(`%s; UPDATE pg_index SET indisvalid = false WHERE indexrelid <> %d
			AND indrelid = (SELECT indrelid FROM pg_index WHERE indexrelid = %[2]d)`, byIndex, x.ID))
	}
	for _, way := range ways {
		if o.uses(ctx, way, sql, x) {
			return []trace.Probe{{Index: x.Name, Kind: kind, Query: sql, ViaIndex: o.read(ctx, way, sql), ViaTable: o.read(ctx, byTable, sql)}}
		}
	}
	return nil
}

func (o *observer) uses(ctx context.Context, settings, sql string, x index) bool {
	// The dot in each stored name makes EXPLAIN quote it.
	using := " using " + dialect.Ident(x.stored) + " on "
	plan := o.read(ctx, settings, "EXPLAIN (COSTS off) "+sql)
	return slices.ContainsFunc(plan.Rows, func(line trace.Row) bool { return strings.Contains(line[0].Text, using) })
}
