package report_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

func ExampleMarkdown() {
	f := found("lost-entry", "delete-ignores-handle", lostEntry)
	var b strings.Builder
	if err := report.Markdown(&b, campaign(f), f); err != nil {
		panic(err)
	}
	for line := range strings.Lines(b.String()) {
		if strings.HasPrefix(line, "##") {
			fmt.Print(line)
		}
	}
	// Output:
	// ## Bug Report
	// ### 1. Minimal reproduce step (Required)
	// ### 2. What did you expect to see? (Required)
	// ### 3. What did you see instead (Required)
	// ### 4. What is your TiDB version? (Required)
}

// on relabels a finding, to see what is written for a real server.
func on(engine trace.Engine, f *rundir.Finding) *rundir.Finding {
	opaque.Unwrap(f.History).Engine = engine
	return f
}

func TestMarkdown(t *testing.T) {
	f := found("lost-entry", "delete-ignores-handle", lostEntry)
	text := markdown(t, f)
	assert.Contains(t, text, "```text\n"+f.Scenario.String()+"```")
	assert.Contains(t, text, "ddlfuzz replay --target sim:delete-ignores-handle bug.scenario")
	assert.Contains(t, text, "cannot be written as plain SQL: SQL cannot hold a job between its scan and its import.")
	assert.Contains(t, text, f.Kind.Guarantee())
	assert.Regexp(t, `(?s)--- table t\n\+\+\+ index idx\n.*[-+] \(.*'dup'`, text)
	assert.Contains(t, text, "simulator, not on TiDB")

	text = markdown(t, on(trace.Engine{Name: "tidb", Version: "Release Version: v8.5.0\nGit Commit Hash: abc"}, f))
	assert.NotContains(t, text, "simulator")
	assert.Regexp(t, `(?s)TiDB version.*v8\.5\.0\nGit Commit Hash: abc`, text)
}

const queued = `
setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
submit j1 CREATE INDEX i ON t (k)
submit j2 CREATE INDEX i ON t (k)
cancel j2
`

func TestTheBugReportLeadsWithSQL(t *testing.T) {
	f := found("vanished", "rollback-by-name", queued)
	assert.ErrorIs(t, report.SQL(io.Discard, campaign(f), f), rundir.ErrNoAttachment)
	assert.Contains(t, markdown(t, f), "have not been run on TiDB")

	on(trace.Engine{Name: "tidb"}, f)
	assert.Contains(t, markdown(t, f), "have not been run as they stand")

	f.SQLTrial = &plain.Trial{Confirmed: true}
	text := markdown(t, f)
	assert.Regexp(t, "(?s)step \\(Required\\)\n\n```sql\n.*/\\* j2 \\*/ CREATE INDEX.*-- WRONG: +no rows\n```\n\nConfirmed: .*vanished.go.txt", text)
	assert.Regexp(t, `(?s)expect to see.*tidb_indexes.*\('i'\), since nothing has dropped the index.*see instead \(Required\)\s+.{3}text\nno rows`, text)
	assert.NotContains(t, text, f.Kind.Guarantee())
	var program strings.Builder
	require.NoError(t, report.Program(&program, campaign(f), f))
	assert.Contains(t, program.String(), "Confirmed: ")

	f.SQLTrial = &plain.Trial{Why: "they gave no wrong result"}
	assert.Regexp(t, `(?s)step \(Required\)\n\nSave this as.*which did not show it.*NOT CONFIRMED: .* they gave no wrong result`, markdown(t, f))
}

func TestHostileTextStaysTextInMarkdown(t *testing.T) {
	withSteps := on(trace.Engine{Name: "tidb"}, found("attack", "rollback-by-name", "exec c1 SET @a = "+ast.Quote(hostile)+queued))
	withSteps.Known, withSteps.SQLTrial = attack().Known, &plain.Trial{Why: hostile}
	require.Contains(t, markdown(t, withSteps), "/* c1 */ SET @a")
	staysText(t, markdown(t, withSteps))
	staysText(t, markdown(t, attack()))
}

func staysText(t *testing.T, markdown string) {
	var fence, outside string
	for line := range strings.Lines(markdown) {
		marks := line[:len(line)-len(strings.TrimLeft(line, "`"))]
		switch {
		case fence == "" && len(marks) >= 3:
			fence = marks
		case fence == "":
			outside += line
		case len(marks) >= len(fence):
			fence = ""
		}
	}
	assert.Empty(t, fence)
	assert.Equal(t, 4, strings.Count(outside, "\n### "))
	assert.Contains(t, outside, `\<script\>`)
	assert.NotRegexp(t, `[^\\](<script|<img|\[link|`+"``)|@someone", outside)
}

func TestControlCharactersAreShownAsEscapes(t *testing.T) {
	f := attack()
	var test strings.Builder
	require.NoError(t, report.GoTest(&test, campaign(f), f))
	for name, text := range map[string]string{
		"md": markdown(t, f), "html": page(t, campaign(f)), "go": test.String(), "transcript": f.History.String(),
	} {
		assert.NotRegexp(t, `[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202e}]`, text, name)
		assert.Contains(t, text, `\x1b[2J\a\x7f\u009b\u202e`, name)
	}
	assert.Contains(t, markdown(t, f), "attack.scenario has the exact text")
}

func TestTheGoTestHoldsTheExactScenario(t *testing.T) {
	f := found("reordered", "rollback-by-name", faults+"exec c1 SET @a = '\u009b\u202e'")
	var test strings.Builder
	require.NoError(t, report.GoTest(&test, campaign(f), f))
	assert.Contains(t, test.String(), `"exec c1 SET @a = '\u009b\u202e'\n"`)
}

func TestAPhaseOfSomeBuildsHasARowOnceReached(t *testing.T) {
	run := campaign()
	assert.NotContains(t, page(t, run), ">precheck<")
	run.Reach.Add(script.Precheck, feature.Insert, 1)
	assert.Contains(t, page(t, run), ">precheck<")
}

func TestARunThatReachedNothingDoesNotLookClean(t *testing.T) {
	assert.Contains(t, page(t, &rundir.Run{}), "<h1>Nothing reached")
	assert.Contains(t, page(t, campaign()), "<h1>No findings")
}

func TestAFindingWithNoStepsIsStillShown(t *testing.T) {
	f := found("early", "rollback-by-name", faults)
	f.History = opaque.Wrap[history.History](&trace.Trace{Crash: &trace.Crash{Died: true, Log: "out of memory"}})
	assert.Contains(t, page(t, campaign(f)), "out of memory")
}

func TestABigTableKeepsTheRowThatDiffers(t *testing.T) {
	f := found("big", "rollback-by-name", faults)
	f.Want, f.Got = oracle.Side{Name: "table", Only: []string{"(998)"}}, oracle.Side{Name: "index"}
	for i := range 1000 {
		f.Want.Rows = append(f.Want.Rows, fmt.Sprintf("(%d)", i))
	}
	assert.Contains(t, markdown(t, f), "  (9)\n  (10)\n  (11)\n- (998)\n  … and 0 more rows that differ, and 987 more that are equal")
}

func TestGoTestsFailWithTheBugAndPassWithout(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a test binary")
	}
	// A module of its own can reach only what is public.
	dir := t.TempDir()
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	mod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	require.NoError(t, err)
	sum, err := os.ReadFile(filepath.Join(root, "go.sum"))
	require.NoError(t, err)
	const module = "github.com/ddlfuzz/ddlfuzz"
	files := map[string][]byte{"go.sum": sum, "go.mod": fmt.Appendf(
		bytes.Replace(mod, []byte(module), []byte("findings"), 1), "\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root)}
	for _, f := range []*rundir.Finding{
		found("lost-entry", "delete-ignores-handle", lostEntry),
		attack(),
		on(trace.Engine{Name: "tidb"}, found("tidb-1", "rollback-by-name", faults)),
		on(trace.Engine{Name: "postgres"}, found("postgres-1", "rollback-by-name", faults)),
	} {
		var b bytes.Buffer
		require.NoError(t, report.GoTest(&b, campaign(f), f))
		files[f.Name+"_test.go"] = b.Bytes()
	}
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	run := func(target, program string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "DDLFUZZ_TARGET="+target)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	binary := filepath.Join(dir, "findings.exe")
	out, err := run("", "go", "test", "-c", "-o", binary)
	require.NoError(t, err, out)

	out, err = run("", binary, "-test.v")
	require.Error(t, err)
	for _, want := range []string{"FAIL: TestFinding_lost_entry", "index-mismatch at step", "FAIL: TestFinding_attack", "SKIP: TestFinding_tidb_1", "SKIP: TestFinding_postgres_1"} {
		assert.Contains(t, out, want)
	}
	out, err = run("sim", binary, "-test.v")
	require.NoError(t, err, out)
	assert.Equal(t, 4, strings.Count(out, "--- PASS"), out)
}
