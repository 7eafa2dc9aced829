package testkit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// statement is what an assertion is about, as Go expressions.
type statement struct {
	session, sql string
	// rows marks a query, whose error may come only when its rows are read.
	rows bool
	// outcome is set for a held job, which was sent earlier. It gives the job's error.
	outcome string
}

// call returns a call of one of testkit's methods.
func (s statement) call(method string) string { return s.session + "." + method + "(" + s.sql + ")" }

// err returns an expression that runs the statement and gives its error.
func (s statement) err() string {
	switch {
	case s.outcome != "":
		return s.outcome
	case s.rows:
		return "read(" + s.session + ", " + s.sql + ")"
	}
	return s.call("ExecToErr")
}

// readHelper is needed as testkit has no way to read a query that may fail either before its first row or after.
const readHelper = `read := func(tk *testkit.TestKit, sql string) error {
	rs, err := tk.Exec(sql)
	if err == nil {
		defer rs.Close()
		_, err = session.GetRows4Test(t.Context(), tk.Session(), rs)
	}
	return err
}`

// want returns the assertion for a step, or nil if its result is left open. Of the steps that the reproducer leaves
// open, those that no fix would refuse must succeed, so that the test cannot pass by never reaching the bug.
func (w *writer) want(s *repro.Step) *repro.Assertion {
	list := words.Of(s.SQL)
	switch {
	case s.Want != nil && s.Want.Excused == trace.NoSuchIndex && !w.mayLackIndex(list):
		want := *s.Want
		want.Excused = 0
		return &want
	case s.Want != nil:
		return s.Want
	case w.Crash != nil && showsPanic(s):
		return &repro.Assertion{Kind: repro.AvoidsError, Code: trace.Internal, Broken: true}
	case w.compared(s):
		return &repro.Assertion{}
	case s.Came == nil || s.Came.Err != nil || s.Job || list.IsDDL():
		return nil
	case list.Starts("insert", "replace", "update", "delete", "with", "execute", "commit") && w.aboutData():
		return nil
	}
	return &repro.Assertion{}
}

// aboutData reports whether the finding is in what the statements left behind, so that a fix may refuse one of them.
func (w *writer) aboutData() bool {
	return w.Finding == nil || !slices.Contains([]oracle.Kind{oracle.UnexpectedError, oracle.Crash, oracle.JobStuck}, w.Finding.Kind)
}

// mayLackIndex reports whether the index that a query forces comes from a schema change that a fix may refuse.
func (w *writer) mayLackIndex(query words.List) bool {
	at := query.Index("force index (") + 3
	return at < 3 || at >= len(query) || w.has(func(s *repro.Step) bool {
		list := words.Of(s.SQL)
		return s.Want == nil && s.Action != repro.Submit && (s.Job || list.IsDDL()) && (list.Mentions(query[at].Text) || list.Has(query[at].Text))
	})
}

// compared reports whether a later assertion needs the rows of s.
func (w *writer) compared(s *repro.Step) bool {
	return w.has(func(later *repro.Step) bool { return later.Want != nil && later.Want.As == s })
}

// declareFor declares what the assertion of s needs, where the rest of the test can see it.
func (w *writer) declareFor(s *repro.Step, sent statement) {
	want := w.want(s)
	needsError := want == nil || want.Excused != 0 && want.Kind == repro.Succeeds || want.Kind == repro.Fails || want.Kind == repro.AvoidsError
	if sent.rows && needsError && !w.reading {
		w.reading = true
		w.body.line("%s", readHelper)
	}
}

// assert runs a step's statement, and asserts its right result.
func (w *writer) assert(s *repro.Step, sent statement) {
	w.declareFor(s, sent)
	want := w.want(s)
	if want == nil {
		w.body.line("_ = %s", sent.err())
		return
	}
	w.explain(s, want)
	switch {
	case want.Excused != 0 && want.Kind == repro.Succeeds:
		w.body.line("if err := %s; err != nil {\nrequire.ErrorContains(t, err, %s)\n}", sent.err(), marker(want.Excused))
	case want.Excused != 0:
		w.body.line("// Error %d is right too, since a fix may refuse a schema change.", want.Excused)
		w.body.line("if sql := %s; !strings.Contains(fmt.Sprint(%s.ExecToErr(sql)), %s) {", sent.sql, sent.session, marker(want.Excused))
		sent.sql = "sql"
		w.assertResult(s, sent, want)
		w.body.line("}")
	default:
		w.assertResult(s, sent, want)
	}
}

func (w *writer) assertResult(s *repro.Step, sent statement, want *repro.Assertion) {
	query := sent.call("MustQuery")
	switch want.Kind {
	case repro.Succeeds, repro.Ends, repro.NoPanic:
		w.assertSuccess(s, sent)
	case repro.Fails:
		w.assertFailure(sent, want.Code)
	case repro.AvoidsError:
		w.body.line("if err := %s; err != nil {", sent.err())
		if want.Code == trace.Internal {
			w.body.line("require.Regexp(t, `\\[\\w+:\\d+\\]`, err.Error(), \"an error with no code\")")
		}
		w.body.line("require.NotContains(t, err.Error(), %s)\n}", marker(want.Code))
	case repro.ReturnsRows:
		w.body.line("%s%s.Check(%s)", query, when(len(want.Rows) > 1, ".Sort()"), rowsLiteral(want.Rows))
	case repro.ReturnsCount:
		w.body.line("require.Len(t, %s.Rows(), %d)", query, want.Count)
	case repro.Affects:
		w.body.line("%s\nrequire.EqualValues(t, %d, %s.Session().AffectedRows())", sent.call("MustExec"), want.Count, sent.session)
	case repro.SameRows:
		w.body.line("%s.Sort().Check(%s)", query, w.kept[want.As])
	case repro.Shows:
		name := w.keep(s)
		w.body.line("%s := %s.Rows()[0]", name, query)
		for _, text := range want.Has {
			w.body.line("require.Contains(t, %[1]s[len(%[1]s)-1], %s)", name, literal(text))
		}
		for _, text := range want.Lacks {
			w.body.line("require.NotContains(t, %[1]s[len(%[1]s)-1], %s)", name, literal(text))
		}
	}
}

func (w *writer) assertSuccess(s *repro.Step, sent statement) {
	switch {
	case w.compared(s):
		w.body.line("%s := %s.Sort().Rows()", w.keep(s), sent.call("MustQuery"))
	case sent.outcome != "":
		w.body.line("require.NoError(t, %s)", sent.outcome)
	case sent.rows:
		w.body.line("%s", sent.call("MustQuery"))
	default:
		w.body.line("%s", sent.call("MustExec"))
	}
}

func (w *writer) assertFailure(sent statement, code trace.Code) {
	direct := sent.outcome == "" && !sent.rows
	switch uncoded := code == 0 || code == trace.Internal; {
	case uncoded && direct:
		w.body.line("%s", sent.call("MustExecToErr"))
	case uncoded:
		w.body.line("require.Error(t, %s)", sent.err())
	case direct:
		w.body.line("%s.MustGetErrCode(%s, %d)", sent.session, sent.sql, code)
	default:
		w.body.line("require.ErrorContains(t, %s, %s)", sent.err(), marker(code))
	}
}

func (w *writer) keep(s *repro.Step) string {
	w.kept[s] = fmt.Sprintf("rows%d", len(w.kept)+1)
	return w.kept[s]
}

// explain marks the assertion that the bug breaks, with what it gave.
func (w *writer) explain(s *repro.Step, want *repro.Assertion) {
	if !want.Broken {
		return
	}
	w.body.line("")
	came := "this assertion fails"
	switch {
	case want.Instead != "":
		came = "this assertion fails: " + want.Instead
	case s.Came == nil:
	case s.Came.Err != nil:
		came = "this gives " + s.Came.Err.String()
	case want.Kind == repro.Fails:
		came = "this succeeds"
	case want.Kind == repro.Affects:
		came = fmt.Sprintf("the count of changed rows is %d", s.Came.Affected)
	case want.Kind != repro.Shows && len(s.Came.Rows) == 0:
		came = "this returns no row"
	case want.Kind != repro.Shows:
		came = "this returns " + strings.Join(trace.SortedRows(s.Came.Rows), ", ")
	}
	w.body.comment("With the bug, " + came)
	if want.Why != "" {
		w.body.comment("The reason for the assertion: " + want.Why)
	}
}

// assertNoPanic covers the DDL worker, which recovers. A panic under a statement ends the test by itself, or fails the statement.
func (w *writer) assertNoPanic() {
	if workerPanicked(w.Crash) {
		w.body.line("\n// With the bug, this assertion fails.")
		w.body.line(`require.Equal(t, panicsBefore, panics(), "the DDL worker panicked")`)
	}
}

func workerPanicked(c *trace.Crash) bool { return c != nil && strings.Contains(c.Log, "runOneJobStep") }

// showsPanic reports whether a step failed as a statement does whose panic was recovered, or that ended its connection.
func showsPanic(s *repro.Step) bool { return s.Action != repro.Control && failure(s) == trace.Internal }

// marker returns the part of an error's text that holds its code, as in "[kv:1062]Duplicate entry".
func marker(code trace.Code) string { return fmt.Sprintf(`":%d]"`, code) }

// rowsLiteral spells rows as testkit prints them, in the order of its Sort.
func rowsLiteral(rows []trace.Row) string {
	texts := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			texts[i] = append(texts[i], when(cell.Null, "<nil>")+cell.Text)
		}
	}
	slices.SortFunc(texts, slices.Compare)
	var list []string
	for _, row := range texts {
		list = append(list, literal(strings.Join(row, " ")))
	}
	if len(strings.Join(list, ", ")) > commentWidth && len(list) > 1 {
		return "testkit.Rows(\n" + strings.Join(list, ",\n") + ",\n)"
	}
	return "testkit.Rows(" + strings.Join(list, ", ") + ")"
}
