package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// repeated joins n copies of text, each with its number in place of every #.
func repeated(n int, text, between string) string {
	copies := make([]string, n)
	for i := range copies {
		copies[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i+10))
	}
	return strings.Join(copies, between)
}

func TestARunBeyondALimitNamesItsLine(t *testing.T) {
	const (
		table  = "setup CREATE TABLE t (id INT PRIMARY KEY, k INT)\n"
		create = "setup CREATE TABLE t# (id INT)"
	)
	rows := table + "setup INSERT INTO t VALUES " + repeated(2_000, "(#, 0)", ",") + "\n"
	simulator, err := sim.New()
	require.NoError(t, err)
	for reason, text := range map[string]string{
		"line 2001: the scenario has more than the limit of 2,000 tables": repeated(2_001, create, "\n"),
		"line 1401: the scenario passes the limit of 200 million":         repeated(1_000, create, "\n") + repeated(401, "\nsubmit j# TRUNCATE t10", ""),
		"line 5000: the scenario passes the limit of 200 million":         rows + repeated(5_000, "check", "\n"),
		"line 1004: the scenario passes the limit of 200 million": rows + "exec c PREPARE p FROM 'DELETE FROM t WHERE k IN (" + repeated(99, "#", ",") + ")'\n" +
			repeated(1_001, "exec c EXECUTE p", "\n"),
		"line 1002: more jobs are unfinished at once than the limit of 1,000": table + repeated(1_001, "submit j# CREATE INDEX i# ON t (k)", "\n"),
		"line 1004: more clients are blocked at once than the limit of 1,000": table + "exec c BEGIN\nexec c INSERT INTO t VALUES (1, 1)\n" +
			repeated(1_001, "exec c# INSERT INTO t VALUES (1, #)", "\n"),
	} {
		s, err := scenario.Parse("f", []byte(text))
		require.NoError(t, err, "the file still opens")
		result := replay.Run(t.Context(), simulator, s)
		assert.Equal(t, replay.Inconclusive, result.Verdict, reason)
		assert.Contains(t, result.Reason, reason)
	}
}

func TestAHistoryHoldsOneCatalogForManyTables(t *testing.T) {
	simulator, err := sim.New()
	require.NoError(t, err)
	s, err := scenario.Parse("f", []byte(repeated(50, "setup CREATE TABLE t# (id INT)", "\n")))
	require.NoError(t, err)
	result := replay.Run(t.Context(), simulator, s)
	require.Equal(t, replay.Pass, result.Verdict)
	var sizes []int
	for _, step := range opaque.Unwrap(result.History).Steps {
		for _, update := range step.Updates {
			sizes = append(sizes, len(update.Catalog.Tables))
		}
	}
	assert.Equal(t, []int{50}, sizes)
}

// BenchmarkScale parses, runs and judges each shape at two sizes. Time is linear where ns/item is the same for both.
func BenchmarkScale(b *testing.B) {
	const (
		table  = "setup CREATE TABLE t (id INT PRIMARY KEY, k INT)\nsetup INSERT INTO t VALUES (1, 1), (2, 2)\n"
		build  = table + "submit j CREATE INDEX i ON t (k)\nadvance j backfill\n"
		locked = table + "exec c BEGIN\nexec c UPDATE t SET k = 0 WHERE id = 1\n"
	)
	simulator, err := sim.New()
	require.NoError(b, err)
	for _, shape := range []struct {
		name                         string
		most                         int
		before, item, between, after string
	}{
		{"or", 10_000, build + "exec c UPDATE t SET k = 0 WHERE ", "id = #", " OR ", ""},
		{"or-on-index", 10_000, build + "advance j done\nexec c SELECT * FROM t WHERE ", "k = #", " OR ", ""},
		{"and", 10_000, build + "exec c UPDATE t SET k = 0 WHERE ", "k <> #", " AND ", ""},
		{"plus", 10_000, build + "exec c UPDATE t SET k = ", "1", " + ", ""},
		{"in", 10_000, build + "exec c DELETE FROM t WHERE id IN (1, 2, ", "#", ", ", ")"},
		{"rows", 10_000, build + "exec c INSERT INTO t VALUES ", "(#, #)", ", ", "\nexec c UPDATE t SET k = k + 1"},
		{"inserts", 9_000, build, "exec c INSERT INTO t VALUES (#, #)", "\n", ""},
		{"transaction", 9_000, build + "exec c BEGIN\n", "exec c INSERT INTO t VALUES (#, #)", "\n", "\nexec c COMMIT"},
		{"updates", 9_000, build, "exec c UPDATE t SET k = # WHERE id = 1", "\n", ""},
		{"executes", 9_000, build + "exec c PREPARE p FROM 'SELECT * FROM t WHERE id = ?'\nexec c SET @a = 1\n", "exec c EXECUTE p USING @a", "\n", ""},
		{"columns", 1_000, build + "setup CREATE TABLE u (", "c# INT", ", ", ")\nexec c INSERT INTO u (c10) VALUES (1)"},
		{"tables", 1_000, build, "setup CREATE TABLE t# (id INT PRIMARY KEY, k INT)", "\n", ""},
		{"jobs", 2_000, table, "submit a# CREATE INDEX i ON t (k)\nadvance a# done\nsubmit d# DROP INDEX i ON t\nadvance d# done", "\n", ""},
		{"queued-jobs", 300, table, "submit a# CREATE INDEX i ON t (k)\nsubmit d# ALTER TABLE t ADD COLUMN c# INT", "\n", ""},
		{"clients", 2_000, build, "exec c# BEGIN\nexec c# SELECT * FROM t", "\n", ""},
		{"blocked-clients", 1_000, locked, "exec c# UPDATE t SET k = # WHERE id = 1", "\n", "\nexec c COMMIT"},
		{"blocked-transactions", 1_000, locked, "exec c# BEGIN\nexec c# UPDATE t SET k = # WHERE id = 1", "\n", "\nexec c COMMIT"},
	} {
		for _, n := range []int{shape.most / 10, shape.most} {
			text := []byte(shape.before + repeated(n, shape.item, shape.between) + shape.after)
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				for b.Loop() {
					s, err := scenario.Parse(shape.name, text)
					require.NoError(b, err)
					result := replay.Run(b.Context(), simulator, s)
					require.Equal(b, replay.Pass, result.Verdict, result.Reason)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/item")
			})
		}
	}
}
