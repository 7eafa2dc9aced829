package probe

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// maxKeys bounds a batch of lookups, which is spread over a larger table.
const maxKeys = 32

// scan is a table's rows, with the handle and every indexed expression beside the columns.
type scan struct {
	table *meta.Table
	// Each term is an SQL expression.
	terms, visible, handle []string
	rows                   []trace.Row
}

// read selects terms from the rows that match where, or from all.
type read struct {
	terms []string
	where string
	kind  trace.ProbeKind
}

// part is one part of an index's key.
type part struct {
	term   string
	kind   ast.TypeKind
	stored bool // a column, and not an expression
	array  bool // term is a JSON array, and the key is each of its members
}

func name(n meta.Name) string { return conn.Name(n.Lower) }

func newScan(t *meta.Table) *scan {
	s := &scan{table: t, handle: []string{"_tidb_rowid"}}
	for _, c := range t.Visible() {
		s.visible = append(s.visible, name(c.Name))
	}
	s.terms = slices.Clone(s.visible)
	for _, x := range t.Keys() {
		var terms []string
		for _, p := range s.parts(x) {
			terms = append(terms, p.term)
		}
		if t.Clustered(x) {
			s.handle = terms
		}
		s.terms = union(s.terms, terms)
	}
	s.terms = union(s.terms, s.handle)
	return s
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
			parts = append(parts, part{term: name(c.Name), kind: c.Field.Type().Kind, stored: true})
		case c.Field.Array:
			cast, as := strings.Index(c.Generated, "("), strings.LastIndex(c.Generated, " as ")
			if cast < 0 || as < cast {
				return nil
			}
			parts = append(parts, part{term: c.Generated[cast+1 : as], kind: c.Field.Type().Kind, array: true})
		default:
			parts = append(parts, part{term: "(" + c.Generated + ")", kind: c.Field.Type().Kind})
		}
	}
	return parts
}

func (s *scan) query(terms []string) string {
	return "SELECT " + strings.Join(terms, ", ") + " FROM " + name(s.table.Name) + " USE INDEX ()"
}

func (s *scan) through(x meta.Index, q read) string {
	table, index := name(s.table.Name), name(x.Name)
	hint, force := "", " FORCE INDEX ("+index+")"
	if x.MultiValued {
		hint, force = "/*+ USE_INDEX_MERGE("+table+", "+index+") */ ", ""
	}
	query := "SELECT " + hint + strings.Join(q.terms, ", ") + " FROM " + table + force
	if q.where != "" {
		query += " WHERE " + q.where
	}
	return query
}

func (s *scan) project(terms []string) trace.Result {
	var result trace.Result
	for _, row := range s.rows {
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
	var covered []string
	for _, p := range parts {
		if p.stored {
			covered = append(covered, p.term)
		}
	}
	covered = union(covered, s.handle)
	var reads []read
	// A multi-valued index has no entry for an empty array, and cannot be read in full.
	if !s.table.Clustered(x) && !x.MultiValued {
		reads = append(reads, read{terms: covered})
	}
	keys, point := s.keys(parts)
	if len(keys) > 1 || len(keys) == 1 && point == "" {
		reads = append(reads, read{covered, strings.Join(keys, " OR "), trace.Lookup})
	}
	if point != "" {
		reads = append(reads, read{s.visible, point, trace.Lookup})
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

func (q read) under(condition string) read {
	if q.where != "" {
		condition = "(" + condition + ") AND (" + q.where + ")"
	}
	q.where = condition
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
		conditions, whole := []string{""}, true
		for _, p := range parts {
			cell := row[slices.Index(s.terms, p.term)]
			whole = whole && !cell.Null
			var longer []string
			for _, test := range p.tests(cell) {
				for _, c := range conditions {
					longer = append(longer, strings.TrimPrefix(c+" AND "+test, " AND "))
				}
			}
			conditions = longer
		}
		for _, c := range conditions {
			if !seen[c] {
				seen[c], keys = true, append(keys, c)
			}
			if whole {
				point = c
			}
		}
	}
	if all := keys; len(all) > maxKeys {
		keys = make([]string, maxKeys)
		for i := range keys {
			keys[i] = all[i*(len(all)-1)/(maxKeys-1)]
		}
	}
	return keys, point
}

// tests returns the conditions under which the index should find a row with this value.
// It has none for a type whose text may not give the value back.
func (p part) tests(cell trace.Cell) []string {
	switch {
	case p.array:
		var members []json.RawMessage
		if json.Unmarshal([]byte(cell.Text), &members) != nil {
			return nil
		}
		var tests []string
		for _, member := range members {
			var text string
			if member[0] == '"' && json.Unmarshal(member, &text) == nil {
				tests = append(tests, ast.Quote(text)+" MEMBER OF ("+p.term+")")
			} else if p.kind.IsInteger() && strings.Trim(string(member), "-0123456789") == "" {
				tests = append(tests, string(member)+" MEMBER OF ("+p.term+")")
			}
		}
		return tests
	case cell.Null:
		return []string{p.term + " IS NULL"}
	case p.kind.IsNumber():
		return []string{p.term + " = " + cell.Text}
	case p.kind.IsString() || p.kind.Family() == ast.Times:
		return []string{p.term + " = " + ast.Quote(cell.Text)}
	}
	return nil
}
