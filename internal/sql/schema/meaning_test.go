package schema

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

func FuzzSpellingsOfACatalog(f *testing.F) {
	for _, text := range []string{"`a` + 1", "lower(`s`) = _utf8mb4'x'", "'2024-01-02', NULL", "1e999999999", "MAXVALUE"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e := ParseExpr(text); e != nil {
			require.True(t, sameExpr(e, text))
			require.True(t, sameExpr(e, ast.ExprString(e)))
		}
		for _, kind := range ast.TypeKinds() {
			require.True(t, eval.Same(ast.Str(text), ast.Str(text), ast.Type{Kind: kind}))
			sameBounds(ast.PartitionDef{In: []ast.Literal{ast.Int(1)}}, text, ast.Type{Kind: kind})
		}
	})
}
