package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// after returns the tables as a schema change would leave them, or nil if it is not legal now.
func (p *prediction) after(st ast.Statement) schema.Database {
	db := schema.Database{}
	for _, t := range p.tables {
		db[t.def.Table] = t.schema
	}
	db, _ = schema.Apply(db, st)
	return db
}

// publish makes a schema change take effect, if it is legal.
func (p *prediction) publish(statement ast.Statement) {
	db := p.after(statement)
	if db == nil {
		return
	}
	name := ast.Table(statement)
	t := p.table(name)
	switch st := statement.(type) {
	case *ast.CreateTable:
		t = &table{}
		p.tables = append(p.tables, t)
	case *ast.DropTable:
		p.tables = where(p.tables, func(other *table) bool { return other != t })
		return
	case *ast.TruncateTable:
		t.rows, t.gone = nil, t.rows
	case *ast.RenameTable:
		name = st.To
	case *ast.AlterTable:
		for _, change := range st.Changes {
			p.carryRows(t, change)
		}
	}
	t.schema, t.def = db[name], definition(db[name])
}

// carryRows does to the rows of t what a change does, while t.def is still the old definition.
func (p *prediction) carryRows(t *table, change ast.Change) {
	each := func(f func(row) row) {
		for _, rows := range [][]row{t.rows, t.gone} {
			for i := range rows {
				rows[i] = f(rows[i])
			}
		}
	}
	take := func(names ...string) (taken []row) {
		t.rows = where(t.rows, func(r row) bool {
			n := partitionOf(t.def, r)
			if n < 0 || !slices.Contains(names, t.schema.Partitioning.Defs[n].Name) {
				return true
			}
			taken = append(taken, r)
			return false
		})
		return taken
	}
	switch c := change.(type) {
	case ast.AddColumn:
		if c.Column.Default != nil {
			each(func(r row) row { return r.with(c.Column.Name, *c.Column.Default) })
		}
	case ast.RenameColumn:
		each(func(r row) row { return r.with(c.To, r.get(c.Name)) })
	case ast.ModifyColumn:
		each(func(r row) row { return r.with(c.Column.Name, converted(r.get(c.Name), c.Column.Type)) })
	case ast.DropPartition:
		t.gone = append(t.gone, take(c.Names...)...)
	case ast.TruncatePartition:
		t.gone = append(t.gone, take(c.Names...)...)
	case ast.ExchangePartition:
		other, leaving := p.table(c.With), take(c.Name)
		t.rows, other.rows = append(t.rows, other.rows...), leaving
	}
}

// definition spells a schema as a statement, with its hash partitions listed too.
func definition(s *schema.Table) *ast.CreateTable {
	def := &ast.CreateTable{Table: s.Name, Collation: s.Collation, Partitioning: s.Partitioning}
	for _, c := range s.Columns {
		if c.Type.Collation == s.Collation {
			c.Type.Collation = ast.DefaultCollation
		}
		def.Columns = append(def.Columns, c.ColumnDef)
	}
	for _, x := range s.Indexes {
		def.Indexes = append(def.Indexes, x.IndexDef)
	}
	return def
}
