package oracle_test

import (
	"testing"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// These tests pin down what a correct server is free to do, each beside the nearest thing that it is not.

func TestWritesDuringAUniqueBuild(t *testing.T) {
	building := func() *story {
		return given(t, plain, twoRows).submit("j", "CREATE UNIQUE INDEX i ON t (k)").reaches("j", script.Backfill)
	}
	const replace = "REPLACE INTO t VALUES (3, 10)"
	building().exec("c", "INSERT INTO t VALUES (3, 10)", refused(1062)).passes()
	building().exec("c", "INSERT INTO t VALUES (3, 30)", refused(1062)).gives("unexpected-error: write gives error 1062 during add-index")
	building().exec("c", replace, affected(2)).scans(rows("2,20", "3,10")).passes()
	building().exec("c", replace, affected(1)).scans(rows("1,10", "2,20", "3,10")).fails("j", 1062).passes()
	building().exec("c", replace, affected(1)).scans(rows("2,20", "3,10")).gives("wrong-rows: table lacks rows")
	building().exec("c", replace, affected(1)).exec("c", "DELETE FROM t WHERE id = 1", affected(1)).fails("j", 1062).passes()
	building().exec("c", replace, affected(2)).fails("j", 1062).gives("unexpected-error: add-index gives error 1062")

	// Which of two rows it saw shows only in a later read.
	either := func() *story {
		return building().exec("c", "INSERT INTO t VALUES (4, 10)", affected(1)).exec("c", replace, affected(2))
	}
	either().scans(rows("1,10", "2,20", "3,10")).passes()
	either().scans(rows("4,10", "2,20", "3,10")).passes()
	either().exec("c", "SELECT id FROM t WHERE k = 10", rows("1", "3")).scans(rows("4,10", "2,20", "3,10")).
		gives("wrong-rows: table has other values")

	given(t, plain, twoRows).submit("j", "CREATE UNIQUE INDEX i ON t (k)").exec("c", "INSERT INTO t VALUES (3, 10)", refused(1062)).
		gives("unexpected-error: write gives error 1062")
}

func TestIsolationLevels(t *testing.T) {
	overtaken := func(level, begin string) *story {
		return given(t, plain, twoRows).exec("a", "SET SESSION TRANSACTION ISOLATION LEVEL "+level, ok).exec("a", begin, ok).
			exec("b", "UPDATE t SET k = 11 WHERE id = 1", affected(1))
	}
	const read = "SELECT k FROM t WHERE id = 1"
	overtaken("REPEATABLE READ", "BEGIN").exec("a", read, rows("10")).exec("a", read+" FOR UPDATE", rows("11")).passes()
	overtaken("REPEATABLE READ", "BEGIN").exec("a", read, rows("11")).gives("wrong-rows: read has other values")
	overtaken("READ COMMITTED", "BEGIN").exec("a", read, rows("11")).passes()
	overtaken("READ COMMITTED", "BEGIN").exec("a", read, rows("10")).gives("wrong-rows: read has other values")

	racing := func() *story {
		return overtaken("REPEATABLE READ", "BEGIN OPTIMISTIC").exec("a", "DELETE FROM t WHERE k = 10", affected(1))
	}
	racing().exec("a", "COMMIT", refused(trace.WriteConflict)).scans(rows("1,11", "2,20")).passes()
	racing().exec("a", "COMMIT", ok).gives("missing-error: write succeeds despite write conflict")
	given(t, plain).exec("a", "BEGIN OPTIMISTIC", ok).exec("a", twoRows, affected(2)).exec("a", "COMMIT", refused(trace.WriteConflict)).
		gives("unexpected-error: write gives error 9007")
}

func TestAnOptimisticDuplicateMayWaitForTheCommit(t *testing.T) {
	putOff := func(begin string) *story {
		return given(t, plain, twoRows).exec("a", begin, ok).exec("a", "INSERT INTO t VALUES (1, 1)", affected(1))
	}
	putOff("BEGIN OPTIMISTIC").exec("a", "COMMIT", refused(1062)).passes()
	putOff("BEGIN OPTIMISTIC").exec("a", "COMMIT", ok).gives("missing-error: write succeeds despite duplicate key")
	putOff("BEGIN PESSIMISTIC").gives("missing-error: write succeeds despite duplicate key")
}

// The duplicate takes the place of a row whose index entries stay, and the server then misses that row.
func TestADuplicateMayBePutOffAfterTheModelHasLostTrack(t *testing.T) {
	const entryWithoutRow = 8133
	given(t, plain, twoRows).exec("a", "BEGIN OPTIMISTIC", ok).
		exec("a", "DELETE FROM t WHERE id = 2", affected(0)).
		exec("a", "INSERT INTO t VALUES (1, 1)", affected(1)).
		exec("a", "DELETE FROM t WHERE k = 10", refused(entryWithoutRow)).
		gives("wrong-rows: write affects too few rows")
}

func TestABlockedStatementTakesEffectBeforeItsResultArrives(t *testing.T) {
	waiting := func() *story {
		return given(t, plain, twoRows).exec("a", "BEGIN", ok).exec("a", "UPDATE t SET k = k + 1 WHERE id = 1", affected(1)).
			blocks("b", "UPDATE t SET k = k * 2 WHERE id = 1")
	}
	waiting().exec("a", "COMMIT", ok).arrives("b", affected(1)).scans(rows("1,22", "2,20")).passes()
	waiting().exec("a", "ROLLBACK", ok).scans(rows("1,20", "2,20")).arrives("b", affected(1)).passes()
	waiting().exec("a", "COMMIT", ok).arrives("b", refused(trace.LockTimeout)).scans(rows("1,11", "2,20")).passes()
	waiting().exec("a", "COMMIT", ok).arrives("b", affected(1)).scans(rows("1,20", "2,20")).gives("wrong-rows: table has other values")
}

func TestATransactionKeepsTheSchemaOfItsFirstTouch(t *testing.T) {
	const wider = "CREATE TABLE t (id INT PRIMARY KEY, k INT, x INT DEFAULT 7)"
	behind := func() *story {
		return given(t, plain).submit("j", "ALTER TABLE t ADD COLUMN x INT DEFAULT 7").reaches("j", script.Backfill).
			exec("a", "BEGIN", ok).exec("a", "SELECT * FROM t", rows()).shows(wider).reaches("j", script.Public).
			exec("a", "INSERT INTO t VALUES (1, 10)", affected(1)).exec("a", "COMMIT", ok)
	}
	behind().scans(rows("1,10,7")).passes()
	behind().scans(rows("1,10,NULL")).gives("wrong-rows: table has other values")
}

func TestAChangeOfTypeMayRefuseWhatTheNewTypeCannotHold(t *testing.T) {
	narrowing := func() *story {
		return given(t, plain, twoRows).submit("j", "ALTER TABLE t MODIFY k TINYINT").reaches("j", script.WriteOnly)
	}
	narrowing().exec("c", "INSERT INTO t VALUES (3, 300)", refused(trace.Overflow)).passes()
	narrowing().exec("c", "INSERT INTO t VALUES (3, 30)", refused(trace.Overflow)).gives("unexpected-error: write gives error 1690 during modify-column")
	narrowing().exec("c", "INSERT INTO t VALUES (3, 300)", affected(1)).fails("j", trace.Overflow).passes()
	narrowing().fails("j", trace.Overflow).gives("unexpected-error: modify-column gives error 1690")
}

func TestDroppingAPartitionTakesItsRows(t *testing.T) {
	const table = "CREATE TABLE t (id INT, k INT) PARTITION BY RANGE (id) ("
	dropped := func() *story {
		return given(t, table+"PARTITION a VALUES LESS THAN (2), PARTITION b VALUES LESS THAN (9))", twoRows).
			submit("j", "ALTER TABLE t DROP PARTITION a").shows(table+"PARTITION b VALUES LESS THAN (9))").reaches("j", script.DeleteOnly)
	}
	const low = "INSERT INTO t VALUES (0, 0)"
	dropped().exec("c", low, refused(trace.NoPartition)).scans(rows("2,20")).passes()
	dropped().scans(rows("1,10", "2,20")).gives("wrong-rows: table has extra rows")
	dropped().reaches("j", script.Done).exec("c", low, refused(trace.NoPartition)).gives("unexpected-error: write gives error 1526")
}

func TestARowThatFitsNoNewPartitionMayBeRefusedAnyChange(t *testing.T) {
	repartitioning := func() *story {
		return given(t, plain, twoRows).submit("j", "ALTER TABLE t PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (2))").
			reaches("j", script.DeleteOnly)
	}
	no := refused(trace.NoPartition)
	repartitioning().exec("c", "DELETE FROM t WHERE id = 2", no).exec("c", "UPDATE t SET id = 0 WHERE id = 2", no).passes()
	repartitioning().exec("c", "DELETE FROM t WHERE id = 1", no).gives("unexpected-error: write gives error 1526 during repartition")
}

func TestATruncateThatNoCatalogShowsMayKeepWhatWasWrittenMeanwhile(t *testing.T) {
	const table = "CREATE TABLE t (id INT, k INT) PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (2), PARTITION b VALUES LESS THAN (9))"
	begun := func(content string) *story {
		return given(t, table, content).submit("j", "ALTER TABLE t TRUNCATE PARTITION a").reaches("j", script.DeleteOnly)
	}
	begun("INSERT INTO t VALUES (2, 20)").exec("c", "INSERT INTO t VALUES (0, 0)", affected(1)).reaches("j", script.Done).
		scans(rows("0,0", "2,20")).passes()
	begun(twoRows).reaches("j", script.Done).scans(rows("1,10", "2,20")).gives("wrong-rows: table has extra rows")
}

func TestTheModelReloadsAfterRawSQL(t *testing.T) {
	reloaded := func() *story {
		return given(t, plain, twoRows).exec("c", "DELETE FROM t LIMIT 1", affected(1)).scans(rows("2,20"))
	}
	reloaded().exec("c", "UPDATE t SET k = 0", affected(1)).passes()
	reloaded().exec("c", "UPDATE t SET k = 0", affected(2)).gives("wrong-rows: write affects too many rows")
}

func TestReloadingOneTableLeavesATransactionJudgedOnTheOthers(t *testing.T) {
	reloaded := func() *story {
		return given(t, plain, "CREATE TABLE u (k INT)", "INSERT INTO u VALUES (1)").exec("a", "BEGIN OPTIMISTIC", ok).
			exec("c", "INSERT IGNORE INTO t VALUES (NULL, 1)", affected(1)).scans(rows("0,1"))
	}
	reloaded().exec("a", "DELETE FROM u", affected(1)).exec("a", "DELETE FROM t", affected(0)).exec("a", "COMMIT", ok).passes()
	reloaded().exec("a", "DELETE FROM u", affected(0)).gives("wrong-rows: write affects too few rows")
}

func TestRowsAreStillJudgedAfterAFalseError(t *testing.T) {
	given(t, plain, twoRows).exec("c", "DELETE FROM t", refused(trace.AssertionFailed)).scans(rows("1,10")).
		gives("wrong-rows: table lacks rows", "unexpected-error: write gives error 8141")
}

func TestAJobMayFollowItsTableThroughARename(t *testing.T) {
	s := given(t, plain).submit("j1", "RENAME TABLE t TO u").submit("j2", "ALTER TABLE t ADD INDEX i (k), ADD INDEX x (k)")
	s.catalog.Tables = nil
	s.shows("CREATE TABLE u (id INT PRIMARY KEY, k INT)").reaches("j1", script.Done).shows("CREATE TABLE u (id INT PRIMARY KEY, k INT)")
	s.catalog.Tables[0].Unfinished = []string{"index i"}
	s.reaches("j2", script.WriteOnly).passes()
}

func TestOnlyAJobThatHasNotBegunMayBlameASchemaChange(t *testing.T) {
	submitted := func() *story { return given(t, plain).submit("j", "CREATE INDEX i ON t (k)") }
	submitted().fails("j", trace.SchemaChanged).passes()
	submitted().reaches("j", script.Backfill).fails("j", trace.SchemaChanged).gives("unexpected-error: add-index gives error 8028")
}

func TestATransactionMayForceAnIndexThatIsNewerThanItsSchema(t *testing.T) {
	const read = "SELECT * FROM t FORCE INDEX (i)"
	open := func() *story {
		return given(t, plain).submit("j", "CREATE INDEX i ON t (k)").reaches("j", script.Merge).
			exec("c", "BEGIN", ok).exec("c", "SELECT * FROM t", rows())
	}
	open().shows(indexed).reaches("j", script.Public).exec("c", read, rows()).passes()
	open().exec("c", read, rows()).gives("missing-error: read succeeds despite bad name during add-index")
}

func TestANewDefaultHoldsOnceItsJobIsPublic(t *testing.T) {
	for _, detailed := range []bool{true, false} {
		s := given(t, plain).submit("j", "ALTER TABLE t MODIFY k INT DEFAULT 7")
		if s.catalog.Tables[0].Detailed = detailed; detailed {
			s.shows("CREATE TABLE t (id INT PRIMARY KEY, k INT DEFAULT 7)")
		}
		s.reaches("j", script.Public).exec("c", "INSERT INTO t (id) VALUES (1)", affected(1)).scans(rows("1,7")).passes()
	}
}

func TestALaterJobMayRunFirst(t *testing.T) {
	both := func() *story {
		return given(t, plain, twoRows).submit("j", "CREATE INDEX i ON t (k)").submit("later", "TRUNCATE TABLE t")
	}
	both().reaches("later", script.Done).fails("j", 1146).passes()
	both().fails("j", 1146).gives("unexpected-error: add-index gives error 1146")
}
