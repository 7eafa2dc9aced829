// Package datum is the simulator's values: how they compare, convert and sort as keys.
package datum

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

// Kind is the family of a value.
type Kind uint8

// The kinds. Absent marks a column that a stored row was written without.
const (
	Absent Kind = iota
	Null
	Number
	String
	Time
)

// Value is one SQL value. Two values of one column are equal as structs if they are stored alike.
type Value struct {
	Kind  Kind
	Scale uint8 // a Number is N / 10^Scale
	// Type is that of the column which an operand was read from. A stored value has none.
	Collation ast.Collation
	Unsigned  bool
	N         int64
	S         string // a String, or a Time as 2006-01-02 15:04:05
}

// Row holds a row's values by column id.
type Row []Value

// With returns a copy of the row that has v for one column.
func (r Row) With(column int, v Value) Row {
	row := make(Row, max(len(r), column+1))
	copy(row, r)
	row[column] = v
	return row
}

// Int returns an integer.
func Int(n int64) Value { return Value{Kind: Number, N: n} }

// Of returns a literal's value.
func Of(l ast.Literal) (Value, error) {
	switch l.Kind {
	case ast.IntLiteral:
		return Int(l.Int), nil
	case ast.StringLiteral:
		return Value{Kind: String, S: l.Text}, nil
	case ast.DecimalLiteral:
		v, _, err := parseNumber(l.Text)
		return v, err
	case ast.NullLiteral:
		return Value{Kind: Null}, nil
	default:
		return Value{}, sqlerr.NotSimulated("the constant " + l.String())
	}
}

// Text returns the value as the server sends it, and "" for NULL.
func (v Value) Text() string {
	if v.Kind != Number {
		return v.S
	}
	text := strconv.FormatInt(v.N, 10)
	if v.Scale == 0 {
		return text
	}
	digits, negative := strings.CutPrefix(text, "-")
	digits = strings.Repeat("0", max(0, int(v.Scale)+1-len(digits))) + digits
	point := len(digits) - int(v.Scale)
	if text = digits[:point] + "." + digits[point:]; negative {
		return "-" + text
	}
	return text
}

// Cell returns the value as part of a result.
func (v Value) Cell() trace.Cell { return trace.Cell{Text: v.Text(), Null: v.Kind == Null} }

// Compare orders two values that are not NULL. With error 1292, for a string
// that is not of the other's kind, the order is still the one that a read uses.
func Compare(a, b Value) (int, error) {
	switch {
	case a.Kind == Number && b.Kind == Number && a.Scale == b.Scale:
		return cmp.Compare(a.N, b.N), nil
	case a.Kind == String && b.Kind == String:
		collation := max(a.Collation, b.Collation)
		if a.Collation == ast.Bin || b.Collation == ast.Bin {
			collation = ast.Bin
		}
		return strings.Compare(weights(a.S, collation), weights(b.S, collation)), nil
	case a.Kind == Time || b.Kind == Time:
		x, errA := toTime(a)
		y, errB := toTime(b)
		return strings.Compare(x.S, y.S), cmp.Or(errA, errB)
	}
	x, errA := ToNumber(a)
	y, errB := ToNumber(b)
	x, y, err := align(x, y)
	return cmp.Compare(x.N, y.N), cmp.Or(err, errA, errB)
}

// weights returns a string that sorts bytewise as s does. Both collations ignore trailing spaces.
func weights(s string, collation ast.Collation) string {
	s = strings.TrimRight(s, " ")
	if collation != ast.GeneralCI {
		return s
	}
	const latin = "AAAAAA.CEEEEIIII.NOOOOO..UUUUY.S" // from U+00C0; a dot stands for itself
	return strings.Map(func(r rune) rune {
		if r = unicode.ToUpper(r); r >= 0xC0 && r <= 0xDF && latin[r-0xC0] != '.' {
			return rune(latin[r-0xC0])
		}
		return r
	}, s)
}

// AppendKey appends bytes that sort as v does, and that no other value's bytes begin with.
func AppendKey(key []byte, v Value, collation ast.Collation) []byte {
	switch v.Kind {
	case Number:
		return binary.BigEndian.AppendUint64(append(key, 1), uint64(v.N)^1<<63)
	case String, Time:
		// As in TiDB, a key that was made under one collation is not found under the other.
		if key = append(key, 2); collation == ast.GeneralCI {
			key = append(key, 1)
		}
		for _, c := range []byte(weights(v.S, collation)) {
			if key = append(key, c); c == 0 {
				key = append(key, 0xFF)
			}
		}
		return append(key, 0, 0)
	default:
		return append(key, 0)
	}
}

// Prefix returns the first n characters of a string, or all of v if n is 0.
func (v Value) Prefix(n int) Value {
	if n == 0 || v.Kind != String {
		return v
	}
	for i := range v.S {
		if n == 0 {
			v.S = v.S[:i]
			break
		}
		n--
	}
	return v
}

func truncated(kind, text string) error {
	return sqlerr.New(trace.BadValue, "Truncated incorrect %s value: '%s'", kind, text)
}
