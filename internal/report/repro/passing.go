package repro

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// assertAll asserts what holds of a run with no finding: its expect lines, and that each table's indexes agree
// with it at the end. Of a run on TiDB, it also asserts the results that the oracle accepted.
func (t *timeline) assertAll() {
	observed, steady := IsTiDB(t.record.Engine), t.steady()
	for _, s := range t.steps {
		switch _, read := s.SQL.(*ast.Select); {
		case !observed || s.Came == nil || s.Action == Control || s.Want != nil:
		case s.Came.Err != nil:
			s.Want = &Assertion{Kind: Fails}
		case read && steady:
			s.Want = &Assertion{Kind: ReturnsRows, Rows: s.Came.Rows}
		default:
			s.Want = &Assertion{}
		}
	}
	for at, step := range t.record.Steps {
		if step.Op.Verb == script.Expect {
			if subject, want := t.expectation(at); subject != nil && want != nil {
				subject.Want = want
			}
		}
		if len(step.Views) == 0 || step.Implied && at < len(t.record.Steps)-1 {
			continue
		}
		for _, seen := range step.Views[0].Tables {
			t.assertTable(at, step.Views[0].Catalog.Table(seen.Name), seen, observed, steady)
		}
	}
}

func (t *timeline) assertTable(at int, table *trace.Table, seen trace.TableView, observed, steady bool) {
	if observed && steady && seen.Scan.Err == nil {
		t.check(at, scan(seen.Name, "*"), &seen.Scan).Want = &Assertion{Kind: ReturnsRows, Rows: seen.Scan.Rows}
	}
	for _, p := range seen.Probes {
		if p.Kind == trace.FullRead && p.Reference != "" && p.ViaTable.Err == nil {
			t.compareReads(at, table, p)
		}
	}
	// A write that lands meanwhile could mislead the server's checker, so it runs only at the end.
	if at == len(t.record.Steps)-1 {
		s := t.check(at, "ADMIN CHECK TABLE "+ast.Ident(seen.Name), &trace.Result{})
		s.Want = &Assertion{}
		if !observed {
			s.Want.Excused = trace.NoSuchTable
		}
	}
}

// steady reports whether every run writes the same values: none comes from the clock, from chance or from a counter.
func (t *timeline) steady() bool {
	return !slices.ContainsFunc(t.record.Steps, func(s trace.Step) bool {
		list := selfcheck.Words(s.Op.SQL)
		return list.Volatile() || list.Has("limit", "ttl") || slices.ContainsFunc(list, func(w words.Word) bool { return w.Is("auto_increment", "auto_random", "serial") })
	})
}
