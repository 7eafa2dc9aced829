package ddl

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// Submit checks a statement against the schema of the node that got it, and
// returns its job. A statement that would change nothing gives a Finished job.
func Submit(env Env, s ast.Statement, settings Settings) (*Job, error) {
	j := &Job{settings: settings, tableName: ast.Table(s)}
	w := &work{Env: env, job: j}
	actions, err := w.plan(s)
	if err != nil {
		return nil, err
	}
	for _, a := range actions {
		j.changes = append(j.changes, change{action: a})
	}
	if len(actions) == 0 {
		j.Status = Finished
	}
	return j, nil
}

func (w *work) plan(s ast.Statement) ([]action, error) {
	alone := func(a action) ([]action, error) { return []action{a}, a.check(w) }
	if s, ok := s.(*ast.CreateTable); ok {
		t, err := meta.Define(s)
		if err != nil {
			return nil, err
		}
		return alone(createTable{table: t})
	}
	if !ast.IsDDL(s) {
		return nil, sqlerr.NotSimulated("jobs that are not schema changes")
	}
	if w.table = w.Schema.Table(w.job.tableName); w.table == nil {
		err := sqlerr.NoTable(w.job.tableName)
		if _, ok := s.(*ast.DropTable); ok {
			err = errUnknownTable(w.job.tableName)
		}
		return nil, err
	}
	w.job.tableID = w.table.ID
	switch s := s.(type) {
	case *ast.DropTable:
		return alone(dropTable{})
	case *ast.TruncateTable:
		return alone(truncateTable{})
	case *ast.RenameTable:
		return alone(renameTable{to: s.To})
	case *ast.AlterTable:
		return w.planAlter(s.Changes)
	}
	return nil, sqlerr.NotSimulated("REINDEX")
}

func (w *work) planAlter(changes []ast.Change) ([]action, error) {
	w.job.multi = len(changes) > 1
	var actions []action
	var names usedNames
	for _, c := range changes {
		a, err := w.planChange(c, &names)
		if err == nil && a != nil {
			actions, err = append(actions, a), a.check(w)
		}
		if err != nil {
			return nil, err
		}
	}
	if !w.job.multi {
		return actions, nil
	}
	if err := names.check(); err != nil {
		return nil, err
	}
	if len(names.dropColumns)-len(names.addColumns) >= len(w.table.PublicColumns()) {
		return nil, errLastColumn()
	}
	return buildTogether(actions), nil
}

// planChange returns nil for a change that is already so.
func (w *work) planChange(c ast.Change, names *usedNames) (action, error) {
	t := w.table
	switch c := c.(type) {
	case ast.AddIndex:
		def := c.Index
		if def.Name == "" {
			def.Name = t.FreeIndexName(def.Parts[0].Column, nil)
		}
		names.indexes = append(names.indexes, def.Name)
		for _, p := range def.Parts {
			names.indexed = append(names.indexed, p.Column)
		}
		return addIndexes{def}, nil
	case ast.DropIndex:
		names.indexes = append(names.indexes, c.Name)
		return dropIndex{name: c.Name}, nil
	case ast.RenameIndex:
		if c.Name == c.To {
			return nil, w.checkPublicIndex(c.Name)
		}
		names.indexes = append(names.indexes, c.Name, c.To)
		return renameIndex{RenameIndex: c}, nil
	case ast.HideIndex:
		if x := t.Index(c.Name); x != nil && x.State == meta.Public && x.Invisible == c.Invisible && !w.job.multi {
			return nil, nil
		}
		names.indexes = append(names.indexes, c.Name)
		return hideIndex{HideIndex: c}, nil
	case ast.AddColumn:
		names.addColumns, names.after = append(names.addColumns, c.Column.Name), append(names.after, c.Position.After)
		if c.Column.Type.Kind.IsString() && w.Defects.Has(defect.DefinitionFromSubmit) {
			c.Column.Type.Collation = cmp.Or(c.Column.Type.Collation, t.Collation)
		}
		return addColumn(c), addColumn(c).checkAtSubmit(w)
	case ast.DropColumn:
		names.dropColumns = append(names.dropColumns, c.Name)
		return dropColumn{name: c.Name}, nil
	case ast.RenameColumn:
		if c.Name == c.To && t.Column(c.Name) != nil {
			return nil, nil
		}
		names.modify(c.Name, c.To)
		return w.planRename(c)
	case ast.ModifyColumn:
		names.modify(c.Name, c.Column.Name)
		names.after = append(names.after, c.Position.After)
		return w.planModify(c)
	case ast.Convert:
		if t.Collation == c.Collation && !slices.ContainsFunc(t.Columns, convert{to: c.Collation}.changes) {
			return nil, nil
		}
		return convert{to: c.Collation}, nil
	}
	return nil, sqlerr.NotSimulated("partitions")
}

// buildTogether joins the secondary indexes that one ALTER adds into one last change, with one scan.
func buildTogether(actions []action) []action {
	var joined addIndexes
	var rest []action
	for _, a := range actions {
		if add, ok := a.(addIndexes); ok && add[0].Kind != ast.PrimaryKey {
			joined = append(joined, add...)
		} else {
			rest = append(rest, a)
		}
	}
	if len(joined) < 2 {
		return actions
	}
	return append(rest, joined)
}

// usedNames holds the names that the changes of one ALTER use, since no two may act on one thing.
type usedNames struct {
	addColumns, dropColumns, modified, after, indexed, indexes []string
}

func (c *usedNames) modify(from, to string) {
	if from == to {
		c.modified = append(c.modified, from)
	} else {
		c.addColumns, c.dropColumns = append(c.addColumns, to), append(c.dropColumns, from)
	}
}

func (c *usedNames) check() error {
	comeOrGo := slices.Concat(c.addColumns, c.dropColumns)
	changed := slices.Concat(comeOrGo, c.modified)
	for i, name := range changed {
		if slices.Contains(changed[:i], name) || slices.Contains(c.indexed, name) || i < len(comeOrGo) && slices.Contains(c.after, name) {
			return sqlerr.New(trace.Unsupported, "Unsupported operate same column '%s'", name)
		}
	}
	for i, name := range c.indexes {
		if slices.Contains(c.indexes[:i], name) {
			return sqlerr.New(trace.Unsupported, "Unsupported operate same index '%s'", name)
		}
	}
	return nil
}
