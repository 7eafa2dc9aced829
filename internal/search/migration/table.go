package migration

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// pool is one table through all of a migration, under whichever names, and the rows that fit it throughout.
type pool struct {
	versions []*table
	rows     []*row
	// changed is set if a statement of the migration names it.
	changed bool
}

func (p *pool) name() string { return p.versions[0].Name }

// column is one column through all of a migration.
type column struct {
	types []textgen.Type
	// usual holds values that are likely to fit each of those types, and unusual some that may not.
	usual, unusual []value
	// bound is set if a constraint or the partitioning may refuse a usual value.
	bound bool
}

// table is a table at one moment.
type table struct {
	*definition
	pool   *pool
	fields []*field
}

// field is a column at one moment.
type field struct {
	trace.Column
	*column
	// random is set for AUTO_RANDOM, which takes a value only from a session that allows it.
	random bool
}

func (t *table) quoted() string { return sqlfile.Quote(t.Name) }
func (f *field) quoted() string { return sqlfile.Quote(f.Name) }

func (f *field) writable() bool { return f.Generated == "" }

// stable reports whether f holds the same in every run, even where a statement gives it no value.
func (f *field) stable() bool { return !f.OnUpdate && !words.Split(f.Default).Volatile() }

func (f *field) optional() bool { return !f.NotNull || f.HasDefault || f.Automatic }

// names reports whether a row can be found by its value in f.
func (f *field) names() bool { return f.writable() && !f.OnUpdate && !f.ever("json", "vector") }

func (t *table) field(name string) *field {
	return firstOf(t.fields, func(f *field) bool { return f.Name == name })
}

func (t *table) writable() []*field { return where(t.fields, (*field).writable) }

// sources returns the writable columns that some SQL mentions, or from which those that it mentions are computed.
func (t *table) sources(sql words.List) (found []*field) {
	for i, f := range t.fields {
		switch {
		case !sql.Mentions(f.Name):
		case f.writable():
			found = append(found, f)
		default:
			// A generated column refers to no later one of its sort, so the search ends.
			earlier := &table{fields: slices.Concat(t.fields[:i], where(t.fields[i:], (*field).writable))}
			found = append(found, earlier.sources(words.Split(f.Generated))...)
		}
	}
	return distinct(found)
}

// keyOf returns the writable columns that decide a row's entries in an index.
func (t *table) keyOf(x trace.Index) []*field {
	return t.sources(words.Split(list(x.Parts, func(p trace.Part) string { return cmp.Or(p.Expr, sqlfile.Quote(p.Column)) })))
}

// uniqueKeys returns the primary key first.
func (t *table) uniqueKeys() (keys [][]*field) {
	for _, x := range t.Indexes {
		if key := t.keyOf(x); x.Unique && len(key) > 0 && x.Name == ast.PrimaryName {
			keys = slices.Insert(keys, 0, key)
		} else if x.Unique && len(key) > 0 {
			keys = append(keys, key)
		}
	}
	return keys
}

// handle returns the columns by which statements name a row: a unique key, or else the column with the most values, or none.
func (t *table) handle() []*field {
	for _, key := range t.uniqueKeys() {
		if len(where(key, (*field).names)) == len(key) {
			return key
		}
	}
	if able := where(t.fields, (*field).names); len(able) > 0 {
		return []*field{slices.MaxFunc(able, func(a, b *field) int { return cmp.Compare(min(len(a.usual), poolRows), min(len(b.usual), poolRows)) })}
	}
	return nil
}

func columnsOf(fields []*field) []*column {
	return mapped(fields, func(f *field) *column { return f.column })
}

// having returns the writable fields that are among some columns.
func (t *table) having(columns []*column) []*field {
	return where(t.writable(), func(f *field) bool { return slices.Contains(columns, f.column) })
}

func tableNamed(tables []*table, name string) *table {
	return firstOf(tables, func(t *table) bool { return t.Name == name })
}

func tableOf(tables []*table, p *pool) *table {
	return firstOf(tables, func(t *table) bool { return t.pool == p })
}

// succeed returns the tables after a statement, each joined to the table and the columns that it was before.
func succeed(before []*table, after []*definition, statement words.List) []*table {
	return mapped(after, func(d *definition) *table {
		// A rename keeps the id, and a truncate the name.
		was := cmp.Or(firstOf(before, func(t *table) bool { return t.ID == d.ID }), tableNamed(before, d.Name))
		if was == nil || was.ID != d.ID && slices.ContainsFunc(after, func(other *definition) bool { return other.ID == was.ID }) {
			was = &table{pool: &pool{}}
		}
		t, declared := &table{definition: d, pool: was.pool}, d.declarations()
		for _, c := range d.Columns {
			f := &field{Column: c, column: &column{}, random: words.Split(declared[c.Name].attributes).Has("auto_random")}
			sameID := firstOf(was.fields, func(old *field) bool { return old.ID == c.ID })
			if old := cmp.Or(sameID, was.field(formerName(statement, c.Name))); old != nil {
				f.column = old.column
			}
			f.types, t.fields = append(f.types, declared[c.Name].Type), append(t.fields, f)
		}
		t.pool.versions = append(t.pool.versions, t)
		return t
	})
}

// formerName returns what a column was called before a statement, which may have a CHANGE COLUMN.
func formerName(l words.List, name string) string {
	for i, w := range l {
		rest := l[i+1:]
		for rest.Starts("column", "if", "exists") {
			rest = rest[1:]
		}
		if w.Is("change") && len(rest) > 1 && rest[1].Text == name {
			return rest[0].Text
		}
	}
	return name
}

// midway returns the tables of a catalog that was read during a job, which has some parts from before it and some from after.
func midway(catalog *trace.Catalog, before, after []*table) (tables []*table) {
	for _, seen := range catalog.Tables {
		like := cmp.Or(tableNamed(after, seen.Name), tableNamed(before, seen.Name))
		if like == nil {
			continue
		}
		t, was := &table{definition: &definition{Table: seen}, pool: like.pool}, cmp.Or(tableOf(before, like.pool), like)
		for _, c := range seen.Columns {
			if known := cmp.Or(like.field(c.Name), was.field(c.Name)); known != nil {
				t.fields = append(t.fields, &field{Column: c, column: known.column, random: known.random})
			}
		}
		tables = append(tables, t)
	}
	return tables
}
