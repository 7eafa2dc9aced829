package codec

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// The names that exist. Jobs mostly add i1 and i2, and tables are mostly created with i3 and i4.
var (
	laterTables = [...]string{"v", "w"}
	columnNames = [...]string{"a", "b", "c", "d"}
	indexNames  = [...]string{"i1", "i2", "i3", "i4"}
)

// The columns that only a job can bring about.
const (
	addedInteger = "x"
	addedString  = "y"
	renamed      = "z"
)

// table is a table as the setup makes it. Statements are aimed at this shape, whatever jobs do to it.
type table struct {
	name         string
	columns      []ast.ColumnDef
	indexes      []ast.IndexDef
	collation    ast.Collation
	partitioning *ast.Partitioning
	rows         int // row n has the ordinal n in every column
}

func defaultTable() *table {
	t := &table{name: "t", rows: 2}
	for _, name := range columnNames[:3] {
		t.columns = append(t.columns, ast.ColumnDef{Name: name, Type: integer})
	}
	t.indexes = []ast.IndexDef{
		{Name: ast.PrimaryName, Kind: ast.PrimaryKey, Parts: []ast.IndexPart{{Column: "a"}}},
		{Name: "i3", Parts: []ast.IndexPart{{Column: "c"}}},
	}
	return t
}

func (t *table) named(name string) *table {
	clone := *t
	clone.name = name
	return &clone
}

// exchangeable returns the default u, which can trade places with a partition of t.
func (t *table) exchangeable() *table {
	u := t.named("u")
	u.partitioning, u.rows, u.indexes = nil, min(t.rows, 1), slices.Clone(t.indexes)
	for i := range u.indexes {
		u.indexes[i].Global = false
	}
	return u
}

// newTable reads a table record. It adjusts the choices until TiDB accepts the
// table and its rows, since a refused setup wastes the whole input.
func (b *builder) newTable() *table {
	t := &table{}
	partitioned, key := b.pick(5, 3) == 1, b.pick(14, 6, 4, 2, 2, 1, 1, 1, 1)
	t.name = [...]string{"t", "u"}[b.pick(15, 1)]
	b.columns(t)
	b.primaryKey(t, key)
	t.collation = [...]ast.Collation{ast.DefaultCollation, ast.GeneralCI}[b.pick(15, 1)]
	if p := b.partitioning(t); partitioned {
		t.partitioning = p
	}
	for _, present := range [...]bool{b.pick(3, 5) == 1, b.oneIn(4)} {
		x := b.index(t, b.pick(5, 3) == 1, b.indexName(1, 1, 10, 4), true)
		if present && !slices.ContainsFunc(t.indexes, func(y ast.IndexDef) bool { return y.Name == x.Name }) {
			t.indexes = append(t.indexes, x)
		}
	}
	t.rows = [...]int{0, 1, 2, 3, 40, 70}[b.pick(2, 6, 13, 8, 2, 1)]
	if p := t.partitioning; p != nil && bounded(p) {
		t.rows = min(t.rows, 3)
	}
	return t
}

func (b *builder) columns(t *table) {
	count, generated := b.pick(1, 3, 9, 3)+1, b.pick(14, 1, 1)
	for i, name := range columnNames {
		c := ast.ColumnDef{Name: name, Type: b.columnType()}
		b.constrain(&c)
		if i == 0 && c.Type.Kind == ast.JSON {
			c.Type = integer
		}
		if i < count {
			t.columns = append(t.columns, c)
		}
	}
	if generated > 0 && count > 1 {
		if c, ok := derived(columnNames[count-1], t.columns[count-2], generated == 2); ok {
			t.columns[count-1] = c
		}
	}
}

// constrain chooses NOT NULL and DEFAULT.
func (b *builder) constrain(c *ast.ColumnDef) {
	n, v := b.pick(10, 2, 2, 2), spell(c.Type, value(b.pick(1, 1, 1, 1)+1))
	c.NotNull = n == 1 || n == 3
	if n >= 2 && c.Type.Kind != ast.JSON {
		c.Default = &v
	}
}

// derived returns a column that is generated from source, if its type has an expression.
func derived(name string, source ast.ColumnDef, stored bool) (ast.ColumnDef, bool) {
	e := expression(source)
	return ast.ColumnDef{Name: name, Type: source.Type, Generated: e, Stored: stored}, e != nil
}

// expression keeps the ordinals of c apart, and is nil if there is none for its type.
func expression(c ast.ColumnDef) ast.Expr {
	switch {
	case c.Type.Kind.IsInteger():
		return ast.Binary{Op: ast.Add, Left: ast.Col(c.Name), Right: ast.Int(1)}
	case c.Type.Kind.IsString():
		return ast.Call{Func: ast.Lower, Arg: ast.Col(c.Name)}
	}
	return nil
}

func (b *builder) primaryKey(t *table, choice int) {
	key := ast.IndexDef{Name: ast.PrimaryName, Kind: ast.PrimaryKey}
	key.Clustering = [...]ast.Clustering{ast.DefaultClustering, ast.Clustered, ast.NonClustered}[b.pick(4, 1, 3)]
	for _, letter := range [...]string{"a", "", "ab", "ac", "cba", "b", "c", "ba", "abc"}[choice] {
		if i := int(letter - 'a'); i < len(t.columns) && t.columns[i].Type.Kind != ast.JSON && t.columns[i].Generated == nil {
			key.Parts = append(key.Parts, ast.IndexPart{Column: t.columns[i].Name})
		}
	}
	if key.Parts != nil {
		t.indexes = append(t.indexes, key)
	}
}

// column picks among a, b, c and d, or the last that the table has, and then x, y and z.
func (b *builder) column(t *table, weights ...int) ast.ColumnDef {
	switch n := b.pick(weights...); n {
	case len(columnNames):
		return ast.ColumnDef{Name: addedInteger, Type: integer}
	case len(columnNames) + 1:
		return ast.ColumnDef{Name: addedString, Type: varchar}
	case len(columnNames) + 2:
		return ast.ColumnDef{Name: renamed, Type: t.columns[min(1, len(t.columns)-1)].Type}
	default:
		return t.columns[min(n, len(t.columns)-1)]
	}
}

// favoredColumn leans to b, so that indexes, writes and column changes meet there.
func (b *builder) favoredColumn(t *table) ast.ColumnDef { return b.column(t, 12, 84, 22, 4, 3, 2, 1) }

func (t *table) find(name string) ast.ColumnDef {
	return t.columns[slices.IndexFunc(t.columns, func(c ast.ColumnDef) bool { return c.Name == name })]
}

// writable returns the columns that an INSERT gives values for.
func (t *table) writable() []ast.ColumnDef {
	if last := len(t.columns) - 1; t.columns[last].Generated != nil {
		return t.columns[:last:last]
	}
	return slices.Clip(t.columns)
}

func (t *table) create() *ast.CreateTable {
	return &ast.CreateTable{Table: t.name, Columns: t.columns, Indexes: t.indexes, Collation: t.collation, Partitioning: t.partitioning}
}

func (t *table) setup() []script.Op {
	ops := []script.Op{{Verb: script.Setup, SQL: t.create()}}
	if t.rows == 0 {
		return ops
	}
	fill := &ast.Insert{Table: t.name, Rows: make([][]ast.Expr, t.rows)}
	for _, c := range t.writable() {
		if len(t.writable()) < len(t.columns) {
			fill.Columns = append(fill.Columns, c.Name)
		}
		for n := range t.rows {
			fill.Rows[n] = append(fill.Rows[n], spell(c.Type, value(n+1)))
		}
	}
	return append(ops, script.Op{Verb: script.Setup, SQL: fill})
}
