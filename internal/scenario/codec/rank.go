package codec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func mapLiterals(s ast.Statement, f func(ast.Literal) ast.Expr) ast.Statement {
	return ast.MapDML(s, func(leaf ast.Expr) ast.Expr {
		if l, ok := leaf.(ast.Literal); ok {
			return f(l)
		}
		return leaf
	})
}

// rankLiterals maps the values of ops to ordinals of the same type, in the same
// order. Strings that differ only in case stay so.
func rankLiterals(ops []script.Op) map[ast.Literal]ast.Literal {
	byKind := map[ast.TypeKind][]ast.Literal{}
	note := func(l ast.Literal) ast.Expr {
		if kind := kindOf(l); l.Kind != ast.NullLiteral && !slices.Contains(byKind[kind], l) {
			byKind[kind] = append(byKind[kind], l)
		}
		return l
	}
	for _, op := range ops {
		switch sql := op.SQL.(type) {
		case *ast.Prepare:
			mapLiterals(sql.Body, note)
		case *ast.Execute:
			mapLiterals(&ast.Insert{Rows: [][]ast.Expr{sql.Args}}, note)
		default:
			mapLiterals(sql, note)
		}
	}
	ranked := map[ast.Literal]ast.Literal{}
	for kind, list := range byKind {
		slices.SortStableFunc(list, func(a, b ast.Literal) int {
			return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(strings.ToLower(a.Text), strings.ToLower(b.Text)))
		})
		// Small integers stay, and with them what a hash or a "+ 1" makes of them.
		small := kind == ast.Integer && list[0].Int >= 0 && list[len(list)-1].Int <= ordinals
		rank := 0
		for i, l := range list {
			switch {
			case small:
				ranked[l] = l
			case kind == ast.Varchar && i > 0 && strings.EqualFold(l.Text, list[i-1].Text):
				ranked[l] = ast.Str(strings.ToUpper(ranked[list[i-1]].Text))
			default:
				ranked[l] = spell(ast.Type{Kind: kind}, value(rank%ordinals+1))
				rank++
			}
		}
	}
	return ranked
}

var date = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)

func kindOf(l ast.Literal) ast.TypeKind {
	switch {
	case l.Kind == ast.IntLiteral:
		return ast.Integer
	case l.Kind == ast.DecimalLiteral:
		return ast.Decimal
	case strings.HasPrefix(l.Text, "["):
		return ast.JSON
	case date.MatchString(l.Text):
		return ast.Datetime
	}
	return ast.Varchar
}
