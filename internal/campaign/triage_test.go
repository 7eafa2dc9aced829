package campaign_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

const (
	table = "setup CREATE TABLE t (id INT PRIMARY KEY, k INT)\nsetup INSERT INTO t VALUES (1, 1)\nsubmit j1 CREATE INDEX i ON t (k)\n"
	// padded fails under rollback-by-name, and has lines to spare.
	padded = table + "submit j2 CREATE INDEX i ON t (k)\nexec c1 REPLACE INTO t VALUES (2, 2)\ncancel j2\nadvance j1 merge\nexec c1 DELETE FROM t\n"
)

func given(t *testing.T, r *rig, texts ...string) campaign.Config {
	config := campaign.Config{Target: r.target(), NoSeeds: true, Scenarios: int64(len(texts))}
	for _, text := range texts {
		config.Inputs = append(config.Inputs, parse(t, text))
	}
	return config
}

func TestAFindingIsMinimizedMeasuredAndGrouped(t *testing.T) {
	for _, crowded := range []bool{false, true} {
		r, dir := newRig(t, "rollback-by-name"), t.TempDir()
		r.crowded = crowded
		outcome := run(t, dir, given(t, r, padded, padded+"check", padded+"exec c2 SELECT * FROM t"))
		require.Len(t, outcome.New(), 1)
		f := outcome.New()[0]
		assert.Equal(t, oracle.IndexVanished, f.Kind)
		assert.Equal(t, rundir.Minimized, f.Status)
		assert.Equal(t, "repeats 3 of 3", f.Repeatability())
		assert.EqualValues(t, 3, f.Hits)
		assert.Less(t, len(f.Scenario.Ops), 7)
		assert.True(t, strings.HasPrefix(f.Original.String(), parse(t, padded).String()))
		assert.Zero(t, outcome.Pending)
		text, err := os.ReadFile(f.File(dir))
		require.NoError(t, err)
		assert.Contains(t, string(text), "#! finds: index-vanished\n")
	}
}

func TestAnotherWayToOneBugIsAVariant(t *testing.T) {
	const primary = "setup CREATE TABLE t (a INT NOT NULL)\nsubmit j1 ALTER TABLE t ADD PRIMARY KEY (a)\nsubmit j2 ALTER TABLE t ADD PRIMARY KEY (a)\ncancel j2"
	dir := t.TempDir()
	outcome := run(t, dir, given(t, newRig(t, "rollback-by-name"), padded, primary))
	require.Len(t, outcome.New(), 1)
	f := outcome.New()[0]
	assert.Equal(t, "repeats 3 of 3", f.Repeatability())
	assert.EqualValues(t, 2, f.Hits)
	text, err := os.ReadFile(filepath.Join(rundir.VariantsOf(dir), f.Name+"-1.scenario"))
	require.NoError(t, err)
	assert.Contains(t, string(text), "PRIMARY KEY")
}

func TestABugThatANeighbourHidesIsTriagedAlone(t *testing.T) {
	r := diesOn(t, script.Cancel)
	r.crowded, r.onlyAlone = true, true
	// The first scenario of a run has its server to itself.
	outcome := run(t, t.TempDir(), given(t, r, padded))
	require.Len(t, outcome.New(), 1)
	assert.Equal(t, "repeats 3 of 3", outcome.New()[0].Repeatability())
	assert.NotContains(t, outcome.New()[0].Scenario.String(), "REPLACE")
}

func TestAFindingIsSavedAtOnceAndAResumedRunTriagesIt(t *testing.T) {
	r, dir := newRig(t, "rollback-by-name"), t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var seen *rundir.Run
	r.opening = func(n int, _ *script.Script) (_ bool, err error) {
		if n == 2 {
			seen, err = rundir.Load(dir)
			interrupt()
		}
		return false, err
	}
	config := given(t, r, padded)
	cut, err := tryRun(ctx, t, dir, config)
	require.NoError(t, err)
	require.Len(t, seen.Findings, 1)
	assert.Equal(t, rundir.Untriaged, cut.New()[0].Status)

	resumed := run(t, dir, config)
	require.Len(t, resumed.New(), 1)
	assert.Equal(t, rundir.Minimized, resumed.New()[0].Status)
	assert.Equal(t, seen.Findings[0].Name, resumed.New()[0].Name)
}

func TestHitsThatAwaitedTriageSurviveARestart(t *testing.T) {
	r, dir := diesOn(t, script.Cancel, script.Pause), t.TempDir()
	config := given(t, r, table+"cancel j1", table+"pause j1")
	config.NoTriage = true
	first := run(t, dir, config)
	assert.Len(t, first.New(), 1)
	assert.Equal(t, 1, first.Pending)

	config.NoTriage, config.Scenarios = false, 1
	second := run(t, dir, config)
	assert.Len(t, second.New(), 2)
	assert.Zero(t, second.Pending)
}

func TestAFindingThatDoesNotRepeatIsKeptWithItsHistory(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.opening = func(n int, _ *script.Script) (bool, error) { return n == 3, nil }
	run(t, dir, campaign.Config{Target: r.target(), Scenarios: 10})
	saved, err := rundir.Load(dir)
	require.NoError(t, err)
	require.Len(t, saved.Findings, 1)
	assert.Equal(t, "did not repeat in 4 runs", saved.Findings[0].Repeatability())
	assert.Equal(t, "panic: out of luck", opaque.Unwrap(saved.Findings[0].History).Crash.Log)
}

// diesOn is a server with one bug for each verb, all of one signature.
func diesOn(t *testing.T, verbs ...script.Verb) *rig {
	r := newRig(t)
	r.opening = func(_ int, s *script.Script) (bool, error) {
		return slices.ContainsFunc(s.Ops, func(op script.Op) bool { return slices.Contains(verbs, op.Verb) }), nil
	}
	return r
}

func TestABugThatHidesBehindAKnownOneIsFound(t *testing.T) {
	config := given(t, diesOn(t, script.Cancel, script.Pause), table+"cancel j1", table+"pause j1\ncancel j1")
	var err error
	config.Known, err = known.Parse("list", []byte("signature: crash*\nneeds: cancel\nlink: https://example.org/1"))
	require.NoError(t, err)
	outcome := run(t, t.TempDir(), config)
	require.Len(t, outcome.Run.Findings, 2)
	assert.Equal(t, "https://example.org/1", outcome.Run.Findings[0].Known.Link)
	require.Len(t, outcome.New(), 1)
	assert.True(t, outcome.New()[0].Features.Has(feature.Pause))
}

func TestACommonBugDoesNotStarveTheFuzzing(t *testing.T) {
	long(t)
	r := newRig(t)
	r.opening = func(int, *script.Script) (bool, error) { return true, nil }
	outcome := run(t, t.TempDir(), campaign.Config{Target: r.target(), Scenarios: 200})
	require.Len(t, outcome.New(), 1)
	assert.EqualValues(t, 200, outcome.New()[0].Hits)
	assert.Less(t, outcome.Run.TriageRuns, int64(300), "the tests of hits thin out, well below the 800 runs that the budget has")
}

func TestStopOnFirstPassesOverKnownFindings(t *testing.T) {
	config := given(t, diesOn(t, script.Cancel, script.Pause), table+"cancel j1", table+"pause j1", table)
	var err error
	config.Known, err = known.Parse("list", []byte("signature: crash*\nneeds: cancel"))
	require.NoError(t, err)
	config.StopOnFirst = true
	outcome := run(t, t.TempDir(), config)
	assert.EqualValues(t, 2, outcome.Run.Scenarios)
	require.Len(t, outcome.New(), 1)
	assert.Equal(t, rundir.Minimized, outcome.New()[0].Status)
}

func TestTriageOnlyFinishesAFolderAndRunsNothingNew(t *testing.T) {
	for _, crowded := range []bool{false, true} {
		r, dir := diesOn(t, script.Cancel, script.Pause), t.TempDir()
		r.crowded = crowded
		config := given(t, r, table+"cancel j1", table+"pause j1")
		config.NoTriage = true
		first := run(t, dir, config)
		require.Equal(t, 1, first.Pending)

		r.onlyAlone = crowded
		second := run(t, dir, campaign.Config{Target: r.target(), TriageOnly: true})
		require.Len(t, second.New(), 2)
		for _, f := range second.New() {
			assert.Equal(t, rundir.Minimized, f.Status)
		}
		assert.Zero(t, second.Pending)
		assert.Equal(t, first.Run.Scenarios, second.Run.Scenarios)
		assert.Equal(t, first.Run.Seconds, second.Run.Seconds)
		assert.Equal(t, first.Run.Coverage, second.Run.Coverage)
		assert.Equal(t, first.Run.Starts, second.Run.Starts)
		assert.True(t, second.Run.NoSeeds)
	}
}

// withPending returns a folder whose campaign found nothing, with these scenarios pending.
func withPending(t *testing.T, r *rig, texts ...string) string {
	dir := t.TempDir()
	run(t, dir, given(t, r, table))
	for _, text := range texts {
		_, _, err := rundir.PendingOf(dir).Put(parse(t, text))
		require.NoError(t, err)
	}
	return dir
}

func TestTriageOnlyExaminesMorePendingScenariosThanItsBacklogHolds(t *testing.T) {
	r := diesOn(t, script.Cancel, script.Pause)
	var texts []string
	for n := range 60 {
		texts = append(texts, fmt.Sprintf("%sexec c1 DELETE FROM t WHERE id = %d\ncancel j1", table, n))
	}
	dir := withPending(t, r, append(texts, table+"pause j1")...)
	outcome := run(t, dir, campaign.Config{Target: r.target(), TriageOnly: true})
	require.Len(t, outcome.New(), 2)
	assert.EqualValues(t, 61, outcome.New()[0].Hits+outcome.New()[1].Hits)
	assert.Zero(t, outcome.Pending)
}

func TestTriageOnlyKeepsWhatTheTargetCannotRun(t *testing.T) {
	r := newRig(t)
	dir := withPending(t, r, table+"cancel j1")
	r.opening = func(int, *script.Script) (bool, error) { return false, errors.New("the server is away") }
	outcome := run(t, dir, campaign.Config{Target: r.target(), TriageOnly: true})
	assert.Contains(t, outcome.WhyInconclusive, "the server is away")
	assert.Equal(t, 1, outcome.Pending)
}

func TestTriageOnlyLeavesAnotherTargetsCampaignAlone(t *testing.T) {
	dir := t.TempDir()
	other := campaign.Config{Target: newRig(t).target(), TriageOnly: true}
	_, err := tryRun(t.Context(), t, dir, other)
	require.ErrorIs(t, err, campaign.ErrNothingToTriage)

	run(t, dir, given(t, newRig(t, "rollback-by-name"), padded))
	_, err = tryRun(t.Context(), t, dir, other)
	require.ErrorContains(t, err, "holds another campaign (on sim:rollback-by-name")
	saved, err := rundir.Load(dir)
	require.NoError(t, err)
	assert.Len(t, saved.Findings, 1)
}
