// Package eval says what values and expressions of the SQL subset mean, as TiDB
// has them in strict mode. It serves the row model, the generator and the
// minimizer. The simulator must not use it.
//
// It never guesses: what it cannot work out exactly is unknown.
package eval

import (
	"cmp"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type valueKind uint8

const (
	null valueKind = iota
	integer
	fixed // a DECIMAL, or an integer beyond int64
	text
	moment
	array // JSON; only arrays of integers are followed
	unknown
)

// Value is the result of an expression. The zero value is NULL.
type Value struct {
	kind      valueKind
	unsigned  bool
	present   bool          // of an unknown value: it is not NULL
	of        ast.TypeKind  // the column that a time was read from
	collation ast.Collation // DefaultCollation for a literal, which yields to a column's
	n         int64
	s         string
}

// Unknown returns the value that depends on something which this package does not follow.
func Unknown() Value { return Value{kind: unknown} }

// Of returns a constant's value.
func Of(l ast.Literal) Value {
	return Value{kind: [...]valueKind{null, integer, fixed, text}[l.Kind], n: l.Int, s: l.Text}
}

// Read returns the value that a column of type t holds.
func Read(c trace.Cell, t ast.Type) Value {
	if c.Null {
		return Value{}
	}
	if IsOpaque(c) {
		return Value{kind: unknown, present: !MayBeNull(c)}
	}
	return familyOf(t).read(c.Text, t)
}

// Known reports whether v could be worked out.
func (v Value) Known() bool { return v.kind != unknown }

// MayBeNull reports whether v is NULL, or is unknown and could be.
func (v Value) MayBeNull() bool { return v.kind == null || v.kind == unknown && !v.present }

// Literal returns a constant that stands for v, or NULL if v is unknown.
func (v Value) Literal() ast.Literal {
	switch v.kind {
	case null, unknown:
		return ast.Literal{}
	case integer:
		return ast.Int(v.n)
	case fixed:
		if n, err := strconv.ParseInt(v.s, 10, 64); err == nil {
			return ast.Int(n)
		}
		if _, ok := number(v.s); ok {
			return ast.Dec(v.s)
		}
	case text, moment, array:
	}
	return ast.Str(v.s)
}

// Compare orders two values that are not NULL.
func Compare(a, b Value) (order int, known bool) {
	switch {
	case a.kind == text && b.kind == text:
		return compareStrings(a, b)
	case a.kind == moment || b.kind == moment:
		x, okX := a.datetime()
		y, okY := b.datetime()
		return cmp.Compare(x, y), okX && okY
	}
	return compareNumbers(a.numeric(), b.numeric())
}
