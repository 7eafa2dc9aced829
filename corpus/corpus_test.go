package corpus_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func listed(seed *scenario.Scenario, header string) []string {
	return strings.Fields(strings.ReplaceAll(seed.Header(header), ",", " "))
}

func TestHeaders(t *testing.T) {
	require.NotEmpty(t, corpus.Seeds())
	for _, seed := range corpus.Seeds() {
		for _, kind := range listed(seed, "finds") {
			assert.NotEmpty(t, oracle.Kind(kind).Guarantee(), "%s: %s is no kind of finding", seed.Name(), kind)
		}
		for _, target := range listed(seed, "fails-on") {
			assert.Regexp(t, `^(sim:|tidb-|postgres-)`, target, seed.Name())
			assert.NotEmpty(t, listed(seed, "finds"), "%s fails on %s, and does not say how", seed.Name(), target)
		}
	}
}

func TestSeedsPassOnTheCorrectSimulator(t *testing.T) {
	simulator, err := sim.New()
	require.NoError(t, err)
	for _, seed := range corpus.Seeds() {
		t.Run(seed.Name(), func(t *testing.T) {
			result := replay.Run(t.Context(), simulator, seed, replay.Strict())
			if !opaque.Unwrap(simulator).Info().Abilities.Covers(opaque.Unwrap(seed).Needs()) {
				assert.Equal(t, replay.Inconclusive, result.Verdict)
				assert.Contains(t, result.Reason, "lacks the ability")
				return
			}
			assert.Equal(t, replay.Pass, result.Verdict, "%s%v\n%s", result.Reason, result.Findings, result.History)
		})
	}
}

func TestSeedsFailOnTheirDefects(t *testing.T) {
	for _, seed := range corpus.Seeds() {
		for _, target := range listed(seed, "fails-on") {
			defect, simulated := strings.CutPrefix(target, "sim:")
			if !simulated {
				continue
			}
			t.Run(seed.Name()+"/"+defect, func(t *testing.T) {
				simulator, err := sim.New(defect)
				require.NoError(t, err)
				result := replay.Run(t.Context(), simulator, seed, replay.Strict())
				assert.True(t, slices.ContainsFunc(result.Findings, func(f oracle.Finding) bool {
					return slices.Contains(listed(seed, "finds"), string(f.Kind))
				}), "want %s, got %s %s%v\n%s", seed.Header("finds"), result.Verdict, result.Reason, result.Findings, result.History)
			})
		}
	}
}

func TestTheControlPassesOnTheDefectThatItControlsFor(t *testing.T) {
	simulator, err := sim.New("rollback-by-name")
	require.NoError(t, err)
	seeds := corpus.Seeds()
	i := slices.IndexFunc(seeds, func(s *scenario.Scenario) bool { return s.Name() == "queued-duplicate-control.scenario" })
	require.GreaterOrEqual(t, i, 0)
	assert.Equal(t, replay.Pass, replay.Run(t.Context(), simulator, seeds[i], replay.Strict()).Verdict)
}
