package ddl

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

func (w *work) checkFree(name string) error {
	if w.Schema.Table(name) != nil {
		return sqlerr.New(trace.TableExists, "Table '%s' already exists", name)
	}
	return nil
}

func (w *work) newTableID() {
	*w.LastTableID++
	w.table.ID, w.job.tableID = *w.LastTableID, *w.LastTableID
}

func (w *work) discardTable() {
	w.discard(w.table.Rows())
	for i := range w.table.Indexes {
		w.discard(w.table.Entries(&w.table.Indexes[i]))
	}
}

type createTable struct {
	instant
	table *meta.Table
}

func (a createTable) check(w *work) error { return w.checkFree(a.table.Name) }

func (a createTable) apply(w *work, p *progress) error {
	w.table = a.table.Clone()
	w.newTableID()
	w.finish(p)
	return nil
}

// path is empty: no transaction can have used the table, so none can hold the job.
func (createTable) path(Settings) course.Course { return nil }

func errUnknownTable(name string) error {
	return sqlerr.New(trace.UnknownTable, "Unknown table '%s'", name)
}

type dropTable struct{ instant }

func (dropTable) check(*work) error { return nil }

func (dropTable) path(Settings) course.Course { return course.Course{script.WriteOnly} }

func (dropTable) apply(w *work, p *progress) error {
	// No statement can use the table after this first step, so it needs no further states.
	if w.table.State == meta.Public {
		w.table.State = w.retire(p, w.table.State)
		return nil
	}
	w.discardTable()
	w.table, p.done, w.published = nil, true, true
	return nil
}

type truncateTable struct{ instant }

func (truncateTable) check(*work) error { return nil }

func (truncateTable) apply(w *work, p *progress) error {
	w.discardTable()
	w.newTableID()
	w.finish(p)
	return nil
}

// renameTable takes two versions: the second only makes the job wait for the first.
type renameTable struct {
	instant
	to string
}

func (a renameTable) check(w *work) error { return w.checkFree(a.to) }

func (a renameTable) apply(w *work, p *progress) error {
	p.done = p.phase == script.Public
	w.table.Name, w.job.tableName = a.to, a.to
	w.publish(p, script.Public)
	return nil
}

type convert struct {
	instant
	to ast.Collation
}

func (a convert) changes(c meta.Column) bool {
	return c.Type.Kind.IsString() && c.Type.Collation != a.to
}

func (a convert) check(w *work) error {
	if i := slices.IndexFunc(w.table.Columns, func(c meta.Column) bool { return a.changes(c) && w.table.Indexed(c.ID) }); i >= 0 {
		return errIndexedCollation(w.table.Columns[i].Name)
	}
	return nil
}

func (a convert) apply(w *work, p *progress) error {
	// Another change of the same ALTER may have built an index since the first check.
	if err := a.check(w); err != nil {
		return err
	}
	w.table.Collation = a.to
	for i, c := range w.table.Columns {
		if a.changes(c) {
			w.table.Columns[i].Type.Collation = a.to
		}
	}
	w.finish(p)
	return nil
}

func errIndexedCollation(column string) error {
	return sqlerr.New(trace.Unsupported, "Unsupported modifying collation of column '%s' when index is defined on it", column)
}
