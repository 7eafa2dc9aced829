package plain_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/simcheck/conformance"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

// serverProgram returns the path of the tidb-server that a variable names.
func serverProgram(t *testing.T, variable string) string {
	path, named := strings.CutPrefix(os.Getenv(variable), "tidb-bin:")
	if testing.Short() || !named {
		t.Skipf("it needs a TiDB server of its own: set %s to tidb-bin:PATH", variable)
	}
	return path
}

// seedsFailingOn returns the seeds whose header has one build, and not another.
func seedsFailingOn(build, but string) []*scenario.Scenario {
	return slices.DeleteFunc(corpus.Seeds(), func(seed *scenario.Scenario) bool {
		builds := strings.Split(opaque.Unwrap(seed).Header("fails-on"), ", ")
		return !slices.Contains(builds, build) || slices.Contains(builds, but)
	})
}

// The programs run on a server with the default variables, not on one of ddlfuzz's.
func TestProgramsFailWithTheBug(t *testing.T) {
	path := serverProgram(t, "DDLFUZZ_TEST_TIDB")
	build := os.Getenv("DDLFUZZ_TEST_TIDB_BUILD")
	seeds := corpus.Seeds()
	if build != "" {
		seeds = seedsFailingOn(build, "none")
	}
	plans, failing := export(t, path, seeds, build != "")
	codes := runAll(t, path, compile(t, plans), plans, player.Bug)
	t.Logf("of %d seeds that fail, %d have a program that fails", failing, len(codes))
	assert.GreaterOrEqual(t, 10*len(codes), 9*failing)
}

func TestProgramsPassOnceTheBugIsFixed(t *testing.T) {
	fixed, old := serverProgram(t, "DDLFUZZ_TEST_TIDB"), serverProgram(t, "DDLFUZZ_TEST_OLD_TIDB")
	plans, failing := export(t, old, seedsFailingOn("tidb-2024-12", "tidb-2026-04"), true)
	binary := compile(t, plans)
	before, after := runAll(t, old, binary, plans, player.Bug), runAll(t, fixed, binary, plans, player.Pass)
	both := slices.DeleteFunc(before, func(name string) bool { return !slices.Contains(after, name) })
	t.Logf("of %d seeds that are fixed, %d have a program that fails before and passes after", failing, len(both))
	assert.GreaterOrEqual(t, 10*len(both), 9*failing)
}

// Steps that assert all that a passing run gave must pass too. That tests the gates on many more orders of jobs than the seeds have.
func TestStepsDoWhatTheirScenarioDid(t *testing.T) {
	db, err := tidb.Open(t.Context(), "tidb-bin:"+serverProgram(t, "DDLFUZZ_TEST_TIDB"), tidb.Servers(1))
	require.NoError(t, err)
	defer db.Close()
	rng, info, tried, confirmed := rand.New(rand.NewPCG(1, 15)), opaque.Unwrap(db).Info(), 0, 0
	for tried < 40 {
		s := [...]func(*rand.Rand, driver.Info) *script.Script{gen.Scenario, textgen.Scenario}[tried%2](rng, info)
		result := replay.Run(t.Context(), db, opaque.Wrap[scenario.Scenario](s))
		p, err := plain.For(s, opaque.Unwrap(result.History), result.Findings)
		if err != nil || result.Verdict == replay.Inconclusive {
			continue
		}
		if tried++; p.Try(t.Context(), opaque.Unwrap(db), s).Confirmed {
			confirmed++
		} else {
			t.Logf("MISSED\n%s\n%s", result.History, p.SQL())
		}
	}
	t.Logf("%d of %d are confirmed", confirmed, tried)
	assert.GreaterOrEqual(t, 10*confirmed, 9*tried)
}

func TestRecordFindings(t *testing.T) {
	if !*record {
		t.Skip("it runs with -record")
	}
	db, err := tidb.Open(t.Context(), "tidb-bin:"+serverProgram(t, "DDLFUZZ_TEST_TIDB"), tidb.Servers(1))
	require.NoError(t, err)
	defer db.Close()
	var histories []*history.History
	for _, seed := range corpus.Seeds() {
		if name := strings.TrimSuffix(filepath.Base(seed.Name()), ".scenario"); slices.Contains([]string{
			"admin-check-ignores-condition", "create-like-renames-constraints", "definition-from-submit", "dropped-parent-leaves-child",
			"failed-alter-keeps-auto-random", "foreign-key-added-over-orphan", "global-index-loses-shared-key", "index-rebuild-refuses-null",
			"merge-loses-equal-row", "primary-key-becomes-nullable", "queued-alter-abandons-index", "queued-partitioning-splits-unique-key",
			"renames-repoint-foreign-key", "replace-locks-wrong-key", "rounding-breaks-check", "set-null-column-made-not-null",
		}, name) {
			histories = append(histories, replay.Run(t.Context(), db, seed).History)
		}
	}
	var archive bytes.Buffer
	require.NoError(t, conformance.Write(&archive, histories))
	require.NoError(t, os.WriteFile(recordedHistories, archive.Bytes(), 0o600))
}

// export returns the plans of the seeds that fail, by name, and how many fail or are stated to.
func export(t *testing.T, path string, seeds []*scenario.Scenario, stated bool) (plans map[string]*plain.Plan, failing int) {
	db, err := tidb.Open(t.Context(), "tidb-bin:"+path, tidb.Servers(1))
	require.NoError(t, err)
	defer db.Close()
	plans = map[string]*plain.Plan{}
	for _, seed := range seeds {
		t.Run(strings.ReplaceAll(seed.Name(), "/", "-"), func(t *testing.T) {
			result := replay.Run(t.Context(), db, seed)
			if stated || result.Verdict == replay.Finding {
				failing++
			}
			if result.Verdict != replay.Finding {
				t.Skip("no finding ", result.Reason)
			}
			p, err := plain.For(opaque.Unwrap(seed), opaque.Unwrap(result.History), result.Findings)
			if err != nil {
				t.Skip(err)
			}
			plans[seed.Name()] = p
		})
	}
	return plans, failing
}

// runAll returns the names of the programs that end with the wanted code.
func runAll(t *testing.T, path, binary string, plans map[string]*plain.Plan, want int) (names []string) {
	var s *server.Server
	defer func() { _ = s.Close() }()
	for name, p := range sorted(plans) {
		if s == nil {
			var err error
			s, err = server.Start(t.Context(), path)
			require.NoError(t, err)
		}
		cmd := exec.CommandContext(t.Context(), binary, name, fmt.Sprintf("root@tcp(%s)/", s.SQL))
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() == want {
			names = append(names, name)
			t.Logf("%s on %s: %s", name, filepath.Base(path), out)
		} else {
			t.Logf("MISSED %s on %s: %s%s", name, filepath.Base(path), out, p.SQL())
		}
		if s.Exited() || strings.Contains(string(out), " is left: ") {
			_ = s.Close()
			s, _ = server.Start(t.Context(), path)
		}
	}
	return names
}
