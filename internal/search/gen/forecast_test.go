package gen_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// lastForecast returns what is expected of the last of some lines, on a table with the row (1, 1).
func lastForecast(t *testing.T, lines string) (trace.Step, model.StepFacts) {
	t.Helper()
	s, err := scenario.Parse("test", []byte("setup CREATE TABLE t (a INT, b INT)\nsetup INSERT INTO t VALUES (1, 1)\n"+lines))
	require.NoError(t, err)
	record, facts := gen.Forecast(opaque.Unwrap(s), nil)
	return record.Steps[len(facts)-1], facts[len(facts)-1]
}

func TestAForecastKnowsWhatOptimisticTransactionsHide(t *testing.T) {
	const begin = "exec c1 BEGIN OPTIMISTIC\n"
	for lines, changes := range map[string]int{
		"exec c1 INSERT INTO t VALUES (2, 2)\nexec c2 DELETE FROM t":                 1,
		"exec c1 INSERT INTO t VALUES (2, 2)\nexec c1 DELETE FROM t":                 2,
		"exec c1 INSERT INTO t VALUES (2, 2)\nexec c1 COMMIT\nexec c2 DELETE FROM t": 2,
		"exec c2 INSERT INTO t VALUES (2, 2)\nexec c1 DELETE FROM t":                 1,
		"exec c2 UPDATE t SET b = 2\nexec c1 DELETE FROM t WHERE b = 2":              0,
		"exec c2 UPDATE t SET b = 2\nexec c1 DELETE FROM t WHERE a = 1":              1,
		"exec c1 UPDATE t SET b = 2\nexec c2 UPDATE t SET b = 1":                     0,
		"exec c1 UPDATE t SET b = 2\nexec c2 UPDATE t SET b = 3":                     1,
	} {
		_, facts := lastForecast(t, begin+lines)
		require.Len(t, facts.Changes, changes, lines)
	}
}

func TestAForecastKnowsThatANullFailsAPrimaryKey(t *testing.T) {
	const build = "submit j1 ALTER TABLE t ADD PRIMARY KEY (a) NONCLUSTERED\nadvance j1 delete-only\n"
	for lines, fails := range map[string]bool{
		"exec c1 UPDATE t SET a = NULL\n":                             true,
		"exec c1 UPDATE t SET b = NULL\n":                             false,
		"exec c1 UPDATE t SET a = NULL\nexec c1 UPDATE t SET a = 2\n": false,
	} {
		step, _ := lastForecast(t, build+lines+"step j1")
		require.Equal(t, fails, step.Updates[0].Jobs[0].RollingBack, lines)
	}
}
