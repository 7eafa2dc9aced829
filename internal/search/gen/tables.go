package gen

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// newTable defines a table on which the profile's changes can be made.
func (g *generator) newTable(name string) *ast.CreateTable {
	def := &ast.CreateTable{Table: name}
	if g.on.Has(feature.Collation) && g.chance(20) {
		def.Collation = ast.GeneralCI
	}
	for n := range oneOf(g.random, 2, 3, 3, 4) {
		def.Columns = append(def.Columns, g.newColumn(string(rune('a'+n))))
	}
	if large := where(optionalTypes(g.on), func(t ast.Type) bool { return t.Kind.Info().Large }); large != nil {
		def.Columns = append(def.Columns, ast.ColumnDef{Name: "j", Type: oneOf(g.random, large...)})
	}
	if c, ok := g.newGenerated(def, "g", g.chance(40)); ok {
		def.Columns = append(def.Columns, c)
	}
	if g.on.Has(feature.Partitions) {
		def.Partitioning = g.newPartitioning(def, g.partitionKinds())
	}
	if g.on.Has(feature.DropPrimaryKey) || !g.on.Has(feature.AddPrimaryKey) && g.chance(65) {
		g.givePrimaryKey(def)
	}
	indexes := oneOf(g.random, 0, 0, 1, 1, 2)
	if !g.on.Intersect(feature.Of(feature.DropIndex, feature.RenameIndex, feature.HideIndex, feature.Reindex, feature.UniqueKey)).Empty() {
		indexes = max(indexes, 1)
	}
	for n := range indexes {
		kind := ast.PlainIndex
		if g.on.Has(feature.UniqueKey) && g.chance(70) {
			kind = ast.UniqueIndex
		}
		def.Indexes = append(def.Indexes, g.newIndex(def, "k"+strconv.Itoa(n+1), kind, nil))
	}
	return def
}

func (g *generator) newColumn(name string) ast.ColumnDef {
	c := ast.ColumnDef{Name: name, Type: g.newType(), NotNull: g.chance(25)}
	if g.chance(20) {
		g.giveDefault(&c)
	}
	return c
}

func (g *generator) giveDefault(c *ast.ColumnDef) {
	value := g.nth(c.Type, g.between(1, g.values+1))
	c.Default = &value
}

// optionalTypes returns, as they are declared, the types that not every target has and whose features are in the set.
func optionalTypes(set feature.Set) (types []ast.Type) {
	for _, kind := range ast.TypeKinds() {
		if use := kind.Info().Use; !set.Intersect(feature.OfType(kind)).Empty() {
			types = append(types, ast.Type{Kind: kind, Length: use.Length, Scale: use.Scale})
		}
	}
	return types
}

func (g *generator) newType() ast.Type {
	for _, t := range optionalTypes(g.on) {
		if !t.Kind.Info().Large && g.chance(40) {
			return t
		}
	}
	if g.chance(g.strings) {
		t := ast.Type{Kind: oneOf(g.random, ast.Varchar, ast.Varchar, ast.Varchar, ast.Char), Length: 12}
		if g.on.Has(feature.Collation) {
			t.Collation = oneOf(g.random, ast.GeneralCI, ast.GeneralCI, ast.DefaultCollation)
		}
		return t
	}
	return ast.Type{Kind: oneOf(g.random, ast.Integer, ast.Integer, ast.Integer, ast.BigInt, ast.SmallInt), Unsigned: g.chance(5)}
}

// newExpr returns a function of one column that an index may hold, or nil.
func (g *generator) newExpr(c ast.ColumnDef) ast.Expr {
	switch {
	case c.Generated != nil:
	case c.Type.Kind.IsInteger():
		return ast.Binary{Op: oneOf(g.random, ast.Add, ast.Mul), Left: ast.Col(c.Name), Right: ast.Int(2)}
	case c.Type.Kind.IsString():
		return ast.Call{Func: oneOf(g.random, ast.Lower, ast.Upper), Arg: ast.Col(c.Name)}
	}
	return nil
}

func (g *generator) newGenerated(def *ast.CreateTable, name string, stored bool) (ast.ColumnDef, bool) {
	from := oneOf(g.random, def.Columns...)
	c := ast.ColumnDef{Name: name, Type: from.Type, Generated: g.newExpr(from), Stored: stored}
	return c, c.Generated != nil && g.on.Has(feature.GeneratedColumn)
}

func (g *generator) givePrimaryKey(def *ast.CreateTable) {
	key := ast.IndexDef{Name: ast.PrimaryName, Kind: ast.PrimaryKey, Parts: []ast.IndexPart{{Column: "a"}}}
	key.Clustering = oneOf(g.random, ast.DefaultClustering, ast.DefaultClustering, ast.NonClustered)
	if g.on.Has(feature.DropPrimaryKey) {
		key.Clustering = ast.NonClustered
	}
	if g.on.Has(feature.CompositeIndex) && g.chance(50) {
		key.Parts = slices.Insert(key.Parts, g.IntN(2), ast.IndexPart{Column: "b"})
	}
	if key = g.scoped(def, key); len(key.Parts) > 1 && !g.able.Has(feature.CompositeIndex) {
		return
	}
	for _, p := range key.Parts {
		def.Column(p.Column).NotNull = true
	}
	def.Indexes = append(def.Indexes, key)
}

// newIndex defines an index, mostly on one of the wanted columns if there are any.
func (g *generator) newIndex(def *ast.CreateTable, name string, kind ast.IndexKind, wanted []string) ast.IndexDef {
	x := ast.IndexDef{Name: name, Kind: kind}
	candidates := comparableColumns(def)
	switch {
	case kind == ast.PrimaryKey:
		x.Name, x.Clustering = ast.PrimaryName, ast.NonClustered
		candidates = where(candidates, func(c ast.ColumnDef) bool { return c.Generated == nil })
	case g.on.Has(feature.MultiValuedIndex):
		candidates = def.Columns
		wanted = append(slices.Clone(wanted), "j")
	case g.on.Has(feature.GeneratedColumn):
		wanted = append(slices.Clone(wanted), "g")
	}
	if len(candidates) == 0 {
		candidates = def.Columns
	}
	first := g.prefer(candidates, wanted)
	// A column that already tells rows apart would make a key that is seldom contested.
	for n := 0; n < 3 && !slices.Contains(wanted, first.Name) && (first.Name == "a" || indexed(def, first.Name, isSoleKey)); n++ {
		first = oneOf(g.random, candidates...)
	}
	x.Parts = []ast.IndexPart{g.newPart(first, kind)}
	if second := oneOf(g.random, candidates...); g.on.Has(feature.CompositeIndex) && second.Name != first.Name && !second.Type.Kind.Info().Large && g.chance(70) {
		x.Parts = slices.Insert(x.Parts, g.IntN(2), g.newPart(second, kind))
	}
	return g.scoped(def, x)
}

func (g *generator) prefer(columns []ast.ColumnDef, wanted []string) ast.ColumnDef {
	if liked := where(columns, func(c ast.ColumnDef) bool { return slices.Contains(wanted, c.Name) }); len(liked) > 0 && g.chance(75) {
		columns = liked
	}
	return oneOf(g.random, columns...)
}

func (g *generator) newPart(c ast.ColumnDef, kind ast.IndexKind) ast.IndexPart {
	switch e := g.newExpr(c); {
	case c.Type.Kind.Family() == ast.Documents:
		return ast.IndexPart{Expr: ast.CastArray{X: ast.Col(c.Name)}}
	case e != nil && kind != ast.PrimaryKey && g.on.Has(feature.ExpressionIndex) && g.chance(60):
		return ast.IndexPart{Expr: e}
	case c.Type.Kind.IsString() && g.on.Has(feature.PrefixIndex) && g.chance(70):
		return ast.IndexPart{Column: c.Name, Prefix: g.between(1, 2)}
	}
	return ast.IndexPart{Column: c.Name}
}

// scoped makes x legal on a partitioned table: a unique key holds the partition column, or is global.
func (g *generator) scoped(def *ast.CreateTable, x ast.IndexDef) ast.IndexDef {
	p := def.Partitioning
	if p == nil {
		return x
	}
	local := !x.Unique() || x.HoldsWhole(p.Column)
	switch {
	case g.on.Has(feature.GlobalIndex) && x.Unique() && !isHandle(x) && (!local || g.chance(30)):
		x.Global = true
	case local:
	case g.able.Has(feature.CompositeIndex):
		x.Parts = append(where(x.Parts, func(part ast.IndexPart) bool { return part.Column != p.Column }), ast.IndexPart{Column: p.Column})
	default:
		x.Parts = []ast.IndexPart{{Column: p.Column}}
	}
	return x
}

// seedRows fills a new table. Each column's values differ, mostly, so that a unique index can be built.
func (g *generator) seedRows(t *table, count int) *ast.Insert {
	columns := writable(t.def)
	insert := &ast.Insert{Mode: ast.PlainInsert, Table: t.def.Table, Columns: columnList(t.def, columns, true)}
	var rows []row
	offset := g.IntN(2)
	for n := 1; n <= count; n++ {
		var r row
		values := make([]ast.Expr, len(columns))
		for i, c := range columns {
			v := g.cased(c, g.nth(c.Type, n+offset*(i%2)))
			if c.Type.Kind.Family() == ast.Documents {
				v = g.nth(c.Type, 2*n)
			}
			if i > 0 && count < smallestBatch && g.chance(8+g.nulls) {
				v = g.value(c)
			}
			values[i], r = v, r.with(c.Name, v)
		}
		if partitionOf(t.def, r) >= 0 && !slices.ContainsFunc(rows, func(other row) bool {
			return slices.ContainsFunc(t.def.Indexes, func(x ast.IndexDef) bool { return x.Unique() && collide(t.def, x, r, other) })
		}) {
			rows, insert.Rows = append(rows, r), append(insert.Rows, values)
		}
	}
	return insert
}
