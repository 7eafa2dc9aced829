package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// DuplicatePair returns two rows that share a key of x, or nil. It reports false if it cannot tell.
func DuplicatePair(def *schema.Table, x *schema.Index, rows []trace.Row) ([]trace.Row, bool) {
	seen := make(map[string]int, len(rows))
	sure := true
	for i, cells := range rows {
		covered, known := def.Row(cells).Matches(x.Where)
		keys, ok := def.Row(cells).Keys(x.Parts...)
		if known && !covered || len(keys) == 0 && ok {
			continue
		}
		if sure = sure && ok && known; !ok || !known {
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

// duplicates checks rows against every unique index of def. Unknown keys are no cause to fail in one that the rows have met already, in before.
func duplicates(def, before *schema.Table, rows []trace.Row) (t problems) {
	for i := range def.Indexes {
		if x := &def.Indexes[i]; x.Unique() {
			pair, sure := DuplicatePair(def, x, rows)
			t.must |= only(pair != nil, duplicate)
			t.may |= only(!sure && len(rows) > 1 && !enforcedIn(before, def, x), duplicate)
		}
	}
	return t
}

// enforcedIn reports whether old, which may be nil, has index x of def, on columns of the same types.
func enforcedIn(old, def *schema.Table, x *schema.Index) bool {
	return old != nil && slices.ContainsFunc(old.Indexes, func(y schema.Index) bool { return y.ID == x.ID && y.Unique() }) &&
		!slices.ContainsFunc(def.Columns, func(c schema.Column) bool {
			was := old.ColumnWithID(c.ID)
			return x.Uses(c.Name) && (was < 0 || !old.Columns[was].SameType(&c) || c.NotNull && !old.Columns[was].NotNull)
		})
}

// sameKey reports whether two versions of a row are sure to have one key in x.
func sameKey(def *schema.Table, x *schema.Index, a, b trace.Row) bool {
	return !ast.IsOpaque(x.Where) && sameIn(def, ast.Columns(x.Where), a, b) &&
		!slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return ast.IsOpaque(p.Expr) || !sameIn(def, p.Columns(), a, b) })
}

// sameIn reports whether two versions of a row are sure to have the same values in these columns.
func sameIn(def *schema.Table, columns []string, a, b trace.Row) bool {
	return !slices.ContainsFunc(columns, func(name string) bool {
		i := def.ColumnAt(name)
		return i < 0 || a[i] != b[i] || def.Columns[i].Generated != nil && eval.IsOpaque(a[i])
	})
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
