// Package probe reads a TiDB table by a scan and through each of its indexes, so
// that the oracle can compare the answers.
package probe

import (
	"context"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Querier is a connection in a transaction, so that all reads share one snapshot.
type Querier interface {
	Query(ctx context.Context, statement string) (trace.Result, error)
}

// readIndexes scans a table, and reads each of its public indexes in full and by its keys. It leaves the rows in s, if they can be read.
func readIndexes(ctx context.Context, q Querier, s *scan) (trace.TableView, error) {
	t := s.table
	view := trace.TableView{Name: t.Name.Lower}
	wide, err := q.Query(ctx, s.query(s.terms))
	if err != nil {
		return view, err
	}
	if wide.Err != nil {
		// An index's expression may be at fault, and that must not count against the table.
		view.Scan, err = q.Query(ctx, s.query(s.visible))
		return view, err
	}
	s.hold(wide.Rows)
	view.Scan = s.project(s.rows, s.visible)
	for _, x := range t.Keys() {
		if x.Unique && x.Where != "" {
			if view.Covered == nil {
				view.Covered = map[string]trace.Result{}
			}
			if view.Covered[x.Name.Lower], err = q.Query(ctx, s.filter(s.visible, x.Where)); err != nil {
				return view, err
			}
		}
		trusted := false
		for _, read := range s.reads(x) {
			probe, used, err := runProbe(ctx, q, s, x, read, trusted)
			if err != nil {
				return view, err
			}
			if used {
				// A planner that has obeyed the hint once does so again, unless the index can serve only some conditions.
				view.Probes, trusted = append(view.Probes, probe), x.Where == "" && !x.MultiValued
			}
		}
	}
	return view, nil
}

// runProbe reads through x. If trusted, the plan is asked for only when the answer is wrong.
func runProbe(ctx context.Context, q Querier, s *scan, x meta.Index, read read, trusted bool) (probe trace.Probe, used bool, err error) {
	probe = trace.Probe{Index: x.Name.Lower, Kind: read.kind, Query: s.through(&x, read)}
	planned := func() (bool, error) {
		plan, err := explain(ctx, q, probe.Query)
		return uses(plan.Rows, x, s.table.Clustered(x)), err
	}
	if !trusted {
		if used, err = planned(); !used || err != nil {
			return probe, false, err
		}
	}
	if probe.ViaIndex, err = q.Query(ctx, probe.Query); err != nil {
		return probe, false, err
	}
	if read.where == "" {
		probe.Reference, probe.ViaTable = s.query(read.terms), s.project(s.rows, read.terms)
	} else if probe.Reference, probe.ViaTable = s.filter(read.terms, read.where), s.project(read.matches, read.terms); read.matches == nil || !agrees(probe) {
		if probe.ViaTable, err = q.Query(ctx, probe.Reference); err != nil || probe.ViaTable.Err != nil {
			return probe, false, err
		}
	}
	if used = true; trusted && !agrees(probe) {
		used, err = planned()
	}
	return probe, used, err
}

func agrees(p trace.Probe) bool {
	return p.ViaIndex.Err == nil && slices.Equal(trace.SortedRows(p.ViaIndex.Rows), trace.SortedRows(p.ViaTable.Rows))
}

func explain(ctx context.Context, q Querier, query string) (trace.Result, error) {
	return q.Query(ctx, "EXPLAIN FORMAT = 'brief' "+query)
}

// uses reports whether a plan reads through x.
func uses(plan []trace.Row, x meta.Index, clustered bool) bool {
	return slices.ContainsFunc(plan, func(row trace.Row) bool {
		if len(row) < 4 {
			return false
		}
		operator, object := row[0].Text, strings.ToLower(row[3].Text)
		if clustered {
			return strings.Contains(operator, "Point_Get") || strings.Contains(operator, "TableRangeScan")
		}
		return strings.Contains(object, "index:"+x.Name.Lower+"(")
	})
}
