package ddl

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

func errLastColumn() error {
	return sqlerr.New(trace.LastColumn, "You can't delete all columns with ALTER TABLE")
}

func (w *work) checkColumn(name string) error {
	if name != "" && w.table.Column(name) == nil {
		return sqlerr.NoColumn(name)
	}
	return nil
}

func (w *work) checkColumnFree(name string) error {
	if w.table.Column(name) != nil {
		return meta.DuplicateColumn(name)
	}
	return nil
}

func (w *work) offset(id int) int {
	return slices.IndexFunc(w.table.Columns, func(c meta.Column) bool { return c.ID == id })
}

func (w *work) removeColumn(id int) meta.Column {
	i := w.offset(id)
	c := w.table.Columns[i]
	w.table.Columns = slices.Delete(w.table.Columns, i, i+1)
	return c
}

// place moves a column as the position says.
func (w *work) place(id int, at ast.Position) error {
	if at == (ast.Position{}) {
		return nil
	}
	c, i := w.removeColumn(id), 0
	if !at.First {
		if err := w.checkColumn(at.After); err != nil {
			return err
		}
		i = w.offset(w.table.Column(at.After).ID) + 1
	}
	w.table.Columns = slices.Insert(w.table.Columns, i, c)
	return nil
}

// retireColumn moves a column and its indexes one state towards their removal.
func (w *work) retireColumn(p *progress) {
	c := w.table.ColumnByID(p.column)
	c.State = w.retire(p, c.State)
	for i := range w.table.Indexes {
		if x := &w.table.Indexes[i]; x.Covers(c.ID) {
			x.State = min(x.State, c.State)
		}
	}
	if !c.State.Writable() {
		w.removeIndexes(func(x *meta.Index) bool { return x.Covers(c.ID) })
	}
	if c.State == meta.None {
		id := w.removeColumn(c.ID).ID
		for i := range w.table.Columns {
			if w.table.Columns[i].Source == id {
				w.table.Columns[i].Source = 0
			}
		}
	}
}

type addColumn ast.AddColumn

func (a addColumn) checkAtSubmit(w *work) error {
	_, err := w.table.DefineColumn(a.Column)
	return cmp.Or(w.checkColumnFree(a.Column.Name), err, w.checkColumn(a.Position.After))
}

// check refuses the new column as a duplicate, as TiDB does, even if the cause is that its neighbour has gone.
func (a addColumn) check(w *work) error {
	if w.checkColumn(a.Position.After) != nil {
		return meta.DuplicateColumn(a.Column.Name)
	}
	return a.checkAtSubmit(w)
}

func (addColumn) path(Settings) course.Course { return course.Usual(course.AddColumn) }

func (a addColumn) prepare(w *work, p *progress) error {
	if p.phase == script.Queued {
		c, err := w.table.DefineColumn(a.Column)
		if err != nil {
			return err
		}
		c.Origin, _ = c.Omitted()
		p.column = w.table.AddColumn(c)
	}
	state, phase := next(p.phase)
	w.table.ColumnByID(p.column).State, p.ready = state, state == meta.WriteReorg
	w.publish(p, phase)
	return nil
}

func (a addColumn) apply(w *work, p *progress) error {
	w.table.ColumnByID(p.column).State = meta.Public
	w.finish(p)
	return w.place(p.column, a.Position)
}

func (addColumn) undo(w *work, p *progress) {
	if p.done = p.column == 0; !p.done {
		w.retireColumn(p)
	}
}

type dropColumn struct {
	instant
	name string
}

func (a dropColumn) check(w *work) error {
	c := w.table.Column(a.name)
	switch {
	case c == nil:
		return sqlerr.New(trace.NothingToDrop, "Can't DROP '%s'; check that column/key exists", a.name)
	case len(w.table.Columns) == 1:
		return errLastColumn()
	case slices.ContainsFunc(w.table.Indexes, func(x meta.Index) bool { return x.Covers(c.ID) && (x.Kind == ast.PrimaryKey || len(x.Parts) > 1) }):
		return sqlerr.New(trace.Unsupported, "can't drop column %s with composite index covered or Primary Key covered now", a.name)
	}
	return nil
}

func (dropColumn) path(Settings) course.Course { return course.Usual(course.DropColumn) }

func (a dropColumn) apply(w *work, p *progress) error {
	if p.column == 0 {
		c := w.table.Column(a.name)
		if c == nil {
			return sqlerr.NoColumn(a.name)
		}
		if p.column = c.ID; c.NotNull && c.Origin.Kind == datum.Null {
			c.Origin, _ = c.Omitted() // for writers that no longer know the column
		}
	}
	w.retireColumn(p)
	return nil
}

type renameColumn struct {
	instant
	ast.RenameColumn
	// was is the column when the job was submitted.
	was meta.Column
}

func (a renameColumn) check(w *work) error {
	if err := cmp.Or(w.checkColumn(a.Name), w.checkColumnFree(a.To)); err != nil {
		return err
	}
	// TiDB notices that the column was replaced only if the old type holds its values as they are.
	if c := w.table.Column(a.Name); c.ID != a.was.ID && !rewrites(c.Type, a.was.Type) {
		return errColumnReplaced(a.Name, a.was.ID)
	}
	return nil
}

func (a renameColumn) apply(w *work, p *progress) error {
	if err := a.check(w); err != nil {
		return err
	}
	w.table.Column(a.Name).Name = a.To
	w.finish(p)
	return nil
}
