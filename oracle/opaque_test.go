package oracle_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// These tests have what the row model knows only in part.

const (
	falseDuplicate = "unexpected-error: write gives error 1062"
	stamped        = "CREATE TABLE t (id INT PRIMARY KEY, k INT NOT NULL, at TIMESTAMP NULL)"
	counted        = "CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, k INT)"
)

func TestTheColumnsBesideAnOpaqueOneAreJudged(t *testing.T) {
	filled := func() *story { return given(t, stamped, "INSERT INTO t VALUES (1, 10, NOW()), (2, 20, '2024-01-01')") }
	filled().scans(rows("1,10,x", "2,20,y")).passes()
	filled().scans(rows("1,10,x", "2,20,NULL")).gives("wrong-rows: table has other values")
	filled().scans(rows("1,11,x", "2,20,y")).gives("wrong-rows: table has other values")
	filled().scans(rows("1,10,x", "2,20,y")).scans(rows("1,10,x", "2,20,z")).gives("wrong-rows: table has other values")
	filled().scans(rows("1,10,x", "2,20,y")).exec("c", "SELECT at FROM t WHERE id = 1", rows("in another zone")).passes()
	filled().exec("c", "INSERT INTO t (id, k) VALUES (3, NULL)", affected(1)).gives("missing-error: write succeeds despite null value")
	filled().exec("c", "INSERT INTO t VALUES (3, 30, NOW())", refused(trace.DuplicateKey)).gives(falseDuplicate)
	filled().exec("c", "INSERT INTO t VALUES (3, 30, 'never')", refused(trace.BadValue)).passes()
	blaming := func(column string) *story {
		return filled().exec("c", "INSERT INTO t VALUES (3, 30, 'never')", trace.Result{Err: &trace.Error{Code: trace.Truncated, Message: "Data truncated for column '" + column + "'"}})
	}
	blaming("at").passes()
	blaming("k").gives("unexpected-error: write gives error 1265")
	filled().exec("c", "INSERT IGNORE INTO t VALUES (3, 30, 'never')", affected(0)).gives("wrong-rows: write affects too few rows")
	filled().submit("j", "ALTER TABLE t MODIFY k TINYINT NOT NULL").shows("CREATE TABLE t (id INT PRIMARY KEY, k INT, at TIMESTAMP NULL)").
		do(script.Cancel, "j").fails("j", trace.Cancelled).gives("wrong-schema: nullability differs after failed modify-column")

	s := filled().scans(rows("1,10,x", "2,21,y"))
	assert.Equal(t, []string{"(2, 20, '?')"}, s.judge()[0].Want.Only)
	report := model.Follow(&filled().scans(rows("1,10,x", "2,20,y")).record)
	assert.True(t, report.Followed("t"))
	assert.False(t, report.Exact())
}

func TestAnOpaqueValueMayOrMayNotChangeOrMatch(t *testing.T) {
	after := func(sql string, n int64) *story {
		return given(t, stamped, "INSERT INTO t VALUES (1, 10, '2024-01-01'), (2, 20, NULL)").exec("c", sql, affected(n))
	}
	after("UPDATE t SET at = '2024-01-01'", 1).passes()
	after("UPDATE t SET at = '2024-01-01'", 2).passes()
	after("UPDATE t SET at = '2024-01-01'", 0).gives("wrong-rows: write affects too few rows")
	after("DELETE FROM t WHERE at < NOW() AND id = 1", 1).scans(rows("2,20,NULL")).passes()
	after("DELETE FROM t WHERE at < NOW() AND id = 1", 0).scans(rows("2,20,NULL")).gives("wrong-rows: table lacks rows")
	after("DELETE FROM t WHERE at < NOW() AND id = 1", 2).gives("wrong-rows: write affects too many rows")
}

func TestAnOpaqueKeyExcusesOnlyItsOwnDuplicates(t *testing.T) {
	blaming := func(key string) *story {
		return given(t, "CREATE TABLE t (id INT PRIMARY KEY, mail VARCHAR(9) COLLATE utf8mb4_unicode_ci, UNIQUE KEY u (mail))", "INSERT INTO t VALUES (1, 'ss')").
			exec("c", "INSERT INTO t VALUES (2, 'ß')", trace.Result{Err: &trace.Error{Code: trace.DuplicateKey, Message: "Duplicate entry 'x' for key '" + key + "'"}})
	}
	blaming("t.u").passes()
	blaming("t.PRIMARY").gives(falseDuplicate)
}

func TestAnErrorWithNoCodeNeedsACause(t *testing.T) {
	giving := func(sql, message string) *story {
		return given(t, "CREATE TABLE t (k INT, s VARCHAR(9), b BIT(3))", "INSERT INTO t (b) VALUES (1)").exec("c", sql, trace.Result{Err: &trace.Error{Code: trace.Internal, Message: message}})
	}
	giving("DELETE FROM t WHERE 3 MEMBER OF (s)", "Invalid JSON text: x").passes()
	giving("DELETE FROM t WHERE k = 3", "Invalid JSON text: x").gives("unexpected-error: write gives error 1105 (invalid json text)")
	giving("DELETE FROM t WHERE k = '2021-01-11'", "Data truncated for column '%s' at row %d").passes()
	giving("DELETE FROM t WHERE k = 3", "Data truncated for column '%s' at row %d").gives("unexpected-error: write gives error 1105 (data truncated for)")
	giving("UPDATE t SET k = b", "cannot convert datum").passes()
	giving("UPDATE t SET b = 1", "cannot convert datum").gives("unexpected-error: write gives error 1105 (cannot convert datum)")
	giving("DELETE FROM t LIMIT 1", "interface conversion: x is y").gives("unexpected-error: write gives error 1105 (interface conversion is)")
}

func TestOnUpdateChangesItsColumnOnlyWithTheRow(t *testing.T) {
	after := func(k string, n int64) *story {
		return given(t, "CREATE TABLE t (k INT, at DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP)", "INSERT INTO t (k) VALUES (1)").
			scans(rows("1,then")).exec("c", "UPDATE t SET k = "+k, affected(n)).scans(rows(k + ",now"))
	}
	after("2", 1).passes()
	after("1", 0).gives("wrong-rows: table has other values")
}

func TestACounterGivesANewKey(t *testing.T) {
	filled := func() *story { return given(t, counted, "INSERT INTO t (k) VALUES (10), (10)") }
	filled().exec("c", "INSERT INTO t (k) VALUES (30)", refused(trace.DuplicateKey)).gives(falseDuplicate)
	filled().exec("c", "INSERT INTO t VALUES (2, 30)", refused(trace.DuplicateKey)).passes()
	filled().exec("c", "UPDATE t SET k = 0", refused(trace.DuplicateKey)).gives(falseDuplicate)
	filled().exec("c", "INSERT INTO t VALUES (9223372036854775807, 0)", affected(1)).exec("c", "INSERT INTO t (k) VALUES (30)", refused(trace.DuplicateKey)).passes()
	filled().submit("j", "CREATE INDEX i ON t (k)").reaches("j", script.Backfill).fails("j", trace.DuplicateKey).gives("unexpected-error: add-index gives error 1062")
	learnt := func() *story {
		return filled().scans(rows("1,10", "2,10")).exec("c", "INSERT INTO t VALUES (0, 30)", affected(1))
	}
	learnt().exec("c", "DELETE FROM t WHERE id = 2", affected(1)).scans(rows("1,10", "7,30")).passes()
	learnt().exec("c", "DELETE FROM t WHERE id = 2", affected(0)).gives("wrong-rows: write affects too few rows")
	learnt().exec("c", "INSERT INTO t VALUES (2, 0)", affected(1)).gives("missing-error: write succeeds despite duplicate key")
}

func TestManyOpaqueRowsArePairedWithTheirValues(t *testing.T) {
	s, want := given(t, counted), []string{}
	for i := range 300 {
		k := strconv.Itoa(i % 7)
		s.exec("c", "INSERT INTO t (k) VALUES ("+k+")", affected(1))
		want = append(want, strconv.Itoa(i+1)+","+k)
	}
	s.scans(rows(want...)).passes()
	s.scans(rows(append(want[1:], "301,0")...)).gives("wrong-rows: table has other values")
}

func TestAConstraintExcusesOnlyWhatItCanRefuse(t *testing.T) {
	checked := func(sql string, result trace.Result) *story {
		return given(t, "CREATE TABLE t (id INT PRIMARY KEY, k INT, CHECK (k > 0))").exec("c", sql, result)
	}
	checked("INSERT INTO t VALUES (1, 0)", refused(3819)).passes()
	checked("INSERT IGNORE INTO t VALUES (1, 0)", affected(0)).passes()
	checked("INSERT INTO t VALUES (1, NULL)", refused(3819)).gives("unexpected-error: write gives error 3819")
	checked("INSERT IGNORE INTO t VALUES (1, 1)", affected(0)).gives("wrong-rows: write affects too few rows")

	partial := func(values string, result trace.Result) *story {
		return given(t, "CREATE TABLE t (id INT, k INT, UNIQUE KEY u (k) WHERE id > 1)", "INSERT INTO t VALUES (1, 10), (2, 20)").
			exec("c", "INSERT INTO t VALUES "+values, result)
	}
	partial("(3, 10)", affected(1)).passes()
	partial("(3, 10)", refused(trace.DuplicateKey)).gives(falseDuplicate)
	partial("(3, 20)", affected(1)).gives("missing-error: write succeeds despite duplicate key")
}

func TestAForeignKeyCostsOnlyTheRowsThatItCanChange(t *testing.T) {
	family := func(action, sql string, result trace.Result) *story {
		return given(t, "CREATE TABLE p (id INT PRIMARY KEY, v INT)", "CREATE TABLE t (id INT PRIMARY KEY, k INT, KEY (k), FOREIGN KEY (k) REFERENCES p (id) "+action+")",
			"INSERT INTO p VALUES (10, 0), (20, 0)", twoRows).exec("c", sql, result)
	}
	const cascade = "ON DELETE CASCADE"
	family(cascade, "DELETE FROM p WHERE id = 10", affected(1)).scans(rows("2,20")).passes()
	family(cascade, "DELETE FROM p LIMIT 1", affected(1)).scans(rows("2,20")).passes()
	family(cascade, "DELETE FROM p WHERE id = 10", affected(1)).exec("c", "SELECT id FROM p", rows()).gives("wrong-rows: read lacks rows")
	family(cascade, "UPDATE p SET v = 1", affected(2)).scans(rows("2,20")).gives("wrong-rows: table lacks rows")
	family("", "DELETE FROM p", refused(1451)).passes()
	family("", "UPDATE p SET v = 1", refused(1451)).gives("unexpected-error: write gives error 1451")
	family("", "INSERT INTO t VALUES (3, 30)", refused(1452)).passes()
	family("", "INSERT INTO t VALUES (3, 20)", refused(trace.DuplicateKey)).gives(falseDuplicate)
}

func TestPartitionsOutsideTheSubsetKeepTheirRows(t *testing.T) {
	const keyed = "CREATE TABLE t (id INT, k INT) PARTITION BY KEY (k) PARTITIONS 2"
	changed := func(job string) *story {
		s := given(t)
		s.shows(keyed).catalog.Tables[0].Partitions = []trace.Partition{{Name: "p0"}, {Name: "p1"}}
		s.add(trace.Step{Op: script.Op{Verb: script.Setup, SQL: given(t, keyed).last().Op.SQL}, Result: &ok}).update(trace.Update{})
		return s.exec("c", twoRows, affected(2)).submit("j", job)
	}
	changed("ALTER TABLE t REMOVE PARTITIONING").shows("CREATE TABLE t (id INT, k INT)").reaches("j", script.Done).
		scans(rows("1,10", "1,10", "2,20")).gives("wrong-rows: table has extra rows")
	changed("ALTER TABLE t TRUNCATE PARTITION p0").reaches("j", script.Done).scans(rows("2,20")).passes()
}

func TestASettingCostsOnlyWhatItCanChange(t *testing.T) {
	for _, sql := range []string{
		"SET GLOBAL tidb_enable_dist_task = OFF", "SET @@global.tidb_mem_quota_query = 1000000, @a = NOW()", "SET sql_mode = ''", "SET time_zone = '+08:00'",
		"SET SESSION tidb_constraint_check_in_place_pessimistic = OFF", "SET foreign_key_checks = 0", "SET NAMES utf8mb4", "SET autocommit = 0",
		"ANALYZE TABLE t", "SHOW TABLES", "SELECT SUM(k) FROM t", "SAVEPOINT s", "CREATE TABLE other LIKE elsewhere", "DELETE FROM other LIMIT 1",
	} {
		given(t, plain, twoRows).exec("c", sql, ok).exec("c", "COMMIT", ok).exec("c", "SELECT COUNT(*) FROM t", rows("2")).
			exec("c", "INSERT INTO t VALUES (3, 30)", refused(trace.DuplicateKey)).gives(falseDuplicate)
	}
	given(t, plain, twoRows).exec("c", "SET sql_select_limit = 1", ok).exec("c", "SELECT * FROM t", rows("1,10")).passes()
}

func TestAModeThatIsNotStrictMayReplaceABadValue(t *testing.T) {
	const wide, narrow = "CREATE TABLE t (id INT PRIMARY KEY, k INT)", "CREATE TABLE t (id INT PRIMARY KEY, k TINYINT)"
	writing := func(client, mode string) *story {
		return given(t, narrow).exec("c", "SET sql_mode = '"+mode+"'", ok).exec(client, "INSERT INTO t VALUES (1, 300)", affected(1)).scans(rows("1,127"))
	}
	writing("c", "").passes()
	writing("c", "STRICT_ALL_TABLES").gives("missing-error: write succeeds despite bad value")
	writing("other", "").gives("missing-error: write succeeds despite bad value")
	narrowing := func(variables string) *story {
		return given(t, wide, "INSERT INTO t VALUES (1, 300), (2, 20)").submit("j", "SET STATEMENT "+variables+" FOR ALTER TABLE t MODIFY k TINYINT").
			shows(narrow).reaches("j", script.Done)
	}
	narrowing("sql_mode = ''").scans(rows("1,127", "2,20")).passes()
	narrowing("sql_mode = ''").scans(rows("1,127", "2,0")).gives("wrong-rows: table has other values")
	narrowing("time_zone = 'UTC'").gives("missing-error: modify-column succeeds despite bad value")
}

func TestTransactionsUnderOtherSettings(t *testing.T) {
	lazy := func() *story {
		return given(t, plain, twoRows).exec("c", "SET tidb_constraint_check_in_place_pessimistic = OFF", ok).exec("c", "BEGIN", ok)
	}
	lazy().exec("c", "INSERT INTO t VALUES (1, 0)", affected(1)).exec("c", "COMMIT", refused(trace.DuplicateKey)).passes()
	lazy().exec("c", "DELETE FROM t WHERE id = 2", affected(1)).exec("c", "DELETE FROM t", refused(8147)).exec("c", "COMMIT", ok).scans(rows("1,10", "2,20")).passes()
	lazy().exec("c", "INSERT INTO t VALUES (3, 0)", affected(1)).exec("c", "COMMIT", refused(trace.DuplicateKey)).gives(falseDuplicate)

	manual := func(end string) *story {
		return given(t, plain, twoRows).exec("c", "SET autocommit = 0", ok).exec("c", "DELETE FROM t", affected(2)).scans(rows("1,10", "2,20")).exec("c", end, ok).scans(rows())
	}
	manual("SET autocommit = 1").passes()
	manual("ROLLBACK").gives("wrong-rows: table lacks rows")

	given(t, plain, twoRows).exec("c", "BEGIN", ok).exec("c", "DELETE FROM t", affected(2)).exec("c", "DROP TABLE IF EXISTS other", ok).
		exec("c", "ROLLBACK", ok).scans(rows("1,10", "2,20")).gives("wrong-rows: table has extra rows")

	saved := func() *story {
		return given(t, plain, twoRows).exec("c", "BEGIN", ok).exec("c", "DELETE FROM t WHERE id = 1", affected(1)).exec("c", "SAVEPOINT s", ok).
			exec("c", "DELETE FROM t", affected(1)).exec("c", "ROLLBACK TO SAVEPOINT s", ok).exec("c", "COMMIT", ok)
	}
	saved().scans(rows("2,20")).passes()
	saved().scans(rows()).gives("wrong-rows: table lacks rows")
}

func TestARawStatementIsNamedAsAnyOther(t *testing.T) {
	building := func() *story {
		return given(t, plain).submit("j", "ALTER TABLE t ADD INDEX i (k) COMMENT 'x'").reaches("j", script.WriteOnly)
	}
	building().exec("c", "DELETE FROM t LIMIT 1", refused(trace.AssertionFailed)).gives("unexpected-error: write gives error 8141 during add-index")
	building().fails("j", trace.DuplicateKey).gives("unexpected-error: add-index gives error 1062")
}

func TestANameMayComeToMeanAnotherTable(t *testing.T) {
	s := given(t, indexed).scans(rows()).submit("j", "RENAME TABLE t TO old, other TO t").shows(indexed)
	s.catalog.Tables[0].ID, s.catalog.Tables[0].Indexes[1].ID = 2, 7
	s.reaches("j", script.Done).scans(rows("1,10")).defined(indexed).passes()
	s.exec("c", "DELETE FROM t", affected(0)).gives("wrong-rows: write affects too few rows")
}

func TestHintsMayLeaveNoPlan(t *testing.T) {
	giving := func(sql string) *story {
		return given(t, "CREATE TABLE t (k INT, KEY i (k))").
			exec("c", sql, trace.Result{Err: &trace.Error{Code: 1815, Message: "Internal : Can't find a proper physical plan for this query"}})
	}
	giving("SELECT k FROM t FORCE INDEX (i) WHERE k = 1").passes()
	giving("SELECT /*+ ORDER_INDEX(t, i) */ k FROM t").passes()
	giving("SELECT k FROM t WHERE k = 1").gives("unexpected-error: read gives error 1815")
}

func TestAHintDoesNotHideTheTableOfAnInsert(t *testing.T) {
	given(t, "CREATE TABLE t (k INT)").exec("c", "INSERT /*+ MEMORY_QUOTA(1 GB) */ INTO t VALUES (1)", affected(1)).scans(rows("1")).passes()
}

func TestADefaultMayLackItsSequence(t *testing.T) {
	lacking := func(name string) *story {
		return given(t, "CREATE TABLE t (id INT DEFAULT (NEXTVAL(s)), k INT)").
			exec("c", "INSERT INTO t (k) VALUES (1)", trace.Result{Err: &trace.Error{Code: trace.NoSuchTable, Message: "Table 'db." + name + "' doesn't exist"}})
	}
	lacking("s").passes()
	lacking("t").gives("unexpected-error: write gives error 1146")
}

func TestAConstraintMayBeMissedOnlyWhenItsTurnComes(t *testing.T) {
	failing := func(changes string) *story {
		return given(t, "CREATE TABLE t (id INT PRIMARY KEY, k INT, CONSTRAINT f FOREIGN KEY (k) REFERENCES t (id))").
			submit("j", "ALTER TABLE t "+changes).reaches("j", script.WriteOnly).fails("j", trace.NothingToDrop)
	}
	failing("DROP FOREIGN KEY f, DROP FOREIGN KEY f").passes()
	failing("ADD COLUMN c INT").gives("unexpected-error: add-column gives error 1091")
}

func TestAnAssignmentMayBeRefusedThoughNoRowMatches(t *testing.T) {
	giving := func(sql string, code trace.Code) *story {
		return given(t, "CREATE TABLE t (id INT PRIMARY KEY, k INT NOT NULL, d INT NOT NULL DEFAULT 1, at TIME NOT NULL)").exec("c", sql, refused(code))
	}
	giving("UPDATE t SET k = DEFAULT WHERE id = 5", trace.NoDefault).passes()
	giving("UPDATE t SET at = DEFAULT WHERE id = 5", trace.NoDefault).passes()
	giving("UPDATE t SET k = 'x' WHERE id = 5", trace.BadValue).passes()
	giving("INSERT INTO t (id, k, at) VALUES (1, 1, '01:00') ON DUPLICATE KEY UPDATE k = DEFAULT", trace.NoDefault).passes()
	giving("UPDATE t SET d = DEFAULT WHERE id = 5", trace.NoDefault).gives("unexpected-error: write gives error 1364")
	giving("UPDATE t SET k = 1 WHERE id = 5", trace.BadValue).gives("unexpected-error: write gives error 1292")
}
