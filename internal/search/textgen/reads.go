package textgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// read returns a SELECT, often through an index, with a predicate on its first column or on that of its condition.
func (g *generator) read(t *table) statement {
	p, hint, columns := g.somePredicate(t), "", t.stable()
	x := oneOf(g.random, where(t.publicIndexes(), func(x *index) bool { return !x.hidden && (!x.primary || g.chance(30)) })...)
	if x != nil && g.chance(75) {
		hint = when(g.may(feature.IndexRead, 80), " FORCE INDEX ("+x.name+")")
		if first := x.parts[0].column; !first.volatile {
			p = only(g.term(t, first))
		}
		if x.condition != nil && slices.Contains(t.columns, x.condition.column) {
			p.terms = append(p.terms[:g.IntN(len(p.terms)+1)], oneOf(g.random, *x.condition, g.term(t, x.condition.column)))
		}
		if covered := where(x.columns(), func(c *column) bool { return !c.volatile }); len(covered) > 0 && g.chance(40) {
			columns = covered
		}
	}
	from := t.name
	if t.partitioning != nil && g.chance(12) {
		from += " PARTITION (" + oneOf(g.random, t.partitioning.parts...).name + ")"
	}
	from += hint + p.String()
	order := g.order(t, false)
	switch first, n := columns[0], g.IntN(100); {
	case n < 8:
		return statement{sql: "SELECT COUNT(*) FROM " + from}
	// Of two strings that compare equal, either may stand for both.
	case n < 25 && !first.quoted && !first.family.stringy() && !first.family.is(documents, floats, doubles):
		return statement{sql: oneOf(g.random, "SELECT DISTINCT "+first.name+" FROM "+from, "SELECT "+first.name+", COUNT(*) FROM "+from+" GROUP BY "+first.name)}
	case n < 45 && order == "" && x != nil && x.parts[0].whole() && !x.parts[0].column.volatile:
		order = " ORDER BY " + x.parts[0].column.name
	}
	read := statement{sql: "SELECT " + list(columns, columnName) + " FROM " + from + order}
	if g.may(feature.ForUpdate, 40) {
		read.sql, read.apply = read.sql+" FOR UPDATE", func() {}
	}
	return read
}

func (g *generator) analyze(t *table) statement {
	return statement{sql: "ANALYZE TABLE " + t.name + g.maybe(50, " ALL COLUMNS")}
}

// prepare gives a client statements whose plans are cached before the first job.
func (g *generator) prepare() {
	if !g.on.Has(feature.Prepared) {
		return
	}
	t, c := g.tables[0], g.client("c1")
	subject := g.assignable(t)
	if subject == nil || subject.family == documents {
		return
	}
	for range g.between(1, 2) {
		name := g.newName("s")
		body, arguments := g.parameterized(t, subject)
		g.exec(c, fmt.Sprintf("PREPARE %s FROM '%s'", name, body))
		execute := func() statement {
			s := arguments()
			s.sql = "EXECUTE " + name + " USING " + s.sql
			return s
		}
		c.prepared = append(c.prepared, execute)
		g.run(c, execute())
	}
}

// parameterized returns a statement with parameters, and a source of arguments for it.
func (g *generator) parameterized(t *table, c *column) (string, func() statement) {
	switch columns := t.writable(); {
	case g.may(feature.Update, 40):
		return fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s = ?", t.name, c.name, t.id.name), func() statement {
			v, id := g.someValue(t, c), g.someRow(t).get(t.id)
			return statement{c.argument(v) + ", " + string(id), func() {
				for _, at := range t.matching(only(equals(t.id, id))) {
					t.update(at, row{c: v})
				}
			}}
		}
	case g.may(feature.Insert, 50):
		marks := list(columns, func(*column) string { return "?" })
		return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", t.name, list(columns, columnName), marks), func() statement {
			r := g.rowToInsert(t, 0)
			return statement{list(columns, func(c *column) string { return c.argument(r.get(c)) }), func() { t.insert(r) }}
		}
	}
	test := oneOf(g.random, equal, equal, atLeast, below)
	return fmt.Sprintf("SELECT %s, %s FROM %s WHERE %[2]s %[4]s ?", t.id.name, c.name, t.name, test), func() statement {
		return statement{sql: c.argument(oneOf(g.random, c.values...))}
	}
}

// argument spells a value for an EXECUTE, which takes no number with an exponent.
func (c *column) argument(v value) string {
	if strings.Contains(string(v), "e") {
		return v.quoted()
	}
	return c.literal(v)
}
