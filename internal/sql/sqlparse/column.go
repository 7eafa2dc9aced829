package sqlparse

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type (
	column struct {
		Name    name            `parser:"@Name"`
		Type    columnType      `parser:"@@"`
		Options []*columnOption `parser:"@@*"`
	}
	columnType struct {
		Name    string   `parser:"@(Name | Type)"`
		Sizes   []string `parser:"('(' @Number (',' @Number)? ')')?"`
		Sign    string   `parser:"@('UNSIGNED' | 'SIGNED')?"`
		Charset *charset `parser:"@@?"`
	}
	charset struct {
		Name string `parser:"(('CHARACTER' | 'CHAR') 'SET' | 'CHARSET') '='? @(Name | Text | 'BINARY')"`
	}
	collation struct {
		Name string `parser:"'COLLATE' '='? @(Name | Text | 'BINARY')"`
	}
	columnOption struct {
		Null      []string   `parser:"  @'NOT'? @'NULL'"`
		Default   *literal   `parser:"| 'DEFAULT' @@"`
		Collation *collation `parser:"| @@"`
		Generated *generated `parser:"| @@"`
		Key       *inlineKey `parser:"| @@"`
	}
	generated struct {
		Expr   *expr `parser:"('GENERATED' 'ALWAYS')? 'AS' '(' @@ ')'"`
		Stored bool  `parser:"(@'STORED' | 'VIRTUAL')?"`
	}
	inlineKey struct {
		Unique  bool     `parser:"(@'UNIQUE' 'KEY'? | 'PRIMARY'? 'KEY')"`
		Options []string `parser:"@('CLUSTERED' | 'NONCLUSTERED')? @('GLOBAL' | 'LOCAL')?"`
	}
	position struct {
		First bool `parser:"  @'FIRST'"`
		After name `parser:"| 'AFTER' @Name"`
	}
)

// tree returns the column, and the keys declared beside it.
func (n *column) tree(b *builder) (c ast.ColumnDef, keys []ast.IndexDef) {
	c = ast.ColumnDef{Name: b.column(n.Name), Type: n.Type.tree(b)}
	seen := map[string]bool{}
	for _, o := range n.Options {
		var what string
		switch {
		case o.Null != nil:
			what, c.NotNull = "NULL or NOT NULL", o.Null[0] == "NOT"
		case o.Default != nil:
			what, c.Default = "DEFAULT", o.Default.optional(b)
		case o.Collation != nil:
			what, c.Type.Collation = "COLLATE", o.Collation.tree(b)
		case o.Generated != nil:
			what, c.Generated, c.Stored = "AS", o.Generated.Expr.tree(b), o.Generated.Stored
		default:
			key := ast.IndexDef{Name: ast.PrimaryName, Kind: ast.PrimaryKey, Parts: []ast.IndexPart{{Column: c.Name}}}
			if o.Key.Unique {
				key.Name, key.Kind = "", ast.UniqueIndex
			}
			what, keys = "a key", append(keys, b.withOptions(key, o.Key.Options))
		}
		if seen[what] {
			b.refuse("column %s has %s twice", c.Name, what)
		}
		seen[what] = true
	}
	if c.Type.Collation != ast.DefaultCollation && !c.Type.Kind.IsString() {
		b.refuse("column %s has a character set or a collation, and is no string", c.Name)
	}
	return c, keys
}

// altered is tree for a column in an ALTER TABLE.
func (n *column) altered(b *builder) ast.ColumnDef {
	c, keys := n.tree(b)
	if keys != nil {
		b.refuse("a key beside a column is in the subset only in CREATE TABLE")
	}
	return c
}

func (n *column) saysNull() bool {
	return slices.ContainsFunc(n.Options, func(o *columnOption) bool { return len(o.Null) == 1 })
}

func (n *columnType) tree(b *builder) ast.Type {
	kind := ast.KindNamed(n.Name)
	t := ast.Type{Kind: kind, Unsigned: n.Sign == "UNSIGNED"}
	var sizes [2]string
	copy(sizes[:], n.Sizes)
	fits := len(n.Sizes) <= 1
	switch kind.Info().Sizes {
	case ast.NoSizes:
		fits = n.Sizes == nil && kind != ast.OtherType
	case ast.DisplayWidth:
		const widest = 255 // a wider one is an error
		fits = fits && b.count(sizes[0], 0) <= widest
	case ast.NoFraction:
		fits = fits && b.count(sizes[0], 0) == 0
	case ast.OptionalLength:
		t.Length = b.count(sizes[0], 1)
	case ast.RequiredLength:
		t.Length, fits = b.count(sizes[0], 0), len(n.Sizes) == 1
	case ast.DigitsAndScale:
		t.Length, t.Scale, fits = b.count(sizes[0], 10), b.count(sizes[1], 0), true
	}
	if !fits || n.Sign != "" && !kind.IsInteger() {
		written := n.Name
		if n.Sizes != nil {
			written += "(" + strings.Join(n.Sizes, ",") + ")"
		}
		b.refuse("the type %s is outside the subset", strings.TrimSpace(written+" "+n.Sign))
	}
	if n.Charset != nil {
		// Naming the character set picks its default collation, not the table's.
		n.Charset.check(b)
		t.Collation = ast.Bin
	}
	return t
}

// bare returns a name that may be written in any quotes.
func bare(word string) string { return strings.ToLower(strings.Trim(word, "`'\"")) }

func (n *charset) check(b *builder) {
	if bare(n.Name) != "utf8mb4" {
		b.refuse("the character set %s is outside the subset, which has utf8mb4", bare(n.Name))
	}
}

func (n *collation) tree(b *builder) ast.Collation {
	if bare(n.Name) == ast.GeneralCI.String() {
		return ast.GeneralCI
	}
	if bare(n.Name) != ast.Bin.String() {
		b.refuse("the collation %s is outside the subset, which has %s and %s", bare(n.Name), ast.Bin, ast.GeneralCI)
	}
	return ast.Bin
}

func (n *position) tree() ast.Position {
	if n == nil {
		return ast.Position{}
	}
	return ast.Position{First: n.First, After: string(n.After)}
}
