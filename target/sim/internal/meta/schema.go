package meta

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
)

// Schema is every table at one version, in the order of their names. It is never changed.
type Schema []*Table

// Table returns the table of that name in any state, or nil.
func (s Schema) Table(name string) *Table {
	for _, t := range s {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// TableByID returns a table in any state, or nil.
func (s Schema) TableByID(id int64) *Table {
	for _, t := range s {
		if t.ID == id {
			return t
		}
	}
	return nil
}

// With returns the schema with the table of that id replaced by t, or removed if t is nil.
func (s Schema) With(id int64, t *Table) Schema {
	out := make(Schema, 0, len(s)+1)
	for _, old := range s {
		if old.ID != id && (t == nil || old.Name != t.Name) {
			out = append(out, old)
		}
	}
	if t != nil {
		out = append(out, t)
		slices.SortFunc(out, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	}
	return out
}

// Describe returns the table as a client sees it.
func (t *Table) Describe() trace.Table {
	out := trace.Table{Name: t.Name, ID: t.ID, Detailed: true, Columns: make([]trace.Column, 0, len(t.Columns))}
	for i := range t.Columns {
		if c := &t.Columns[i]; c.State == Public {
			out.Columns = append(out.Columns, trace.Column{
				Name: c.Name, Type: c.Type, NotNull: c.NotNull, HasDefault: c.Default.Kind != datum.Absent, Default: c.Default.Text(),
			})
		} else {
			out.Unfinished = append(out.Unfinished, "column "+c.Name)
		}
	}
	for i := range t.Indexes {
		x := &t.Indexes[i]
		if x.State != Public {
			out.Unfinished = append(out.Unfinished, "index "+x.Name)
			continue
		}
		parts := make([]trace.Part, len(x.Parts))
		for n, p := range x.Parts {
			parts[n] = trace.Part{Column: t.ColumnByID(p.Column).Name, Prefix: p.Prefix}
		}
		out.Indexes = append(out.Indexes, trace.Index{Name: x.Name, ID: x.ID, Unique: x.Unique(), Invisible: x.Invisible, Parts: parts})
	}
	return out
}
