package selfcheck

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func tableView(view *trace.View, name string) *trace.TableView {
	for i := range view.Tables {
		if view.Tables[i].Name == name {
			return &view.Tables[i]
		}
	}
	return nil
}

// successor returns what became of a table in a later catalog. A rename keeps its id, and a truncate or a repartition its name.
func successor(t *trace.Table, later *trace.Catalog) *trace.Table {
	for i := range later.Tables {
		if later.Tables[i].ID == t.ID {
			return &later.Tables[i]
		}
	}
	return later.Table(t.Name)
}

// changed reports whether two catalogs differ, in the tables that a job names. A new id shows that rows
// were removed or moved, which counts only if that is the job's first change: its later ones just tidy up.
func changed(job words.List, before, after *trace.Catalog, first bool) bool {
	for _, t := range slices.Concat(before.Tables, after.Tables) {
		if !job.Mentions(t.Name) {
			continue
		}
		a, b := before.Table(t.Name), after.Table(t.Name)
		if a == nil || b == nil {
			return true
		}
		// A constraint that is being switched on leaves the catalog until that is done.
		if !job.Has("drop") && len(b.Checks) < len(a.Checks) {
			continue
		}
		if !reflect.DeepEqual(visible(*a, first), visible(*b, first)) {
			return true
		}
	}
	return false
}

func visible(t trace.Table, ids bool) trace.Table {
	if t.Unfinished = nil; ids {
		return t
	}
	t.ID, t.Indexes, t.Partitions = 0, slices.Clone(t.Indexes), slices.Clone(t.Partitions)
	for i := range t.Indexes {
		t.Indexes[i].ID = 0
	}
	slices.SortFunc(t.Indexes, func(a, b trace.Index) int { return strings.Compare(a.Name, b.Name) })
	for i := range t.Partitions {
		t.Partitions[i].ID = 0
	}
	return t
}

// project returns some columns of rows. It returns false if a row has another width than its table.
func project(rows []trace.Row, width int, columns []int) ([]trace.Row, bool) {
	projected := make([]trace.Row, len(rows))
	for i, row := range rows {
		if len(row) != width {
			return nil, false
		}
		projected[i] = make(trace.Row, len(columns))
		for n, c := range columns {
			projected[i][n] = row[c]
		}
	}
	return projected, true
}

// columnsWhere returns the places of the columns that pass a test.
func columnsWhere(t *trace.Table, keep func(trace.Column) bool) (places []int) {
	for i, c := range t.Columns {
		if keep(c) {
			places = append(places, i)
		}
	}
	return places
}

func sameRows(a, b []trace.Row) bool {
	return len(a) == len(b) && slices.Equal(trace.SortedRows(a), trace.SortedRows(b))
}

// counters matches the parts of a definition that writes move, and the comma that ends all lines but the last.
var counters = regexp.MustCompile(` AUTO_INCREMENT=\d+| /\*T!\[auto_rand_base\] AUTO_RANDOM_BASE=\d+ \*/|,$`)

// definition returns the lines of SHOW CREATE TABLE as rows. The order of indexes and constraints means nothing, so
// they compare as a set, with one more line for the order of the columns.
func definition(t *trace.Table, seen *trace.TableView) (lines []trace.Row) {
	if seen.Create == "" {
		return nil
	}
	for line := range strings.Lines(seen.Create) {
		lines = append(lines, trace.Row{{Text: counters.ReplaceAllString(strings.TrimSpace(line), "")}})
	}
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return append(lines, trace.Row{{Text: "columns: " + strings.Join(names, ", ")}})
}

// expires reports whether the server may delete a table's rows by itself.
func expires(seen *trace.TableView) bool { return strings.Contains(seen.Create, "TTL_ENABLE='ON'") }

func hasVirtualColumn(t *trace.Table) bool {
	return slices.ContainsFunc(t.Columns, func(c trace.Column) bool { return c.Generated != "" && !c.Stored })
}

// isClocked reports whether the server fills a column from the clock, or at random.
func isClocked(c trace.Column) bool { return c.OnUpdate || words.Split(c.Default).Volatile() }

// addDependants adds to a set of names the generated columns of t that are computed from them.
func addDependants(names map[string]bool, t *trace.Table) {
	for _, c := range t.Columns {
		if mentionsAny(words.Split(c.Generated), names) {
			names[c.Name] = true
		}
	}
}

func mentionsAny(l words.List, names map[string]bool) bool {
	return slices.ContainsFunc(l, func(w words.Word) bool { return w.MayBeName() && names[w.Text] })
}

// clockedColumns returns the names of the columns, of any table, that may hold values from the clock or from chance.
func (t *timeline) clockedColumns() map[string]bool {
	names := map[string]bool{}
	eachTable := func(visit func(*trace.Table)) {
		for _, catalog := range t.catalogs {
			for i := range catalog.Tables {
				visit(&catalog.Tables[i])
			}
		}
	}
	eachTable(func(table *trace.Table) {
		for _, c := range table.Columns {
			if isClocked(c) {
				names[c.Name] = true
			}
		}
	})
	t.anywhere(func(l words.List) bool {
		for i := range l {
			if l[i].Is("change", "rename") && mentionsAny(l[i:min(i+3, len(l))], names) {
				for _, w := range l[i:min(i+5, len(l))] {
					names[w.Text] = names[w.Text] || t.everHadColumn(w.Text)
				}
			}
		}
		return false
	})
	eachTable(func(table *trace.Table) { addDependants(names, table) })
	return names
}

func (t *timeline) everHadColumn(name string) bool {
	return t.everHad(func(table *trace.Table) bool {
		return slices.ContainsFunc(table.Columns, func(c trace.Column) bool { return c.Name == name })
	})
}

// everHad reports whether a table of some catalog passes a test.
func (t *timeline) everHad(test func(*trace.Table) bool) bool {
	return slices.ContainsFunc(t.catalogs, func(c *trace.Catalog) bool {
		for i := range c.Tables {
			if test(&c.Tables[i]) {
				return true
			}
		}
		return false
	})
}
