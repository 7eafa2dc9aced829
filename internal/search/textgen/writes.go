package textgen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// someValue returns a value for a column: one of its own, one that a row has or had, or NULL.
func (g *generator) someValue(t *table, c *column) value {
	if v, pinned := t.pinned[c]; pinned {
		return v
	}
	if g.chance(g.nulls) && (!c.notNull || g.chance(g.violations)) {
		return null
	}
	for _, k := range t.foreignKeys {
		if i := slices.Index(k.columns, c); i >= 0 && len(k.parent.rows) > 0 && g.chance(70) {
			return oneOf(g.random, k.parent.rows...).get(k.targets[i])
		}
	}
	if len(t.gone) > 0 && g.chance(20) {
		return t.gone[len(t.gone)-1].get(c)
	}
	return oneOf(g.random, c.values...)
}

func (g *generator) newRow(t *table, id value) row {
	r := row{t.id: id}
	for _, c := range without(t.writable(), t.id) {
		r[c] = g.someValue(t, c)
	}
	// A list of several columns has only values of one rank together.
	if p := t.partitioning; p != nil && p.method == byList && len(p.columns) > 1 && g.chance(90) {
		rank := g.IntN(4)
		for _, c := range p.columns {
			r[c] = c.plain(rank)
		}
	}
	return r
}

func (g *generator) freshID() value {
	g.lastID++
	return number(g.lastID)
}

// rowToInsert returns a row that t admits or, with a chance in a hundred, one that shares a key with another.
func (g *generator) rowToInsert(t *table, collides int) row {
	id := g.freshID()
	key := oneOf(g.random, where(t.indexes, func(x *index) bool { return x.unique && !x.parts[0].column.volatile })...)
	if other := g.someRow(t); other != nil && key != nil && g.chance(collides) {
		r := g.newRow(t, id)
		for _, c := range key.columns() {
			if c.base != nil {
				c = c.base
			}
			r[c], t.reusedID = other.get(c), t.reusedID || c == t.id
		}
		return r.with(t.pinned)
	}
	if len(t.gone) > 0 && t.keyedByID && g.chance(20) {
		id, t.reusedID = oneOf(g.random, t.gone...).get(t.id), true
	}
	r := g.newRow(t, id)
	for try := 0; try < attempts && !t.admits(r, -1, withPending) && (try > 0 || !g.chance(g.violations)); try++ {
		r = g.newRow(t, id)
	}
	return r
}

func valuesClause(columns []*column, rows []row) string {
	return "(" + list(columns, columnName) + ") VALUES " + list(rows, func(r row) string {
		return "(" + list(columns, func(c *column) string { return c.literal(r.get(c)) }) + ")"
	})
}

// inserted returns the part of an INSERT from INTO on, and its rows. It may leave a column to its default.
func (g *generator) inserted(t *table, collides int) (string, []row) {
	columns := where(t.writable(), func(c *column) bool {
		_, pinned := t.pinned[c]
		return c == t.id || pinned || !g.chance(2+weightIf(c.optional(), 14))
	})
	rows := make([]row, oneOf(g.random, 1, 1, 1, 2))
	for i := range rows {
		rows[i] = g.rowToInsert(t, collides)
		for _, c := range without(t.writable(), columns...) {
			delete(rows[i], c)
		}
	}
	return "INTO " + t.name + " " + valuesClause(columns, rows), rows
}

func each(rows []row, do func(row)) func() {
	return func() {
		for _, r := range rows {
			do(r)
		}
	}
}

func (g *generator) insert(t *table) statement {
	into, rows := g.inserted(t, g.violations/3)
	return statement{"INSERT " + into, each(rows, t.insert)}
}

func (g *generator) insertIgnore(t *table) statement {
	into, rows := g.inserted(t, 40)
	return statement{"INSERT IGNORE " + into, each(rows, t.insert)}
}

func (g *generator) replace(t *table) statement {
	into, rows := g.inserted(t, 70)
	return statement{"REPLACE " + into, each(rows, func(r row) {
		if t.fits(r, inForce) {
			t.remove(t.collisions(r, inForce)...)
			t.insert(r)
		}
	})}
}

func (g *generator) upsert(t *table) statement {
	into, rows := g.inserted(t, 75)
	c := g.assignable(t)
	if c == nil {
		return statement{}
	}
	v, fromRow := g.someValue(t, c), g.chance(50)
	if len(rows) == 1 && g.chance(6+weightIf(g.referenced(t.id), 50)) {
		c, v, fromRow = t.id, g.freshID(), false
	}
	source := when(fromRow, "VALUES("+c.name+")") + when(!fromRow, c.literal(v))
	return statement{"INSERT " + when(g.may(feature.InsertIgnore, 45), "IGNORE ") + into + " ON DUPLICATE KEY UPDATE " + c.name + " = " + source, each(rows, func(r row) {
		if fromRow {
			v = r.get(c)
		}
		if at := t.collisions(r, inForce); at != nil {
			t.update(at[0], row{c: v})
		} else {
			t.insert(r)
		}
	})}
}

// assignable returns a column other than the id that an update may set, or nil.
func (g *generator) assignable(t *table) *column {
	return g.someColumn(t, without(t.writable(), t.id), func(c *column) bool {
		_, pinned := t.pinned[c]
		return !pinned
	})
}

// insertSelect copies rows of t or of another table, under ids that no row has had.
func (g *generator) insertSelect(t *table) statement {
	from := oneOf(g.random, t, oneOf(g.random, g.tables...))
	if !from.ordered() || t.pinned != nil || g.lastID > 1<<20 {
		return statement{}
	}
	shift := g.lastID
	g.lastID *= 2
	columns := where(without(t.writable(), t.id), func(c *column) bool { return from.column(c.name) != nil && !from.column(c.name).volatile })
	p, fixed := g.target(from), row{}
	if c := g.assignable(t); c != nil && g.chance(50) {
		fixed[c] = g.someValue(t, c)
	}
	sources := list(columns, func(c *column) string {
		if v, ok := fixed[c]; ok {
			return c.literal(v)
		}
		return c.name
	})
	verb := oneOf(g.random, "INSERT", "INSERT", "INSERT"+when(g.on.Has(feature.InsertIgnore), " IGNORE"), when(g.on.Has(feature.Replace), "REPLACE"))
	sql := fmt.Sprintf("%s INTO %s (%s) SELECT %s + %d%s FROM %s%s ORDER BY %s%s", cmp.Or(verb, "INSERT"), t.name,
		list(append([]*column{t.id}, columns...), columnName), from.id.name, shift, when(sources != "", ", "+sources), from.name, p, from.id.name, g.limit())
	return statement{sql, func() {
		for _, at := range from.matching(p) {
			id, _ := strconv.Atoi(string(from.rows[at].get(from.id)))
			t.insert(from.rows[at].movedTo(from, t).with(fixed).with(row{t.id: number(id + shift)}))
		}
	}}
}

func (g *generator) limit() string {
	return when(g.may(feature.Limit, 60), fmt.Sprintf(" LIMIT %d", g.between(1, 2)))
}

// order returns an ORDER BY that leaves no ties, perhaps with a LIMIT, or nothing if t has none.
func (g *generator) order(t *table, needed bool) string {
	if limit := g.limit(); t.ordered() && (needed || limit != "") {
		return " ORDER BY " + t.id.name + g.maybe(25, " DESC") + limit
	}
	return ""
}

func (t *table) byID(p predicate) bool {
	return len(p.terms) == 1 && p.terms[0].column == t.id && p.terms[0].operator == equal
}

func (g *generator) update(t *table) statement       { return g.updating(t, false) }
func (g *generator) updateIgnore(t *table) statement { return g.updating(t, true) }

func (g *generator) updating(t *table, ignore bool) statement {
	p, c := g.target(t), g.assignable(t)
	if t.byID(p) && (c == nil || g.chance(14+weightIf(g.referenced(t.id), 55))) {
		c = t.id
	}
	if c == nil || ignore && !t.ordered() {
		return statement{}
	}
	at, changes := t.matching(p), row{}
	for try := range attempts {
		if changes[c] = g.someValue(t, c); c == t.id {
			changes[c] = g.freshID()
		}
		if len(at) == 0 || try == 0 && (ignore || g.chance(g.violations)) ||
			t.rows[at[0]].get(c) != changes[c] && t.admits(t.rows[at[0]].with(changes), at[0], withPending) {
			break
		}
	}
	source := c.literal(changes[c])
	computed := c != t.id && t.ordered() && g.chance(14)
	if computed {
		source, changes = g.computedValue(t, c), nil
	}
	set := c.name + " = " + source
	if other := g.assignable(t); other != nil && other != c && !computed && g.chance(25) {
		changes[other] = g.someValue(t, other)
		set += ", " + other.name + " = " + other.literal(changes[other])
	}
	order := ""
	if !t.byID(p) {
		order = g.order(t, ignore || computed || g.refersToItself(t))
	}
	return statement{"UPDATE " + when(ignore, "IGNORE ") + t.name + " SET " + set + p.String() + order, func() {
		for _, i := range at {
			t.update(i, changes)
		}
	}}
}

// computedValue returns an expression for c that is no constant.
func (g *generator) computedValue(t *table, c *column) string {
	switch {
	case g.chance(35):
		return oneOf(g.random, c.name, "DEFAULT", oneOf(g.random, t.stable()...).name)
	case c.family.numeric():
		return c.name + oneOf(g.random, " + 1", " - 1", " * 2")
	case c.family.stringy():
		return oneOf(g.random, "UPPER("+c.name+")", "CONCAT("+c.name+", 'b')")
	case c.family.calendar():
		return c.name + " + INTERVAL 1 " + oneOf(g.random, "DAY", "YEAR")
	}
	return c.name
}

// refersToItself reports whether the order of a statement's rows can decide what a foreign key does.
func (g *generator) refersToItself(t *table) bool {
	return slices.ContainsFunc(t.foreignKeys, func(k *foreignKey) bool { return k.parent == t })
}

func (g *generator) delete(t *table) statement {
	p, order := g.target(t), ""
	if len(t.matching(p)) > 2 {
		p = g.target(t)
	}
	if !t.byID(p) {
		order = g.order(t, g.refersToItself(t))
	}
	return statement{"DELETE FROM " + t.name + p.String() + order, func() { t.remove(t.matching(p)...) }}
}

// repair deletes the rows that a constraint which is being added would refuse.
func (g *generator) repair(t *table) {
	if !g.able.Has(feature.Delete) || !slices.Contains(g.tables, t) || slices.ContainsFunc(g.clients, func(c *client) bool { return c.locks }) {
		return
	}
	var ids []value
	for at := len(t.rows) - 1; at >= 0; at-- {
		if !t.admits(t.rows[at], at, withPending) {
			ids = append(ids, t.rows[at].get(t.id))
			t.remove(at)
		}
	}
	if ids != nil {
		g.exec(g.idleClient(), "DELETE FROM "+t.name+only(comparison{t.id, among, ids}).String())
	}
}

// joinedWrite updates or deletes in two tables at once. It sets only constants, so the join's order does not matter.
func (g *generator) joinedWrite(t *table) statement {
	u := oneOf(g.random, without(g.tables, t)...)
	if u == nil {
		u = t
	}
	on := "x." + t.id.name + " = y." + u.id.name
	if c := u.column(t.focus.name); c != nil && !c.volatile && c.family != documents && c.equal(t.focus.dataType) && g.chance(35) {
		on = "x." + c.name + " = y." + c.name
	}
	p, both := g.target(t), u != t && g.chance(65)
	tables := fmt.Sprintf("%s AS x %sJOIN %s AS y ON %s", t.name, g.maybe(25, "LEFT "), u.name, on)
	if g.may(feature.Delete, 35) {
		return statement{"DELETE x" + when(both, ", y") + " FROM " + tables + p.qualified("x."), func() { t.remove(t.matching(p)...) }}
	}
	c := g.assignable(t)
	if c == nil {
		return statement{}
	}
	v := g.someValue(t, c)
	set := "x." + c.name + " = " + c.literal(v)
	if other := g.assignable(u); other != nil && both {
		set += ", y." + other.name + " = " + other.literal(g.someValue(u, other))
	}
	return statement{"UPDATE " + tables + " SET " + set + p.qualified("x."), func() {
		for _, at := range t.matching(p) {
			t.update(at, row{c: v})
		}
	}}
}
