package gen

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// newJob returns a schema change that is legal on t as it stands, or nil. A job
// that queues behind others is aimed at their indexes and columns: the server
// checks it against the schema of now, and runs it on a later one.
func (g *generator) newJob(t *table) ast.Statement {
	ahead := g.pending(t)
	// The server refuses at once to repeat a job that has begun.
	if waiting := where(ahead, func(j *job) bool { return !j.started() }); len(waiting) > 0 && g.chance(25) {
		return oneOf(g.random, waiting...).sql
	}
	for n := range 2 * attempts {
		allowed := g.on
		if n >= attempts || len(ahead) > 0 && g.chance(50) {
			allowed = g.able
		}
		if len(ahead) > 0 && g.extreme && g.chance(50) {
			allowed = g.able.Intersect(combinable()).Without(feature.AddIndex, feature.AddUniqueIndex, feature.AddColumn)
		}
		kind, ok := g.draw(changeOdds(), allowed)
		if !ok {
			continue
		}
		if st := g.jobOfKind(t, kind); st != nil && g.able.Covers(feature.OfStatement(st)) {
			return st
		}
	}
	return nil
}

func (g *generator) jobOfKind(t *table, kind feature.Feature) ast.Statement {
	name := t.def.Table
	switch kind {
	case feature.CreateTable:
		return g.newTable(g.newName("t"))
	case feature.DropTable:
		return &ast.DropTable{Table: name}
	case feature.TruncateTable:
		return &ast.TruncateTable{Table: name}
	case feature.RenameTable:
		return &ast.RenameTable{Table: name, To: g.newName("t")}
	case feature.Reindex:
		if x, ok := g.someIndex(t, anyIndex); ok {
			return &ast.Reindex{Table: name, Index: x.Name}
		}
		return nil
	default:
		return g.newAlter(t, kind)
	}
}

func (g *generator) newAlter(t *table, kind feature.Feature) ast.Statement {
	change := g.newChange(t, kind)
	if change == nil {
		return nil
	}
	alter := &ast.AlterTable{Table: t.def.Table, Changes: []ast.Change{change}}
	if g.on.Has(feature.MultiChange) && combinable().Has(kind) {
		g.combine(t, alter)
	}
	if len(alter.Changes) == 1 && feature.Of(feature.AddIndex, feature.AddUniqueIndex, feature.DropIndex).Has(kind) {
		alter.Standalone = g.chance(25)
	}
	return alter
}

func combinable() feature.Set {
	return feature.Of(feature.AddIndex, feature.AddUniqueIndex, feature.AddPrimaryKey, feature.DropIndex, feature.DropPrimaryKey,
		feature.RenameIndex, feature.HideIndex, feature.AddColumn, feature.DropColumn, feature.RenameColumn, feature.ModifyColumn)
}

// combine adds clauses to an ALTER. No two may act on one index or column.
func (g *generator) combine(t *table, alter *ast.AlterTable) {
	want := oneOf(g.random, 2, 2, 3)
	for n := 0; n < attempts && len(alter.Changes) < want; n++ {
		kind, _ := g.draw(changeOdds(), combinable().Intersect(oneOf(g.random, g.on, g.able)))
		if !combinable().Has(kind) {
			continue
		}
		change := g.newChange(t, kind)
		if more := append(slices.Clip(alter.Changes), change); change != nil && !t.schema.Clash(more) {
			alter.Changes = more
		}
	}
}

func (g *generator) newName(prefix string) string {
	g.names++
	return prefix + strconv.Itoa(g.names)
}

// nameFor returns a new name, or now and then one that an earlier job has made or freed.
func (g *generator) nameFor(t *table, prefix string) string {
	if len(g.jobs) > 0 && g.chance(25) {
		if alter, ok := oneOf(g.random, g.jobs...).sql.(*ast.AlterTable); ok {
			names, indexes := ast.NamesIn(oneOf(g.random, alter.Changes...))
			if prefix == "i" {
				names = indexes
			}
			for _, name := range names {
				if name != ast.PrimaryName && index(t.def, name) == nil && t.def.Column(name) == nil {
					return name
				}
			}
		}
	}
	return g.newName(prefix)
}

// jobColumns returns the columns that the pending jobs of t are about.
func (g *generator) jobColumns(t *table) (names []string) {
	for _, j := range g.pending(t) {
		names = append(names, Subjects(j.tables[0].def, j.sql)...)
	}
	return names
}

func (g *generator) someIndex(t *table, among func(ast.IndexDef) bool) (ast.IndexDef, bool) {
	candidates := where(t.def.Indexes, func(x ast.IndexDef) bool { return !x.Primary() && among(x) })
	if len(candidates) == 0 {
		return ast.IndexDef{}, false
	}
	return oneOf(g.random, candidates...), true
}

func (g *generator) newChange(t *table, kind feature.Feature) ast.Change {
	switch kind {
	case feature.AddIndex, feature.AddUniqueIndex, feature.AddPrimaryKey, feature.DropIndex, feature.DropPrimaryKey, feature.RenameIndex, feature.HideIndex:
		return g.indexChange(t, kind)
	case feature.AddColumn, feature.DropColumn, feature.RenameColumn, feature.ModifyColumn:
		return g.columnChange(t, kind)
	case feature.ConvertCollation:
		if !g.able.Has(feature.Collation) {
			return nil
		}
		return ast.Convert{Collation: oneOf(g.random, ast.Bin, ast.GeneralCI)}
	default:
		return g.partitionChange(t, kind) // nil for any other kind
	}
}

func (g *generator) indexChange(t *table, kind feature.Feature) ast.Change {
	key := index(t.def, ast.PrimaryName)
	x, found := g.someIndex(t, anyIndex)
	switch {
	case kind == feature.AddIndex:
		return ast.AddIndex{Index: g.newIndex(t.def, g.nameFor(t, "i"), ast.PlainIndex, g.jobColumns(t))}
	case kind == feature.AddUniqueIndex:
		return ast.AddIndex{Index: g.newIndex(t.def, g.nameFor(t, "i"), ast.UniqueIndex, g.jobColumns(t))}
	case kind == feature.AddPrimaryKey && key == nil:
		return ast.AddIndex{Index: g.newIndex(t.def, "", ast.PrimaryKey, g.jobColumns(t))}
	case kind == feature.DropPrimaryKey && key != nil && !isHandle(*key):
		return ast.DropIndex{Name: ast.PrimaryName}
	case kind == feature.DropIndex && found:
		return ast.DropIndex{Name: x.Name}
	case kind == feature.RenameIndex && found:
		return ast.RenameIndex{Name: x.Name, To: g.nameFor(t, "i")}
	case kind == feature.HideIndex && found && (key != nil || !x.Unique()):
		return ast.HideIndex{Name: x.Name, Invisible: !x.Invisible}
	}
	return nil
}

func (g *generator) columnChange(t *table, kind feature.Feature) ast.Change {
	def := t.def
	if kind == feature.AddColumn {
		return g.addColumn(t)
	}
	free := where(def.Columns, func(c ast.ColumnDef) bool { return !t.schema.Pinned(c.Name) })
	switch kind {
	case feature.DropColumn:
		free = where(free, func(c ast.ColumnDef) bool {
			return len(writable(def)) > 1 && !indexed(def, c.Name, func(x ast.IndexDef) bool { return x.Primary() || len(x.Parts) > 1 })
		})
	case feature.ModifyColumn:
		free = where(free, func(c ast.ColumnDef) bool { return c.Generated == nil && !c.Type.Kind.Info().Large })
	default:
	}
	if len(free) == 0 {
		return nil
	}
	wanted := g.jobColumns(t)
	if x, ok := g.someIndex(t, anyIndex); ok && wanted == nil {
		wanted = sources(def, x)
	}
	c := g.prefer(free, wanted)
	switch kind {
	case feature.DropColumn:
		return ast.DropColumn{Name: c.Name}
	case feature.RenameColumn:
		return ast.RenameColumn{Name: c.Name, To: g.nameFor(t, "x")}
	default:
		return g.modifyColumn(t, c)
	}
}

func (g *generator) position(def *ast.CreateTable, moved string) ast.Position {
	switch after := oneOf(g.random, def.Columns...).Name; {
	case g.chance(65):
		return ast.Position{}
	case after == moved || g.chance(40):
		return ast.Position{First: true}
	default:
		return ast.Position{After: after}
	}
}

func (g *generator) addColumn(t *table) ast.Change {
	if len(t.def.Columns) >= maxColumns {
		return nil
	}
	name := g.nameFor(t, "x")
	if c, ok := g.newGenerated(t.def, name, false); ok && g.chance(50) {
		return ast.AddColumn{Column: c}
	}
	c := g.newColumn(name)
	if c.NotNull = g.chance(45); g.chance(50) || c.NotNull && (!eval.Zero(c.Type).Known() || g.chance(70)) {
		g.giveDefault(&c)
	}
	return ast.AddColumn{Column: c, Position: g.position(t.def, name)}
}

func (g *generator) modifyColumn(t *table, old ast.ColumnDef) ast.Change {
	def, c := t.def, old
	keyed := indexed(def, c.Name, ast.IndexDef.Primary)
	for range attempts {
		to := g.otherType(t, old)
		if len(g.courses) > 0 && g.chance(60) {
			to = g.slowestType(t, old, to, g.otherType(t, old), g.otherType(t, old))
		}
		recollates := to.Collation != old.Type.Collation && to.Kind.IsString() && old.Type.Kind.IsString()
		if (!course.Rewrites(old.Type, to) || !keyed && def.Partitioning == nil) && (!recollates || !indexed(def, c.Name, anyIndex)) {
			c.Type = to
			break
		}
	}
	if !keyed && g.chance(30) {
		c.NotNull = !c.NotNull
		c.Type = oneOf(g.random, c.Type, old.Type)
	}
	if c.Default != nil {
		g.giveDefault(&c)
	}
	if g.chance(15) {
		c.Name = g.nameFor(t, "x")
	}
	return ast.ModifyColumn{Name: old.Name, Column: c, Position: g.position(def, old.Name)}
}

// slowestType returns the type whose change has the most holds. A server with several paths takes a short one for most changes.
func (g *generator) slowestType(t *table, c ast.ColumnDef, types ...ast.Type) ast.Type {
	holds := func(to ast.Type) int {
		c.Type = to
		return len(g.courses.Of(course.KindOf(t.def, ast.ModifyColumn{Name: c.Name, Column: c})))
	}
	return slices.MaxFunc(types, func(a, b ast.Type) int { return holds(a) - holds(b) })
}

// otherType returns a type that the values of a column convert to.
func (g *generator) otherType(t *table, c ast.ColumnDef) ast.Type {
	from := c.Type
	text := ast.Type{Kind: ast.Varchar, Length: 20}
	number := ast.Type{Kind: oneOf(g.random, ast.SmallInt, ast.SmallInt, ast.Integer, ast.BigInt), Unsigned: g.chance(25)}
	allowed := g.on
	if !feature.OfType(from.Kind).Empty() {
		allowed = g.able // two rare types would seldom both be on
	}
	optional := where(optionalTypes(allowed), func(to ast.Type) bool { return slices.Contains(to.Kind.Info().Use.From, from.Kind.Family()) })
	switch {
	case optional != nil && g.chance(40):
		to := oneOf(g.random, optional...)
		if to.Kind == from.Kind && to.Scale > 0 {
			to.Length, to.Scale = to.Length+2, g.between(to.Scale-1, to.Scale+1)
		}
		return to
	case from.Kind.IsNumber():
		return oneOf(g.random, number, number, text)
	case !from.Kind.IsString():
		return oneOf(g.random, from, text)
	case g.digits && g.chance(50):
		return number
	case g.able.Has(feature.Collation) && g.chance(45):
		from.Collation = ast.GeneralCI
		if c.Type.Under(t.def.Collation).Collation == ast.GeneralCI {
			from.Collation = ast.Bin
		}
	case g.chance(30):
		from.Kind = oneOf(g.random, where([]ast.TypeKind{ast.Char, ast.Varchar}, func(k ast.TypeKind) bool { return k != from.Kind })...)
	default:
		from.Length = max(from.Length+oneOf(g.random, -2, -2, 4), 4)
	}
	return from
}
