package sqlfile

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	tableT, tableU = "CREATE TABLE t (a INT)", "CREATE TABLE u (a INT)"
	addB, dropB    = "ALTER TABLE t ADD b INT", "ALTER TABLE t DROP b"
	routine        = "CREATE PROCEDURE p() BEGIN SELECT 1; DROP TABLE t; END"
)

func lines(each ...string) string { return strings.Join(each, "\n") }

// assertRead checks the statements, and the start of each note.
func assertRead(t *testing.T, files *Files, want []string, notes ...string) {
	t.Helper()
	assert.Equal(t, want, files.texts())
	require.Len(t, files.Notes, len(notes), files.Notes)
	for i, note := range notes {
		assert.Contains(t, files.Notes[i], note)
	}
}

func TestADownSectionIsLeftOut(t *testing.T) {
	for up, down := range map[string]string{
		"-- +goose Up": "-- +goose Down", "--+goose up": "--+goose down", "-- +migrate Up notransaction": "-- +migrate Down",
		"-- migrate:up": "-- migrate:down", "-- // add b": "-- //@UNDO", "# --- !Ups": "# --- !Downs",
	} {
		t.Run(down, func(t *testing.T) {
			files, err := read(t, lines(up, tableT+";", down, "DROP TABLE t;"), lines(up, addB, down, dropB))
			require.NoError(t, err)
			assertRead(t, files, []string{tableT, addB}, "s.sql:4: not run, as it is in the section that undoes", "m.sql:4: not run")
		})
	}
}

func TestFormsOfOtherTools(t *testing.T) {
	both := []string{tableT, tableU}
	for name, c := range map[string]struct {
		schema      string
		want, notes []string
	}{
		"goose's files, joined": {
			lines("-- +goose Up", tableT+";", "-- +goose Down", "DROP TABLE t;", "-- +goose Up", tableU), both, []string{"s.sql:4: not run"},
		},
		"goose's block": {
			lines(tableT+";", "-- +goose StatementBegin", routine+";", "-- +goose StatementEnd", tableU), both, []string{"s.sql:3: not run"},
		},
		"an annotation in a string": {"CREATE TABLE t (a INT COMMENT '\n-- +goose Down\n')", []string{"CREATE TABLE t (a INT COMMENT ' -- +goose Down ')"}, nil},
		"liquibase": {
			lines("--liquibase formatted sql", "--changeset a:1 dbms:h2,mysql", "--comment: a's table", tableT, "--rollback DROP TABLE t;",
				"--changeset a:2 dbms:postgresql", "DROP TABLE t", "--changeset a:3 endDelimiter://", routine+"//",
				"--changeset a:4 splitStatements:false", routine, "--changeset a:5 ignore:true", "DROP TABLE t", "--changeset a:6 dbms:!oracle", addB+";", tableU),
			[]string{tableT, addB, tableU}, []string{"s.sql:7: not run", "s.sql:9: not run", "s.sql:11: not run", "s.sql:13: not run"},
		},
		"dashes with no space":  {lines("-------", "--it's t", "CREATE TABLE t (a INT DEFAULT (1", "--1))"), []string{"CREATE TABLE t (a INT DEFAULT (1 --1))"}, nil},
		"use with no semicolon": {lines("USE `shop`", tableT+";", "use crm", tableU), both, nil},
		"mariadb": {
			lines(`/*M!999999\- enable the sandbox mode */`, "/*M!100616 SET NOTE_VERBOSITY=0 */;", "DO SETVAL(`s`, 1, 0);", "CREATE TABLE t (a INT) /*!100301 X*/ /*M!100301 Y*/"),
			[]string{tableT}, []string{"s.sql:3: not run", "s.sql:4: not run, as it is a comment for MariaDB", "/*M!100301 Y*/"},
		},
		"an unknown feature": {tableT + " /*T![new] NEW */", []string{tableT}, []string{"s.sql:1: not run"}},
		"a definer that is a call": {
			lines(tableT+";", "DELIMITER ;;", "CREATE DEFINER=CURRENT_USER() PROCEDURE p() BEGIN DROP TABLE t; END;;"), []string{tableT}, []string{"s.sql:3: not run"},
		},
		"a view of a column called event": {tableT + "; CREATE VIEW v AS SELECT event FROM t", []string{tableT}, []string{"only tables are tested"}},
		"a full-text index":               {tableT + "; CREATE FULLTEXT INDEX i ON db.t (a)", []string{tableT, "ALTER TABLE `t` ADD FULLTEXT INDEX i (a)"}, nil},
		"UPDATE within a statement": {
			"CREATE TABLE t (a INT REFERENCES p (a) ON UPDATE SET NULL) CHARACTER SET ascii; GRANT UPDATE, CREATE TABLE ON *.* TO u; EXPLAIN UPDATE t SET a = 1",
			[]string{"CREATE TABLE t (a INT REFERENCES p (a) ON UPDATE SET NULL) CHARACTER SET ascii"}, []string{"GRANT", "EXPLAIN"},
		},
		"a note on one line":    {"SET @@GLOBAL.GTID_PURGED = 'a:1,\nb:1';" + tableT, []string{tableT}, []string{"a:1, b:1"}},
		"mysqldump's warning":   {lines("mysqldump: [Warning] Using a password on the command line interface can be insecure.", tableT), []string{tableT}, nil},
		"a box with no borders": {lines("| t | CREATE TABLE t (a", "INT) |", "| u | "+tableU+" |"), both, nil},
		"a whole terminal": {
			lines("mysql> use shop", "Reading table information for completion of table and column names",
				"You can turn off this feature to get a quicker startup with -A", "Database changed", `root@db [shop]> show create table t\G`, "Create Table: "+tableT,
				`mysql> show create table u\G;`, "Create Table: "+tableU, "ERROR: ", "No query specified", "mysql> exit", "Bye"), both, nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			files, err := read(t, c.schema, "")
			require.NoError(t, err)
			assertRead(t, files, c.want, c.notes...)
		})
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for migration, want := range map[string]string{
		"ALTER TABLE t SET TIFLASH REPLICA 1\nUPDATE t SET a = 1":                   "a ; is missing",
		"SELECT 1\nDELETE FROM t":                                                   "a ; is missing",
		"ANALYZE TABLE t\nDROP INDEX i ON t":                                        "a ; is missing",
		"GRANT ALL ON *.* TO u\n" + addB:                                            "a ; is missing",
		addB + "\nINSERT INTO t VALUES (1)":                                         "a ; is missing",
		"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.a = 1\n" + tableU: "a ; is missing",
		routine:                             "put DELIMITER lines",
		"ALTER TABLE ${schema}.t ADD b INT": "a placeholder",
		"ALTER TABLE t_${n} ADD b INT":      "a placeholder",
		"ALTER TABLE t ADD \x1b[32mb INT":   "the control character",
		`ALTER TABLE "t" ADD b INT`:         "a name in double quotes",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := read(t, tableT, migration)
			require.Error(t, err)
			assert.Regexp(t, "m.sql:1: .*"+want, err.Error())
		})
	}
}

func TestFolders(t *testing.T) {
	for name, c := range map[string]struct {
		files       map[string]string
		want, notes []string
	}{
		"flyway": {
			map[string]string{"V2__t.sql": tableT, "V2_1__b.sql": addB, "V10__b.sql": dropB, "U2__t.sql": "DROP TABLE t"},
			[]string{tableT, addB, dropB}, []string{"U2__t.sql: not read"},
		},
		"golang-migrate": {
			map[string]string{"1_t.up.sql": tableT, "2_b.up.sql": addB, "2_b.down.sql": dropB}, []string{tableT, addB}, []string{"2_b.down.sql: not read"},
		},
		"a view of Dumpling": {
			map[string]string{"a.t-schema.sql": tableT, "b.t-schema.sql": tableT, "b.t-schema-view.sql": "DROP TABLE IF EXISTS `t`;\nCREATE VIEW t AS SELECT 1"},
			[]string{tableT}, []string{"b.t is called b_t", "b.t-schema-view.sql:2: not run"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for file, text := range c.files {
				require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
			}
			files, err := Read([]string{"."}, "")
			require.NoError(t, err)
			assertRead(t, files, c.want, c.notes...)
		})
	}
}
