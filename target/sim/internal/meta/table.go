// Package meta is the simulator's schema: tables, columns and indexes with their
// states. A published Table is never changed; a job edits a Clone.
package meta

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// State is how far a table, column or index has come, or gone.
type State uint8

// The schema states.
const (
	None State = iota
	DeleteReorg
	DeleteOnly
	WriteOnly
	WriteReorg
	Public
)

// Writable reports whether writers add values in this state. In the others they only remove them.
func (s State) Writable() bool { return s >= WriteOnly }

// Route says where writers put an index's changes.
type Route uint8

// The routes.
const (
	Direct      Route = iota
	ToTemp            // the backfill has the index to itself
	BeforeMerge       // to both
	Merging           // to both
)

// Column is a column.
type Column struct {
	ID int
	// OriginalID is the id that the column had before any rewrite.
	OriginalID int
	Name       string
	Type       ast.Type
	State      State
	NotNull    bool
	// RefuseNull is set while a job makes the column NOT NULL.
	RefuseNull bool
	Default    datum.Value // Absent if there is none
	// Origin is the value of rows that were written without the column.
	Origin datum.Value
	// Source is the id of the column that this one is being converted from, or 0.
	Source int
}

// In reports whether a stored row was written with the column.
func (c *Column) In(row datum.Row) bool { return c.ID < len(row) && row[c.ID].Kind != datum.Absent }

// Of returns the column's value in a stored row.
func (c *Column) Of(row datum.Row) datum.Value {
	if c.In(row) {
		return row[c.ID]
	}
	return c.Origin
}

// Omitted returns the value of a row that gives none. With error 1364 it still returns the type's zero.
func (c *Column) Omitted() (datum.Value, error) {
	switch {
	case c.Default.Kind != datum.Absent:
		return c.Default, nil
	case c.NotNull:
		return datum.Zero(c.Type), sqlerr.New(trace.NoDefault, "Field '%s' doesn't have a default value", c.Name)
	}
	return datum.Value{Kind: datum.Null}, nil
}

// Part is a column of an index.
type Part struct{ Column, Prefix int }

// Index is an index, or the primary key.
type Index struct {
	ID    int64
	Name  string
	Kind  ast.IndexKind
	Parts []Part
	State State
	Route Route
	// Clustered marks a primary key that is the rows' handle, and has no entries.
	Clustered bool
	Invisible bool
	// Replaces is the id of the index that this one is being rebuilt from, or 0.
	Replaces int64
}

// Unique reports whether the index refuses duplicates.
func (x *Index) Unique() bool { return x.Kind != ast.PlainIndex }

// Covers reports whether the column is part of the index.
func (x *Index) Covers(column int) bool {
	return slices.ContainsFunc(x.Parts, func(p Part) bool { return p.Column == column })
}

// Table is one version of a table's definition.
type Table struct {
	ID        int64
	Name      string
	State     State
	Collation ast.Collation
	Columns   []Column
	Indexes   []Index
	// LastColumn and LastIndex are the highest ids given out. Ids begin at 1.
	LastColumn int
	LastIndex  int64
}

// Clone returns a copy to edit. The parts of indexes stay shared.
func (t *Table) Clone() *Table {
	c := *t
	c.Columns, c.Indexes = slices.Clone(t.Columns), slices.Clone(t.Indexes)
	return &c
}

func find[T any](list []T, match func(*T) bool) *T {
	for i := range list {
		if match(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

// Column returns the public column of that name, or nil.
func (t *Table) Column(name string) *Column {
	return find(t.Columns, func(c *Column) bool { return c.Name == name && c.State == Public })
}

// ColumnByID returns a column in any state, or nil.
func (t *Table) ColumnByID(id int) *Column {
	return find(t.Columns, func(c *Column) bool { return c.ID == id })
}

// PublicColumns returns the columns that statements see, in order.
func (t *Table) PublicColumns() []*Column {
	columns := make([]*Column, 0, len(t.Columns))
	for i := range t.Columns {
		if t.Columns[i].State == Public {
			columns = append(columns, &t.Columns[i])
		}
	}
	return columns
}

// Index returns the index of that name in any state, or nil.
func (t *Table) Index(name string) *Index {
	return find(t.Indexes, func(x *Index) bool { return x.Name == name && x.Replaces == 0 })
}

// IndexByID returns an index in any state, or nil.
func (t *Table) IndexByID(id int64) *Index {
	return find(t.Indexes, func(x *Index) bool { return x.ID == id })
}

// Handle returns the clustered primary key, or nil if rows have hidden ids.
func (t *Table) Handle() *Index { return find(t.Indexes, func(x *Index) bool { return x.Clustered }) }

// Indexed reports whether any index has the column.
func (t *Table) Indexed(column int) bool {
	return find(t.Indexes, func(x *Index) bool { return x.Covers(column) }) != nil
}

// InPrimaryKey reports whether the public primary key has the column.
func (t *Table) InPrimaryKey(column int) bool {
	x := t.Index(ast.PrimaryName)
	return x != nil && x.State == Public && x.Covers(column)
}

// Rows returns the space of the table's rows.
func (t *Table) Rows() kv.Space { return kv.Space{Table: t.ID} }

// Entries returns the space of an index.
func (t *Table) Entries(x *Index) kv.Space { return kv.Space{Table: t.ID, Index: x.ID} }

// Temp returns the space of an index's temporary index.
func (t *Table) Temp(x *Index) kv.Space { return kv.Space{Table: t.ID, Index: -x.ID} }

// AppendKey appends the key of a row's values in an index, and reports whether it has a NULL.
func (t *Table) AppendKey(key []byte, parts []Part, row datum.Row) (_ []byte, null bool) {
	for _, p := range parts {
		c := t.ColumnByID(p.Column)
		v := c.Of(row)
		null = null || v.Kind == datum.Null
		key = datum.AppendKey(key, v.Prefix(p.Prefix), c.Type.Collation)
	}
	return key, null
}

// Key returns the key of a row's entry. A distinct key holds no handle, so rows can collide on it.
func (t *Table) Key(x *Index, row datum.Row, handle string) (key string, distinct bool) {
	var buffer [64]byte
	bytes, null := t.AppendKey(buffer[:0], x.Parts, row)
	if distinct = x.Unique() && !null; !distinct {
		bytes = append(bytes, handle...)
	}
	return string(bytes), distinct
}

// DuplicateError returns error 1062 for an entry of the index.
func (x *Index) DuplicateError(entry *kv.Value) error {
	values := make([]string, len(x.Parts))
	for i, p := range x.Parts {
		if p.Column < len(entry.Row) {
			values[i] = entry.Row[p.Column].Prefix(p.Prefix).Text()
		}
	}
	return sqlerr.New(trace.DuplicateKey, "Duplicate entry '%s' for key '%s'", strings.Join(values, "-"), x.Name)
}
