package sqlparse

import "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"

type (
	partitioning struct {
		Kind   string         `parser:"'PARTITION' 'BY' @('HASH' | ('RANGE' | 'LIST') 'COLUMNS'?)"`
		Column name           `parser:"'(' @Name ')'"`
		Count  string         `parser:"('PARTITIONS' @Number)?"`
		Defs   *partitionDefs `parser:"@@?"`
	}
	partitionDefs struct {
		Defs []*partitionDef `parser:"'(' @@ (',' @@)* ')'"`
	}
	partitionDef struct {
		Name     name        `parser:"'PARTITION' @Name 'VALUES'"`
		In       *literalRow `parser:"( 'IN' @@"`
		LessThan *literal    `parser:"| 'LESS' 'THAN' ('MAXVALUE' | '(' ('MAXVALUE' | @@) ')') )"`
		Engine   bool        `parser:"@('ENGINE' '='? 'INNODB')?"`
	}
	addPartition struct {
		Count string         `parser:"'ADD' 'PARTITION' ( 'PARTITIONS' @Number"`
		Defs  *partitionDefs `parser:"                  | @@ )"`
	}
	coalescePartition struct {
		Count string `parser:"'COALESCE' 'PARTITION' @Number"`
	}
	dropPartition struct {
		Truncate bool   `parser:"('DROP' | @'TRUNCATE') 'PARTITION'"`
		Names    []name `parser:"@Name (',' @Name)*"`
	}
	reorganizePartition struct {
		Names []name         `parser:"'REORGANIZE' 'PARTITION' @Name (',' @Name)*"`
		Into  *partitionDefs `parser:"'INTO' @@"`
	}
	exchangePartition struct {
		Name name `parser:"'EXCHANGE' 'PARTITION' @Name"`
		With name `parser:"'WITH' 'TABLE' @Name ('WITH' 'VALIDATION')?"`
	}
	repartition struct {
		Partitioning *partitioning `parser:"@@"`
		Indexes      []*indexScope `parser:"('UPDATE' 'INDEXES' '(' @@ (',' @@)* ')')?"`
	}
	indexScope struct {
		Name   name `parser:"@(Name | 'PRIMARY')"`
		Global bool `parser:"(@'GLOBAL' | 'LOCAL')"`
	}
	removePartitioning struct {
		Matched bool `parser:"'REMOVE' @'PARTITIONING'"`
	}
)

func (n *partitioning) tree(b *builder) ast.Partitioning {
	p := ast.Partitioning{Column: b.column(n.Column), Defs: n.Defs.tree(b), Kind: map[string]ast.PartitionKind{
		"HASH": ast.ByHash, "RANGE": ast.ByRange, "RANGECOLUMNS": ast.ByRangeColumns, "LIST": ast.ByList, "LISTCOLUMNS": ast.ByListColumns,
	}[n.Kind]}
	if p.Kind == ast.ByHash {
		p.Count = b.count(n.Count, 1)
	}
	if hash := p.Kind == ast.ByHash; hash != (p.Defs == nil) || !hash && n.Count != "" {
		b.refuse("in the subset HASH takes a count of partitions, and RANGE and LIST take a list of them")
	}
	return p
}

func (n *partitionDefs) tree(b *builder) []ast.PartitionDef {
	if n == nil {
		return nil
	}
	return build(b, n.Defs, (*partitionDef).tree)
}

func (n *partitionDef) tree(b *builder) ast.PartitionDef {
	d := ast.PartitionDef{Name: string(n.Name), LessThan: n.LessThan.optional(b)}
	if n.In != nil {
		d.In = n.In.tree(b)
	}
	return d
}

func (n *addPartition) trees(b *builder) []ast.Change {
	return []ast.Change{ast.AddPartition{Defs: n.Defs.tree(b), Count: b.count(n.Count, 0)}}
}

func (n *coalescePartition) trees(b *builder) []ast.Change {
	return []ast.Change{ast.CoalescePartition{Count: b.count(n.Count, 0)}}
}

func (n *dropPartition) trees(b *builder) []ast.Change {
	if n.Truncate {
		return []ast.Change{ast.TruncatePartition{Names: b.names(n.Names)}}
	}
	return []ast.Change{ast.DropPartition{Names: b.names(n.Names)}}
}

func (n *reorganizePartition) trees(b *builder) []ast.Change {
	return []ast.Change{ast.ReorganizePartition{Names: b.names(n.Names), Into: n.Into.tree(b)}}
}

func (n *exchangePartition) trees(*builder) []ast.Change {
	return []ast.Change{ast.ExchangePartition{Name: string(n.Name), With: string(n.With)}}
}

func (n *repartition) trees(b *builder) []ast.Change {
	scopes := build(b, n.Indexes, func(x *indexScope, _ *builder) ast.IndexScope {
		return ast.IndexScope{Name: string(x.Name), Global: x.Global}
	})
	return []ast.Change{ast.Repartition{Partitioning: n.Partitioning.tree(b), Indexes: scopes}}
}

func (*removePartitioning) trees(*builder) []ast.Change {
	return []ast.Change{ast.RemovePartitioning{}}
}

func (b *builder) names(list []name) []string {
	return build(b, list, func(n name, _ *builder) string { return string(n) })
}
