package campaign_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

func TestASeedDecidesTheWholeRun(t *testing.T) {
	long(t)
	keys := func(seed uint64) []string {
		r := newRig(t, "rollback-by-name")
		outcome := run(t, t.TempDir(), campaign.Config{Target: r.target(), Seed: seed, Scenarios: int64(len(corpus.Seeds())) + 5})
		require.NotEmpty(t, outcome.New(), "triage is part of what must repeat")
		return r.keys
	}
	first := keys(1)
	assert.Equal(t, first, keys(1))
	assert.NotEqual(t, first, keys(2))
}

func TestACleanRunHasFigures(t *testing.T) {
	dir := t.TempDir()
	outcome := run(t, dir, campaign.Config{Target: newRig(t).target(), Scenarios: 30, NoSeeds: true})
	assert.Empty(t, outcome.WhyInconclusive)
	saved, err := rundir.Load(dir)
	require.NoError(t, err)
	assert.Empty(t, saved.Findings)
	assert.EqualValues(t, 30, saved.Scenarios)
	assert.Nil(t, saved.Unspent)
	assert.Positive(t, saved.JobsFinished)
	assert.Positive(t, saved.MidJobShare())
	assert.Positive(t, saved.ModelledShare())
	assert.Equal(t, saved.Coverage, saved.Samples[len(saved.Samples)-1].Coverage)
}

func TestADurationEndsTheRun(t *testing.T) {
	outcome := run(t, t.TempDir(), campaign.Config{Target: newRig(t).target(), Duration: 50 * time.Millisecond})
	assert.GreaterOrEqual(t, outcome.Run.Seconds, 0.05)
	assert.Nil(t, outcome.Run.Unspent)
}

func TestARunThatReachedNothingIsInconclusive(t *testing.T) {
	idle := parse(t, "setup CREATE TABLE t (id INT)\nexec c1 INSERT INTO t VALUES (1)")
	outcome := run(t, t.TempDir(), campaign.Config{Target: newRig(t).target(), Scenarios: 1, NoSeeds: true, Inputs: []*script.Script{idle}})
	assert.Contains(t, outcome.WhyInconclusive, "reached nothing")
}

func TestATargetThatGoesAwayStopsTheRun(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.opening = func(n int, _ *script.Script) (bool, error) {
		if n > 50 {
			return false, fmt.Errorf("ddlfuzz_%x: dial 127.0.0.1:%d: refused", n, 4000+n)
		}
		return false, nil
	}
	outcome := run(t, dir, campaign.Config{Target: r.target()})
	assert.Regexp(t, "in a row were inconclusive.*refused", outcome.WhyInconclusive)
	assert.Len(t, outcome.Run.Reasons, 1, "names and numbers do not make a new reason")
	examples, err := os.ReadDir(filepath.Join(dir, "inconclusive"))
	require.NoError(t, err)
	assert.Len(t, examples, 1)
}

func TestARunOfMostlyInconclusiveScenariosProvesNothing(t *testing.T) {
	long(t)
	r := newRig(t)
	r.opening = func(n int, _ *script.Script) (bool, error) {
		if n%3 > 0 {
			return false, errors.New("busy")
		}
		return false, nil
	}
	assert.Contains(t, run(t, t.TempDir(), campaign.Config{Target: r.target(), Scenarios: 90}).WhyInconclusive, "60 of 90")
}

func TestAPanicEndsTheRunAndNamesTheScenario(t *testing.T) {
	r := newRig(t)
	r.opening = func(int, *script.Script) (bool, error) { panic("oops") }
	_, err := tryRun(t.Context(), t, t.TempDir(), campaign.Config{Target: r.target()})
	require.Error(t, err)
	assert.Regexp(t, `(?s)panic: oops.*setup CREATE TABLE`, err.Error())
}

func TestSomeScenariosRunAloneOnASharedServer(t *testing.T) {
	r := newRig(t)
	r.crowded = true
	outcome := run(t, t.TempDir(), campaign.Config{Target: r.target(), Scenarios: 60, NoTriage: true})
	assert.EqualValues(t, 60, outcome.Run.Scenarios)
	assert.EqualValues(t, r.alone, outcome.Run.Alone)
	assert.Positive(t, r.alone)
	assert.Less(t, r.alone, 60)
}

func TestResumingSpendsTheRestOfTheBudgetOnNewScenarios(t *testing.T) {
	long(t)
	dir, first, second, third := t.TempDir(), newRig(t), newRig(t), newRig(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	first.opening = func(n int, _ *script.Script) (bool, error) {
		if n == 61 {
			interrupt()
		}
		return false, nil
	}
	config := campaign.Config{Target: first.target(), Seed: 1, Scenarios: 100}
	cut, err := tryRun(ctx, t, dir, config)
	require.NoError(t, err)
	assert.EqualValues(t, 60, cut.Run.Scenarios)
	assert.Zero(t, cut.Run.Inconclusive, "the run that was cut short does not count")

	config.Target = second.target()
	resumed := run(t, dir, config)
	assert.EqualValues(t, 100, resumed.Run.Scenarios)
	assert.Equal(t, cut.Run.Coverage, resumed.Before.Coverage, "the corpus is back with no run")

	config.Target = third.target()
	assert.EqualValues(t, 200, run(t, dir, config).Run.Scenarios, "a spent budget is given again")
	assert.Less(t, repeated(first.keys, second.keys, third.keys), 0.02)
}

func TestShardsDifferAndTheirMergeLosesNoFinding(t *testing.T) {
	long(t)
	var dirs []string
	var keys [][]string
	var findings []*rundir.Finding
	var hits int64
	for shard := range 4 {
		config := campaign.Config{Seed: 1, Scenarios: 25, Shard: shard, Shards: 4}
		clean := newRig(t)
		config.Target = clean.target()
		run(t, t.TempDir(), config)
		keys = append(keys, clean.keys)

		dirs = append(dirs, t.TempDir())
		config.Target = newRig(t, "rollback-by-name", "delete-ignores-handle").target()
		for _, f := range run(t, dirs[shard], config).Run.Findings {
			findings, hits = append(findings, f), hits+f.Hits
		}
	}
	assert.Less(t, repeated(keys...), 0.05)

	dest := t.TempDir()
	folder, err := rundir.Open(dest)
	require.NoError(t, err)
	defer folder.Close()
	require.NoError(t, campaign.Merge(folder, dirs...))
	require.NoError(t, campaign.Merge(folder, dirs...), "merging again changes nothing")
	merged, err := rundir.Load(dest)
	require.NoError(t, err)
	assert.EqualValues(t, 100, merged.Scenarios)
	assert.Less(t, len(merged.Findings), len(findings))
	var forms []string
	for _, g := range merged.Findings {
		hits -= g.Hits
		for _, form := range g.Forms() {
			forms = append(forms, form.Signature+form.Features.String())
		}
	}
	assert.Zero(t, hits)
	for _, f := range findings {
		assert.Contains(t, forms, f.Signature+f.Features.String())
	}
}
