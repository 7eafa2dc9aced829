package oracle_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func TestALimitNeedsACauseInTheStatement(t *testing.T) {
	const (
		plain  = "CREATE TABLE t (id INT PRIMARY KEY, a INT, s VARCHAR(900), j JSON, b INT, g INT AS (b + 1), KEY sa (s(4), a))"
		ranged = "CREATE TABLE t (id INT, a INT) PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (5), PARTITION p1 VALUES LESS THAN (9))"
	)
	for _, c := range []struct {
		table            string
		code             trace.Code
		beyond, innocent string
	}{
		{plain, 8200, "DROP COLUMN a", "DROP COLUMN j"},
		{plain, 8200, "MODIFY id SMALLINT", "MODIFY id BIGINT"},
		{plain, 8200, "ADD INDEX i (a) GLOBAL", "ADD INDEX i (a)"},
		{plain, 8200, "ADD INDEX i (a), MODIFY a BIGINT", "ADD INDEX i (a), ADD INDEX k (a)"},
		{plain, 8200, "MODIFY s VARCHAR(900) COLLATE utf8mb4_general_ci", "MODIFY s VARCHAR(901)"},
		{plain, 1071, "ADD INDEX i (s)", "ADD INDEX i (s(9))"},
		{plain, 1067, "ADD c TINYINT DEFAULT 300", "ADD c TINYINT DEFAULT 30"},
		{plain, 1089, "ADD INDEX i (a(2))", "ADD INDEX sa (a)"},
		{plain, 3152, "ADD INDEX i (j)", "ADD INDEX i (a)"},
		{plain, 3108, "DROP COLUMN b", "DROP COLUMN g"},
		{plain, 3106, "ADD c INT AS (a) STORED", "ADD c INT AS (a)"},
		{plain, 3522, "ALTER INDEX `primary` INVISIBLE", "ALTER INDEX sa INVISIBLE"},
		{plain, 1505, "COALESCE PARTITION 1", "ADD c INT"},
		{ranged, 8264, "ADD UNIQUE u (a)", "ADD UNIQUE u (a, id)"},
		{ranged, 1493, "ADD PARTITION (PARTITION n VALUES LESS THAN (9))", "ADD PARTITION (PARTITION n VALUES LESS THAN (10))"},
		{ranged, 1517, "ADD PARTITION (PARTITION p0 VALUES LESS THAN (10))", "ADD PARTITION (PARTITION n VALUES LESS THAN (10))"},
		{ranged, 1508, "DROP PARTITION p0, p1", "DROP PARTITION p0"},
		{ranged, 3855, "DROP COLUMN id", "DROP COLUMN a"},
	} {
		t.Run(fmt.Sprint(c.code, " ", c.beyond), func(t *testing.T) {
			s := given(t, c.table).submit("j1", "ALTER TABLE t "+c.beyond).fails("j1", c.code)
			s.passes()
			refusals := model.Unsupported(&s.record)
			require.Len(t, refusals, 1)
			require.NotContains(t, refusals[0].Reason, "not modelled")

			s = given(t, c.table).submit("j1", "ALTER TABLE t "+c.innocent).fails("j1", c.code)
			s.gives(fmt.Sprintf("unexpected-error: %s gives error %d", model.JobType(sqlparse.Statement("ALTER TABLE t "+c.innocent)), c.code))
			require.Empty(t, model.Unsupported(&s.record))
		})
	}
}

func TestALimitMayComeFromAJobAhead(t *testing.T) {
	for _, ahead := range []string{"ADD INDEX i (a, b)", "ADD INDEX i (a, b), ADD COLUMN b INT"} {
		given(t, "CREATE TABLE t (a INT, b INT)").
			submit("j1", "ALTER TABLE t "+ahead).reaches("j1", script.DeleteOnly).
			submit("j2", "ALTER TABLE t DROP COLUMN a").fails("j2", trace.Unsupported).passes()
	}
}

func TestAStatementThatWasNotParsedTestsNothing(t *testing.T) {
	const table = "CREATE TABLE t (id INT PRIMARY KEY)"
	syntax := script.Expectation{Kind: script.ExpectError, Code: 1064}
	for name, s := range map[string]*story{
		"exec":          given(t, table).exec("c1", "INSRT 1", refused(trace.SyntaxError)),
		"other code":    given(t, table).exec("c1", "INSRT 1", refused(trace.BadSyntax)).expect(syntax),
		"in the subset": given(t, table).exec("c1", "DELETE FROM t", refused(trace.SyntaxError)),
		"prepare":       given(t, table).exec("c1", "PREPARE s FROM 'x'", refused(trace.SyntaxError)).expect(script.Expectation{}),
		"blocked":       given(t, table).blocks("c1", "INSRT 1").arrives("c1", refused(trace.SyntaxError)),
		"job":           given(t, table).submit("j1", "CRATE INDEX i").fails("j1", trace.SyntaxError).expect(script.Expectation{}),
	} {
		s.passes()
		require.ErrorContains(t, runner.Unparsed(&s.record), "operation 2: the server cannot parse", name)
	}
	for name, s := range map[string]*story{
		"exec": given(t, table).exec("c1", "INSRT 1", refused(trace.SyntaxError)).expect(syntax),
		"job":  given(t, table).submit("j1", "CRATE INDEX i").fails("j1", trace.SyntaxError).expect(syntax),
	} {
		s.passes()
		require.NoError(t, runner.Unparsed(&s.record), name)
	}
}

func TestRowsAreStillJudgedAfterAStatementThatWasNotParsed(t *testing.T) {
	given(t, "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)").
		exec("c1", "mysql> DELETE FROM t", refused(trace.SyntaxError)).
		submit("j1", "DORP TABLE t").fails("j1", trace.SyntaxError).
		scans(rows()).gives("wrong-rows: table lacks rows")
}

func TestAJobThatBeganWasParsed(t *testing.T) {
	given(t, "CREATE TABLE t (a INT)").submit("j1", "ALTER TABLE t ADD INDEX i (a)").reaches("j1", script.DeleteOnly).
		fails("j1", trace.SyntaxError).gives("unexpected-error: add-index gives error 1064")
}

func TestAJobMustKeepDefaultsExpressionsAndBounds(t *testing.T) {
	table := func(column, partitioning string) string {
		return "CREATE TABLE t (a INT, b INT, " + column + ") PARTITION BY " + partitioning
	}
	const lists = "LIST (a) (PARTITION p0 VALUES IN (1, 2))"
	for _, c := range [][3]string{
		{table("c INT DEFAULT 1", lists), table("c INT", lists), "default differs"},
		{table("c INT DEFAULT 1", lists), table("c INT DEFAULT 2", lists), "default differs"},
		{table("c CHAR(1)", lists), table("c CHAR(1) DEFAULT ''", lists), "default differs"},
		{table("c INT AS (a + 1)", lists), table("c INT AS (b + 1)", lists), "generated column differs"},
		{table("c INT AS (a + 1)", lists), table("c INT AS (a + 1) STORED", lists), "generated column differs"},
		{table("c INT AS (a + 1)", lists), table("c INT", lists), "generated column differs"},
		{table("KEY i ((a + 1))", lists), table("KEY i ((a + 2))", lists), "index definition differs"},
		{table("c INT", lists), table("c INT", "LIST (a) (PARTITION p0 VALUES IN (1))"), "partition bounds differ"},
		{table("c INT", lists), table("c INT", "LIST (b) (PARTITION p0 VALUES IN (1, 2))"), "partitioning differs"},
		{table("c INT", lists), table("c INT", "HASH (a)"), "partitioning differs"},
		{
			table("c INT", "RANGE (a) (PARTITION p0 VALUES LESS THAN (5))"),
			table("c INT", "RANGE (a) (PARTITION p0 VALUES LESS THAN (MAXVALUE))"), "partition bounds differ",
		},
		{table("c DECIMAL(4,2) DEFAULT 1.5", lists), table("c DECIMAL(4,2) DEFAULT '1.50'", "LIST (a) (PARTITION p0 VALUES IN (2, 1))"), ""},
		{table("c INT DEFAULT NULL", lists), table("c INT", lists), ""},
	} {
		s := given(t, c[0]).submit("j1", "ALTER TABLE t ADD INDEX n (b)").do(script.Cancel, "j1").shows(c[1]).fails("j1", trace.Cancelled)
		if c[2] == "" {
			s.passes()
			continue
		}
		s.gives("wrong-schema: " + c[2] + " after failed add-index")
		require.NotEmpty(t, s.judge()[0].Got.Only, "the finding shows the difference")
		s.last().Updates[0].Catalog.Tables[0].Detailed = false
		s.passes()
	}
}

func TestAPartialIndexIsUniqueAmongTheRowsThatItCovers(t *testing.T) {
	covering := func(covered trace.Result) *story {
		s := given(t, "CREATE TABLE t (k INT, live INT, UNIQUE u (k) WHERE live > 0)").exec("c", "INSERT INTO t SELECT * FROM other", affected(3))
		s.scans(rows("1,0", "1,1", "1,2")).last().Views[0].Tables[0].Covered = map[string]trace.Result{"u": covered}
		return s
	}
	covering(rows("1,1")).passes()
	covering(trace.Result{Err: &trace.Error{Code: trace.UnknownColumn}}).gives("index-mismatch: condition of a partial index gives error 1054")
	covering(rows("1,1", "1,2")).gives("duplicate-key: two rows share a key of existing index")
}

func TestOnlyPrunedLookupsMayMissAStray(t *testing.T) {
	exchanged := func(spare, waiver string, p trace.Probe) *story {
		s := given(t, "CREATE TABLE t (k INT, v INT, KEY k (k), KEY v (v)) PARTITION BY HASH (k) PARTITIONS 2",
			"CREATE TABLE s (k INT, v INT, KEY k (k), KEY v (v))", "INSERT INTO s VALUES ("+spare+")")
		s.submit("j1", "ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE s "+waiver).reaches("j1", script.Done)
		return s.scans(rows(spare), p)
	}
	misses := func(index string, kind trace.ProbeKind) trace.Probe {
		return trace.Probe{Index: index, Kind: kind, ViaTable: rows("1")}
	}
	const waiver, missed = "WITHOUT VALIDATION", "index-mismatch: lookup in existing index lacks rows"
	exchanged("1,1", waiver, misses("k", trace.Lookup)).passes()
	exchanged("2,1", waiver, misses("k", trace.Lookup)).gives(missed)
	exchanged("1,1", waiver, misses("v", trace.Lookup)).gives(missed)
	exchanged("1,1", waiver, misses("", trace.PlannedRead)).passes()
	exchanged("2,1", waiver, misses("", trace.PlannedRead)).gives("index-mismatch: unhinted read of a partitioned table lacks rows")
	exchanged("1,1", waiver, misses("k", trace.FullRead)).gives("index-mismatch: existing index lacks rows")
	exchanged("1,1", waiver, trace.Probe{Index: "k", Kind: trace.Lookup, ViaIndex: rows("1")}).
		gives("index-mismatch: lookup in existing index has extra rows")
}

func TestTheOldTypeMayRefuseAWriteUntilItIsGone(t *testing.T) {
	public := func(unfinished ...string) *story {
		s := given(t, "CREATE TABLE t (k INT)").submit("j1", "ALTER TABLE t MODIFY k VARCHAR(9)").shows("CREATE TABLE t (k VARCHAR(9))")
		s.catalog.Tables[0].Unfinished = unfinished
		return s.reaches("j1", script.Public).shows("CREATE TABLE t (k VARCHAR(9))")
	}
	const write, during = "INSERT INTO t VALUES ('abc')", "unexpected-error: write gives error 1292 during modify-column"
	public("column old").exec("c1", write, refused(trace.BadValue)).passes()
	public("column old").exec("c1", write, affected(1)).passes()
	public("column old").exec("c1", "INSERT INTO t VALUES ('12')", refused(trace.BadValue)).gives(during)
	public().exec("c1", write, refused(trace.BadValue)).gives(during)
	public("column old").reaches("j1", script.Done).exec("c1", write, refused(trace.BadValue)).gives("unexpected-error: write gives error 1292")
}

func TestOnlyAnAbsentIndexIsAWrongNameInUpdateIndexes(t *testing.T) {
	const wrongIndexName, job = 1280, "ALTER TABLE t PARTITION BY HASH (id) PARTITIONS 2 UPDATE INDEXES (i GLOBAL)"
	given(t, plain).submit("j", job).fails("j", wrongIndexName).passes()
	given(t, unique).submit("j", job).fails("j", wrongIndexName).gives("unexpected-error: repartition gives error 1280")
}
