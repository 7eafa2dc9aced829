package ast

import (
	"slices"
	"strconv"
)

// ColumnDef defines a column. An inline PRIMARY KEY or UNIQUE becomes an IndexDef.
type ColumnDef struct {
	Name      string
	Type      Type
	NotNull   bool
	Default   *Literal
	Generated Expr    // nil for an ordinary column
	Stored    bool    // of a generated column
	Filling   Filling // only in an outline
}

func (c ColumnDef) text() string {
	text := Ident(c.Name) + " " + c.Type.String()
	if c.Generated != nil {
		text += " AS (" + ExprString(c.Generated) + ")" + when(c.Stored, " STORED")
	}
	text += when(c.NotNull, " NOT NULL")
	if c.Default != nil {
		text += " DEFAULT " + c.Default.String()
	}
	return text
}

func (r *Rewriter) columnDef(c ColumnDef) ColumnDef {
	c.Name, c.Generated, c.Default = r.column(c.Name), r.expr(c.Generated), r.optional(c.Default)
	return apply(r.ColumnDef, c)
}

// ColumnNames returns the name of each column.
func ColumnNames(columns []ColumnDef) []string {
	return each(columns, func(c ColumnDef) string { return c.Name })
}

// IndexKind tells what an index enforces.
type IndexKind uint8

// The kinds of index.
const (
	PlainIndex IndexKind = iota
	UniqueIndex
	PrimaryKey
)

// PrimaryName is the name of every primary key.
const PrimaryName = "primary"

// Clustering tells whether a primary key is the rows' handle.
type Clustering uint8

// The ways to declare a primary key.
const (
	DefaultClustering Clustering = iota
	Clustered
	NonClustered
)

// IndexPart is a column, a prefix of one, or an expression.
type IndexPart struct {
	Column string // empty for an expression
	Prefix int
	Expr   Expr
}

// Columns returns the columns that p reads.
func (p IndexPart) Columns() []string {
	if p.Expr != nil {
		return Columns(p.Expr)
	}
	return []string{p.Column}
}

func (p IndexPart) text() string {
	if p.Expr != nil {
		return "(" + ExprString(p.Expr) + ")"
	}
	return Ident(p.Column) + when(p.Prefix > 0, "("+strconv.Itoa(p.Prefix)+")")
}

func (r *Rewriter) part(p IndexPart) IndexPart {
	return apply(r.IndexPart, IndexPart{r.column(p.Column), p.Prefix, r.expr(p.Expr)})
}

// IndexDef defines an index.
type IndexDef struct {
	Name       string // PrimaryName for a primary key; empty if the server is to choose
	Kind       IndexKind
	Parts      []IndexPart
	Clustering Clustering
	Global     bool
	Invisible  bool
	Where      Expr // of a partial index, only in an outline
}

// Unique reports whether x refuses duplicates.
func (x IndexDef) Unique() bool { return x.Kind != PlainIndex }

// Primary reports whether x is the primary key.
func (x IndexDef) Primary() bool { return x.Kind == PrimaryKey }

// Uses reports whether x reads the column, directly or in an expression.
func (x IndexDef) Uses(column string) bool {
	return slices.ContainsFunc(x.Parts, func(p IndexPart) bool { return slices.Contains(p.Columns(), column) })
}

// HoldsWhole reports whether a part of x is the column itself, with no prefix.
func (x IndexDef) HoldsWhole(column string) bool {
	return slices.ContainsFunc(x.Parts, func(p IndexPart) bool { return p.Column == column && p.Prefix == 0 })
}

func (x IndexDef) text(noun string) string {
	if x.Primary() {
		return "PRIMARY KEY " + x.body()
	}
	return when(x.Unique(), "UNIQUE ") + noun + " " + when(x.Name != "", Ident(x.Name)+" ") + x.body()
}

func (x IndexDef) body() string { return tuple(x.Parts, IndexPart.text) + x.options() }

func (x IndexDef) options() string {
	return [...]string{"", " CLUSTERED", " NONCLUSTERED"}[x.Clustering] + when(x.Global, " GLOBAL") + when(x.Invisible, " INVISIBLE")
}

func (r *Rewriter) indexDef(x IndexDef) IndexDef {
	x.Name, x.Parts = r.index(x.Name), each(x.Parts, r.part)
	return apply(r.IndexDef, x)
}
