package probe

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// maxKeys bounds a batch of lookups, which is spread over a larger table.
const maxKeys = 32

const noIndex = " USE INDEX ()"

// scan is a table's rows, with the handle and every indexed expression beside the columns.
type scan struct {
	table *meta.Table
	// Each term is an SQL expression.
	terms, visible, handle []string
	rows                   []trace.Row
	// tested is what conditions may test, and hints is what a query then needs.
	tested []part
	hints  []string
}

// read selects terms from the rows that match where, or from all.
type read struct {
	terms        []string
	where, order string
	kind         trace.ProbeKind
	// matches are the scan's rows that meet where, if that is sure with no query. Otherwise it is nil.
	matches []trace.Row
}

func name(n meta.Name) string { return conn.Name(n.Lower) }

func newScan(t *meta.Table) *scan {
	s := &scan{table: t, handle: []string{"_tidb_rowid"}}
	for _, c := range t.Visible() {
		s.visible = append(s.visible, name(c.Name))
	}
	s.terms = slices.Clone(s.visible)
	s.tested = s.partitionParts()
	for _, x := range t.Keys() {
		var terms []string
		for _, p := range s.parts(x) {
			terms = append(terms, p.term)
		}
		if t.Clustered(x) {
			s.handle = terms
		}
		s.terms = union(s.terms, terms)
		s.tested = slices.Concat(s.tested, s.parts(x), s.conditionParts(x.Where))
	}
	s.terms = union(s.terms, s.handle)
	for _, p := range s.tested {
		s.terms = union(s.terms, []string{p.source()})
	}
	return s
}

// hold keeps the rows that the scan gave.
func (s *scan) hold(rows []trace.Row) {
	if s.rows = rows; s.table.Partitioning != nil {
		s.sortByHandle()
	}
	for _, p := range s.tested {
		if slices.ContainsFunc(rows, func(row trace.Row) bool { return p.irregularDate(s.cell(row, p)) }) {
			s.hints = []string{anyDate}
		}
	}
}

// sortByHandle undoes the order in which partitions happened to answer, so that each run looks up the same keys.
func (s *scan) sortByHandle() {
	order := func(a, b trace.Cell) int {
		return cmp.Or(cmp.Compare(len(a.Text), len(b.Text)), strings.Compare(strings.ToLower(a.Text), strings.ToLower(b.Text)))
	}
	slices.SortFunc(s.rows, func(a, b trace.Row) int {
		for _, term := range s.handle {
			i := slices.Index(s.terms, term)
			if c := order(a[i], b[i]); c != 0 {
				return c
			}
		}
		return strings.Compare(a.String(), b.String()) // rows of two partitions can share a row id
	})
}

func union(list, more []string) []string {
	for _, term := range more {
		if !slices.Contains(list, term) {
			list = append(list, term)
		}
	}
	return list
}

// parts returns the key of x, or nil if a query cannot name all of it.
func (s *scan) parts(x meta.Index) []part {
	var parts []part
	for _, p := range x.Parts {
		c := s.table.Column(p.Name.Lower)
		switch {
		case c == nil || c.State != meta.Public:
			return nil
		case !c.Hidden:
			parts = append(parts, columnPart(*c))
		case c.Field.Array:
			cast, as := strings.Index(c.Generated, "("), strings.LastIndex(c.Generated, " as ")
			if cast < 0 || as < cast {
				return nil
			}
			parts = append(parts, part{term: c.Generated[cast+1 : as], field: c.Field, array: true})
		default:
			parts = append(parts, part{term: "(" + c.Generated + ")", field: c.Field})
		}
	}
	return parts
}

func columnPart(c meta.Column) part { return part{term: name(c.Name), field: c.Field, stored: true} }

// cell returns what a row of the scan holds for p's source.
func (s *scan) cell(row trace.Row, p part) trace.Cell { return row[slices.Index(s.terms, p.source())] }

func (s *scan) query(terms []string) string {
	return s.selecting(terms, s.hints) + noIndex
}

func (s *scan) selecting(terms, hints []string) string {
	comment := ""
	if hints != nil {
		comment = "/*+ " + strings.Join(hints, " ") + " */ "
	}
	return "SELECT " + comment + strings.Join(terms, ", ") + " FROM " + name(s.table.Name)
}

// through reads by way of x, or as the planner likes if x is nil.
func (s *scan) through(x *meta.Index, q read) string {
	var hints []string
	if q.where != "" { // a full read is compared with the scan, which had none
		hints = slices.Clone(s.hints)
	}
	force := ""
	if x != nil && x.MultiValued {
		hints = append(hints, "USE_INDEX_MERGE("+name(s.table.Name)+", "+name(x.Name)+")")
	} else if x != nil {
		force = " FORCE INDEX (" + name(x.Name) + ")"
	}
	query := s.selecting(q.terms, hints) + force
	if q.where != "" {
		query += " WHERE " + q.where
	}
	if q.order != "" {
		query += " ORDER BY " + q.order
	}
	return query
}

func (s *scan) project(rows []trace.Row, terms []string) trace.Result {
	var result trace.Result
	for _, row := range rows {
		cells := make(trace.Row, len(terms))
		for i, term := range terms {
			cells[i] = row[slices.Index(s.terms, term)]
		}
		result.Rows = append(result.Rows, cells)
	}
	return result
}

// reads returns a full read, a batch of lookups and a point lookup, as far as x allows them.
func (s *scan) reads(x meta.Index) []read {
	parts := s.parts(x)
	if parts == nil {
		return nil
	}
	covered := s.covered(parts)
	var reads []read
	// A multi-valued index has no entry for an empty array, and cannot be read in full.
	if !s.table.Clustered(x) && !x.MultiValued {
		reads = append(reads, read{terms: covered})
	}
	keys, point := s.keys(parts)
	if len(keys) > 1 || len(keys) == 1 && point == "" {
		reads = append(reads, s.lookup(parts, covered, keys...))
	}
	if point != "" {
		reads = append(reads, s.lookup(parts, s.visible, point))
	}
	if x.Where == "" {
		return reads
	}
	// A planner may use a partial index only under its condition. The reads without it show whether it keeps to that.
	for _, q := range slices.Clone(reads) {
		reads = append(reads, q.under(x.Where))
	}
	return reads
}

// lookup seeks some of the keys that the table holds.
func (s *scan) lookup(parts []part, terms []string, keys ...string) read {
	matches := slices.DeleteFunc(slices.Clone(s.rows), func(row trace.Row) bool {
		conditions, _ := s.conditions(parts, row)
		return !slices.ContainsFunc(conditions, func(c string) bool { return slices.Contains(keys, c) })
	})
	// Only the server knows which other rows have a key that is spelt differently, and yet equal.
	if len(matches) < len(s.rows) && slices.ContainsFunc(parts, part.hasSpellings) {
		matches = nil
	}
	return read{terms: terms, where: strings.Join(keys, " OR "), kind: trace.Lookup, matches: matches}
}

// hasSpellings reports whether two values of p may be equal and still read differently, as 'a' and 'A' or 0 and -0.
func (p part) hasSpellings() bool { return !p.stored || !p.field.Integer() }

// covered returns the terms that an index with this key holds itself.
func (s *scan) covered(parts []part) (terms []string) {
	for _, p := range parts {
		if p.stored {
			terms = append(terms, p.term)
		}
	}
	return union(terms, s.handle)
}

func (q read) under(condition string) read {
	if q.where != "" {
		condition = "(" + condition + ") AND (" + q.where + ")"
	}
	q.where, q.matches = condition, nil
	return q
}

// filter reads from the table itself. The sum hides the condition from the planner, which would seek by the handle and prune partitions.
func (s *scan) filter(terms []string, where string) string {
	return s.query(terms) + " WHERE (" + where + ") + 0"
}

// keys returns a condition for each key that the table holds, and the last that has no NULL.
func (s *scan) keys(parts []part) (keys []string, point string) {
	seen := map[string]bool{}
	for _, row := range s.rows {
		conditions, whole := s.conditions(parts, row)
		for _, c := range conditions {
			if !seen[c] {
				seen[c], keys = true, append(keys, c)
			}
			if whole {
				point = c
			}
		}
	}
	return spread(keys, maxKeys), point
}

// conditions returns one for each key that a row has, and whether those are free of NULL.
func (s *scan) conditions(parts []part, row trace.Row) (conditions []string, whole bool) {
	conditions, whole = []string{""}, true
	for _, p := range parts {
		cell := s.cell(row, p)
		whole = whole && !cell.Null
		var longer []string
		for _, test := range p.tests(cell) {
			for _, c := range conditions {
				longer = append(longer, strings.TrimPrefix(c+" AND "+test, " AND "))
			}
		}
		conditions = longer
	}
	return conditions, whole
}

// spread picks at most n of all, from the first to the last.
func spread(all []string, n int) []string {
	if len(all) <= n {
		return all
	}
	some := make([]string, n)
	for i := range some {
		some[i] = all[i*(len(all)-1)/(n-1)]
	}
	return some
}
