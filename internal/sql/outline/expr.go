package outline

import (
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
	return ast.OpaqueExpr{Text: r.source(l)}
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
