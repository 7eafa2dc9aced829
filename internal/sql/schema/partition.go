package schema

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// MaxPartitions is TiDB's limit.
const MaxPartitions = 8192

func (t *Table) partition(p ast.Partitioning) *Refusal {
	if p.Kind == ast.ByOther {
		t.Partitioning = &ast.Partitioning{Kind: ast.ByOther}
		return nil
	}
	if t.ColumnAt(p.Column) < 0 {
		return impossible("there is no column %s", p.Column)
	}
	if p.Kind == ast.ByHash {
		if p.Count < 1 || p.Count > MaxPartitions {
			return unsupported("a table cannot have %d partitions", p.Count)
		}
		p.Defs = make([]ast.PartitionDef, p.Count)
		for i := range p.Defs {
			p.Defs[i].Name = "p" + strconv.Itoa(i)
		}
	}
	if len(p.Defs) == 0 {
		return impossible("a table must keep a partition")
	}
	seen := map[string]bool{}
	for _, d := range p.Defs {
		if seen[d.Name] {
			return impossible("partition %s exists", d.Name)
		}
		seen[d.Name] = true
	}
	t.Partitioning = &p
	return nil
}

func (t *Table) changePartitions(c ast.Change) *Refusal {
	if c, ok := c.(ast.Repartition); ok {
		for _, x := range c.Indexes {
			if r := t.onIndex(x.Name, func(i int) { t.Indexes[i].Global = x.Global }); r != nil {
				r.Certain = false
				return r
			}
		}
		return t.partition(c.Partitioning)
	}
	if t.Partitioning == nil {
		return unsupported("table %s has no partitions", t.Name)
	}
	p := *t.Partitioning
	switch c.(type) {
	case ast.AddPartition, ast.CoalescePartition, ast.ReorganizePartition:
		if t.PartitionedOpaquely() {
			return nil
		}
	}
	hash := p.Kind == ast.ByHash
	var r *Refusal
	switch c := c.(type) {
	case ast.RemovePartitioning:
		t.Partitioning = nil
		for i := range t.Indexes {
			t.Indexes[i].Global = false
		}
		return nil
	case ast.TruncatePartition:
		_, r = t.partitionsWithout(c.Names, nil)
	case ast.AddPartition:
		p.Count, p.Defs = p.Count+c.Count, slices.Concat(p.Defs, c.Defs)
		r = needsKind(hash == (c.Defs == nil))
	case ast.CoalescePartition:
		p.Count -= c.Count
		r = needsKind(hash)
	case ast.DropPartition:
		if r = needsKind(!hash); r == nil {
			p.Defs, r = t.partitionsWithout(c.Names, nil)
		}
	case ast.ReorganizePartition:
		if r = needsKind(!hash); r == nil {
			p.Defs, r = t.partitionsWithout(c.Names, c.Into)
		}
	default:
		r = unsupported("that change must stand alone")
	}
	if r != nil {
		return r
	}
	return t.partition(p)
}

func needsKind(right bool) *Refusal {
	if right {
		return nil
	}
	return unsupported("that change is for another kind of partitioning")
}

// partitionsWithout returns the partitions less the named ones, with others in place of the first of them.
func (t *Table) partitionsWithout(names []string, others []ast.PartitionDef) ([]ast.PartitionDef, *Refusal) {
	for i, name := range names {
		if t.PartitionAt(name) < 0 {
			return nil, unsupported("there is no partition %s", name)
		}
		if slices.Contains(names[:i], name) {
			return nil, unsupported("partition %s is named twice", name)
		}
	}
	var defs []ast.PartitionDef
	for _, d := range t.Partitioning.Defs {
		if slices.Contains(names, d.Name) {
			defs, others = append(defs, others...), nil
		} else {
			defs = append(defs, d)
		}
	}
	return defs, nil
}

func (t *Table) canExchange(x ast.ExchangePartition, other *Table) *Refusal {
	switch {
	case other == nil:
		return impossible("there is no table %s", x.With)
	case t.PartitionAt(x.Name) < 0:
		return unsupported("there is no partition %s", x.Name)
	case other.Partitioning != nil:
		return unsupported("table %s has partitions", x.With)
	case !slices.EqualFunc(t.Columns, other.Columns, func(a, b Column) bool { return a.Name == b.Name && a.Type == b.Type }):
		return unsupported("tables %s and %s differ", t.Name, x.With)
	}
	return nil
}
