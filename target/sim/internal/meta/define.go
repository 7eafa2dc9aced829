package meta

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// Define checks a CREATE TABLE and returns its table, which has no id yet.
func Define(s *ast.CreateTable) (*Table, error) {
	t := &Table{Name: s.Table, State: Public, Collation: cmp.Or(s.Collation, ast.Bin), Columns: make([]Column, 0, len(s.Columns))}
	for _, def := range s.Columns {
		if t.Column(def.Name) != nil {
			return nil, DuplicateColumn(def.Name)
		}
		c, err := t.DefineColumn(def)
		if err != nil {
			return nil, err
		}
		c.State = Public
		t.AddColumn(c)
	}
	indexes := s.Indexes
	// A leading primary key on one column is written beside it, and so comes after the other keys.
	if len(indexes) > 1 && indexes[0].Kind == ast.PrimaryKey && len(indexes[0].Parts) == 1 && indexes[0].Parts[0].Prefix == 0 {
		indexes = slices.Concat(indexes[1:], indexes[:1])
	}
	for _, def := range indexes {
		if def.Name == "" {
			def.Name = t.FreeIndexName(def.Parts[0].Column, s.Indexes)
		}
		x, err := t.DefineIndex(def)
		if err != nil {
			return nil, err
		}
		x.State, x.Clustered = Public, def.Kind == ast.PrimaryKey && def.Clustering != ast.NonClustered
		t.AddIndex(x)
		for _, p := range x.Parts {
			c := t.ColumnByID(p.Column)
			if given := s.Columns[c.ID-1].Default; def.Kind == ast.PrimaryKey && given != nil && given.Kind == ast.NullLiteral {
				return nil, sqlerr.New(trace.NullInPrimaryKey, "All parts of a PRIMARY KEY must be NOT NULL")
			}
			c.NotNull = c.NotNull || def.Kind == ast.PrimaryKey
		}
	}
	return t, t.CheckVisiblePrimary()
}

// DuplicateColumn returns error 1060.
func DuplicateColumn(name string) error {
	return sqlerr.New(trace.DuplicateColumn, "Duplicate column name '%s'", name)
}

// DefineColumn checks a definition and returns its column, which has no id yet.
func (t *Table) DefineColumn(def ast.ColumnDef) (Column, error) {
	c := Column{Name: def.Name, Type: def.Type, NotNull: def.NotNull, Origin: datum.Value{Kind: datum.Null}}
	if c.Type.Kind.IsString() {
		c.Type.Collation = cmp.Or(c.Type.Collation, t.Collation)
	}
	if def.Default == nil {
		return c, nil
	}
	v, err := datum.Of(*def.Default)
	if err != nil {
		return c, err
	}
	if v, err = datum.Cast(v, c.Type, c.Name); err != nil || v.Kind == datum.Null && c.NotNull {
		return c, sqlerr.New(trace.BadDefault, "Invalid default value for '%s'", c.Name)
	}
	if v.Kind != datum.Null {
		c.Default = v
	}
	return c, nil
}

// AddColumn gives c an id and puts it last.
func (t *Table) AddColumn(c Column) int {
	t.LastColumn++
	c.ID, c.OriginalID = t.LastColumn, cmp.Or(c.OriginalID, t.LastColumn)
	t.Columns = append(t.Columns, c)
	return c.ID
}

// FreeIndexName names an index after its first column, avoiding the names in use and those of others.
func (t *Table) FreeIndexName(column string, others []ast.IndexDef) string {
	name := column
	for n := 2; name == ast.PrimaryName || t.Index(name) != nil ||
		slices.ContainsFunc(others, func(x ast.IndexDef) bool { return x.Name == name }); n++ {
		name = column + "_" + strconv.Itoa(n)
	}
	return name
}

// DefineIndex checks a named definition and returns its index, which has no id yet.
func (t *Table) DefineIndex(def ast.IndexDef) (Index, error) {
	x := Index{Name: def.Name, Kind: def.Kind, Invisible: def.Invisible, Parts: make([]Part, 0, len(def.Parts))}
	switch taken := t.Index(def.Name) != nil; {
	case taken && def.Kind == ast.PrimaryKey:
		return x, sqlerr.New(trace.SecondPrimaryKey, "Multiple primary key defined")
	case def.Name == ast.PrimaryName && def.Kind != ast.PrimaryKey:
		return x, sqlerr.New(sqlerr.WrongIndexName, "Incorrect index name '%s'", def.Name)
	case taken:
		return x, sqlerr.New(trace.DuplicateIndex, "Duplicate key name '%s'", def.Name)
	}
	for _, p := range def.Parts {
		c := t.Column(p.Column)
		switch {
		case c == nil:
			return x, sqlerr.New(trace.UnknownKeyColumn, "column does not exist: %s", p.Column)
		case x.Covers(c.ID):
			return x, DuplicateColumn(c.Name)
		case p.Prefix > 0 && (!c.Type.Kind.IsString() || p.Prefix > c.Type.Length):
			return x, sqlerr.New(trace.BadPrefix, "Incorrect prefix key")
		case p.Prefix == c.Type.Length:
			p.Prefix = 0
		}
		x.Parts = append(x.Parts, Part{c.ID, p.Prefix})
	}
	return x, nil
}

// AddIndex gives x an id and puts it last.
func (t *Table) AddIndex(x Index) int64 {
	t.LastIndex++
	x.ID = t.LastIndex
	t.Indexes = append(t.Indexes, x)
	return x.ID
}

// CheckVisiblePrimary refuses an invisible primary key. Without one, the first
// unique index on NOT NULL columns counts as the primary key.
func (t *Table) CheckVisiblePrimary() error {
	primary := t.Index(ast.PrimaryName)
	if primary == nil || primary.State != Public {
		primary = find(t.Indexes, func(x *Index) bool {
			return x.Unique() && x.State == Public && !slices.ContainsFunc(x.Parts, func(p Part) bool { return !t.ColumnByID(p.Column).NotNull })
		})
	}
	if primary != nil && primary.Invisible {
		return sqlerr.New(sqlerr.InvisiblePrimary, "A primary key index cannot be invisible")
	}
	return nil
}
