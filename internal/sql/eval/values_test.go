package eval_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

const ci = " COLLATE utf8mb4_general_ci"

// The outcomes of a conversion besides a cell. A cell that may also be refused starts with "~".
const refused, unsure = "refused", "unsure"

func conversions() map[conversion]string {
	return map[conversion]string{
		{"", "-128", "TINYINT"}:                     "-128",
		{"", "128", "TINYINT"}:                      refused,
		{"", "255", "TINYINT UNSIGNED"}:             "255",
		{"", "32768", "SMALLINT"}:                   refused,
		{"", "4294967295", "INT UNSIGNED"}:          "4294967295",
		{"", "-9223372036854775808", "BIGINT"}:      "-9223372036854775808",
		{"", "-1", "BIGINT UNSIGNED"}:               refused,
		{"", "9223372036854775808", "BIGINT"}:       unsure,
		{"", "-2.5", "INT"}:                         "~-3",
		{"", "'12'", "INT"}:                         "12",
		{"", "'ab'", "INT"}:                         refused,
		{"", "'1e2'", "INT"}:                        unsure,
		{"", "7", "DECIMAL(4,2)"}:                   "7.00",
		{"", "1.005", "DECIMAL(4,2)"}:               "~1.01",
		{"", "99.995", "DECIMAL(4,2)"}:              refused,
		{"", "'äö'", "VARCHAR(2)"}:                  "äö",
		{"", "100", "VARCHAR(2)"}:                   refused,
		{"", "1.50", "VARCHAR(4)"}:                  "1.50",
		{"", "'a  '", "CHAR(2)"}:                    "a",
		{"", "'a '", "VARCHAR(2)"}:                  "a ",
		{"", "'a  '", "VARCHAR(2)"}:                 unsure,
		{"", "'2024-02-29'", "DATETIME"}:            "2024-02-29 00:00:00",
		{"", "'2023-02-29'", "DATETIME"}:            unsure,
		{"", "'[2,1]'", "JSON"}:                     "[2, 1]",
		{"", "'[]'", "JSON"}:                        "[]",
		{"", `'{"a": 1}'`, "JSON"}:                  unsure,
		{"INT", "200", "TINYINT"}:                   refused,
		{"INT", "-1", "INT UNSIGNED"}:               refused,
		{"INT", "5", "DECIMAL(8,2)"}:                "5.00",
		{"INT", "-12", "VARCHAR(3)"}:                "-12",
		{"INT", "1234", "CHAR(3)"}:                  refused,
		{"DECIMAL(8,2)", "2.50", "INT"}:             "~3",
		{"DECIMAL(8,2)", "2.25", "DECIMAL(8,1)"}:    "~2.3",
		{"DECIMAL(8,2)", "2", "VARCHAR(20)"}:        "2.00",
		{"VARCHAR(5)", "'101'", "SMALLINT"}:         "101",
		{"VARCHAR(5)", "'ab'", "INT"}:               refused,
		{"VARCHAR(5)", "'abc'", "VARCHAR(2)"}:       refused,
		{"VARCHAR(20)", "'2024-01-02'", "DATETIME"}: "2024-01-02 00:00:00",
		{"DATETIME", "'2024-01-02'", "VARCHAR(20)"}: "2024-01-02 00:00:00",
		{"DATETIME", "'2024-01-02'", "BIGINT"}:      unsure,
		{"JSON", "'[1,2]'", "VARCHAR(20)"}:          "[1, 2]",

		{"", "'2024-02-29'", "DATE"}:                     "2024-02-29",
		{"", "'2024-02-29 23:59:59'", "DATE"}:            "2024-02-29",
		{"", "'2023-02-29'", "DATE"}:                     unsure,
		{"", "'0000-00-00'", "DATE"}:                     unsure,
		{"", "20240229", "DATE"}:                         "2024-02-29",
		{"", "240229", "DATE"}:                           unsure,
		{"", "-1000101", "DATE"}:                         unsure,
		{"DATE", "'9999-12-31'", "DATETIME"}:             "9999-12-31 00:00:00",
		{"DATE", "'1000-01-01'", "CHAR(10)"}:             "1000-01-01",
		{"DATE", "'2024-01-02'", "VARCHAR(9)"}:           refused,
		{"DATE", "'2024-01-02'", "INT"}:                  "20240102",
		{"DATE", "'2024-01-02'", "BIGINT UNSIGNED"}:      "20240102",
		{"DATE", "'2024-01-02'", "SMALLINT"}:             refused,
		{"DATE", "'2024-01-02'", "DECIMAL(10,2)"}:        "20240102.00",
		{"DATE", "'2024-01-02'", "DECIMAL(8,2)"}:         refused,
		{"DATE", "'2024-01-02'", "JSON"}:                 unsure,
		{"DATETIME", "'2024-01-02'", "DATE"}:             "2024-01-02",
		{"DATETIME", "'2024-01-02 23:59:59'", "DATE"}:    "2024-01-02",
		{"VARCHAR(20)", "'2024-01-02'", "DATE"}:          "2024-01-02",
		{"VARCHAR(20)", "'2024-01-02 13:00:00'", "DATE"}: "2024-01-02",
		{"VARCHAR(20)", "'ab'", "DATE"}:                  unsure,
		{"INT", "20240102", "DATE"}:                      "2024-01-02",
		{"INT", "20241302", "DATE"}:                      unsure,
		{"DECIMAL(10,2)", "20240102", "DATE"}:            unsure,
	}
}

func comparisons() (conditions, []string) {
	answers := map[string]string{
		"n * 2 - 1 = 5":               "true",
		"z = 1":                       "NULL",
		"z = 1 OR n = 3":              "true",
		"z = 1 AND n = 4":             "false",
		"n IN (1, NULL)":              "NULL",
		"n = '3'":                     "true",
		"ABS(1 - n) = 2":              "true",
		"s = 'ab'":                    "false",
		"s = 'Ab '":                   "true",
		"s < 'a'":                     "true",
		"ci = 'aB'":                   "true",
		"ci < 'a'":                    "false",
		"LOWER(s) = 'ab'":             "true",
		"d + 1 > 2.49":                "true",
		"dt = '2024-01-02'":           "false",
		"dt > '2024-01-02'":           "true",
		"dt = '2024-01-02 03:00:00'":  "true",
		"day = '2024-01-02'":          "true",
		"day = '2024-01-02 00:00:00'": "true",
		"day = '2024-01-02 03:00:00'": "false",
		"day IN ('2024-01-02 03:00:00', '2024-01-03')": "false",
		"day < dt":           "true",
		"day + 1 = 20240103": "unknown",
		"2 MEMBER OF (j)":    "true",
		"3 MEMBER OF (j)":    "false",
		"s = 0":              "unknown",
		"s = ci":             "unknown",
		"dt = 20240102":      "unknown",
		"n = 3 OR s + 1 = 1": "unknown",
	}
	c := conditions{
		columns: "n INT, z INT, s VARCHAR(5), ci VARCHAR(5)" + ci + ", d DECIMAL(4,1), dt DATETIME, day DATE, j JSON",
		values:  "3, NULL, 'Ab', 'Ab', 1.5, '2024-01-02 03:00:00', '2024-01-02', '[1, 2]'",
		list:    slices.Sorted(maps.Keys(answers)),
	}
	var want []string
	for _, where := range c.list {
		want = append(want, answers[where])
	}
	return c, want
}

func TestConversions(t *testing.T) {
	for c, want := range conversions() {
		cell, fit := c.evaluate(t)
		assert.Equal(t, want, [...]string{eval.Exact: cell.Text, eval.Rounded: "~" + cell.Text, eval.Refused: refused, eval.Unsure: unsure}[fit], c)
	}
}

func TestComparisons(t *testing.T) {
	c, want := comparisons()
	for i, got := range c.evaluate(t) {
		assert.Equal(t, want[i], got, c.list[i])
	}
}

func TestTiDBAgrees(t *testing.T) {
	d := tidb(t)
	for c, want := range conversions() {
		assert.Equal(t, want != unsure, c.confirm(t, d), c)
	}
	c, _ := comparisons()
	assert.Positive(t, c.confirm(t, d))
}

func TestEachTypeHoldsItsOwnValuesInOrder(t *testing.T) {
	for _, kind := range ast.TypeKinds() {
		use := kind.Info().Use
		typ := ast.Type{Kind: kind, Length: use.Length, Scale: use.Scale}.Under(ast.Bin)
		if kind.IsString() {
			typ.Length = 3
		}
		held := func(l ast.Literal) eval.Value {
			cell, fit := eval.Store(eval.Of(l), typ)
			assert.Equal(t, eval.Exact, fit, "%s in %s", l, typ)
			assert.Equal(t, kind.Family(), eval.MeantFor(l), l)
			assert.Equal(t, l, eval.Read(cell, typ).Literal())
			return eval.Read(cell, typ)
		}
		for _, edge := range use.Edges {
			held(edge)
		}
		for n := 1; n < eval.LastOrdinal; n++ {
			order, known := eval.Compare(held(eval.Nth(typ, n)), held(eval.Nth(typ, n+1)))
			assert.True(t, known && order < 0 || kind.Info().Large, "value %d of %s", n, typ)
		}
	}
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		table, a, b string
		same, known bool
	}{
		{"(a INT, b INT, KEY (a, b))", "1, 2", "1, 2", true, true},
		{"(a INT, b INT, KEY (a, b))", "1, 2", "1, 3", false, true},
		{"(a INT, b INT, KEY (a, b))", "1, NULL", "1, NULL", false, true},
		{"(a INT, KEY ((ABS(a))))", "-1", "1", true, true},
		{"(s VARCHAR(5), KEY (s))", "'a'", "'A'", false, true},
		{"(s VARCHAR(5), KEY (s(1)))", "'äb'", "'äc'", true, true},
		{"(s VARCHAR(5)" + ci + ", KEY (s))", "'a '", "'A'", true, true},
		{"(s VARCHAR(5)" + ci + ", KEY (s))", "'ä'", "'a'", true, false},
		{"(j JSON, KEY ((CAST(j AS SIGNED ARRAY))))", "'[1, 2]'", "'[2, 2]'", true, true},
		{"(j JSON, KEY ((CAST(j AS SIGNED ARRAY))))", "'[]'", "'[]'", false, true},
	} {
		def := define(t, c.table)
		a, _ := fill(t, def, c.a)
		b, _ := fill(t, def, c.b)
		parts := def.Indexes[0].Parts
		same, known := def.Row(a).Collides(def.Row(b), parts)
		assert.Equal(t, []bool{c.same, c.known}, []bool{same, known}, c)
		keysA, known := def.Row(a).Keys(parts...)
		keysB, _ := def.Row(b).Keys(parts...)
		assert.Equal(t, c.known, known, c)
		assert.Equal(t, c.same && c.known, slices.ContainsFunc(keysA, func(k string) bool { return slices.Contains(keysB, k) }), c)
	}
}

func TestPartition(t *testing.T) {
	cells := []trace.Cell{{Null: true}, {Text: "-4"}, {Text: "5"}, {Text: "9"}}
	for by, want := range map[string][]int{
		"HASH (c) PARTITIONS 3": {0, 1, 2, 0},
		"RANGE (c) (PARTITION a VALUES LESS THAN (5), PARTITION b VALUES LESS THAN (9))": {0, 0, 1, -1},
		"LIST (c) (PARTITION a VALUES IN (9), PARTITION b VALUES IN (NULL, 5))":          {1, -1, 1, 0},
	} {
		def := define(t, "(c INT) PARTITION BY "+by)
		for i, cell := range cells {
			got, known := def.Row(trace.Row{cell}).Partition(def.Partitioning)
			assert.True(t, known)
			assert.Equal(t, want[i], got, "%s by %s", cell, by)
		}
	}
}

func TestADateBoundHasNoTimeOfDay(t *testing.T) {
	for by, want := range map[string]int{
		"RANGE COLUMNS (c) (PARTITION a VALUES LESS THAN ('2024-01-05 03:00:00'))": -1,
		"LIST COLUMNS (c) (PARTITION a VALUES IN ('2024-01-05 03:00:00'))":         0,
	} {
		def := define(t, "(c DATE) PARTITION BY "+by)
		got, known := def.Row(trace.Row{{Text: "2024-01-05"}}).Partition(def.Partitioning)
		assert.True(t, known)
		assert.Equal(t, want, got, by)
	}
}
