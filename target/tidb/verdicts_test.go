package tidb_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/simcheck/conformance"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

// Each file of verdictsDir has a header such as "right: 2024-12=finding 2026-04=pass|inconclusive".
// BUILD.json.gz holds that build's histories of the files that name it, in the order of their names.
const verdictsDir = "testdata/verdicts"

var recordVerdicts = flag.Bool("record", false, "save the histories that TestVerdictsOnAServer makes")

type verdictCase struct {
	*scenario.Scenario
	right []string
}

func verdictCases(t *testing.T, build string) (cases []verdictCase) {
	files, err := filepath.Glob(filepath.Join(verdictsDir, "*.scenario"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		s, err := scenario.Parse(filepath.Base(file), text)
		require.NoError(t, err)
		for entry := range strings.FieldsSeq(opaque.Unwrap(s).Header("right")) {
			if verdicts, named := strings.CutPrefix(entry, build+"="); named {
				cases = append(cases, verdictCase{s, strings.Split(verdicts, "|")})
			}
		}
	}
	return cases
}

func (c verdictCase) check(t *testing.T, result replay.Result) {
	t.Run(c.Name(), func(t *testing.T) {
		require.Contains(t, c.right, string(result.Verdict), "%s%v\n%s", result.Reason, result.Findings, result.History)
		if result.Verdict == replay.Inconclusive {
			require.Regexp(t, `^line \d+: the server cannot parse`, result.Reason)
		}
	})
}

func TestVerdictsOnTheSimulator(t *testing.T) {
	db, err := sim.New()
	require.NoError(t, err)
	cases := verdictCases(t, "sim")
	require.NotEmpty(t, cases)
	for _, c := range cases {
		c.check(t, replay.Run(t.Context(), db, c.Scenario))
	}
}

func TestVerdictsOnAServer(t *testing.T) {
	spec := realSpec(t)
	build := strings.TrimPrefix(os.Getenv("DDLFUZZ_TEST_TIDB_BUILD"), "tidb-")
	cases := verdictCases(t, build)
	if cases == nil {
		t.Skip("no file names this build: set DDLFUZZ_TEST_TIDB_BUILD to one such as tidb-2026-04")
	}
	db := open(t, spec, tidb.Servers(1))
	var histories []*history.History
	for _, c := range cases {
		result := replay.Run(t.Context(), db, c.Scenario)
		c.check(t, result)
		histories = append(histories, result.History)
	}
	if *recordVerdicts {
		file, err := os.Create(filepath.Join(verdictsDir, build+".json.gz"))
		require.NoError(t, err)
		require.NoError(t, conformance.Write(file, histories))
		require.NoError(t, file.Close())
	}
}

func TestVerdictsOnRecordedHistories(t *testing.T) {
	archives, err := filepath.Glob(filepath.Join(verdictsDir, "*.json.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		build := strings.TrimSuffix(filepath.Base(archive), ".json.gz")
		t.Run(build, func(t *testing.T) {
			file, err := os.Open(archive)
			require.NoError(t, err)
			defer file.Close()
			histories, err := conformance.Read(file)
			require.NoError(t, err)
			cases := verdictCases(t, build)
			const stale = "the files have changed: run TestVerdictsOnAServer with -record"
			require.Len(t, histories, len(cases), stale)
			for i, c := range cases {
				require.Equal(t, verbsOf(opaque.Unwrap(c.Scenario).Ops), verbsOf(ownOps(histories[i])), stale)
				c.check(t, judgeAgain(histories[i]))
			}
		})
	}
}

func ownOps(h *history.History) (ops []script.Op) {
	for _, step := range opaque.Unwrap(h).Steps {
		if !step.Implied {
			ops = append(ops, step.Op)
		}
	}
	return ops
}

func verbsOf(ops []script.Op) (verbs []script.Verb) {
	for _, op := range ops {
		verbs = append(verbs, op.Verb)
	}
	return verbs
}

func judgeAgain(h *history.History) replay.Result {
	result := replay.Result{Verdict: replay.Pass, Findings: oracle.Judge(h), History: h}
	if result.Findings != nil {
		result.Verdict = replay.Finding
	} else if err := runner.Unparsed(opaque.Unwrap(h)); err != nil {
		result.Verdict, result.Reason = replay.Inconclusive, err.Error()
	}
	return result
}
