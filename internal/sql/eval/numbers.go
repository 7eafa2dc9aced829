package eval

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// numbers holds the integer and decimal types.
type numbers struct{}

func (numbers) zero() Value { return Value{kind: integer} }

func (numbers) read(cell string, t ast.Type) Value {
	if t.Kind.IsInteger() {
		if n, err := strconv.ParseInt(cell, 10, 64); err == nil {
			return Value{kind: integer, n: n, unsigned: t.Unsigned}
		}
	}
	return Value{kind: fixed, s: cell}
}

func (numbers) store(v Value, t ast.Type) (string, Fit) {
	if v.kind == text && v.s != "" && v.s[0] >= 'A' {
		return "0", Refused
	}
	if v.isDate() {
		v = Value{kind: text, s: strings.ReplaceAll(v.s, "-", "")}
	}
	if v = v.numeric(); !v.Known() {
		return "", Unsure
	}
	fit, whole := Exact, t.Kind.IsInteger()
	if v.kind == fixed || !whole {
		d := v.decimal().Round(int32(t.Scale))
		if !d.Equal(v.decimal()) {
			fit = Rounded
		}
		switch {
		case !whole && d.Abs().GreaterThanOrEqual(decimal.New(1, int32(t.Length-t.Scale))):
			return "0", Refused
		case !whole:
			return d.StringFixed(int32(t.Scale)), fit
		case !d.BigInt().IsInt64(), t.Unsigned && v.decimal().IsNegative():
			return "", Unsure
		}
		v.n = d.IntPart()
	}
	bits := t.Kind.Info().Bits
	fits := v.n>>(bits-1) == 0 || v.n>>(bits-1) == -1
	if t.Unsigned {
		fits = v.n >= 0 && v.n>>bits == 0
	}
	if !fits {
		return "0", Refused
	}
	return strconv.FormatInt(v.n, 10), fit
}

func (numbers) nth(t ast.Type, n int) ast.Literal {
	if t.Scale == 0 {
		return ast.Int(int64(n))
	}
	return ast.Dec(strconv.Itoa(n) + "." + strings.Repeat("0", t.Scale))
}

func (numbers) same(written ast.Literal, shown string, t ast.Type) bool {
	x, okX := number(written.Plain())
	y, okY := number(shown)
	return !okX || okY && x.Round(int32(t.Scale)).Equal(y.Round(int32(t.Scale)))
}

// number refuses an exponent, which could make a short text a vast number.
func number(text string) (decimal.Decimal, bool) {
	n, err := decimal.NewFromString(strings.TrimSpace(text))
	return n, err == nil && !strings.ContainsAny(text, "eE")
}

// numeric returns v as an integer or a decimal. A string must be a short, plain number.
func (v Value) numeric() Value {
	if v.kind == integer || v.kind == fixed {
		return v
	}
	if v.kind != text {
		return Unknown()
	}
	if n, err := strconv.ParseInt(v.s, 10, 32); err == nil && v.s[0] != '+' {
		return Value{kind: integer, n: n}
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(v.s, "-"), ".")
	if len(v.s) < 12 && allDigits(whole) && allDigits(fraction) {
		return Value{kind: fixed, s: v.s}
	}
	return Unknown()
}

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func (v Value) decimal() decimal.Decimal {
	if v.kind == integer {
		return decimal.NewFromInt(v.n)
	}
	d, _ := decimal.NewFromString(v.s) // only damaged histories and wrong predictions hold anything else
	return d
}

// Digits spells a decimal constant as a server does, with no leading zeros.
func Digits(l ast.Literal) string { return digits(Of(l).decimal()) }

func digits(d decimal.Decimal) string { return d.StringFixed(max(-d.Exponent(), 0)) }

func compareNumbers(a, b Value) (order int, known bool) {
	switch {
	case !a.Known() || !b.Known():
		return 0, false
	case a.kind == integer && b.kind == integer:
		return cmp.Compare(a.n, b.n), true
	}
	return a.decimal().Cmp(b.decimal()), true
}

func arithmetic(op ast.Operator, a, b Value) Value {
	floating := a.kind == text || b.kind == text
	a, b = a.numeric(), b.numeric()
	if !a.Known() || !b.Known() {
		return Unknown()
	}
	operation := [...]func(x, y decimal.Decimal) decimal.Decimal{ast.Add: decimal.Decimal.Add, ast.Sub: decimal.Decimal.Sub, ast.Mul: decimal.Decimal.Mul}[op]
	x := operation(a.decimal(), b.decimal())
	whole, unsigned := a.kind == integer && b.kind == integer, a.unsigned || b.unsigned
	switch {
	case len(x.Abs().Coefficient().String()) > 14, floating && !whole, whole && unsigned && x.IsNegative():
		return Unknown()
	case whole:
		return Value{kind: integer, n: x.IntPart(), unsigned: unsigned}
	}
	return Value{kind: fixed, s: digits(x)}
}
