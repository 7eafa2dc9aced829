package outline

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// beyondOneRow holds what makes a read or a write more than one of the subset with other expressions.
var beyondOneRow = [...]struct{ phrase, name string }{
	{"select", "a second SELECT"}, {"table", "TABLE"}, {"join", "a join"}, {"limit", "LIMIT"}, {"group by", "GROUP BY"}, {"having", "HAVING"},
	{"union", "UNION"}, {"distinct", "DISTINCT"}, {"fetch", "FETCH"}, {"window", "WINDOW"}, {"partition (", "a list of partitions"}, {"into outfile", "INTO OUTFILE"},
	{"lock in", "LOCK IN SHARE MODE"}, {":=", "an assignment to a variable"}, {"sleep (", "SLEEP"}, {"returning", "RETURNING"},
}

// rows reads a read or a write. The grammar sees a column's name in place of each expression.
func (r *reader) rows(l words.List) ast.Statement {
	for _, other := range beyondOneRow {
		if l[1:].Has(other.phrase) {
			r.failed = true
			r.note("%s is outside the subset", other.name)
		}
	}
	if r.failed {
		return nil
	}
	exprs := map[string]ast.Expr{}
	var text strings.Builder
	done := 0
	standIn := func(l words.List, read func(words.List) ast.Expr) {
		if len(l) == 0 || len(l) == 1 && (l[0].Kind == sqlparse.Text || l[0].Kind == sqlparse.Number) {
			return
		}
		name := "expression " + strconv.Itoa(len(exprs))
		text.WriteString(r.text[done:l[0].Start] + " " + ast.Ident(name) + " ")
		exprs[name], done = read(l), l[len(l)-1].End
	}
	assignments := func(l words.List) {
		for _, a := range l.Items() {
			standIn(a.Skip(2), r.expr)
		}
	}
	inRows := l.Starts("insert", "replace")
	for _, clause := range l.Cut(func(at int) bool {
		if l[at].Is("values", "value") {
			return inRows && !slices.ContainsFunc(l[:at], func(w words.Word) bool { return w.Is("values", "value", "set") })
		}
		return l[at:].Starts("set", "where", "on duplicate", "order by", "for")
	}) {
		switch {
		case clause.Starts("values", "value"):
			for _, row := range clause[1:].Items() {
				_, values, _ := row.Around()
				for _, value := range values.Items() {
					standIn(value, r.expr)
				}
			}
		case clause.Starts("set"):
			assignments(clause[1:])
		case clause.Starts("on duplicate"):
			assignments(clause.Skip(len(strings.Fields("on duplicate key update"))))
		case clause.Starts("where"):
			standIn(clause[1:], r.condition)
		case clause.Starts("order by") && isColumnOrder(clause[2:]): // the model allows every order
			text.WriteString(r.text[done:clause[0].Start])
			done = clause[len(clause)-1].End
			for _, key := range clause[2:].Items() {
				r.OrderedBy = append(r.OrderedBy, key[0].Text)
			}
		}
	}
	s := sqlparse.Statement(text.String() + r.text[done:])
	if !ast.IsDML(s) {
		return nil
	}
	return ast.MapDML(s, func(leaf ast.Expr) ast.Expr {
		if c, ok := leaf.(ast.ColumnRef); ok && exprs[c.Name] != nil {
			return exprs[c.Name]
		}
		return leaf
	})
}

// isColumnOrder reports whether an ORDER BY has only columns, each ascending or descending.
func isColumnOrder(l words.List) bool {
	return !slices.ContainsFunc(l.Items(), func(key words.List) bool {
		return len(key) == 0 || len(key) > 2 || !key[0].MayBeName() || len(key) == 2 && !key[1].Is("asc", "desc")
	})
}
