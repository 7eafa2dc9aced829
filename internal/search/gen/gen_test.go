package gen_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// seeds returns how many seeds to try: a few under -short.
func seeds(all uint64) uint64 {
	if testing.Short() {
		return max(all/15, 1)
	}
	return all
}

func everything() driver.Info {
	return driver.Info{Abilities: feature.All().Without(feature.RawSQL, feature.UnconfinedSQL).Minus(feature.Wide()), Nodes: 3}
}

// someTarget lacks up to half of the abilities.
func someTarget(rng *rand.Rand) driver.Info {
	info, lacks := everything(), rng.IntN(6)
	for _, f := range info.Abilities.List() {
		if rng.IntN(10) < lacks {
			info.Abilities = info.Abilities.Without(f)
		}
	}
	info.Nodes = 1 + rng.IntN(3)
	return info
}

func requireRunnable(t *testing.T, s *script.Script, info driver.Info) {
	t.Helper()
	text := s.String()
	require.NoError(t, s.Validate(), text)
	require.LessOrEqual(t, len(s.Ops), gen.MaxOps)
	require.True(t, info.Abilities.Covers(s.Needs()), "it needs %s", s.Needs().Minus(info.Abilities))
	for _, op := range s.Ops {
		require.Less(t, int(op.Node), info.Nodes)
	}
	if len(s.Ops) == 0 {
		return
	}
	parsed, err := scenario.Parse("generated", []byte(text))
	require.NoError(t, err, text)
	require.Equal(t, text, parsed.String())
	require.False(t, opaque.Unwrap(parsed).Needs().Has(feature.RawSQL), text)
}

func TestScenariosAreValidAndRoundTrip(t *testing.T) {
	for seed := range seeds(600) {
		rng := seeded(seed)
		info := someTarget(rng)
		requireRunnable(t, gen.Scenario(rng, info), info)
	}
}

func TestEveryFeatureIsUsedAndNoneAlways(t *testing.T) {
	if testing.Short() {
		t.Skip("the rare features need thousands of scenarios")
	}
	used, always := feature.Set{}, feature.All()
	for seed := range uint64(2000) {
		needs := gen.Scenario(seeded(seed), everything()).Needs()
		used, always = used.Union(needs), always.Intersect(needs)
	}
	require.Equal(t, feature.NodeFaults().List(), everything().Abilities.Minus(used).List(), "package nodefault adds these to a finished scenario")
	require.Empty(t, always.List())
}

func TestDatesAreWrittenOnlyForATargetThatHasThem(t *testing.T) {
	simulator, err := sim.New()
	require.NoError(t, err)
	dated := func(info driver.Info) (count int) {
		for seed := range uint64(150) {
			if gen.Scenario(seeded(seed), info).Needs().Has(feature.Date) {
				count++
			}
		}
		return count
	}
	require.Positive(t, dated(everything()))
	require.Zero(t, dated(opaque.Unwrap(simulator).Info()))
}

func TestOneSeedGivesOneScenario(t *testing.T) {
	for seed := range uint64(50) {
		require.Equal(t, gen.Scenario(seeded(seed), everything()).String(), gen.Scenario(seeded(seed), everything()).String())
	}
}

func ExampleScenario() {
	info := driver.Info{Abilities: feature.Of(feature.AddIndex, feature.Insert, feature.Delete), Nodes: 1}
	s := gen.Scenario(rand.New(rand.NewPCG(1, 0)), info)
	fmt.Println(s.Validate(), info.Abilities.Covers(s.Needs()))
	// Output: <nil> true
}

func BenchmarkScenario(b *testing.B) {
	rng := seeded(1)
	for b.Loop() {
		gen.Scenario(rng, everything())
	}
}
