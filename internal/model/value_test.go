package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func define(t *testing.T, body string) *schema.Table {
	t.Helper()
	def, refusal := schema.New(sqlparse.Statement("CREATE TABLE t " + body).(*ast.CreateTable))
	require.Nil(t, refusal)
	return def
}

func TestStore(t *testing.T) {
	bad, rounded := trouble{must: badValue}, trouble{may: badValue}
	for _, c := range []struct {
		typ   string
		value ast.Literal
		want  string
		trouble
	}{
		{"TINYINT", ast.Int(-128), "-128", trouble{}},
		{"TINYINT", ast.Int(128), "", bad},
		{"TINYINT UNSIGNED", ast.Int(255), "255", trouble{}},
		{"BIGINT UNSIGNED", ast.Int(-1), "", bad},
		{"INT", ast.Dec("-2.5"), "-3", rounded},
		{"INT", ast.Str("12"), "12", trouble{}},
		{"INT", ast.Str("ab"), "", bad},
		{"INT", ast.Str("1e2"), "", beyondModel},
		{"DECIMAL(4,2)", ast.Int(7), "7.00", trouble{}},
		{"DECIMAL(4,2)", ast.Dec("99.995"), "", bad},
		{"VARCHAR(2)", ast.Str("äö"), "äö", trouble{}},
		{"VARCHAR(2)", ast.Int(100), "", bad},
		{"CHAR(2)", ast.Str("a  "), "a", trouble{}},
		{"DATETIME", ast.Str("2024-02-29"), "2024-02-29 00:00:00", trouble{}},
		{"DATETIME", ast.Str("2023-02-29"), "", beyondModel},
		{"JSON", ast.Str("[2,1]"), "[2, 1]", trouble{}},
		{"JSON", ast.Str(`{"a": 1}`), "", beyondModel},
	} {
		cell, got := store(ofLiteral(c.value), define(t, "(c "+c.typ+")").Columns[0].Type)
		if assert.Equal(t, c.trouble, got, "%s into %s", c.value, c.typ) && c.want != "" {
			assert.Equal(t, c.want, cell.Text, "%s into %s", c.value, c.typ)
		}
	}
}

func TestWhere(t *testing.T) {
	in := scope{
		def: define(t, "(n INT, z INT, s VARCHAR(5), ci VARCHAR(5) COLLATE utf8mb4_general_ci, d DECIMAL(4,1), j JSON)"),
		row: trace.Row{{Text: "3"}, {Null: true}, {Text: "Ab"}, {Text: "Ab"}, {Text: "1.5"}, {Text: "[1, 2]"}},
	}
	for where, want := range map[string]value{
		"n * 2 - 1 = 5":      truth(true),
		"z = 1":              {},
		"z = 1 OR n = 3":     truth(true),
		"z = 1 AND n = 4":    truth(false),
		"n IN (1, NULL)":     {},
		"s = 'ab'":           truth(false),
		"s = 'Ab '":          truth(true),
		"ci = 'aB'":          truth(true),
		"LOWER(s) = 'ab'":    truth(true),
		"d + 1 > 2.49":       truth(true),
		"2 MEMBER OF (j)":    truth(true),
		"s = 0":              unknowable,
		"s = ci":             unknowable,
		"n = 3 OR s + 1 = 1": unknowable,
	} {
		assert.Equal(t, want, in.eval(sqlparse.Statement("DELETE FROM t WHERE "+where).(*ast.Delete).Where), where)
	}
}

func TestLocate(t *testing.T) {
	cells := []trace.Cell{{Null: true}, {Text: "-4"}, {Text: "5"}, {Text: "9"}}
	for by, want := range map[string][]int{
		"HASH (c) PARTITIONS 3": {0, 1, 2, 0},
		"RANGE (c) (PARTITION a VALUES LESS THAN (5), PARTITION b VALUES LESS THAN (9))": {0, 0, 1, -1},
		"LIST (c) (PARTITION a VALUES IN (9), PARTITION b VALUES IN (NULL, 5))":          {1, -1, 1, 0},
	} {
		def := define(t, "(c INT) PARTITION BY "+by)
		for i, cell := range cells {
			got, sure := locate(def, trace.Row{cell})
			assert.True(t, sure)
			assert.Equal(t, want[i], got, "%s by %s", cell, by)
		}
	}
}
