package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// dropRows removes rows from inserts: halves of a long list, then quarters, down to single rows.
func dropRows(s *script.Script) []*script.Script {
	return eachSQL(s, func(st ast.Statement) (out []ast.Statement) {
		in, ok := st.(*ast.Insert)
		if !ok {
			return nil
		}
		for _, rows := range fewerRows(in.Rows) {
			out = append(out, edited(in, func(c *ast.Insert) { c.Rows = rows }))
		}
		return out
	})
}

func fewerRows[Row any](rows []Row) (out [][]Row) {
	// A list that must stay long is there for its length, and its single rows are not worth a run each.
	for size := len(rows) / 2; size > len(rows)/16; size /= 2 {
		for end := len(rows); end > 0; end -= size {
			out = append(out, without(rows, max(end-size, 0), end))
		}
	}
	return out
}

// dropClauses removes one change from an ALTER that has several.
func dropClauses(s *script.Script) []*script.Script {
	return eachSQL(s, func(st ast.Statement) (out []ast.Statement) {
		if alter, ok := st.(*ast.AlterTable); ok && len(alter.Changes) > 1 {
			for i := range alter.Changes {
				out = append(out, withChanges(alter, without(alter.Changes, i, i+1)))
			}
		}
		return out
	})
}

// plainStatements trades a statement for one of a plainer kind, or with fewer parts.
func plainStatements(s *script.Script) []*script.Script {
	out := []*script.Script{unprepared(s, -1)}
	for i, op := range s.Ops {
		switch st := op.SQL.(type) {
		case *ast.Execute:
			out = append(out, unprepared(s, i), withSQL(s, i, s.Resolved(i)))
		case *ast.Insert:
			if st.Mode == ast.Replace {
				out = append(out, asDeletes(s, i, st)...)
			}
			if st.OnDuplicate != nil {
				out = append(out, asUpdates(s, i, st)...)
			}
		}
	}
	return append(out, eachSQL(s, plainer)...)
}

// asDeletes keeps only the half of a REPLACE that deletes, by one of its values.
func asDeletes(s *script.Script, i int, replace *ast.Insert) (out []*script.Script) {
	columns := insertColumns(s, replace)
	if len(replace.Rows) != 1 || len(columns) != len(replace.Rows[0]) {
		return nil
	}
	for _, where := range byEachValue(columns, replace.Rows[0]) {
		out = append(out, withSQL(s, i, &ast.Delete{Table: replace.Table, Where: where}))
	}
	return out
}

// asUpdates keeps only the half of an upsert that updates: every row, or those with one of its values.
func asUpdates(s *script.Script, i int, upsert *ast.Insert) []*script.Script {
	columns := insertColumns(s, upsert)
	if len(upsert.Rows) != 1 || len(columns) != len(upsert.Rows[0]) {
		return nil
	}
	update := ast.MapDML(&ast.Update{Table: upsert.Table, Set: upsert.OnDuplicate}, func(leaf ast.Expr) ast.Expr {
		inserted, ok := leaf.(ast.Inserted)
		if !ok {
			return leaf
		}
		if n := slices.Index(columns, inserted.Column); n >= 0 {
			return upsert.Rows[0][n]
		}
		return ast.Literal{}
	}).(*ast.Update)
	out := []*script.Script{withSQL(s, i, update)}
	for _, where := range byEachValue(columns, upsert.Rows[0]) {
		out = append(out, withSQL(s, i, edited(update, func(c *ast.Update) { c.Where = where })))
	}
	return out
}

func byEachValue(columns []string, row []ast.Expr) (conditions []ast.Expr) {
	for n, column := range columns {
		if value, ok := row[n].(ast.Literal); ok {
			conditions = append(conditions, ast.Binary{Op: ast.Eq, Left: ast.Col(column), Right: value})
		}
	}
	return conditions
}

// insertColumns returns the columns that an INSERT fills, or nil if it names none and s does not create its table.
func insertColumns(s *script.Script, in *ast.Insert) []string {
	if table := created(s, in.Table); in.Columns == nil && table != nil {
		return ast.ColumnNames(table.Columns)
	}
	return in.Columns
}

func created(s *script.Script, table string) *ast.CreateTable {
	for _, op := range s.Ops {
		if create, ok := op.SQL.(*ast.CreateTable); ok && create.Table == table {
			return create
		}
	}
	return nil
}

// unprepared runs the EXECUTE at place only as an ordinary statement, or all of them if only is negative.
func unprepared(s *script.Script, only int) *script.Script {
	bodies := map[[2]string]ast.Statement{}
	out := edited(s, func(c *script.Script) { c.Ops = slices.Clone(s.Ops) })
	for i, op := range s.Ops {
		switch st := s.Resolved(i).(type) {
		case *ast.Prepare:
			bodies[[2]string{op.Client, st.Name}] = st.Body
		case *ast.Execute:
			if bound, ok := ast.Bind(bodies[[2]string{op.Client, st.Name}], st.Args); ok && bound != nil && (only < 0 || only == i) {
				out.Ops[i].SQL = bound
			}
		}
	}
	return dropIf(out, func(op script.Op) bool {
		switch op.SQL.(type) {
		case *ast.Prepare, *ast.Execute, *ast.SetVar:
			return only < 0
		}
		return false
	})
}

func plainer(statement ast.Statement) (out []ast.Statement) {
	switch st := statement.(type) {
	case *ast.Insert:
		out = append(out, edited(st, func(c *ast.Insert) { c.Mode, c.OnDuplicate = ast.PlainInsert, nil }))
		for _, set := range plainerAssignments(st.OnDuplicate) {
			out = append(out, edited(st, func(c *ast.Insert) { c.OnDuplicate = set }))
		}
	case *ast.Update:
		out = append(out, edited(st, func(c *ast.Update) { c.Index = "" }))
		for _, set := range plainerAssignments(st.Set) {
			out = append(out, edited(st, func(c *ast.Update) { c.Set = set }))
		}
		for _, where := range plainerConditions(st.Where) {
			out = append(out, edited(st, func(c *ast.Update) { c.Where = where }))
		}
	case *ast.Delete:
		for _, where := range plainerConditions(st.Where) {
			out = append(out, edited(st, func(c *ast.Delete) { c.Where = where }))
		}
	case *ast.Select:
		out = append(out, &ast.Select{Table: st.Table},
			edited(st, func(c *ast.Select) { c.Index = "" }),
			edited(st, func(c *ast.Select) { c.ForUpdate = false }),
			edited(st, func(c *ast.Select) { c.Columns, c.Count, c.OrderBy = nil, false, nil }))
		for _, where := range plainerConditions(st.Where) {
			out = append(out, edited(st, func(c *ast.Select) { c.Where = where }))
		}
	case *ast.Begin:
		out = append(out, &ast.Begin{})
	case *ast.Prepare:
		out = append(out, edited(st, func(c *ast.Prepare) { c.Binary = false }))
	}
	return out
}

func plainerAssignments(set []ast.Assignment) (out [][]ast.Assignment) {
	for i := 0; len(set) > 1 && i < len(set); i++ {
		out = append(out, without(set, i, i+1))
	}
	return out
}

func plainerConditions(where ast.Expr) []ast.Expr {
	switch e := where.(type) {
	case nil:
		return nil
	case ast.Binary:
		if e.Op == ast.And || e.Op == ast.Or {
			return []ast.Expr{nil, e.Left, e.Right}
		}
	case ast.In:
		return append([]ast.Expr{nil}, mapped(e.List, func(item ast.Expr) ast.Expr { return ast.Binary{Op: ast.Eq, Left: e.X, Right: item} })...)
	}
	return []ast.Expr{nil}
}
