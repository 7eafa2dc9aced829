package words_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func TestConfined(t *testing.T) {
	for _, text := range []string{
		"CREATE TABLE t (id BIGINT PRIMARY KEY /*T![clustered_index] CLUSTERED */, f FLOAT DEFAULT 1.5e3, UNIQUE KEY (f) GLOBAL, FOREIGN KEY (id) REFERENCES p (id))",
		"ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0.5)",
		"SET STATEMENT sql_mode = '', time_zone = '+08:00' FOR ALTER TABLE t MODIFY a TIMESTAMP",
		"RENAME TABLE a TO b, c TO a",
		"DROP TABLE IF EXISTS a, b",
		"ANALYZE TABLE t",
		"UPDATE t JOIN u ON t.a = u.a AND u.b IN (t.b, t.c) SET t.b = u.b, u.c = 1 WHERE t.id > 2",
		"DELETE t, u FROM t, u WHERE t.a = u.a",
		"INSERT INTO t SELECT u.a, -1.5e-3, .5 FROM u ORDER BY u.a LIMIT 1 ON DUPLICATE KEY UPDATE t.a = 1, t.b = 'shop.orders'",
		"SELECT (SELECT MAX(u.a) FROM u), t.a, @@time_zone FROM t FOR UPDATE",
		"EXPLAIN FORMAT = 'brief' SELECT t.a FROM t",
		"SET SESSION sql_mode = '', @@session.time_zone = 'UTC', @a = 1 + 1",
		"PREPARE p FROM 'DELETE FROM t WHERE a = ''x'' LIMIT 1'",
		"ROLLBACK TO SAVEPOINT s",
		"SHOW CREATE TABLE t",
	} {
		assert.True(t, words.Confined(&ast.Raw{Text: text}), text)
	}
	for _, text := range []string{
		"", "DROP DATABASE shop", "CREATE USER u", "KILL 5", "FLASHBACK TABLE t", "ADMIN CANCEL DDL JOBS 5", "LOCK TABLES t WRITE",
		"DROP TABLE shop.orders", "DROP TABLE `shop` . `orders`", "DROP TABLE shop.1st", "DROP TABLE 1e3.t", "RENAME TABLE t TO shop.t",
		"ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES shop.orders (id)",
		"ALTER TABLE t SET TIFLASH REPLICA 1",
		"UPDATE shop.orders SET a = 1",
		"UPDATE t JOIN u ON t.where = u.a, shop.orders SET b = 1",
		"UPDATE t USE INDEX FOR ORDER BY (k), shop.orders SET b = 1",
		"UPDATE t /*T![none] SET */, shop.orders SET b = 1",
		"UPDATE (t, shop.orders) SET b = 1",
		"DELETE shop.orders FROM t AS shop",
		"INSERT shop.orders VALUES (1)",
		"WITH c AS (SELECT 1) UPDATE shop.orders SET a = 1",
		"SELECT * FROM t WHERE a IN (SELECT id FROM u, mysql.user)",
		"SELECT * FROM (SELECT 1) x, information_schema.tables",
		"SELECT shop.orders.id FROM t",
		"SELECT NEXTVAL(shop.ids)",
		"SELECT * FROM t INTO OUTFILE 'f'",
		"SELECT @@global.time_zone",
		"SELECT 1; DROP DATABASE shop",
		"SELECT 'open",
		"EXPLAIN ANALYZE DELETE FROM shop.orders",
		"SET GLOBAL time_zone = 'UTC'", "SET time_zone = 'UTC', GLOBAL sql_mode = ''", "SET @@global.sql_mode = ''",
		"SET tidb_general_log = 1", "SET @@tidb_general_log = 1", "SET PASSWORD = 'x'", "SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED",
		"SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "SET sql_mode = @mode",
		"/*! SET GLOBAL time_zone = 'UTC' */",
		"SET STATEMENT GLOBAL sql_mode = '' FOR ALTER TABLE t ADD a INT",
		"SET STATEMENT sql_mode = '' FOR DROP DATABASE shop",
		"PREPARE p FROM 'DELETE FROM shop.orders'", "PREPARE p FROM @text",
		"SHOW INDEX FROM orders FROM shop", "SHOW TABLES IN shop",
	} {
		assert.False(t, words.Confined(&ast.Raw{Text: text}), text)
	}
}

func TestEnablesChecks(t *testing.T) {
	for text, want := range map[string]bool{
		"SET GLOBAL tidb_enable_check_constraint = ON":                    true,
		"set @@global.tidb_enable_check_constraint=1":                     true,
		"SET GLOBAL tidb_enable_check_constraint = OFF":                   false,
		"SET GLOBAL tidb_enable_check_constraint = ON, GLOBAL other = ON": false,
	} {
		assert.Equal(t, want, words.Split(text).EnablesChecks(), text)
	}
}

func FuzzConfined(f *testing.F) {
	f.Add("UPDATE t JOIN u ON (t.a = u.a)) SET a = 1")
	f.Add("SET STATEMENT a = 1, FOR PREPARE p FROM ''")
	f.Fuzz(func(t *testing.T, text string) {
		if words.Confined(&ast.Raw{Text: "DROP TABLE shop.t" + text}) {
			t.Errorf("%q hides another database", text)
		}
		words.Confined(&ast.Raw{Text: text})
	})
}
