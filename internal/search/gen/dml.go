package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// writer is what a client's next statement is written against.
type writer struct {
	*generator
	table *table
	def   *ast.CreateTable
	// hot holds the columns whose values are contested: those of the job, or else of some index.
	hot []string
}

func (g *generator) writerFor(c *client, t *table) writer {
	a := writer{g, t, c.sees(t), g.jobColumns(t)}
	if len(a.def.Indexes) > 0 && (len(a.hot) == 0 || g.chance(15) || g.extreme && g.chance(20)) {
		a.hot = sources(a.def, oneOf(g.random, a.def.Indexes...))
	}
	if p := a.def.Partitioning; p != nil && g.chance(20) {
		a.hot = append(a.hot, p.Column)
	}
	return a
}

// statement returns one of that kind.
func (a writer) statement(kind feature.Feature) ast.Statement {
	switch kind {
	case feature.Update:
		return a.update(a.targetRow())
	case feature.Delete:
		return &ast.Delete{Table: a.def.Table, Where: a.condition(a.targetRow())}
	case feature.Select:
		return a.read()
	case feature.Vacuum:
		return &ast.Vacuum{Table: a.def.Table}
	default:
		return a.insert(kind)
	}
}

// targetRow picks a row to change: one that a job would fail over if there is any, and often one that was just written.
func (a writer) targetRow() row {
	rows := a.table.rows
	if len(rows) == 0 {
		return a.newRow(false)
	}
	if len(rows) < smallestBatch {
		if violations := a.violations(a.table); len(violations) > 0 && a.chance(75) {
			return oneOf(a.random, violations...)
		}
	} else if a.chance(50) {
		return rows[min(a.between(1, len(rows)/smallestBatch)*smallestBatch-a.IntN(2), len(rows)-1)]
	}
	return a.someRow()
}

// someRow returns the row written last, or one that no client has touched, or any.
func (a writer) someRow() row {
	rows := a.table.rows
	if active := a.active(a.table); len(active) > 0 {
		rows = active
	}
	switch n := a.IntN(100); {
	case a.onLastRow:
		return slices.MaxFunc(a.table.rows, func(x, y row) int { return x.written - y.written })
	case n < 30:
		return slices.MaxFunc(rows, func(x, y row) int { return x.written - y.written })
	case n < 60 && slices.ContainsFunc(rows, a.fromSetup):
		rows = where(rows, a.fromSetup)
	}
	return oneOf(a.random, rows...)
}

func (p *prediction) fromSetup(r row) bool { return p.ops[r.written].Verb == script.Setup }

// active returns the rows that statements should aim at. Some of the first rows are
// kept back, so that late phases too have keys with no past. Some written rows are
// left alone for good, since one more write could repair the damage before it is seen.
func (g *generator) active(t *table) []row {
	phase := g.phaseOf(t)
	return where(t.rows, func(r row) bool {
		if g.fromSetup(r) {
			return !g.sparesRows || phase >= [...]script.Phase{script.Backfill, script.Queued, script.Backfill, script.BeforeMerge}[r.id%4]
		}
		return (r.written*37+r.id*11)%100 >= g.leavesAlone
	})
}

// contestedRow returns a row, present or lately gone, whose values are worth taking over.
func (a writer) contestedRow() (row, bool) {
	switch gone := a.table.gone; {
	case len(gone) > 0 && (a.chance(50) || a.onLastRow && a.chance(50)):
		if a.onLastRow {
			return gone[max(len(gone)-a.between(1, 2), 0)], true
		}
		return gone[oneOf(a.random, len(gone)-1, a.IntN(len(gone)))], true
	case len(a.table.rows) > 0:
		return a.someRow(), true
	}
	return row{}, false
}

// newRow returns values for every column. The hot ones are mostly those of a contested
// row. The other keys are free, unless the row is meant to clash with one.
func (a writer) newRow(clash bool) row {
	model, found := a.contestedRow()
	found = found && a.chance(70)
	whole := found && a.chance(12)
	var rival []string
	if keys := where(a.def.Indexes, ast.IndexDef.Unique); clash && len(keys) > 0 && len(a.table.rows) > 0 {
		rival = sources(a.def, oneOf(a.random, keys...))
	}
	other := model
	if rival != nil {
		other = a.someRow()
	}
	r := row{id: -1, cells: make([]cell, 0, len(a.def.Columns))}
	for i, c := range a.def.Columns {
		v := a.value(c)
		switch hot := slices.Contains(a.hot, c.Name); {
		case slices.Contains(rival, c.Name):
			v = a.fitted(c, other.get(c.Name))
		case hot && !c.NotNull && a.chance(25) && a.forbidsNull(a.table, c.Name):
			v = ast.Literal{}
		case found && (hot || whole):
			v = a.fitted(c, model.get(c.Name))
		case hot && a.chance(70):
		case hot || i == 0 || indexed(a.def, c.Name, ast.IndexDef.Unique):
			v = a.unused(a.table, c)
		}
		r.cells = append(r.cells, cell{c.Name, v})
	}
	return r
}

// fitted returns v, or another value if v is from before a change of the column.
func (a writer) fitted(c ast.ColumnDef, v ast.Literal) ast.Literal {
	if v.Kind == ast.NullLiteral && (c.NotNull || a.nulls == 0) || v.Kind != ast.NullLiteral && v.Kind != a.nth(c.Type, 1).Kind {
		return a.value(c)
	}
	if a.chance(30) {
		return a.cased(c, v)
	}
	return v
}

// columnList returns the names for an INSERT, or nil if it may go without.
func columnList(def *ast.CreateTable, columns []ast.ColumnDef, settled bool) []string {
	if len(columns) == len(def.Columns) && settled {
		return nil
	}
	return ast.ColumnNames(columns)
}

func (a writer) insert(kind feature.Feature) *ast.Insert {
	columns := writable(a.def)
	if n := a.IntN(len(columns)); n > 0 && (columns[n].Default != nil || !columns[n].NotNull && a.nulls > 0) && a.chance(20) {
		columns = slices.Delete(columns, n, n+1)
	}
	in := &ast.Insert{Table: a.def.Table, Columns: columnList(a.def, columns, !a.reshaped())}
	switch kind {
	case feature.Replace:
		in.Mode = ast.Replace
	case feature.InsertIgnore:
		in.Mode = ast.InsertIgnore
	case feature.Upsert:
		in.OnDuplicate = a.assignments(row{}, columns)
	default:
	}
	for range oneOf(a.random, 1, 1, 1, 1, 1, 1, 2, 3) {
		r := a.newRow(kind != feature.Insert && a.chance(40))
		values := make([]ast.Expr, len(columns))
		for i, c := range columns {
			values[i] = r.get(c.Name)
		}
		in.Rows = append(in.Rows, values)
	}
	return in
}

// reshaped reports whether the list of columns may be other than the prediction has it.
func (g *generator) reshaped() bool {
	changes := feature.Of(feature.AddColumn, feature.DropColumn, feature.ModifyColumn)
	return !g.on.Intersect(changes).Empty() || slices.ContainsFunc(g.jobs, func(j *job) bool {
		return !feature.OfStatement(j.sql).Intersect(changes).Empty()
	})
}

// assignments changes a column or two of a row. An upsert, which names its inserted columns, may take their values.
func (a writer) assignments(old row, inserted []ast.ColumnDef) (set []ast.Assignment) {
	next, columns := a.newRow(false), writable(a.def)
	chosen := []ast.ColumnDef{oneOf(a.random, columns...)}
	if a.chance(65) {
		chosen = []ast.ColumnDef{a.prefer(columns, a.hot)}
	}
	if a.chance(25) {
		chosen = append(chosen, where(columns, func(c ast.ColumnDef) bool {
			return c.Name != chosen[0].Name && (slices.Contains(a.hot, c.Name) || a.chance(40))
		})...)
	}
	for _, c := range chosen {
		var value ast.Expr = next.get(c.Name)
		switch {
		case slices.Contains(ast.ColumnNames(inserted), c.Name) && a.chance(40):
			value = ast.Inserted{Column: c.Name}
		case c.Type.Kind.IsInteger() && a.chance(12):
			value = ast.Binary{Op: ast.Add, Left: ast.Col(c.Name), Right: ast.Int(int64(oneOf(a.random, 1, 1, 10)))}
		case c.Default != nil && a.chance(5):
			value = ast.Default{}
		case a.former(old).exists() && (a.chance(30) || a.onLastRow && a.chance(50)):
			value = a.fitted(c, a.former(old).get(c.Name))
		case next.get(c.Name) == old.get(c.Name):
			value = a.unused(a.table, c)
		}
		set = append(set, ast.Assignment{Column: c.Name, Value: value})
	}
	return set
}

// former returns the version of a row before r, if there was one lately.
func (a writer) former(r row) row {
	for _, old := range slices.Backward(a.table.gone) {
		if old.id == r.id {
			return old
		}
	}
	return row{}
}

func (a writer) update(old row) *ast.Update {
	up := &ast.Update{Table: a.def.Table, Set: a.assignments(old, nil), Where: a.condition(old)}
	if x, ok := a.readable(); ok && a.chance(15) {
		up.Index, up.Where = x.Name, a.lookup(x, old)
	}
	return up
}

func (a writer) readable() (ast.IndexDef, bool) {
	visible := where(a.def.Indexes, func(x ast.IndexDef) bool { return !x.Invisible && !isHandle(x) })
	if len(visible) == 0 || !a.on.Has(feature.IndexRead) {
		return ast.IndexDef{}, false
	}
	// The newest index is the likeliest to be wrong.
	return oneOf(a.random, visible[len(visible)-1], oneOf(a.random, visible...)), true
}

func (a writer) read() *ast.Select {
	read := &ast.Select{Table: a.def.Table, ForUpdate: a.on.Has(feature.ForUpdate) && a.chance(40)}
	if x, ok := a.readable(); ok && a.chance(75) {
		read.Index = x.Name
		if old, ok := a.contestedRow(); ok && a.chance(60) {
			read.Where = a.lookup(x, old)
		}
		if p := x.Parts[0]; p.Expr == nil && a.chance(50) {
			read.Columns = []string{p.Column}
		}
	} else if a.chance(40) {
		read.Where = a.condition(a.targetRow())
	}
	read.Count = read.Columns == nil && !read.ForUpdate && a.chance(10)
	return read
}

// lookup finds r in the way that uses the index.
func (a writer) lookup(x ast.IndexDef, r row) (cond ast.Expr) {
	for _, p := range x.Parts {
		var term ast.Expr
		switch e := p.Expr.(type) {
		case nil:
			term = a.equals(ast.Col(p.Column), r)
		case ast.CastArray:
			members, _ := r.in(a.def).Eval(e.X).Members()
			term = ast.MemberOf{X: ast.Int(oneOf(a.random, append(members, 1)...)), Array: e.X}
		default:
			term = a.equals(e, r)
		}
		if cond != nil {
			term = ast.Binary{Op: ast.And, Left: cond, Right: term}
		}
		cond = term
	}
	return cond
}

func (a writer) equals(e ast.Expr, r row) ast.Expr {
	v := r.in(a.def).Eval(e).Literal()
	if v.Kind == ast.NullLiteral {
		return ast.IsNull{X: e}
	}
	return ast.Binary{Op: ast.Eq, Left: e, Right: v}
}

// condition matches r, and mostly no other row.
func (a writer) condition(r row) ast.Expr {
	columns := comparableColumns(a.def)
	if len(columns) == 0 {
		return nil
	}
	c, key := a.prefer(columns, a.hot), index(a.def, ast.PrimaryName)
	ref := ast.Col(c.Name)
	one, other := r.value(a.def, c.Name).Literal(), oneOf(a.random, append(slices.Clip(a.table.rows), r)...).value(a.def, c.Name).Literal()
	switch n := a.IntN(100); {
	case n < 50 && key != nil:
		return a.lookup(*key, r)
	case n < 60:
		return a.equals(ast.Col(columns[0].Name), r)
	case n < 72 && len(a.def.Indexes) > 0:
		return a.lookup(oneOf(a.random, a.def.Indexes...), r)
	case n < 88 || one.Kind == ast.NullLiteral || other.Kind == ast.NullLiteral:
		return a.equals(ref, r)
	case n < 93 || len(a.table.rows) >= smallestBatch:
		return ast.In{X: ref, List: []ast.Expr{one, other}}
	case n < 98:
		return ast.Binary{Op: oneOf(a.random, ast.Le, ast.Ge), Left: ref, Right: one}
	}
	return nil
}
