package sqlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// reader decides what becomes of each statement.
type reader struct {
	Files
	errs  []error
	names names
	// characters holds each database's character set and collation, as the options of a table.
	characters map[string]string
	variables  []variable
	// metRows is set once the schema's rows have been mentioned in a note.
	metRows bool
}

// variable is what a migration has set in its session.
type variable struct{ name, value string }

func newReader() *reader {
	return &reader{names: names{homes: map[string][]*home{}, taken: map[string]bool{}}, characters: map[string]string{}}
}

// limitError ends the reading at once.
type limitError struct{ error }

func (r *reader) text(file, text string, use func(Statement) error) error {
	statements, err := split(file, text)
	if err != nil {
		return err
	}
	for _, s := range statements {
		if s.unused != "" {
			r.leaveOut(s.Statement, s.unused)
			continue
		}
		switch err := use(asAlterTable(s.Statement)); {
		case errors.As(err, new(limitError)):
			return fmt.Errorf("%s: %w", s.Place(), err)
		case err != nil:
			r.errs = append(r.errs, fmt.Errorf("%s: cannot use %q: %w", s.Place(), s.Brief(), err))
		}
		if len(r.errs) >= maxErrors {
			return errors.Join(append(r.errs, errors.New("the rest was not read"))...)
		}
	}
	return nil
}

func (r *reader) note(s Statement, format string, args ...any) {
	r.Notes = append(r.Notes, s.Place()+": "+fmt.Sprintf(format, args...))
}

func (r *reader) leaveOut(s Statement, why string) { r.note(s, "not run, as %s: %s", why, s.Brief()) }

const outside = "it acts outside ddlfuzz's own database"

func changesTable(l words.List) bool {
	return l.Starts("create table", "alter table", "create index", "create unique index", "drop index", "drop table", "drop tables", "rename table", "truncate")
}

// asAlterTable returns CREATE FULLTEXT INDEX and CREATE SPATIAL INDEX as the ALTER TABLE that means the same.
func asAlterTable(s Statement) Statement {
	l := s.Words()
	on, columns := l.Index("on"), l.Index("(")
	if l.Starts("create fulltext index", "create spatial index") && on > 0 && columns > on {
		s.Text = "ALTER TABLE" + s.Text[l[on].End:l[columns-1].End] + " ADD " + s.Text[l[1].Start:l[on].Start] + s.Text[l[columns].Start:]
	}
	return s
}

// created returns the kind of thing that l creates, or "". A DEFINER and other options may stand before the keyword.
func created(l words.List) string {
	for i := 1; i < len(l) && l[0].Is("create"); i++ {
		if !l[i-1].Is("=") && l[i].Is("procedure", "function", "trigger", "event", "table", "index", "view", "sequence", "database", "schema", "user", "role") {
			return l[i].Text
		}
	}
	return ""
}

// isRoutine reports whether l makes something that has statements of its own.
func isRoutine(l words.List) bool {
	return slices.Contains([]string{"procedure", "function", "trigger", "event"}, created(l))
}

// runsOn reports whether another statement begins within l, where it could be passed over unseen.
func runsOn(l words.List) bool {
	rest := l.Skip(1)
	switch {
	case l.Starts("show"):
		rest = l.Skip(2)
	case l.Starts("explain", "desc", "describe", "with"): // a write may be part of it
		return rest.Has(definitions...)
	case l.Starts("grant", "revoke"): // the names of privileges come first
		rest = l.Skip(max(l.Index("to"), l.Index("from"), 1))
	case isRoutine(l): // a trigger's body may write, and another's may do anything
		return created(l) == "trigger" && rest.Has(definitions...)
	}
	return rest.Has(definitions...) || hasWrite(rest) || !l.Starts("alter table") && rest.Has("drop index") ||
		l.Starts("set", "begin", "start", "commit", "lock", "unlock", "show", "create database", "drop view") && rest.Has("update")
}

// definitions are phrases that can only begin a statement.
var definitions = []string{"create table", "alter table", "create index", "create unique index", "drop table", "rename table", "truncate table"}

// hasWrite reports whether an INSERT, a REPLACE, an UPDATE or a DELETE begins in l.
func hasWrite(l words.List) bool {
	for i, w := range l {
		if w.Is("update") && (i == 0 || !l[i-1].Is("on", "key")) && l[i:].Has("set") {
			return true
		}
	}
	return l.Has("insert into", "insert ignore into", "replace into", "delete from")
}

// common deals with the statements that mean the same in both files, and reports whether s was one.
func (r *reader) common(s Statement, l words.List) (done bool, err error) {
	outer, clauses := outerClauses(l)
	switch {
	case runsOn(l):
		return true, errors.New("it runs into another statement; a ; is missing, or a line that is not SQL needs -- before it")
	case isRoutine(l):
		return false, nil
	case l.Starts("end"):
		return true, errors.New("it ends a routine that was cut at its semicolons; put DELIMITER lines around the routine")
	case l.Starts("use") && len(l) == 2 && l[1].MayBeName():
		r.names.current = l[1].Text
	case l.Starts("create database", "create schema"):
		r.database(s, l)
	case l.Starts("lock table", "lock tables", "unlock tables", "unlock table", "begin", "start transaction", "commit", "show"):
	case l.Starts("alter table") && l[len(l)-2:].Starts("disable keys", "enable keys"):
	case outer == clauses:
		r.leaveOut(s, "it acts on the cluster")
	case outer > 0:
		return true, errors.New("one of its clauses acts on the cluster; give that one an ALTER TABLE of its own")
	case l.Starts("drop database", "drop schema", "alter database", "alter schema", "grant", "revoke", "flush", "create user", "alter user", "drop user",
		"create role", "drop role", "create placement", "alter placement", "drop placement", "create resource", "alter resource", "drop resource",
		"change master", "change replication", "split"):
		r.leaveOut(s, outside)
	case l.Starts("select", "analyze", "optimize", "admin", "explain", "desc", "describe"):
		r.leaveOut(s, "it changes no table")
	case l.Starts("do setval"), l.Starts("create", "alter") && !changesTable(l) && l[:min(len(l), 24)].Has("view", "sequence"):
		r.leaveOut(s, "only tables are tested")
	case l.Starts("drop view", "drop sequence", "drop procedure", "drop function", "drop trigger", "drop event"):
	default:
		return false, nil
	}
	return true, nil
}

// database notes the defaults that a CREATE DATABASE gives its tables.
func (r *reader) database(s Statement, l words.List) {
	if l = l[2:]; l.Starts("if not exists") {
		l = l[3:]
	}
	options := ""
	for i := 1; i < len(l); i++ {
		value := l.Skip(i + 1)
		if value.Starts("=") {
			value = value[1:]
		}
		if len(value) > 0 && l[i].Is("charset", "set") {
			options += " CHARSET = " + s.Text[value[0].Start:value[0].End]
		} else if len(value) > 0 && l[i].Is("collate") {
			options += " COLLATE = " + s.Text[value[0].Start:value[0].End]
		}
	}
	if len(l) > 0 {
		r.characters[l[0].Text] = options
	}
}

// inherit gives a new table that names no character set that of its database.
func (r *reader) inherit(s Statement) Statement {
	l := s.Words()
	head, body, after := l.Around()
	database := r.names.current
	if len(head) > 3 && head[len(head)-2].Is(".") {
		database = head[len(head)-3].Text
	}
	if l.Starts("create table") && len(body) > 0 && !body.Starts("like") && !after.Has("charset", "character set", "collate") {
		end := l[len(l)-len(after)-1].End
		s.Text = s.Text[:end] + r.characters[database] + s.Text[end:]
	}
	return s
}

// define takes a statement of the schema.
func (r *reader) define(s Statement) error {
	l := s.Words()
	if done, err := r.common(s, l); done {
		return err
	}
	switch {
	case l.Starts("set"):
		if slices.ContainsFunc(l[1:].Items(), setsGlobal) {
			r.leaveOut(s, outside)
		}
	case l.Starts("insert", "replace", "update", "delete", "truncate", "load data"):
		if !r.metRows {
			r.note(s, "the schema's rows are passed over, here and below: ddlfuzz makes its own")
		}
		r.metRows = true
	case isRoutine(l), l.Starts("create temporary table", "create global temporary table"):
		r.leaveOut(s, "only lasting tables are tested")
	case l.Starts("rename table"), l.Starts("alter table") && l.Has("rename to", "rename as"):
		return errors.New("a schema gives each table under one name; put this in the migration")
	case changesTable(l):
		return r.definePart(s)
	default:
		return errors.New("it is no definition of a table")
	}
	return nil
}

func (r *reader) definePart(written Statement) error {
	s, err := r.confine(r.inherit(written))
	if errors.Is(err, errReachesOut) && written.Words().Starts("create table") {
		r.leaveOut(written, err.Error())
		return nil
	} else if err != nil {
		return err
	}
	l, named := s.Words(), Tables(s)
	if len(named) == 0 {
		return errors.New("it names no table")
	}
	at := slices.IndexFunc(r.Tables, func(t Table) bool { return t.Name == named[0] })
	switch creates := l.Starts("create table"); {
	case l.Starts("drop table", "drop tables"):
		r.Tables = slices.DeleteFunc(r.Tables, func(t Table) bool { return slices.Contains(named, t.Name) })
	case creates && at >= 0 && l.Starts("create table if not exists"):
	case creates && at >= 0:
		return fmt.Errorf("table %s is defined already, at %s", named[0], r.Tables[at].Statements[0].Place())
	case creates && len(r.Tables) == maxTables:
		return limitError{fmt.Errorf("the schema has more than the limit of %d tables", maxTables)}
	case creates:
		r.Tables = append(r.Tables, Table{Name: named[0], Statements: []Statement{s}})
	case at < 0:
		return fmt.Errorf("no CREATE TABLE above it defines %s", named[0])
	default:
		r.Tables[at].Statements = append(r.Tables[at].Statements, s)
	}
	return nil
}

// Tables returns the lower-case names of the tables that a statement names, its own first.
func Tables(s Statement) (tables []string) {
	l := s.Words()
	places := tablePlaces(l)
	for at, w := range l {
		if places[at] && w.MayBeName() {
			tables = append(tables, w.Text)
		}
	}
	return tables
}

// migrate takes a statement of the migration. One that may change a table is never passed over.
func (r *reader) migrate(s Statement) error {
	l := s.Words()
	if done, err := r.common(s, l); done {
		return err
	}
	switch {
	case l.Starts("set"):
		return r.set(s, l)
	case !changesTable(l) && !l.Starts("insert", "replace", "update", "delete"):
		return errors.New("a migration may change tables and indexes, and write rows")
	case slices.ContainsFunc(l, func(w words.Word) bool { return w.Kind == sqlparse.Variable }):
		return errors.New("it reads a variable; write the value in its place")
	case len(r.Migration) == maxMigration:
		return limitError{fmt.Errorf("the migration has more than the limit of %d statements; test it in parts", maxMigration)}
	}
	var assignments []string
	for _, v := range r.variables {
		assignments = append(assignments, v.name+" = "+v.value)
	}
	s.Variables = strings.Join(assignments, ", ")
	s, err := r.confine(r.inherit(s))
	if err == nil {
		r.Migration = append(r.Migration, s)
	}
	return err
}

func setsGlobal(item words.List) bool {
	return item.Starts("global", "persist", "persist_only", "instance", "config", "password") ||
		len(item) > 0 && slices.ContainsFunc([]string{"@@global.", "@@persist", "@@instance."}, func(scope string) bool { return strings.HasPrefix(item[0].Text, scope) })
}

// idleVariables bear on the file's encoding, its transactions or a log.
var idleVariables = []string{
	"names", "character", "charset", "character_set_client", "character_set_results", "character_set_connection", "collation_connection",
	"autocommit", "transaction", "sql_notes", "sql_log_bin",
}

// set keeps the assignments that the migration's later statements are to run under.
func (r *reader) set(s Statement, l words.List) error {
	global := false
	for _, item := range l[1:].Items() {
		// A scope holds for the assignments after it too.
		if global = setsGlobal(item) || global && !item.Starts("session", "local"); item.Starts("session", "local") {
			item = item[1:]
		}
		if len(item) < 2 {
			return errors.New("it sets nothing")
		}
		name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(item[0].Text, "@@"), "session."), "local.")
		part := Statement{File: s.File, Line: s.Line, Text: "SET " + s.Text[item[0].Start:item[len(item)-1].End]}
		if global {
			r.leaveOut(part, outside)
			continue
		}
		if strings.HasPrefix(name, "@") || slices.Contains(idleVariables, name) {
			continue
		}
		r.variables = slices.DeleteFunc(r.variables, func(v variable) bool { return v.name == name })
		switch value := item[2:]; {
		case len(value) == 1 && (value[0].Kind == sqlparse.Variable || value[0].Is("default")): // as a dump puts back what it found
		case len(value) == 1 && item[1].Is("=", ":=") && item[0].Kind != sqlparse.Backquoted && confined("SET "+name+" = "+value[0].Text):
			r.variables = append(r.variables, variable{name, s.Text[value[0].Start:value[0].End]})
		case name == "sql_mode":
			return errors.New("the mode must be a constant, without NO_BACKSLASH_ESCAPES")
		default:
			r.leaveOut(part, "it is not known to set only its own session, to a constant")
		}
	}
	return nil
}
