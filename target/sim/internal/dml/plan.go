package dml

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// points returns a unique index whose keys the condition spells out, and those keys.
// A statement that needs a column which is not public scans a range instead, and so locks no absent key.
func (e Executor) points(q query) (best *meta.Index, keys []string) {
	if slices.ContainsFunc(e.Table.Columns, func(c meta.Column) bool { return c.State >= q.reads && c.State != meta.Public }) {
		return nil, nil
	}
	for i := range e.Table.Indexes {
		x := &e.Table.Indexes[i]
		if !x.Unique() || x.State != meta.Public || x.Invisible || q.index != "" && q.index != x.Name ||
			slices.ContainsFunc(x.Parts, func(p meta.Part) bool { return p.Prefix > 0 }) {
			continue
		}
		if found := e.keys(x.Parts, q.where); found != nil && (best == nil || x.Clustered) {
			best, keys = x, found
		}
	}
	return best, keys
}

// orderAsListed puts rows that were sought by a plain list of unique keys in the order of that list.
func (e Executor) orderAsListed(found []*kv.Value, q query) {
	list, ok := q.where.(ast.In)
	if !ok {
		return
	}
	x, _ := e.points(q)
	if x == nil {
		return
	}
	places := map[string]int{}
	for i, item := range slices.Backward(list.List) {
		for _, key := range e.keys(x.Parts, ast.Binary{Op: ast.Eq, Left: list.X, Right: item}) {
			places[key] = i + 1
		}
	}
	place := func(row *kv.Value) int {
		key, _ := e.Table.AppendKey(nil, x.Parts, row.Row)
		return places[string(key)]
	}
	slices.SortStableFunc(found, func(a, b *kv.Value) int { return place(a) - place(b) })
}

// keys returns every key of those parts that a condition allows, or nil if it leaves a part open.
func (e Executor) keys(parts []meta.Part, where ast.Expr) []string {
	keys := []string{""}
	for _, p := range parts {
		c := e.Table.ColumnByID(p.Column)
		var longer []string
		for _, item := range pinned(where, c.Name) {
			literal, ok := item.(ast.Literal)
			given, _ := datum.Of(literal)
			if !ok || c.Type.Kind.IsString() && given.Kind == datum.Number {
				return nil
			}
			v, err := datum.Cast(given, c.Type, c.Name)
			if sqlerr.Is(err, trace.BadValue) {
				return nil
			}
			if err != nil || v.Kind == datum.Null {
				continue
			}
			for _, key := range keys {
				longer = append(longer, string(datum.AppendKey([]byte(key), v.Prefix(p.Prefix), c.Type.Collation)))
			}
		}
		slices.Sort(longer)
		keys = slices.Compact(longer)
	}
	return keys
}

// pinned returns the values that a condition confines a column to, or nil.
func pinned(where ast.Expr, column string) []ast.Expr {
	named := func(e ast.Expr) bool {
		ref, ok := e.(ast.ColumnRef)
		return ok && ref.Name == column
	}
	switch e := where.(type) {
	case ast.In:
		if named(e.X) {
			return slices.Clip(e.List)
		}
	case ast.Binary:
		if e.Op == ast.Eq && named(e.Left) {
			return []ast.Expr{e.Right}
		}
		left, right := pinned(e.Left, column), pinned(e.Right, column)
		switch {
		case e.Op == ast.And && left != nil:
			return left
		case e.Op == ast.And:
			return right
		case e.Op == ast.Or && left != nil && right != nil:
			return append(left, right...) // in place, or a chain of ORs would be copied at each term
		}
	}
	return nil
}

// rangeIndex returns the index that is forced, or else one whose first column the
// condition confines, or else the narrowest that spares the read a scan of the table.
func (e Executor) rangeIndex(q query) *meta.Index {
	if q.index != "" {
		return e.Table.Index(q.index)
	}
	var sought, covering *meta.Index
	for i := range e.Table.Indexes {
		switch x := &e.Table.Indexes[i]; {
		case x.State != meta.Public || x.Invisible:
		case e.keys(x.Parts[:1], q.where) != nil:
			if sought == nil || x.Clustered {
				sought = x
			}
		case !x.Clustered && (covering == nil || len(x.Parts) < len(covering.Parts)) && e.covers(x, q.read) && !e.bounded(q.where):
			covering = x
		}
	}
	return cmp.Or(sought, covering)
}

// bounded reports whether a condition gives a range of the clustered primary key.
func (e Executor) bounded(where ast.Expr) bool {
	primary := e.Table.Handle()
	b, ok := where.(ast.Binary)
	if !ok || primary == nil {
		return false
	}
	if b.Op == ast.And {
		return e.bounded(b.Left) || e.bounded(b.Right)
	}
	ref, ok := b.Left.(ast.ColumnRef)
	return ok && e.Table.Column(ref.Name).ID == primary.Parts[0].Column
}

// covers reports whether the entries of an index hold every value that a plain read needs.
func (e Executor) covers(x *meta.Index, s *ast.Select) bool {
	if s == nil || s.ForUpdate || slices.ContainsFunc(x.Parts, func(p meta.Part) bool { return p.Prefix > 0 }) {
		return false
	}
	var held meta.Table
	for _, c := range covered(e.Table, x) {
		held.Columns = append(held.Columns, *c)
	}
	r := resolver{&held}
	whole := s.Columns == nil && !s.Count
	return cmp.Or(r.names(s.Columns...), r.exprs(s.Where), r.names(s.OrderBy...)) == nil &&
		(!whole || len(held.Columns) == len(e.Table.PublicColumns()))
}
