package dml

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

type query struct {
	where         ast.Expr
	index         string
	lock, lenient bool
}

func (e Executor) read(s *ast.Select) ([]trace.Row, error) {
	lock := s.ForUpdate && !e.Autocommit
	found, err := e.find(query{where: s.Where, index: s.Index, lock: lock, lenient: true})
	if err == nil {
		err = e.lockRows(found, lock)
	}
	switch {
	case err != nil:
		return nil, err
	case s.Count:
		return []trace.Row{{datum.Int(int64(len(found))).Cell()}}, nil
	case s.OrderBy != nil:
		var parts []meta.Part
		for _, c := range e.columns(s.OrderBy) {
			parts = append(parts, meta.Part{Column: c.ID})
		}
		slices.SortStableFunc(found, func(a, b *kv.Value) int {
			x, _ := e.Table.AppendKey(nil, parts, a.Row)
			y, _ := e.Table.AppendKey(nil, parts, b.Row)
			return slices.Compare(x, y)
		})
	}
	return project(found, e.columns(s.Columns)), nil
}

func project(found []*kv.Value, columns []*meta.Column) []trace.Row {
	if len(found) == 0 {
		return nil
	}
	out := make([]trace.Row, len(found))
	cells := make([]trace.Cell, len(found)*len(columns))
	for i, row := range found {
		out[i], cells = cells[:len(columns):len(columns)], cells[len(columns):]
		for n, c := range columns {
			out[i][n] = c.Of(row.Row).Cell()
		}
	}
	return out
}

// find returns the rows that match.
func (e Executor) find(q query) (found []*kv.Value, err error) {
	x, keys := e.points(q)
	if q.lock {
		if err := e.lockPoints(x, keys, q.where); err != nil {
			return nil, err
		}
	}
	if q.index != "" {
		x = e.Table.Index(q.index)
	}
	switch {
	case x == nil || x.Clustered:
		found = e.Scan()
	case keys != nil && (q.lock || !e.Txn.Pessimistic):
		found, err = e.atPoints(x, keys)
	default:
		found, err = e.throughIndex(x, q.where)
	}
	if err != nil {
		return nil, err
	}
	s := scope{table: e.Table, lenient: q.lenient}
	matching := found[:0]
	for _, row := range found {
		s.row = row.Row
		if ok, err := s.matches(q.where); err != nil {
			return nil, err
		} else if ok {
			matching = append(matching, row)
		}
	}
	return matching, nil
}

// lockRows locks what a statement has read. That comes last, so an error in its writes does not wait for a lock.
func (e Executor) lockRows(found []*kv.Value, lock bool) error {
	if !lock {
		return nil
	}
	cells := make([]*kv.Cell, len(found))
	for i, row := range found {
		cells[i] = e.Cell(row.Handle)
	}
	return e.lock(cells)
}

// LocksAllItReads reports whether a write reads only keys that it goes on to lock, as far as public indexes go.
func (e Executor) LocksAllItReads(s ast.Statement) bool {
	var keys []string
	switch s := s.(type) {
	case *ast.Insert:
		return !e.ReadCommitted || s.OnDuplicate == nil && s.Mode != ast.Replace
	case *ast.Update:
		_, keys = e.points(query{where: s.Where, index: s.Index})
	case *ast.Delete:
		_, keys = e.points(query{where: s.Where})
	}
	return len(keys) == 1 && !e.ReadCommitted
}

func (e Executor) lock(cells []*kv.Cell) error {
	if e.Txn.Pessimistic {
		return e.Txn.Lock(cells...)
	}
	for _, c := range cells {
		e.Txn.Guard(c)
	}
	return nil
}

func (e Executor) errDangling(x *meta.Index) error {
	return sqlerr.New(sqlerr.DanglingEntry, "data inconsistency in table: %s, index: %s", e.Table.Name, x.Name)
}

// atPoints returns the one row, if any, under each key of a unique index.
func (e Executor) atPoints(x *meta.Index, keys []string) (found []*kv.Value, err error) {
	for _, key := range keys {
		entry := e.Txn.Get(e.Entry(x, key))
		if entry == nil {
			continue
		}
		cell := e.Cell(entry.Handle)
		if row := e.Txn.Get(cell); row != nil && !slices.Contains(found, row) {
			found = append(found, row)
		} else if _, own := e.Txn.Own(cell); row == nil && !own {
			return nil, e.errDangling(x)
		}
	}
	return found, nil
}

// throughIndex returns the rows that an index leads to, joined with the transaction's own.
func (e Executor) throughIndex(x *meta.Index, where ast.Expr) (found []*kv.Value, err error) {
	prefixes := e.keys(x.Parts[:1], where)
	if prefixes == nil {
		prefixes = []string{""}
	}
	for _, prefix := range prefixes {
		for _, c := range e.Txn.Store.Cells(e.Table.Entries(x), prefix) {
			entry := e.Txn.Committed(c)
			if entry == nil {
				continue
			}
			cell := e.Cell(entry.Handle)
			if _, own := e.Txn.Own(cell); own {
				continue
			}
			row := e.Txn.Get(cell)
			if row == nil {
				return nil, e.errDangling(x)
			}
			found = append(found, row)
		}
	}
	for _, c := range e.Txn.Store.Cells(e.Table.Rows(), "") {
		if row, _ := e.Txn.Own(c); row != nil {
			found = append(found, row)
		}
	}
	slices.SortFunc(found, func(a, b *kv.Value) int { return strings.Compare(a.Handle, b.Handle) })
	return found, nil
}

// lockPoints locks the unique keys that a condition spells out in full. At
// repeatable read that includes those which no row has.
func (e Executor) lockPoints(x *meta.Index, keys []string, where ast.Expr) error {
	if _, list := where.(ast.In); len(keys) == 1 && !list && e.Txn.Pessimistic {
		return e.lockPoint(e.point(x, keys[0]))
	}
	cells := make([]*kv.Cell, 0, 2*len(keys))
	for _, key := range keys {
		cell := e.point(x, key)
		entry := e.Txn.Get(cell)
		if entry != nil || !e.ReadCommitted {
			cells = append(cells, cell)
		}
		if entry != nil && !x.Clustered {
			cells = append(cells, e.Cell(entry.Handle))
		}
	}
	err := e.lock(cells)
	if len(cells) > 1 {
		e.Txn.Retain() // a statement that fails gives back only locks that it took one at a time
	}
	return err
}

// lockPoint locks one key and then its row. Read committed waits even for a key that it will not lock.
func (e Executor) lockPoint(cell *kv.Cell) error {
	entry := e.Txn.Get(cell)
	if entry == nil && e.ReadCommitted {
		return e.Txn.Await(cell)
	}
	if err := e.Txn.Lock(cell); err != nil || entry == nil {
		return err
	}
	return e.Txn.Lock(e.Cell(entry.Handle))
}

func (e Executor) point(x *meta.Index, key string) *kv.Cell {
	if x.Clustered {
		return e.Cell(key)
	}
	return e.Entry(x, key)
}

// points returns a unique index whose keys the condition spells out, and those keys.
func (e Executor) points(q query) (best *meta.Index, keys []string) {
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
			return e.List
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
			return slices.Concat(left, right)
		}
	}
	return nil
}
