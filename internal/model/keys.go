package model

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// partKeys returns what a row holds for one part of an index: nothing for NULL,
// and one key for each distinct member of a multi-valued part.
func partKeys(def *schema.Table, part ast.IndexPart, cells trace.Row) ([]string, bool) {
	e := part.Expr
	many, multiValued := e.(ast.CastArray)
	if multiValued {
		e = many.X
	}
	in := scope{def: def, row: cells}
	v := in.column(cells, part.Column)
	if e != nil {
		v = in.eval(e)
	}
	switch {
	case v.kind == null:
		return nil, true
	case multiValued:
		list, ok := v.elements()
		slices.Sort(list)
		keys := make([]string, 0, len(list))
		for _, n := range slices.Compact(list) {
			keys = append(keys, strconv.FormatInt(n, 10))
		}
		return keys, ok
	case v.kind == integer:
		return []string{strconv.FormatInt(v.n, 10)}, true
	case v.kind == text:
		key, ok := TextKey(v.s, part.Prefix, v.collation)
		return []string{key}, ok
	}
	return []string{v.s}, v.kind != murky
}

// TextKey returns what an index compares of a string. It reports false if it may
// tell apart two strings that the collation does not.
func TextKey(s string, prefix int, c ast.Collation) (string, bool) {
	if runes := []rune(s); prefix > 0 && len(runes) > prefix {
		s = string(runes[:prefix])
	}
	return sortKey(s, c)
}

// keysOf returns a row's keys in a unique index. A key with a NULL is none.
func keysOf(def *schema.Table, x *schema.Index, cells trace.Row) ([]string, bool) {
	keys, ok := partKeys(def, x.Parts[0], cells)
	for _, part := range x.Parts[1:] {
		tails, known := partKeys(def, part, cells)
		ok = ok && known
		var longer []string
		for _, head := range keys {
			for _, tail := range tails {
				longer = append(longer, head+"\x00"+tail)
			}
		}
		keys = longer
	}
	return keys, ok
}

// collide reports whether two rows share a key of x.
func collide(def *schema.Table, x *schema.Index, a, b trace.Row) (same, ok bool) {
	ok = true
	for _, part := range x.Parts {
		if i := def.ColumnAt(part.Column); i >= 0 && !def.Columns[i].Type.Kind.IsString() {
			if a[i].Null || a[i] != b[i] {
				return false, true
			}
			continue
		}
		keysA, okA := partKeys(def, part, a)
		keysB, okB := partKeys(def, part, b)
		if okA && okB && !slices.ContainsFunc(keysA, func(k string) bool { return slices.Contains(keysB, k) }) {
			return false, true
		}
		ok = ok && okA && okB
	}
	return true, ok
}

// Twins returns two rows that share a key of x, or nil. It reports false if it cannot tell.
func Twins(def *schema.Table, x *schema.Index, rows []trace.Row) ([]trace.Row, bool) {
	seen := make(map[string]int, len(rows))
	sure := true
	for i, cells := range rows {
		keys, ok := keysOf(def, x, cells)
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
func duplicates(def *schema.Table, rows []trace.Row) (t trouble) {
	for i := range def.Indexes {
		if x := &def.Indexes[i]; x.Unique() {
			twins, sure := Twins(def, x, rows)
			if t.unsure = t.unsure || !sure; twins != nil {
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
				if i := def.ColumnAt(column.Name); !bare || i < 0 || def.Columns[i].Type.Kind != ast.JSON {
					return true
				}
			}
		}
	}
	return false
}
