package codec

import (
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// partitioning returns a way to partition t, or nil if the column's type has none.
// Ranges and lists put the ordinals 1 and 2 in p0, 3 and 4 in p1, and 5 and 6 in p2.
func (b *builder) partitioning(t *table) *ast.Partitioning {
	kind := [...]ast.PartitionKind{ast.ByHash, ast.ByRange, ast.ByList, ast.ByRangeColumns, ast.ByListColumns}[b.pick(6, 5, 3, 1, 1)]
	c, count, capped := b.column(t, 8, 5, 2, 1), 2+b.pick(3, 4, 1), b.oneIn(2)
	if len(t.indexes) > 0 && t.indexes[0].Kind == ast.PrimaryKey && !covers(t.indexes[0], c.Name) {
		c = t.find(t.indexes[0].Parts[0].Column)
	}
	if c.Generated != nil || c.Type.Kind == ast.Decimal || c.Type.Kind == ast.JSON {
		return nil
	}
	if !c.Type.Kind.IsInteger() {
		kind = [...]ast.PartitionKind{
			ast.ByHash: ast.ByRangeColumns, ast.ByRange: ast.ByRangeColumns, ast.ByRangeColumns: ast.ByRangeColumns,
			ast.ByList: ast.ByListColumns, ast.ByListColumns: ast.ByListColumns,
		}[kind]
	}
	p := &ast.Partitioning{Kind: kind, Column: c.Name}
	if kind == ast.ByHash {
		p.Count = count
		return p
	}
	for n := range 3 {
		p.Defs = append(p.Defs, partition(p, c.Type, n, value(2*n+1), value(2*n+2)))
	}
	if kind.IsRange() && !capped {
		p.Defs[2].LessThan = nil
	}
	return p
}

func partitionName(n int) string { return "p" + strconv.Itoa(n) }

// partition holds the ordinals from first to last.
func partition(p *ast.Partitioning, t ast.Type, n int, first, last value) ast.PartitionDef {
	def := ast.PartitionDef{Name: partitionName(n)}
	if p.Kind.IsRange() {
		bound := spell(t, last+1)
		def.LessThan = &bound
		return def
	}
	for v := first; v <= last; v++ {
		def.In = append(def.In, spell(t, v))
	}
	return def
}

// bounded reports whether some ordinals have no partition.
func bounded(p *ast.Partitioning) bool {
	return p.Kind != ast.ByHash && (p.Defs[2].LessThan != nil || p.Defs[2].In != nil)
}

func (b *builder) partitionChange(t *table) ast.Change {
	which, n, other := b.pick(2, 3, 3, 2, 2, 2, 2), b.pick(5, 2, 1), b.oneIn(2)
	next, p := b.partitioning(t), t.partitioning
	name := partitionName(n)
	switch {
	case p == nil || which == 0:
		return repartition(t, next)
	case which == 1:
		return ast.RemovePartitioning{}
	case which == 3:
		return ast.TruncatePartition{Names: []string{name}}
	case which == 4:
		return ast.ExchangePartition{Name: name, With: "u"}
	case p.Kind == ast.ByHash && (which == 5 || which == 2 && other):
		return ast.CoalescePartition{Count: 1}
	case p.Kind == ast.ByHash:
		return ast.AddPartition{Count: 1}
	case which == 5:
		return ast.DropPartition{Names: []string{name}}
	}
	typ := t.find(p.Column).Type
	switch {
	case which == 6:
		return ast.AddPartition{Defs: []ast.PartitionDef{partition(p, typ, 3, 7, 8)}}
	case other:
		return ast.ReorganizePartition{Names: []string{"p0", "p1"}, Into: []ast.PartitionDef{partition(p, typ, 4, 1, 4)}}
	}
	first := value(2*min(n, 1) + 1)
	return ast.ReorganizePartition{
		Names: []string{partitionName(min(n, 1))},
		Into:  []ast.PartitionDef{partition(p, typ, 4, first, first), partition(p, typ, 5, first+1, first+1)},
	}
}

// repartition makes global the unique indexes that lack the new column.
func repartition(t *table, p *ast.Partitioning) ast.Change {
	if p == nil {
		return ast.RemovePartitioning{}
	}
	change := ast.Repartition{Partitioning: *p}
	for _, x := range t.indexes {
		if global := x.Kind == ast.UniqueIndex && !covers(x, p.Column); global != x.Global {
			change.Indexes = append(change.Indexes, ast.IndexScope{Name: x.Name, Global: global})
		}
	}
	return change
}
