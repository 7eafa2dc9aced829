package codec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// kindOf gives the decoder's type for each family of values.
var kindOf = map[ast.Family]ast.TypeKind{
	ast.Integers: ast.Integer, ast.Strings: ast.Varchar, ast.Decimals: ast.Decimal, ast.Times: ast.Datetime, ast.Documents: ast.JSON,
}

// rankLiterals maps the values of ops to ordinals of the same type, in the same
// order. Strings that differ only in case stay so.
func rankLiterals(ops []script.Op) map[ast.Literal]ast.Literal {
	byFamily := map[ast.Family][]ast.Literal{}
	note := ast.Rewriter{Literal: func(l ast.Literal) ast.Literal {
		if family := eval.MeantFor(l); l.Kind != ast.NullLiteral && !slices.Contains(byFamily[family], l) {
			byFamily[family] = append(byFamily[family], l)
		}
		return l
	}}
	for _, op := range ops {
		switch op.SQL.(type) {
		case *ast.Insert, *ast.Update, *ast.Delete, *ast.Select, *ast.Prepare, *ast.Execute:
			note.Statement(op.SQL)
		}
	}
	ranked := map[ast.Literal]ast.Literal{}
	for family, list := range byFamily {
		slices.SortStableFunc(list, func(a, b ast.Literal) int {
			return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(strings.ToLower(a.Text), strings.ToLower(b.Text)))
		})
		// Small integers stay, and with them what a hash or a "+ 1" makes of them.
		small := family == ast.Integers && list[0].Int >= 0 && list[len(list)-1].Int <= ordinals
		rank := 0
		for i, l := range list {
			switch {
			case small:
				ranked[l] = l
			case family == ast.Strings && i > 0 && strings.EqualFold(l.Text, list[i-1].Text):
				ranked[l] = ast.Str(strings.ToUpper(ranked[list[i-1]].Text))
			default:
				ranked[l] = spell(ast.Type{Kind: kindOf[family]}, value(rank%ordinals+1))
				rank++
			}
		}
	}
	return ranked
}
