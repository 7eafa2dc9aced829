package model

import (
	"regexp"
	"slices"
	"strings"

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

// duplicateOf matches the index that a duplicate is said to be in.
var duplicateOf = regexp.MustCompile(`for key '(?:[^'.]*\.)?([^'.]*)'$`)

// keyBlamedBy returns the id of the index that s failed over, or 0. It gives none for a
// statement that goes on after a duplicate, since one key may then lead it to another.
func (e *execution) keyBlamedBy(err *trace.Error, s ast.Statement) int {
	if insert, ok := s.(*ast.Insert); err == nil || ok && (insert.Mode != ast.PlainInsert || insert.OnDuplicate != nil) {
		return 0
	}
	match := duplicateOf.FindStringSubmatch(err.Message)
	if match == nil {
		return 0
	}
	name := strings.ToLower(match[1])
	for _, g := range append([]pendingDef{{def: e.def}}, e.pending...) {
		if i := g.def.IndexAt(name); i >= 0 && g.def.Indexes[i].Unique() && !slices.ContainsFunc(e.pending, func(other pendingDef) bool {
			n := other.def.IndexAt(name)
			return n >= 0 && other.def.Indexes[n].ID != g.def.Indexes[i].ID
		}) {
			return g.def.Indexes[i].ID
		}
	}
	return 0
}
