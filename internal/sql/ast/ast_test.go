package ast_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func TestOnlyNeededBracketsArePrinted(t *testing.T) {
	a, b, c := ast.Col("a"), ast.Col("b"), ast.Col("c")
	op := func(l ast.Expr, o ast.Operator, r ast.Expr) ast.Expr { return ast.Binary{Op: o, Left: l, Right: r} }
	for want, e := range map[string]ast.Expr{
		"a - b - c":       op(op(a, ast.Sub, b), ast.Sub, c),
		"a - (b - c)":     op(a, ast.Sub, op(b, ast.Sub, c)),
		"(a + b) * c":     op(op(a, ast.Add, b), ast.Mul, c),
		"a OR b AND c":    op(a, ast.Or, op(b, ast.And, c)),
		"(a OR b) AND c":  op(op(a, ast.Or, b), ast.And, c),
		"(a = b) = c":     op(op(a, ast.Eq, b), ast.Eq, c),
		"(a < b) IS NULL": ast.IsNull{X: op(a, ast.Lt, b)},
		"a - -1":          op(a, ast.Sub, ast.Int(-1)),
	} {
		assert.Equal(t, want, ast.ExprString(e))
	}
}

func TestQuoting(t *testing.T) {
	for name, want := range map[string]string{"a_1": "a_1", "key": "`key`", "dense_rank": "`dense_rank`", "1a": "`1a`", "a`b": "`a``b`", "a b": "`a b`"} {
		assert.Equal(t, want, ast.Ident(name))
	}
	assert.Equal(t, `'it''s \\ \n\r\0"'`, ast.Quote("it's \\ \n\r\x00\""))
}

func TestAnIndexThatCreateIndexCannotSpellIsAnAlter(t *testing.T) {
	standalone := func(x ast.IndexDef) string {
		x.Parts = []ast.IndexPart{{Column: "a"}}
		return (&ast.AlterTable{Table: "t", Changes: []ast.Change{ast.AddIndex{Index: x}}, Standalone: true}).String()
	}
	assert.Equal(t, "CREATE UNIQUE INDEX i ON t (a)", standalone(ast.IndexDef{Name: "i", Kind: ast.UniqueIndex}))
	assert.Equal(t, "ALTER TABLE t ADD INDEX (a)", standalone(ast.IndexDef{}))
	assert.Equal(t, "ALTER TABLE t ADD PRIMARY KEY (a)", standalone(ast.IndexDef{Name: ast.PrimaryName, Kind: ast.PrimaryKey}))
}

func TestTables(t *testing.T) {
	for text, want := range map[string][]string{
		"RENAME TABLE a TO b":                             {"a", "b"},
		"ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b": {"a", "b"},
		"PREPARE p FROM 'DELETE FROM a'":                  {"a"},
		"COMMIT":                                          nil,
		"SELECT * FROM a JOIN b":                          nil,
	} {
		assert.Equal(t, want, ast.Tables(sqlparse.Statement(text)), text)
	}
}

func TestBindFollowsTheTextAndLeavesTheBodyAlone(t *testing.T) {
	const text = "UPDATE t SET a = ? + a WHERE b IN (?, ABS(?))"
	body := sqlparse.Statement("PREPARE p FROM '" + text + "'").(*ast.Prepare).Body
	bound, ok := ast.Bind(body, []ast.Expr{ast.Int(1), ast.Str("x"), ast.Literal{}})
	assert.True(t, ok)
	assert.Equal(t, "UPDATE t SET a = 1 + a WHERE b IN ('x', ABS(NULL))", bound.String())
	assert.Equal(t, text, body.String())
	_, ok = ast.Bind(body, []ast.Expr{ast.Int(1)})
	assert.False(t, ok)
}

func TestTheRewriterMeetsEachNameAndConstant(t *testing.T) {
	marked := func(mark string) func(string) string { return func(name string) string { return mark + name } }
	r := ast.Rewriter{Table: marked("t"), Column: marked("c"), Index: marked("i"), Literal: func(l ast.Literal) ast.Literal { return ast.Int(l.Int + 1) }}
	// In each text, the marks and the numbers are those that the rewriter is to give.
	for _, want := range []string{
		"CREATE TABLE tx (cx INT DEFAULT 2, cy INT AS (cx + 2), KEY ix (cx, (ABS(cy)))) PARTITION BY LIST (cx) (PARTITION p VALUES IN (2))",
		"DROP TABLE tx", "TRUNCATE TABLE tx", "RENAME TABLE tx TO ty", "REINDEX INDEX ix ON tx", "VACUUM tx",
		"ALTER TABLE tx ADD INDEX ix (cx), DROP INDEX ix, RENAME INDEX ix TO iy, ALTER INDEX ix INVISIBLE",
		"ALTER TABLE tx ADD COLUMN cx INT AFTER cy, DROP COLUMN cx, RENAME COLUMN cx TO cy, CHANGE COLUMN cx cy INT DEFAULT 2 AFTER cx",
		"ALTER TABLE tx ADD PARTITION (PARTITION p VALUES LESS THAN (2))",
		"ALTER TABLE tx REORGANIZE PARTITION p INTO (PARTITION p VALUES IN (2))",
		"ALTER TABLE tx EXCHANGE PARTITION p WITH TABLE ty",
		"ALTER TABLE tx PARTITION BY HASH (cx) PARTITIONS 3 UPDATE INDEXES (ix GLOBAL)",
		"INSERT INTO tx (cx, cy) VALUES (2, DEFAULT) ON DUPLICATE KEY UPDATE cx = VALUES(cy)",
		"UPDATE tx FORCE INDEX (ix) SET cx = 2 WHERE cy IN (2, cx)",
		"SELECT cx FROM tx FORCE INDEX (ix) WHERE 2 MEMBER OF (cy) ORDER BY cy",
		"PREPARE p FROM 'DELETE FROM tx WHERE cx IS NULL OR cy = ?'", "EXECUTE p USING 2, @v", "SET @v = 2",
	} {
		text := strings.NewReplacer("tx", "x", "ty", "y", "cx", "x", "cy", "y", "ix", "x", "iy", "y", "2", "1").Replace(want)
		s := sqlparse.Statement(text)
		assert.Equal(t, want, r.Statement(s).String())
		assert.Equal(t, text, s.String(), "the original must not change")
	}
}

func TestHistoriesKeepTheirTypeNumbers(t *testing.T) {
	for n, name := range []string{"OTHER", "TINYINT", "SMALLINT", "INT", "BIGINT", "CHAR", "VARCHAR", "DECIMAL", "DATETIME", "JSON", "DATE"} {
		assert.EqualValues(t, n, ast.KindNamed(name))
	}
}
