package schema

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Database maps names to tables. Apply never changes one.
type Database map[string]*Table

// Apply returns db after a schema change. It computes the effect wherever one
// is defined, even if TiDB does not support the statement.
func Apply(db Database, s ast.Statement) (Database, *Refusal) {
	if !ast.IsDDL(s) {
		return nil, unsupported("the statement is not modelled")
	}
	name := ast.Table(s)
	t := db[name]
	_, creates := s.(*ast.CreateTable)
	switch {
	case creates && t != nil:
		return nil, impossible("table %s exists", name)
	case !creates && t == nil:
		return nil, impossible("there is no table %s", name)
	}
	next := make(Database, len(db)+1)
	maps.Copy(next, db)
	var r *Refusal
	switch s := s.(type) {
	case *ast.CreateTable:
		next[name], r = New(s)
	case *ast.DropTable:
		delete(next, name)
	case *ast.RenameTable:
		if db[s.To] != nil {
			return nil, &Refusal{Why: "table " + s.To + " exists", Certain: s.To != name}
		}
		delete(next, name)
		next[s.To] = t.Clone()
		next[s.To].Name = s.To
	case *ast.Reindex:
		if t.IndexAt(s.Index) < 0 {
			r = impossible("there is no index %s", s.Index)
		}
	case *ast.AlterTable:
		if x, ok := s.Changes[0].(ast.ExchangePartition); ok {
			r = t.canExchange(x, db[x.With])
		} else {
			next[name], r = t.Alter(s.Changes...)
		}
	}
	if r != nil {
		return nil, r
	}
	return next, nil
}

// Alter returns t after the changes of one ALTER TABLE, other than an exchange.
func (t *Table) Alter(changes ...ast.Change) (*Table, *Refusal) {
	next := t.Clone()
	// Indexes go first, since dropping a column takes its own indexes with it.
	for _, drops := range [...]bool{true, false} {
		for _, c := range changes {
			if _, drop := c.(ast.DropIndex); drop != drops {
				continue
			}
			if m, ok := c.(ast.ModifyColumn); ok && t.inPrimaryKey(m.Name) {
				m.Column.NotNull = true // even if another clause drops the key
				c = m
			}
			if r := next.change(c); r != nil {
				// The clauses act at once, so one that only another clause hinders may be fine.
				r.Certain = r.Certain && t.Clone().change(c) != nil
				return nil, r
			}
		}
	}
	return next, nil
}

// Clash reports whether one clause of an ALTER names a column or an index that another changes. TiDB refuses that.
func (t *Table) Clash(changes []ast.Change) bool {
	changer := map[string]int{}
	for i, c := range changes {
		changed, _ := t.subjects(c)
		for _, s := range changed {
			changer[s] = i
		}
	}
	for i, c := range changes {
		for _, s := range slices.Concat(t.subjects(c)) {
			if other, taken := changer[s]; taken && other != i {
				return true
			}
		}
	}
	return false
}

// subjects returns what a clause changes, and the columns that it names. An index is marked, as it may have a column's name.
func (t *Table) subjects(c ast.Change) (changed, columns []string) {
	columns, indexes := ast.NamesIn(c)
	changed = columns
	switch c := c.(type) {
	case ast.AddIndex:
		// The server numbers an unnamed index after its first column, with no look at the other clauses.
		changed, indexes = nil, []string{cmp.Or(c.Index.Name, t.freeIndexName(c.Index, nil))}
	case ast.AddColumn:
		changed = []string{c.Column.Name}
	case ast.ModifyColumn:
		changed = []string{c.Name, c.Column.Name}
	}
	for _, name := range indexes {
		changed = append(changed, "\x00"+name)
	}
	return changed, columns
}

func (t *Table) change(c ast.Change) *Refusal {
	switch c := c.(type) {
	case ast.AddIndex:
		return t.addIndex(c.Index)
	case ast.DropIndex:
		return t.onIndex(c.Name, func(i int) { t.Indexes = slices.Delete(t.Indexes, i, i+1) })
	case ast.HideIndex:
		return t.onIndex(c.Name, func(i int) { t.Indexes[i].Invisible = c.Invisible })
	case ast.RenameIndex:
		if c.Name == ast.PrimaryName || c.To == ast.PrimaryName {
			return unsupported("a primary key cannot be renamed")
		}
		if c.To == c.Name && t.IndexAt(c.Name) < 0 {
			return unsupported("there is no index %s to keep its name", c.Name)
		}
		if c.To != c.Name && t.IndexAt(c.To) >= 0 {
			return impossible("index %s exists", c.To)
		}
		return t.onIndex(c.Name, func(i int) { t.Indexes[i].Name = c.To })
	case ast.AddColumn:
		return t.addColumn(c.Column, c.Position)
	case ast.DropColumn:
		return t.dropColumn(c.Name)
	case ast.RenameColumn:
		return t.renameColumn(c.Name, c.To)
	case ast.ModifyColumn:
		return t.modifyColumn(c)
	case ast.Convert:
		t.convert(c.Collation)
		return nil
	case ast.SetDefault:
		return t.setDefault(c)
	case ast.AddCheck:
		t.Checks = append(slices.Clip(t.Checks), c.Check)
		return nil
	case ast.DropCheck:
		t.Checks = slices.DeleteFunc(slices.Clone(t.Checks), func(old ast.Check) bool { return old.Name == c.Name })
		return nil
	case ast.OtherChange:
		return nil
	default:
		return t.changePartitions(c)
	}
}

func (t *Table) onIndex(name string, do func(i int)) *Refusal {
	i := t.IndexAt(name)
	if i < 0 {
		return impossible("there is no index %s", name)
	}
	do(i)
	return nil
}
