package probe

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// twoTables is t (a INT, b INT, s VARCHAR, KEY ka (a), KEY kb (b) WHERE a < 5) and u (a INT).
func twoTables(t testing.TB) meta.Schema {
	t.Helper()
	schema, err := meta.DecodeSchema([]byte(`[{"name": {"L": "t"}, "state": 5,
		"cols": [
			{"name": {"L": "a"}, "state": 5, "type": {"Tp": 3}},
			{"name": {"L": "b"}, "state": 5, "type": {"Tp": 3}},
			{"name": {"L": "s"}, "state": 5, "type": {"Tp": 15, "Collate": "utf8mb4_general_ci"}}],
		"index_info": [
			{"idx_name": {"L": "ka"}, "state": 5, "idx_cols": [{"name": {"L": "a"}}]},
			{"idx_name": {"L": "kb"}, "state": 5, "idx_cols": [{"name": {"L": "b"}}], "condition_expr_string": "a < 5"}]},
		{"name": {"L": "u"}, "state": 5, "cols": [{"name": {"L": "a"}, "state": 5, "type": {"Tp": 3}}]}]`))
	require.NoError(t, err)
	return schema
}

// recorder keeps each query. It answers a scan with so many rows, in which each cell is the row's number.
type recorder struct {
	rows    int
	queries []string
}

func (r *recorder) Query(_ context.Context, statement string) (result trace.Result, _ error) {
	r.queries = append(r.queries, strings.ReplaceAll(statement, "`", ""))
	for n := 1; strings.HasSuffix(statement, noIndex) && n <= r.rows; n++ {
		result.Rows = append(result.Rows, row(strings.Fields(strings.Repeat(strconv.Itoa(n)+" ", strings.Count(statement, ",")+1))...))
	}
	return result, nil
}

func TestRangesAreAskedOnceAJobHasNamedTheTable(t *testing.T) {
	var w Workload
	ranges := func(rows int) (asked []string, queries int) {
		server := &recorder{rows: rows}
		view, err := w.Table(t.Context(), server, &twoTables(t)[0])
		require.NoError(t, err)
		for _, p := range view.Probes {
			_, rest, _ := strings.Cut(strings.ReplaceAll(p.Query, "`", ""), " FROM t ")
			asked = append(asked, rest)
		}
		return asked, len(server.queries)
	}
	w.NoteJob(sqlparse.Statement("ALTER TABLE u ADD COLUMN b INT"))
	asked, _ := ranges(6)
	require.Empty(t, asked)

	w.NoteJob(sqlparse.Statement("ALTER TABLE t ADD COLUMN c TIME"))
	asked, few := ranges(6)
	require.Equal(t, []string{
		"FORCE INDEX (ka) WHERE a >= 4 ORDER BY a",
		"FORCE INDEX (ka) WHERE a < 4 OR a IS NULL",
		"FORCE INDEX (kb) WHERE (a < 5) AND (b > 4)",
		"FORCE INDEX (kb) WHERE a IS NULL ORDER BY b DESC",
		"FORCE INDEX (kb) WHERE a >= 1 ORDER BY b DESC",
		"FORCE INDEX (kb) WHERE a <= 6 ORDER BY b DESC",
		"FORCE INDEX (kb) WHERE a <= 5 ORDER BY b DESC",
		"WHERE a >= 4",
	}, asked)
	_, many := ranges(600)
	require.Equal(t, few, many, "the number of queries does not grow with the table")
}

// refusing fails each query through index ka, and perhaps its EXPLAIN too.
type refusing struct {
	recorder
	plans bool
}

func (r *refusing) Query(ctx context.Context, statement string) (trace.Result, error) {
	if strings.Contains(statement, "(`ka`)") && (!r.plans || !strings.HasPrefix(statement, "EXPLAIN")) {
		return trace.Result{Err: &trace.Error{Code: 1176}}, nil
	}
	return r.recorder.Query(ctx, statement)
}

func TestAFailedRangeCountsOnlyIfItWasPlanned(t *testing.T) {
	var w Workload
	w.NoteJob(sqlparse.Statement("ALTER TABLE t ALTER INDEX ka INVISIBLE"))
	for _, plans := range []bool{false, true} {
		view, err := w.Table(t.Context(), &refusing{recorder{rows: 2}, plans}, &twoTables(t)[0])
		require.NoError(t, err)
		require.Equal(t, plans, slices.ContainsFunc(view.Probes, func(p trace.Probe) bool { return p.ViaIndex.Err != nil }))
	}
}

func TestAClientsQueryIsAskedInEachWay(t *testing.T) {
	for query, want := range map[string][]string{
		"SELECT * FROM t FORCE INDEX (kb) WHERE a > 0 LIMIT 1 FOR UPDATE": {
			"SELECT * FROM t USE INDEX () WHERE a > 0",
			"SELECT * FROM t FORCE INDEX (ka) WHERE a > 0",
			"SELECT * FROM t FORCE INDEX (kb) WHERE a > 0",
			"SELECT * FROM t WHERE a > 0",
		},
		"SELECT /*+ HASH_JOIN(x) */ x.s FROM u, t AS x IGNORE INDEX (ka)": {
			"SELECT   x.s FROM u USE INDEX (), t AS x USE INDEX ()",
			"SELECT   x.s FROM u USE INDEX (), t AS x FORCE INDEX (kb)",
			"SELECT   x.s FROM u, t AS x",
			"SELECT /*+ HASH_JOIN(x) */ x.s FROM u, t AS x IGNORE INDEX (ka)",
		},
		"SELECT MAX(a) FROM u WHERE a IN (SELECT a FROM u y)": {
			"SELECT MAX(a) FROM u USE INDEX () WHERE a IN (SELECT a FROM u y USE INDEX ())",
			"SELECT MAX(a) FROM u WHERE a IN (SELECT a FROM u y)",
		},
		"SELECT * FROM t":                           nil,
		"SELECT a FROM a_view":                      nil,
		"SELECT a FROM t.u":                         nil,
		"SELECT a FROM t WHERE b < RAND()":          nil,
		"SELECT a FROM t WHERE b = @v":              nil,
		"SELECT DISTINCT s FROM t":                  nil,
		"SELECT GROUP_CONCAT(a) FROM t":             nil,
		"SELECT a FROM (SELECT a FROM t LIMIT 1) x": nil,
		"DELETE FROM t WHERE a = 1":                 nil,
	} {
		var w Workload
		w.NoteStatement(sqlparse.Statement(query))
		server, views := &recorder{}, make([]trace.TableView, 2)
		require.NoError(t, w.AskAgain(t.Context(), server, twoTables(t), views))
		w.Checked()
		require.NoError(t, w.AskAgain(t.Context(), server, twoTables(t), views))
		assert.Equal(t, want, server.queries, query)
		assert.Len(t, append(views[0].Probes, views[1].Probes...), max(len(want)-1, 0), query)
	}
}

func TestAPartitionedTableIsComparedWithAnUnprunedScan(t *testing.T) {
	schema := twoTables(t)
	require.NoError(t, json.Unmarshal([]byte(`{"enable": true}`), &schema[1].Partitioning))
	for query, want := range map[string]string{
		"SELECT a FROM u WHERE a > 1 OR a IS NULL -- late":      "SELECT a FROM u USE INDEX () WHERE (a > 1 OR a IS NULL) + 0 -- late",
		"SELECT a FROM u WHERE a IN (1, 2) GROUP BY a":          "SELECT a FROM u USE INDEX () WHERE (a IN (1, 2)) + 0 GROUP BY a",
		"SELECT a FROM t WHERE a = 1":                           "SELECT a FROM t USE INDEX () WHERE a = 1",
		"SELECT a FROM u WHERE a IN (SELECT a FROM t WHERE b)":  "SELECT a FROM u USE INDEX () WHERE (a IN (SELECT a FROM t USE INDEX () WHERE b)) + 0",
		"SELECT a FROM u WHERE a UNION SELECT a FROM t WHERE b": "SELECT a FROM u USE INDEX () WHERE (a) + 0 UNION SELECT a FROM t USE INDEX () WHERE (b) + 0",
	} {
		var w Workload
		w.NoteStatement(&ast.Raw{Text: query})
		server := &recorder{}
		require.NoError(t, w.AskAgain(t.Context(), server, schema, make([]trace.TableView, 2)))
		assert.Equal(t, want, server.queries[0])
	}
}

func TestAUniqueKeyIsCountedOnceAClientHasGroupedItsTable(t *testing.T) {
	table := &twoTables(t)[0]
	table.Indexes[1].Unique = true
	counts := func(query string) (asked []string) {
		var w Workload
		w.NoteStatement(sqlparse.Statement(query))
		server := &recorder{rows: 2}
		_, err := w.Table(t.Context(), server, table)
		require.NoError(t, err)
		return slices.DeleteFunc(server.queries, func(q string) bool { return !strings.Contains(q, "COUNT") })
	}
	assert.Empty(t, counts("SELECT b FROM t"))
	assert.Empty(t, counts("SELECT DISTINCT a FROM u"))
	assert.Equal(t, []string{
		"SELECT COUNT(*) FROM (SELECT b FROM t USE INDEX () UNION SELECT b FROM t USE INDEX ()) AS d",
		"SELECT COUNT(*) FROM (SELECT DISTINCT b FROM t) AS d",
	}, counts("SELECT b, COUNT(*) FROM t GROUP BY b"))
}

func TestAConstantGivesItsValueBack(t *testing.T) {
	for _, c := range []struct {
		field      meta.Field
		text, want string
	}{
		{meta.Field{Code: 4}, "0.10000000149011612", "0.10000000149011612e0"},
		{meta.Field{Code: 5}, "1e308", "1e308"},
		{meta.Field{Code: 11}, "-838:59:59", "'-838:59:59'"},
		{meta.Field{Code: 7}, "", ""},
		{meta.Field{Code: 254, Collation: "binary"}, "a\x00", "x'6100'"},
		{meta.Field{Code: 252, Collation: "latin1_bin"}, "\xff", "x'ff'"},
		{meta.Field{Code: 252, Collation: "utf8mb4_bin"}, `é'\ `, `'é''\\ '`},
		{meta.Field{Code: 245}, "[1]", ""},
	} {
		assert.Equal(t, c.want, part{field: c.field}.constant(trace.Cell{Text: c.text}))
	}
}

func TestAZeroDateIsSoughtInAModeThatHasIt(t *testing.T) {
	schema, err := meta.DecodeSchema([]byte(`[{"name": {"L": "t"}, "state": 5,
		"cols": [{"name": {"L": "a"}, "state": 5, "type": {"Tp": 12}}],
		"index_info": [{"idx_name": {"L": "i"}, "state": 5, "idx_cols": [{"name": {"L": "a"}}]}]}]`))
	require.NoError(t, err)
	for day, irregular := range map[string]bool{"2024-02-29": false, "0000-00-00": true, "2024-01-00": true, "2023-02-29": true} {
		view, err := new(Workload).Table(t.Context(), stage{[]trace.Row{row(day+" 00:00:00", "1")}, "i"}, &schema[0])
		require.NoError(t, err)
		assert.NotContains(t, view.Probes[0].Query, anyDate)
		assert.Equal(t, irregular, strings.Contains(view.Probes[1].Query, anyDate), day)
	}
}

func FuzzReadQuery(f *testing.F) {
	f.Add("SELECT /*+ x */ a FROM t PARTITION (p) AS y USE INDEX (ka), (u JOIN t) LIMIT 1")
	f.Add("SELECT a FROM t AS")
	f.Add("SELECT a FROM t FORCE /*+")
	schema := twoTables(f)
	f.Fuzz(func(t *testing.T, text string) {
		if q := readQuery(withoutTail(text), schema); q.tables != nil {
			dependsOnPlan(words.Split(text), schema, q.tables)
			require.GreaterOrEqual(t, len(unpruned(text)), len(text))
			require.NotEmpty(t, q.variants(text, schema))
			require.GreaterOrEqual(t, strings.Count(q.withoutIndexes(), noIndex), len(q.tables))
		}
	})
}
