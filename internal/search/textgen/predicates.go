package textgen

import (
	"slices"
	"strings"
)

type operator string

const (
	equal     operator = "="
	unequal   operator = "<>"
	below     operator = "<"
	atMost    operator = "<="
	above     operator = ">"
	atLeast   operator = ">="
	isNull    operator = "IS NULL"
	isNotNull operator = "IS NOT NULL"
	among     operator = "IN"
	memberOf  operator = "MEMBER OF"
)

// comparison tests one column against constants.
type comparison struct {
	column   *column
	operator operator
	values   []value
}

func (c comparison) String() string { return c.qualified("") }

func (c comparison) qualified(prefix string) string {
	name, values := prefix+c.column.name, list(c.values, c.column.literal)
	switch c.operator {
	case isNull, isNotNull:
		return name + " " + string(c.operator)
	case among:
		return name + " IN (" + values + ")"
	case memberOf:
		return string(c.values[0]) + " MEMBER OF (" + name + ")"
	default:
		return name + " " + string(c.operator) + " " + values
	}
}

func (c comparison) holds(r row) bool {
	v := r.get(c.column)
	if c.operator == isNull || c.operator == isNotNull || v == null {
		return (v == null) == (c.operator == isNull)
	}
	switch order := compare(v, c.values[0]); c.operator {
	case unequal:
		return order != 0
	case below, atMost:
		return order < 0 || order == 0 && c.operator == atMost
	case above, atLeast:
		return order > 0 || order == 0 && c.operator == atLeast
	case memberOf:
		return strings.Contains(string(v), string(c.values[0]))
	default:
		return slices.Contains(c.values, v)
	}
}

func equals(c *column, v value) comparison {
	if v == null {
		return comparison{column: c, operator: isNull}
	}
	return comparison{c, equal, []value{v}}
}

// someComparison returns one with a plain value, which most of the column's values pass.
func (g *generator) someComparison(c *column) comparison {
	low, high := c.plain(g.IntN(2)), c.plain(min(g.rows+g.between(-1, 1), ranks-1))
	return oneOf(g.random,
		comparison{c, below, []value{high}}, comparison{c, below, []value{high}}, comparison{c, atMost, []value{high}},
		comparison{c, above, []value{low}}, comparison{c, atLeast, []value{low}},
		comparison{c, unequal, []value{oneOf(g.random, low, high)}}, comparison{c, unequal, []value{oneOf(g.random, low, high)}},
		comparison{column: c, operator: isNotNull})
}

// predicate is a WHERE clause. With no terms it takes every row.
type predicate struct {
	terms []comparison
	// either joins the terms with OR.
	either bool
}

func only(c comparison) predicate { return predicate{terms: []comparison{c}} }

func (p predicate) String() string { return p.qualified("") }

func (p predicate) qualified(prefix string) string {
	text, word := "", " WHERE "
	for _, term := range p.terms {
		text, word = text+word+term.qualified(prefix), when(p.either, " OR ")+when(!p.either, " AND ")
	}
	return text
}

func (p predicate) holds(r row) bool {
	if p.either {
		return slices.ContainsFunc(p.terms, func(c comparison) bool { return c.holds(r) })
	}
	return !slices.ContainsFunc(p.terms, func(c comparison) bool { return !c.holds(r) })
}

// someRow returns a row that is there, or now and then one that was. It is nil if there has been none.
func (g *generator) someRow(t *table) row {
	if len(t.rows) == 0 || len(t.gone) > 0 && g.chance(6) {
		return oneOf(g.random, t.gone...)
	}
	if parents := where(t.rows, g.hasChild); len(parents) > 0 && g.chance(65) {
		return oneOf(g.random, parents...)
	}
	if g.chance(20) {
		return t.rows[len(t.rows)-1]
	}
	return oneOf(g.random, t.rows...)
}

// term returns a comparison on c that is about the value of a row in play.
func (g *generator) term(t *table, c *column) comparison {
	v, other := oneOf(g.random, c.values...), oneOf(g.random, c.values...)
	if r := g.someRow(t); r != nil && c.base == nil && g.chance(85) {
		v = r.get(c)
	}
	switch n := g.IntN(100); {
	case c.family == documents && c.content == arrays && n < 80:
		return comparison{c, memberOf, []value{number(g.between(1, 4))}}
	case c.family == documents || n >= 95:
		return comparison{column: c, operator: oneOf(g.random, isNull, isNotNull, isNotNull)}
	case v == null || n < 45 || n < 58 && v == other:
		return equals(c, v)
	case n < 58:
		return comparison{c, among, []value{v, other}}
	}
	return comparison{c, oneOf(g.random, unequal, below, atMost, atMost, above, atLeast, atLeast), []value{v}}
}

// somePredicate returns one on any stable columns.
func (g *generator) somePredicate(t *table) predicate {
	if g.chance(8) {
		return predicate{}
	}
	p := only(g.term(t, g.someColumn(t, t.stable(), anyColumn)))
	if other := oneOf(g.random, without(t.stable(), p.terms[0].column)...); other != nil && g.chance(18) {
		p.terms, p.either = append(p.terms, g.term(t, other)), g.chance(60)
	}
	return p
}

// target returns the predicate of a write: mostly the id of one row.
func (g *generator) target(t *table) predicate {
	if r := g.someRow(t); r != nil && g.chance(58) {
		return only(equals(t.id, r.get(t.id)))
	}
	return g.somePredicate(t)
}
