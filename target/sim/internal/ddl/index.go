package ddl

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// indexes returns those of a change's indexes that still exist.
func (w *work) indexes(p *progress) []*meta.Index {
	list := make([]*meta.Index, 0, len(p.indexes))
	for _, id := range p.indexes {
		if x := w.table.IndexByID(id); x != nil {
			list = append(list, x)
		}
	}
	return list
}

// removeIndexes takes indexes out of the table, and leaves their keys to a delete-range.
func (w *work) removeIndexes(match func(*meta.Index) bool) {
	w.table.Indexes = slices.DeleteFunc(w.table.Indexes, func(x meta.Index) bool {
		if !match(&x) {
			return false
		}
		w.discard(w.table.Entries(&x), w.table.Temp(&x))
		return true
	})
}

// retireIndexes moves a change's indexes one state towards their removal.
func (w *work) retireIndexes(p *progress, from meta.State) {
	state := w.retire(p, from)
	for _, x := range w.indexes(p) {
		x.State = min(x.State, state)
	}
	w.removeIndexes(func(x *meta.Index) bool { return x.State == meta.None })
}

// addIndexes builds one index or several with one scan.
type addIndexes []ast.IndexDef

func (a addIndexes) check(w *work) error {
	for _, def := range a {
		if def.Clustering == ast.Clustered {
			return sqlerr.New(trace.Unsupported, "Adding clustered primary key is not supported")
		}
		if _, err := w.table.DefineIndex(def); err != nil {
			return err
		}
	}
	return nil
}

func (a addIndexes) path(s Settings) course.Course {
	path := append(make([]script.Phase, 0, 7), script.DeleteOnly, script.WriteOnly, script.Backfill)
	if s.StopBeforeImport {
		path = append(path, script.BeforeImport)
	}
	if s.FastReorg {
		path = append(path, script.BeforeMerge, script.Merge)
	}
	return append(path, script.Public)
}

func (a addIndexes) byName(t *meta.Table) []int64 {
	if x := t.Index(a[0].Name); x != nil {
		return []int64{x.ID}
	}
	return nil
}

func (a addIndexes) prepare(w *work, p *progress) error {
	switch p.phase {
	case script.Queued:
		if err := a.define(w, p); err != nil {
			return err
		}
	case script.DeleteOnly, script.WriteOnly:
		if p.phase == script.DeleteOnly || !w.Defects.Has(defect.NullsCheckedOnce) {
			if err := w.refuseNulls(a.primaryColumns(w), trace.NullInColumn); err != nil {
				// This rollback does not stop at delete-only, where writers do the same as in the state after it.
				for _, x := range w.indexes(p) {
					x.State = meta.DeleteOnly
				}
				return err
			}
		}
	default:
		return a.reorganize(w, p)
	}
	state, phase := next(p.phase)
	for _, x := range w.indexes(p) {
		x.State = state
	}
	w.publish(p, phase)
	return nil
}

func (a addIndexes) define(w *work, p *progress) error {
	trial := w.table.Clone()
	for _, def := range a {
		x, err := trial.DefineIndex(def)
		if err != nil {
			return err
		}
		x.State = meta.Public
		trial.AddIndex(x)
	}
	if err := trial.CheckVisiblePrimary(); err != nil {
		return err
	}
	for _, x := range trial.Indexes[len(w.table.Indexes):] {
		// Converting a column puts the rest of the job on the transactional path.
		if w.job.settings.FastReorg && !w.job.rewrites() {
			x.Route = meta.ToTemp
		}
		p.indexes = append(p.indexes, w.table.AddIndex(x))
	}
	return nil
}

// primaryColumns returns the columns that the change makes NOT NULL.
func (a addIndexes) primaryColumns(w *work) (columns []*meta.Column) {
	for _, part := range a[0].Parts {
		if c := w.table.Column(part.Column); a[0].Kind == ast.PrimaryKey && c != nil && !c.NotNull {
			columns = append(columns, c)
		}
	}
	return columns
}

func (a addIndexes) reorganize(w *work, p *progress) (err error) {
	indexes := w.indexes(p)
	route, phase := meta.Direct, script.Backfill
	if w.job.settings.FastReorg {
		phase = script.Merge
	}
	switch p.phase {
	case script.Backfill, script.BeforeImport:
		if p.phase == script.Backfill && w.job.settings.StopBeforeImport {
			p.scanned, p.phase = w.access().Scan(), script.BeforeImport
			w.job.Phase, w.stopped = p.phase, true
			return nil
		}
		err, p.scanned = w.backfill(indexes, p.scanned), nil
		if w.job.settings.FastReorg && !w.job.rewrites() {
			route, phase = meta.BeforeMerge, script.BeforeMerge
		}
	case script.BeforeMerge:
		route, phase = meta.Merging, script.Merge
	default:
		err = w.merge(indexes)
	}
	if err != nil {
		return err
	}
	for _, x := range indexes {
		x.Route = route
	}
	if p.ready = route == meta.Direct; !p.ready || w.job.multi {
		w.publish(p, phase)
	}
	return nil
}

func (a addIndexes) apply(w *work, p *progress) error {
	for _, x := range w.indexes(p) {
		x.State = meta.Public
		w.discard(w.table.Temp(x))
		for _, part := range x.Parts {
			if c := w.table.ColumnByID(part.Column); x.Kind == ast.PrimaryKey {
				c.NotNull, c.RefuseNull = true, false
			}
		}
	}
	w.finish(p)
	return nil
}

func (a addIndexes) undo(w *work, p *progress) {
	for _, c := range a.primaryColumns(w) {
		c.RefuseNull = false
	}
	if indexes := w.indexes(p); len(indexes) > 0 {
		w.retireIndexes(p, indexes[0].State)
	} else {
		p.done = true
	}
}

type dropIndex struct {
	instant
	name string
}

func (a dropIndex) check(w *work) error {
	switch x := w.table.Index(a.name); {
	case x == nil:
		return sqlerr.New(trace.NothingToDrop, "index %s doesn't exist", a.name)
	case x.Clustered:
		return sqlerr.New(trace.Unsupported, "Unsupported drop primary key when the table is using clustered index")
	}
	return nil
}

func (dropIndex) path(Settings) course.Course { return course.Usual(course.DropIndex) }

func (a dropIndex) apply(w *work, p *progress) error {
	// By name, since another change of the same ALTER may have rebuilt or removed the index.
	switch x := w.table.Index(a.name); {
	case x == nil:
		p.done = true
	case p.phase == script.Queued && x.State == meta.WriteOnly && w.job.multi:
		// Its column's drop has made it write-only in this same version, so this drop is a phase ahead.
		// The index stays as it is, since older transactions still read it, and goes with the column.
		w.publish(p, script.DeleteOnly)
	default:
		// A rebuilt index is public again, and its drop starts over.
		p.indexes = []int64{x.ID}
		w.retireIndexes(p, x.State)
	}
	return nil
}

type renameIndex struct {
	instant
	ast.RenameIndex
}

func (a renameIndex) check(w *work) error {
	switch {
	case a.Name == ast.PrimaryName || a.To == ast.PrimaryName:
		return sqlerr.NotSimulated("renaming a primary key")
	case w.table.Index(a.Name) == nil:
		return sqlerr.NoIndex(a.Name, w.table.Name)
	case w.table.Index(a.To) != nil:
		return sqlerr.New(trace.DuplicateIndex, "Duplicate key name '%s'", a.To)
	}
	return nil
}

func (a renameIndex) apply(w *work, p *progress) error {
	x := w.table.Index(a.Name)
	if x == nil {
		return sqlerr.NoIndex(a.Name, w.table.Name)
	}
	x.Name = a.To
	w.finish(p)
	return nil
}

type hideIndex struct {
	instant
	ast.HideIndex
}

func (a hideIndex) check(w *work) error { return w.checkPublicIndex(a.Name) }

func (w *work) checkPublicIndex(name string) error {
	if x := w.table.Index(name); x == nil || x.State != meta.Public {
		return sqlerr.NoIndex(name, w.table.Name)
	}
	return nil
}

func (a hideIndex) apply(w *work, p *progress) error {
	x := w.table.Index(a.Name)
	if x == nil {
		return sqlerr.NoIndex(a.Name, w.table.Name)
	}
	if x.Invisible == a.Invisible {
		p.done = true
		return nil
	}
	x.Invisible = a.Invisible
	w.finish(p)
	return nil
}
