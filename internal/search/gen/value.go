package gen

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// lastOrdinal is the highest value of any column. It fits a TINYINT.
const lastOrdinal = 120

// nth returns the n-th value of a type. Values grow with n, and neighbouring
// strings share a prefix, as neighbouring arrays share an element.
func (s *style) nth(t ast.Type, n int) ast.Literal {
	switch {
	case t.Kind == ast.Decimal:
		return decimal(n, t.Scale)
	case t.Kind == ast.Datetime:
		return ast.Str(fmt.Sprintf("2024-01-%02d %02d:00:00", 1+n/24, n%24))
	case t.Kind == ast.JSON:
		return ast.Str(fmt.Sprintf([...]string{"[%[1]d]", "[%d, %d]", "[%[2]d, %[1]d, %[2]d]"}[n%3], n, n+1))
	case !t.Kind.IsString():
		return ast.Int(int64(n))
	case s.digits:
		return ast.Str(strconv.Itoa(100 + n))
	case n < 48:
		return ast.Str(string([]byte{'a' + byte(n/2), 'a' + byte(n%2)}))
	}
	return ast.Str(string([]byte{'z', 'a' + byte(n/16), 'a' + byte(n%16)}))
}

func decimal(n, scale int) ast.Literal {
	if scale == 0 {
		return ast.Int(int64(n))
	}
	return ast.Dec(strconv.Itoa(n) + "." + strings.Repeat("0", scale))
}

// value returns one of the few values that a column mostly takes.
func (g *generator) value(c ast.ColumnDef) ast.Literal {
	if !c.NotNull && g.chance(g.nulls) {
		return ast.Literal{}
	}
	if c.Type.Kind == ast.JSON && g.chance(8) {
		return ast.Str("[]")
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
func (g *generator) unused(t *table, c ast.ColumnDef, others ...row) ast.Literal {
	taken := func(rows []row, v ast.Literal) bool {
		for _, r := range rows {
			if r.get(c.Name) == v {
				return true
			}
		}
		return false
	}
	for n := 1 + g.IntN(3); ; n++ {
		if v := g.nth(c.Type, n); n == lastOrdinal || !taken(t.rows, v) && !taken(others, v) {
			return v
		}
	}
}

// converted returns v as a column of another type would hold it.
func converted(v ast.Literal, to ast.Type) ast.Literal {
	whole, _, _ := strings.Cut(v.Plain(), ".")
	n, err := strconv.Atoi(whole)
	switch {
	case to.Kind.IsString() && v.Kind != ast.NullLiteral:
		return ast.Str(v.Plain())
	case err != nil:
		return v
	case to.Kind == ast.Decimal:
		return decimal(n, to.Scale)
	}
	return ast.Int(int64(n))
}

// order compares two values of one column, with NULL first and letter case ignored if fold is set.
func order(a, b ast.Literal, fold bool) int {
	if a.Kind == ast.DecimalLiteral && b.Kind == ast.DecimalLiteral {
		return cmp.Or(cmp.Compare(len(a.Text), len(b.Text)), cmp.Compare(a.Text, b.Text))
	}
	if fold && strings.EqualFold(a.Text, b.Text) {
		b.Text = a.Text
	}
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Int, b.Int), cmp.Compare(a.Text, b.Text))
}

// elements returns the members of a JSON array of integers.
func elements(array ast.Literal) []string {
	return strings.FieldsFunc(array.Text, func(r rune) bool { return r != '-' && (r < '0' || r > '9') })
}
