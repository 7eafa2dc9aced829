package textgen

import (
	"maps"
	"slices"
)

// table is what the generator believes of a table.
type table struct {
	name    string
	columns []*column
	// id is the column by which statements name a row. focus is the one that most features bear on.
	id, focus    *column
	indexes      []*index
	checks       []*check
	foreignKeys  []*foreignKey
	partitioning *partitioning
	options      string

	rows []row
	gone []row // the versions that were deleted or overwritten

	// keyedByID is set while a key is sure to keep ids apart, and reusedID once two rows may have been given the same.
	keyedByID, reusedID bool
	// pinned holds the values that every row must have, as it will enter a partition unchecked.
	pinned row
}

// row holds a value for each column that was given one.
type row map[*column]value

func (r row) get(c *column) value {
	if v, ok := r[c]; ok {
		return v
	}
	return c.implied()
}

func (r row) with(changes row) row {
	changed := maps.Clone(r)
	maps.Copy(changed, changes)
	return changed
}

// ordered reports whether ORDER BY id leaves no ties.
func (t *table) ordered() bool { return t.keyedByID || !t.reusedID }

// stable returns the columns whose values are the same in every run.
func (t *table) stable() []*column {
	return where(t.columns, func(c *column) bool { return !c.volatile })
}

// writable returns the columns that statements give values to.
func (t *table) writable() []*column {
	return where(t.stable(), func(c *column) bool { return c.base == nil })
}

func (t *table) column(name string) *column {
	return firstOf(t.columns, func(c *column) bool { return c.name == name })
}

func firstOf[T any](items []*T, such func(*T) bool) *T {
	if i := slices.IndexFunc(items, such); i >= 0 {
		return items[i]
	}
	return nil
}

func (t *table) primaryKey() *index {
	return firstOf(t.indexes, func(x *index) bool { return x.primary })
}

func (t *table) publicIndexes() []*index {
	return where(t.indexes, func(x *index) bool { return !x.pending })
}

func (t *table) indexesOn(c *column) []*index {
	return where(t.indexes, func(x *index) bool { return slices.Contains(x.columns(), c) })
}

func (t *table) partitionsBy(c *column) bool {
	return t.partitioning != nil && slices.Contains(t.partitioning.columns, c)
}

// filtersBy reports whether c is in the condition of a partial index.
func (t *table) filtersBy(c *column) bool {
	return slices.ContainsFunc(t.indexes, func(x *index) bool { return x.condition != nil && x.condition.column == c })
}

// feeds reports whether a generated column or an index's expression is computed from c.
func (t *table) feeds(c *column) bool {
	return slices.ContainsFunc(t.columns, func(other *column) bool { return other.base == c }) ||
		slices.ContainsFunc(t.indexes, func(x *index) bool {
			return slices.ContainsFunc(x.parts, func(p keyPart) bool { return p.column == c && p.expression != "" })
		})
}

// scope says which of a table's constraints count.
type scope bool

const (
	inForce     scope = false
	withPending scope = true // also those that a job is adding
)

func (s scope) counts(pending bool) bool { return s == withPending || !pending }

// collisions returns the positions of the rows that share a unique key with r.
func (t *table) collisions(r row, s scope) (at []int) {
	for i, other := range t.rows {
		if slices.ContainsFunc(t.indexes, func(x *index) bool { return s.counts(x.pending) && x.collide(r, other) }) {
			at = append(at, i)
		}
	}
	return at
}

// fits reports whether r meets every constraint but the unique keys.
func (t *table) fits(r row, s scope) bool {
	return !slices.ContainsFunc(t.writable(), func(c *column) bool {
		return r.get(c) == null && (c.notNull || s == withPending && c.becomesNotNull)
	}) &&
		!slices.ContainsFunc(t.checks, func(k *check) bool { return s.counts(k.pending) && k.refuses(r) }) &&
		!slices.ContainsFunc(t.foreignKeys, func(k *foreignKey) bool { return s.counts(k.pending) && k.refuses(r) }) &&
		!slices.ContainsFunc(t.indexes, func(x *index) bool { return s.counts(x.pending) && x.refuses(r) }) &&
		(t.partitioning == nil || t.partitioning.holds(r))
}

// admits reports whether r can take the place of the row at a position, or be added if that is -1.
func (t *table) admits(r row, at int, s scope) bool {
	return t.fits(r, s) && len(without(t.collisions(r, s), at)) == 0
}

func (t *table) remove(positions ...int) {
	var kept []row
	for i, r := range t.rows {
		if slices.Contains(positions, i) {
			t.gone = append(t.gone, r)
		} else {
			kept = append(kept, r)
		}
	}
	t.rows = kept
}

func (t *table) update(at int, changes row) {
	if changed := t.rows[at].with(changes); t.admits(changed, at, inForce) {
		t.gone = append(t.gone, t.rows[at])
		t.rows[at] = changed
	}
}

func (t *table) insert(r row) {
	if t.admits(r, -1, inForce) {
		t.rows = append(t.rows, r)
	}
}

func (t *table) matching(p predicate) (at []int) {
	for i, r := range t.rows {
		if p.holds(r) {
			at = append(at, i)
		}
	}
	return at
}

// someColumn returns one of the candidates that pass a test, the focus if it can, or nil.
func (g *generator) someColumn(t *table, candidates []*column, such func(*column) bool) *column {
	candidates = where(candidates, such)
	if slices.Contains(candidates, t.focus) && g.chance(62) {
		return t.focus
	}
	if others := without(candidates, t.id); len(others) > 0 && g.chance(75) {
		candidates = others
	}
	return oneOf(g.random, candidates...)
}

func anyColumn(*column) bool { return true }
