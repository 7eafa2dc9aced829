package nodefault_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/search/nodefault"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func TestASoundSimulatorPassesEachFault(t *testing.T) {
	db, err := sim.New()
	require.NoError(t, err)
	info, runs := opaque.Unwrap(db).Info(), 3000
	if testing.Short() {
		runs = 300
	}
	sequences, lost, queued := map[string]int{}, 0, 0
	for n := range runs {
		rng := rand.New(rand.NewPCG(uint64(n), 2))
		plain := gen.Scenario(rng, info)
		s := nodefault.Insert(rng, info, feature.NodeFaults(), plain)
		require.NoError(t, s.Validate(), s)
		require.Len(t, s.Ops, len(plain.Ops)+len(s.NodeFaults()), "no line is lost, and each fault acts")
		sequences[(&script.Script{Ops: s.NodeFaults()}).String()]++

		r := replay.Run(t.Context(), db, opaque.Wrap[scenario.Scenario](s))
		require.Equal(t, replay.Pass, r.Verdict, "%s%v\n%s", r.Reason, r.Findings, r.History)
		for _, step := range opaque.Unwrap(r.History).Steps {
			require.NotRegexp(t, "is down|crashed", step.Note, "a statement is wasted in\n%s", s)
			if step.Op.Verb == script.Exec && step.Note == "n1 is frozen" {
				queued++
			}
			for _, u := range step.Updates {
				if slices.ContainsFunc(u.Arrivals, func(a trace.Arrival) bool { return a.Result.Lost() }) {
					lost++
				}
			}
		}
	}
	require.Len(t, sequences, 7, "none, and for each of two nodes a crash, a restart and a freeze")
	require.Positive(t, queued)
	require.True(t, lost > 0 || testing.Short())
}

func TestATargetThatCannotCrashANodeGetsNoFault(t *testing.T) {
	db, err := sim.New()
	require.NoError(t, err)
	info, rng := opaque.Unwrap(db).Info(), rand.New(rand.NewPCG(1, 2))
	info.Abilities = info.Abilities.Minus(feature.NodeFaults())
	s := gen.Scenario(rng, info)
	require.Same(t, s, nodefault.Insert(rng, info, feature.NodeFaults(), s))
}
