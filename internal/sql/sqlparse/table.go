package sqlparse

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type (
	createTable struct {
		Table        name           `parser:"'CREATE' 'TABLE' @Name"`
		Elements     []*element     `parser:"'(' @@ (',' @@)* ')'"`
		Options      []*tableOption `parser:"(@@ (','? @@)*)?"`
		Partitioning *partitioning  `parser:"@@?"`
	}
	element struct {
		Index  *index  `parser:"  @@"`
		Column *column `parser:"| @@"`
	}
	tableOption struct {
		Engine    string     `parser:"  'ENGINE' '='? @(Name | Text)"`
		Charset   *charset   `parser:"| 'DEFAULT'? ( @@"`
		Collation *collation `parser:"             | @@ )"`
	}
	index struct {
		Constraint name      `parser:"('CONSTRAINT' @Name?)?"`
		Kind       string    `parser:"(@'PRIMARY' 'KEY' | @'UNIQUE' ('KEY' | 'INDEX')? | 'KEY' | 'INDEX')"`
		Name       name      `parser:"@Name? ('USING' 'BTREE')?"`
		Body       indexBody `parser:"@@"`
	}
	indexBody struct {
		Parts   []*indexPart `parser:"'(' @@ (',' @@)* ')'"`
		Options []string     `parser:"(@('CLUSTERED' | 'NONCLUSTERED' | 'GLOBAL' | 'LOCAL' | 'VISIBLE' | 'INVISIBLE') | 'USING' 'BTREE')*"`
	}
	indexPart struct {
		Expr   *expr  `parser:"( '(' @@ ')'"`
		Column name   `parser:"| @Name"`
		Prefix string `parser:"  ('(' @Number ')')? ) 'ASC'?"`
	}
	createIndex struct {
		Kind  string    `parser:"'CREATE' @'UNIQUE'? 'INDEX' ('CONCURRENTLY' (?! 'ON'))?"`
		Name  name      `parser:"@Name ('USING' 'BTREE')?"`
		Table name      `parser:"'ON' @Name"`
		Body  indexBody `parser:"@@"`
	}
	dropIndexOn struct {
		Name  name `parser:"'DROP' 'INDEX' ('CONCURRENTLY' (?! 'ON'))? @Name"`
		Table name `parser:"('ON' @Name)?"`
	}
	reindex struct {
		Name  name `parser:"'REINDEX' 'INDEX' ('CONCURRENTLY' (?! 'ON'))? @Name"`
		Table name `parser:"('ON' @Name)?"`
	}
	dropTable struct {
		Table name `parser:"'DROP' 'TABLE' @Name"`
	}
	truncateTable struct {
		Table name `parser:"'TRUNCATE' 'TABLE'? @Name"`
	}
	renameTable struct {
		Names []name `parser:"'RENAME' 'TABLE' @Name 'TO' @Name | 'ALTER' 'TABLE' @Name 'RENAME' ('TO' | 'AS')? @Name"`
	}
)

func (n *createTable) tree(b *builder) ast.Statement {
	s := &ast.CreateTable{Table: string(n.Table)}
	var primary, declared, unique []ast.IndexDef
	saysNull := map[string]bool{}
	for _, e := range n.Elements {
		if e.Column == nil {
			declared = append(declared, e.Index.tree(b))
			continue
		}
		c, keys := e.Column.tree(b)
		s.Columns, saysNull[c.Name] = append(s.Columns, c), e.Column.saysNull()
		for _, key := range keys {
			if key.Kind == ast.PrimaryKey {
				primary = append(primary, key)
			} else {
				unique = append(unique, key)
			}
		}
	}
	if s.Columns == nil {
		b.refuse("the table has no column")
	}
	// TiDB makes an inline UNIQUE after the declared keys, which decides the names that it picks.
	s.Indexes = slices.Concat(primary, declared, unique)
	for _, x := range s.Indexes {
		for _, part := range x.Parts {
			if x.Kind == ast.PrimaryKey && saysNull[part.Column] {
				b.refuse("column %s is declared NULL, and is in the primary key", part.Column)
			}
		}
	}
	for _, o := range n.Options {
		switch {
		case o.Charset != nil:
			o.Charset.check(b)
		case o.Collation != nil:
			s.Collation = o.Collation.tree(b)
		case bare(o.Engine) != "innodb":
			b.refuse("the engine %s is outside the subset", bare(o.Engine))
		}
	}
	if n.Partitioning != nil {
		p := n.Partitioning.tree(b)
		s.Partitioning = &p
	}
	return s
}

func (n *index) tree(b *builder) ast.IndexDef {
	if n.Constraint != "" && n.Name != "" && n.Constraint != n.Name {
		b.refuse("the index has two names, %s and %s", n.Constraint, n.Name)
	}
	return n.Body.tree(b, n.Kind, cmp.Or(n.Name, n.Constraint))
}

func (n *indexBody) tree(b *builder, kind string, called name) ast.IndexDef {
	x := ast.IndexDef{Name: string(called), Parts: build(b, n.Parts, (*indexPart).tree)}
	if kind == "UNIQUE" {
		x.Kind = ast.UniqueIndex
	}
	if kind == "PRIMARY" {
		x.Name, x.Kind = ast.PrimaryName, ast.PrimaryKey
	} else if x.Name == ast.PrimaryName {
		b.refuse("only a primary key is named PRIMARY")
	}
	return b.withOptions(x, n.Options)
}

func (b *builder) withOptions(x ast.IndexDef, options []string) ast.IndexDef {
	for _, pair := range [...][2]string{{"CLUSTERED", "NONCLUSTERED"}, {"GLOBAL", "LOCAL"}, {"INVISIBLE", "VISIBLE"}} {
		if slices.Contains(options, pair[0]) && slices.Contains(options, pair[1]) {
			b.refuse("an index is both %s and %s", pair[0], pair[1])
		}
	}
	x.Global, x.Invisible = slices.Contains(options, "GLOBAL"), slices.Contains(options, "INVISIBLE")
	if slices.Contains(options, "CLUSTERED") {
		x.Clustering = ast.Clustered
	} else if slices.Contains(options, "NONCLUSTERED") {
		x.Clustering = ast.NonClustered
	}
	if x.Clustering != ast.DefaultClustering && x.Kind != ast.PrimaryKey {
		b.refuse("only a primary key is CLUSTERED or NONCLUSTERED")
	}
	return x
}

func (n *indexPart) tree(b *builder) ast.IndexPart {
	if b.count(n.Prefix, 1) == 0 {
		b.refuse("the prefix of %s has no length", n.Column)
	}
	return ast.IndexPart{Column: b.column(n.Column), Prefix: b.count(n.Prefix, 0), Expr: n.Expr.tree(b)}
}

func (n *createIndex) tree(b *builder) ast.Statement {
	add := ast.AddIndex{Index: n.Body.tree(b, n.Kind, n.Name)}
	return &ast.AlterTable{Table: string(n.Table), Changes: []ast.Change{add}, Standalone: true}
}

func (n *dropIndexOn) tree(b *builder) ast.Statement {
	drop := ast.DropIndex{Name: string(n.Name)}
	return &ast.AlterTable{Table: b.tableOf(n.Name, n.Table), Changes: []ast.Change{drop}, Standalone: true}
}

func (n *reindex) tree(b *builder) ast.Statement {
	return &ast.Reindex{Table: b.tableOf(n.Name, n.Table), Index: string(n.Name)}
}

func (b *builder) tableOf(index, table name) string {
	if table == "" {
		b.refuse("the table is missing: write %s ON TABLE_NAME", index)
	}
	return string(table)
}

func (n *dropTable) tree(*builder) ast.Statement { return &ast.DropTable{Table: string(n.Table)} }

func (n *truncateTable) tree(*builder) ast.Statement {
	return &ast.TruncateTable{Table: string(n.Table)}
}

func (n *renameTable) tree(*builder) ast.Statement {
	return &ast.RenameTable{Table: string(n.Names[0]), To: string(n.Names[1])}
}
