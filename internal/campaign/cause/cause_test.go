package cause_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func causeOn(t *testing.T, defect string, s *scenario.Scenario) cause.Cause {
	simulator, err := sim.New(defect)
	require.NoError(t, err)
	result := replay.Run(t.Context(), simulator, s)
	require.Equal(t, replay.Finding, result.Verdict, defect)
	return cause.Of(result.Findings[0], opaque.Unwrap(result.History))
}

func ofText(t *testing.T, defect string, lines ...string) cause.Cause {
	s, err := scenario.Parse("test", []byte(strings.Join(lines, "\n")))
	require.NoError(t, err)
	return causeOn(t, defect, s)
}

func ofSeed(t *testing.T, defect string) cause.Cause {
	for _, seed := range corpus.Seeds() {
		if seed.Name() == "sim/"+defect+".scenario" {
			return causeOn(t, defect, seed)
		}
	}
	require.FailNow(t, "no such seed", defect)
	return cause.Cause{}
}

func TestEachMechanismIsReadFromItsHistory(t *testing.T) {
	for defect, want := range map[string]cause.Mechanism{
		"job-state-overwritten": cause.LateCommit, "lagging-node-ignored": cause.StaleNode, "metadata-lock-ignored": cause.StaleTransaction,
		"stale-prepared-plan": cause.Prepared, "checkpoint-before-import": cause.OwnerChange, "rollback-by-name": cause.Queued,
		"new-index-old-snapshot": cause.OldSnapshot, "any-row-holds-key": cause.StepBehind, "lookup-mixes-versions": cause.Concurrent,
		"merge-ignores-handle": cause.MidJob, "duplicate-across-batches": cause.Serial,
	} {
		c := ofSeed(t, defect)
		assert.Equal(t, want, c.Mechanism(), defect)
		assert.True(t, c.Includes(c) && cause.Same(c, c), defect)

		data, err := json.Marshal(c)
		require.NoError(t, err)
		var again cause.Cause
		require.NoError(t, json.Unmarshal(data, &again))
		assert.Equal(t, c, again)
	}
}

func TestAJobThatOnlyLedToARangeIsNoPartOfItsCause(t *testing.T) {
	after := func(signature, job string) cause.Cause {
		s, err := scenario.Parse("test", []byte("setup CREATE TABLE t (a INT, KEY k (a) WHERE a < 2)\nsubmit j1 "+job))
		require.NoError(t, err)
		record := new(trace.Trace)
		for _, op := range opaque.Unwrap(s).Ops {
			record.Steps = append(record.Steps, trace.Step{Op: op})
		}
		return cause.Of(oracle.Finding{Signature: signature, Step: 1}, record)
	}
	const add, refer = "ALTER TABLE t ADD INDEX i (a), ADD COLUMN b INT", "ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES t (a)"
	const ranged, full = "index-mismatch: range of partial index lacks rows", "index-mismatch: existing index lacks rows"
	assert.True(t, cause.Same(after(ranged, add), after(ranged, refer)))
	assert.False(t, cause.Same(after(full, add), after(full, refer)))
}

func TestAnyJobMayStayBesideABugThatNeedsNone(t *testing.T) {
	needing := func(features ...feature.Feature) cause.Cause {
		return cause.FromFeatures("index-mismatch: existing index lacks rows", feature.Of(features...))
	}
	found := needing(feature.PartialIndex, feature.AddColumn)
	assert.False(t, found.Exceeds(feature.Set{}, []cause.Cause{needing(feature.PartialIndex)}))
	assert.True(t, found.Exceeds(feature.Set{}, []cause.Cause{needing(feature.PartialIndex, feature.AddIndex)}))
	assert.True(t, found.Exceeds(feature.Set{}, []cause.Cause{needing(feature.GlobalIndex)}))
}

func TestOneLostEntryIsOneCauseUnderEachSymptom(t *testing.T) {
	const table, prepare = "setup CREATE TABLE t (a INT, b INT, KEY k (b))\nsetup INSERT INTO t VALUES (1, 1)", "exec c1 PREPARE p FROM "
	lost := ofSeed(t, "stale-prepared-plan")
	for _, lines := range [][]string{
		{table, prepare + "'DELETE FROM t'", "submit j1 CREATE INDEX i ON t (a)", "advance j1 before-merge", "exec c1 EXECUTE p"},
		{table, prepare + "'INSERT INTO t VALUES (1, 2)'", "submit j1 CREATE UNIQUE INDEX i ON t (a)", "advance j1 before-merge", "exec c1 EXECUTE p"},
	} {
		other := ofText(t, "stale-prepared-plan", lines...)
		assert.NotEqual(t, lost.Symptom, other.Symptom)
		assert.True(t, cause.Same(lost, other), other)
	}
}

func TestOneSymptomIsTwoCausesInTwoWindows(t *testing.T) {
	early, late := ofSeed(t, "merge-ignores-handle"), ofSeed(t, "marker-hides-entry")
	late.Symptom = early.Symptom
	assert.Equal(t, []script.Phase{script.WriteOnly}, early.Window)
	assert.Equal(t, []script.Phase{script.DeleteOnly, script.BeforeImport}, late.Window)
	assert.False(t, cause.Same(early, late))
	assert.False(t, late.Includes(early))
}

func TestAHistoryIncludesOnlyWhatCameBeforeItsFinding(t *testing.T) {
	c := ofText(t, "dropped-column-stays-unique", "setup CREATE TABLE t (a INT, b INT NOT NULL, UNIQUE KEY i1 (b))", "submit j1 ALTER TABLE t DROP COLUMN b",
		"advance j1 write-only", "exec c1 INSERT INTO t VALUES (1), (2)", "submit j2 CREATE INDEX i ON t (a)", "flip-owner")
	assert.Equal(t, ofSeed(t, "dropped-column-stays-unique"), c)
}

func TestSame(t *testing.T) {
	of := func(signature string, m cause.Mechanism, uses ...feature.Feature) cause.Cause {
		c := cause.FromFeatures(signature, feature.Of(uses...))
		c.Mechanisms = []cause.Mechanism{m}
		return c
	}
	const lacks, changed = "index-mismatch: new index lacks rows", "wrong-rows: table has other values after a step of modify-column"
	for name, c := range map[string]struct {
		a, b cause.Cause
		same bool
	}{
		"one site": {of("crash: panic in f", cause.Serial, feature.AddIndex), of("crash: panic in f", cause.MidJob, feature.Partitions), true},
		"no site":  {of("crash: server died", cause.Serial, feature.Cancel), of("crash: server died", cause.Serial, feature.Pause), false},
		"two rare traits": {
			of(lacks, cause.Serial, feature.CoalescePartition, feature.GlobalIndex, feature.MultiValuedIndex),
			of("unexpected-error: write gives error 8039", cause.MidJob, feature.Repartition, feature.GlobalIndex, feature.ExpressionIndex), true,
		},
		"one trait more": {of(lacks, cause.MidJob, feature.Repartition), of(lacks, cause.MidJob, feature.Repartition, feature.GlobalIndex), false},
		"a rare error": {
			of("unexpected-error: read gives error 1176 during repartition", cause.OldSnapshot, feature.Repartition),
			of("unexpected-error: write gives error 1176", cause.StepBehind, feature.RemovePartitioning), true,
		},
		"other types": {of(changed, cause.Serial, feature.ModifyColumn, feature.Enum), of(changed, cause.Serial, feature.ModifyColumn, feature.Float), false},
		"other jobs":  {of(lacks, cause.Serial, feature.AddIndex), of(lacks, cause.Serial, feature.ModifyColumn), false},
	} {
		assert.Equal(t, [2]bool{c.same, c.same}, [2]bool{cause.Same(c.a, c.b), cause.Same(c.b, c.a)}, name)
	}
}
