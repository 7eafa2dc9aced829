package ast

import (
	"strconv"
	"strings"
)

// Expr is a scalar expression. All are used by value.
type Expr interface {
	// write appends to one buffer, as a chain of operators may be very long.
	write(b *strings.Builder)
	rewrite(r *Rewriter) Expr
}

// ExprString returns the canonical text of e, which is empty for nil.
func ExprString(e Expr) string {
	if e == nil {
		return ""
	}
	var b strings.Builder
	e.write(&b)
	return b.String()
}

// LiteralKind tells how a literal was written.
type LiteralKind uint8

// The kinds of literal. Times and JSON values are written as strings.
const (
	NullLiteral LiteralKind = iota
	IntLiteral
	DecimalLiteral
	StringLiteral
)

// Literal is a constant. The zero value is NULL.
type Literal struct {
	Kind LiteralKind
	Int  int64  // IntLiteral
	Text string // the digits of a DecimalLiteral, or the unescaped StringLiteral
}

// Int returns an integer literal.
func Int(n int64) Literal { return Literal{Kind: IntLiteral, Int: n} }

// Str returns a string literal.
func Str(s string) Literal { return Literal{Kind: StringLiteral, Text: s} }

// Dec returns a decimal literal, such as "-1.50".
func Dec(digits string) Literal { return Literal{Kind: DecimalLiteral, Text: digits} }

// Plain returns the literal as a server would send it: unquoted, and empty for NULL.
func (l Literal) Plain() string {
	if l.Kind == IntLiteral {
		return strconv.FormatInt(l.Int, 10)
	}
	return l.Text
}

func (l Literal) String() string {
	switch l.Kind {
	case NullLiteral:
		return "NULL"
	case StringLiteral:
		return Quote(l.Text)
	default:
		return l.Plain()
	}
}

func (l Literal) write(b *strings.Builder) { b.WriteString(l.String()) }
func (l Literal) rewrite(r *Rewriter) Expr { return r.leaf(r.literal(l)) }

// Operator is a binary operator.
type Operator uint8

// The binary operators.
const (
	Or Operator = iota
	And
	Eq
	Ne
	Lt
	Le
	Gt
	Ge
	Add
	Sub
	Mul
)

func (o Operator) String() string {
	return [...]string{"OR", "AND", "=", "<>", "<", "<=", ">", ">=", "+", "-", "*"}[o]
}

// Func is a function of one argument.
type Func uint8

// The functions.
const (
	Lower Func = iota
	Upper
	Abs
)

func (f Func) String() string { return [...]string{"LOWER", "UPPER", "ABS"}[f] }

// ColumnRef reads a column of the current row.
type ColumnRef struct{ Name string }

// Col returns a reference to a column.
func Col(name string) ColumnRef { return ColumnRef{Name: name} }

func (e ColumnRef) write(b *strings.Builder) { b.WriteString(Ident(e.Name)) }
func (e ColumnRef) rewrite(r *Rewriter) Expr { return r.leaf(Col(r.column(e.Name))) }

// Binary is Left Op Right.
type Binary struct {
	Op          Operator
	Left, Right Expr
}

func (e Binary) write(b *strings.Builder) {
	left := level(e)
	if left == compareLevel {
		left = sumLevel
	}
	operand(b, e.Left, left, " "+e.Op.String()+" ")
	operand(b, e.Right, level(e)+1, "")
}

func (e Binary) rewrite(r *Rewriter) Expr { return Binary{e.Op, r.expr(e.Left), r.expr(e.Right)} }

// IsNull is X IS [NOT] NULL.
type IsNull struct {
	X   Expr
	Not bool
}

func (e IsNull) write(b *strings.Builder) {
	operand(b, e.X, sumLevel, either(e.Not, " IS NOT NULL", " IS NULL"))
}
func (e IsNull) rewrite(r *Rewriter) Expr { return IsNull{r.expr(e.X), e.Not} }

// In is X IN (List).
type In struct {
	X    Expr
	List []Expr
}

func (e In) write(b *strings.Builder) { operand(b, e.X, sumLevel, " IN "+tuple(e.List, ExprString)) }
func (e In) rewrite(r *Rewriter) Expr { return In{r.expr(e.X), r.exprs(e.List)} }

// MemberOf is X MEMBER OF (Array).
type MemberOf struct{ X, Array Expr }

func (e MemberOf) write(b *strings.Builder) {
	operand(b, e.X, sumLevel, " MEMBER OF ("+ExprString(e.Array)+")")
}
func (e MemberOf) rewrite(r *Rewriter) Expr { return MemberOf{r.expr(e.X), r.expr(e.Array)} }

// Call is Func(Arg).
type Call struct {
	Func Func
	Arg  Expr
}

func (e Call) write(b *strings.Builder) {
	b.WriteString(e.Func.String() + "(" + ExprString(e.Arg) + ")")
}
func (e Call) rewrite(r *Rewriter) Expr { return Call{e.Func, r.expr(e.Arg)} }

// CastArray is CAST(X AS SIGNED ARRAY), the part of a multi-valued index.
type CastArray struct{ X Expr }

func (e CastArray) write(b *strings.Builder) {
	b.WriteString("CAST(" + ExprString(e.X) + " AS SIGNED ARRAY)")
}
func (e CastArray) rewrite(r *Rewriter) Expr { return CastArray{r.expr(e.X)} }

// Inserted is VALUES(Column) in ON DUPLICATE KEY UPDATE.
type Inserted struct{ Column string }

func (e Inserted) write(b *strings.Builder) { b.WriteString("VALUES(" + Ident(e.Column) + ")") }
func (e Inserted) rewrite(r *Rewriter) Expr { return r.leaf(Inserted{r.column(e.Column)}) }

// Default is the keyword DEFAULT as a whole value in VALUES or SET.
type Default struct{}

func (e Default) write(b *strings.Builder) { b.WriteString("DEFAULT") }
func (e Default) rewrite(r *Rewriter) Expr { return r.leaf(e) }

// Param is the Index-th "?" of a prepared statement, from 0.
type Param struct{ Index int }

func (e Param) write(b *strings.Builder) { b.WriteString("?") }
func (e Param) rewrite(r *Rewriter) Expr { return r.leaf(e) }

// UserVar is @Name. It appears only as an argument of EXECUTE.
type UserVar struct{ Name string }

func (e UserVar) write(b *strings.Builder) { b.WriteString("@" + e.Name) }
func (e UserVar) rewrite(r *Rewriter) Expr { return r.leaf(e) }

// How tightly an expression binds.
const (
	orLevel = iota
	andLevel
	compareLevel
	sumLevel
	productLevel
	atomLevel
)

func level(e Expr) int {
	switch e := e.(type) {
	case IsNull, In, MemberOf:
		return compareLevel
	case Binary:
		switch e.Op {
		case Or:
			return orLevel
		case And:
			return andLevel
		case Add, Sub:
			return sumLevel
		case Mul:
			return productLevel
		default:
			return compareLevel
		}
	}
	return atomLevel
}

// operand writes e, in brackets if it binds less tightly than atLeast, and then the text that follows it.
func operand(b *strings.Builder, e Expr, atLeast int, then string) {
	loose := level(e) < atLeast
	b.WriteString(when(loose, "("))
	e.write(b)
	b.WriteString(when(loose, ")") + then)
}
