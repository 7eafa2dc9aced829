package oracle_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// These tests have what people write and the generator does not.

// defined gives the last check the definitions of its tables, t's first.
func (s *story) defined(creates ...string) *story {
	view := &s.last().Views[0]
	view.Tables[0].Create = creates[0]
	for _, create := range creates[1:] {
		view.Tables = append(view.Tables, trace.TableView{Name: "other", Create: create})
	}
	return s
}

// outside starts with a table t that the model has no definition of.
func outside(t *testing.T) *story {
	return given(t).exec("c", "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, k INT, KEY i (k))", ok).shows(indexed).update(trace.Update{})
}

func TestATableOutsideTheSubsetKeepsItsIndexes(t *testing.T) {
	losing := func(job string) *story {
		return outside(t).submit("j", job).reaches("j", script.WriteOnly).shows(plain).reaches("j", script.Done)
	}
	losing("CREATE INDEX i ON t (k)").gives("index-vanished: index is gone after add-index")
	losing("CREATE INDEX IF NOT EXISTS i ON t (k)").gives("index-vanished: index is gone after add-index")
	losing("DROP INDEX i ON t").passes()
	losing("ALTER TABLE t DROP COLUMN k").passes()
	losing("DROP INDEX IF EXISTS i ON t").passes()
	outside(t).exec("c", "DROP INDEX IF EXISTS i ON t", ok).shows(plain).update(trace.Update{}).passes()
}

func TestAFailedJobLeavesNoTraceOutsideTheSubset(t *testing.T) {
	s := outside(t).submit("j", "CREATE INDEX x ON t (k)").shows(indexed)
	s.catalog.Tables[0].Unfinished = []string{"index x"}
	s.reaches("j", script.WriteOnly).passes()
	s.fails("j", trace.Cancelled).gives("wrong-schema: unfinished index left after failed add-index")
}

func TestAnUnknownErrorCountsOnlyOnAKnownTable(t *testing.T) {
	outside(t).exec("c", "DELETE FROM a_view", refused(trace.Internal)).passes()
	outside(t).exec("c", "DELETE FROM t", refused(trace.AssertionFailed)).gives("unexpected-error: write gives error 8141")
}

func TestADefinitionThatHidesARuleIsNotTakenUp(t *testing.T) {
	refusing := func(creates ...string) *story {
		return outside(t).scans(rows("1,10")).defined(creates...).exec("c", "DELETE FROM t", refused(1451))
	}
	refusing(indexed).gives("unexpected-error: write gives error 1451")
	refusing(indexed, "CREATE TABLE other (p INT, FOREIGN KEY (p) REFERENCES `db`.`t` (`id`))").passes()
	refusing(indexed + " /* CACHED ON */").passes()
}

func TestRawDDLFromAnyClientChangesTheSchema(t *testing.T) {
	for _, before := range []string{"SET sql_mode = ''", "BEGIN"} {
		given(t, plain).exec("c", before, ok).exec("c", "CREATE INDEX IF NOT EXISTS i ON t (k)", ok).shows(indexed).scans(rows()).passes()
	}
}

func TestRawSQLInATransactionCostsOnlyThatTransaction(t *testing.T) {
	after := func(sql string) *story {
		return given(t, plain, twoRows).exec("c", "BEGIN", ok).exec("c", sql, ok).scans(rows("1,10", "2,20")).exec("c", "COMMIT", ok).scans(rows("2,20"))
	}
	after("SELECT SUM(k) FROM t").gives("wrong-rows: table lacks rows")
	after("DELETE FROM t LIMIT 1").exec("c", "DELETE FROM t", affected(1)).passes()
	after("DELETE FROM t LIMIT 1").exec("c", "DELETE FROM t", affected(2)).gives("wrong-rows: write affects too many rows")
	given(t, plain, twoRows).exec("c", "BEGIN", ok).exec("c", "SAVEPOINT s", ok).exec("c", "DELETE FROM t", affected(2)).
		exec("c", "ROLLBACK TO s", ok).exec("c", "COMMIT", ok).scans(rows("1,10", "2,20")).passes()
}

func TestATemporaryTableHidesAnother(t *testing.T) {
	given(t, plain, twoRows).exec("c", "CREATE TEMPORARY TABLE t (id INT, k INT)", ok).scans(rows("1,10", "2,20")).defined(plain).
		exec("c", twoRows, affected(2)).passes()
}

func TestUnnamedIndexes(t *testing.T) {
	const with = "CREATE TABLE t (id INT PRIMARY KEY, k INT, KEY "
	replaced := func(name string) *story {
		return given(t, with+"(k))").submit("j", "ALTER TABLE t DROP INDEX k, ADD INDEX (k, id)").shows(with+name+" (k, id))").reaches("j", script.Done)
	}
	replaced("k").passes()
	replaced("k_2").passes()
	replaced("x").gives("index-vanished: index is gone after add-index", "wrong-schema: extra index after add-index")
	given(t, with+"(k), KEY k (id))").shows(with + "k_2 (k), KEY k (id))").scans(rows()).passes()
}

func TestAHintMayAbbreviateAnIndex(t *testing.T) {
	forcing := func(name string) *story {
		return given(t, plain).exec("c", "SELECT * FROM t FORCE INDEX ("+name+")", rows())
	}
	forcing("prim").passes()
	forcing("other").gives("missing-error: read succeeds despite bad name")
}

func TestAVirtualColumnMayOverflowWhenItIsRead(t *testing.T) {
	scanning := func(k string) *story {
		return given(t, "CREATE TABLE t (k BIGINT)", "INSERT INTO t VALUES ("+k+")").submit("j", "ALTER TABLE t ADD g BIGINT AS (k + 1)").
			shows("CREATE TABLE t (k BIGINT, g BIGINT AS (k + 1))").reaches("j", script.Done).scans(refused(trace.Overflow))
	}
	scanning("9223372036854775807").passes()
	scanning("1").gives("unexpected-error: read gives error 1690")
}

func TestAWriteToVeryManyRowsIsLeftUnjudged(t *testing.T) {
	deleting := func(n int) *story {
		values := make([]string, n)
		for i := range values {
			values[i] = strconv.Itoa(i) + ",0"
		}
		return given(t, plain, "INSERT INTO t VALUES ("+strings.Join(values, "),(")+")").scans(rows(values...)).exec("c", "DELETE FROM t", affected(1))
	}
	deleting(100).gives("wrong-rows: write affects too few rows")
	deleting(3000).passes()
}

func TestAnExpectedNumberNeedsNoTrailingZeros(t *testing.T) {
	reading := func(got string) *story {
		want := script.Expectation{Kind: script.ExpectRows, Rows: [][]ast.Literal{{{Kind: ast.DecimalLiteral, Text: "1.5"}, ast.Int(10)}}}
		return given(t).exec("c", "SELECT a(), b()", rows(got)).expect(want)
	}
	reading("1.50,10.00").passes()
	reading("1.55,10").gives("wrong-rows: expected other rows")
	reading("1.5,100").gives("wrong-rows: expected other rows")
}
