package eval_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

// This file puts one question to the evaluator and to a database.

func define(t *testing.T, body string) *schema.Table {
	t.Helper()
	def, refusal := schema.New(sqlparse.Statement("CREATE TABLE t " + body).(*ast.CreateTable))
	require.Nil(t, refusal)
	return def
}

func typeOf(t *testing.T, name string) ast.Type { return define(t, "(c "+name+")").Columns[0].Type }

// fill returns the row that the constants make, and reports whether each fits exactly.
func fill(t *testing.T, def *schema.Table, values string) (row trace.Row, exact bool) {
	t.Helper()
	rows, err := sqlparse.Rows("(" + values + ")")
	require.NoError(t, err)
	exact = true
	for i, l := range rows[0] {
		cell, fit := eval.Store(eval.Of(l), def.Columns[i].Type)
		row, exact = append(row, cell), exact && fit == eval.Exact
	}
	return row, exact
}

func server(t *testing.T, spec string) driver.Driver {
	t.Helper()
	opened, err := open.Target(t.Context(), spec, open.Servers(1))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, opened.Close()) })
	return opaque.Unwrap(opened)
}

func tidb(t *testing.T) driver.Driver {
	t.Helper()
	spec := os.Getenv("DDLFUZZ_TEST_TIDB")
	if spec == "" {
		t.Skip("set DDLFUZZ_TEST_TIDB to a target, such as tidb-bin:PATH")
	}
	return server(t, spec)
}

// run returns the history of a scenario, and the result of each client statement.
func run(t *testing.T, d driver.Driver, text string) (record *trace.Trace, results []trace.Result) {
	t.Helper()
	s, err := scenario.Parse("question", []byte(text))
	require.NoError(t, err)
	record, err = runner.Run(t.Context(), d, opaque.Unwrap(s), false)
	require.NoError(t, err, text)
	for _, step := range record.Steps {
		if step.Op.Verb == script.Exec {
			results = append(results, *step.Result)
		}
	}
	return record, results
}

// conversion puts a value in a column of type to: by an INSERT, or by MODIFY COLUMN if from is a type.
type conversion struct{ from, value, to string }

func (c conversion) evaluate(t *testing.T) (trace.Cell, eval.Fit) {
	t.Helper()
	if c.from == "" {
		rows, err := sqlparse.Rows("(" + c.value + ")")
		require.NoError(t, err)
		return eval.Store(eval.Of(rows[0][0]), typeOf(t, c.to))
	}
	def := define(t, "(c "+c.from+")")
	row, exact := fill(t, def, c.value)
	if !exact {
		return trace.Cell{}, eval.Unsure
	}
	return eval.Store(def.Row(row)("c"), typeOf(t, c.to))
}

// confirm holds a database to what the evaluator says. It reports false if that is nothing.
func (c conversion) confirm(t *testing.T, d driver.Driver) bool {
	t.Helper()
	want, fit := c.evaluate(t)
	if fit == eval.Unsure {
		return false
	}
	text := fmt.Sprintf("setup CREATE TABLE t (c %s)\nexec c1 INSERT INTO t VALUES (%s)\n", c.to, c.value)
	if c.from != "" {
		text = fmt.Sprintf("setup CREATE TABLE t (c %s)\nexec c1 INSERT INTO t VALUES (%s)\n", c.from, c.value) +
			fmt.Sprintf("submit j1 ALTER TABLE t MODIFY COLUMN c %s\nadvance j1 done\n", c.to)
	}
	record, results := run(t, d, text+"exec c1 SELECT c FROM t\n")
	refusal := results[0].Err
	if c.from != "" {
		require.Nil(t, refusal, c)
		job, _ := model.Ending(record, "j1")
		refusal = job.Err
	}
	switch {
	case fit == eval.Refused:
		assert.NotNil(t, refusal, "%v gives %v", c, results[1].Rows)
	case refusal != nil:
		assert.Equal(t, eval.Rounded, fit, "%v gives %v", c, refusal)
	default:
		assert.Equal(t, []trace.Row{{want}}, results[1].Rows, c)
	}
	return true
}

// conditions are WHERE clauses on a table of one row.
type conditions struct {
	columns, values string
	list            []string
}

// evaluate returns true, false, NULL or unknown for each condition.
func (c conditions) evaluate(t *testing.T) (answers []string) {
	t.Helper()
	def := define(t, "("+c.columns+")")
	row, exact := fill(t, def, c.values)
	require.True(t, exact, c)
	for _, where := range c.list {
		e := schema.ParseExpr(where)
		require.NotNil(t, e, where)
		switch match, known := def.Row(row).Matches(e); {
		case !known:
			answers = append(answers, "unknown")
		case def.Row(row).Eval(e) == eval.Value{}:
			answers = append(answers, "NULL")
		default:
			answers = append(answers, fmt.Sprint(match))
		}
	}
	return answers
}

// confirm holds a database to each answer that the evaluator knows, and returns their number.
func (c conditions) confirm(t *testing.T, d driver.Driver) int {
	t.Helper()
	text := fmt.Sprintf("setup CREATE TABLE t (%s)\nsetup INSERT INTO t VALUES (%s)\n", c.columns, c.values)
	var known []int
	answers := c.evaluate(t)
	for i, where := range c.list {
		if answers[i] != "unknown" {
			known = append(known, i)
			text += fmt.Sprintf("exec c1 SELECT * FROM t WHERE %s\nexec c1 SELECT * FROM t WHERE (%[1]s) IS NULL\n", where)
		}
	}
	_, results := run(t, d, text)
	for n, i := range known {
		holds, null := results[2*n], results[2*n+1]
		got := fmt.Sprint(len(holds.Rows) > 0)
		if len(null.Rows) > 0 {
			got = "NULL"
		}
		if assert.Nil(t, holds.Err, c.list[i]) && assert.Nil(t, null.Err, c.list[i]) {
			assert.Equal(t, answers[i], got, "%s, for (%s) in (%s)", c.list[i], c.values, c.columns)
		}
	}
	return len(known)
}
