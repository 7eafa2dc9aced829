package eval

import (
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// family is the meaning of the types of one ast.Family. No value that it is given is NULL or unknown.
type family interface {
	read(cell string, t ast.Type) Value
	store(v Value, t ast.Type) (cell string, fit Fit)
	zero() Value
	nth(t ast.Type, n int) ast.Literal
	// same is Same for two different spellings.
	same(written ast.Literal, shown string, t ast.Type) bool
}

func familyOf(t ast.Type) family {
	switch t.Kind.Family() {
	case ast.Integers, ast.Decimals:
		return numbers{}
	case ast.Strings:
		return texts{}
	case ast.Times:
		return times{}
	case ast.Documents:
		return documents{}
	case ast.NoFamily:
	}
	return others{}
}

// others holds the types outside the subset.
type others struct{}

func (others) read(string, ast.Type) Value             { return Value{kind: unknown, present: true} }
func (others) store(Value, ast.Type) (string, Fit)     { return "", Unsure }
func (others) zero() Value                             { return Unknown() }
func (others) nth(ast.Type, int) ast.Literal           { return ast.Literal{} }
func (others) same(ast.Literal, string, ast.Type) bool { return true }

// Fit tells how a value goes into a column.
type Fit uint8

// The fits.
const (
	Exact   Fit = iota
	Rounded     // the server may round it, or refuse it
	Refused
	Unsure
)

// Store converts v for a column of type t.
func Store(v Value, t ast.Type) (trace.Cell, Fit) {
	if v.kind == null {
		return trace.Cell{Null: true}, Exact
	}
	if v.Known() {
		if cell, fit := familyOf(t).store(v, t); fit != Unsure {
			return trace.Cell{Text: cell}, fit
		}
	}
	return trace.Cell{Null: true}, Unsure
}

// Zero returns what fills a new NOT NULL column that has no default.
func Zero(t ast.Type) Value { return familyOf(t).zero() }

// LastOrdinal is the highest n for Nth. That value fits a TINYINT.
const LastOrdinal = 120

// Nth returns the n-th of a type's ordinary values, which grow with n.
func Nth(t ast.Type, n int) ast.Literal { return familyOf(t).nth(t, n) }

// Sample returns a cell of type t that stands for any: a comparison that is unknown for it is one across types.
func Sample(t ast.Type) string {
	if t.Kind.Family() == ast.Documents {
		return "[1]"
	}
	return "1"
}

// Same reports whether a column of type t makes one value of a constant as it was written and as
// a catalog shows it. Where the written one cannot be read, they count as the same.
func Same(written, shown ast.Literal, t ast.Type) bool {
	if written.Kind == ast.NullLiteral || shown.Kind == ast.NullLiteral {
		return written.Kind == shown.Kind
	}
	return written.Plain() == shown.Plain() || familyOf(t).same(written, shown.Plain(), t)
}

// MeantFor guesses from a constant's spelling what family of types it is for.
func MeantFor(l ast.Literal) ast.Family {
	switch {
	case l.Kind != ast.StringLiteral:
		return [...]ast.Family{ast.NullLiteral: ast.NoFamily, ast.IntLiteral: ast.Integers, ast.DecimalLiteral: ast.Decimals}[l.Kind]
	case strings.HasPrefix(l.Text, "["):
		return ast.Documents
	case len(l.Text) >= len(time.DateOnly) && l.Text[4] == '-' && l.Text[7] == '-':
		return ast.Times
	}
	return ast.Strings
}
