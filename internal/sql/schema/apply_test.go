package schema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func start(t *testing.T) schema.Database {
	t.Helper()
	db, refusal := schema.Apply(nil, sqlparse.Statement(`CREATE TABLE t (a INT, b INT, c INT, d INT, KEY (b), KEY (b, c), KEY x (d))
		PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (1), PARTITION q VALUES LESS THAN (5))`))
	require.Nil(t, refusal)
	return db
}

// outline lists the columns, the indexes with their columns, and the partitions.
func outline(t *schema.Table) string {
	var words []string
	for _, c := range t.Columns {
		words = append(words, c.Name)
	}
	for _, x := range t.Indexes {
		words = append(words, x.Name+":"+x.Parts[len(x.Parts)-1].Column)
	}
	if t.Partitioning != nil {
		for _, p := range t.Partitioning.Defs {
			words = append(words, "/"+p.Name)
		}
	}
	return strings.Join(words, " ")
}

func TestEffects(t *testing.T) {
	db := start(t)
	for change, want := range map[string]string{
		"DROP COLUMN d":                      "a b c b:b b_2:c /p /q",
		"DROP COLUMN d, DROP INDEX x":        "a b c b:b b_2:c /p /q",
		"CHANGE c e BIGINT FIRST":            "e a b d b:b b_2:e x:d /p /q",
		"ADD COLUMN e INT AFTER a":           "a e b c d b:b b_2:c x:d /p /q",
		"RENAME INDEX x TO y":                "a b c d b:b b_2:c y:d /p /q",
		"DROP PARTITION p":                   "a b c d b:b b_2:c x:d /q",
		"REMOVE PARTITIONING":                "a b c d b:b b_2:c x:d",
		"PARTITION BY HASH (b) PARTITIONS 2": "a b c d b:b b_2:c x:d /p0 /p1",
		"REORGANIZE PARTITION p INTO (PARTITION r VALUES LESS THAN (0), PARTITION s VALUES LESS THAN (1))": "a b c d b:b b_2:c x:d /r /s /q",
	} {
		next, refusal := schema.Apply(db, sqlparse.Statement("ALTER TABLE t "+change))
		require.Nil(t, refusal, change)
		assert.Equal(t, want, outline(next["t"]), change)
	}
	assert.Equal(t, start(t), db, "Apply changed its argument")
}

func TestRefusals(t *testing.T) {
	for change, certain := range map[string]bool{
		"ADD INDEX x (a)":              true,
		"ADD INDEX y (nope)":           true,
		"DROP COLUMN a":                true,
		"DROP PARTITION p, q":          true,
		"DROP COLUMN c":                false,
		"DROP COLUMN d, ADD INDEX (d)": false,
	} {
		_, refusal := schema.Apply(start(t), sqlparse.Statement("ALTER TABLE t "+change))
		require.NotNil(t, refusal, change)
		assert.Equal(t, certain, refusal.Certain, change)
	}
}

func TestClausesClashOnlyOverWhatOneOfThemChanges(t *testing.T) {
	def, refusal := schema.New(sqlparse.Statement("CREATE TABLE t (a INT, b INT, KEY b (b))").(*ast.CreateTable))
	require.Nil(t, refusal)
	for changes, want := range map[string]bool{
		"ADD INDEX i (a), ADD INDEX j (a)":             false,
		"ADD INDEX i (a), ADD COLUMN c INT AFTER a":    false,
		"DROP INDEX b, RENAME COLUMN b TO c":           false,
		"ADD INDEX (a), ADD INDEX (a, b)":              true,
		"ADD INDEX i (a), MODIFY a BIGINT":             true,
		"ADD COLUMN c INT AFTER a, DROP COLUMN a":      true,
		"RENAME INDEX b TO i, ALTER INDEX b INVISIBLE": true,
		"CHANGE a c INT, RENAME COLUMN b TO c":         true,
	} {
		assert.Equal(t, want, def.Clash(sqlparse.Statement("ALTER TABLE t "+changes).(*ast.AlterTable).Changes), changes)
	}
}

func TestOnlyATypeThatOldHistoriesLackMayShowAsOther(t *testing.T) {
	for kind, differs := range map[ast.TypeKind]bool{ast.Integer: true, ast.JSON: true, ast.JSON + 1: false} {
		want := &schema.Table{Columns: []schema.Column{{ColumnDef: ast.ColumnDef{Name: "a", Type: ast.Type{Kind: kind}}}}}
		got := want.Describe()
		got.Columns[0].Type = ast.Type{}
		assert.Equal(t, differs, schema.Diff(want, got) != nil, kind)
		got.Columns[0].Type = ast.Type{Kind: ast.Datetime}
		assert.NotNil(t, schema.Diff(want, got), kind)
	}
}

func TestAnOtherTypeMustHaveTheRightFieldTypeIfItHasOne(t *testing.T) {
	const date, timestamp = 10, 7
	want := &schema.Table{Columns: []schema.Column{{ColumnDef: ast.ColumnDef{Name: "a", Type: ast.Type{Kind: ast.Date}}}}}
	got := want.Describe()
	got.Columns[0].Type, got.Columns[0].FieldType = ast.Type{}, date
	assert.Empty(t, schema.Diff(want, got))
	got.Columns[0].FieldType = timestamp
	assert.Equal(t, []schema.Difference{{Fault: schema.TypeDiffers, Name: "a"}}, schema.Diff(want, got))
}
