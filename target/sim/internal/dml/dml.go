// Package dml runs a client's reads and writes on one version of a table.
package dml

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/rows"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// Executor runs one statement. It only buffers writes: the caller locks them, commits or undoes.
type Executor struct {
	rows.Access
	// RowIDs is the last hidden row id given out.
	RowIDs *int64
	// ReadCommitted leaves keys that do not exist unlocked.
	ReadCommitted bool
}

// Run runs an INSERT, REPLACE, UPDATE, DELETE or SELECT.
func (e Executor) Run(s ast.Statement) (result trace.Result, err error) {
	if err := Resolve(e.Table, s); err != nil {
		return result, err
	}
	switch s := s.(type) {
	case *ast.Insert:
		result.Affected, err = e.insert(s)
	case *ast.Update:
		result.Affected, err = e.update(s)
	case *ast.Delete:
		result.Affected, err = e.delete(s)
	case *ast.Select:
		result.Rows, err = e.read(s)
	}
	return result, err
}

// Resolve checks that every name in a statement is public in t.
func Resolve(t *meta.Table, s ast.Statement) error {
	r := resolver{t}
	switch s := s.(type) {
	case *ast.Insert:
		return cmp.Or(r.insert(s), r.assignments(s.OnDuplicate))
	case *ast.Update:
		return cmp.Or(r.index(s.Index), r.exprs(s.Where), r.assignments(s.Set))
	case *ast.Delete:
		return r.exprs(s.Where)
	case *ast.Select:
		return cmp.Or(r.index(s.Index), r.names(s.Columns...), r.exprs(s.Where), r.names(s.OrderBy...))
	}
	return nil
}

type resolver struct{ table *meta.Table }

func (r resolver) index(name string) error {
	if x := r.table.Index(name); name != "" && (x == nil || x.State != meta.Public || x.Invisible) {
		return sqlerr.NoIndex(name, r.table.Name)
	}
	return nil
}

func (r resolver) names(names ...string) error {
	for _, name := range names {
		if r.table.Column(name) == nil {
			return sqlerr.NoColumn(name)
		}
	}
	return nil
}

func (r resolver) exprs(list ...ast.Expr) (err error) {
	for _, e := range list {
		switch e := e.(type) {
		case ast.ColumnRef:
			err = r.names(e.Name)
		case ast.Inserted:
			err = r.names(e.Column)
		case ast.Binary:
			err = r.exprs(e.Left, e.Right)
		case ast.IsNull:
			err = r.exprs(e.X)
		case ast.In:
			err = cmp.Or(r.exprs(e.X), r.exprs(e.List...))
		case ast.Call:
			err = r.exprs(e.Arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r resolver) assignments(set []ast.Assignment) error {
	for _, a := range set {
		if err := cmp.Or(r.names(a.Column), r.exprs(a.Value)); err != nil {
			return err
		}
	}
	return nil
}

func (r resolver) insert(s *ast.Insert) error {
	if err := r.names(s.Columns...); err != nil {
		return err
	}
	width := len(s.Columns)
	if s.Columns == nil && len(s.Rows[0]) > 0 {
		width = len(r.table.PublicColumns())
	}
	for i, row := range s.Rows {
		if len(row) != width {
			return sqlerr.New(trace.ColumnCount, "Column count doesn't match value count at row %d", i+1)
		}
		if err := r.exprs(row...); err != nil {
			return err
		}
	}
	for i, name := range s.Columns {
		if slices.Contains(s.Columns[:i], name) {
			return sqlerr.New(trace.ColumnTwice, "Column '%s' specified twice", name)
		}
	}
	return nil
}
