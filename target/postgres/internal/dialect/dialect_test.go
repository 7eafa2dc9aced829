package dialect

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func table() *ast.CreateTable {
	return sqlparse.Statement("CREATE TABLE t (id INT PRIMARY KEY, k BIGINT DEFAULT 7, s VARCHAR(3))").(*ast.CreateTable)
}

func requireRefusal(t *testing.T, want trace.Code, err error) {
	t.Helper()
	refused, trouble := Outcome(err)
	require.NoError(t, trouble)
	require.NotNil(t, refused)
	require.Equal(t, want, refused.Code)
}

func TestCreateTable(t *testing.T) {
	sql, err := CreateTable(sqlparse.Statement(
		"CREATE TABLE t (a TINYINT UNSIGNED NOT NULL, c CHAR(2) DEFAULT 'x', PRIMARY KEY (a), UNIQUE KEY (c), KEY (c, a))").(*ast.CreateTable))
	require.NoError(t, err)
	require.Equal(t, []string{
		`CREATE TABLE "t" ("a" smallint NOT NULL CONSTRAINT "range of a" CHECK ("a" BETWEEN 0 AND 255), ` +
			`"c" bpchar DEFAULT CAST(rtrim(CAST('x' AS text)) AS bpchar) CONSTRAINT "length of c" CHECK (char_length("c") <= 2), ` +
			`"ddlfuzz padding" text DEFAULT repeat('.', 420)) WITH (fillfactor = 10, autovacuum_enabled = off)`,
		`ALTER TABLE "t" ADD CONSTRAINT "t.primary" PRIMARY KEY ("a")`,
		`CREATE UNIQUE INDEX "t.c" ON "t" ("c")`,
		`CREATE INDEX "t.c_2" ON "t" ("c", "a")`,
	}, strings.Split(sql, "; "))
}

func TestChange(t *testing.T) {
	for from, want := range map[string]string{
		"CREATE UNIQUE INDEX u ON t (k, s)":    `CREATE UNIQUE INDEX CONCURRENTLY "t.u" ON "t" ("k", "s")`,
		"ALTER TABLE t ADD INDEX (k)":          `CREATE INDEX CONCURRENTLY "t.k_2" ON "t" ("k")`,
		"ALTER TABLE t ADD INDEX e ((ABS(k)))": `CREATE INDEX CONCURRENTLY "t.e" ON "t" ((ABS("k")))`,
		"DROP INDEX k ON t":                    `DROP INDEX CONCURRENTLY "t.k"`,
		"REINDEX INDEX k ON t":                 `REINDEX INDEX CONCURRENTLY "t.k"`,
	} {
		got, err := Change(table(), sqlparse.Statement(from), []string{"k"}, nil)
		require.NoError(t, err, from)
		require.Equal(t, want, got)
	}
	_, err := Change(table(), sqlparse.Statement("REINDEX INDEX i ON t"), nil, nil)
	requireRefusal(t, trace.NoSuchIndex, err)
	_, err = Change(table(), sqlparse.Statement("CREATE INDEX i ON t (k, k)"), nil, nil)
	requireRefusal(t, trace.DuplicateColumn, err)
	_, err = Change(table(), sqlparse.Statement("CREATE INDEX "+strings.Repeat("i", 60)+" ON t (k)"), nil, nil)
	require.ErrorContains(t, err, "too long for PostgreSQL")
}

func TestTranslate(t *testing.T) {
	for from, want := range map[string]string{
		`INSERT IGNORE INTO t (s, id) VALUES ('''\\', 1)`: `INSERT INTO "t" ("id", "k", "s") VALUES ` +
			`(CAST(1 AS integer), CAST(7 AS bigint), CAST('''\' AS bpchar)) ON CONFLICT DO NOTHING`,
		"UPDATE t SET k = id, id = k WHERE s IS NULL": `UPDATE "t" SET "k" = CAST("id" AS bigint), ` +
			`"id" = CAST(CAST("id" AS bigint) AS integer) WHERE ("s" IS NULL)`,
		"DELETE FROM t WHERE id * k IN (1, 2)":  `DELETE FROM "t" WHERE ((CAST("id" AS bigint) * "k") IN (1, 2))`,
		"SELECT * FROM t ORDER BY k":            `SELECT "id", "k", "s" FROM "t" ORDER BY "k" NULLS FIRST`,
		"SELECT COUNT(*) FROM t FOR UPDATE":     `SELECT count(*) FROM (SELECT "id", "k", "s" FROM "t" FOR UPDATE) AS counted`,
		"UPDATE t SET k = DEFAULT WHERE id = 1": `UPDATE "t" SET "k" = CAST((SELECT 7) AS bigint) WHERE ("id" = 1)`,
	} {
		got, err := DML{Table: table()}.Translate(sqlparse.Statement(from), nil)
		require.NoError(t, err, from)
		require.Equal(t, Query{SQL: want}, got)
	}
}

func TestTranslateRefusesWhatMySQLWould(t *testing.T) {
	for from, want := range map[string]trace.Code{
		"SELECT z FROM t":                      trace.UnknownColumn,
		"INSERT INTO t VALUES (1)":             trace.ColumnCount,
		"INSERT INTO t (id, id) VALUES (1, 1)": trace.ColumnTwice,
		"INSERT INTO t (k) VALUES (1)":         trace.NoDefault,
	} {
		_, err := DML{Table: table()}.Translate(sqlparse.Statement(from), nil)
		requireRefusal(t, want, err)
	}
}

func TestParametersKeepTheTypesOfTheirValues(t *testing.T) {
	body := sqlparse.Statement("PREPARE p FROM 'DELETE FROM t WHERE id = ? OR k = ? OR s = ? OR k < ?'").(*ast.Prepare).Body
	got, err := DML{Table: table(), Args: []ast.Expr{ast.Int(1), ast.Literal{}, ast.Str("a"), ast.Dec("1.5")}}.Translate(body, nil)
	require.NoError(t, err)
	require.Equal(t, Query{
		SQL:  `DELETE FROM "t" WHERE (((("id" = $1::bigint) OR ("k" = NULL)) OR ("s" = $2)) OR ("k" < $3::numeric))`,
		Args: []string{"1", "a", "1.5"},
	}, got)
}

func TestOutcome(t *testing.T) {
	for state, want := range map[string]trace.Code{
		"23505": trace.DuplicateKey, "40001": trace.WriteConflict, "40P01": trace.Deadlock, "XX002": trace.Internal,
	} {
		got, err := Outcome(&pgconn.PgError{Code: state, Message: "m"})
		require.NoError(t, err)
		require.Equal(t, &trace.Error{Code: want, Message: "m (SQLSTATE " + state + ")"}, got)
	}
	// A type mismatch, a full disk and a lost connection say nothing about the database.
	for _, trouble := range []error{&pgconn.PgError{Code: "42883"}, &pgconn.PgError{Code: "53100"}, errors.New("EOF")} {
		got, err := Outcome(trouble)
		require.Nil(t, got)
		require.ErrorIs(t, err, trouble)
	}
}

func TestEachIntegerTypeHasItsRange(t *testing.T) {
	for typ, want := range map[ast.Type][2]string{
		{Kind: ast.TinyInt}:                  {"smallint", "-128 AND 127"},
		{Kind: ast.TinyInt, Unsigned: true}:  {"smallint", "0 AND 255"},
		{Kind: ast.SmallInt}:                 {"smallint", ""},
		{Kind: ast.SmallInt, Unsigned: true}: {"integer", "0 AND 65535"},
		{Kind: ast.Integer}:                  {"integer", ""},
		{Kind: ast.Integer, Unsigned: true}:  {"bigint", "0 AND 4294967295"},
		{Kind: ast.BigInt}:                   {"bigint", ""},
		{Kind: ast.BigInt, Unsigned: true}:   {"numeric(20,0)", "0 AND 18446744073709551615"},
	} {
		require.Equal(t, want, [2]string{typeName(typ), bounds(typ)}, typ)
	}
}
