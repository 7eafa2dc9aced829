package textgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

type method string

const (
	byHash  method = "HASH"
	byKey   method = "KEY"
	byRange method = "RANGE"
	byList  method = "LIST"
)

// partitioning divides rows by the ranks of their plain values, so one shape fits every type.
type partitioning struct {
	method  method
	columns []*column
	// formula has %s in the place of the one column, and grows with its rank. It is empty for KEY and COLUMNS.
	formula string
	parts   []partition
}

// partition holds some ranks. The rank past the last stands for MAXVALUE in a range, and for DEFAULT in a list.
type partition struct {
	name  string
	ranks []int
}

func partitionName(p partition) string { return p.name }

func (p partition) catchesAll() bool { return slices.Contains(p.ranks, ranks) }

func (p *partitioning) counted() bool { return p.method == byHash || p.method == byKey }

func (p *partitioning) String() string {
	by := when(p.formula == "" && p.method != byKey, " COLUMNS") + " (" + p.applied(columnName) + ")"
	if p.counted() {
		return fmt.Sprintf("PARTITION BY %s%s PARTITIONS %d", p.method, by, len(p.parts))
	}
	return fmt.Sprintf("PARTITION BY %s%s %s", p.method, by, p.definitions(p.parts))
}

// applied returns the formula or the list of columns, with each column spelt in some way.
func (p *partitioning) applied(spell func(*column) string) string {
	if p.formula == "" {
		return list(p.columns, spell)
	}
	return fmt.Sprintf(p.formula, spell(p.columns[0]))
}

func (p *partitioning) definitions(parts []partition) string {
	return "(" + list(parts, func(part partition) string { return "PARTITION " + part.name + " " + p.bound(part) }) + ")"
}

func (p *partitioning) bound(part partition) string {
	at := func(rank int) string {
		return p.applied(func(c *column) string {
			if rank >= ranks {
				return "MAXVALUE"
			}
			return (&column{dataType: c.dataType}).literal(c.plain(rank))
		})
	}
	switch next := slices.Max(part.ranks) + 1; {
	case p.method == byRange && next >= ranks && p.formula != "":
		return "VALUES LESS THAN (MAXVALUE)"
	case p.method == byRange:
		return "VALUES LESS THAN (" + at(next) + ")"
	case part.catchesAll():
		return "DEFAULT"
	}
	several := len(p.columns) > 1
	return "VALUES IN (" + list(part.ranks, func(rank int) string { return when(several, "(") + at(rank) + when(several, ")") }) +
		when(part.ranks[0] == 0 && !several, ", NULL") + ")"
}

// holds reports whether r is expected to have a partition.
func (p *partitioning) holds(r row) bool {
	first := p.columns[0]
	return p.counted() || slices.ContainsFunc(p.parts, func(part partition) bool {
		if p.method == byRange {
			next := slices.Max(part.ranks) + 1
			return next >= ranks || r.get(first) == null || compare(r.get(first), first.plain(next)) < 0
		}
		return part.catchesAll() || slices.ContainsFunc(part.ranks, func(rank int) bool {
			return !slices.ContainsFunc(p.columns, func(c *column) bool { return r.get(c) != c.plain(rank) })
		})
	})
}

// formulas returns the integer expressions that TiDB can partition c by. The first is the plainest.
func formulas(c *column) []string {
	switch {
	case c.family == integers && c.size == 64:
		return []string{"%s"}
	case c.family == integers:
		return []string{"%s", "%s + 1", "%s * 2", "ABS(%s)"}
	case c.family == decimals && c.size < 18:
		return []string{"FLOOR(%s)", "CEILING(%s)"}
	case c.family.is(dates, datetimes):
		return []string{"YEAR(%s)", "TO_DAYS(%s)", "MONTH(%s)"}
	case c.family == timestamps && c.scale == 0:
		return []string{"UNIX_TIMESTAMP(%s)"}
	case c.family == times && c.scale == 0:
		return []string{"TIME_TO_SEC(%s)"}
	}
	return nil
}

// newPartitioning returns one that t's columns allow, or nil.
func (g *generator) newPartitioning(t *table) *partitioning {
	candidates := where(t.writable(), func(c *column) bool { return !c.family.large() })
	for range 2 * attempts {
		c := g.someColumn(t, candidates, anyColumn)
		if g.chance(20) {
			c = t.id
		}
		p := &partitioning{method: oneOf(g.random, byHash, byKey, byRange, byRange, byList), columns: []*column{c}}
		if other := oneOf(g.random, without(candidates, c)...); other != nil && p.method != byHash && g.may(feature.MultiColumnPartitions, 80) {
			p.columns = append(p.columns, other)
		}
		usable := where(formulas(c), func(f string) bool { return f == "%s" || g.on.Has(feature.ExpressionPartitions) })
		listable := !slices.ContainsFunc(p.columns, func(c *column) bool {
			return !c.family.is(integers, chars, binaries, dates, datetimes)
		})
		switch {
		case p.method == byList && slices.Contains(p.columns, t.id):
			continue // new rows would have no partition
		case p.method == byKey:
			if !g.on.Has(feature.KeyPartitions) {
				continue
			}
		case len(usable) > 0 && len(p.columns) == 1 && (p.method == byHash || !listable || g.chance(65)):
			p.formula = oneOf(g.random, usable...)
		case p.method == byHash || !listable:
			continue
		}
		p.parts = g.newParts(p)
		return p
	}
	return nil
}

func (g *generator) newParts(p *partitioning) []partition {
	if p.counted() {
		return numbered(g.between(2, 4))
	}
	all := []int{0, 1, 2, 3, 4, 5}[:oneOf(g.random, 4, 5, ranks, ranks)]
	if g.hasJob(feature.AddPartition) {
		all = all[:4]
	} else if slices.ContainsFunc(p.columns, func(c *column) bool { return c.name == "id" }) {
		all = []int{0, 1, 2, 3, 4, 5}
	}
	parts := g.divide(all, g.between(2, 3))
	if p.method == byList && !g.hasJob(feature.AddPartition) && g.chance(35) {
		parts = append(parts, partition{g.newName("q"), []int{ranks}})
	}
	return parts
}

// numbered returns the partitions of HASH and KEY, under the names that TiDB gives them.
func numbered(count int) (parts []partition) {
	for i := range count {
		parts = append(parts, partition{name: fmt.Sprintf("p%d", i)})
	}
	return parts
}

// divide cuts ranks into runs, as many as count if there are enough, with a new partition for each.
func (g *generator) divide(all []int, count int) (parts []partition) {
	for ; len(all) > 0; count-- {
		size := len(all)
		if count > 1 {
			size = min(size, g.between(1, 2))
		}
		parts, all = append(parts, partition{g.newName("q"), all[:size:size]}), all[size:]
	}
	return parts
}

// member returns values of the partitioning's columns that are sure to lie in a partition, or nil.
func (p *partitioning) member(at int) row {
	rank := -1
	switch first := p.columns[0]; {
	case strings.HasPrefix(p.formula, "UNIX_TIMESTAMP"): // it depends on the client's time zone
	case p.method == byHash && p.formula == "%s" && first.content == numbers:
		rank = (at + len(p.parts) - 1) % len(p.parts)
	case !p.counted() && !p.parts[at].catchesAll():
		rank = p.parts[at].ranks[0]
	}
	if rank < 0 {
		return nil
	}
	r := row{}
	for _, c := range p.columns {
		r[c] = c.plain(rank)
	}
	return r
}
