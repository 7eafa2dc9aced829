package repro

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// scan returns a query that reads a table through no index.
func scan(table, columns string) string {
	return "SELECT " + columns + " FROM " + ast.Ident(table) + " USE INDEX ()"
}

// tableAt returns a table's definition at the end of a step of the history, or nil.
func (t *timeline) tableAt(at int, name string) *trace.Table {
	if views := t.record.Steps[at].Views; len(views) > 0 {
		return views[0].Catalog.Table(name)
	}
	if t.ends[at] < len(t.steps) {
		return t.steps[t.ends[at]].Catalog.Table(name)
	}
	return t.catalog.Table(name)
}

// columnList names the columns at some places of a table, for a query. With none, the query counts rows.
func (t *timeline) columnList(at int, table string, places []int) string {
	def := t.tableAt(at, table)
	if def == nil || len(places) == len(def.Columns) {
		return "*"
	}
	var names []string
	for _, i := range places {
		if i < len(def.Columns) {
			names = append(names, ast.Ident(def.Columns[i].Name))
		}
	}
	if names == nil {
		return "1"
	}
	return strings.Join(names, ", ")
}

func width(rows []trace.Row) int {
	if len(rows) == 0 {
		return 0
	}
	return len(rows[0])
}

// knownColumns returns the places of the columns in which the model knows every value.
func knownColumns(rows []trace.Row) (places []int) {
	for i := range width(rows) {
		if !slices.ContainsFunc(rows, func(r trace.Row) bool { return r[i].Text == "?" }) {
			places = append(places, i)
		}
	}
	return places
}

// project returns what a query for a columnList gives.
func project(rows []trace.Row, places []int) []trace.Row {
	out := make([]trace.Row, len(rows))
	for i, row := range rows {
		for _, n := range places {
			out[i] = append(out[i], row[n])
		}
		if out[i] == nil {
			out[i] = trace.Row{{Text: "1"}}
		}
	}
	return out
}

// textRows returns one row for each text.
func textRows(texts ...string) (rows []trace.Row) {
	for _, text := range texts {
		rows = append(rows, trace.Row{{Text: text}})
	}
	return rows
}
