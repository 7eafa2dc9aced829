package codec

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func (b *builder) indexName(weights ...int) string { return indexNames[b.pick(weights...)] }

// existingIndex names an index that a job has likely added, or that the table was likely created with.
func (b *builder) existingIndex() string { return b.indexName(6, 1, 8, 1) }

// index builds a secondary index. One for the setup keeps to what the table is sure to allow.
func (b *builder) index(t *table, unique bool, name string, setup bool) ast.IndexDef {
	x := ast.IndexDef{Name: name}
	first, composite, second := b.favoredColumn(t), b.oneIn(5), b.column(t, 6, 3, 20, 1, 1, 1)
	form, global := b.pick(13, 2, 1), b.oneIn(8)
	missing := func(c ast.ColumnDef) bool { return setup && !slices.Contains(columnNames[:], c.Name) }
	if missing(first) {
		first = t.columns[0]
	}
	x.Parts = []ast.IndexPart{part(first, form)}
	if composite && second.Name != first.Name && second.Type.Kind != ast.JSON && !missing(second) {
		x.Parts = append(x.Parts, part(second, 0))
	}
	if unique {
		x.Kind = ast.UniqueIndex
	}
	if p := t.partitioning; p != nil {
		x.Global = unique && !covers(x, p.Column) || global && !setup
	}
	return x
}

// part indexes c whole (form 0), by a prefix (1) or by an expression (2), as far as its type allows.
func part(c ast.ColumnDef, form int) ast.IndexPart {
	switch e := expression(c); {
	case c.Type.Kind == ast.JSON:
		return ast.IndexPart{Expr: ast.CastArray{X: ast.Col(c.Name)}}
	case form == 1 && c.Type.Kind.IsString():
		return ast.IndexPart{Column: c.Name, Prefix: 2}
	case form == 2 && e != nil:
		return ast.IndexPart{Expr: e}
	}
	return ast.IndexPart{Column: c.Name}
}

func covers(x ast.IndexDef, column string) bool {
	return slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return p.Column == column && p.Prefix == 0 })
}

func (b *builder) addIndex(t *table) ast.Change {
	return ast.AddIndex{Index: b.index(t, b.pick(3, 5) == 1, b.indexName(24, 6, 1, 1), false)}
}

func (b *builder) dropIndex(*table) ast.Change { return ast.DropIndex{Name: b.existingIndex()} }

func (b *builder) addColumn(t *table) ast.Change {
	c := [...]ast.ColumnDef{{Name: addedInteger, Type: integer}, {Name: addedString, Type: varchar}}[b.pick(3, 1)]
	b.constrain(&c)
	if generated, ok := derived(c.Name, b.favoredColumn(t), false); b.oneIn(8) && ok {
		c = generated
	}
	return ast.AddColumn{Column: c, Position: b.position(c.Name)}
}

func (b *builder) position(column string) ast.Position {
	p := [...]ast.Position{{}, {First: true}, {After: "a"}}[b.pick(6, 1, 1)]
	if p.After == column {
		p.After = ""
	}
	return p
}

func (b *builder) dropColumn(t *table) ast.Change {
	return ast.DropColumn{Name: b.column(t, 1, 6, 18, 3, 2, 1, 1).Name}
}

func (b *builder) modifyColumn(t *table) ast.Change {
	how, old, other := b.pick(5, 6, 1, 4), b.favoredColumn(t), b.columnType()
	c := ast.ColumnDef{Name: old.Name, Type: [...]ast.Type{resized(old.Type, true), resized(old.Type, false), old.Type, other}[how]}
	b.constrain(&c)
	if b.oneIn(8) {
		c.Name = renamed
	}
	return ast.ModifyColumn{Name: old.Name, Column: c, Position: b.position(old.Name)}
}

// resized widens t, which leaves the data alone, or narrows it, which rewrites every row.
func resized(t ast.Type, wider bool) ast.Type {
	switch {
	case t.Kind.IsInteger() && wider:
		t.Kind = ast.BigInt
	case t.Kind.IsInteger():
		t.Kind = ast.TinyInt
	case t.Kind.IsString() && wider:
		t.Length = 32
	case t.Kind.IsString():
		t.Length = 2
	case t.Kind == ast.Decimal && wider:
		t.Length = 12
	case t.Kind == ast.Decimal:
		t.Scale = 1
	}
	return t
}

func (b *builder) rareChange(t *table) ast.Change {
	which := b.pick(2, 3, 3, 3, 2, 3)
	index, to, column, flag := b.existingIndex(), b.indexName(3, 3, 1, 1), b.favoredColumn(t).Name, b.oneIn(3)
	switch which {
	case 0:
		return ast.RenameColumn{Name: column, To: renamed}
	case 1:
		return ast.HideIndex{Name: index, Invisible: !flag}
	case 2:
		return ast.RenameIndex{Name: index, To: to}
	case 3:
		key := ast.IndexDef{Name: ast.PrimaryName, Kind: ast.PrimaryKey, Parts: []ast.IndexPart{{Column: column}}}
		if flag {
			key.Clustering = ast.NonClustered
		}
		return ast.AddIndex{Index: key}
	case 4:
		return ast.DropIndex{Name: ast.PrimaryName}
	}
	if flag {
		return ast.Convert{Collation: ast.Bin}
	}
	return ast.Convert{Collation: ast.GeneralCI}
}

func (b *builder) multiChange(t *table) ast.Statement {
	changes := [...]func(*builder, *table) ast.Change{
		(*builder).addIndex, (*builder).addColumn, (*builder).dropIndex,
		(*builder).dropColumn, (*builder).modifyColumn, (*builder).rareChange,
	}
	alter := &ast.AlterTable{Table: t.name}
	for i := range 2 + b.pick(7, 1) {
		b.next = 1 + i*12
		alter.Changes = append(alter.Changes, changes[b.pick(6, 3, 2, 2, 2, 1)](b, t))
	}
	return alter
}

func (b *builder) createTable(t *table) ast.Statement {
	return t.named([...]string{laterTables[0], laterTables[1], "t"}[b.pick(4, 3, 1)]).create()
}

func (b *builder) wholeTable(t *table) ast.Statement {
	which, to, index := b.pick(4, 6, 3, 3), [...]string{laterTables[0], laterTables[1], "t"}[b.pick(5, 1, 2)], b.existingIndex()
	switch which {
	case 0:
		return &ast.RenameTable{Table: t.name, To: to}
	case 1:
		return &ast.TruncateTable{Table: t.name}
	case 2:
		return &ast.DropTable{Table: t.name}
	}
	return &ast.Reindex{Table: t.name, Index: index}
}
