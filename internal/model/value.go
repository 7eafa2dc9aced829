package model

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type valueKind uint8

const (
	null valueKind = iota
	integer
	fixed // a DECIMAL, or an integer beyond int64
	text
	datetime
	array // JSON; only arrays of integers are modelled
	// murky is a value that depends on conversions which the model does not follow.
	murky
)

// value is the result of an expression.
type value struct {
	kind      valueKind
	unsigned  bool
	collation ast.Collation // DefaultCollation for a literal, which yields to a column's
	n         int64
	s         string
}

var unknowable = value{kind: murky}

func truth(b bool) value {
	if b {
		return value{kind: integer, n: 1}
	}
	return value{kind: integer}
}

func ofLiteral(l ast.Literal) value {
	return value{kind: [...]valueKind{null, integer, fixed, text}[l.Kind], n: l.Int, s: l.Text}
}

func ofCell(c trace.Cell, t ast.Type) value {
	switch {
	case c.Null:
		return value{}
	case t.Kind.IsInteger():
		n, err := strconv.ParseInt(c.Text, 10, 64)
		if err != nil {
			return value{kind: fixed, s: c.Text}
		}
		return value{kind: integer, n: n, unsigned: t.Unsigned}
	case t.Kind.IsString():
		return value{kind: text, s: c.Text, collation: t.Collation}
	case t.Kind == ast.Decimal:
		return value{kind: fixed, s: c.Text}
	case t.Kind == ast.Datetime:
		return value{kind: datetime, s: c.Text}
	case t.Kind == ast.JSON:
		return value{kind: array, s: c.Text}
	}
	return unknowable
}

// numeric returns v as an integer or a decimal. A string must be a short, plain number.
func (v value) numeric() value {
	switch v.kind {
	case integer, fixed:
		return v
	case text:
		if n, err := strconv.ParseInt(v.s, 10, 32); err == nil && v.s[0] != '+' {
			return value{kind: integer, n: n}
		}
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(v.s, "-"), ".")
		if len(v.s) < 12 && allDigits(whole) && allDigits(fraction) {
			return value{kind: fixed, s: v.s}
		}
	default:
	}
	return unknowable
}

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func (v value) decimal() decimal.Decimal {
	if v.kind == integer {
		return decimal.NewFromInt(v.n)
	}
	d, _ := decimal.NewFromString(v.s) // only damaged histories hold anything else
	return d
}

func ofDecimal(d decimal.Decimal) value {
	return value{kind: fixed, s: d.StringFixed(max(-d.Exponent(), 0))}
}

// moment returns the canonical text of a DATETIME.
func (v value) moment() (string, bool) {
	if v.kind != text {
		return v.s, v.kind == datetime
	}
	for _, layout := range [...]string{time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, v.s); err == nil && len(v.s) == len(layout) && t.Year() >= 1000 {
			return t.Format(time.DateTime), true
		}
	}
	return "", false
}

// elements returns the members of a JSON array of integers.
func (v value) elements() ([]int64, bool) {
	var list []int64
	ok := (v.kind == array || v.kind == text) && !strings.Contains(v.s, "null") && json.Unmarshal([]byte(v.s), &list) == nil
	return list, ok
}

// sortKey returns what a collation compares. Both collations ignore trailing spaces.
func sortKey(s string, c ast.Collation) (string, bool) {
	s = strings.TrimRight(s, " ")
	if c != ast.GeneralCI {
		return s, true
	}
	return strings.ToUpper(s), isASCII(s)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return false
		}
	}
	return true
}

// compare orders two values that are not NULL.
func compare(a, b value) (order int, ok bool) {
	switch {
	case a.kind == text && b.kind == text:
		if a.collation == ast.DefaultCollation && b.collation == ast.DefaultCollation {
			return 0, a.s == b.s // the connection's collation would decide
		}
		c := max(a.collation, b.collation)
		x, okX := sortKey(a.s, c)
		y, okY := sortKey(b.s, c)
		return cmp.Compare(x, y), okX && okY && (a.collation == b.collation || min(a.collation, b.collation) == ast.DefaultCollation)
	case a.kind == datetime || b.kind == datetime:
		x, okX := a.moment()
		y, okY := b.moment()
		return cmp.Compare(x, y), okX && okY
	}
	a, b = a.numeric(), b.numeric()
	switch {
	case a.kind == murky || b.kind == murky:
		return 0, false
	case a.kind == integer && b.kind == integer:
		return cmp.Compare(a.n, b.n), true
	}
	return a.decimal().Cmp(b.decimal()), true
}
