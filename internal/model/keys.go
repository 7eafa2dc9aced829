package model

import (
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// DuplicatePair returns two rows that share a key of x, or nil. It reports false if it cannot tell.
func DuplicatePair(def *schema.Table, x *schema.Index, rows []trace.Row) ([]trace.Row, bool) {
	seen := make(map[string]int, len(rows))
	sure := true
	for i, cells := range rows {
		keys, ok := def.Row(cells).Keys(x.Parts...)
		if sure = sure && ok; !ok {
			continue
		}
		for _, key := range keys {
			if first, taken := seen[key]; taken {
				return []trace.Row{rows[first], cells}, true
			}
			seen[key] = i
		}
	}
	return nil, sure
}

// duplicates checks rows against every unique index of def.
func duplicates(def *schema.Table, rows []trace.Row) (t problems) {
	for i := range def.Indexes {
		if x := &def.Indexes[i]; x.Unique() {
			pair, sure := DuplicatePair(def, x, rows)
			if t.unsure = t.unsure || !sure; pair != nil {
				t.must |= duplicate
			}
		}
	}
	return t
}

// arrayOfNonJSON reports whether a multi-valued index of def is on anything but a JSON column.
func arrayOfNonJSON(def *schema.Table) bool {
	for _, x := range def.Indexes {
		for _, part := range x.Parts {
			if many, ok := part.Expr.(ast.CastArray); ok {
				column, bare := many.X.(ast.ColumnRef)
				if i := def.ColumnAt(column.Name); !bare || i < 0 || def.Columns[i].Type.Kind.Family() != ast.Documents {
					return true
				}
			}
		}
	}
	return false
}
