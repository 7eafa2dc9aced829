package conformance

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

var recorded = flag.String("histories", "testdata/tidb-2024-12.json.gz", "real histories, as -save wrote them")

func load(t *testing.T) []*history.History {
	file, err := os.Open(*recorded)
	require.NoError(t, err)
	defer file.Close()
	histories, err := Read(file)
	require.NoError(t, err)
	require.NotEmpty(t, histories)
	return histories
}

// tally classifies each history, and logs the counts and each difference.
func tally(t *testing.T, histories []*history.History) map[Class]int {
	classes, bugs, retimed := map[Class]int{}, map[string]int{}, 0
	for i, h := range histories {
		v, err := Classify(t.Context(), opaque.Unwrap(h))
		require.NoError(t, err)
		classes[v.Class]++
		for _, bug := range v.Bugs {
			bugs[bug]++
		}
		if v.Difference != nil {
			t.Logf("history %d %s: %.600s", i, v.Class, v.Difference)
		} else if v.Retimed {
			retimed++
		}
	}
	for _, class := range []Class{Agrees, ListedBug, Racy, Differs} {
		t.Logf("%5d %s", classes[class], class)
	}
	t.Logf("%5d of those that agree had a job's start copied from the server", retimed)
	for _, bug := range slices.Sorted(maps.Keys(bugs)) {
		t.Logf("%5d need %s", bugs[bug], bug)
	}
	return classes
}

func TestSimulatorGivesTheRecordedHistories(t *testing.T) {
	classes := tally(t, load(t))
	require.Zero(t, classes[Differs])
	require.Positive(t, classes[ListedBug])
}

// What a correct simulator would also have done is no bug, and the recorded bugs must be noticed.
func TestOraclesOnTheRecordedHistories(t *testing.T) {
	if testing.Short() {
		t.Skip("it classifies every history a second time")
	}
	noticed := 0
	for i, h := range load(t) {
		v, err := Classify(t.Context(), opaque.Unwrap(h))
		require.NoError(t, err)
		if findings := oracle.Judge(h); v.Class == Agrees {
			require.Empty(t, findings, "history %d:\n%s", i, h)
		} else if v.Class == ListedBug && len(findings) > 0 {
			noticed++
		}
	}
	require.Positive(t, noticed)
}

func TestAlteredHistoriesDiffer(t *testing.T) {
	if testing.Short() {
		t.Skip("it loads the histories again for each change")
	}
	for name, alter := range map[string]func(*trace.Step) bool{
		"count": func(s *trace.Step) bool {
			return s.Op.Verb == script.Exec && s.Result != nil && s.Result.Err == nil && bump(&s.Result.Affected)
		},
		"error code": func(s *trace.Step) bool { return s.Result != nil && s.Result.Err != nil && bump(&s.Result.Err.Code) },
		"phase": func(s *trace.Step) bool {
			return s.Op.Verb == script.Advance && len(s.Updates) > 0 && len(s.Updates[0].Jobs) > 0 &&
				s.Updates[0].Jobs[0].Phase == script.WriteOnly && bump(&s.Updates[0].Jobs[0].Phase)
		},
		"last table": func(s *trace.Step) bool {
			if !s.Implied || len(s.Views) == 0 || len(s.Views[0].Tables) == 0 {
				return false
			}
			scan := &s.Views[0].Tables[0].Scan
			scan.Rows = append(scan.Rows, trace.Row{{Text: "1"}})
			return true
		},
	} {
		t.Run(name, func(t *testing.T) {
			altered := 0
			for _, h := range load(t)[:20] {
				record := opaque.Unwrap(h)
				for i := range record.Steps {
					if alter(&record.Steps[i]) {
						v, err := Classify(t.Context(), record)
						require.NoError(t, err)
						require.NotNil(t, v.Difference)
						altered++
						break
					}
				}
			}
			require.Positive(t, altered)
		})
	}
}

func bump[T ~int64 | ~uint16 | ~uint8](n *T) bool {
	*n++
	return true
}
