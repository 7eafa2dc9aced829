package ddl

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/datum"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// modifyColumn changes a column in place if its values fit the new type as they
// are. Otherwise it fills a hidden column, rebuilds the indexes on that, and swaps them in.
type modifyColumn struct {
	ast.ModifyColumn
	// id is the column's when the job was submitted, or 0 while it is being submitted.
	id int
	// rewrite is whether values had to be converted then. A job ahead may change that.
	rewrite bool
	// tighten is whether the change made the column NOT NULL then.
	tighten bool
	// planned, if set, is the new definition as it was worked out then.
	planned *meta.Column
}

func (w *work) planModify(c ast.ModifyColumn) (action, error) {
	a := modifyColumn{ModifyColumn: c}
	if err := a.check(w); err != nil {
		return nil, err
	}
	old, target, err := a.columns(w)
	if err != nil {
		return nil, err
	}
	a.id, a.rewrite = old.ID, rewrites(old.Type, c.Column.Type)
	if w.Defects.Has(defect.DefinitionFromSubmit) {
		a.planned = &target
	}
	if a.tighten = c.Column.NotNull && !old.NotNull; a.tighten {
		return a, w.checkNoNulls(old, trace.Truncated)
	}
	return a, nil
}

func (w *work) planRename(c ast.RenameColumn) (action, error) {
	old := w.table.Column(c.Name)
	if old == nil {
		return nil, sqlerr.NoColumn(c.Name)
	}
	planned := *old
	planned.Name = c.To
	if !w.Defects.Has(defect.DefinitionFromSubmit) {
		return renameColumn{RenameColumn: c, was: planned}, nil
	}
	return modifyColumn{ModifyColumn: ast.ModifyColumn{Name: c.Name, Column: ast.ColumnDef{Name: c.To}}, id: old.ID, planned: &planned}, nil
}

func errColumnReplaced(name string, id int) error {
	return sqlerr.New(sqlerr.ColumnInChange, "column %s id %d does not exist, this column may have been updated by other DDL ran in parallel", name, id)
}

// rewrites reports whether values must be converted.
func rewrites(from, to ast.Type) bool {
	switch {
	case from.Kind.IsInteger() && to.Kind.IsInteger():
		return to.Kind < from.Kind || from.Unsigned != to.Unsigned
	case from.Kind.IsString():
		return to.Kind != from.Kind || to.Length < from.Length
	}
	return from != to
}

// columns returns the column as it is and as it is to be.
func (a modifyColumn) columns(w *work) (old *meta.Column, target meta.Column, err error) {
	if old = w.table.Column(a.Name); old == nil {
		return nil, target, sqlerr.NoColumn(a.Name)
	}
	if a.planned != nil {
		target = *a.planned
	} else {
		target, err = w.table.DefineColumn(a.Column)
		target.NotNull = target.NotNull || w.table.InPrimaryKey(old.ID)
	}
	target.ID, target.OriginalID, target.State, target.Origin = old.ID, old.OriginalID, meta.Public, old.Origin
	return old, target, err
}

func (a modifyColumn) check(w *work) error {
	if a.Column.Name != a.Name && w.table.Column(a.Name) != nil {
		if err := w.checkColumnFree(a.Column.Name); err != nil {
			return err
		}
	}
	old, target, err := a.columns(w)
	if err != nil {
		return err
	}
	from, to := old.Type, target.Type
	rewrite := rewrites(from, to)
	recollated := from.Kind.IsString() && to.Kind.IsString() && from.Collation != to.Collation && w.table.Indexed(old.ID)
	switch {
	case from.Kind == ast.Decimal && to.Kind == ast.Datetime:
		return sqlerr.New(trace.Unsupported, "Unsupported modify column: change from DECIMAL to DATETIME")
	case rewrite && w.table.InPrimaryKey(old.ID):
		return sqlerr.New(trace.Unsupported, "Unsupported modify column: this column has primary key flag")
	case recollated && !rewrite && (a.id == 0 || !w.Defects.Has(defect.CollationNotRechecked)):
		return errIndexedCollation(a.Name)
	case !rewrite && a.id != 0 && a.id != old.ID && !w.Defects.Has(defect.StaleColumnID):
		return errColumnReplaced(a.Name, a.id)
	}
	return nil
}

func (a modifyColumn) path(s Settings) course.Course {
	if a.rewrite {
		return course.Usual(course.Convert)
	}
	return instant{}.path(s)
}

func (a modifyColumn) prepare(w *work, p *progress) error {
	old, target, err := a.columns(w)
	if err != nil {
		return err
	}
	rewrite := rewrites(old.Type, target.Type)
	// The first check may miss a NULL from a writer that has yet to hear of the change.
	first, second := p.phase == script.Queued, p.phase == script.DeleteOnly || !rewrite
	tighten := target.NotNull && !old.NotNull
	if tighten && (first || second && !w.Defects.Has(defect.NullsCheckedOnce)) {
		code := trace.NullInColumn
		if old.Type.Kind != target.Type.Kind {
			code = trace.Truncated
		}
		if err := w.refuseNulls([]*meta.Column{old}, code); err != nil {
			return err
		}
	}
	switch {
	case !rewrite && tighten && first:
		w.publish(p, script.WriteOnly)
	case !rewrite:
		p.ready = true
	case p.phase == script.Backfill:
		if err := w.convertRows(w.table.ColumnByID(p.column)); err != nil {
			return err
		}
		for _, x := range w.indexes(p) {
			if err := w.backfill([]*meta.Index{x}, nil); err != nil {
				return err
			}
		}
		p.ready = true
	default:
		if first {
			w.addChanging(p, *old, target)
		}
		state, phase := next(p.phase)
		w.table.ColumnByID(p.column).State = state
		for _, x := range w.indexes(p) {
			x.State = state
		}
		w.publish(p, phase)
	}
	return nil
}

// addChanging adds the hidden column, and a copy on it of each index that has the old one.
func (w *work) addChanging(p *progress, old, target meta.Column) {
	t := w.table
	target.Name, target.Source = "_col$_"+old.Name, old.ID
	target.Origin, _ = target.Omitted()
	if v, err := datum.Cast(old.Origin, target.Type, target.Name); err == nil && v.Kind != datum.Null {
		target.Origin = v
	}
	p.column = t.AddColumn(target)
	for _, x := range slices.Clone(t.Indexes) {
		// An earlier change of the same ALTER may have made a copy already, which is then copied in turn.
		if !x.Covers(old.ID) || slices.ContainsFunc(t.Indexes, func(y meta.Index) bool { return y.Replaces == x.ID }) {
			continue
		}
		x.Replaces, x.Name = x.ID, "_idx$_"+x.Name
		x.Parts = repoint(x.Parts, old.ID, t.ColumnByID(p.column))
		p.indexes = append(p.indexes, t.AddIndex(x))
	}
}

// repoint returns the parts with another column in place of one, less a prefix that it has no use for.
func repoint(parts []meta.Part, from int, to *meta.Column) []meta.Part {
	parts = slices.Clone(parts)
	for i, part := range parts {
		if part.Column != from {
			continue
		}
		if parts[i].Column = to.ID; !to.Type.Kind.IsString() || to.Type.Length <= part.Prefix {
			parts[i].Prefix = 0
		}
	}
	return parts
}

func (a modifyColumn) apply(w *work, p *progress) error {
	old, target, err := a.columns(w)
	if err != nil {
		return err
	}
	if p.column != 0 {
		changing := w.removeColumn(p.column)
		old = w.table.Column(a.Name)
		// Every row has the column by now, so it needs no value for those that lack it.
		target.ID, target.Type, target.Origin = changing.ID, changing.Type, datum.Value{Kind: datum.Null}
	} else if a.id != old.ID {
		target.ID = a.id
	}
	oldID := old.ID
	*old = target
	for i := range w.table.Columns {
		// A job that ran twice may have left a second hidden column behind.
		if c := &w.table.Columns[i]; c.Source == oldID {
			c.Source = target.ID
		}
	}
	w.swapIndexes(oldID, old)
	w.finish(p)
	return w.place(target.ID, a.Position)
}

// swapIndexes puts each rebuilt index in the place of its original, once all of its columns are public.
func (w *work) swapIndexes(oldID int, c *meta.Column) {
	t := w.table
	for _, x := range slices.Clone(t.Indexes) {
		if x.Replaces == 0 || slices.ContainsFunc(x.Parts, func(p meta.Part) bool { return t.ColumnByID(p.Column).Source != 0 }) {
			continue
		}
		t.Indexes = slices.DeleteFunc(t.Indexes, func(y meta.Index) bool { return y.ID == x.ID })
		if original := t.IndexByID(x.Replaces); original != nil {
			w.discard(t.Entries(original))
			original.ID, original.Parts, original.State = x.ID, x.Parts, meta.Public
		}
	}
	for i := range t.Indexes {
		if x := &t.Indexes[i]; oldID != c.ID && x.Covers(oldID) {
			x.Parts = repoint(x.Parts, oldID, c)
		}
	}
}

// undoneFromQueue reports whether a cancel undoes the change though it has not
// begun. Refusing NULLs is no schema state, so the job's record does not tell.
func (a modifyColumn) undoneFromQueue(w *work) bool {
	old := w.table.Column(a.Name)
	return a.tighten && old != nil && old.ID == a.id && !rewrites(old.Type, a.Column.Type)
}

func (a modifyColumn) undo(w *work, p *progress) {
	if old := w.table.Column(a.Name); old != nil {
		old.RefuseNull = false
		if a.tighten && w.Defects.Has(defect.RollbackClearsNotNull) {
			old.NotNull = false
		}
	}
	if p.column != 0 {
		w.removeIndexes(func(x *meta.Index) bool { return x.Covers(p.column) })
		w.removeColumn(p.column)
	}
	p.done, w.published = true, p.phase != script.Queued || a.tighten
}
