package baseline_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func on(t *testing.T, s *scenario.Scenario, defects ...string) replay.Result {
	simulator, err := sim.New(defects...)
	require.NoError(t, err)
	defer simulator.Close()
	return replay.Run(t.Context(), simulator, s)
}

func one(result replay.Result) []baseline.Run {
	return []baseline.Run{baseline.Of(result, feature.Set{})}
}

func TestEachDefectIsARegressionOneWayAndAFixTheOther(t *testing.T) {
	for _, d := range sim.Defects() {
		seeds := corpus.Seeds()
		s := seeds[slices.IndexFunc(seeds, func(s *scenario.Scenario) bool { return s.Name() == "sim/"+d.Name+".scenario" })]
		sound, faulty := one(on(t, s)), one(on(t, s, d.Name))
		broken, fixed := baseline.Regression, baseline.Fixed
		switch d.Name {
		case "collation-not-rechecked": // a sound build does not support the change
			broken, fixed = baseline.Undecided, baseline.Unconfirmed
		case "metadata-lock-ignored", "lagging-node-ignored": // on a sound build the job waits
			fixed = baseline.Unconfirmed
		}
		for want, got := range map[baseline.Verdict]*baseline.Comparison{
			broken: baseline.Compare(sound, faulty), fixed: baseline.Compare(faulty, sound),
			baseline.Older: baseline.Compare(faulty, faulty), baseline.Passes: baseline.Compare(sound, sound),
		} {
			assert.Equal(t, want, got.Verdict, "%s: %s", d.Name, got.Reason)
		}
	}
}

const build = `
setup CREATE TABLE t (id INT PRIMARY KEY, k DECIMAL(5,1))
submit j1 CREATE INDEX i ON t (k)
advance j1 delete-only
step j1
exec c1 INSERT INTO t VALUES (1, 1)
advance j1 done
`

// edited returns a passing run of build, after a test has changed it.
func edited(t *testing.T, edit func(*replay.Result, []trace.Step)) baseline.Run {
	s, err := scenario.Parse("build", []byte(build))
	require.NoError(t, err)
	result := on(t, s)
	edit(&result, opaque.Unwrap(result.History).Steps)
	return baseline.Of(result, feature.Set{})
}

func passing(t *testing.T) baseline.Run { return edited(t, func(*replay.Result, []trace.Step) {}) }

func failing(t *testing.T, signature string, step int) baseline.Run {
	return edited(t, func(r *replay.Result, _ []trace.Step) {
		r.Verdict, r.Findings = replay.Finding, []oracle.Finding{{Signature: signature, Step: step}}
	})
}

const (
	lostEntry = "index-mismatch: index lacks a row after add-index"
	lostRow   = "wrong-rows: table lacks a row"
)

var inconclusive = baseline.Of(replay.Result{Verdict: replay.Inconclusive, Reason: "it is down"}, feature.Set{})

func TestAPassThatTestedSomethingElseClearsNothing(t *testing.T) {
	s, err := scenario.Parse("build", []byte(build))
	require.NoError(t, err)
	failed := []baseline.Run{failing(t, lostEntry, 5)}
	for reason, other := range map[string]baseline.Run{
		"is inconclusive: it is down": inconclusive,
		"lacks decimal":               baseline.Of(on(t, s), feature.Of(feature.Decimal, feature.Enum)),
		"fails in another way":        failing(t, "job-stuck: job does not move", 5),
		"does not reach the phase":    edited(t, func(_ *replay.Result, steps []trace.Step) { steps[2].Outcome = trace.Missed }),
		"j1 is backfill and not write-only": edited(t, func(_ *replay.Result, steps []trace.Step) {
			steps[3].Updates[0].Jobs[0].Phase = script.Backfill
		}),
		"does not support": edited(t, func(_ *replay.Result, steps []trace.Step) {
			steps[4].Result = &trace.Result{Err: &trace.Error{Code: trace.Unsupported}}
		}),
	} {
		broken, fixed := baseline.Compare([]baseline.Run{other}, failed), baseline.Compare(failed, []baseline.Run{other})
		assert.Equal(t, baseline.Undecided, broken.Verdict, reason)
		assert.Contains(t, broken.Reason, reason)
		assert.True(t, strings.HasPrefix(broken.Reason, "the baseline "), broken.Reason)
		assert.True(t, fixed.Is(baseline.Unconfirmed) || other.Failed() && fixed.Is(baseline.Undecided), "%s: %s", reason, fixed.Verdict)
	}
}

func TestALikeFailureOnTheBaselineIsOlderOnlyAtTheSameLine(t *testing.T) {
	failed := failing(t, lostEntry, 4)
	assert.Equal(t, baseline.Older, baseline.Screen(failed, failing(t, lostRow, 4)).Verdict)
	assert.Equal(t, baseline.Undecided, baseline.Screen(failed, failing(t, lostRow, 3)).Verdict)
	assert.Equal(t, baseline.Undecided, baseline.Screen(failed, failing(t, lostEntry, 5)).Verdict, "the target failed sooner")
	assert.Equal(t, baseline.Suspected, baseline.Screen(failed, passing(t)).Verdict)
}

func TestGathering(t *testing.T) {
	// Each letter is a run that fails, passes or is inconclusive, and the last one repeats.
	runs := map[byte]baseline.Run{'f': failing(t, lostEntry, 5), 'p': passing(t), 'i': inconclusive}
	playing := func(letters string) func() baseline.Run {
		n := -1
		return func() baseline.Run { n++; return runs[letters[min(n, len(letters)-1)]] }
	}
	for _, c := range []struct {
		target, baseline string
		want             baseline.Verdict
		tallies          string
	}{
		{"f", "p", baseline.Regression, "5 of 5, 0 of 5"},
		{"fif", "ipip", baseline.Regression, "5 of 5, 0 of 5"},
		{"f", "ppppf", baseline.Older, "5 of 5, 1 of 5"},
		{"fpf", "pppppppppf", baseline.Older, "4 of 5, 1 of 10"},
		{"fpf", "p", baseline.Undecided, "4 of 5, 0 of 15"},
		{"p", "p", baseline.Undecided, "0 of 5, 0 of 15"},
		{"f", "ppi", baseline.Undecided, "5 of 5, 0 of 2"},
		{"fi", "p", baseline.Undecided, "1 of 1, 0 of 5"},
	} {
		evidence := baseline.Evidence{Failure: runs['f'], Need: 5}
		evidence.Gather(t.Context(), playing(c.target), playing(c.baseline))
		got := evidence.Comparison()
		assert.Equal(t, c.want, got.Verdict, "%v", c)
		assert.Equal(t, c.tallies, got.Target.String()+", "+got.Baseline.String(), "%v", c)
	}
}
