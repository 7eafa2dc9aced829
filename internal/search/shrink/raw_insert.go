package shrink

import (
	"slices"
)

// insertion is an INSERT or a REPLACE. The list of an INSERT … SELECT counts as its one row.
type insertion struct {
	head, tail phrase
	table      string
	// columns is nil if it names none.
	columns []phrase
	source  token // VALUES or SELECT
	rows    [][]phrase
}

func readInsertion(p phrase) (in insertion, ok bool) {
	at := p.find("values", "value", "select", "set")
	if !p.starts("insert", "replace") || at == len(p) || p[at].Is("set") {
		return in, false
	}
	end := at + 1 + p[at+1:].clauseLength()
	in = insertion{head: p[:at], source: p[at], tail: p[end:], table: p[p[:at].find("(", "partition")-1].Text}
	if p[at-1].Is("(") && !p[at-2].Is("partition") {
		in.head, in.columns = p[:at-1], p[at-1].inner.items()
	}
	if in.source.Is("select") {
		in.rows = [][]phrase{p[at+1 : end].items()}
		return in, true
	}
	for _, row := range p[at+1 : end].items() {
		if len(row) != 1 || !row.starts("(") {
			return in, false
		}
		in.rows = append(in.rows, row[0].inner.items())
	}
	return in, in.rows != nil
}

func (in insertion) phrase() phrase {
	var columns phrase
	if in.columns != nil {
		columns = bracketed(in.columns)
	}
	rows := joined(mapped(in.rows, bracketed), ",")
	if in.source.Is("select") {
		rows = joined(in.rows[0], ",")
	}
	return slices.Concat(in.head, columns, phrase{in.source}, rows, in.tail)
}

// place returns where each row has its value for a column, or -1.
func (in insertion) place(column string, tables []declaredTable) int {
	if slices.ContainsFunc(in.rows, func(row []phrase) bool {
		return len(row) != len(in.rows[0]) || len(row) == 1 && row[0].starts("*") || in.columns != nil && len(row) != len(in.columns)
	}) {
		return -1
	}
	if in.columns != nil {
		return slices.IndexFunc(in.columns, func(name phrase) bool { return name.mentions(column) })
	}
	i := slices.IndexFunc(tables, func(t declaredTable) bool { return t.name == in.table && t.columns != nil })
	if i < 0 {
		// It was made LIKE another table, or has been renamed.
		i = slices.IndexFunc(tables, func(t declaredTable) bool { return len(t.columns) == len(in.rows[0]) })
	}
	if i < 0 {
		return -1
	}
	return slices.Index(tables[i].columns[:min(len(tables[i].columns), len(in.rows[0]))], column)
}

// mapValues rewrites the value at one place of each row.
func (in insertion) mapValues(place int, f func(phrase) phrase) insertion {
	in.rows = mapped(in.rows, func(row []phrase) []phrase {
		row = slices.Clone(row)
		row[place] = f(row[place])
		return row
	})
	return in
}

func fewerRawRows(p phrase) (out []phrase) {
	in, ok := readInsertion(p)
	if !ok {
		return nil
	}
	for _, in.rows = range fewerRows(in.rows) {
		out = append(out, in.phrase())
	}
	return out
}
