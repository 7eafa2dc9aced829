package probe

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// stage answers the scan with its rows, and plans each read through the one index that it has.
type stage struct {
	rows  []trace.Row
	index string
}

func (s stage) Query(_ context.Context, statement string) (trace.Result, error) {
	switch {
	case strings.HasPrefix(statement, "EXPLAIN"):
		return trace.Result{Rows: []trace.Row{row("IndexRangeScan", "1", "cop", "table:t, index:"+s.index+"(a)")}}, nil
	case strings.HasSuffix(statement, "USE INDEX ()"):
		return trace.Result{Rows: s.rows}, nil
	}
	return trace.Result{}, nil
}

func row(cells ...string) (r trace.Row) {
	for _, text := range cells {
		r = append(r, trace.Cell{Text: text, Null: text == ""})
	}
	return r
}

func TestEachIndexIsReadInItsOwnWay(t *testing.T) {
	schema, err := meta.DecodeSchema([]byte(`[{"name": {"L": "t"}, "state": 5,
		"cols": [
			{"name": {"L": "s"}, "state": 5, "type": {"Tp": 15, "Collate": "utf8mb4_bin"}},
			{"name": {"L": "j"}, "state": 5, "type": {"Tp": 245}},
			{"name": {"L": "h1"}, "state": 5, "hidden": true, "generated_expr_string": "lower(s)", "type": {"Tp": 253, "Collate": "utf8mb4_bin"}},
			{"name": {"L": "h2"}, "state": 5, "hidden": true, "generated_expr_string": "cast(j as signed array)", "type": {"Tp": 8, "Array": true}}],
		"index_info": [
			{"idx_name": {"L": "plain"}, "state": 5, "idx_cols": [{"name": {"L": "s"}}]},
			{"idx_name": {"L": "expr"}, "state": 5, "idx_cols": [{"name": {"L": "h1"}}]},
			{"idx_name": {"L": "multi"}, "state": 5, "mv_index": true, "idx_cols": [{"name": {"L": "h2"}}]}]}]`))
	require.NoError(t, err)
	rows := []trace.Row{row("O'x", "[1, 2]", "o'x", "[1, 2]", "1"), row("", "[]", "", "[]", "2")}
	for index, want := range map[string][]string{
		"plain": {
			"SELECT s, _tidb_rowid FROM t FORCE INDEX (plain)",
			"SELECT s, _tidb_rowid FROM t FORCE INDEX (plain) WHERE s = 'O''x' OR s IS NULL",
			"SELECT s, j FROM t FORCE INDEX (plain) WHERE s = 'O''x'",
		},
		"expr": {
			"SELECT _tidb_rowid FROM t FORCE INDEX (expr)",
			"SELECT _tidb_rowid FROM t FORCE INDEX (expr) WHERE (lower(s)) = 'o''x' OR (lower(s)) IS NULL",
			"SELECT s, j FROM t FORCE INDEX (expr) WHERE (lower(s)) = 'o''x'",
		},
		"multi": {
			"SELECT /*+ USE_INDEX_MERGE(t, multi) */ _tidb_rowid FROM t WHERE 1 MEMBER OF (j) OR 2 MEMBER OF (j)",
			"SELECT /*+ USE_INDEX_MERGE(t, multi) */ s, j FROM t WHERE 2 MEMBER OF (j)",
		},
		"another": nil,
	} {
		view, err := new(Workload).Table(t.Context(), stage{rows, index}, &schema[0])
		require.NoError(t, err)
		require.Equal(t, []trace.Row{row("O'x", "[1, 2]"), row("", "[]")}, view.Scan.Rows)
		var got []string
		for _, p := range view.Probes {
			got = append(got, strings.ReplaceAll(p.Query, "`", ""))
		}
		require.Equal(t, want, got, "only a read whose plan used %s is recorded", index)
		if index == "plain" {
			require.Equal(t, []trace.Row{row("O'x", "1"), row("", "2")}, view.Probes[0].ViaTable.Rows)
		}
	}
}

func TestThePointLookupDoesNotDependOnWhichPartitionAnswersFirst(t *testing.T) {
	schema, err := meta.DecodeSchema([]byte(`[{"name": {"L": "t"}, "state": 5, "partition": {"type": 2},
		"cols": [{"name": {"L": "a"}, "state": 5, "type": {"Tp": 3}}],
		"index_info": [{"idx_name": {"L": "i"}, "state": 5, "idx_cols": [{"name": {"L": "a"}}]}]}]`))
	require.NoError(t, err)
	older, newer := row("7", "9"), row("4", "10")
	for _, rows := range [][]trace.Row{{older, newer}, {newer, older}} {
		view, err := new(Workload).Table(t.Context(), stage{rows, "i"}, &schema[0])
		require.NoError(t, err)
		require.Equal(t, "SELECT `a` FROM `t` FORCE INDEX (`i`) WHERE `a` = 4", view.Probes[len(view.Probes)-1].Query)
	}
}

// oneIndex is a table of integers with an index, whose lookups give what the test says.
type oneIndex struct {
	rows, lookedUp    []trace.Row
	plans, references int
}

func (s *oneIndex) Query(ctx context.Context, statement string) (trace.Result, error) {
	switch {
	case strings.HasPrefix(statement, "EXPLAIN"):
		s.plans++
		return stage{index: "i"}.Query(ctx, statement)
	case strings.HasSuffix(statement, "+ 0"):
		s.references++
	case strings.Contains(statement, " OR "):
		return trace.Result{Rows: s.lookedUp}, nil
	case strings.Contains(statement, "WHERE"):
		return trace.Result{Rows: []trace.Row{s.rows[len(s.rows)-1][:1]}}, nil
	}
	return trace.Result{Rows: s.rows}, nil
}

func TestALookupIsExplainedAndComparedOnlyIfItsAnswerIsInDoubt(t *testing.T) {
	rows := []trace.Row{row("7", "1"), row("4", "2")}
	for name, c := range map[string]struct {
		field             string
		lookedUp          []trace.Row
		plans, references int
	}{
		"all agrees":               {`{"Tp": 3}`, rows, 1, 0},
		"a lookup lacks a row":     {`{"Tp": 3}`, rows[:1], 2, 1},
		"another key may be equal": {`{"Tp": 15, "Collate": "utf8mb4_general_ci"}`, rows, 2, 1},
	} {
		schema, err := meta.DecodeSchema([]byte(`[{"name": {"L": "t"}, "state": 5, "cols": [{"name": {"L": "a"}, "state": 5, "type": ` + c.field + `}],
			"index_info": [{"idx_name": {"L": "i"}, "state": 5, "idx_cols": [{"name": {"L": "a"}}]}]}]`))
		require.NoError(t, err)
		server := &oneIndex{rows: rows, lookedUp: c.lookedUp}
		view, err := new(Workload).Table(t.Context(), server, &schema[0])
		require.NoError(t, err)
		require.Equal(t, [2]int{c.plans, c.references}, [2]int{server.plans, server.references}, name)
		require.Len(t, view.Probes, 3, name)
		require.Equal(t, [2][]trace.Row{rows, c.lookedUp}, [2][]trace.Row{view.Probes[1].ViaTable.Rows, view.Probes[1].ViaIndex.Rows}, name)
	}
}
