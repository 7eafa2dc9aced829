// Package testkit writes a reproducer as a test for TiDB's own tree, which drives sessions of
// TiDB's testkit and holds jobs at a failpoint. It only prints text: nothing here imports TiDB.
package testkit

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Test returns a Go file with one test, for TiDB's pkg/ddl. All its helpers are local to the test,
// so that any number of them can share a package. What testkit cannot do is a *repro.Unwritable.
func Test(r *repro.Reproducer) (string, error) {
	if why := obstacle(r); why != "" {
		return "", &repro.Unwritable{Why: why}
	}
	w := &writer{Reproducer: r, jobs: heldJobs(r.Steps), clients: map[string]*client{}, kept: map[*repro.Step]string{}}
	for at, s := range r.Steps {
		switch {
		case s.Action == repro.Control:
			w.control(s)
		case s.Job:
			w.jobStep(at)
		default:
			w.clientStep(at)
		}
	}
	w.unblock()
	return file(r, w.prologue()+w.opened.String()+"\n"+w.withHelpers())
}

// writer holds the test's body so far, and what it has declared.
type writer struct {
	*repro.Reproducer
	// opened declares the sessions that can come first.
	opened, body code

	jobs    map[string]*job
	clients map[string]*client
	// sessions lists the clients in the order of their first statements.
	sessions []*client
	// submitters and waits count the sessions of jobs and the blocked statements, to name them.
	submitters, waits int
	// kept names the rows that a later assertion compares its own with.
	kept map[*repro.Step]string
	// holding and reading say that the helpers for jobs and for failing queries are declared.
	holding, reading bool
}

// prologue makes the store, with those of a campaign's settings that this run depends on.
func (w *writer) prologue() string {
	var c code
	if w.overlapping() {
		c.line("// TiDB has one worker for reorganizations to every four processors, and a held job keeps its own.")
		c.line("defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))")
	}
	if w.has(showsTypes) {
		c.line("parsertypes.TiDBStrictIntegerDisplayWidth = true // as on a server, which prints int and not int(11)")
		c.line("defer func() { parsertypes.TiDBStrictIntegerDisplayWidth = false }()")
	}
	if len(w.jobs) > 0 {
		c.line("store, dom := testkit.CreateMockStoreAndDomain(t)")
	} else {
		c.line("store := testkit.CreateMockStore(t)")
	}
	c.open("tk")
	if w.has(func(s *repro.Step) bool { return words.Of(s.SQL).Mentions(ast.FastReorg.String()) }) {
		c.line(`tk.MustExec("set global tidb_enable_dist_task = off")`)
	}
	if w.has(func(s *repro.Step) bool { return s.Job && mayBeRetried(failure(s)) }) {
		c.line(`tk.MustExec("set global tidb_ddl_error_count_limit = 4")`)
		c.line(`defer tk.MustExec("set global tidb_ddl_error_count_limit = default")`)
	}
	if w.has(func(s *repro.Step) bool { return failure(s) == trace.AssertionFailed }) {
		c.line(`tk.MustExec("set global tidb_txn_assertion_level = strict")`)
	}
	if workerPanicked(w.Crash) {
		c.line("panics := func() float64 { return promtestutil.ToFloat64(metrics.PanicCounter.WithLabelValues(metrics.LabelDDLWorker)) }")
		c.line("panicsBefore := panics()")
	}
	return c.String()
}

func (w *writer) has(match func(*repro.Step) bool) bool { return slices.ContainsFunc(w.Steps, match) }

func showsTypes(s *repro.Step) bool {
	list := words.Of(s.SQL)
	return list.Starts("show", "desc", "describe") || list.Has("information_schema . columns") && !list.Starts("select is_nullable", "select ordinal_position")
}

// failure returns the error that a step was seen to give, or 0.
func failure(s *repro.Step) trace.Code {
	if s.Came == nil || s.Came.Err == nil {
		return 0
	}
	return s.Came.Err.Code
}

// mayBeRetried reports whether a job's error may be one that TiDB retries up to its limit, which by default takes minutes.
func mayBeRetried(code trace.Code) bool {
	return code != 0 && code != trace.Cancelled && code != trace.DuplicateKey
}

// obstacle says why r cannot be a test on testkit's one mock server, or returns "".
func obstacle(r *repro.Reproducer) string {
	for _, s := range r.Steps {
		switch s.SQL.(type) {
		case *ast.Reindex, *ast.Vacuum, *ast.PrepareTxn:
			return fmt.Sprintf("TiDB has no statement like %s", s.SQL)
		}
		if s.Node != 0 {
			return fmt.Sprintf("it uses node %s, and testkit's store has one server", s.Node)
		}
		if s.Action != repro.Control || adminVerb(s.Verb) != "" {
			continue
		}
		if s.Verb == script.Kill {
			return "it kills a job's connection, and testkit's sessions have none"
		}
		return fmt.Sprintf("it has the operation %s, and testkit's store has one server, which is always the owner and never lags or stops", s.Verb)
	}
	if r.Crash != nil && !workerPanicked(r.Crash) && !slices.ContainsFunc(r.Steps, showsPanic) {
		return "the server crashed outside the DDL worker and failed no statement, so a test has nothing to assert"
	}
	return ""
}
