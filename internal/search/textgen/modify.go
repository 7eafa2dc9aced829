package textgen

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// modifyColumn changes a column's type, nullability, default, place or name, or several of them.
func (g *generator) modifyColumn(t *table) *change {
	if t.counter() != nil && g.chance(15) {
		return g.modifyCounter(t)
	}
	key, lax := t.primaryKey(), g.chance(6)
	inKey := func(c *column) bool { return key != nil && slices.Contains(key.columns(), c) }
	c := g.someColumn(t, without(t.columns, t.id, t.counter()), func(c *column) bool {
		rebuildsPartial := slices.ContainsFunc(t.indexesOn(c), func(x *index) bool { return x.condition != nil })
		return lax || !t.feeds(c) && !t.filtersBy(c) && (!rebuildsPartial || g.able.Has(feature.AddPartialIndex) || g.chance(30))
	})
	if generated := firstOf(t.columns, func(c *column) bool { return c.base != nil && !c.stored }); generated != nil && g.chance(35) {
		c = generated
	}
	if c == nil {
		return nil
	}
	to := *c
	// TiDB rewrites no column of these sorts, so they mostly get changes that need no rewrite.
	bound := inKey(c) || t.partitionsBy(c) || g.inForeignKey(c) || t.feeds(c)
	switch {
	case c.volatile || c.attributes != "":
		if c.family.is(datetimes, timestamps) {
			to.dataType = g.typeOf(oneOf(g.random, datetimes, timestamps), days)
			to.scale = c.scale
		}
	case c.base != nil:
		// No server checks that a virtual column's values fit a smaller type.
		to.dataType = c.widened()
	case bound && g.chance(75):
		to.dataType = oneOf(g.random, c.widened(), c.widened(), g.nudged(c.dataType))
	case g.chance(25 + weightIf(t.constrains(c), 35)):
		to.dataType = g.coarser(c.dataType, mapped(t.rows, func(r row) value { return r.get(c) }))
	case g.chance(86):
		// An index on the column would refuse a large type.
		if to.dataType = g.retyped(c.dataType); to.family.large() && len(t.indexesOn(c)) > 0 {
			to.dataType = g.retyped(c.dataType)
		}
	}
	sameType := to.equal(c.dataType)
	if !inKey(c) && c.base == nil && (g.chance(18) || sameType && g.chance(80)) {
		to.notNull = !c.notNull
	}
	if c.attributes == "" {
		g.giveDefault(&to, 10+weightIf(c.hasDefault, 60))
	}
	verb := "MODIFY COLUMN "
	if t.renamable(c) && g.chance(10+weightIf(g.inForeignKey(c), 25)) {
		verb, to.name = "CHANGE COLUMN "+c.name+" ", g.newName("r")
	}
	to.quoted = false
	before, kind := c.values, kindOfModify(t, c, &to)
	holdsNull := slices.ContainsFunc(t.rows, func(r row) bool { return r.get(c) == null })
	rewritesBound := (bound || t.filtersBy(c)) && kind != course.Instant && kind != course.ForbidNull
	changesCharset := c.family.stringy() && to.family.stringy() && c.family.is(chars, texts) != to.family.is(chars, texts)
	return &change{
		sql: verb + to.definition() + g.somePlace(t, c), kind: kind, columns: []*column{c},
		doubtful: rewritesBound || changesCharset || holdsNull && to.notNull && !c.notNull,
		// While it runs, clients also write values that only one of the two types may hold.
		begin: func() {
			c.values = append(slices.Clip(c.values), g.unusualValues(to.dataType, to.plainValues()[:1], min(g.edges, 1))...)
			c.becomesNotNull = to.notNull
		},
		undo: func() { c.values, c.becomesNotNull = before, false },
		publish: func() {
			to.quoted = c.quoted || !c.family.numeric()
			if to.values = c.values; to.content != c.content || to.family != c.family && to.plain(0) != c.plain(0) {
				to.values = append(g.valuesOf(to.dataType), oneOf(g.random, c.values...))
			}
			*c = to
		},
	}
}

// constrains reports whether a CHECK or a unique key could be broken by a change in c's values.
func (t *table) constrains(c *column) bool {
	return slices.ContainsFunc(t.checks, func(k *check) bool { return k.column == c }) ||
		slices.ContainsFunc(t.indexesOn(c), func(x *index) bool { return x.unique })
}

// coarser returns a type that takes the stored values, but only just, or only by rounding or trimming them.
func (g *generator) coarser(t dataType, stored []value) dataType {
	to := t
	switch {
	case t.family.is(decimals, floats, doubles) && g.chance(60), t.family == chars && t.content == numbers && g.chance(50):
		to = g.typeOf(integers, t.content)
	case t.family.is(floats, doubles):
		to = g.typeOf(g.someFamily(numbers, func(f family) bool { return f != t.family && f.is(decimals, floats) }), numbers)
	case t.scale > 0:
		to.scale = g.IntN(t.scale)
	case t.family.is(datetimes, timestamps) && g.able.Has(feature.Date):
		to = g.typeOf(dates, days)
	case t.family.is(chars, binaries):
		to.size = 1
		for _, v := range without(stored, null) {
			to.size = max(to.size, utf8.RuneCountInString(strings.TrimRight(string(v), " ")))
		}
		if g.chance(35) {
			to.name = strings.TrimPrefix(t.name, "VAR")
		}
	}
	if to.equal(t) {
		return g.retyped(t)
	}
	return to
}

// widened returns a type that holds all that t does, in the same encoding.
func (t dataType) widened() dataType {
	switch {
	case t.family == integers:
		t.name, t.size = integerNames[64], 64
	case t.family.is(chars, binaries):
		t.size += 4
	case t.family.is(datetimes, timestamps, times):
		t.scale = 6
	case t.members != nil && !slices.Contains(t.members, "z"):
		t.members = append(slices.Clip(t.members), "z")
	}
	return t
}

func kindOfModify(t *table, from, to *column) course.Kind {
	alike := from.family == to.family && from.unsigned == to.unsigned && from.family.is(integers, chars)
	kind := course.Convert
	switch {
	case from.equal(to.dataType), from.widened().equal(to.dataType),
		alike && to.size >= from.size && (from.family == integers || from.dataType.name == to.dataType.name):
		if to.notNull && !from.notNull {
			return course.ForbidNull
		}
		return course.Instant
	case !alike || t.partitioning != nil || from.collation != to.collation:
	case from.family == integers || from.dataType.name == to.dataType.name:
		kind = course.Narrow
	case to.dataType.name == "CHAR":
		kind = course.ToChar
	default:
		kind = course.ToVarchar
	}
	if len(t.indexesOn(from)) > 0 {
		kind++
	}
	return kind
}

// counter returns the column with AUTO_INCREMENT or AUTO_RANDOM, or nil.
func (t *table) counter() *column {
	return firstOf(t.columns, func(c *column) bool { return strings.HasPrefix(c.attributes, " AUTO_") })
}

// modifyCounter changes a column of automatic ids. One that statements leave to the server stays automatic.
func (g *generator) modifyCounter(t *table) *change {
	c := t.counter()
	if c == nil {
		return nil
	}
	to := *c
	to.dataType = c.widened()
	switch {
	case c.attributes != autoIncrement:
		to.attributes = " AUTO_RANDOM(8)"
	case c.volatile && g.able.Has(feature.AutoRandom) && g.chance(10+weightIf(t.primaryKey() != nil && t.primaryKey().clustered, 75)):
		to.attributes = fmt.Sprintf(" AUTO_RANDOM(%d)", oneOf(g.random, 1, 3, 5))
	case !c.volatile && g.chance(40):
		to.attributes = ""
	}
	modify := &change{sql: "MODIFY COLUMN " + to.definition() + g.somePlace(t, c), columns: []*column{c}, publish: func() { *c = to }}
	if c.attributes == autoIncrement && to.attributes != autoIncrement {
		modify.variable = "tidb_allow_remove_auto_inc = ON"
	}
	modify.doubtful = to.attributes != c.attributes && to.attributes != "" && (t.primaryKey() == nil || !t.primaryKey().clustered)
	return modify
}

func (g *generator) convertCharset(*table) *change {
	collation := g.someCollation()
	if charset := charsetOf(collation); collation == "" || charset != "utf8mb4" && g.chance(80) {
		collation = oneOf(g.random, "utf8mb4_bin", "utf8mb4_general_ci")
	}
	return &change{sql: "CONVERT TO CHARACTER SET " + charsetOf(collation) + " COLLATE " + collation, alone: true}
}
