package outline

import (
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// known returns a value of the subset, which may be DEFAULT or read VALUES(column), or else nil.
func (r *reader) known(l words.List) ast.Expr {
	if s, ok := sqlparse.Statement("INSERT t VALUES (0) ON DUPLICATE KEY UPDATE c = " + r.source(l)).(*ast.Insert); ok && len(s.OnDuplicate) == 1 {
		return s.OnDuplicate[0].Value
	}
	return nil
}

// expr returns an expression, which is opaque as a whole if any of it is outside the subset.
func (r *reader) expr(l words.List) ast.Expr {
	if e := r.known(l); e != nil {
		return e
	}
	r.note("the expression %s is outside the subset", r.excerpt(l))
	return r.opaque(l)
}

func (r *reader) opaque(l words.List) ast.OpaqueExpr {
	name, inside, after := l.Around()
	clock := len(name) == 1 && len(inside) <= 1 && len(after) == 0 && name[0].Is("current_timestamp", "now", "localtime", "localtimestamp", "current_date")
	if l.Starts("-") {
		name = l[1:]
	}
	// 1e3 and 0xff are scanned as symbols, and x'ff' and _binary 'a' as a word and a string.
	constant := inside == nil && (len(name) == 1 && name[0].Kind == sqlparse.Symbol && unicode.IsDigit(rune(name[0].Text[0])) ||
		len(name) == 2 && name[1].Kind == sqlparse.Text && name[0].Is("x", "b", "_binary", "date", "time", "timestamp"))
	return ast.OpaqueExpr{Text: r.source(l), NotNull: clock || constant}
}

// condition is expr, but it keeps each side of an AND that is in the subset.
func (r *reader) condition(l words.List) ast.Expr {
	if e := r.known(l); e != nil {
		return e
	}
	// Each of these binds less tightly than AND, or may have an AND of its own.
	if l.Has("or", "xor", "|", "between", "case") {
		return r.expr(l)
	}
	terms := l.Between("and")
	e := r.expr(terms[0])
	for _, term := range terms[1:] {
		e = ast.Binary{Op: ast.And, Left: e, Right: r.expr(term)}
	}
	return e
}
