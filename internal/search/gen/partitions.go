package gen

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// listed is how many values the partitions of a list take between them.
const listed = 12

// partitionKinds returns the ways to partition under which the profile's changes are legal.
func (g *generator) partitionKinds() []ast.PartitionKind {
	named := []ast.PartitionKind{ast.ByRange, ast.ByRangeColumns, ast.ByRangeColumns, ast.ByList, ast.ByListColumns}
	switch {
	case g.on.Has(feature.CoalescePartition):
		return []ast.PartitionKind{ast.ByHash}
	case g.on.Has(feature.DropPartition) || g.on.Has(feature.ReorganizePartition):
		return named
	}
	return append(named, ast.ByHash, ast.ByHash)
}

// newPartitioning returns nil if no column of the table will do.
func (g *generator) newPartitioning(def *ast.CreateTable, kinds []ast.PartitionKind) *ast.Partitioning {
	for range attempts {
		c := oneOf(g.random, def.Columns...)
		p := &ast.Partitioning{Kind: oneOf(g.random, kinds...), Column: c.Name}
		if c.Generated != nil || !p.Kind.Takes(c.Type.Kind) {
			continue
		}
		count := g.between(2, 3)
		switch {
		case p.Kind == ast.ByHash:
			p.Count = count
		case p.Kind.IsRange():
			var last *ast.Literal
			if g.on.Has(feature.AddPartition) || g.chance(10) {
				bound := g.nth(c.Type, listed)
				last = &bound
			}
			p.Defs = g.ranges(c, nil, last, count, "p")
		default:
			values := make([]ast.Literal, listed)
			for n := range values {
				values[n] = g.nth(c.Type, n+1)
			}
			p.Defs = g.lists(values, count, "p")
		}
		return p
	}
	return nil
}

// ranges cuts the values from low up to high into at most count partitions. A nil end is open.
func (g *generator) ranges(c ast.ColumnDef, low, high *ast.Literal, count int, prefix string) (defs []ast.PartitionDef) {
	less := func(a, b ast.Literal) bool {
		order, _ := eval.Compare(eval.Read(trace.Cell{Text: a.Plain()}, c.Type.Under(ast.Bin)), eval.Of(b))
		return order < 0
	}
	for n := 2; n < listed && len(defs) < count-1; n++ {
		bound := g.nth(c.Type, n)
		if (low == nil || less(*low, bound)) && (high == nil || less(bound, *high)) && g.chance(60) {
			defs = append(defs, ast.PartitionDef{Name: prefix + strconv.Itoa(len(defs)), LessThan: &bound})
		}
	}
	return append(defs, ast.PartitionDef{Name: prefix + strconv.Itoa(len(defs)), LessThan: high})
}

func (g *generator) lists(values []ast.Literal, count int, prefix string) []ast.PartitionDef {
	defs := make([]ast.PartitionDef, min(count, len(values)))
	run := g.between(1, max(min(2, len(values)/len(defs)), 1))
	for i, v := range values {
		n := i / run % len(defs)
		defs[n] = ast.PartitionDef{Name: prefix + strconv.Itoa(n), In: append(defs[n].In, v)}
	}
	return defs
}

// partitionChange returns a change of that kind, or nil if the table does not allow one.
func (g *generator) partitionChange(t *table, kind feature.Feature) ast.Change {
	p := t.def.Partitioning
	if kind == feature.Repartition {
		return g.repartition(t.def)
	}
	if p == nil || t.def.Column(p.Column) == nil {
		return nil
	}
	n := g.IntN(len(p.Defs))
	if len(t.rows) > 0 && g.chance(70) {
		n = max(partitionOf(t.def, oneOf(g.random, t.rows...)), 0)
	}
	hash := p.Kind == ast.ByHash
	switch {
	case kind == feature.RemovePartitioning:
		return ast.RemovePartitioning{}
	case kind == feature.TruncatePartition:
		return ast.TruncatePartition{Names: []string{p.Defs[n].Name}}
	case kind == feature.DropPartition && !hash && len(p.Defs) > 1:
		return ast.DropPartition{Names: []string{p.Defs[n].Name}}
	case kind == feature.CoalescePartition && hash && len(p.Defs) > 1:
		return ast.CoalescePartition{Count: 1}
	case kind == feature.AddPartition:
		return g.addPartition(t.def)
	case kind == feature.ReorganizePartition && !hash:
		return g.reorganize(t.def, n)
	case kind == feature.ExchangePartition && g.table(spareTable) != nil && t.def.Table != spareTable:
		if exchangeTable := g.table(spareTable); len(exchangeTable.rows) > 0 && g.chance(90) {
			n = max(partitionOf(t.def, exchangeTable.rows[0]), 0)
		}
		return ast.ExchangePartition{Name: p.Defs[n].Name, With: spareTable}
	}
	return nil
}

// newPrefix starts the names of the partitions that the next job makes.
func (g *generator) newPrefix() string { return "p" + strconv.Itoa(len(g.jobs)+1) + "_" }

func (g *generator) addPartition(def *ast.CreateTable) ast.Change {
	p := def.Partitioning
	if p.Kind == ast.ByHash {
		return ast.AddPartition{Count: g.between(1, 2)}
	}
	c := def.Column(p.Column)
	for n := 1; n < eval.LastOrdinal; n++ {
		v := g.nth(c.Type, n)
		if partitionOf(def, row{}.with(c.Name, v)) >= 0 {
			continue
		}
		added := ast.PartitionDef{Name: g.newPrefix() + "0", In: []ast.Literal{v}}
		if p.Kind.IsRange() {
			bound := g.nth(c.Type, n+2)
			added.In, added.LessThan = nil, oneOf(g.random, &bound, nil)
		}
		return ast.AddPartition{Defs: []ast.PartitionDef{added}}
	}
	return nil
}

func (g *generator) reorganize(def *ast.CreateTable, first int) ast.Change {
	p := def.Partitioning
	old := p.Defs[first:g.between(first+1, len(p.Defs))]
	var change ast.ReorganizePartition
	var values []ast.Literal
	for _, d := range old {
		change.Names, values = append(change.Names, d.Name), append(values, d.In...)
	}
	if len(values) > 0 {
		change.Into = g.lists(values, g.between(1, 3), g.newPrefix())
		return change
	}
	var low *ast.Literal
	if first > 0 {
		low = p.Defs[first-1].LessThan
	}
	change.Into = g.ranges(*def.Column(p.Column), low, old[len(old)-1].LessThan, g.between(1, 3), g.newPrefix())
	return change
}

func (g *generator) repartition(def *ast.CreateTable) ast.Change {
	p := g.newPartitioning(def, []ast.PartitionKind{ast.ByHash, ast.ByHash, ast.ByRange, ast.ByRangeColumns, ast.ByRangeColumns, ast.ByList, ast.ByListColumns})
	if p == nil || !g.able.Has(feature.Partitions) {
		return nil
	}
	change := ast.Repartition{Partitioning: *p}
	for _, x := range where(def.Indexes, ast.IndexDef.Unique) {
		global := !x.HoldsWhole(p.Column)
		if global && (isHandle(x) || !g.able.Has(feature.GlobalIndex)) {
			return nil
		}
		if global || x.Global {
			change.Indexes = append(change.Indexes, ast.IndexScope{Name: x.Name, Global: global || g.chance(50)})
		}
	}
	return change
}

// exchangeTable returns an unpartitioned copy of a table, to exchange a partition with.
func exchangeTable(def *ast.CreateTable) *ast.CreateTable {
	plain := *def
	plain.Table, plain.Partitioning, plain.Indexes = spareTable, nil, slices.Clone(def.Indexes)
	for i := range plain.Indexes {
		plain.Indexes[i].Global = false
	}
	return &plain
}
