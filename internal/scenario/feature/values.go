package feature

import (
	"slices"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// bounds holds the ends of the types' ranges, without their signs.
var bounds = []string{
	"127", "128", "255", "32767", "32768", "65535", "8388607", "8388608", "16777215", "2147483647", "2147483648", "4294967295",
	"9223372036854775807", "9223372036854775808", "18446744073709551615",
	"1000-01-01", "9999-12-31", "1970-01-01", "2038-01-19", "838:59:59",
}

// OfValues returns the kinds of value among the constants of s, in the subset or outside it.
func OfValues(s ast.Statement) Set {
	var set Set
	for _, w := range words.Of(s) {
		set = set.Union(ofWord(w))
	}
	return set
}

// OfConstant returns the kinds of value that the text of a constant is.
func OfConstant(text string) Set { return OfValues(&ast.Raw{Text: text}) }

func ofWord(w words.Word) Set {
	if w.Kind != sqlparse.Number && w.Kind != sqlparse.Text {
		return Set{}
	}
	value := strings.Trim(w.Text, `'"`)
	first, _, _ := strings.Cut(strings.TrimPrefix(value, "-"), " ")
	whole, fraction, _ := strings.Cut(value, ".")
	rounds := strings.Trim(fraction, "0") != "" && strings.Trim(whole+fraction, "0123456789-: ") == ""
	return when(slices.Contains(bounds, first), BoundValue).Union(when(rounds, RoundingValue)).
		Union(when(strings.HasSuffix(value, " "), TrailingSpace)).Union(when(strings.HasPrefix(value, "0000-00-00"), ZeroDate)).
		Union(when(strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII }), NonASCII))
}
