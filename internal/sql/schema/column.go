package schema

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func (t *Table) addColumn(c ast.ColumnDef, at ast.Position) *Refusal {
	if t.ColumnAt(c.Name) >= 0 {
		return impossible("column %s exists", c.Name)
	}
	return t.place(Column{ID: t.newID(), ColumnDef: c}, at, len(t.Columns))
}

// place inserts c at the given position, or else at i.
func (t *Table) place(c Column, at ast.Position, i int) *Refusal {
	t.setType(&c, c.Type.Under(t.Collation))
	switch {
	case at.First:
		i = 0
	case at.After != "":
		if i = t.ColumnAt(at.After) + 1; i == 0 {
			return unsupported("there is no column %s", at.After)
		}
	}
	for _, name := range ast.Columns(c.Generated) {
		if t.ColumnAt(name) < 0 {
			return unsupported("there is no column %s", name)
		}
	}
	t.Columns = slices.Insert(t.Columns, i, c)
	return nil
}

func (t *Table) setType(c *Column, to ast.Type) {
	if c.Type, c.Version = to, 0; to.Kind == ast.OtherType {
		c.Version = t.newID()
	}
}

func (t *Table) setDefault(s ast.SetDefault) *Refusal {
	i := t.ColumnAt(s.Column)
	if i < 0 {
		return impossible("there is no column %s", s.Column)
	}
	c := &t.Columns[i]
	c.Default, c.DefaultDropped, c.Filling = nil, s.Value == nil, c.Filling&^(ast.OpaqueDefault|ast.SureDefault)
	switch v := s.Value.(type) {
	case ast.Literal:
		c.Default = &v
	case ast.OpaqueExpr:
		c.Filling |= v.AsDefault()
	}
	return nil
}

// Pinned reports whether an expression or the partitioning reads the column,
// which then cannot be dropped or renamed.
func (t *Table) Pinned(column string) bool {
	reads := func(e ast.Expr) bool { return slices.Contains(ast.Columns(e), column) }
	return t.Partitioning != nil && t.Partitioning.Column == column ||
		slices.ContainsFunc(t.Columns, func(c Column) bool { return reads(c.Generated) }) ||
		slices.ContainsFunc(t.Indexes, func(x Index) bool {
			return slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return reads(p.Expr) })
		})
}

func (t *Table) dropColumn(name string) *Refusal {
	i := t.ColumnAt(name)
	switch {
	case i < 0:
		return impossible("there is no column %s", name)
	case len(t.Columns) == 1:
		return impossible("%s is the last column", name)
	case t.Pinned(name):
		return impossible("an expression or the partitioning needs column %s", name)
	case slices.ContainsFunc(t.Indexes, func(x Index) bool { return x.Uses(name) && (len(x.Parts) > 1 || x.Kind == ast.PrimaryKey) }):
		return unsupported("a primary or composite key needs column %s", name)
	}
	t.Indexes = slices.DeleteFunc(t.Indexes, func(x Index) bool { return x.Uses(name) })
	t.Columns = slices.Delete(t.Columns, i, i+1)
	return nil
}

func (t *Table) renameColumn(name, to string) *Refusal {
	i := t.ColumnAt(name)
	switch {
	case i < 0:
		return impossible("there is no column %s", name)
	case name == to:
		return nil
	case t.ColumnAt(to) >= 0:
		return impossible("column %s exists", to)
	case t.Pinned(name):
		return unsupported("an expression or the partitioning needs column %s", name)
	}
	t.Columns[i].Name = to
	t.editParts(name, func(p *ast.IndexPart) { p.Column = to })
	return nil
}

func (t *Table) modifyColumn(m ast.ModifyColumn) *Refusal {
	if r := t.renameColumn(m.Name, m.Column.Name); r != nil {
		return r
	}
	i := t.ColumnAt(m.Column.Name)
	c := Column{ID: t.Columns[i].ID, ColumnDef: m.Column}
	if (c.Generated == nil) != (t.Columns[i].Generated == nil) {
		return unsupported("column %s cannot start or stop being generated", c.Name)
	}
	c.NotNull = c.NotNull || t.inPrimaryKey(c.Name)
	t.editParts(c.Name, func(p *ast.IndexPart) {
		if c.Type.Kind != ast.OtherType && (!c.Type.Kind.IsString() || p.Prefix >= c.Type.Length) {
			p.Prefix = 0
		}
	})
	t.Columns = slices.Delete(t.Columns, i, i+1)
	return t.place(c, m.Position, i)
}

func (t *Table) inPrimaryKey(column string) bool {
	key := t.IndexAt(ast.PrimaryName)
	return key >= 0 && t.Indexes[key].Uses(column)
}

// editParts edits a copy of each index part on the column.
func (t *Table) editParts(column string, edit func(*ast.IndexPart)) {
	for i := range t.Indexes {
		parts := slices.Clone(t.Indexes[i].Parts)
		for n := range parts {
			if parts[n].Column == column {
				edit(&parts[n])
			}
		}
		t.Indexes[i].Parts = parts
	}
}

func (t *Table) convert(to ast.Collation) {
	t.Collation = max(to, ast.Bin)
	for i := range t.Columns {
		if typ := t.Columns[i].Type; typ.Kind.IsString() || typ.Kind == ast.OtherType {
			typ.Collation = ast.DefaultCollation
			t.setType(&t.Columns[i], typ.Under(t.Collation))
		}
	}
}
