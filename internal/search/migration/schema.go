package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
)

// Unusable is the error of a schema that lacks, on this server, what there is to test.
type Unusable struct{ error }

// schema is the user's tables that the server accepts.
type schema struct {
	tables map[string]*definition
	// names holds the user's own, in the order of the files. The others stand in for parents that the files lack.
	names []string
	// preamble holds what each database needs before its first table.
	preamble []ast.Statement
	notes    []string
}

// loadSchema has the server make the tables. With a migration, those are the ones that it names, and their neighbours.
func loadSchema(ctx context.Context, d driver.Driver, files *sqlfile.Files) (*schema, error) {
	s, tables, named := &schema{tables: map[string]*definition{}}, files.Tables, namedBy(files.Migration)
	if len(files.Migration) > 0 {
		if err := checkDefined(files); err != nil {
			return nil, &Unusable{err}
		}
		tables = withNeighbours(tables, named)
	}
	all := slices.Concat(mapped(tables, func(t sqlfile.Table) []sqlfile.Statement { return t.Statements })...)
	s.prepareChecks(d.Info(), slices.Concat(all, files.Migration))
	err := onServer(ctx, d, slices.Concat(s.preamble, mapped(all, sqlfile.Statement.SQL)), func(on *server) error {
		for _, statement := range s.preamble {
			on.must(ctx, statement)
		}
		on.must(ctx, &ast.Raw{Text: "SET foreign_key_checks = OFF"}) // a dump has its tables in any order
		lenient := map[string]bool{}
		for _, t := range tables {
			var refused error
			if lenient[t.Name], refused = define(ctx, on, t); refused != nil && slices.Contains(named, t.Name) {
				return &Unusable{refused}
			} else if refused != nil {
				s.notes = append(s.notes, fmt.Sprintf("%v; so table %s is left out", refused, t.Name))
			} else {
				s.names = append(s.names, t.Name)
			}
		}
		for _, def := range on.definitions(ctx) {
			if def.lenient = lenient[def.Name]; slices.Contains(s.names, def.Name) {
				s.tables[def.Name] = def
			}
		}
		return nil
	})
	if err == nil && len(s.names) == 0 && len(files.Migration) == 0 {
		err = &Unusable{errors.New(strings.Join(append(s.notes, "the server accepts no table of the schema"), "\n"))}
	}
	if err == nil {
		s.standIn(tables)
	}
	return s, err
}

func namedBy(statements []sqlfile.Statement) []string {
	return slices.Concat(mapped(statements, sqlfile.Tables)...)
}

// checkDefined refuses a migration that changes a table which nothing has named before.
func checkDefined(files *sqlfile.Files) error {
	known := mapped(files.Tables, func(t sqlfile.Table) string { return t.Name })
	for _, s := range files.Migration {
		named := sqlfile.Tables(s)
		if len(named) > 0 && !slices.Contains(known, named[0]) && !s.Words().Starts("create table", "drop table if exists") {
			return errors.New(strings.Join(append(slices.Clone(files.Notes),
				fmt.Sprintf("%s: the schema has no table %s%s", s.Place(), named[0], spelling.Hint(named[0], known))), "\n"))
		}
		known = append(known, named...)
	}
	return nil
}

// withNeighbours returns the named tables, their parents and their children.
func withNeighbours(tables []sqlfile.Table, named []string) []sqlfile.Table {
	wanted := slices.Clone(named)
	for _, t := range tables {
		if others := namedBy(t.Statements); slices.Contains(named, t.Name) {
			wanted = append(wanted, others...)
		} else if share(others, named) {
			wanted = append(wanted, t.Name)
		}
	}
	return where(tables, func(t sqlfile.Table) bool { return slices.Contains(wanted, t.Name) })
}

// prepareChecks turns CHECK constraints on if the statements have one, since TiDB ignores them by default.
func (s *schema) prepareChecks(info driver.Info, statements []sqlfile.Statement) {
	at := slices.IndexFunc(statements, func(s sqlfile.Statement) bool { return s.Words().NeedsChecks() })
	switch {
	case at < 0:
	case info.Abilities.Has(feature.Settings):
		s.preamble = []ast.Statement{sqlfile.Statement{Text: "SET GLOBAL tidb_enable_check_constraint = ON"}.SQL()}
	default:
		s.notes = append(s.notes, statements[at].Place()+": a CHECK counts only if the server has tidb_enable_check_constraint on; --disruptive turns it on")
	}
}

// define makes a table, and reports whether that needs a session with no SQL mode, as a dump sets one up.
func define(ctx context.Context, on *server, t sqlfile.Table) (lenient bool, err error) {
	for _, s := range t.Statements {
		refusal := on.run(ctx, s.SQL())
		if refusal != nil && refusal.Code == trace.BadDefault {
			on.must(ctx, &ast.Raw{Text: "SET " + noMode})
			refusal, lenient = on.run(ctx, s.SQL()), true
			on.must(ctx, &ast.Raw{Text: "SET sql_mode = DEFAULT"})
		}
		if refusal != nil {
			return false, fmt.Errorf("%s: the server refuses %q: %s", s.Place(), s.Brief(), explain(refusal))
		}
	}
	return lenient, nil
}

// standIn makes up each parent that the schema lacks, from the columns that refer to it.
func (s *schema) standIn(tables []sqlfile.Table) {
	elements, collations := map[string][]string{}, map[string]string{}
	add := func(parent, start, rest string) {
		if !slices.ContainsFunc(elements[parent], func(e string) bool { return strings.HasPrefix(e, start) }) {
			elements[parent] = append(elements[parent], start+rest)
		}
	}
	for _, t := range where(tables, func(t sqlfile.Table) bool { return s.tables[t.Name] != nil }) {
		child := s.tables[t.Name]
		for _, k := range where(child.ForeignKeys, func(k trace.ForeignKey) bool { return s.tables[k.Parent] == nil }) {
			if elements[k.Parent] == nil {
				s.notes = append(s.notes, fmt.Sprintf("%s: the parent %s is not among the tables, so one with only its key stands in", t.Statements[0].Place(), k.Parent))
			}
			for i, name := range k.ParentColumns[:min(len(k.ParentColumns), len(k.Columns))] {
				c := child.declarations()[k.Columns[i]]
				add(k.Parent, sqlfile.Quote(name)+" ", c.spelling+" "+c.characters+" NOT NULL")
			}
			add(k.Parent, "UNIQUE KEY ("+list(k.ParentColumns, sqlfile.Quote)+")", "")
			if _, options := child.elements(); options.Has("collate =") {
				collations[k.Parent] = child.source(options[options.Index("collate ="):][:3])
			}
		}
	}
	for name, all := range elements {
		s.tables[name] = &definition{Table: trace.Table{Name: name}, create: "CREATE TABLE " + sqlfile.Quote(name) + " (" + strings.Join(all, ", ") + ") " + collations[name]}
	}
}

// setUp is the statements that make some tables, parents first. Those in late add the foreign keys that close a cycle, once there are rows.
type setUp struct {
	creates, late []ast.Statement
	order         []string
}

// setUpFor returns the named tables with their parents, and with at most so many of their children. It names the children that it leaves out.
func (s *schema) setUpFor(named []string, mostChildren int) (made setUp, leftOut []string) {
	chosen := where(named, func(name string) bool { return s.tables[name] != nil })
	parents := func(name string) []string {
		return mapped(s.tables[name].ForeignKeys, func(k trace.ForeignKey) string { return k.Parent })
	}
	children := where(s.names, func(name string) bool { return !slices.Contains(chosen, name) && share(parents(name), chosen) })
	kept := min(len(children), mostChildren)
	chosen = slices.Concat(chosen, slices.Concat(mapped(chosen, parents)...), children[:kept])

	made.creates = slices.Clone(s.preamble)
	begun := map[string]bool{}
	var create func(name string)
	create = func(name string) {
		if begun[name] || !slices.Contains(chosen, name) {
			return
		}
		begun[name] = true
		for _, parent := range parents(name) {
			create(parent)
		}
		def := s.tables[name]
		made.order = append(made.order, name)
		made.creates = append(made.creates, def.rewritten(name, func(element words.List) string {
			parent := parentOf(element)
			if parent == "" || slices.Contains(made.order, parent) {
				return def.source(element)
			}
			if slices.Contains(chosen, parent) {
				made.late = append(made.late, sqlfile.Statement{Text: "ALTER TABLE " + sqlfile.Quote(name) + " ADD " + def.source(element)}.SQL())
			}
			return ""
		}).SQL())
	}
	for _, name := range chosen {
		create(name)
	}
	return made, where(children[kept:], func(name string) bool { return !begun[name] })
}
