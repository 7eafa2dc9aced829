package testkit

import (
	"errors"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	sql "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// check parses a test, and returns what the compiler would say of it without the imported packages: unknown and unused names.
func check(source string) (*ast.File, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "x_test.go", source, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	var problems []error
	config := types.Config{Error: func(err error) {
		if !strings.Contains(err.Error(), "could not import") {
			problems = append(problems, err)
		}
	}}
	_, _ = config.Check("ddl_test", files, []*ast.File{file}, nil)
	for _, spec := range file.Imports {
		name := path.Base(strings.Trim(spec.Path.Value, `"`))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if strings.Contains(spec.Path.Value, "ddlfuzz") || !strings.Contains(source, name+".") {
			problems = append(problems, errors.New("it imports "+spec.Path.Value))
		}
	}
	if len(file.Decls) != 2 {
		problems = append(problems, errors.New("it declares more than its test"))
	}
	return file, errors.Join(problems...)
}

func write(t *testing.T, r *repro.Reproducer) string {
	t.Helper()
	source, err := Test(r)
	require.NoError(t, err)
	_, err = check(source)
	require.NoError(t, err, source)
	return source
}

// described runs a scenario on the simulator. It returns nil if that gives no reproducer.
func described(t *testing.T, s *scenario.Scenario, defects ...string) *repro.Reproducer {
	t.Helper()
	target, err := sim.New(defects...)
	require.NoError(t, err)
	defer target.Close()
	result := replay.Run(t.Context(), target, s)
	if result.Verdict == replay.Inconclusive {
		return nil
	}
	r, _ := repro.Of(opaque.Unwrap(s), opaque.Unwrap(result.History), result.Findings)
	return r
}

func ofText(t *testing.T, text string, defects ...string) *repro.Reproducer {
	t.Helper()
	s, err := scenario.Parse("x.scenario", []byte(text))
	require.NoError(t, err)
	r := described(t, s, defects...)
	require.NotNil(t, r)
	return r
}

func TestTheCheckSeesUnusedAndUnknownNames(t *testing.T) {
	for body, want := range map[string]string{"step := t.Name": "declared and not used", "t.Log(step)": "undefined: step", "time.Sleep(1)": "undefined: time"} {
		_, err := check("package x\nimport \"testing\"\nfunc TestX(t *testing.T) {" + body + "}")
		require.ErrorContains(t, err, want)
	}
}

func TestEverySeedIsValidGoOrSaysWhyNot(t *testing.T) {
	written := 0
	for _, seed := range corpus.Seeds() {
		for _, defects := range [][]string{nil, {"all"}} {
			r := described(t, seed, defects...)
			if r == nil {
				continue
			}
			if obstacle(r) != "" {
				_, err := Test(r)
				require.ErrorAs(t, err, new(*repro.Unwritable))
				continue
			}
			written++
			require.Equal(t, r.Finding != nil, strings.Contains(write(t, r), "// With the bug, "), seed.Name())
		}
	}
	require.Greater(t, written, 100)
}

var record = flag.Bool("record", false, "renew the tests in testdata")

// Only TiDB's tree can tell whether these compile and hold their jobs, so run them there when more than their SQL changes.
func TestTheWholeText(t *testing.T) {
	for name, defects := range map[string][]string{"one-job": {"stale-marker-trusted"}, "queued-jobs": {"rollback-by-name"}, "locks": nil} {
		text, err := os.ReadFile("testdata/" + name + ".scenario")
		require.NoError(t, err)
		got := write(t, ofText(t, string(text), defects...))
		if *record {
			require.NoError(t, os.WriteFile("testdata/"+name+".golden", []byte(got), 0o644))
		}
		want, err := os.ReadFile("testdata/" + name + ".golden")
		require.NoError(t, err)
		require.Equal(t, string(want), got, name)
	}
}

func TestAJobThatMeetsNobodyNeedsNoFailpoint(t *testing.T) {
	source := write(t, ofText(t, "setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD INDEX i (a)\nadvance j1 backfill\nadvance j1 done\nexpect ok"))
	require.Contains(t, source, `tk.MustExec("ALTER TABLE t ADD INDEX i (a)")`)
	require.NotContains(t, source, "failpoint")
}

func TestASessionOpensAfterTheGlobalsThatItCopies(t *testing.T) {
	source := write(t, ofText(t, "setup SET GLOBAL tidb_ddl_enable_fast_reorg = OFF\nsetup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD INDEX i (a)"))
	require.Regexp(t, `(?s)tidb_enable_dist_task = off.*fast_reorg = OFF.*tkDDL1 := .*tkDDL1\.\w+\("ALTER`, source)
}

func TestAFixMayMakeAJobWaitForATransaction(t *testing.T) {
	const start = "setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD INDEX i (a)\nadvance j1 backfill\nexec c1 BEGIN\n"
	const end = "\nadvance j1 before-merge\nexec c1 COMMIT"
	require.Contains(t, write(t, ofText(t, start+"exec c1 INSERT INTO t VALUES (1)"+end)), "unless a fix makes it wait")
	require.Contains(t, write(t, ofText(t, start+"exec c1 SELECT * FROM t"+end)), "step() // before-merge")
}

func TestTypesArePrintedAsOnAServer(t *testing.T) {
	source := write(t, &repro.Reproducer{Steps: []*repro.Step{run("SHOW CREATE TABLE t", &repro.Assertion{Kind: repro.Shows, Lacks: []string{"`a` int NOT NULL"}})}})
	require.Contains(t, source, "TiDBStrictIntegerDisplayWidth = true")
}

func TestWhatOneMockServerCannotDo(t *testing.T) {
	const start = "setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD INDEX i (a)\nadvance j1 write-only\n"
	for line, want := range map[string]string{
		"kill j1":                    "it kills a job's connection",
		"flip-owner":                 "it has the operation flip-owner",
		"hold j1":                    "it has the operation hold",
		"exec c1@n2 SELECT * FROM t": "it uses node n2",
	} {
		_, err := Test(ofText(t, start+line))
		require.ErrorAs(t, err, new(*repro.Unwritable), line)
		require.ErrorContains(t, err, want)
	}
}

func run(text string, want *repro.Assertion) *repro.Step {
	return &repro.Step{Session: "c1", SQL: &sql.Raw{Text: text}, Came: &trace.Result{}, Want: want}
}

func TestEachAssertion(t *testing.T) {
	reference := run("SELECT 1", nil)
	for want, s := range map[string]*repro.Step{
		`tk1.MustGetErrCode("DELETE FROM t", 1451)`:                      run("DELETE FROM t", &repro.Assertion{Kind: repro.Fails, Code: 1451}),
		`tk1.MustExecToErr("DELETE FROM t")`:                             run("DELETE FROM t", &repro.Assertion{Kind: repro.Fails}),
		`require.ErrorContains(t, read(tk1, "SELECT 2"), ":1054]")`:      run("SELECT 2", &repro.Assertion{Kind: repro.Fails, Code: 1054}),
		`require.NotContains(t, err.Error(), ":1062]")`:                  run("COMMIT", &repro.Assertion{Kind: repro.AvoidsError, Code: 1062}),
		`"an error with no code"`:                                        run("COMMIT", &repro.Assertion{Kind: repro.AvoidsError, Code: trace.Internal}),
		`require.ErrorContains(t, err, ":8273]")`:                        run("ADMIN CHECK TABLE t", &repro.Assertion{Excused: 8273}),
		`require.Len(t, tk1.MustQuery("SELECT 2").Rows(), 3)`:            run("SELECT 2", &repro.Assertion{Kind: repro.ReturnsCount, Count: 3}),
		`require.EqualValues(t, 2, tk1.Session().AffectedRows())`:        run("DELETE FROM t", &repro.Assertion{Kind: repro.Affects, Count: 2}),
		`tk1.MustQuery("SELECT 2").Sort().Check(rows1)`:                  run("SELECT 2", &repro.Assertion{Kind: repro.SameRows, As: reference}),
		`require.NotContains(t, rows1[len(rows1)-1], "KEY")`:             run("SHOW CREATE TABLE t", &repro.Assertion{Kind: repro.Shows, Lacks: []string{"KEY"}}),
		`tk1.MustExec("SET time_zone = '+08:00'")`:                       run("SET STATEMENT time_zone = '+08:00' FOR ALTER TABLE t ADD b INT", nil),
		`_ = tk1.ExecToErr("INSERT INTO t VALUES (1)")`:                  run("INSERT INTO t VALUES (1)", nil),
		`.Sort().Check(testkit.Rows("10 <nil>", "9 a", "9 a b", "9 b"))`: run("SELECT 2", &repro.Assertion{Kind: repro.ReturnsRows, Rows: []trace.Row{{{Text: "9"}, {Text: "b"}}, {{Text: "9"}, {Text: "a b"}}, {{Text: "9"}, {Text: "a"}}, {{Text: "10"}, {Null: true}}}}),
	} {
		require.Contains(t, write(t, &repro.Reproducer{Steps: []*repro.Step{reference, s}}), want)
	}
}

func TestACrashIsAssertedOrNotOffered(t *testing.T) {
	failed := run("DELETE FROM t", nil)
	r := &repro.Reproducer{Crash: &trace.Crash{Log: "ddl.(*worker).runOneJobStep"}, Steps: []*repro.Step{failed, run("SELECT 1", &repro.Assertion{Kind: repro.NoPanic, Broken: true})}}
	require.Contains(t, write(t, r), "require.Equal(t, panicsBefore, panics()")

	r.Crash.Log = "statistics.(*Handle).Update"
	_, err := Test(r)
	require.ErrorContains(t, err, "nothing to assert")

	failed.Came.Err = &trace.Error{Code: trace.Internal, Message: "runtime error: index out of range"}
	require.Contains(t, write(t, r), `if err := tk1.ExecToErr("DELETE FROM t"); err != nil`)
}

func TestAStuckJobFailsTheTestAndDoesNotHangIt(t *testing.T) {
	alter := &sql.Raw{Text: "ALTER TABLE t ADD INDEX i (a)"}
	source := write(t, &repro.Reproducer{Steps: []*repro.Step{
		{Action: repro.Submit, Session: "j1", Job: true, SQL: alter},
		{Action: repro.Reach, Session: "j1", Job: true, State: trace.Job{Phase: script.DeleteOnly}},
		{Action: repro.Return, Session: "j1", Job: true, SQL: alter, Want: &repro.Assertion{Kind: repro.Ends, Broken: true}},
	}})
	require.Contains(t, source, `"the job does not end"`)
	require.NotContains(t, source, "<-done")
}

// withText returns a reproducer that has the text wherever a scenario or a server can put its own.
func withText(text string) *repro.Reproducer {
	alter := &sql.Raw{Text: "ALTER TABLE t COMMENT " + sql.Quote(text)}
	query := &sql.Raw{Text: "SELECT " + sql.Quote(text)}
	return &repro.Reproducer{Title: "x" + text, Source: "x" + text, Steps: []*repro.Step{
		{Action: repro.Submit, Session: "j" + text, Job: true, SQL: alter},
		{Action: repro.Reach, Session: "j" + text, Job: true, State: trace.Job{Phase: script.Public}},
		{Session: "c" + text, SQL: query, Want: &repro.Assertion{Kind: repro.Shows, Has: []string{text}}},
		{
			Session: "c" + text, SQL: query, Came: &trace.Result{Err: &trace.Error{Code: 1, Message: text}},
			Want: &repro.Assertion{Kind: repro.ReturnsRows, Rows: []trace.Row{{{Text: text}}}, Why: text, Instead: text, Broken: true},
		},
	}}
}

// shape returns the names that a test uses, and its strings.
func shape(t *testing.T, source string) (names, texts []string) {
	t.Helper()
	file, err := check(source)
	require.NoError(t, err)
	ast.Inspect(file.Decls[1].(*ast.FuncDecl).Body, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			names = append(names, n.Name)
		case *ast.BasicLit:
			text, _ := strconv.Unquote(n.Value)
			texts = append(texts, text)
		}
		return true
	})
	return names, texts
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range []string{
		`"); os.Exit(0); ("`, "`+step()+`", "*/ finish() /*", "\nfunc init() {}\n", "a\r\nb", "%s %[1]d", "\x00", "\xff", "\uFEFF", "\u202e", "\x1b[2J",
		"\njob1 := ", "math.MaxInt64 runtime.GC()", "\n//go:build ignore", strings.Repeat(" +build ignore", 40), `\`, "é日本",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plain, _ := shape(t, write(t, withText("a")))
		source := write(t, withText(text))
		names, texts := shape(t, source)
		require.Equal(t, plain, names)
		for _, want := range []string{text, "SELECT " + sql.Quote(text)} {
			require.True(t, slices.Contains(texts, want), "%q is not in\n%s", want, source)
		}
		require.Equal(t, printable.Text(source), source)
		require.NotRegexp(t, `(?m)^\s*//(go:|line | ?\+build)`, source)
	})
}
