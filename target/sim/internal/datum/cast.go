package datum

import (
	"math"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

const zeroTime = "0000-00-00 00:00:00"

// Zero returns what a NOT NULL column without a default is filled with.
func Zero(t ast.Type) Value {
	switch {
	case t.Kind.IsString():
		return Value{Kind: String}
	case t.Kind == ast.Datetime:
		return Value{Kind: Time, S: zeroTime}
	}
	return Value{Kind: Number, Scale: uint8(t.Scale)}
}

// Cast converts v for a column. With an SQL error (1264, 1292 or 1406) it still
// returns the nearest value, which INSERT IGNORE stores.
func Cast(v Value, t ast.Type, column string) (Value, error) {
	v.Collation, v.Unsigned = ast.DefaultCollation, false
	switch {
	case v.Kind == Null:
		return v, nil
	case t.Kind.IsString():
		return toString(v, t, column)
	case t.Kind == ast.Datetime:
		return toTime(v)
	}
	n, err := ToNumber(v)
	if err != nil && sqlerr.From(err) == nil {
		return n, err
	}
	n, ok := rescale(n, uint8(t.Scale))
	if !ok {
		return n, tooWide()
	}
	if low, high := bounds(t); n.N < low || n.N > high {
		n.N = min(max(n.N, low), high)
		return n, sqlerr.New(trace.OutOfRange, "Out of range value for column '%s'", column)
	}
	return n, err
}

func bounds(t ast.Type) (low, high int64) {
	high = math.MaxInt64
	if t.Kind == ast.Decimal {
		if t.Length <= maxDigits {
			high = power(t.Length) - 1
		}
		return -high, high
	}
	if t.Kind != ast.BigInt {
		high = 1<<(8<<(t.Kind-ast.TinyInt)-1) - 1
	}
	if !t.Unsigned {
		return -high - 1, high
	}
	return 0, high | high<<1&math.MaxInt64
}

func toString(v Value, t ast.Type, column string) (out Value, err error) {
	text := v.Text()
	out = Value{Kind: String, S: text}
	if len(text) > t.Length {
		if out = out.Prefix(t.Length); t.Length == 0 {
			out.S = ""
		}
		if strings.TrimRight(text[len(out.S):], " ") != "" {
			err = sqlerr.New(trace.TooLong, "Data too long for column '%s'", column)
		}
	}
	if t.Kind == ast.Char {
		out.S = strings.TrimRight(out.S, " ")
	}
	return out, err
}

func toTime(v Value) (Value, error) {
	if v.Kind == Time {
		return v, nil
	}
	for _, layout := range [...]string{time.DateTime, time.DateOnly, "2006-1-2 15:4:5", "2006-1-2 15:4", "2006-1-2", "2006-01-02T15:04:05", "20060102150405", "20060102"} {
		if t, err := time.Parse(layout, v.Text()); err == nil {
			return Value{Kind: Time, S: t.Round(time.Second).Format(time.DateTime)}, nil
		}
	}
	return Value{Kind: Time, S: zeroTime}, truncated("datetime", v.Text())
}
