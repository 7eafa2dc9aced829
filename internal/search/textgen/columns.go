package textgen

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

type column struct {
	name string
	dataType
	notNull bool
	// fallback is a constant default, if hasDefault is set.
	fallback   value
	hasDefault bool
	// attributes is the rest of the definition: an expression default, ON UPDATE or AUTO_INCREMENT.
	attributes string
	// volatile is set if the server chooses the values, which then differ between runs.
	volatile bool
	// A generated column is computed from base, by a formula with %s in base's place.
	base    *column
	formula string
	stored  bool

	values []value
	// quoted is set once the column may be of a type that is not numeric.
	quoted         bool
	becomesNotNull bool
}

func columnName(c *column) string { return c.name }

func (c *column) definition() string {
	text := c.name + " " + c.spelling()
	if c.base != nil {
		text += " AS (" + fmt.Sprintf(c.formula, c.base.name) + ")" + when(c.stored, " STORED")
	}
	text += when(c.notNull, " NOT NULL") + when(!c.notNull && c.family == timestamps && c.base == nil, " NULL")
	return text + when(c.hasDefault, " DEFAULT "+c.literal(c.fallback)) + c.attributes
}

// literal spells a value for c. A number is quoted unless c is sure to be numeric, since comparing
// strings with a number fails or not by the rows that the plan happens to read.
func (c *column) literal(v value) string {
	if _, isNumber := v.number(); v == null || isNumber && c.family.numeric() && (!c.quoted || c.family == bits) && v[0] != ' ' {
		return string(v)
	}
	return v.quoted()
}

// implied returns the value of a row that was given none.
func (c *column) implied() value {
	switch {
	case c.hasDefault:
		return c.fallback
	case c.notNull:
		return "0"
	}
	return null
}

func (c *column) optional() bool { return c.hasDefault || !c.notNull || c.attributes != "" }

func (g *generator) newColumn(name string, t dataType) *column {
	c := &column{name: name, dataType: t, notNull: g.chance(28), values: g.valuesOf(t)}
	g.giveDefault(c, 30)
	return c
}

// giveDefault replaces c's default: with a constant, by a chance in a hundred, or else with none.
func (g *generator) giveDefault(c *column, percent int) {
	c.hasDefault, c.fallback = !c.family.large() && c.base == nil && g.chance(percent), c.plain(g.IntN(3))
}

// extraColumn returns a column of one of the sorts that the theme has, which may be a plain one.
func (g *generator) extraColumn(t *table) *column {
	name := g.newName("c")
	switch {
	case g.may(feature.GeneratedColumn, 60):
		return g.generatedColumn(t, name)
	case g.may(feature.OnUpdate, 60):
		return g.clockColumn(name, true)
	case g.may(feature.ExpressionDefault, 60):
		return g.computedDefaultColumn(name)
	}
	return g.newColumn(name, g.someType(anyFamily))
}

// clockColumn returns a column that takes the time of the insert, or of the last update.
func (g *generator) clockColumn(name string, onUpdate bool) *column {
	c := &column{name: name, notNull: g.chance(50), volatile: true}
	c.dataType = g.typeOf(oneOf(g.random, timestamps, datetimes), days)
	now := "CURRENT_TIMESTAMP" + when(c.scale > 0, fmt.Sprintf("(%d)", c.scale))
	if c.attributes = " DEFAULT " + now; onUpdate && (g.chance(50) || !g.able.Has(feature.ExpressionDefault)) {
		c.attributes = " DEFAULT " + c.plain(0).quoted()
	}
	c.attributes += when(onUpdate, " ON UPDATE "+now)
	return c
}

func (g *generator) computedDefaultColumn(name string) *column {
	date, document := dataType{family: dates, content: days, name: "DATE"}, dataType{family: documents, content: arrays, name: "JSON"}
	text := dataType{family: chars, content: letters, name: "VARCHAR", size: 36}
	c := &column{name: name, notNull: g.chance(30)}
	switch g.IntN(10) {
	case 0:
		c.dataType, c.attributes, c.volatile = date, " DEFAULT (CURRENT_DATE)", true
	case 1:
		c.dataType, c.attributes, c.volatile = text, " DEFAULT (UUID())", true
	case 2, 3:
		c.dataType, c.attributes = document, " DEFAULT (JSON_ARRAY(1, 2))"
	case 4, 5:
		c.dataType, c.attributes = date, " DEFAULT (STR_TO_DATE('2021-01-11', '%Y-%m-%d'))"
	default:
		return g.clockColumn(name, false)
	}
	c.values = g.valuesOf(c.dataType)
	return c
}

// generatedColumn returns a column that is computed from another.
func (g *generator) generatedColumn(t *table, name string) *column {
	base := g.someColumn(t, t.writable(), func(c *column) bool { return c.attributes == "" && c != t.id })
	if base == nil {
		return g.newColumn(name, integerType(32))
	}
	c := &column{name: name, dataType: base.dataType, base: base, formula: "%s", stored: g.chance(40), values: base.values}
	integer := func(formulas ...string) {
		c.dataType, c.formula, c.values = integerType(64), oneOf(g.random, formulas...), integerType(64).plainValues()
	}
	switch {
	case g.chance(12):
	// These lose something of a value. Only a write that is not strict gets that past the server.
	case base.family == chars && base.content == days && g.able.Has(feature.Date) && g.chance(60):
		c.dataType, c.stored = g.typeOf(dates, days), false
	case base.family == chars && base.content == letters && g.chance(30):
		c.size, c.stored = 2, false
	case base.family.is(decimals, floats, doubles) && base.size < 18 && g.chance(50):
		integer("%s")
	case base.family == integers && base.size < 64:
		integer("%s + 1", "%s * 2", "%s %% 3", "ABS(%s)", "COALESCE(%s, 0)")
	case base.family.is(chars, texts) && g.chance(70):
		c.formula = oneOf(g.random, "LOWER(%s)", "LEFT(%s, 1)", "RTRIM(%s)")
	case base.family.stringy():
		integer("LENGTH(%s)")
	case base.family.calendar():
		integer("HOUR(%s)", "DAYOFMONTH(%s)", "YEAR(%s)")
		// A stored value rightly depends on its writer's time zone, which a check cannot know.
		c.stored = c.stored && base.family != timestamps
	case base.family == documents:
		integer("JSON_LENGTH(%s)")
	default:
		integer("%s IS NULL")
	}
	return c
}

func (g *generator) somePlace(t *table, c *column) string {
	if other := oneOf(g.random, without(t.columns, c)...); other != nil && g.chance(30) {
		return oneOf(g.random, " FIRST", " AFTER "+other.name)
	}
	return ""
}

func (g *generator) addColumn(t *table) *change {
	c := g.extraColumn(t)
	if c.stored = false; c.attributes == "" {
		g.giveDefault(c, 55)
	}
	inline := ""
	if c.base == nil && !c.volatile && checkable(c) && g.may(feature.Check, 50) {
		inline = " CHECK (" + g.someComparison(c).String() + ")"
	}
	return &change{
		reads: without([]*column{c.base}, nil),
		sql:   "ADD COLUMN " + c.definition() + inline + g.somePlace(t, c), kind: course.AddColumn, columns: []*column{c},
		publish: func() {
			if t.columns = append(t.columns, c); !c.volatile && c.base == nil && g.chance(50) {
				t.focus = c
			}
		},
	}
}

func (g *generator) dropColumn(t *table) *change {
	c := g.someColumn(t, without(t.columns, t.id), func(c *column) bool {
		return !t.feeds(c) && !t.partitionsBy(c) && !g.inForeignKey(c) && (!t.filtersBy(c) || g.chance(15)) &&
			!slices.ContainsFunc(t.indexesOn(c), func(x *index) bool { return x.primary || len(x.parts) > 1 })
	})
	if c == nil {
		return nil
	}
	return &change{sql: "DROP COLUMN " + c.name, kind: course.DropColumn, columns: []*column{c}, publish: func() {
		t.columns, t.indexes = without(t.columns, c), without(t.indexes, t.indexesOn(c)...)
		t.checks = where(t.checks, func(k *check) bool { return k.column != c })
		if t.focus == c {
			t.focus = t.id
		}
	}}
}

func (t *table) renamable(c *column) bool {
	return !t.feeds(c) && !t.partitionsBy(c) && !slices.ContainsFunc(t.checks, func(k *check) bool { return k.column == c })
}

func (g *generator) renameColumn(t *table) *change {
	c, name := g.someColumn(t, t.columns, t.renamable), g.newName("r")
	if c == nil {
		return nil
	}
	return &change{sql: "RENAME COLUMN " + c.name + " TO " + name, columns: []*column{c}, publish: func() { c.name = name }}
}

func (g *generator) alterDefault(t *table) *change {
	c := g.someColumn(t, without(t.writable(), t.id), func(c *column) bool { return !c.family.large() })
	if c == nil {
		return nil
	}
	keeps, v := g.chance(65), oneOf(g.random, c.values...)
	return &change{
		sql: "ALTER COLUMN " + c.name + when(keeps, " SET DEFAULT "+c.literal(v)) + when(!keeps, " DROP DEFAULT"), columns: []*column{c},
		publish: func() { c.hasDefault, c.fallback, c.attributes = keeps, v, "" },
	}
}
