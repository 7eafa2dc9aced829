package sqlparse_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func ExampleStatement() {
	fmt.Println(sqlparse.Statement("insert `T` set a = 1, b = \"x\";"))
	fmt.Println(sqlparse.Statement("SELECT * FROM t LIMIT 1").(*ast.Raw).Why)
	// Output:
	// INSERT INTO t (a, b) VALUES (1, 'x')
	// LIMIT is outside the subset, near "LIMIT 1"
}

// spellings pairs what people type with its canonical text.
var spellings = [][2]string{
	{
		"CREATE TABLE `t` (\n  `id` int(11) NOT NULL,\n  `k` bigint(20) unsigned DEFAULT NULL,\n  `v` tinyint(4) NOT NULL DEFAULT '0',\n" +
			"  `s` varchar(8) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci DEFAULT 'a',\n  `j` json DEFAULT NULL,\n" +
			"  `g` int(11) GENERATED ALWAYS AS (`id` + 1) VIRTUAL,\n  PRIMARY KEY (`id`) /*T![clustered_index] CLUSTERED */,\n" +
			"  UNIQUE KEY `u` (`k`,`s`(2)) /*!80000 INVISIBLE */ /*T![global_index] GLOBAL */,\n  KEY `e` ((lower(`s`))),\n" +
			"  KEY `m` ((cast(`j` as signed array)))\n) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin\n" +
			"PARTITION BY RANGE (`id`)\n(PARTITION `p0` VALUES LESS THAN (5),\n PARTITION `p1` VALUES LESS THAN (MAXVALUE))",
		"CREATE TABLE t (id INT NOT NULL PRIMARY KEY CLUSTERED, k BIGINT UNSIGNED DEFAULT NULL, v TINYINT NOT NULL DEFAULT '0', " +
			"s VARCHAR(8) COLLATE utf8mb4_general_ci DEFAULT 'a', j JSON DEFAULT NULL, g INT AS (id + 1), " +
			"UNIQUE KEY u (k, s(2)) GLOBAL INVISIBLE, KEY e ((LOWER(s))), KEY m ((CAST(j AS SIGNED ARRAY)))) COLLATE utf8mb4_bin " +
			"PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (5), PARTITION p1 VALUES LESS THAN (MAXVALUE))",
	},
	{"create table T (a integer unique, b int key, index (a asc))", "CREATE TABLE t (a INT, b INT PRIMARY KEY, KEY (a), UNIQUE KEY (a))"},
	{"create table t (a char, b decimal, c numeric(5), d bool null, e datetime(0), f varchar(010))", "CREATE TABLE t (a CHAR(1), b DECIMAL(10,0), c DECIMAL(5,0), d TINYINT, e DATETIME, f VARCHAR(10))"},
	{"create table t (date date not null default '2024-01-02')", "CREATE TABLE t (date DATE NOT NULL DEFAULT '2024-01-02')"},
	{"create table t (a char(2) charset utf8mb4) collate utf8mb4_general_ci", "CREATE TABLE t (a CHAR(2) COLLATE utf8mb4_bin) COLLATE utf8mb4_general_ci"},
	{"create table t (a int, constraint u unique (a) using btree, constraint pk primary key (a))", "CREATE TABLE t (a INT, UNIQUE KEY u (a), PRIMARY KEY (a))"},
	{"create table t (a int) partition by hash(a)", "CREATE TABLE t (a INT) PARTITION BY HASH (a) PARTITIONS 1"},
	{"create unique index concurrently i on t(a)", "CREATE UNIQUE INDEX i ON t (a)"},
	{"create index concurrently on t(a)", "CREATE INDEX concurrently ON t (a)"},
	{"drop index concurrently i on t", "DROP INDEX i ON t"},
	{"reindex index concurrently i on t", "REINDEX INDEX i ON t"},
	{"alter table t rename to u", "RENAME TABLE t TO u"},
	{"alter table t rename u", "RENAME TABLE t TO u"},
	{"truncate t", "TRUNCATE TABLE t"},
	{"alter table t add (a int, b int), drop c, drop key i, add unique(a)", "ALTER TABLE t ADD COLUMN a INT, ADD COLUMN b INT, DROP COLUMN c, DROP INDEX i, ADD UNIQUE INDEX (a)"},
	{"alter table t change a b int first, modify c int after first, rename key i to j", "ALTER TABLE t CHANGE COLUMN a b INT FIRST, MODIFY COLUMN c INT AFTER first, RENAME INDEX i TO j"},
	{"alter table t convert to charset utf8mb4", "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"},
	{"alter table t add partition (partition p values less than maxvalue)", "ALTER TABLE t ADD PARTITION (PARTITION p VALUES LESS THAN (MAXVALUE))"},
	{"insert t value(true,false,+1,- 2,.5,007,18446744073709551615,default)", "INSERT INTO t VALUES (1, 0, 1, -2, 0.5, 7, 18446744073709551615, DEFAULT)"},
	{`replace t set a = "it's ""x""", b = 'a\'b\%\q\Z'`, "REPLACE INTO t (a, b) VALUES ('it''s \"x\"', 'a''b\\\\%q\x1a')"},
	{"update t use index(primary) set a=a--1 where b!=1 /* why */ # not", "UPDATE t FORCE INDEX (`primary`) SET a = a - -1 WHERE b <> 1"},
	{"delete from t where a between 1 and 2 or b = 1 and (c = 1 or c is not null)", "DELETE FROM t WHERE a >= 1 AND a <= 2 OR b = 1 AND (c = 1 OR c IS NOT NULL)"},
	{"select count(1) from t force key (i) order by a asc for update", "SELECT COUNT(*) FROM t FORCE INDEX (i) ORDER BY a FOR UPDATE"},
	{"select count, `NULL`, Größe from t where lower = 'null'", "SELECT count, `null`, `größe` FROM t WHERE lower = 'null'"},
	{"start transaction;;", "BEGIN"},
	{"set transaction_isolation = 'read-committed'", "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"},
	{"set @@session.tx_isolation = \"REPEATABLE-READ\"", "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"},
	{"set @@global.tidb_ddl_enable_fast_reorg = false", "SET GLOBAL tidb_ddl_enable_fast_reorg = OFF"},
	{"set global tidb_ddl_enable_fast_reorg = 'on'", "SET GLOBAL tidb_ddl_enable_fast_reorg = ON"},
	{"set @A := -1", "SET @a = -1"},
	{`prepare P from "update t set a = ? where b = 'x';"`, "PREPARE p FROM 'UPDATE t SET a = ? WHERE b = ''x'''"},
}

func TestSpellings(t *testing.T) {
	for _, c := range spellings {
		got := sqlparse.Statement(c[0])
		if raw, ok := got.(*ast.Raw); ok {
			t.Errorf("%s: %s", c[0], raw.Why)
		}
		assert.Equal(t, c[1], got.String())
	}
}

// outside pairs what the tree cannot hold with a word of the reason.
var outside = [][2]string{
	{"CREATE TABLE t (a INT AUTO_INCREMENT PRIMARY KEY)", "AUTO_INCREMENT"},
	{"CREATE TABLE IF NOT EXISTS t (a INT)", "IF [NOT] EXISTS"},
	{"CREATE TABLE t (a CHAR(1) CHARACTER SET latin1)", "latin1"},
	{"CREATE TABLE t (a INT) CHARSET=gbk", "gbk"},
	{"CREATE TABLE t (a INT) COLLATE utf8mb4_unicode_ci", "utf8mb4_unicode_ci"},
	{"CREATE TABLE t (a INT) ENGINE=MEMORY", "memory"},
	{"CREATE TABLE t (a TEXT)", "type TEXT"},
	{"CREATE TABLE t (a DATETIME(3))", "DATETIME(3)"},
	{"CREATE TABLE t (a DATE(0))", "DATE(0)"},
	{"CREATE TABLE t (a DECIMAL(3,1) UNSIGNED)", "DECIMAL(3,1) UNSIGNED"},
	{"CREATE TABLE t (a VARCHAR)", "VARCHAR"},
	{"CREATE TABLE t (a VARCHAR(99999999999))", "99999999999"},
	{"CREATE TABLE t (a INT COLLATE utf8mb4_bin)", "no string"},
	{"CREATE TABLE t (a INT NULL PRIMARY KEY)", "declared NULL"},
	{"CREATE TABLE t (a INT NULL NOT NULL)", "twice"},
	{"CREATE TABLE t (a DATETIME DEFAULT CURRENT_TIMESTAMP)", "CURRENT_TIMESTAMP"},
	{"CREATE TABLE t (a INT, FOREIGN KEY (a) REFERENCES u (a))", "foreign key"},
	{"CREATE TABLE t (KEY (a))", "no column"},
	{"CREATE TABLE t (a INT) PARTITION BY RANGE (a)", "list of them"},
	{"CREATE TABLE t (a INT) /*!90000 PARTITION BY HASH (a) */", "executable"},
	{"CREATE INDEX i ON t (a DESC)", "DESC"},
	{"CREATE INDEX i ON t (a(0))", "no length"},
	{"CREATE INDEX i ON t (a) CLUSTERED", "only a primary key"},
	{"CREATE INDEX i ON t (a) VISIBLE INVISIBLE", "both"},
	{"CREATE INDEX `primary` ON t (a)", "PRIMARY"},
	{"DROP INDEX CONCURRENTLY i", "ON TABLE_NAME"},
	{"DROP TABLE t, u", `"u"`},
	{"ALTER TABLE t ADD CONSTRAINT c UNIQUE KEY k (a)", "two names"},
	{"ALTER TABLE t ADD COLUMN a INT UNIQUE", "only in CREATE TABLE"},
	{"ALTER TABLE t DROP COLUMN a, DROP PARTITION p", "alone"},
	{"ALTER TABLE t ADD INDEX i (a), ALGORITHM=INPLACE", "ALGORITHM"},
	{"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u WITHOUT VALIDATION", "WITHOUT"},
	{"SELECT * FROM db.t", "qualified"},
	{"SELECT * FROM t LEFT JOIN u ON 1", "join"},
	{"SELECT /*+ USE_INDEX(t, i) */ * FROM t", "hints"},
	{"SELECT a b FROM t", "b FROM"},
	{"SELECT _tidb_rowid FROM t", "hidden"},
	{"SELECT * FROM t WHERE a = utc_date", "utc_date"},
	{"SELECT * FROM t WHERE a <=> 1", "<=>"},
	{"UPDATE t SET a = NOW()", "NOW()"},
	{"SELECT * FROM t WHERE a NOT IN (1)", "NOT IN"},
	{"SELECT * FROM t WHERE a = ?", "outside a prepared"},
	{"SELECT * FROM t WHERE a = @x", "@x"},
	{"SELECT * FROM t WHERE a = ‘x’", "typographic"},
	{"SELECT * FROM t WHERE a + 1 BETWEEN 1 AND 2", "BETWEEN"},
	{"SELECT * FROM t FOR UPDATE NOWAIT", "NOWAIT"},
	{"SELECT * FROM t WHERE", "too early"},
	{"SELECT * FROM ``", "empty"},
	{"DELETE FROM t LIMIT 1", "LIMIT"},
	{"INSERT INTO t VALUES (1e3)", "1e3"},
	{"INSERT INTO t VALUES (0x10)", "0x10"},
	{"INSERT INTO t VALUES (1.)", "number"},
	{"INSERT INTO t VALUES (x'41')", "'41'"},
	{"INSERT INTO t VALUES ('a' 'b')", "'b'"},
	{"INSERT INTO t VALUES (VALUES(a))", "ON DUPLICATE"},
	{"INSERT IGNORE INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", "plain INSERT"},
	{"INSERT INTO t VALUES ('a", "never closed"},
	{"INSERT INTO t VALUES ('\xff')", "UTF-8"},
	{"BEGIN; COMMIT", "second statement"},
	{"ROLLBACK TO s", "TO s"},
	{"START TRANSACTION READ ONLY", "READ ONLY"},
	{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "one transaction"},
	{"SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE", "SERIALIZABLE"},
	{"SET GLOBAL tx_isolation = 'READ-COMMITTED'", "global.tx_isolation"},
	{"SET tidb_ddl_reorg_worker_cnt = 1", "tidb_ddl_reorg_worker_cnt"},
	{"SET GLOBAL tidb_ddl_enable_fast_reorg = 2", "ON or OFF"},
	{"PREPARE p FROM 'COMMIT'", "prepares only"},
	{"PREPARE p FROM 'SELECT * FROM t WHERE ? BETWEEN a AND b'", "in the prepared text"},
}

func TestWhatTheTreeCannotHoldStaysRaw(t *testing.T) {
	for _, c := range outside {
		got := sqlparse.Statement(c[0])
		if raw, ok := got.(*ast.Raw); assert.True(t, ok, "%s was read as %s", c[0], got) {
			assert.Equal(t, c[0], raw.Text)
			assert.Contains(t, raw.Why, c[1], c[0])
		}
	}
}

func TestRawTextKeepsItsMeaningOnOneLine(t *testing.T) {
	for typed, want := range map[string]string{
		"SELECT 1 -- one\n\t+ 2 # two\n/* three\n*/;": "SELECT 1 + 2",
		"SELECT 'a\nb', \"\\\n\", '\\\\\n', '  -- #'": `SELECT 'a\nb', "\n", '\\\n', '  -- #'`,
		"SELECT /*+ A(t)\n B(t) */ 1":                 "SELECT /*+ A(t) B(t) */ 1",
		"SELECT 1--/**/1":                             "SELECT 1- - 1",
		"SELECT a/**/b":                               "SELECT a b",
	} {
		assert.Equal(t, want, sqlparse.Statement(typed).String())
	}
}

func TestDeepNestingEnds(t *testing.T) {
	nested := func(open, inner string, n int) ast.Statement {
		return sqlparse.Statement("DELETE FROM t WHERE " + strings.Repeat(open, n) + inner + strings.Repeat(")", n))
	}
	// A grammar that parsed any level twice would never return.
	for _, open := range []string{"(", "ABS(", "a IN (1, ", "1 + (", "a BETWEEN 1 AND (", "1 MEMBER OF ("} {
		assert.IsType(t, &ast.Delete{}, nested(open, "a", 200), open)
		assert.IsType(t, &ast.Raw{}, nested(open, "a a", 200), open)
		assert.Contains(t, nested(open, "a", 5000).(*ast.Raw).Why, "nested", open)
	}
}

func TestRows(t *testing.T) {
	rows, err := sqlparse.Rows("(1, 'a'), (-1.50, null)")
	require.NoError(t, err)
	assert.Equal(t, [][]ast.Literal{{ast.Int(1), ast.Str("a")}, {ast.Dec("-1.50"), {}}}, rows)
	_, err = sqlparse.Rows("(1, a)")
	assert.ErrorContains(t, err, "a)")
	_, err = sqlparse.Rows("(1.)")
	assert.ErrorContains(t, err, "1.")
}

func FuzzStatement(f *testing.F) {
	for _, c := range append(spellings, outside...) {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		first := sqlparse.Statement(text)
		require.Equal(t, first, sqlparse.Statement(first.String()))
		if raw, ok := first.(*ast.Raw); ok {
			require.NotEmpty(t, raw.Why)
		} else {
			require.NotContains(t, first.String(), "\n")
		}
	})
}

func BenchmarkBigInsert(b *testing.B) {
	text := "INSERT INTO t VALUES (0, 0, '')" + strings.Repeat(", (1, -2, 'three')", 10_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		sqlparse.Statement(text)
	}
}
