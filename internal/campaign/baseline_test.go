package campaign_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const midJobWrite = `
setup CREATE TABLE t (id INT)
submit j1 CREATE INDEX i ON t (id)
advance j1 write-only
exec c1 INSERT INTO t VALUES (1)
`

const cancelledDuplicate = `
setup CREATE TABLE t (a INT)
submit j1 CREATE INDEX i ON t (a)
submit j2 CREATE INDEX i ON t (a)
cancel j2
`

// comparing runs only these scenarios, and one that passes, on two rigs that pass for real servers.
func comparing(t *testing.T, target, earlier *rig, inputs ...string) campaign.Config {
	target.crowded, earlier.crowded = true, true
	config := campaign.Config{Target: target.target(), Baseline: &campaign.Baseline{Target: earlier.target()}, NoSeeds: true}
	for _, text := range append(inputs, midJobWrite) {
		config.Inputs, config.Scenarios = append(config.Inputs, parse(t, text)), config.Scenarios+1
	}
	return config
}

func diesWith(features ...feature.Feature) func(int, *script.Script) (bool, error) {
	return func(_ int, s *script.Script) (bool, error) { return s.Uses().Covers(feature.Of(features...)), nil }
}

func TestARegressionIsRepeatedOnBothBuilds(t *testing.T) {
	outcome := run(t, t.TempDir(), comparing(t, newRig(t, "rollback-by-name"), newRig(t), cancelledDuplicate))
	require.Len(t, outcome.New(), 1)
	want := &baseline.Comparison{Verdict: baseline.Regression, Target: baseline.Tally{Failed: 10, Runs: 10}, Baseline: baseline.Tally{Runs: 10}}
	assert.Equal(t, want, outcome.New()[0].Baseline)
}

func TestABugThatTheBaselineShowsOnlyNowAndThenIsOlder(t *testing.T) {
	target, earlier := newRig(t), newRig(t)
	target.opening, earlier.onlyAlone = diesWith(feature.Cancel), true
	earlier.opening = func(_ int, s *script.Script) (bool, error) {
		return earlier.alone >= 9 && s.Uses().Has(feature.Cancel), nil
	}
	outcome := run(t, t.TempDir(), comparing(t, target, earlier, cancelledDuplicate))
	assert.Equal(t, baseline.Counts{Older: 1}, outcome.Run.Changes().Counts)
	assert.Empty(t, outcome.WhyInconclusive)
}

func TestABaselineThatCannotRunAFindingGivesNeitherARegressionNorAPass(t *testing.T) {
	dir, earlier := t.TempDir(), newRig(t)
	earlier.opening = func(int, *script.Script) (bool, error) { return false, errors.New("it is out of order") }
	config := comparing(t, newRig(t, "rollback-by-name"), earlier, cancelledDuplicate)
	outcome := run(t, dir, config)
	assert.Equal(t, baseline.Counts{Undecided: 1}, outcome.Run.Changes().Counts)
	assert.Contains(t, outcome.WhyInconclusive, "out of order")
	saved, err := rundir.Load(dir)
	require.NoError(t, err)
	assert.Equal(t, outcome.WhyInconclusive, saved.WhyInconclusive)

	earlier.opening, config.TriageOnly = nil, true
	outcome = run(t, dir, config)
	assert.Equal(t, baseline.Counts{Regressions: 1}, outcome.Run.Changes().Counts)
	assert.Empty(t, outcome.WhyInconclusive)
}

func TestARegressionHidesNeitherInTheGroupOfAnOlderBugNorByShrinkingIntoIt(t *testing.T) {
	const deletes = midJobWrite + "exec c1 DELETE FROM t\n"
	target, earlier := newRig(t), newRig(t)
	// Both die of a delete, and so the minimizer would end there. The baseline is spared if an update goes with it.
	target.opening = diesWith(feature.Delete)
	earlier.opening = func(_ int, s *script.Script) (bool, error) {
		return s.Uses().Has(feature.Delete) && !s.Uses().Has(feature.Update), nil
	}
	config := comparing(t, target, earlier, deletes, deletes+"exec c1 UPDATE t SET id = 2\n")
	config.Lanes = 1
	outcome := run(t, t.TempDir(), config)
	assert.Equal(t, baseline.Counts{Regressions: 1, Older: 1}, outcome.Run.Changes().Counts)
	require.Len(t, outcome.New(), 1)
	assert.True(t, outcome.New()[0].Scenario.Uses().Has(feature.Update))
}

func TestAKnownBugThatHasComeBackIsARegression(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ours.known")
	require.NoError(t, os.WriteFile(path, []byte("#! format: 2\nbug: back\nseed: sim/rollback-by-name\nsignature: index-vanished: *\n"), 0o644))
	config := comparing(t, newRig(t, "rollback-by-name"), newRig(t))
	list, err := known.Load(path)
	require.NoError(t, err)
	config.Known, config.Scenarios = list, 2
	regressions := run(t, t.TempDir(), config).New()
	require.Len(t, regressions, 1)
	assert.Equal(t, "back", regressions[0].Known.Bug)
}

func TestAnInterruptedComparisonIsUndecided(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	earlier := newRig(t)
	earlier.opening = func(int, *script.Script) (bool, error) {
		if earlier.alone == 8 {
			interrupt()
		}
		return false, nil
	}
	outcome, err := tryRun(ctx, t, t.TempDir(), comparing(t, newRig(t, "rollback-by-name"), earlier, cancelledDuplicate))
	require.NoError(t, err)
	assert.Equal(t, baseline.Counts{Undecided: 1}, outcome.Run.Changes().Counts)
	assert.Contains(t, outcome.WhyInconclusive, "before that was repeated")
}

func TestShardsShareTheSeedsThatAreFixed(t *testing.T) {
	long(t)
	var dirs []string
	for shard := range 2 {
		dirs = append(dirs, t.TempDir())
		run(t, dirs[shard], campaign.Config{
			Target: newRig(t).target(), Baseline: &campaign.Baseline{Target: newRig(t, "nulls-checked-once", "stale-column-id").target()},
			Scenarios: 1, Shard: shard, Shards: 2,
		})
	}
	merged, err := rundir.Open(t.TempDir())
	require.NoError(t, err)
	defer merged.Close()
	require.NoError(t, campaign.Merge(merged, dirs...))
	for _, name := range []string{"sim/nulls-checked-once.scenario", "sim/stale-column-id.scenario"} {
		assert.True(t, slices.ContainsFunc(merged.Run.Changes().Fixed, func(s rundir.Seed) bool { return s.Name == name }), name)
	}

	alone := t.TempDir()
	run(t, alone, campaign.Config{Target: newRig(t).target(), Scenarios: 1})
	assert.ErrorContains(t, campaign.Merge(merged, alone), "with no baseline")
}
