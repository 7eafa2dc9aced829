package ast

import (
	"strconv"
	"strings"
)

type printer struct{ strings.Builder }

type node interface{ write(p *printer) }

func text(n node) string {
	var p printer
	n.write(&p)
	return p.String()
}

// ExprString returns the canonical text of e.
func ExprString(e Expr) string { return text(e) }

func (p *printer) put(words ...string) {
	for _, w := range words {
		p.WriteString(w)
	}
}

func (p *printer) putIf(cond bool, word string) {
	if cond {
		p.WriteString(word)
	}
}

func (p *printer) names(names []string) {
	for i, n := range names {
		p.putIf(i > 0, ", ")
		p.put(Ident(n))
	}
}

func writeList[N node](p *printer, list []N) {
	for i, n := range list {
		p.putIf(i > 0, ", ")
		n.write(p)
	}
}

func writeTuple[N node](p *printer, list []N) {
	p.put("(")
	writeList(p, list)
	p.put(")")
}

// Quote returns s as a string literal on one line.
func Quote(s string) string {
	var b strings.Builder
	b.WriteByte('\'')
	for i := range len(s) {
		switch c := s[i]; c {
		case '\'':
			b.WriteString("''")
		case '\\':
			b.WriteString(`\\`)
		case '\n':
			b.WriteString(`\n`)
		case '\r':
			b.WriteString(`\r`)
		case 0:
			b.WriteString(`\0`)
		default:
			b.WriteByte(c)
		}
	}
	b.WriteByte('\'')
	return b.String()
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

// operand brackets e if it binds less tightly than atLeast.
func (p *printer) operand(e Expr, atLeast int) {
	loose := level(e) < atLeast
	p.putIf(loose, "(")
	e.write(p)
	p.putIf(loose, ")")
}

func (e Binary) write(p *printer) {
	left := level(e)
	if left == compareLevel {
		left = sumLevel
	}
	p.operand(e.Left, left)
	p.put(" ", e.Op.String(), " ")
	p.operand(e.Right, level(e)+1)
}

func (e IsNull) write(p *printer) {
	p.operand(e.X, sumLevel)
	p.put(" IS ")
	p.putIf(e.Not, "NOT ")
	p.put("NULL")
}

func (e In) write(p *printer) {
	p.operand(e.X, sumLevel)
	p.put(" IN ")
	writeTuple(p, e.List)
}

func (e MemberOf) write(p *printer) {
	p.operand(e.X, sumLevel)
	p.put(" MEMBER OF ")
	writeTuple(p, []Expr{e.Array})
}

func (e Call) write(p *printer) {
	p.put(e.Func.String())
	writeTuple(p, []Expr{e.Arg})
}

func (e CastArray) write(p *printer) {
	p.put("CAST(")
	e.X.write(p)
	p.put(" AS SIGNED ARRAY)")
}

func (l Literal) write(p *printer)   { p.put(l.String()) }
func (e ColumnRef) write(p *printer) { p.put(Ident(e.Name)) }
func (e Inserted) write(p *printer)  { p.put("VALUES(", Ident(e.Column), ")") }
func (Default) write(p *printer)     { p.put("DEFAULT") }
func (Param) write(p *printer)       { p.put("?") }
func (e UserVar) write(p *printer)   { p.put("@", e.Name) }

func (t Type) String() string {
	s := [...]string{"OTHER", "TINYINT", "SMALLINT", "INT", "BIGINT", "CHAR", "VARCHAR", "DECIMAL", "DATETIME", "JSON"}[t.Kind]
	switch {
	case t.Unsigned:
		s += " UNSIGNED"
	case t.Kind == Decimal:
		s += "(" + strconv.Itoa(t.Length) + "," + strconv.Itoa(t.Scale) + ")"
	case t.Kind.IsString():
		s += "(" + strconv.Itoa(t.Length) + ")"
	}
	if t.Collation != DefaultCollation {
		s += " COLLATE " + t.Collation.String()
	}
	return s
}
