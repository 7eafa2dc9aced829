package outline_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func of(text string) outline.Outline { return outline.Of(sqlparse.Statement(text)) }

func ExampleOf() {
	o := outline.Of(sqlparse.Statement("CREATE TABLE t (id INT PRIMARY KEY, note TEXT NOT NULL COMMENT 'free text')"))
	fmt.Println(o.Statement)
	fmt.Println(o.Obstacles)
	// Output:
	// CREATE TABLE t (id INT PRIMARY KEY, note OTHER NOT NULL)
	// [column note: the type TEXT is outside the subset]
}

var outlines = []struct {
	text, want string
	obstacles  int
}{
	{
		"CREATE TABLE IF NOT EXISTS `t` (`id` bigint /*T![auto_rand] AUTO_RANDOM(5) */, `s` set('a','null') NOT NULL DEFAULT 'a', v varchar(4) COLLATE utf8mb4_unicode_ci, " +
			"PRIMARY KEY (`id`) /*T![clustered_index] CLUSTERED */, KEY k USING HASH (v(2) DESC) COMMENT 'x') ENGINE=InnoDB /*T! SHARD_ROW_ID_BITS=4 */",
		"CREATE TABLE t (id BIGINT PRIMARY KEY CLUSTERED, s OTHER NOT NULL DEFAULT 'a', v OTHER, KEY k (v(2)))", 4,
	},
	{"CREATE TABLE t (k INT REFERENCES p (id) ON DELETE SET NULL ON UPDATE CASCADE NOT NULL) PARTITION BY KEY (k)", "CREATE TABLE t (k INT NOT NULL) PARTITION BY OTHER (``) ()", 2},
	{"CREATE TABLE t (s CHAR(2)) DEFAULT CHARSET=latin1", "CREATE TABLE t (s CHAR(2)) COLLATE other", 1},
	{"ALTER TABLE t CHANGE a b FLOAT NOT NULL AFTER c, ADD g INT AS (b DIV 2), ALGORITHM=INPLACE", "ALTER TABLE t CHANGE COLUMN a b OTHER NOT NULL AFTER c, ADD COLUMN g INT AS (b DIV 2)", 3},
	{"ALTER TABLE t ADD CONSTRAINT c CHECK (k > 0) NOT ENFORCED, ALTER k SET DEFAULT 1", "ALTER TABLE t ADD CHECK (k > 0), ALTER COLUMN k SET DEFAULT 1", 2},
	{"CREATE UNIQUE INDEX IF NOT EXISTS u ON t ((MD5(k)), v) WHERE v > 0", "ALTER TABLE t ADD UNIQUE INDEX u ((MD5(k)), v)", 2},
	{"SET STATEMENT sql_mode = '' FOR ALTER TABLE t MODIFY k INT", "ALTER TABLE t MODIFY COLUMN k INT", 0},
	{"DELETE FROM t WHERE k > 1 ORDER BY k DESC, id", "DELETE FROM t WHERE k > 1", 0},
	{"DROP TABLE IF EXISTS t", "DROP TABLE t", 0},
	{"insert t values (-1, now()), (x'ff', default) on duplicate key update k = values(k)", "INSERT INTO t VALUES (-1, now()), (x'ff', DEFAULT) ON DUPLICATE KEY UPDATE k = VALUES(k)", 2},
	{"update t set value = value / 2 where id=1 and s like 'a%'", "UPDATE t SET value = value / 2 WHERE id = 1 AND s like 'a%'", 2},
}

func TestAnOutlineKeepsWhatIsInTheSubset(t *testing.T) {
	for _, c := range outlines {
		o := of(c.text)
		assert.Equal(t, c.want, o.Statement.String())
		assert.Len(t, o.Obstacles, c.obstacles, c.text)
	}
	create := of("CREATE TABLE t (a INT AUTO_INCREMENT, b DATETIME DEFAULT NOW() ON UPDATE NOW(), c INT DEFAULT (1) CHECK (c IS NOT NULL))").Statement.(*ast.CreateTable)
	for i, want := range []ast.Filling{ast.Counted, ast.OpaqueDefault | ast.SureDefault | ast.OnUpdate, ast.OpaqueDefault} {
		assert.Equal(t, want, create.Columns[i].Filling)
		assert.Equal(t, i == 0, create.Columns[i].NotNull)
	}
	assert.Len(t, create.Checks, 1)
}

func TestAPartThatMayDoAnythingLeavesTheStatementRaw(t *testing.T) {
	for _, text := range []string{
		"CREATE TABLE t LIKE u", "CREATE TABLE t (at DATETIME) TTL = at + INTERVAL 1 DAY", "CREATE TABLE t (k INT) AS SELECT 1", "CREATE TABLE other.t (k TEXT)",
		"CREATE TEMPORARY TABLE t (k INT)", "CREATE TABLE t (k INT /*T![future] NOT NULL */)", "ALTER TABLE t CACHE", "ALTER TABLE t CHARSET = latin1", "DROP TABLE t, u",
		"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u WITHOUT VALIDATION", "ALTER TABLE t ADD k TEXT, RENAME TO u", "ALTER TABLE t ADD k INT UNIQUE",
		"DELETE FROM t WHERE k IN (SELECT k FROM u)", "UPDATE t SET k = NOW() LIMIT 1", "UPDATE IGNORE t SET k = 1", "UPDATE t, u SET k = 1", "SELECT SUM(k) FROM t",
		"INSERT /*+ SET_VAR(sql_mode = '') */ INTO t VALUES (1)", "DELETE FROM t WHERE k LIKE 'a'; DROP TABLE t",
	} {
		o := of(text)
		assert.IsType(t, &ast.Raw{}, o.Statement, text)
		assert.NotEmpty(t, o.Obstacles, text)
	}
}

func TestReferences(t *testing.T) {
	require.Equal(t, []outline.Reference{{Child: "c", Parent: "p", Columns: []string{"a", "b"}}, {Child: "c", Parent: "q", Columns: []string{"id"}, Acts: true}},
		outline.References(sqlparse.Statement("CREATE TABLE IF NOT EXISTS c (x INT, FOREIGN KEY (x, y) REFERENCES `db`.`P` (a, b), z INT REFERENCES q (id) ON UPDATE SET NULL)")))
}

func FuzzOf(f *testing.F) {
	for _, c := range outlines {
		for end := range len(c.text) + 1 {
			f.Add(c.text[:end])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := sqlparse.Statement(text)
		outline.References(s)
		o := outline.Of(s)
		if _, raw := o.Statement.(*ast.Raw); raw {
			require.NotEmpty(t, o.Obstacles)
		}
		table, _ := schema.New(sqlparse.Statement("CREATE TABLE t (a INT, k INT, v INT)").(*ast.CreateTable))
		require.NotPanics(t, func() { schema.Apply(schema.Database{"t": table}, o.Statement) }, o.Statement.String())
	})
}
