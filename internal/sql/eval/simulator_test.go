package eval_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// The simulator has an evaluator of its own. Wherever this one has an answer, the two must agree.

type random struct{ *rand.Rand }

func (r random) pick(items ...string) string { return items[r.IntN(len(items))] }

func (r random) columnType() string {
	return r.pick("TINYINT", "TINYINT UNSIGNED", "SMALLINT", "INT", "INT UNSIGNED", "BIGINT", "DECIMAL(4,1)", "DECIMAL(8,2)",
		"CHAR(3)", "VARCHAR(3)", "VARCHAR(20)", "VARCHAR(20)"+ci, "DATETIME")
}

func (r random) constant() string {
	// Numbers crowd round the ends of the small types.
	n := []int{0, 0, 0, 127, -128, 255, 1000, 32767}[r.IntN(8)] + r.IntN(5) - 2
	return r.pick(
		fmt.Sprint(n), fmt.Sprint(n), fmt.Sprintf("'%d'", n), fmt.Sprintf("%d.%s", n, r.pick("0", "5", "25", "95", "499")), "NULL",
		"'"+r.pick("a", "A", "ab", "Ab", "b", "abcd", "ä", "")+r.pick("", "", " ")+"'",
		fmt.Sprintf("'2024-02-%d%s'", 28+r.IntN(2), r.pick("", " 00:00:00", " 23:59:59")),
	)
}

// valueFor returns a constant that a column of that type holds exactly.
func (r random) valueFor(t *testing.T, columnType string) string {
	for {
		c := conversion{value: r.constant(), to: columnType}
		if _, fit := c.evaluate(t); fit == eval.Exact && (c.value != "NULL" || r.IntN(4) == 0) {
			return c.value
		}
	}
}

func (r random) operand(depth int) string {
	switch n := r.IntN(8); {
	case depth == 0 || n < 5:
		return r.pick("a", "b", "c", r.constant())
	case n == 5:
		return r.pick("ABS", "LOWER", "UPPER") + "(" + r.operand(depth-1) + ")"
	}
	return "(" + r.operand(depth-1) + r.pick(" + ", " - ", " * ") + r.operand(0) + ")"
}

func (r random) condition(depth int) string {
	switch n := r.IntN(8); {
	case depth > 0 && n < 2:
		return "(" + r.condition(depth-1) + r.pick(" AND ", " OR ") + r.condition(depth-1) + ")"
	case n == 2:
		return r.operand(1) + r.pick(" IS NULL", " IS NOT NULL")
	case n == 3:
		return r.operand(1) + " IN (" + r.constant() + ", " + r.constant() + ")"
	}
	return r.operand(1) + r.pick(" = ", " <> ", " < ", " <= ", " > ", " >= ") + r.operand(1)
}

func rounds(full int) int {
	if testing.Short() {
		return full / 10
	}
	return full
}

func TestTheSimulatorConvertsAlike(t *testing.T) {
	sim, r, confirmed := server(t, "sim"), random{rand.New(rand.NewPCG(1, 0))}, 0
	for n := range rounds(1500) {
		c := conversion{value: r.constant(), to: r.columnType()}
		if n%2 == 0 {
			c.from = r.columnType()
			c.value = r.valueFor(t, c.from)
			if slices.Contains(typeOf(t, c.to).Kind.Info().NotFrom, typeOf(t, c.from).Kind) {
				continue
			}
		}
		if c.confirm(t, sim) {
			confirmed++
		}
	}
	assert.Greater(t, confirmed, rounds(1500)/2)
}

func TestTheSimulatorComparesAlike(t *testing.T) {
	const perRow = 20
	sim, r, confirmed := server(t, "sim"), random{rand.New(rand.NewPCG(2, 0))}, 0
	for range rounds(150) {
		var columns, values, list []string
		for _, name := range []string{"a", "b", "c"} {
			columnType := r.columnType()
			columns, values = append(columns, name+" "+columnType), append(values, r.valueFor(t, columnType))
		}
		for range perRow {
			list = append(list, r.condition(2))
		}
		confirmed += conditions{strings.Join(columns, ", "), strings.Join(values, ", "), list}.confirm(t, sim)
	}
	assert.Greater(t, confirmed, rounds(150)*perRow/4)
}
