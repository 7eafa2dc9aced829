package trace

import "github.com/ddlfuzz/ddlfuzz/internal/ast"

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
}

// Index is a public index. A primary key is listed as ast.PrimaryName, clustered or not.
type Index struct {
	Name      string `json:"name"`
	ID        int64  `json:"id"`
	Unique    bool   `json:"unique,omitempty"`
	Invisible bool   `json:"invisible,omitempty"`
	Global    bool   `json:"global,omitempty"`
	Parts     []Part `json:"parts"`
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
}
