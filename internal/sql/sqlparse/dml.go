package sqlparse

import "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"

type (
	insert struct {
		Replace     bool          `parser:"( @'REPLACE'"`
		Ignore      bool          `parser:"| 'INSERT' @'IGNORE'? )"`
		Table       name          `parser:"'INTO'? @Name"`
		Set         []*assignment `parser:"( 'SET' @@ (',' @@)*"`
		Columns     []name        `parser:"| ('(' @Name (',' @Name)* ')')?"`
		Rows        []*row        `parser:"  ('VALUES' | 'VALUE') @@ (',' @@)* )"`
		OnDuplicate []*assignment `parser:"('ON' 'DUPLICATE' 'KEY' 'UPDATE' @@ (',' @@)*)?"`
	}
	row struct {
		Values []*value `parser:"'(' @@ (',' @@)* ')'"`
	}
	// value tries a lone literal first, which spares the bulk of a big INSERT six levels of grammar.
	value struct {
		Literal *loneLiteral `parser:"  @@"`
		Default bool         `parser:"| @'DEFAULT'"`
		Expr    *expr        `parser:"| @@"`
	}
	loneLiteral struct {
		Literal *literal `parser:"@@ (?= ',' | ')')"`
	}
	assignment struct {
		Column name   `parser:"@Name '='"`
		Value  *value `parser:"@@"`
	}
	source struct {
		Table name `parser:"@Name"`
		Index name `parser:"(('FORCE' | 'USE') ('INDEX' | 'KEY') '(' @(Name | 'PRIMARY') ')')?"`
	}
	update struct {
		Source source        `parser:"'UPDATE' @@"`
		Set    []*assignment `parser:"'SET' @@ (',' @@)*"`
		Where  *expr         `parser:"('WHERE' @@)?"`
	}
	deleteRows struct {
		Table name  `parser:"'DELETE' 'FROM' @Name"`
		Where *expr `parser:"('WHERE' @@)?"`
	}
	selectRows struct {
		Count     bool   `parser:"'SELECT' ( '*' | @('COUNT' '(' ('*' | '1') ')')"`
		Columns   []name `parser:"         | @Name (',' @Name)* )"`
		Source    source `parser:"'FROM' @@"`
		Where     *expr  `parser:"('WHERE' @@)?"`
		OrderBy   []name `parser:"('ORDER' 'BY' @Name 'ASC'? (',' @Name 'ASC'?)*)?"`
		ForUpdate bool   `parser:"@('FOR' 'UPDATE')?"`
	}
)

func (n *insert) tree(b *builder) ast.Statement {
	s := &ast.Insert{Table: string(n.Table), Columns: b.columns(n.Columns), Rows: build(b, n.Rows, (*row).tree)}
	if n.Set != nil {
		var values []ast.Expr
		for _, a := range build(b, n.Set, (*assignment).tree) {
			s.Columns, values = append(s.Columns, a.Column), append(values, a.Value)
		}
		s.Rows = [][]ast.Expr{values}
	}
	switch {
	case n.Replace:
		s.Mode = ast.Replace
	case n.Ignore:
		s.Mode = ast.InsertIgnore
	}
	if n.OnDuplicate != nil && s.Mode != ast.PlainInsert {
		b.refuse("ON DUPLICATE KEY UPDATE is in the subset only after a plain INSERT")
	}
	b.upsert = true
	s.OnDuplicate = build(b, n.OnDuplicate, (*assignment).tree)
	return s
}

func (n *row) tree(b *builder) []ast.Expr { return build(b, n.Values, (*value).tree) }

func (n *value) tree(b *builder) ast.Expr {
	switch {
	case n.Default:
		return ast.Default{}
	case n.Expr != nil:
		return n.Expr.tree(b)
	}
	return n.Literal.Literal.tree(b)
}

func (n *assignment) tree(b *builder) ast.Assignment {
	return ast.Assignment{Column: b.column(n.Column), Value: n.Value.tree(b)}
}

func (n *update) tree(b *builder) ast.Statement {
	return &ast.Update{
		Table: string(n.Source.Table), Index: string(n.Source.Index),
		Set: build(b, n.Set, (*assignment).tree), Where: n.Where.tree(b),
	}
}

func (n *deleteRows) tree(b *builder) ast.Statement {
	return &ast.Delete{Table: string(n.Table), Where: n.Where.tree(b)}
}

func (n *selectRows) tree(b *builder) ast.Statement {
	return &ast.Select{
		Table: string(n.Source.Table), Index: string(n.Source.Index), Columns: b.columns(n.Columns), Count: n.Count,
		Where: n.Where.tree(b), OrderBy: b.columns(n.OrderBy), ForUpdate: n.ForUpdate,
	}
}
