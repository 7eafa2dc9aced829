// Package schema says what a DDL statement makes of a table's definition. It
// serves the row model and the generator. The simulator must not use it.
package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// Table is a table's definition. It is immutable: a change makes a new one.
type Table struct {
	Name      string
	Columns   []Column
	Indexes   []Index
	Collation ast.Collation
	// Partitioning is nil for a plain table. Hash partitions are listed in Defs too.
	Partitioning *ast.Partitioning
	// Checks holds each CHECK constraint that the table may have.
	Checks []ast.Check
	lastID int
}

// Column has its collation resolved, and is NotNull if it is in the primary key.
type Column struct {
	ID int // lasts through a rename and a change of type
	ast.ColumnDef
	// DefaultDropped: though it may hold NULL, a write must give it a value.
	DefaultDropped bool
	// Version tells apart the types outside the subset that the column has had.
	Version int
}

// SameType reports whether a value of c is, as it stands, one of other.
func (c *Column) SameType(other *Column) bool {
	return c.Type == other.Type && c.Version == other.Version
}

// Index always has a name, and a primary key's Clustering is resolved.
type Index struct {
	ID int // lasts through a rename
	ast.IndexDef
}

// Refusal says why a statement cannot be applied.
type Refusal struct {
	Why string
	// Certain is true if no correct server may accept the statement. Otherwise
	// TiDB is expected to refuse it, and its effect elsewhere is not known.
	Certain bool
}

func impossible(format string, args ...any) *Refusal {
	return &Refusal{Why: fmt.Sprintf(format, args...), Certain: true}
}

func unsupported(format string, args ...any) *Refusal {
	return &Refusal{Why: fmt.Sprintf(format, args...)}
}

// ColumnAt returns the position of a column, or -1.
func (t *Table) ColumnAt(name string) int {
	for i := range t.Columns {
		if t.Columns[i].Name == name {
			return i
		}
	}
	return -1
}

// Row lets an expression read a row of t. With no cells, its values are unknown.
func (t *Table) Row(cells trace.Row) eval.Row {
	return func(name string) eval.Value {
		i := t.ColumnAt(name)
		if i < 0 || cells == nil {
			return eval.Unknown()
		}
		return eval.Read(cells[i], t.Columns[i].Type)
	}
}

// ColumnWithID returns the position of a column that may have had another name, or -1.
func (t *Table) ColumnWithID(id int) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == id })
}

// IndexAt returns the position of an index, or -1.
func (t *Table) IndexAt(name string) int {
	for i := range t.Indexes {
		if t.Indexes[i].Name == name {
			return i
		}
	}
	return -1
}

// PartitionAt returns the position of a partition, or -1.
func (t *Table) PartitionAt(name string) int {
	if t.Partitioning == nil {
		return -1
	}
	return slices.IndexFunc(t.Partitioning.Defs, func(d ast.PartitionDef) bool { return d.Name == name })
}

// New returns the table that s creates.
func New(s *ast.CreateTable) (*Table, *Refusal) {
	t := &Table{Name: s.Table, Collation: max(s.Collation, ast.Bin), Columns: make([]Column, 0, len(s.Columns)), Checks: s.Checks}
	for _, c := range s.Columns {
		if r := t.addColumn(c, ast.Position{}); r != nil {
			return nil, r
		}
	}
	for _, x := range s.Indexes {
		if x.Kind == ast.PrimaryKey && x.Clustering == ast.DefaultClustering {
			x.Clustering = ast.Clustered
		}
		if x.Name == "" && x.Kind != ast.PrimaryKey {
			x.Name = t.freeIndexName(x, s.Indexes)
		}
		if r := t.addIndex(x); r != nil {
			return nil, r
		}
	}
	if s.Partitioning != nil {
		if r := t.partition(*s.Partitioning); r != nil {
			return nil, r
		}
	}
	return t, nil
}

// Shown is New for what SHOW CREATE TABLE gives. That spells out each DEFAULT NULL, so a column that lacks one has had it dropped.
func Shown(s *ast.CreateTable) (*Table, *Refusal) {
	t, r := New(s)
	if r != nil {
		return nil, r
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		c.DefaultDropped = c.Default == nil && !c.NotNull && c.Generated == nil && c.Filling&ast.OpaqueDefault == 0
	}
	return t, nil
}

// HasOpaqueRule reports whether t has a CHECK, a partial index, or an expression or a partitioning outside the subset.
func (t *Table) HasOpaqueRule() bool {
	return t.Checks != nil || t.PartitionedOpaquely() ||
		slices.ContainsFunc(t.Columns, func(c Column) bool { return ast.IsOpaque(c.Generated) }) ||
		slices.ContainsFunc(t.Indexes, func(x Index) bool {
			return x.Where != nil || slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return ast.IsOpaque(p.Expr) })
		})
}

// PartitionedOpaquely reports whether t has partitions, and nothing more is known of them.
func (t *Table) PartitionedOpaquely() bool {
	return t.Partitioning != nil && t.Partitioning.Kind == ast.ByOther
}

// Opaque reports whether any part of t is outside the subset.
func (t *Table) Opaque() bool {
	return t.HasOpaqueRule() || slices.ContainsFunc(t.Columns, Column.Opaque)
}

// Clone returns a copy whose columns and indexes may be replaced.
func (t *Table) Clone() *Table {
	c := *t
	c.Columns, c.Indexes = slices.Clone(t.Columns), slices.Clone(t.Indexes)
	return &c
}

func (t *Table) newID() int {
	t.lastID++
	return t.lastID
}

func (t *Table) addIndex(x ast.IndexDef) *Refusal {
	if x.Kind == ast.PrimaryKey {
		x.Name = ast.PrimaryName
		if x.Clustering == ast.DefaultClustering {
			x.Clustering = ast.NonClustered
		}
	}
	if x.Name == "" {
		x.Name = t.freeIndexName(x, nil)
	}
	if t.IndexAt(x.Name) >= 0 {
		return impossible("index %s exists", x.Name)
	}
	x.Parts = slices.Clone(x.Parts)
	for n, part := range x.Parts {
		for _, name := range part.Columns() {
			if t.ColumnAt(name) < 0 {
				return impossible("there is no column %s", name)
			}
		}
		if part.Expr != nil {
			continue
		}
		i := t.ColumnAt(part.Column)
		typ := t.Columns[i].Type
		twice := slices.ContainsFunc(x.Parts[:n], func(p ast.IndexPart) bool { return p.Column == part.Column })
		if twice || typ.Kind.Info().Large || part.Prefix > 0 && typ.Kind != ast.OtherType && (!typ.Kind.IsString() || part.Prefix > typ.Length) {
			return unsupported("column %s cannot be indexed in that way", part.Column)
		}
		if part.Prefix == typ.Length {
			x.Parts[n].Prefix = 0 // the index then grows with its column
		}
		t.Columns[i].NotNull = t.Columns[i].NotNull || x.Kind == ast.PrimaryKey
	}
	t.Indexes = append(t.Indexes, Index{t.newID(), x})
	return nil
}

func baseName(x ast.IndexDef) string { return cmp.Or(x.Parts[0].Column, "expression_index") }

// freeIndexName names x, avoiding the names that the table has and that others ask for.
func (t *Table) freeIndexName(x ast.IndexDef, others []ast.IndexDef) string {
	name := baseName(x)
	asked := func(other ast.IndexDef) bool { return other.Name == name }
	for n := 2; t.IndexAt(name) >= 0 || name == ast.PrimaryName || slices.ContainsFunc(others, asked); n++ {
		name = baseName(x) + "_" + strconv.Itoa(n)
	}
	return name
}

// IsDefaultName reports whether a server may give that name to x if x has none.
func IsDefaultName(name string, x ast.IndexDef) bool {
	number, numbered := strings.CutPrefix(name, baseName(x)+"_")
	_, err := strconv.ParseUint(number, 10, 16)
	return name == baseName(x) || numbered && err == nil
}
