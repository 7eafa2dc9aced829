package gen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// nth returns the n-th value of a type.
func (s *profile) nth(t ast.Type, n int) ast.Literal {
	if s.digits && t.Kind.IsString() {
		return ast.Str(strconv.Itoa(100 + n))
	}
	return eval.Nth(t, n)
}

// value returns one of the few values that a column mostly takes.
func (g *generator) value(c ast.ColumnDef) ast.Literal {
	if !c.NotNull && g.chance(g.nulls) {
		return ast.Literal{}
	}
	if edges := c.Type.Kind.Info().Use.Edges; edges != nil && g.chance(8) {
		return oneOf(g.random, edges...)
	}
	return g.cased(c, g.nth(c.Type, g.between(1, g.values+g.IntN(2))))
}

func (g *generator) cased(c ast.ColumnDef, v ast.Literal) ast.Literal {
	if g.mixedCase && c.Type.Kind.IsString() && g.chance(30) {
		v.Text = strings.ToUpper(v.Text)
	}
	return v
}

// unused returns a low value that no row of t has in that column.
func (g *generator) unused(t *table, c ast.ColumnDef) ast.Literal {
	for n := 1 + g.IntN(3); ; n++ {
		v := g.nth(c.Type, n)
		if n == eval.LastOrdinal || !slices.ContainsFunc(t.rows, func(r row) bool { return r.get(c.Name) == v }) {
			return v
		}
	}
}

// converted returns v as a column of another type would hold it, or else unchanged.
func converted(v ast.Literal, to ast.Type) ast.Literal {
	if cell, fit := eval.Store(eval.Of(v), to); fit == eval.Exact || fit == eval.Rounded {
		return eval.Read(cell, to).Literal()
	}
	return v
}
