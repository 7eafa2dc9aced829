package textgen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// check is a CHECK constraint.
type check struct {
	name string
	comparison
	// alternative, if there is one, admits a row that the comparison does not.
	alternative       *comparison
	enforced, pending bool
}

func (k *check) definition() string {
	text := k.String()
	if k.alternative != nil {
		text += " OR " + k.alternative.String()
	}
	return "CONSTRAINT " + k.name + " CHECK (" + text + ")" + when(!k.enforced, " NOT ENFORCED")
}

func (k *check) refuses(r row) bool {
	unknown := r.get(k.column) == null && k.operator != isNotNull
	return k.enforced && !unknown && !k.holds(r) && (k.alternative == nil || !k.alternative.holds(r))
}

// checkable reports whether a condition on c means the same in every session.
func checkable(c *column) bool { return c.attributes == "" && !c.family.is(timestamps, documents) }

func (g *generator) newCheck(t *table) *check {
	candidates := where(without(t.writable(), t.id), func(c *column) bool { return checkable(c) && !t.refersBy(c) })
	c := g.someColumn(t, candidates, anyColumn)
	if c == nil {
		return nil
	}
	k := &check{name: g.newName("ck"), comparison: g.someComparison(c), enforced: g.chance(88)}
	g.approach(k.comparison)
	if other := oneOf(g.random, without(candidates, c)...); other != nil && g.chance(20) {
		alternative := equals(other, other.plain(0))
		k.alternative = &alternative
	}
	return k
}

// approach gives a column values that pass a comparison, and lie next to its constant.
func (g *generator) approach(bound comparison) {
	c := bound.column
	if bound.values == nil || g.edges == 0 {
		return
	}
	plain := c.plainValues()
	at := slices.Index(plain, bound.values[0])
	near := where(slices.Concat(c.unusual(plain[max(at-1, 0)]), c.unusual(plain[at])), func(v value) bool {
		return bound.holds(row{c: v}) && g.allows(c.dataType, v)
	})
	// The nearest are those that sort on either side of the constant.
	slices.SortFunc(near, compare)
	at, _ = slices.BinarySearchFunc(near, bound.values[0], compare)
	nearest := near[max(at-2, 0):min(at+2, len(near))]
	c.values = slices.Concat(c.values, nearest, nearest)
}

func (g *generator) addCheck(t *table) *change {
	if k := firstOf(t.checks, func(k *check) bool { return !k.enforced }); k != nil && g.chance(80) {
		return &change{
			sql: "ALTER CHECK " + k.name + " ENFORCED", kind: course.AddColumn, alone: true, columns: []*column{k.column},
			begin:   func() { k.enforced, k.pending = true, true },
			undo:    func() { k.enforced, k.pending = false, false },
			publish: func() { k.pending = false },
		}
	}
	k := g.newCheck(t)
	if k == nil {
		return nil
	}
	k.pending = true
	return &change{
		sql: "ADD " + k.definition(), kind: course.AddColumn, alone: true, columns: []*column{k.column},
		begin:   func() { t.checks = append(t.checks, k) },
		undo:    func() { t.checks = without(t.checks, k) },
		publish: func() { k.pending = false },
	}
}

func (g *generator) dropCheck(t *table) *change {
	k := oneOf(g.random, t.checks...)
	switch {
	case k == nil:
		return nil
	case k.enforced && g.chance(35):
		return &change{sql: "ALTER CHECK " + k.name + " NOT ENFORCED", alone: true, publish: func() { k.enforced = false }}
	}
	return &change{sql: "DROP CHECK " + k.name, kind: course.ForbidNull, alone: true, publish: func() { t.checks = without(t.checks, k) }}
}

type foreignKey struct {
	name             string
	parent           *table
	columns, targets []*column
	actions          string
	pending          bool
}

func (k *foreignKey) definition() string {
	return "CONSTRAINT " + k.name + " FOREIGN KEY (" + list(k.columns, columnName) + ") REFERENCES " +
		k.parent.name + " (" + list(k.targets, columnName) + ")" + k.actions
}

func (k *foreignKey) refuses(r row) bool {
	if slices.ContainsFunc(k.columns, func(c *column) bool { return r.get(c) == null }) {
		return false
	}
	return !slices.ContainsFunc(k.parent.rows, func(parent row) bool { return k.links(r, parent) })
}

// links reports whether child refers to parent, which may be a row of any table.
func (k *foreignKey) links(child, parent row) bool {
	return slices.EqualFunc(k.columns, k.targets, func(c, target *column) bool {
		v, given := parent[target]
		return given && v != null && v == child.get(c)
	})
}

func (g *generator) hasChild(parent row) bool {
	for _, t := range g.tables {
		for _, k := range t.foreignKeys {
			if slices.ContainsFunc(t.rows, func(child row) bool { return k.links(child, parent) }) {
				return true
			}
		}
	}
	return false
}

func (t *table) refersBy(c *column) bool {
	return slices.ContainsFunc(t.foreignKeys, func(k *foreignKey) bool { return slices.Contains(k.columns, c) })
}

// referenced reports whether some foreign key refers to c.
func (g *generator) referenced(c *column) bool {
	return slices.ContainsFunc(g.tables, func(t *table) bool {
		return slices.ContainsFunc(t.foreignKeys, func(k *foreignKey) bool { return slices.Contains(k.targets, c) })
	})
}

func (g *generator) inForeignKey(c *column) bool {
	return g.referenced(c) || slices.ContainsFunc(g.tables, func(t *table) bool { return t.refersBy(c) })
}

// newForeignKey returns one from columns of t to the start of an index of the same types, or nil.
func (g *generator) newForeignKey(t *table) *foreignKey {
	for range 2 * attempts {
		parent := oneOf(g.random, g.tables...)
		if parent == nil || parent == t && g.chance(85) {
			continue
		}
		x := oneOf(g.random, parent.publicIndexes()...)
		if x == nil {
			continue
		}
		k := &foreignKey{parent: parent}
		for _, part := range x.parts[:g.between(1, len(x.parts))] {
			target := part.column
			c := g.someColumn(t, without(t.writable(), append(slices.Clip(k.columns), t.id, target)...), func(c *column) bool {
				return c.equal(target.dataType) && !t.feeds(c) &&
					!slices.ContainsFunc(t.checks, func(k *check) bool { return k.column == c || k.alternative != nil })
			})
			if c == nil || !part.whole() || target.volatile || target.base != nil {
				break
			}
			k.columns, k.targets = append(k.columns, c), append(k.targets, target)
		}
		if k.columns != nil {
			k.name, k.actions = g.newName("fk"), g.someAction(k, " ON DELETE ")+g.someAction(k, " ON UPDATE ")
			return k
		}
	}
	return nil
}

func (g *generator) someAction(k *foreignKey, event string) string {
	switch {
	case !g.may(feature.ForeignKeyAction, 70):
		return g.maybe(15, event+oneOf(g.random, "RESTRICT", "NO ACTION"))
	case g.chance(40) && !slices.ContainsFunc(k.columns, func(c *column) bool { return c.notNull }):
		return event + "SET NULL"
	}
	return event + "CASCADE"
}

func (g *generator) addForeignKey(t *table) *change {
	k := g.newForeignKey(t)
	if k == nil {
		return nil
	}
	k.pending = true
	// TiDB first builds an index for the key, unless there is one.
	kind := course.AddIndex
	if slices.ContainsFunc(t.indexes, func(x *index) bool { return x.parts[0] == keyPart{column: k.columns[0]} }) {
		kind = course.AddColumn
	}
	return &change{
		sql: "ADD " + k.definition(), kind: kind, others: []*table{k.parent},
		begin:   func() { t.foreignKeys = append(t.foreignKeys, k) },
		undo:    func() { t.foreignKeys = without(t.foreignKeys, k) },
		publish: func() { k.pending = false },
	}
}

func (g *generator) dropForeignKey(t *table) *change {
	k := oneOf(g.random, t.foreignKeys...)
	if k == nil {
		return nil
	}
	return &change{sql: "DROP FOREIGN KEY " + k.name, others: []*table{k.parent}, publish: func() { t.foreignKeys = without(t.foreignKeys, k) }}
}

// related returns the parents and children of t.
func (g *generator) related(t *table) []*table {
	refers := func(child, parent *table) bool {
		return slices.ContainsFunc(child.foreignKeys, func(k *foreignKey) bool { return k.parent == parent })
	}
	return where(without(g.tables, t), func(other *table) bool { return refers(t, other) || refers(other, t) })
}
