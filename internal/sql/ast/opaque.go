package ast

import "strings"

// What is in this file is never parsed from a scenario, and never sent to a server. Package
// outline makes it, to stand for the parts of a raw statement that are outside the subset.

// OpaqueExpr is an expression with any value, which may read any column of its row.
type OpaqueExpr struct {
	Text string
	// NotNull: it is a constant or reads the clock, and so is never NULL.
	NotNull bool
}

func (e OpaqueExpr) write(b *strings.Builder) { b.WriteString(e.Text) }
func (e OpaqueExpr) rewrite(r *Rewriter) Expr { return r.leaf(e) }

// IsOpaque reports whether e, which may be nil, has an opaque part.
func IsOpaque(e Expr) (opaque bool) {
	if e == nil {
		return false
	}
	MapLeaves(e, func(leaf Expr) Expr {
		_, is := leaf.(OpaqueExpr)
		opaque = opaque || is
		return leaf
	})
	return opaque
}

// Filling is the set of ways in which the server chooses a column's values.
type Filling uint8

// The ways to fill a column.
const (
	Counted       Filling = 1 << iota // AUTO_INCREMENT or AUTO_RANDOM
	OpaqueDefault                     // a default that is no constant of the subset
	SureDefault                       // an OpaqueDefault that is not NULL, and that the server has found to fit
	OnUpdate
	OnNull  // a TIMESTAMP may take the time in place of NULL
	Clamped // the job that gave the column its type may have replaced the values that did not fit
)

// AsDefault returns how a column is filled whose default is e.
func (e OpaqueExpr) AsDefault() Filling {
	if e.NotNull {
		return OpaqueDefault | SureDefault
	}
	return OpaqueDefault
}

// Opaque reports whether c has a type outside the subset, or values that the subset cannot work out.
func (c ColumnDef) Opaque() bool {
	return c.Type.Kind == OtherType || c.Filling&^Clamped != 0 || IsOpaque(c.Generated)
}

// Check is a CHECK constraint, enforced or not. Its name may be empty.
type Check struct {
	Name string
	Expr Expr
}

// AddCheck adds a CHECK constraint.
type AddCheck struct{ Check Check }

func (c AddCheck) text() string             { return "ADD CHECK (" + ExprString(c.Check.Expr) + ")" }
func (c AddCheck) rewrite(*Rewriter) Change { return c }

// DropCheck drops the CHECK constraint of that name.
type DropCheck struct{ Name string }

func (c DropCheck) text() string             { return "DROP CHECK " + Ident(c.Name) }
func (c DropCheck) rewrite(*Rewriter) Change { return c }

// SetDefault is ALTER COLUMN … SET DEFAULT, or DROP DEFAULT if Value is nil. Value is a Literal or an OpaqueExpr.
type SetDefault struct {
	Column string
	Value  Expr
}

func (c SetDefault) text() string {
	return "ALTER COLUMN " + Ident(c.Column) + either(c.Value == nil, " DROP DEFAULT", " SET DEFAULT "+ExprString(c.Value))
}

func (c SetDefault) rewrite(r *Rewriter) Change { return SetDefault{r.column(c.Column), c.Value} }

// OtherChange is a clause that changes no row, column, index or partition.
type OtherChange struct{ Text string }

func (c OtherChange) text() string             { return c.Text }
func (c OtherChange) rewrite(*Rewriter) Change { return c }
