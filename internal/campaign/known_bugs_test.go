package campaign_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func seedOf(defect string) *scenario.Scenario {
	seeds := corpus.Seeds()
	return seeds[slices.IndexFunc(seeds, func(s *scenario.Scenario) bool { return s.Name() == "sim/"+defect+".scenario" })]
}

// recordOf returns a record with the defect's seed, and the signatures that it gives.
func recordOf(t *testing.T, defect string) string {
	text := fmt.Sprintf("bug: %s\nseed: sim/%[1]s\n", defect)
	for _, f := range replay.Run(t.Context(), newRig(t, defect).target(), seedOf(defect)).Findings {
		text += "signature: " + f.Signature + "\n"
	}
	return text
}

func listOf(t *testing.T, records ...string) known.List {
	list, err := known.Parse("list", []byte(strings.Join(records, "\n")))
	require.NoError(t, err)
	return list
}

func TestAFixedBugDoesNotSwallowAnotherWithItsSignature(t *testing.T) {
	list := listOf(t, recordOf(t, "merge-ignores-handle"))
	for defect, state := range map[string]known.State{"merge-ignores-handle": known.Live, "checkpoint-before-import": known.Fixed} {
		config := given(t, newRig(t, defect), seedOf(defect).String())
		config.Known = list
		outcome := run(t, t.TempDir(), config)
		require.Len(t, outcome.Run.Findings, 1)
		require.Equal(t, list[0].Signature, outcome.Run.Findings[0].Signature)
		assert.Equal(t, state, outcome.Run.KnownBugs[0].State)
		assert.Equal(t, state == known.Fixed, len(outcome.New()) == 1)
	}
}

func TestALiveBugDoesNotSwallowOneThatNeedsSomethingElse(t *testing.T) {
	config := given(t, newRig(t, "merge-ignores-handle", "checkpoint-before-import"), seedOf("checkpoint-before-import").String())
	config.Known = listOf(t, recordOf(t, "merge-ignores-handle"))
	outcome := run(t, t.TempDir(), config)
	assert.Equal(t, known.Live, outcome.Run.KnownBugs[0].State)
	assert.Len(t, outcome.New(), 1)
}

func TestAFolderRemembersWhichBugsItsBuildHas(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	config := given(t, r, table)
	config.Known = listOf(t, recordOf(t, "rollback-by-name"))
	run(t, dir, config)
	require.Len(t, r.keys, 2)
	run(t, dir, config)
	assert.Len(t, r.keys, 3)
	saved, err := rundir.Load(dir)
	require.NoError(t, err)
	assert.Equal(t, known.Fixed, saved.KnownBugs[0].State)
}

func TestEachDefectIsNewToAListOfAllTheOthers(t *testing.T) {
	long(t)
	var records, swallowed []string
	for _, d := range sim.Defects() {
		records = append(records, recordOf(t, d.Name))
	}
	for i, d := range sim.Defects() {
		config := given(t, newRig(t, d.Name), seedOf(d.Name).String())
		config.Known = listOf(t, slices.Concat(records[:i], records[i+1:])...)
		if outcome := run(t, t.TempDir(), config); len(outcome.New()) == 0 {
			swallowed = append(swallowed, d.Name+" under "+outcome.Run.Findings[0].Known.Bug)
		}
	}
	t.Log(swallowed)
	assert.LessOrEqual(t, len(swallowed), 2, swallowed)
}
