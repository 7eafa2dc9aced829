package codec

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// maxRows is how many rows one INSERT can have.
const maxRows = 3

func (b *builder) insert(t *table) ast.Statement {
	s := b.rows(t, b.newKey)
	if b.oneIn(6) {
		s.Mode = ast.InsertIgnore
	}
	return s
}

func (b *builder) replace(t *table) ast.Statement {
	s := b.rows(t, b.value)
	s.Mode = ast.Replace
	return s
}

func (b *builder) upsert(t *table) ast.Statement {
	s := b.rows(t, b.value)
	inserted := b.oneIn(2)
	set := b.assignment(t, !inserted)
	if inserted {
		set.Value = ast.Inserted{Column: set.Column}
	}
	s.OnDuplicate = []ast.Assignment{set}
	return s
}

func (b *builder) rows(t *table, key func() value) *ast.Insert {
	var values [maxRows][len(columnNames)]value
	for i := range values {
		values[i][0] = key()
		for j := 1; j < len(values[i]); j++ {
			values[i][j] = b.value()
		}
	}
	count, list, extra := b.pick(13, 2, 1)+1, b.pick(54, 3, 2, 2, 1, 1, 1), b.value()
	columns := t.writable()
	switch last := len(columns) - 1; {
	case list == 2 && last > 0:
		columns = columns[:last]
	case list == 3:
		columns = append(columns, ast.ColumnDef{Name: addedInteger, Type: integer})
	case list == 4:
		columns = append(columns, ast.ColumnDef{Name: addedString, Type: varchar})
	case list == 5 && last > 0:
		columns = slices.Delete(slices.Clone(columns), 1, 2)
	case list == 6 && last > 0:
		columns = slices.Clone(columns)
		columns[1].Name = renamed
	}
	s := &ast.Insert{Table: t.name, Rows: make([][]ast.Expr, count)}
	if list != 1 || len(columns) < len(t.columns) {
		for _, c := range columns {
			s.Columns = append(s.Columns, c.Name)
		}
	}
	for i := range s.Rows {
		for j, c := range columns {
			v := extra
			if j < len(columnNames) {
				v = values[i][j]
			}
			s.Rows[i] = append(s.Rows[i], b.literal(c.Type, v))
		}
	}
	return s
}

// assignment makes its choices in any case, but spells a value only if it is wanted.
func (b *builder) assignment(t *table, wanted bool) ast.Assignment {
	v, c, form := b.value(), b.column(t, 22, 78, 18, 4, 3, 2, 1), b.pick(27, 4, 1)
	if c.Generated != nil {
		c = t.columns[len(t.columns)-2]
	}
	set := ast.Assignment{Column: c.Name}
	switch {
	case !wanted:
	case form == 1 && c.Type.Kind.IsInteger():
		set.Value = expression(c)
	case form == 2:
		set.Value = ast.Default{}
	default:
		set.Value = b.literal(c.Type, v)
	}
	return set
}

// where builds a condition, or nil for every row, which all weighs against the other forms.
func (b *builder) where(t *table, all int) ast.Expr {
	v, c := b.value(), b.column(t, 80, 34, 8, 2, 2, 1, 1)
	form, w, d := b.pick(50, all, 3, 2, 3, 2, 1), b.value(), b.favoredColumn(t)
	compare := func(op ast.Operator, c ast.ColumnDef, v value) ast.Expr {
		switch {
		case v == null:
			return ast.IsNull{X: ast.Col(c.Name)}
		case c.Type.Kind == ast.JSON:
			return ast.MemberOf{X: b.literal(integer, v), Array: ast.Col(c.Name)}
		}
		return ast.Binary{Op: op, Left: ast.Col(c.Name), Right: b.literal(c.Type, v)}
	}
	switch {
	case form == 1:
		return nil
	case form == 2:
		return compare(ast.Gt, c, v)
	case form == 3:
		return compare(ast.Le, c, v)
	case form == 4 && c.Type.Kind != ast.JSON:
		return ast.In{X: ast.Col(c.Name), List: []ast.Expr{b.literal(c.Type, v), b.literal(c.Type, w)}}
	case form == 5:
		return ast.Binary{Op: ast.And, Left: compare(ast.Eq, c, v), Right: compare(ast.Eq, d, w)}
	case form == 6:
		return ast.Binary{Op: ast.Or, Left: compare(ast.Eq, c, v), Right: compare(ast.Eq, d, w)}
	}
	return compare(ast.Eq, c, v)
}

func (b *builder) update(t *table) ast.Statement {
	s := &ast.Update{Table: t.name, Set: []ast.Assignment{b.assignment(t, true)}}
	two, params := b.oneIn(8), len(b.params)
	if second := b.assignment(t, true); two && second.Column != s.Set[0].Column {
		s.Set = append(s.Set, second)
	} else {
		b.params = b.params[:params]
	}
	s.Where = b.where(t, 3)
	if index := b.existingIndex(); b.oneIn(16) {
		s.Index = index
	}
	return s
}

func (b *builder) delete(t *table) ast.Statement {
	return &ast.Delete{Table: t.name, Where: b.where(t, 3)}
}

func (b *builder) read(t *table) ast.Statement {
	how := b.pick(7, 5, 3, 1)
	s := &ast.Select{Table: t.name, ForUpdate: how >= 2, Where: b.where(t, 40)}
	if index := b.existingIndex(); how%2 == 1 {
		s.Index = index
	}
	switch form, c := b.pick(5, 2, 1), b.favoredColumn(t); form {
	case 1:
		s.Columns = []string{c.Name}
	case 2:
		s.Count = !s.ForUpdate
	}
	return s
}

func (b *builder) begin() ast.Statement {
	return &ast.Begin{Mode: [...]ast.TxnMode{ast.DefaultMode, ast.Pessimistic, ast.Optimistic}[b.pick(4, 2, 2)]}
}

func (b *builder) end() ast.Statement {
	if b.oneIn(8) {
		return &ast.Rollback{}
	}
	return &ast.Commit{}
}

func (b *builder) rareStatement() ast.Statement {
	return [...]ast.Statement{
		&ast.Vacuum{Table: "t"}, &ast.SetIsolation{Level: ast.ReadCommitted}, &ast.SetIsolation{}, &ast.PrepareTxn{},
	}[b.pick(4, 8, 1, 3)]
}

func (b *builder) prepare(t *table) ast.Statement {
	body := [...]func(*builder, *table) ast.Statement{
		(*builder).update, (*builder).insert, (*builder).delete, (*builder).read, (*builder).replace, (*builder).upsert,
	}[b.pick(6, 3, 2, 3, 1, 1)]
	s := &ast.Prepare{Name: statementName(len(b.prepared) + 1), Binary: b.oneIn(2)}
	b.preparing = true
	s.Body = body(b, t)
	return s
}

func statementName(n int) string { return "s" + strconv.Itoa(n) }

// execute runs one of the last three prepared statements, on the client that prepared it.
func (b *builder) execute() script.Op {
	back := b.pick(12, 3, 1)
	if len(b.prepared) == 0 {
		return script.Op{}
	}
	p := b.prepared[max(len(b.prepared)-1-back, 0)]
	run := &ast.Execute{Name: p.op.SQL.(*ast.Prepare).Name}
	for _, t := range p.params {
		run.Args = append(run.Args, spell(t, b.value()))
	}
	return script.Op{Client: p.op.Client, Node: p.op.Node, SQL: run}
}
