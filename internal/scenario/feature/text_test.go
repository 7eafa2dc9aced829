package feature_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

var described = map[string]string{
	"CREATE TABLE t (text INT AUTO_INCREMENT, time ENUM('set'), UNIQUE KEY k (text, time(2)))":          "create-table, unique-key, prefix-index, composite-index, enum, auto-increment",
	"CREATE TABLE t (a TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE NOW()) SHARD_ROW_ID_BITS = 2":      "create-table, timestamp, shard-row-id, expression-default, on-update",
	"CREATE TABLE t (a INT, KEY k (a) WHERE a > 1, FOREIGN KEY (a) REFERENCES p (a) ON UPDATE CASCADE)": "create-table, foreign-key, foreign-key-action, partial-index",
	"CREATE TABLE t (a BIGINT /*T![auto_rand] AUTO_RANDOM(5) */) PARTITION BY KEY (a, b) PARTITIONS 2":  "create-table, partitions, auto-random, key-partitions, multi-column-partitions",
	"ALTER TABLE d.t PARTITION BY HASH (a + 1) PARTITIONS 2":                                            "repartition, partitions, expression-partitions",
	"ALTER TABLE t CHANGE COLUMN a blob TEXT COLLATE utf8mb4_unicode_ci, DROP b":                        "drop-column, modify-column, multi-change, text, other-collation",
	"SET STATEMENT sql_mode = '', time_zone = '+01:00' FOR ALTER TABLE t MODIFY a FLOAT, LOCK = NONE":   "modify-column, float, job-variables, non-strict, time-zone",
	"ALTER TABLE t ADD CONSTRAINT c CHECK (a IN (1, 2))":                                                "add-constraint, check-constraint",
	"ALTER TABLE t DROP FOREIGN KEY f":                                                                  "drop-constraint",
	"ALTER TABLE t ALTER a SET DEFAULT (1 + 1)":                                                         "alter-default, expression-default",
	"CREATE INDEX k ON t (a) GLOBAL WHERE a > 1":                                                        "add-index, global-index, partial-index, non-unique-global-index, add-partial-index",
	"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u WITHOUT VALIDATION":                                "exchange-partition, without-validation",
	"ALTER TABLE t DROP PARTITION IF EXISTS p, q":                                                       "drop-partition",
	"RENAME TABLE a TO b, c TO a":                                                                       "rename-table, rename-tables",
	"DROP TABLE a, b":                                                                                   "drop-table, drop-tables",
	"UPDATE IGNORE t SET a = 1, b = 2 ORDER BY a, b LIMIT 1":                                            "update, update-ignore, limit",
	"DELETE FROM t ORDER BY a, b LIMIT 1":                                                               "delete, limit",
	"DELETE t, u FROM t JOIN u ON t.a = u.a":                                                            "delete, multi-table-write",
	"REPLACE INTO t SELECT * FROM u":                                                                    "replace, insert-select",
	"ROLLBACK TO s":                                                                                     "savepoint",
	"ANALYZE TABLE t":                                                                                   "analyze",
	"SET @@session.tidb_constraint_check_in_place_pessimistic = OFF, sql_mode = 'STRICT_ALL_TABLES'":    "lazy-uniqueness",
	"ALTER TABLE": "",
}

func TestRawStatementsAreDescribedByTheirWords(t *testing.T) {
	for text, want := range described {
		uses := feature.OfStatement(&ast.Raw{Text: text})
		assert.True(t, uses.Has(feature.RawSQL), text)
		assert.Equal(t, want, uses.Without(feature.RawSQL).String(), text)
	}
}

func TestARawJobIsNamedByItsMechanism(t *testing.T) {
	for text, want := range map[string]feature.Feature{
		"SET STATEMENT a = 1 FOR ALTER TABLE t MODIFY a BIT(2)": feature.ModifyColumn,
		"ALTER TABLE t MODIFY a BIT(2), ADD KEY k (a)":          feature.MultiChange,
		"ALTER TABLE t COMMENT = 'modify'":                      feature.RawSQL,
	} {
		assert.Equal(t, want, feature.OfJob(sqlparse.Statement(text)), text)
	}
}

func TestKindsOfValue(t *testing.T) {
	for text, want := range map[string]string{
		"-128": "bound-value", "'9999-12-31 23:59:59'": "bound-value", "9.5": "rounding-value", "'10:00:00.5'": "rounding-value",
		"'é '": "trailing-space, non-ascii", "'0000-00-00'": "zero-date", "2.00": "", "'a.b'": "", "1270": "",
	} {
		assert.Equal(t, want, feature.OfConstant(text).String(), text)
	}
}

func FuzzRawStatement(f *testing.F) {
	for text := range described {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		raw := &ast.Raw{Text: text}
		assert.True(t, feature.OfStatement(raw).Has(feature.RawSQL))
		assert.True(t, feature.Values().Covers(feature.OfValues(raw)))
	})
}
