package datum

import (
	"math"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// maxDigits is how many decimal digits always fit in an int64.
const maxDigits = 18

func tooWide() error { return sqlerr.NotSimulated("numbers that need more than 63 bits") }

// parseNumber reads the number that s begins with, and reports whether that is all of s.
func parseNumber(s string) (v Value, whole bool, err error) {
	s = strings.TrimSpace(s)
	end, point, digits := 0, -1, 0
scan:
	for ; end < len(s); end++ {
		switch c := s[end]; {
		case c >= '0' && c <= '9':
			digits++
		case c == '.' && point < 0:
			point = end
		case end > 0 || c != '-' && c != '+':
			break scan
		}
	}
	if digits == 0 {
		return Int(0), false, nil
	}
	v.Kind = Number
	if point >= 0 {
		v.Scale = uint8(min(end-point-1, maxDigits+1))
	}
	if v.N, err = strconv.ParseInt(strings.Replace(s[:end], ".", "", 1), 10, 64); err != nil || v.Scale > maxDigits {
		return v, false, tooWide()
	}
	return v, end == len(s), nil
}

// ToNumber converts a value that is not NULL. With error 1292 it still returns the leading number.
func ToNumber(v Value) (Value, error) {
	if v.Kind == Number {
		return v, nil
	}
	if v.Kind == Time {
		v.S = strings.NewReplacer("-", "", " ", "", ":", "").Replace(v.S)
	}
	n, whole, err := parseNumber(v.S)
	if err == nil && !whole {
		err = truncated("DOUBLE", v.S)
	}
	return n, err
}

func power(digits int) int64 { return int64(math.Pow10(digits)) }

func multiply(a, b int64) (product int64, ok bool) {
	product = a * b
	return product, a == 0 || product/a == b && (a != -1 || b != math.MinInt64)
}

// rescale rounds half away from zero.
func rescale(v Value, scale uint8) (_ Value, ok bool) {
	if scale >= v.Scale {
		v.N, ok = multiply(v.N, power(int(scale-v.Scale)))
	} else {
		unit := power(int(v.Scale - scale))
		v.N, ok = v.N/unit+v.N%unit*2/unit, true
	}
	v.Scale = scale
	return v, ok && scale <= maxDigits
}

func align(a, b Value) (_, _ Value, err error) {
	scale := max(a.Scale, b.Scale)
	a, okA := rescale(a, scale)
	b, okB := rescale(b, scale)
	if !okA || !okB {
		err = tooWide()
	}
	return a, b, err
}

// Arithmetic adds, subtracts or multiplies two numbers.
func Arithmetic(op ast.Operator, a, b Value) (Value, error) {
	out := Value{Kind: Number, Scale: a.Scale + b.Scale}
	out.Unsigned = out.Scale == 0 && (a.Unsigned || b.Unsigned)
	var ok bool
	if op == ast.Mul {
		out.N, ok = multiply(a.N, b.N)
	} else {
		a, b, err := align(a, b)
		if err != nil {
			return out, err
		}
		out.Scale = a.Scale
		if op == ast.Add {
			out.N = a.N + b.N
			ok = out.N > a.N == (b.N > 0)
		} else {
			out.N = a.N - b.N
			ok = out.N < a.N == (b.N > 0)
		}
	}
	switch {
	case !ok && (out.Scale > 0 || out.Unsigned), out.Scale > maxDigits:
		return out, tooWide()
	case !ok, out.Unsigned && out.N < 0:
		return out, sqlerr.New(trace.Overflow, "BIGINT value is out of range in '(%s %s %s)'", a.Text(), op, b.Text())
	}
	return out, nil
}
