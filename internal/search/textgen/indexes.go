package textgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

type index struct {
	name                       string
	parts                      []keyPart
	unique, primary, clustered bool
	global, hidden             bool
	// condition is that of a partial index.
	condition *comparison
	// pending is set while a job is adding it.
	pending bool
}

type keyPart struct {
	column *column
	prefix int
	// expression has %s in the column's place.
	expression string
}

func (p keyPart) whole() bool { return p.prefix == 0 && p.expression == "" }

func (p keyPart) String() string {
	if p.expression != "" {
		return "(" + fmt.Sprintf(p.expression, p.column.name) + ")"
	}
	return p.column.name + when(p.prefix > 0, fmt.Sprintf("(%d)", p.prefix))
}

func wholeParts(columns ...*column) (parts []keyPart) {
	for _, c := range columns {
		parts = append(parts, keyPart{column: c})
	}
	return parts
}

func (x *index) columns() (all []*column) {
	for _, p := range x.parts {
		all = append(all, p.column)
	}
	return all
}

func (x *index) definition() string {
	parts := " (" + list(x.parts, keyPart.String) + ")"
	text := when(x.unique, "UNIQUE ") + "INDEX " + x.name + parts
	if x.primary {
		text = "PRIMARY KEY" + parts + when(x.clustered, " CLUSTERED") + when(!x.clustered, " NONCLUSTERED")
	}
	if text += when(x.global, " GLOBAL"); x.condition != nil {
		text += " WHERE " + x.condition.String()
	}
	return text
}

// collide reports whether x forbids the two rows together. The server's own values never collide.
func (x *index) collide(a, b row) bool {
	if !x.unique || x.condition != nil && (!x.condition.holds(a) || !x.condition.holds(b)) {
		return false
	}
	return !slices.ContainsFunc(x.columns(), func(c *column) bool {
		if c.base != nil {
			c = c.base
		}
		return c.volatile || a.get(c) == null || a.get(c) != b.get(c)
	})
}

// refuses reports whether x is multi-valued, and r has no array for it.
func (x *index) refuses(r row) bool {
	return slices.ContainsFunc(x.columns(), func(c *column) bool {
		return c.family == documents && r.get(c) != null && !strings.HasPrefix(string(r.get(c)), "[")
	})
}

// lacks returns those of the columns that x does not hold whole.
func (x *index) lacks(columns []*column) []*column {
	return where(columns, func(c *column) bool { return !slices.Contains(x.parts, keyPart{column: c}) })
}

func (g *generator) keyPartOn(c *column) keyPart {
	p := keyPart{column: c}
	switch {
	case c.family == documents:
		p.expression = "CAST(%s AS SIGNED ARRAY)"
	case c.family.large(), c.family.stringy() && c.size > 2 && g.may(feature.PrefixIndex, 60):
		p.prefix = g.between(1, 2)
	case c.volatile || c.attributes != "" || c.base != nil || !g.may(feature.ExpressionIndex, 60):
	case c.family == chars:
		p.expression = "LOWER(%s)"
	case c.family == integers && c.size < 64:
		p.expression = oneOf(g.random, "%s + 1", "%s * 2")
	}
	return p
}

// newIndex returns an index that t can have, or nil.
func (g *generator) newIndex(t *table, unique bool) *index {
	candidates := where(t.columns, func(c *column) bool {
		return (!unique || !c.volatile) && (c.family != documents || c.content == arrays && c.base == nil && g.on.Has(feature.MultiValuedIndex))
	})
	first := g.someColumn(t, candidates, anyColumn)
	if generated := firstOf(candidates, func(c *column) bool { return c.base != nil }); generated != nil && g.chance(55) {
		first = generated
	}
	if first == nil {
		return nil
	}
	x := &index{name: g.newName("i"), unique: unique, parts: []keyPart{g.keyPartOn(first)}}
	if second := oneOf(g.random, without(candidates, first)...); second != nil && second.family != documents && g.may(feature.CompositeIndex, 60) {
		x.parts = shuffled(g.random, append(x.parts, g.keyPartOn(second)))
	}
	if t.partitioning != nil {
		g.fitPartitions(x, t.partitioning)
	} else if g.may(feature.PartialIndex, 75) {
		x.condition = g.indexCondition(t)
	}
	return x
}

// fitPartitions makes an index global, or gives it the columns that a local unique one must have.
func (g *generator) fitPartitions(x *index, p *partitioning) {
	// A table with a global index can exchange no partition.
	local := x.clustered || g.hasJob(feature.ExchangePartition) && len(g.jobs) == 0
	x.global = !local && g.may(feature.GlobalIndex, 70) && (x.unique || g.on.Has(feature.NonUniqueGlobalIndex))
	if missing := x.lacks(p.columns); x.unique && !x.global {
		x.parts = append(where(x.parts, func(p keyPart) bool { return !slices.Contains(missing, p.column) }), wholeParts(missing...)...)
	}
}

func (g *generator) indexCondition(t *table) *comparison {
	c := oneOf(g.random, where(t.writable(), func(c *column) bool { return c != t.id || g.chance(30) })...)
	if t.focus.family == timestamps && g.may(feature.TimeZone, 80) {
		c = t.focus
	}
	if c == nil {
		return nil
	}
	// The constant must be of the column's own kind.
	condition := comparison{column: c, operator: oneOf(g.random, isNull, isNotNull, isNotNull)}
	if (c.family == integers && !c.quoted || c.family.is(enums, dates, datetimes, timestamps, times) ||
		c.family == chars && (c.collation == "" || charsetOf(c.collation) == "utf8mb4")) && g.chance(85) {
		condition.operator, condition.values = oneOf(g.random, equal, unequal, below, atMost, above, atLeast), []value{c.plain(g.IntN(3))}
	}
	if condition.values == nil && c.notNull && g.chance(80) {
		return nil // it would hold every row, or none
	}
	return &condition
}

func (g *generator) addIndex(t *table) *change       { return g.build(t, g.newIndex(t, false)) }
func (g *generator) addUniqueIndex(t *table) *change { return g.build(t, g.newIndex(t, true)) }

func (g *generator) addPrimaryKey(t *table) *change {
	c := g.someColumn(t, t.writable(), func(c *column) bool { return !c.family.large() })
	if c == nil || t.primaryKey() != nil {
		return nil
	}
	x := &index{name: "`PRIMARY`", unique: true, primary: true, parts: wholeParts(c)}
	if t.partitioning != nil {
		g.fitPartitions(x, t.partitioning)
	}
	return g.build(t, x)
}

func (g *generator) build(t *table, x *index) *change {
	if x == nil {
		return nil
	}
	if !g.able.Has(feature.AddPartialIndex) {
		x.condition = nil
	}
	x.pending = true
	return &change{
		sql: "ADD " + x.definition(), kind: course.AddIndex, indexes: []*index{x}, reads: x.columns(),
		begin:   func() { t.indexes = append(t.indexes, x) },
		undo:    func() { t.indexes = without(t.indexes, x) },
		publish: func() { x.pending = false },
	}
}

func (g *generator) secondaryIndex(t *table) *index {
	return oneOf(g.random, where(t.publicIndexes(), func(x *index) bool { return !x.primary })...)
}

func (g *generator) dropIndex(t *table) *change {
	if x := g.secondaryIndex(t); x != nil {
		return dropping(t, x, "DROP INDEX "+x.name)
	}
	return nil
}

func (g *generator) dropPrimaryKey(t *table) *change {
	if x := t.primaryKey(); x != nil && !x.clustered {
		return dropping(t, x, "DROP PRIMARY KEY")
	}
	return nil
}

func dropping(t *table, x *index, sql string) *change {
	return &change{
		sql: sql, kind: course.DropIndex, indexes: []*index{x},
		begin:   func() { t.keyedByID = t.keyedByID && !slices.Contains(x.columns(), t.id) },
		publish: func() { t.indexes = without(t.indexes, x) },
	}
}

func (g *generator) renameIndex(t *table) *change {
	x, name := g.secondaryIndex(t), g.newName("i")
	if x == nil {
		return nil
	}
	// Another index may take the name in the same statement.
	if heir := g.secondaryIndex(t); heir != x && g.may(feature.MultiChange, 70) {
		clauses := shuffled(g.random, []string{x.name + " TO " + name, heir.name + " TO " + x.name})
		return &change{
			sql: "RENAME INDEX " + strings.Join(clauses, ", RENAME INDEX "), kind: course.SeveralInstant, indexes: []*index{x, heir},
			publish: func() { x.name, heir.name = name, x.name },
		}
	}
	return &change{sql: "RENAME INDEX " + x.name + " TO " + name, indexes: []*index{x}, publish: func() { x.name = name }}
}

func (g *generator) hideIndex(t *table) *change {
	x := g.secondaryIndex(t)
	if x == nil {
		return nil
	}
	return &change{sql: "ALTER INDEX " + x.name + " " + when(!x.hidden, "IN") + "VISIBLE", indexes: []*index{x}, publish: func() { x.hidden = !x.hidden }}
}
