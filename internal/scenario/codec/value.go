package codec

import (
	"fmt"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// value is a member of the tiny domain that every column shares. From 1 up it is
// an ordinal, which each type spells in ascending order.
type value int

const (
	null value = 0
	// The four odd values, from -1 down, sit on edges: of a type, a collation, a prefix or a batch.
	oddValues = 4
	// ordinals is how many ordinals a statement can name.
	ordinals = 12
)

// value leans to the ordinals that the rows of the setup hold.
func (b *builder) value() value {
	return nthValue(b.pick(38, 34, 22, 8, 5, 2, 1, 1, 1, 1, 1, 1, 7, 2, 1, 2, 1))
}

// newKey leans to the next few, so that an insert is not refused for its primary key.
func (b *builder) newKey() value {
	return nthValue(b.pick(12, 12, 54, 28, 8, 2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1, 1))
}

func nthValue(n int) value {
	if n < ordinals {
		return value(n + 1)
	}
	return value(ordinals - n)
}

// spell returns v as a literal of type t. Ordinals differ under every collation and in their first two characters.
func spell(t ast.Type, v value) ast.Literal {
	n := int(v)
	switch {
	case v == null:
		return ast.Literal{}
	case v < 0:
		return spellOdd(t, -n-1)
	case t.Kind.IsString() && n <= ordinals:
		return ast.Str(string(rune('a' + n - 1)))
	case t.Kind.IsString():
		return ast.Str(string([]rune{rune('m' + n/26), rune('a' + n%26)}))
	case t.Kind == ast.Decimal:
		return ast.Dec(strconv.Itoa(n) + ".50")
	case t.Kind == ast.Datetime:
		return ast.Str(fmt.Sprintf("%d-01-01 00:00:00", 2000+n))
	case t.Kind == ast.JSON:
		return ast.Str(fmt.Sprintf("[%d, %d]", n, n+100))
	}
	return ast.Int(int64(n))
}

func spellOdd(t ast.Type, i int) ast.Literal {
	switch {
	case t.Kind.IsString():
		return ast.Str([oddValues]string{"A", "B", "aax", "aay"}[i])
	case t.Kind == ast.Decimal:
		return ast.Dec([oddValues]string{"0.00", "-1.50", "33.50", "1.54"}[i])
	case t.Kind == ast.Datetime:
		return ast.Str([oddValues]string{"2001-01-01 00:00:01", "1999-12-31 23:59:59", "2033-01-01 00:00:00", "9999-12-31 23:59:59"}[i])
	case t.Kind == ast.JSON:
		return ast.Str([oddValues]string{"[1, 2]", "[]", "[2, 3]", "[1, 1]"}[i])
	}
	return ast.Int([oddValues]int64{0, -1, 33, 200}[i])
}

// literal spells v, or stands a parameter in its place. Calls come in the order of the text.
func (b *builder) literal(t ast.Type, v value) ast.Expr {
	if !b.preparing {
		return spell(t, v)
	}
	b.params = append(b.params, t)
	return ast.Param{Index: len(b.params) - 1}
}

var (
	integer = ast.Type{Kind: ast.Integer}
	varchar = ast.Type{Kind: ast.Varchar, Length: 16}
)

func (b *builder) columnType() ast.Type {
	return [...]ast.Type{
		integer, {Kind: ast.BigInt}, {Kind: ast.SmallInt}, {Kind: ast.TinyInt}, {Kind: ast.Integer, Unsigned: true},
		varchar, {Kind: ast.Varchar, Length: 16, Collation: ast.GeneralCI}, {Kind: ast.Varchar, Length: 16, Collation: ast.Bin},
		{Kind: ast.Char, Length: 16}, {Kind: ast.Decimal, Length: 8, Scale: 2}, {Kind: ast.Datetime}, {Kind: ast.JSON},
	}[b.pick(32, 4, 1, 1, 1, 8, 6, 1, 1, 3, 2, 4)]
}
