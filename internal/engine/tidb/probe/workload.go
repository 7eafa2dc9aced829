package probe

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// maxComparisons bounds the product of the rows that a client's query joins, as it is to run with no index.
const maxComparisons = 100_000

// maxReads bounds the queries that one check asks again. The latest are kept.
const maxReads = 8

// Workload is what a scenario's jobs and clients have done that decides what a check asks. Its zero value is ready.
type Workload struct {
	jobs words.List
	// reads are the clients' queries since the last check.
	reads []string
}

// NoteJob marks the tables that a job names as changed.
func (w *Workload) NoteJob(job ast.Statement) { w.jobs = append(w.jobs, words.Of(job)...) }

// NoteStatement keeps a client's statement for the next check, if it is a query that asks more than the check's own scan.
func (w *Workload) NoteStatement(s ast.Statement) {
	if !words.Of(s).Starts("select") {
		return
	}
	text := withoutTail(s.String())
	list := words.Split(text)
	isScan := len(list) == 4 && list.Starts("select * from")
	if !isScan && !slices.Contains(w.reads, text) {
		w.reads = append(w.reads[max(len(w.reads)-maxReads+1, 0):], text)
	}
}

// Checked forgets the clients' queries, once each node has been asked.
func (w *Workload) Checked() { w.reads = nil }

// Table scans t and probes its public indexes. Ranges are asked only once a job has named t: what they
// would show on another table is a fault of the planner that no schema change and no client came near.
func (w *Workload) Table(ctx context.Context, q Querier, t *meta.Table) (trace.TableView, error) {
	s := newScan(t)
	view, err := readIndexes(ctx, q, s)
	if err != nil || s.rows == nil {
		return view, err
	}
	var ranges, counts []trace.Probe
	if w.jobs.Mentions(t.Name.Lower) {
		ranges, err = askRanges(ctx, q, s)
	}
	if err == nil && w.groups(t) {
		counts, err = askDistinct(ctx, q, s)
	}
	view.Probes = slices.Concat(view.Probes, ranges, counts)
	return view, err
}

// groups reports whether a client's query may have merged equal rows of t.
func (w *Workload) groups(t *meta.Table) bool {
	return slices.ContainsFunc(w.reads, func(text string) bool {
		list := words.Split(text)
		return list.Mentions(t.Name.Lower) && list.Has("distinct", "distinctrow", "group by")
	})
}

// AskAgain runs each client's query whose result no plan may change, with all indexes ignored
// and in each other way. The probes go to the views, which are in the schema's order.
func (w *Workload) AskAgain(ctx context.Context, q Querier, schema meta.Schema, views []trace.TableView) error {
	for _, text := range w.reads {
		query := readQuery(text, schema)
		if query.tables == nil || dependsOnPlan(words.Split(text), schema, query.tables) || tooCostly(views, query.tables) {
			continue
		}
		reference := query.withoutIndexes()
		if slices.ContainsFunc(query.tables, func(i int) bool { return schema[i].Partitioning != nil }) {
			reference = unpruned(reference)
		}
		want, err := q.Query(ctx, reference)
		if err != nil {
			return err
		}
		if want.Err != nil {
			continue
		}
		for _, v := range query.variants(text, schema) {
			got, err := q.Query(ctx, v.text)
			if err != nil {
				return err
			}
			// Whether an overflow or a subquery's second row is met depends on the plan, and a hint's index may be gone.
			if got.Err == nil || inconsistent(got.Err) {
				p := trace.Probe{Index: v.index, Kind: trace.ClientRead, Query: v.text, Reference: reference, ViaIndex: got, ViaTable: want}
				views[v.table].Probes = append(views[v.table].Probes, p)
			}
		}
	}
	return nil
}

func tooCostly(views []trace.TableView, tables []int) bool {
	comparisons := 1.0
	for _, i := range tables {
		comparisons *= float64(max(len(views[i].Scan.Rows), 1))
	}
	return len(tables) > 1 && comparisons > maxComparisons
}
