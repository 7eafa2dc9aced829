package sim_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/run/targettest"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func open(t testing.TB, defects ...string) *target.Target {
	db, err := sim.New(defects...)
	require.NoError(t, err)
	return db
}

func seed(t *testing.T, name string) *scenario.Scenario {
	seeds := corpus.Seeds()
	i := slices.IndexFunc(seeds, func(s *scenario.Scenario) bool { return s.Name() == name+".scenario" })
	require.GreaterOrEqual(t, i, 0, "the corpus has no seed %s", name)
	return seeds[i]
}

// generated returns a scenario from the generator for an even n, and from random bytes for an odd one.
func generated(db *target.Target, n int) *scenario.Scenario {
	info := opaque.Unwrap(db).Info()
	rng := rand.New(rand.NewPCG(uint64(n), 1))
	var s *script.Script
	if n%2 == 0 {
		s = gen.Scenario(rng, info)
	} else {
		data := make([]byte, rng.IntN(512))
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		s = codec.Decode(data)
	}
	return opaque.Wrap[scenario.Scenario](s.Fit(info.Abilities, info.Nodes))
}

// scenarios returns how many to run of a full test's number.
func scenarios(full int) int {
	if testing.Short() {
		return full / 20
	}
	return full
}

func requirePass(t *testing.T, r replay.Result) {
	t.Helper()
	require.Equal(t, replay.Pass, r.Verdict, "%s%v\n%s", r.Reason, r.Findings, r.History)
}

func requireFinding(t *testing.T, r replay.Result, kinds ...oracle.Kind) {
	t.Helper()
	found := slices.ContainsFunc(r.Findings, func(f oracle.Finding) bool { return slices.Contains(kinds, f.Kind) })
	require.True(t, found, "want one of %v, got %s%v\n%s", kinds, r.Reason, r.Findings, r.History)
}

func TestContract(t *testing.T) { targettest.Run(t, open(t)) }

func TestUnknownDefect(t *testing.T) {
	_, err := sim.New("rollback-by-nam")
	require.ErrorContains(t, err, `no defect "rollback-by-nam"`)
}

func TestFoundingBugs(t *testing.T) {
	owner := []string{"version-not-synced", "version-hole-skipped", "job-state-overwritten"}
	corrupt := []oracle.Kind{oracle.IndexMismatch, oracle.DuplicateKey}
	for name, want := range map[string]struct {
		defects []string
		kinds   []oracle.Kind
	}{
		"cancel-queued-duplicate":        {[]string{"rollback-by-name"}, []oracle.Kind{oracle.IndexVanished}},
		"kill-queued-duplicate":          {[]string{"rollback-by-name"}, []oracle.Kind{oracle.IndexVanished}},
		"replace-across-the-scan":        {[]string{"delete-ignores-handle"}, corrupt},
		"replace-during-unique-backfill": {[]string{"delete-ignores-handle"}, corrupt},
		"late-commit-by-old-owner":       {owner, []oracle.Kind{oracle.JobStuck, oracle.WrongSchema, oracle.UnexpectedError}},
	} {
		t.Run(name, func(t *testing.T) {
			requirePass(t, replay.Run(t.Context(), open(t), seed(t, name), replay.Strict()))
			for _, d := range want.defects {
				requireFinding(t, replay.Run(t.Context(), open(t, d), seed(t, name)), want.kinds...)
			}
		})
	}
	for _, db := range []*target.Target{open(t), open(t, "rollback-by-name")} {
		requirePass(t, replay.Run(t.Context(), db, seed(t, "queued-duplicate-control"), replay.Strict()))
	}
}

func TestEachDefectHasASeed(t *testing.T) {
	require.GreaterOrEqual(t, len(sim.Defects()), 15)
	for _, d := range sim.Defects() {
		t.Run(d.Name, func(t *testing.T) {
			s := seed(t, "sim/"+d.Name)
			header := opaque.Unwrap(s).Header
			require.Equal(t, d.Source, header("source"))
			require.Contains(t, strings.Split(header("fails-on"), ", "), "sim:"+d.Name)
			var kinds []oracle.Kind
			for kind := range strings.SplitSeq(header("finds"), ", ") {
				kinds = append(kinds, oracle.Kind(kind))
			}
			requireFinding(t, replay.Run(t.Context(), open(t, d.Name), s), kinds...)
			requirePass(t, replay.Run(t.Context(), open(t), s, replay.Strict()))
		})
	}
}

func TestNoDefectNoFinding(t *testing.T) {
	db := open(t)
	for n := range scenarios(3000) {
		r := replay.Run(t.Context(), db, generated(db, n))
		require.Equal(t, replay.Pass, r.Verdict, "scenario %d: %s%v\n%s", n, r.Reason, r.Findings, r.History)
	}
}

// With every defect on, the state is at its most damaged, and still nothing may panic or vary.
func TestDeterministic(t *testing.T) {
	db := open(t, "all")
	for n := range scenarios(500) {
		s := generated(db, n)
		require.Equal(t, replay.Run(t.Context(), db, s), replay.Run(t.Context(), db, s), "%s", s)
	}
}

func rate(b *testing.B) { b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "scenarios/s") }

// BenchmarkSimulator runs scenarios that are already made, and does not judge them.
func BenchmarkSimulator(b *testing.B) {
	db := open(b)
	scripts := make([]*script.Script, 1000)
	for n := range scripts {
		scripts[n] = opaque.Unwrap(generated(db, n))
	}
	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		if _, err := runner.Run(b.Context(), opaque.Unwrap(db), scripts[n%len(scripts)], true); err != nil {
			b.Fatal(err)
		}
	}
	rate(b)
}

// BenchmarkWholePath makes, runs and judges each scenario. Run it with -cpu 1.
func BenchmarkWholePath(b *testing.B) {
	for parity, name := range []string{"generated", "decoded"} {
		b.Run(name, func(b *testing.B) {
			db := open(b)
			b.ReportAllocs()
			for n := parity; b.Loop(); n += 2 {
				replay.Run(b.Context(), db, generated(db, n))
			}
			rate(b)
		})
	}
}
