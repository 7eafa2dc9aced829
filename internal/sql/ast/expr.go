package ast

import "strconv"

// Expr is a scalar expression.
type Expr interface {
	write(p *printer)
	expr()
}

// LiteralKind tells how a literal was written.
type LiteralKind uint8

// The kinds of literal. DATETIME and JSON values are written as strings.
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

// The expressions besides Literal. All are used by value.
type (
	// ColumnRef reads a column of the current row.
	ColumnRef struct{ Name string }
	// Binary is Left Op Right.
	Binary struct {
		Op          Operator
		Left, Right Expr
	}
	// IsNull is X IS [NOT] NULL.
	IsNull struct {
		X   Expr
		Not bool
	}
	// In is X IN (List).
	In struct {
		X    Expr
		List []Expr
	}
	// MemberOf is X MEMBER OF (Array).
	MemberOf struct{ X, Array Expr }
	// Call is Func(Arg).
	Call struct {
		Func Func
		Arg  Expr
	}
	// CastArray is CAST(X AS SIGNED ARRAY), the part of a multi-valued index.
	CastArray struct{ X Expr }
	// Inserted is VALUES(Column) in ON DUPLICATE KEY UPDATE.
	Inserted struct{ Column string }
	// Default is the keyword DEFAULT as a whole value in VALUES or SET.
	Default struct{}
	// Param is the Index-th "?" of a prepared statement, from 0.
	Param struct{ Index int }
	// UserVar is @Name. It appears only as an argument of EXECUTE.
	UserVar struct{ Name string }
)

func (Literal) expr()   {}
func (ColumnRef) expr() {}
func (Binary) expr()    {}
func (IsNull) expr()    {}
func (In) expr()        {}
func (MemberOf) expr()  {}
func (Call) expr()      {}
func (CastArray) expr() {}
func (Inserted) expr()  {}
func (Default) expr()   {}
func (Param) expr()     {}
func (UserVar) expr()   {}

// Col returns a reference to a column.
func Col(name string) ColumnRef { return ColumnRef{Name: name} }
