package probe

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// maxIndexes bounds the indexes through which one query is asked again.
const maxIndexes = 4

// clientQuery is a client's query less its hints, cut where each of its tables takes an index hint.
type clientQuery struct {
	// pieces has one item more than tables, which are places in the schema.
	pieces []string
	tables []int
}

// variant is one way to ask a query. The index, if it has one, is that of the table at this place in the schema.
type variant struct {
	text, index string
	table       int
}

// hinted returns the query with a hint for its n-th table, and another for the rest.
func (q clientQuery) hinted(n int, hint, rest string) string {
	text := q.pieces[0]
	for i, piece := range q.pieces[1:] {
		if i == n {
			text += hint + piece
		} else {
			text += rest + piece
		}
	}
	return text
}

func (q clientQuery) withoutIndexes() string { return q.hinted(-1, "", noIndex) }

// unpruned hides the conditions of a query's outermost WHERE clauses from the planner, so that it reads every partition.
func unpruned(query string) string {
	var b strings.Builder
	list, depth, copied, open := words.Split(query), 0, 0, false
	insert := func(at int, text string) {
		b.WriteString(query[copied:at] + text)
		copied, open = at, !open
	}
	for i, w := range list {
		switch {
		case w.Is("("):
			depth++
		case w.Is(")"):
			depth--
		case depth != 0:
		case !open && w.Is("where") && i+1 < len(list):
			insert(list[i+1].Start, "(")
		case open && w.Is("group", "having", "order", "union", "except", "intersect") && !list[i-1].Is("where"):
			insert(list[i-1].End, ") + 0")
		}
	}
	if open {
		insert(list[len(list)-1].End, ") + 0")
	}
	return b.String() + query[copied:]
}

// variants returns the query through each index that may serve it, as the planner likes, and as it was written.
func (q clientQuery) variants(written string, schema meta.Schema) (all []variant) {
	list := words.Split(written)
	for n, i := range q.tables {
		t := &schema[i]
		for _, x := range t.Keys() {
			if len(all) < maxIndexes && !t.Clustered(x) && (x.Where != "" || mentionsKey(list, t, x)) {
				all = append(all, variant{q.hinted(n, " FORCE INDEX ("+name(x.Name)+")", noIndex), x.Name.Lower, i})
			}
		}
	}
	all = append(all, variant{text: q.hinted(-1, "", ""), table: q.tables[0]})
	if !slices.ContainsFunc(all, func(v variant) bool {
		return slices.EqualFunc(words.Split(v.text), list, func(a, b words.Word) bool { return a.Text == b.Text })
	}) {
		all = append(all, variant{text: written, table: q.tables[0]})
	}
	return all
}

// mentionsKey reports whether a query names a column that the key of x reads.
func mentionsKey(query words.List, t *meta.Table, x meta.Index) bool {
	return slices.ContainsFunc(x.Parts, func(p meta.Part) bool {
		c := t.Column(p.Name.Lower)
		return query.Mentions(p.Name.Lower) || c != nil && slices.ContainsFunc(words.Split(c.Generated), func(w words.Word) bool {
			return t.Column(w.Text) != nil && query.Mentions(w.Text)
		})
	})
}

// withoutTail drops a query's closing LIMIT, under which the plan picks the rows, and its locking clause.
func withoutTail(text string) string {
	depth, list := 0, words.Split(text)
	for i, w := range list {
		switch {
		case w.Is("("):
			depth++
		case w.Is(")"):
			depth--
		case depth == 0 && list[i:].Starts("limit", "for update", "for share", "lock in"):
			return strings.TrimSpace(text[:w.Start])
		}
	}
	return text
}

// readQuery finds a query's tables. It finds none if the query reads anything else, such as a view.
func readQuery(text string, schema meta.Schema) (q clientQuery) {
	list := words.Split(text)
	piece, copied := "", 0
	skip := func(start, end int) { piece, copied = piece+text[copied:start], end }
	// inFrom says, for each open bracket, whether a comma there comes before a table.
	inFrom, wantsTable := []bool{false}, false
	for i := 0; i < len(list); i++ {
		switch w, top := list[i], len(inFrom)-1; {
		case w.Kind == sqlparse.Directive:
			end := list[i:].Index("* /")
			if w.Text != "/*+" || end < 0 {
				return clientQuery{}
			}
			i += end + 1
			skip(w.Start, list[i].End)
			piece += " "
		case w.Is("("):
			inFrom = append(inFrom, wantsTable)
		case w.Is(")") && top > 0:
			inFrom = inFrom[:top]
		case w.Is("select", "where", "group", "having", "order"):
			inFrom[top], wantsTable = false, false
		case w.Is("from", "join") || w.Is(",", "straight_join") && inFrom[top]:
			inFrom[top], wantsTable = true, true
		case wantsTable:
			table := slices.IndexFunc(schema, func(t meta.Table) bool { return w.MayBeName() && t.Name.Lower == w.Text })
			if table < 0 || list[i+1:].Starts(".") {
				return clientQuery{}
			}
			hints, end := indexHints(list, i+1)
			skip(list[hints-1].End, list[end-1].End)
			q.pieces, q.tables = append(q.pieces, piece), append(q.tables, table)
			piece, wantsTable, i = "", false, end-1
		}
	}
	q.pieces = append(q.pieces, piece+text[copied:])
	return q
}

// indexHints returns where the index hints of a table start and end, given the place after its name.
func indexHints(list words.List, at int) (start, end int) {
	past := func(from int) int {
		if n := list[from:].Index(")"); n >= 0 {
			return from + n + 1
		}
		return len(list)
	}
	if list[at:].Starts("partition (") {
		at = past(at)
	}
	if list[at:].Starts("as") {
		at++
	}
	if at < len(list) && list[at].MayBeName() && !list[at].Is("use", "force", "ignore", "where", "group", "having", "order", "union",
		"except", "intersect", "join", "inner", "cross", "left", "right", "natural", "straight_join", "on", "using") {
		at++
	}
	for end = at; list[end:].Starts("use", "force", "ignore"); {
		end = past(end)
	}
	return at, end
}

// dependsOnPlan reports whether a correct server might answer a query in two ways. In doubt, it does.
func dependsOnPlan(list words.List, schema meta.Schema, tables []int) bool {
	if list.Volatile() || list.Has("limit", "fetch", "for", "lock", "into", "over", "with", "table", "set_var", "?", ";") {
		return true
	}
	inHint := false
	for i, w := range list {
		inHint = w.Kind == sqlparse.Directive || inHint && !w.Is("/")
		if w.Kind == sqlparse.Variable || !inHint && w.MayBeName() && list[i+1:].Starts("(") && !steadyBeforeBracket(w) {
			return true
		}
	}
	merges := list.Has("distinct", "distinctrow", "group by", "except", "intersect", "min (", "max (", "sum (")
	for i, w := range list {
		merges = merges || w.Is("union") && !list[i+1:].Starts("all")
	}
	return merges && !exact(list, schema, tables)
}

// steadyBeforeBracket reports whether w is a keyword, or a function whose value its arguments alone decide.
func steadyBeforeBracket(w words.Word) bool {
	return w.Is("select", "from", "join", "on", "using", "where", "having", "by", "index", "key", "partition", "union", "all", "any", "distinct",
		"and", "or", "xor", "not", "in", "exists", "between", "like", "of", "when", "then", "else", "row", "char", "binary", "decimal", "datetime",
		"count", "min", "max", "sum", "cast", "if", "ifnull", "nullif", "isnull", "coalesce", "greatest", "least", "abs", "sign", "mod", "floor", "ceil", "round",
		"lower", "upper", "length", "char_length", "concat", "left", "right", "substr", "substring", "trim", "hex", "bin",
		"date", "time", "year", "month", "day", "hour", "minute", "second", "to_days", "datediff",
		"json_extract", "json_unquote", "json_length", "json_contains", "json_overlaps")
}

// exact reports whether a query works only on values that are equal just when they are spelt alike, and that add up
// in any order. Otherwise the plan picks which of 'a' and 'A ' stands for both, and how a sum is rounded.
func exact(list words.List, schema meta.Schema, tables []int) bool {
	star := list.Has("select *", "distinct *", "distinctrow *", "all *", ", *", ". *", "/ *")
	for _, i := range tables {
		for _, c := range schema[i].Visible() {
			class := classOf(c.Field)
			if (star || list.Mentions(c.Name.Lower)) && (class == texts || class == floats || class == noConstants) {
				return false
			}
			if list.Has("sum (") && list.Mentions(c.Name.Lower) && class != exactNumbers {
				return false
			}
		}
	}
	// These may make a text or a float out of exact columns.
	makesInexact := slices.ContainsFunc(list, func(w words.Word) bool { return w.Kind == sqlparse.Symbol && w.Text[0] >= '0' && w.Text[0] <= '9' })
	return !makesInexact && !list.Has("/", "cast", "collate", "concat", "case", "if", "ifnull", "coalesce")
}
