package sqlparse

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type (
	alterTable struct {
		Table   name     `parser:"'ALTER' 'TABLE' @Name"`
		Changes []change `parser:"@@ (',' @@)*"`
	}
	addIndex struct {
		Index *index `parser:"'ADD' @@"`
	}
	addColumns struct {
		Columns  []*column `parser:"'ADD' 'COLUMN'? ( '(' @@ (',' @@)* ')' | @@"`
		Position *position `parser:"@@? )"`
	}
	dropIndex struct {
		Name name `parser:"'DROP' (('INDEX' | 'KEY') @Name | @'PRIMARY' 'KEY')"`
	}
	dropColumn struct {
		Name name `parser:"'DROP' 'COLUMN'? @Name"`
	}
	rename struct {
		Column bool `parser:"'RENAME' (@'COLUMN' | 'INDEX' | 'KEY')"`
		Name   name `parser:"@Name"`
		To     name `parser:"'TO' @Name"`
	}
	hideIndex struct {
		Name      name `parser:"'ALTER' 'INDEX' @Name"`
		Invisible bool `parser:"(@'INVISIBLE' | 'VISIBLE')"`
	}
	modifyColumn struct {
		Name     name      `parser:"('MODIFY' 'COLUMN'? | 'CHANGE' 'COLUMN'? @Name)"`
		Column   *column   `parser:"@@"`
		Position *position `parser:"@@?"`
	}
	convert struct {
		Charset   *charset   `parser:"'CONVERT' 'TO' @@"`
		Collation *collation `parser:"@@?"`
	}
)

func (n *alterTable) tree(b *builder) ast.Statement {
	s := &ast.AlterTable{Table: string(n.Table)}
	for _, c := range n.Changes {
		s.Changes = append(s.Changes, c.trees(b)...)
	}
	if len(s.Changes) > 1 && slices.ContainsFunc(s.Changes, ast.ChangesPartitions) {
		b.refuse("a change to partitions is in the subset only alone in its ALTER")
	}
	return s
}

func (n *addIndex) trees(b *builder) []ast.Change {
	return []ast.Change{ast.AddIndex{Index: n.Index.tree(b)}}
}

func (n *addColumns) trees(b *builder) []ast.Change {
	return build(b, n.Columns, func(c *column, b *builder) ast.Change {
		return ast.AddColumn{Column: c.altered(b), Position: n.Position.tree()}
	})
}

func (n *dropIndex) trees(*builder) []ast.Change {
	return []ast.Change{ast.DropIndex{Name: string(n.Name)}}
}

func (n *dropColumn) trees(b *builder) []ast.Change {
	return []ast.Change{ast.DropColumn{Name: b.column(n.Name)}}
}

func (n *rename) trees(b *builder) []ast.Change {
	if n.Column {
		return []ast.Change{ast.RenameColumn{Name: b.column(n.Name), To: b.column(n.To)}}
	}
	return []ast.Change{ast.RenameIndex{Name: string(n.Name), To: string(n.To)}}
}

func (n *hideIndex) trees(*builder) []ast.Change {
	return []ast.Change{ast.HideIndex{Name: string(n.Name), Invisible: n.Invisible}}
}

func (n *modifyColumn) trees(b *builder) []ast.Change {
	old := b.column(cmp.Or(n.Name, n.Column.Name))
	return []ast.Change{ast.ModifyColumn{Name: old, Column: n.Column.altered(b), Position: n.Position.tree()}}
}

func (n *convert) trees(b *builder) []ast.Change {
	n.Charset.check(b)
	if n.Collation == nil {
		return []ast.Change{ast.Convert{Collation: ast.Bin}}
	}
	return []ast.Change{ast.Convert{Collation: n.Collation.tree(b)}}
}
