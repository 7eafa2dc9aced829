package sqlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// read reads a schema, and a migration unless that is "", from files named s.sql and m.sql.
func read(t *testing.T, schema, migration string) (*Files, error) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("s.sql", []byte(schema), 0o600))
	if migration == "" {
		return Read([]string{"s.sql"}, "")
	}
	require.NoError(t, os.WriteFile("m.sql", []byte(migration), 0o600))
	return Read([]string{"s.sql"}, "m.sql")
}

// texts returns each statement, with single spaces.
func (f *Files) texts() (all []string) {
	for _, t := range f.Tables {
		for _, s := range t.Statements {
			all = append(all, strings.Join(strings.Fields(s.Text), " "))
		}
	}
	for _, s := range f.Migration {
		all = append(all, strings.TrimSpace(s.Variables+" "+strings.Join(strings.Fields(s.Text), " ")))
	}
	return all
}

const shown = "CREATE TABLE `t` (\n  `a` int DEFAULT '1' COMMENT 'x;y',\n  PRIMARY KEY (`a`) /*T![clustered_index] CLUSTERED */\n) ENGINE=InnoDB"

func TestEachLayoutGivesTheSameTable(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shown)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"bare":    shown,
		"windows": "\uFEFF" + strings.ReplaceAll(shown, "\n", "\r\n") + ";\r\n\x1a",
		"old mac": "-- a title\r" + strings.ReplaceAll(shown, "\n", "\r"),
		"utf-16":  utf16,
		"latin-1": "-- caf\xe9\n" + shown,
		"boxed": "mysql> SHOW CREATE TABLE t;\n+-------+------+\n| Table | Create Table   |\n+-------+------+\n| t     | " + shown +
			" |\n+-------+------+\n1 row in set (0.00 sec)\n\nmysql> ",
		"vertical": "MySQL [shop]> show create table t\\G\n*************** 1. row ***************\n       Table: t\nCreate Table: " + shown + "\n1 row in set (0.001 sec)\n",
		"piped":    "Table\tCreate Table\nt\t" + strings.ReplaceAll(shown, "\n", `\n`) + "\n",
		"dump": "/*!999999\\- enable the sandbox mode */\n/*!40101 SET @OLD=@@SQL_MODE, SQL_MODE='' */;\nDROP TABLE IF EXISTS `t`;\n" + shown +
			";\nLOCK TABLES `t` WRITE;\n/*!40000 ALTER TABLE `t` DISABLE KEYS */;\nUNLOCK TABLES;\n" +
			"/*!50001 CREATE TABLE `v` (a tinyint) */;\n/*!50001 DROP TABLE IF EXISTS `v`*/;\n" +
			"DELIMITER $$\nCREATE DEFINER=`u`@`h` PROCEDURE p() BEGIN DROP TABLE t; CREATE TABLE x (a INT); END$$\nDELIMITER ;\n",
	} {
		t.Run(name, func(t *testing.T) {
			files, err := read(t, text, "")
			require.NoError(t, err)
			assert.Equal(t, []string{"CREATE TABLE `t` ( `a` int DEFAULT '1' COMMENT 'x;y', PRIMARY KEY (`a`) CLUSTERED ) ENGINE=InnoDB"}, files.texts())
		})
	}
}

func TestWhatIsRun(t *testing.T) {
	const table = "CREATE TABLE t (a INT)"
	for name, c := range map[string]struct {
		schema, migration string
		want, notes       []string
	}{
		"definitions with no semicolon": {schema: table + "\nCREATE TABLE u (a INT)", want: []string{table, "CREATE TABLE u (a INT)"}},
		"an index below its table":      {schema: table + "; CREATE INDEX i ON db.t (a)", want: []string{table, "CREATE INDEX i ON `t` (a)"}},
		"qualified names": {
			schema:    "CREATE TABLE shop . `Order` (a INT, FOREIGN KEY (a) REFERENCES/**/crm.p (id))",
			migration: "USE mysql; ALTER TABLE shop.order ADD b INT; UPDATE shop.order SET shop.order.b = 1; CREATE TABLE shop.n LIKE shop.order",
			want: []string{
				"CREATE TABLE `order` (a INT, FOREIGN KEY (a) REFERENCES `p` (id))", "ALTER TABLE `order` ADD b INT", "UPDATE `order` SET `order`.b = 1", "CREATE TABLE `n` LIKE `order`",
			},
		},
		"one name in two databases": {
			schema: "USE a; " + table + ";\nUSE b; " + table, migration: "ALTER TABLE b.t ADD x INT; RENAME TABLE a.t TO c.t",
			want:  []string{table, "CREATE TABLE `b_t` (a INT)", "ALTER TABLE `b_t` ADD x INT", "RENAME TABLE `t` TO `c_t`"},
			notes: []string{"s.sql:2: b.t is called b_t", "m.sql:1: c.t is called c_t"},
		},
		"the collation of a database": {
			schema: "CREATE DATABASE d /*!40100 DEFAULT CHARACTER SET utf8 COLLATE utf8_general_ci */; USE d; " + table + "; CREATE TABLE u (a INT) CHARSET=ascii",
			want:   []string{table + " CHARSET = utf8 COLLATE = utf8_general_ci", "CREATE TABLE u (a INT) CHARSET=ascii"},
		},
		"options that reach the cluster": {
			schema: "CREATE TABLE cache (ttl INT, d DATE) ROW_FORMAT=COMPACT /*T![placement] PLACEMENT POLICY=`east` */ /*T![ttl] TTL=`d` + INTERVAL 3 DAY */ /*T![ttl] TTL_ENABLE='ON' */",
			want:   []string{"CREATE TABLE `cache` (`ttl` INT, d DATE) ROW_FORMAT = DEFAULT"},
			notes:  []string{"s.sql:1: left out of the definition: PLACEMENT POLICY, TTL, TTL_ENABLE"},
		},
		"statements that reach the cluster": {
			schema: "DROP DATABASE prod;\n/*!50000 SET GLOBAL read_only = 1 */;\n" + table + ";\nCREATE TABLE s (a INT DEFAULT NEXTVAL(prod.ids))",
			migration: "SET @@GLOBAL.a = 1, b = 2;\nSET tidb_gc_enable = 0;\nALTER TABLE t SET TIFLASH REPLICA 1;\nGRANT ALL ON *.* TO u;\n" +
				"/*T! DROP SCHEMA prod */;\nSELECT 1 INTO OUTFILE 'f';\nDROP TABLE prod.other",
			want: []string{table, "DROP TABLE `other`"},
			notes: []string{
				"s.sql:1: not run", "s.sql:2: not run", "s.sql:4: not run",
				"m.sql:1: not run", "m.sql:1: not run", "m.sql:2: not run", "m.sql:3: not run", "m.sql:4: not run", "m.sql:5: not run", "m.sql:6: not run",
			},
		},
		"the variables of a migration": {
			schema:    table,
			migration: "SET NAMES utf8; SET @old = @@sql_mode, SESSION sql_mode = ''; BEGIN; ALTER TABLE t ADD b INT; SET sql_mode = @old; ALTER TABLE t ADD c INT; COMMIT",
			want:      []string{table, "sql_mode = '' ALTER TABLE t ADD b INT", "ALTER TABLE t ADD c INT"},
		},
		"no-break spaces":  {schema: "CREATE\u00a0TABLE t (a ENUM('x\u00a0y'))", want: []string{"CREATE TABLE t (a ENUM('x y'))"}, notes: []string{"s.sql:1: a no-break space"}},
		"rows in a schema": {schema: table + ";\nINSERT INTO t VALUES (1);\nINSERT INTO t VALUES (2)", want: []string{table}, notes: []string{"s.sql:2: the schema's rows"}},
	} {
		t.Run(name, func(t *testing.T) {
			files, err := read(t, c.schema, c.migration)
			require.NoError(t, err)
			assert.Equal(t, c.want, files.texts())
			require.Len(t, files.Notes, len(c.notes), files.Notes)
			for i, note := range c.notes {
				assert.Contains(t, files.Notes[i], note)
			}
		})
	}
}

func TestWhatIsRefused(t *testing.T) {
	const table = "CREATE TABLE t (a INT);\n"
	var manyTables strings.Builder
	for n := range maxTables + 1 {
		fmt.Fprintf(&manyTables, "CREATE TABLE t%d (a INT);\n", n)
	}
	for _, c := range [][3]string{
		{"-- nothing", "", "s.sql has no CREATE TABLE"},
		{table + "CREAT TABLE u (a INT);", "", `s.sql:2: cannot use "CREAT TABLE u`},
		{table + "SET a = 1\nCREATE TABLE u (a INT);", "", "s.sql:2: .*a ; is missing"},
		{table + "\nCREATE TABLE u (a CHAR DEFAULT 'x);", "", "s.sql:3: a quote or a comment"},
		{table + "/*!50000 DROP TABLE t;", "", "s.sql:2: a comment begins"},
		{table + table, "", "s.sql:2: .*defined already, at s.sql:1"},
		{"CREATE TABLE t (a CHAR DEFAULT ‘x’)", "", "s.sql:1: .*the character ‘"},
		{"CREATE TABLE t (a ENUM('\xe9'))", "", "s.sql:1: .*not in UTF-8"},
		{"\x1f\x8b\x08\x00", "", "s.sql is not text"},
		{strings.Repeat(" ", maxFileBytes+1), "", "limit of 8 MiB"},
		{manyTables.String(), "", "s.sql:1001: .*limit of 1000 tables"},
		{table, strings.Repeat("TRUNCATE t;\n", maxMigration+1), "m.sql:51: .*limit of 50 statements"},
		{table, "DROP DATABASE d", "m.sql:1: not run.*\nm.sql has no schema change"},
		{table, "BEGIN\nUPDATE t SET a = 1;", "m.sql:1: .*a ; is missing"},
		{table, "\nCALL p()", "m.sql:2: cannot use"},
		{table, "PREPARE p FROM 'DROP DATABASE d'", "m.sql:1: cannot use"},
		{table, "ALTER TABLE t ADD b INT, SET TIFLASH REPLICA 1", "m.sql:1: .*acts on the cluster"},
		{table, "UPDATE t, prod.u SET u.a = 1", "m.sql:1: .*may reach beyond"},
		{table, "UPDATE t SET a = LOAD_FILE('f')", "m.sql:1: .*may reach beyond"},
		{table, "UPDATE t SET a = @x", "m.sql:1: .*reads a variable"},
		{table, "DELIMITER //\nALTER TABLE t ADD b INT; DROP DATABASE d//", "m.sql:2: .*may reach beyond"},
		{table, "SET sql_mode = 'NO_BACKSLASH_ESCAPES'", "m.sql:1: .*the mode must be"},
		{"USE a; " + table + "USE b; " + table, "TRUNCATE t", "m.sql:1: .*both a and b have a table t"},
	} {
		t.Run(c[2], func(t *testing.T) {
			_, err := read(t, c[0], c[1])
			require.Error(t, err)
			assert.Regexp(t, c[2], err.Error())
		})
	}
}

func TestAFolderOfDumpling(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"shop-schema-create.sql": "CREATE DATABASE `shop` /*!40100 DEFAULT CHARACTER SET ascii */;",
		"shop.t-schema.sql":      "/*!40101 SET NAMES binary*/;\nCREATE TABLE `t` (a INT);",
		"test.t-schema.sql":      "CREATE TABLE `t` (b INT);",
		"shop.t.000000000.sql":   "rows, which are not read",
		"metadata":               "Started dump",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	files, err := Read([]string{dir}, "")
	require.NoError(t, err)
	assert.Equal(t, []string{"CREATE TABLE `t` (a INT) CHARSET = ascii", "CREATE TABLE `test_t` (b INT)"}, files.texts())
}

// FuzzRead checks that, whatever a file holds, nothing that is to be run can leave its database.
func FuzzRead(f *testing.F) {
	f.Add(shown)
	f.Add("USE a; CREATE TABLE b.t (ttl INT) TTL = d + INTERVAL 1 DAY; /*!40101 ALTER TABLE c.t RENAME TO d.1u */")
	f.Add("SET sql_mode = '', GLOBAL a = 1; DELIMITER $$\nUPDATE a.t SET x = 1--/**/1$$ ALTER TABLE t ADD c INT")
	f.Add("| t | CREATE TABLE t (a INT) |\n+---+\n")
	f.Fuzz(func(t *testing.T, text string) {
		r := newReader()
		_, _ = r.text("s.sql", text, r.define), r.text("m.sql", text, r.migrate) // what was taken before an error must be sound too
		all := r.Migration
		for _, table := range r.Tables {
			all = append(all, table.Statements...)
		}
		for _, s := range all {
			require.True(t, words.Confined(s.SQL()) || !isRaw(s.SQL()), s.Text)
			require.False(t, hasComment(s.SQL().String()), s.Text)
			require.False(t, s.Words().IsDDL() && s.Words().Has("."), s.Text)
		}
	})
}
