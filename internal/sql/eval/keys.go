package eval

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// part returns what an index reads of r: the array, for a multi-valued part.
func (r Row) part(p ast.IndexPart) (v Value, multiValued bool) {
	switch e := p.Expr.(type) {
	case nil:
		return r.column(p.Column), false
	case ast.CastArray:
		return r.Eval(e.X), true
	}
	return r.Eval(p.Expr), false
}

// keys returns what an index holds of v: nothing for NULL, and one key for each distinct member of a multi-valued part.
func (v Value) keys(prefix int, multiValued bool) (keys []string, known bool) {
	switch {
	case v.kind == null:
		return nil, true
	case multiValued:
		members, ok := v.Members()
		slices.Sort(members)
		for _, n := range slices.Compact(members) {
			keys = append(keys, strconv.FormatInt(n, 10))
		}
		return keys, ok
	}
	key, known := v.key(prefix)
	return []string{key}, known
}

// key is keys for one value that is not NULL.
func (v Value) key(prefix int) (string, bool) {
	if v.kind == integer {
		return strconv.FormatInt(v.n, 10), true
	}
	if v.kind != text {
		return v.s, v.Known()
	}
	if prefix > 0 && utf8.RuneCountInString(v.s) > prefix {
		v.s = string([]rune(v.s)[:prefix])
	}
	return SortKey(v.s, v.collation)
}

// Keys returns r's keys in a unique index with those parts. A key with a NULL is none.
func (r Row) Keys(parts ...ast.IndexPart) (keys []string, known bool) {
	keys, known = []string{""}, true
	for _, p := range parts {
		v, multiValued := r.part(p)
		tails, ok := v.keys(p.Prefix, multiValued)
		var longer []string
		for _, head := range keys {
			for _, tail := range tails {
				longer = append(longer, head+"\x00"+tail)
			}
		}
		keys, known = longer, known && ok
	}
	return keys, known
}

// Collides reports whether two rows share a key of a unique index with those parts.
func (r Row) Collides(other Row, parts []ast.IndexPart) (same, known bool) {
	known = true
	for _, p := range parts {
		a, multiValued := r.part(p)
		b, _ := other.part(p)
		if a.kind != null && b.kind != null && !multiValued { // the usual case, with no lists made
			keyA, okA := a.key(p.Prefix)
			if keyB, okB := b.key(p.Prefix); okA && okB && keyA != keyB {
				return false, true
			}
		}
		keysA, okA := a.keys(p.Prefix, multiValued)
		keysB, okB := b.keys(p.Prefix, multiValued)
		if okA && okB && !slices.ContainsFunc(keysA, func(k string) bool { return slices.Contains(keysB, k) }) {
			return false, true
		}
		known = known && okA && okB
	}
	return true, known
}

// Partition returns the position of r's partition, or -1 if it has none. A table with no partitioning is partition 0.
func (r Row) Partition(p *ast.Partitioning) (at int, known bool) {
	if p == nil {
		return 0, true
	}
	v := r.column(p.Column)
	switch {
	case p.Kind == ast.ByOther:
		return 0, false
	case v.kind == null && (p.Kind == ast.ByHash || p.Kind.IsRange()):
		return 0, true
	case p.Kind == ast.ByHash:
		rest := int(v.n % int64(p.Count))
		return max(rest, -rest), v.kind == integer
	}
	for i, d := range p.Defs {
		if p.Kind.IsRange() {
			if d.LessThan == nil {
				return i, true
			}
			if order, ok := Compare(v, v.Bound(*d.LessThan)); order < 0 || !ok {
				return i, ok
			}
		}
		for _, member := range d.In {
			if same := binary(ast.Eq, v, v.Bound(member)); same.n != 0 || !same.Known() || v.kind == null && member.Kind == ast.NullLiteral {
				return i, same.Known()
			}
		}
	}
	return -1, true
}

// Bound returns a partition's constant as it is compared with v, a value of the partitioning
// column. Unlike one in a condition, a time is first converted to the column's type.
func (v Value) Bound(l ast.Literal) Value {
	if t := (ast.Type{Kind: v.of}); v.kind == moment {
		if cell, fit := Store(Of(l), t); fit == Exact {
			return Read(cell, t)
		}
	}
	return Of(l)
}
