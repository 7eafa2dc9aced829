package model

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func sampleTable(t *testing.T) *schema.Table {
	t.Helper()
	def, refusal := schema.New(sqlparse.Statement("CREATE TABLE t (a INT PRIMARY KEY, b INT, g INT AS (a + 1), UNIQUE KEY u (b))").(*ast.CreateTable))
	require.Nil(t, refusal)
	return def
}

func sampleRows() []*row {
	return []*row{{1, 1, trace.Row{{Text: "1"}, {Text: "300"}, {Text: "2"}}}, {2, 2, trace.Row{{Text: "2"}, nullCell, {Text: "3"}}}}
}

func TestAStatementChangesTheRowsOrHasACauseToFail(t *testing.T) {
	for text, want := range map[string]string{
		"INSERT INTO t (a) VALUES (3)":                                                 "[(1, 300, 2) (2, NULL, 3) (3, NULL, 4)]",
		"REPLACE INTO t (a, b) VALUES (2, 300)":                                        "[(2, 300, 3)]",
		"INSERT INTO t (a, b) VALUES (2, 7) ON DUPLICATE KEY UPDATE b = VALUES(b) + a": "[(1, 300, 2) (2, 9, 3)]",
		"UPDATE t SET a = a + 4 WHERE b IS NULL":                                       "[(1, 300, 2) (6, NULL, 7)]",
		"DELETE FROM t WHERE b <> 1":                                                   "[(2, NULL, 3)]",
		"UPDATE t SET b = 300":                                                         "duplicate key",
		"UPDATE t SET g = 1":                                                           "bad name",
		"INSERT INTO t (a, a) VALUES (3, 3)":                                           "bad name",
		"INSERT INTO t (a) VALUES (3) ON DUPLICATE KEY UPDATE b = VALUES(none)":        "bad name",
		"SELECT a FROM t FORCE INDEX (none)":                                           "bad name",
		"SELECT a FROM t ORDER BY none":                                                "bad name",
	} {
		e := execution{def: sampleTable(t), rows: sampleRows(), choose: &chooser{}, rev: 10}
		e.run(sqlparse.Statement(text))
		assert.False(t, e.unsure, text)
		assert.Equal(t, want, cmp.Or(e.must.String(), strings.ReplaceAll(fmt.Sprint(cellsOf(e.rows)), "'", "")), text)
	}
}

func TestAJobConvertsARowOrHasACauseToFail(t *testing.T) {
	for change, want := range map[string]string{
		"MODIFY b DECIMAL(5,1) FIRST":      "(300.0, 1, 2)",
		"ADD COLUMN x INT NOT NULL":        "(1, 300, 2, 0)",
		"ADD COLUMN x INT DEFAULT 5 FIRST": "(5, 1, 300, 2)",
		"DROP COLUMN b":                    "(1, 2)",
		"MODIFY b TINYINT":                 "bad value",
	} {
		from := sampleTable(t)
		to, refusal := from.Alter(sqlparse.Statement("ALTER TABLE t " + change).(*ast.AlterTable).Changes...)
		require.Nil(t, refusal, change)
		cells, found := convertAndCheck(sampleRows()[0].cells, from, to)
		assert.Equal(t, want, cmp.Or(found.must.String(), strings.ReplaceAll(cells.String(), "'", "")), change)
	}
}
