package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Key is the parts of an index, each as PostgreSQL's SQL.
type Key []string

// DML translates the statements that read and write one table.
type DML struct {
	Table *ast.CreateTable
	// Args holds a literal for each parameter of a prepared statement.
	Args []ast.Expr
}

func (d DML) writer() *writer { return &writer{table: d.Table, args: d.Args} }

// Insert writes rows of s. With skipConflicts set, a row that conflicts is left out.
func (d DML) Insert(s *ast.Insert, rows [][]ast.Expr, skipConflicts bool) (Query, error) {
	w := d.writer()
	tuples := make([]string, len(rows))
	for i, row := range rows {
		values, named := make([]string, len(d.Table.Columns)), w.row(s, row)
		for j, c := range d.Table.Columns {
			values[j] = w.stored(c, named[c.Name])
		}
		tuples[i] = "(" + strings.Join(values, ", ") + ")"
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", Ident(s.Table), w.names(nil), strings.Join(tuples, ", "))
	if skipConflicts {
		sql += " ON CONFLICT DO NOTHING"
	}
	return w.query(sql)
}

// ResolveConflict does what a REPLACE or an upsert does to one row that shares key with
// the new row: it deletes or updates it.
func (d DML) ResolveConflict(s *ast.Insert, row []ast.Expr, key Key) (Query, error) {
	w := d.writer()
	w.inserted = w.row(s, row)
	values := make([]string, len(d.Table.Columns))
	for i, c := range d.Table.Columns {
		values[i] = w.stored(c, w.inserted[c.Name]) + " AS " + Ident(c.Name)
	}
	table, parts := Ident(s.Table), strings.Join(key, ", ")
	// An index that is not valid may cover several rows with one key.
	conflicting := fmt.Sprintf("ctid = (SELECT ctid FROM %s WHERE (%s) = (SELECT %s FROM (SELECT %s) AS proposed) LIMIT 1)",
		table, parts, parts, strings.Join(values, ", "))
	if s.Mode == ast.Replace {
		return w.query("DELETE FROM " + table + " WHERE " + conflicting)
	}
	return w.query("UPDATE " + table + " SET " + w.assignments(s.OnDuplicate) + " WHERE " + conflicting)
}

// Translate returns the one query for s, which is no REPLACE and no upsert.
// Forced is the key of the index that s forces, if any.
func (d DML) Translate(s ast.Statement, forced Key) (Query, error) {
	w := d.writer()
	switch s := s.(type) {
	case *ast.Insert:
		return d.Insert(s, s.Rows, s.Mode == ast.InsertIgnore)
	case *ast.Update:
		return w.query("UPDATE " + Ident(s.Table) + " SET " + w.assignments(s.Set) + w.where(s.Where))
	case *ast.Delete:
		return w.query("DELETE FROM " + Ident(s.Table) + w.where(s.Where))
	case *ast.Select:
		return w.query(w.read(s, forced))
	}
	return Query{}, fmt.Errorf("%s neither reads nor writes rows", s)
}

// Check refuses a statement that names an unknown column or has the wrong number of values.
func (d DML) Check(s ast.Statement) error {
	s = ast.MapDML(s, func(leaf ast.Expr) ast.Expr {
		switch leaf.(type) {
		case ast.Param, ast.Default:
			return ast.Literal{}
		}
		return leaf
	})
	_, err := d.Translate(s, nil)
	if refused, _ := Outcome(err); refused != nil && refused.Code == trace.NoDefault {
		return nil // that shows only when the statement runs
	}
	if insert, ok := s.(*ast.Insert); ok && err == nil && insert.OnDuplicate != nil {
		_, err = d.ResolveConflict(insert, insert.Rows[0], nil)
	}
	return err
}

// read asks for the order of a forced index, which draws the planner to it.
func (w *writer) read(s *ast.Select, forced Key) string {
	sql := "SELECT " + w.names(s.Columns) + " FROM " + Ident(s.Table) + w.where(s.Where)
	order := forced
	if len(s.OrderBy) > 0 {
		order = nil
		for _, name := range s.OrderBy {
			order = append(order, w.expr(ast.Col(name))+" NULLS FIRST")
		}
	}
	if len(order) > 0 {
		sql += " ORDER BY " + strings.Join(order, ", ")
	}
	if s.ForUpdate {
		sql += " FOR UPDATE"
	}
	if s.Count {
		sql = "SELECT count(*) FROM (" + sql + ") AS counted"
	}
	return sql
}

// Columns lists the table's columns, less the padding.
func Columns(table *ast.CreateTable) string { return (&writer{table: table}).names(nil) }

func (w *writer) orAll(names []string) []string {
	if names == nil {
		return ast.ColumnNames(w.table.Columns)
	}
	return names
}

func (w *writer) names(names []string) string {
	var list []string
	for _, name := range w.orAll(names) {
		list = append(list, w.expr(ast.Col(name)))
	}
	return strings.Join(list, ", ")
}

// row pairs the values of one row with their columns.
func (w *writer) row(s *ast.Insert, values []ast.Expr) map[string]ast.Expr {
	names, row := w.orAll(s.Columns), map[string]ast.Expr{}
	for i, name := range names {
		if _, twice := row[w.column(name).Name]; twice {
			w.fail(refuse(trace.ColumnTwice, "column %s is named twice", name))
		}
		row[name] = nil
		if i < len(values) {
			row[name] = values[i]
		}
	}
	if len(values) != len(names) && (len(values) > 0 || s.Columns != nil) {
		w.fail(refuse(trace.ColumnCount, "%d values for %d columns", len(values), len(names)))
	}
	return row
}

// assignments writes a SET list in which each value sees the assignments before it.
func (w *writer) assignments(set []ast.Assignment) string {
	w.assigned = map[string]string{}
	defer func() { w.assigned = nil }()
	var order []string
	for _, a := range set {
		c, wrap := w.column(a.Column), "%s"
		if len(ast.Columns(a.Value)) == 0 && !c.Type.Kind.IsString() {
			// The planner would refuse a constant that is out of range even if no row matches.
			wrap = "(SELECT %s)"
		}
		w.assigned[c.Name] = w.convert(c, a.Value, wrap)
		if !slices.Contains(order, c.Name) {
			order = append(order, c.Name)
		}
	}
	for i, name := range order {
		order[i] = Ident(name) + " = " + w.assigned[name]
	}
	return strings.Join(order, ", ")
}

func (w *writer) where(e ast.Expr) string {
	if e == nil {
		return ""
	}
	return " WHERE " + w.expr(e)
}
