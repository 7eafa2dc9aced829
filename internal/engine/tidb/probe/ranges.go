package probe

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// question is a read through an index, or as the planner likes if index is nil.
type question struct {
	read
	index *meta.Index
}

// askRanges puts a few questions that the table's values and its indexes' conditions suggest. Each costs
// one query: one more scan answers all of them, and the answer must be right whichever plan is taken.
func askRanges(ctx context.Context, q Querier, s *scan) ([]trace.Probe, error) {
	questions := s.questions()
	if questions == nil {
		return nil, nil
	}
	terms := slices.Clone(s.terms)
	for _, asked := range questions {
		terms = union(terms, []string{truthOf(asked.where)})
	}
	answers, err := q.Query(ctx, s.query(terms))
	if err != nil || answers.Err != nil {
		return nil, err
	}
	var probes []trace.Probe
	for _, asked := range questions {
		p := trace.Probe{Kind: asked.kind, Query: s.through(asked.index, asked.read), Reference: s.filter(asked.terms, asked.where)}
		if asked.index != nil {
			p.Index = asked.index.Name.Lower
		}
		truth := slices.Index(terms, truthOf(asked.where))
		p.ViaTable = s.project(slices.DeleteFunc(slices.Clone(answers.Rows), func(row trace.Row) bool { return row[truth].Text != "1" }), asked.terms)
		if p.ViaIndex, err = q.Query(ctx, p.Query); err != nil {
			return nil, err
		}
		// A query that the server will not plan has read nothing.
		if p.ViaIndex.Err != nil && !p.ViaIndex.Err.Environmental() {
			if plan, err := explain(ctx, q, p.Query); err != nil {
				return nil, err
			} else if plan.Err != nil {
				continue
			}
		}
		probes = append(probes, p)
	}
	return probes, nil
}

func truthOf(where string) string { return "(" + where + ") IS TRUE" }

func (s *scan) questions() (questions []question) {
	var planned []part // the first key, which the planner is left to seek by
	for n, x := range s.table.Keys() {
		parts := s.parts(x)
		if parts == nil || x.MultiValued {
			continue
		}
		if s.table.Clustered(x) || planned == nil && x.Where == "" {
			planned = parts
		}
		if s.table.Clustered(x) {
			continue
		}
		for _, r := range s.ranges(x, parts, len(s.rows)+n) {
			questions = append(questions, question{r, &x})
		}
	}
	var wheres []string
	if deciding := s.partitionParts(); deciding != nil {
		// Only equalities prune a hash, and a few of them leave some partition out.
		keys, _ := s.keys(deciding)
		wheres = append(wheres, strings.Join(spread(keys, 3), " OR "))
		planned = deciding
	}
	if halves := s.halves(planned, len(s.rows)); halves != nil {
		wheres = append(wheres, halves[len(s.rows)%2])
	}
	for _, where := range wheres {
		if where != "" {
			questions = append(questions, question{read: read{terms: s.visible, where: where, kind: trace.PlannedRead}})
		}
	}
	return questions
}

// ranges returns the reads of one index. One fetches whole rows in the key's order, and one may stay within the index.
func (s *scan) ranges(x meta.Index, parts []part, turn int) (reads []read) {
	var key []string
	for _, p := range parts {
		key = append(key, p.term+[...]string{"", " DESC"}[turn%2])
	}
	order := strings.Join(key, ", ")
	if halves := s.halves(parts, turn); halves != nil {
		reads = []read{
			{terms: s.visible, where: halves[0], order: order, kind: trace.RangeRead},
			{terms: s.covered(parts), where: halves[1], kind: trace.RangeRead},
		}
	}
	if x.Where == "" {
		return reads
	}
	if reads != nil {
		reads = []read{reads[turn%2].under(x.Where)}
	}
	// Without an order to keep, a planner has no reason to take an index whose key is not tested.
	for _, where := range s.around(x.Where, turn) {
		reads = append(reads, read{terms: s.visible, where: where, order: order, kind: trace.RangeRead})
	}
	return reads
}

// halves returns two conditions that split the table at the key of a row near its middle, or nil.
// The turn picks their form, so that forms vary as the table grows, and one table always gets the same.
func (s *scan) halves(parts []part, turn int) []string {
	for i := 0; parts != nil && i < len(s.rows); i++ {
		row, first := s.rows[(i+len(s.rows)/2)%len(s.rows)], parts[0]
		k, v := first.term, first.constant(s.cell(row, first))
		if v == "" {
			continue
		}
		halves := [...][]string{
			{k + " >= " + v, k + " < " + v + " OR " + k + " IS NULL"},
			{k + " <= " + v, k + " > " + v},
			{k + " <> " + v, k + " IS NOT NULL"},
		}[turn%3]
		if len(parts) > 1 {
			if w := parts[1].constant(s.cell(row, parts[1])); w != "" {
				halves[0] = k + " = " + v + " AND " + parts[1].term + [...]string{" >= ", " <= "}[turn%2] + w + " OR " + k + " > " + v
			}
		}
		return halves
	}
	return nil
}

// around returns conditions that are wider than that of a partial index, narrower, or disjoint from it.
func (s *scan) around(condition string, turn int) []string {
	tested := s.conditionParts(condition)
	if tested == nil {
		return nil
	}
	p := tested[turn%len(tested)]
	wheres := []string{[...]string{"NOT (" + condition + ")", p.term + " IS NULL", p.term + " IS NOT NULL"}[turn%3]}
	var cells []trace.Cell
	for _, row := range s.rows {
		if cell := s.cell(row, p); p.constant(cell) != "" {
			cells = append(cells, cell)
		}
	}
	if cells != nil {
		wheres = append(wheres, p.term+" >= "+p.constant(slices.MinFunc(cells, roughOrder)), p.term+" <= "+p.constant(slices.MaxFunc(cells, roughOrder)))
	}
	// The condition's own bound, taken in where the condition leaves it out, and the reverse.
	list := words.Split(condition)
	others := map[string]string{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "=": ">=", "!=": "<=", "<>": "<="}
	if i := slices.IndexFunc(list, func(w words.Word) bool { return w.Kind == sqlparse.Symbol && others[w.Text] != "" }); i >= 0 {
		wheres = append(wheres, condition[:list[i].Start]+others[list[i].Text]+condition[list[i].End:])
	}
	return wheres
}

// roughOrder knows no collations. Any value makes a fair question, and an extreme one makes a better one.
func roughOrder(a, b trace.Cell) int {
	x, _ := strconv.ParseFloat(a.Text, 64)
	y, _ := strconv.ParseFloat(b.Text, 64)
	return cmp.Or(cmp.Compare(x, y), strings.Compare(a.Text, b.Text))
}

func (s *scan) conditionParts(condition string) (parts []part) {
	list := words.Split(condition)
	for _, c := range s.table.Visible() {
		if list.Mentions(c.Name.Lower) {
			parts = append(parts, columnPart(c))
		}
	}
	return parts
}

// partitionParts returns the columns that decide a row's partition.
func (s *scan) partitionParts() (parts []part) {
	if s.table.Partitioning == nil {
		return nil
	}
	by := meta.Schema{*s.table}.Catalog().Tables[0].Partitioning
	for _, c := range s.table.Visible() {
		if by != nil && slices.Contains(by.Columns, c.Name.Lower) {
			parts = append(parts, columnPart(c))
		}
	}
	return parts
}
