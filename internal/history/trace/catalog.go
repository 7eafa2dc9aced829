package trace

import "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"

// Catalog is the public schema of a scenario's database. Names are in lower case.
type Catalog struct {
	Tables []Table `json:"tables"`
}

// Table returns the table of that name, or nil.
func (c *Catalog) Table(name string) *Table {
	for i := range c.Tables {
		if c.Tables[i].Name == name {
			return &c.Tables[i]
		}
	}
	return nil
}

// Table is a table's public definition.
type Table struct {
	Name       string      `json:"name"`
	ID         int64       `json:"id"`      // changes when the table is truncated
	Columns    []Column    `json:"columns"` // in order, without hidden ones
	Indexes    []Index     `json:"indexes,omitempty"`
	Partitions []Partition `json:"partitions,omitempty"`
	// Detailed is false in older histories, which say nothing of defaults, generated
	// columns, the conditions of indexes, Partitioning and the values of partitions.
	Detailed     bool          `json:"detailed,omitempty"`
	Partitioning *Partitioning `json:"partitioning,omitempty"`
	// Checks and ForeignKeys are the public ones. Older histories have none.
	Checks      []Check      `json:"checks,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// Unfinished names what is there but not public, such as "index i" or "column c".
	Unfinished []string `json:"unfinished,omitempty"`
}

// Index returns the public index of that name, or nil.
func (t *Table) Index(name string) *Index {
	for i := range t.Indexes {
		if t.Indexes[i].Name == name {
			return &t.Indexes[i]
		}
	}
	return nil
}

// Column is a public column. A string's collation is never the default one.
type Column struct {
	Name    string   `json:"name"`
	Type    ast.Type `json:"type"`
	NotNull bool     `json:"not_null,omitempty"`
	// FieldType is MySQL's number for an ast.OtherType, which a later release may know. Older histories have 0.
	FieldType int `json:"field_type,omitempty"`
	// Default is a value as a Cell has it, if HasDefault. A default of NULL is none.
	HasDefault bool   `json:"has_default,omitempty"`
	Default    string `json:"default,omitempty"`
	// Generated is the expression of a generated column, in the engine's own words.
	Generated string `json:"generated,omitempty"`
	Stored    bool   `json:"stored,omitempty"`
	// ID changes when the column is rewritten, and Declared with anything in its type, within the subset or not.
	// Only some engines give them.
	ID       int64  `json:"id,omitempty"`
	Declared string `json:"declared,omitempty"`
	// Automatic marks an AUTO_INCREMENT or AUTO_RANDOM column.
	Automatic bool `json:"automatic,omitempty"`
	// OnUpdate marks a column that takes the time of each update.
	OnUpdate bool `json:"on_update,omitempty"`
}

// Check is a CHECK constraint.
type Check struct {
	Name     string `json:"name"`
	Expr     string `json:"expr"` // in the engine's own words
	Enforced bool   `json:"enforced,omitempty"`
}

// ForeignKey is a foreign key of the child table.
type ForeignKey struct {
	Name          string   `json:"name"`
	Columns       []string `json:"columns"`
	Parent        string   `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	// Acts is true if a write to the parent can change the child, as with CASCADE or SET NULL.
	Acts bool `json:"acts,omitempty"`
}

// Index is a public index. A primary key is listed as ast.PrimaryName, clustered or not.
type Index struct {
	Name      string `json:"name"`
	ID        int64  `json:"id"`
	Unique    bool   `json:"unique,omitempty"`
	Invisible bool   `json:"invisible,omitempty"`
	Global    bool   `json:"global,omitempty"`
	Parts     []Part `json:"parts"`
	// Where is the condition of a partial index, in the engine's own words.
	Where string `json:"where,omitempty"`
}

// Part is a column of an index, or else an expression in the engine's own words.
type Part struct {
	Column string `json:"column,omitempty"`
	Prefix int    `json:"prefix,omitempty"`
	Expr   string `json:"expr,omitempty"`
}

// Partition is a public partition. Its id changes when it is truncated, exchanged or rebuilt.
type Partition struct {
	Name string `json:"name"`
	ID   int64  `json:"id"`
	// Values is the bound of a range or the members of a list, as SQL with commas between.
	Values string `json:"values,omitempty"`
}

// MaxValue is the Values of a range with no bound.
const MaxValue = "MAXVALUE"

// Partitioning is how a table assigns rows to its partitions.
type Partitioning struct {
	Kind PartitionKind `json:"kind"`
	// Columns are those that decide, directly or through Expr.
	Columns []string `json:"columns,omitempty"`
	// Expr is in the engine's own words. It is empty for the kinds that list columns.
	Expr string `json:"expr,omitempty"`
}

// PartitionKind is a way to partition, as SQL names it.
type PartitionKind string

// The ways to partition.
const (
	ByHash         PartitionKind = "HASH"
	ByKey          PartitionKind = "KEY"
	ByRange        PartitionKind = "RANGE"
	ByRangeColumns PartitionKind = "RANGE COLUMNS"
	ByList         PartitionKind = "LIST"
	ByListColumns  PartitionKind = "LIST COLUMNS"
)
