package report_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const lostEntry = `
setup CREATE TABLE t (id INT PRIMARY KEY, b VARCHAR(9), a INT)
setup INSERT INTO t VALUES (0, 'dup', 7), (9, 'nine', 7)
submit j1 ALTER TABLE t ADD UNIQUE INDEX idx (b)
advance j1 delete-only
exec c1 DELETE FROM t WHERE id = 0
exec c1 INSERT INTO t VALUES (1, 'dup', 7)
advance j1 before-import
exec c2 REPLACE INTO t VALUES (4, 'dup', 7)
advance j1 before-merge
exec c2 REPLACE INTO t VALUES (0, 'dup', 7)
advance j1 done
`

const faults = `
setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
setup INSERT INTO t VALUES (1, 1)
submit j1 CREATE INDEX i ON t (k)
submit j2@n2 CREATE INDEX i ON t (k)
cancel j2
lag n2
sync n2
advance j1 write-only
exec c1 BEGIN
exec c1 UPDATE t SET k = 2 WHERE id = 1
exec c2@n2 DELETE FROM t WHERE id = 1
exec c1 COMMIT
hold j1
release j1
flip-owner
`

// hostile tries to leave HTML, CSS, Markdown, a Go comment, a Go string and a shell word, and to steer a terminal.
const hostile = "</title></style></pre></textarea><script>document.title='run'</script><img src=x onerror=alert(1)>\"'\n" +
	"````\n### 5. Forged [link](javascript:alert(1)) @someone */ ` + panic() + `\r\uFEFF $(touch x)\x00\x1b[2J\a\x7f\u009b\u202e"

// found runs a scenario on the simulator, as triage would leave it.
func found(name, defect, text string) *rundir.Finding {
	simulator, err := sim.New(defect)
	if err != nil {
		panic(err)
	}
	s, err := scenario.Parse(name, []byte(text))
	if err != nil {
		panic(err)
	}
	result := replay.Run(context.Background(), simulator, s)
	if result.Verdict != replay.Finding {
		panic(name + " gives no finding: " + result.Reason + "\n" + result.History.String())
	}
	return &rundir.Finding{
		Name: name, Finding: result.Findings[0], Others: result.Findings[1:], Status: rundir.Minimized,
		Features: opaque.Unwrap(s).Needs(), Repeats: 10, Tries: 10, Hits: 1234, FirstSeenSeconds: 4.2,
		Scenario: opaque.Unwrap(s), Original: opaque.Unwrap(s), History: result.History,
	}
}

// attack is a finding with hostile text wherever a scenario, a server or a list of known findings can put any.
func attack() *rundir.Finding {
	f := found("attack", "rollback-by-name", faults+"exec c1 SET @a = "+ast.Quote(hostile))
	f.Title, f.Detail, f.Signature, f.Repeats = hostile, hostile, hostile, 3
	f.Want = oracle.Side{Name: hostile, Rows: []string{hostile}, Only: []string{hostile}}
	f.Got.Name = hostile
	f.Known = &rundir.Known{Title: hostile, Link: "javascript:alert(1)"}
	f.Variants = []rundir.Variant{{Signature: hostile, Scenario: hostile}}
	record := opaque.Unwrap(f.History)
	record.Engine.Version, record.Steps[0].Note = hostile, hostile
	record.Crash = &trace.Crash{Site: hostile, Log: hostile}
	return f
}

func campaign(findings ...*rundir.Finding) *rundir.Run {
	run := &rundir.Run{Subject: rundir.Subject{Target: "sim:all", Engine: trace.Engine{Name: "sim:all"}}, Findings: findings}
	for i := 1; i <= 60; i++ {
		run.Seconds, run.Scenarios, run.Coverage = float64(i), int64(2000*i), 900*i/(i+8)
		run.TakeSample()
	}
	run.Reach.Add(script.WriteOnly, feature.Insert, 12345)
	run.Reach.Add(script.Backfill, feature.Update, 3)
	return run
}

func page(t *testing.T, run *rundir.Run) string {
	var b bytes.Buffer
	require.NoError(t, report.HTML(&b, run))
	return b.String()
}

func markdown(t *testing.T, f *rundir.Finding) string {
	var b strings.Builder
	require.NoError(t, report.Markdown(&b, campaign(f), f))
	return b.String()
}
