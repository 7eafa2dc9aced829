package eval

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// texts holds the string types.
type texts struct{}

func (texts) zero() Value { return Value{kind: text} }

func (texts) read(cell string, t ast.Type) Value {
	return Value{kind: text, s: cell, collation: t.Collation}
}

func (texts) store(v Value, t ast.Type) (string, Fit) {
	s := v.s
	switch {
	case v.kind == integer:
		s = strconv.FormatInt(v.n, 10)
	case v.kind == fixed:
		s = digits(v.decimal())
	case t.Kind.Info().Padded:
		s = strings.TrimRight(s, " ")
	}
	switch {
	case utf8.RuneCountInString(s) <= t.Length:
		return s, Exact
	case strings.HasSuffix(s, " ") || v.kind == fixed:
		return "", Unsure
	}
	return "", Refused
}

// nth gives neighbours a common prefix.
func (texts) nth(_ ast.Type, n int) ast.Literal {
	if n < 48 {
		return ast.Str(string([]byte{'a' + byte(n/2), 'a' + byte(n%2)}))
	}
	return ast.Str(string([]byte{'z', 'a' + byte(n/16), 'a' + byte(n%16)}))
}

func (texts) same(written ast.Literal, shown string, t ast.Type) bool {
	if written.Kind != ast.StringLiteral {
		y, ok := number(shown)
		return ok && Of(written).decimal().Equal(y)
	}
	trimmed := t.Kind.Info().Padded || utf8.RuneCountInString(written.Text) > t.Length
	return trimmed && strings.TrimRight(written.Text, " ") == strings.TrimRight(shown, " ")
}

// SortKey returns what a collation compares. Both collations ignore trailing spaces.
// It reports false if the key may tell apart two strings that the collation does not.
func SortKey(s string, c ast.Collation) (string, bool) {
	s = strings.TrimRight(s, " ")
	if c != ast.GeneralCI {
		return s, true
	}
	return strings.ToUpper(s), isASCII(s)
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func compareStrings(a, b Value) (order int, known bool) {
	c := max(a.collation, b.collation)
	if c == ast.DefaultCollation {
		return 0, a.s == b.s // the connection's collation would decide
	}
	x, okX := SortKey(a.s, c)
	y, okY := SortKey(b.s, c)
	return cmp.Compare(x, y), okX && okY && (a.collation == b.collation || min(a.collation, b.collation) == ast.DefaultCollation)
}
