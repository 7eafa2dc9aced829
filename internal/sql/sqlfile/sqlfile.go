// Package sqlfile reads a user's schema and migration. It parts the files into statements, and moves
// their names into one database. What a definition means is left to the server.
//
// Each statement that it returns is confined, as package words has it, and holds no comment of any kind.
package sqlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/internal/text/textfile"
)

// The limits. A scenario must have room for several statements.
const (
	maxFileBytes      = 8 << 20
	maxStatementBytes = 128 << 10
	maxTables         = 1000
	maxMigration      = 50
	// maxErrors is how many are told before the rest of a file is given up.
	maxErrors = 10
)

// Files is a schema, and perhaps a migration.
type Files struct {
	Tables    []Table
	Migration []Statement
	// Notes say what was left out or changed, each with its file and line.
	Notes []string
}

// Table is a CREATE TABLE, and the statements of the schema that add to it. Its name is in lower case.
type Table struct {
	Name       string
	Statements []Statement
}

// Statement is one statement, on one line.
type Statement struct {
	File string
	Line int
	Text string
	// Variables holds the assignments that the migration has made to its session by then, with commas between.
	Variables string
}

// Place returns the file and the line at which s begins.
func (s Statement) Place() string { return fmt.Sprintf("%s:%d", s.File, s.Line) }

// Words returns the words of s, without its variables.
func (s Statement) Words() words.List { return words.Split(s.Text) }

// SQL returns s with its variables, for a setup or a submit.
func (s Statement) SQL() ast.Statement {
	if s.Variables == "" {
		return sqlparse.Statement(s.Text)
	}
	return sqlparse.Statement("SET STATEMENT " + s.Variables + " FOR " + s.Text)
}

// Brief returns the start of s, for a message.
func (s Statement) Brief() string { return printable.Clip(strings.ReplaceAll(s.Text, "\n", " "), 60) }

// Read reads the files or folders of a schema, and a migration unless that is "". It tells of several faults at once.
func Read(schemas []string, migration string) (*Files, error) {
	r := newReader()
	for _, path := range schemas {
		files, err := schemaFiles(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if file != path && undoName.MatchString(filepath.Base(file)) {
				r.Notes = append(r.Notes, file+": not read, as it undoes a migration")
			} else if err := r.file(file, r.define); err != nil {
				return nil, err
			}
		}
	}
	if len(r.errs) == 0 && len(r.Tables) == 0 {
		return nil, errors.New(strings.Join(append(r.Notes, strings.Join(schemas, ", ")+" has no CREATE TABLE that can be used"), "\n"))
	}
	if migration != "" && len(r.errs) == 0 {
		if err := r.file(migration, r.migrate); err != nil {
			return nil, err
		}
		if len(r.errs) == 0 && !slices.ContainsFunc(r.Migration, func(s Statement) bool { return s.Words().IsDDL() }) {
			return nil, errors.New(strings.Join(append(r.Notes, migration+" has no schema change that can be tested"), "\n"))
		}
	}
	if len(r.errs) > 0 {
		return nil, errors.Join(r.errs...)
	}
	return &r.Files, nil
}

// schemaFiles returns a file itself, or the definitions in a folder. Dumpling's other files hold rows.
func schemaFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	ending := func(suffix string) (files []string) {
		for _, e := range entries {
			if name := e.Name(); !e.IsDir() && !strings.HasPrefix(name, ".") && strings.HasSuffix(strings.ToLower(name), suffix) {
				files = append(files, filepath.Join(path, name))
			}
		}
		return files
	}
	if tables := ending(dumpedTable); len(tables) > 0 {
		// A view's file drops the table that stood in for it.
		return slices.Concat(ending(dumpedDatabase), tables, ending(dumpedView)), nil
	}
	if files := ending(".sql"); len(files) > 0 {
		slices.SortStableFunc(files, func(a, b string) int { return strings.Compare(versionKey(a), versionKey(b)) })
		return files, nil
	}
	return nil, fmt.Errorf("%s holds no .sql file", path)
}

// Dumpling names its files DATABASE.TABLE-schema.sql, DATABASE.VIEW-schema-view.sql and DATABASE-schema-create.sql.
const dumpedTable, dumpedView, dumpedDatabase = "-schema.sql", "-schema-view.sql", "-schema-create.sql"

var (
	dumpedName = regexp.MustCompile(`^([^.]+)\..*-schema(-view)?\.sql$`)
	// undoName matches a file that undoes a migration, as golang-migrate and Flyway name it.
	undoName = regexp.MustCompile(`(?i:\.down\.sql)$|^U\d[\d._]*__`)
	number   = regexp.MustCompile(`\d+`)
)

// versionKey sorts V2__a.sql before V2_1__a.sql, and both before V10__a.sql.
func versionKey(path string) string {
	return number.ReplaceAllStringFunc(strings.Replace(filepath.Base(path), "__", " ", 1), func(n string) string { return fmt.Sprintf("%020s", n) })
}

func (r *reader) file(path string, use func(Statement) error) error {
	text, err := load(path)
	if err != nil {
		return err
	}
	r.names.current = ""
	if match := dumpedName.FindStringSubmatch(strings.ToLower(filepath.Base(path))); match != nil {
		r.names.current = match[1]
	}
	return r.text(path, text, use)
}

func load(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB; a dump needs no rows, so make it with --no-data", path, maxFileBytes>>20)
	}
	text := textfile.Decode(data)
	if strings.Contains(text, "\x00") {
		return "", fmt.Errorf("%s is not text; unpack it, or save it as UTF-8", path)
	}
	return text, nil
}
