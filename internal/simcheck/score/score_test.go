package score_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
	"github.com/ddlfuzz/ddlfuzz/internal/simcheck/score"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func simulator(t *testing.T, defects ...string) *target.Target {
	t.Helper()
	db, err := sim.New(defects...)
	require.NoError(t, err)
	return db
}

// One campaign looks for all the defects, since a search for each would take minutes. A
// defect counts as found, and is switched off, once a scenario fails with it alone.
func TestEachDefectIsFoundWithinAFixedCount(t *testing.T) {
	if testing.Short() {
		t.Skip("runs thousands of scenarios")
	}
	t.Parallel()
	var left []string
	for _, d := range sim.Defects() {
		left = append(left, d.Name)
	}
	sound := simulator(t)
	g := guide.New(guide.Config{Info: opaque.Unwrap(sound).Info(), Seed: 1})
	for budget := 15_000; len(left) > 0; {
		effort, failing := score.Search(t.Context(), simulator(t, left...), g, budget)
		require.True(t, effort.Found, "not found: %v", left)
		require.Empty(t, replay.Run(t.Context(), sound, failing).Findings, "a false alarm:\n%s", failing)
		budget -= effort.Scenarios
		left = slices.DeleteFunc(left, func(defect string) bool {
			found := replay.Run(t.Context(), simulator(t, defect), failing).Verdict == replay.Finding
			if found {
				t.Logf("%s, with %d scenarios to spare", defect, budget)
			}
			return found
		})
	}
}

func TestTheSoundSimulatorGivesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("runs thousands of scenarios")
	}
	t.Parallel()
	db := simulator(t)
	for unguided, limit := range map[bool]int{false: 300, true: 2000} {
		g := guide.New(guide.Config{Info: opaque.Unwrap(db).Info(), Seed: 2, Unguided: unguided})
		effort, failing := score.Search(t.Context(), db, g, limit)
		require.False(t, effort.Found, "a false alarm:\n%v", failing)
		require.Equal(t, limit, effort.Scenarios)
	}
}

func TestMeasureSaysWhenASearchGaveUp(t *testing.T) {
	var rows score.Table
	table, err := score.Measure(t.Context(), score.Config{
		Defects: []string{"version-hole-skipped"}, Seeds: 3, Limit: 2, Progress: func(r score.Row) { rows = append(rows, r) },
	})
	require.NoError(t, err)
	require.Equal(t, table, rows)
	require.False(t, table[0].Guided.Found)
	require.Equal(t, 2, table[0].Unguided.Scenarios)
}

func TestMeasureRefusesAnUnknownDefectAndStopsOnCancel(t *testing.T) {
	_, err := score.Measure(t.Context(), score.Config{Defects: []string{"no-such-defect"}})
	require.ErrorContains(t, err, "no-such-defect")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = score.Measure(ctx, score.Config{})
	require.ErrorIs(t, err, context.Canceled)
}

func ExampleMeasure() {
	table, err := score.Measure(context.Background(), score.Config{Defects: []string{"merge-ignores-handle"}, Seeds: 3})
	fmt.Println(table[0].Guided.Found, table[0].Unguided.Found, err)
	// Output: true true <nil>
}

func ExampleTable_Write() {
	_ = score.Table{
		{Defect: "easy", Guided: score.Effort{Found: true, Scenarios: 10, Seconds: 0.1}, Unguided: score.Effort{Found: true, Scenarios: 20, Seconds: 0.1}},
		{Defect: "hard", Guided: score.Effort{Found: true, Scenarios: 100, Seconds: 1}, Unguided: score.Effort{Scenarios: 800, Seconds: 2}},
	}.Write(os.Stdout)
	// Output:
	// DEFECT  SCENARIOS  SECONDS  UNGUIDED SCENARIOS  UNGUIDED SECONDS  GAIN
	// easy    10         0.10     20                  0.10              2.0
	// hard    100        1.00     >800                >2.00             8.0
	//
	// Found 2 of 2 defects of the simulator. Guidance gains 4.00 times in scenarios (geometric mean).
}

func TestAnEmptyListMeansEveryDefect(t *testing.T) {
	table, err := score.Measure(t.Context(), score.Config{Defects: []string{}, Seeds: 1, Limit: 1})
	require.NoError(t, err)
	require.Len(t, table, len(sim.Defects()))
}
