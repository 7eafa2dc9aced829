package tidb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func TestAClientHoldsOnlyVersionsMadeAfterItsLock(t *testing.T) {
	c := &client{node: &node{}, conn: &conn.Conn{ID: 5}}
	s := &Session{clients: []*client{c}}
	seen := func(txn, tables string) []trace.Row {
		return []trace.Row{{{Text: "5"}, {Text: txn}, {Text: "Idle"}, {Text: tables}}}
	}
	holds := func(table, version int64) bool {
		return s.metadataLockHolder(&meta.Job{TableIDs: []int64{table}, Waits: version}) != nil
	}
	tables := meta.Schema{{ID: 7}, {ID: 8}}
	c.note(seen("100", "7"), tables, 10)
	c.note(seen("100", "7,8"), tables, 11)
	require.False(t, holds(7, 10))
	require.True(t, holds(7, 11))
	require.False(t, holds(8, 11))
	require.False(t, holds(9, 12))
	c.note(seen("101", "7"), tables, 11)
	require.False(t, holds(7, 11), "a new transaction locks afresh")
	c.note(nil, tables, 11)
	require.False(t, holds(7, 12))
	c.note(seen("102", "6,7"), tables, 12)
	require.True(t, holds(6, 12), "an id that the table had at BEGIN is locked for any version")
	require.False(t, holds(7, 12))
}

func TestAWriteMayLockRowsThroughForeignKeys(t *testing.T) {
	table := func(id int64, name, parent string) meta.Table {
		return meta.Table{ID: id, Name: meta.Name{Lower: name}, ForeignKeys: []meta.ForeignKey{{Parent: meta.Name{Lower: parent}}}}
	}
	writer := &client{locking: true, tables: map[int64]int64{3: 0}}
	s := &Session{clients: []*client{writer}, schema: meta.Schema{table(1, "top", "top"), table(3, "low", "mid"), table(2, "mid", "top"), table(4, "apart", "gone")}}
	require.Equal(t, []*client{writer}, s.lockersOf(&meta.Job{TableIDs: []int64{1}}))
	require.Empty(t, s.lockersOf(&meta.Job{TableIDs: []int64{4}}))
}

func TestWhatRawSQLDoesToAClient(t *testing.T) {
	type state struct{ open, locking, dirty, schema bool }
	for _, c := range []struct {
		text   string
		inside bool
		want   state
	}{
		{"DELETE FROM t LIMIT 1", false, state{}},
		{"DELETE FROM t LIMIT 1", true, state{open: true, locking: true}},
		{"SELECT a FROM t LIMIT 1", true, state{open: true}},
		{"SAVEPOINT here", true, state{open: true}},
		{"SET time_zone = 'UTC'", false, state{dirty: true}},
		{"SELECT @a := 1", false, state{dirty: true}},
		{"SET autocommit = 0", false, state{open: true, locking: true, dirty: true}},
		{"ALTER TABLE t ADD b BIT", false, state{schema: true}},
		{"CREATE VIEW v AS SELECT 1", false, state{true, true, true, true}},
	} {
		user := &client{open: c.inside}
		schema := user.noteRaw(&ast.Raw{Text: c.text})
		require.Equal(t, c.want, state{user.open, user.locking, user.dirty, schema}, c.text)
	}
}
