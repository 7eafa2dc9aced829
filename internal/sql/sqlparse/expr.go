package sqlparse

import (
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

type (
	expr struct {
		Terms []*conjunction `parser:"@@ ('OR' @@)*"`
	}
	conjunction struct {
		Terms []*predicate `parser:"@@ ('AND' @@)*"`
	}
	predicate struct {
		Left    *sum     `parser:"@@"`
		Compare *compare `parser:"( @@"`
		Is      []string `parser:"| 'IS' @'NOT'? @'NULL'"`
		In      []*expr  `parser:"| 'IN' '(' @@ (',' @@)* ')'"`
		Array   *expr    `parser:"| 'MEMBER' 'OF' '(' @@ ')'"`
		Between []*sum   `parser:"| 'BETWEEN' @@ 'AND' @@ )?"`
	}
	compare struct {
		Op    string `parser:"@('=' | '<>' | '!=' | '<' | '<=' | '>' | '>=')"`
		Right *sum   `parser:"@@"`
	}
	sum struct {
		First *product  `parser:"@@"`
		Rest  []*addend `parser:"@@*"`
	}
	addend struct {
		Minus bool     `parser:"('+' | @'-')"`
		Term  *product `parser:"@@"`
	}
	product struct {
		Terms []*atom `parser:"@@ ('*' @@)*"`
	}
	atom struct {
		Literal  *literal `parser:"  @@"`
		Group    *expr    `parser:"| '(' @@ ')'"`
		Param    bool     `parser:"| @'?'"`
		Inserted name     `parser:"| 'VALUES' '(' @Name ')'"`
		Cast     *expr    `parser:"| 'CAST' '(' @@ 'AS' 'SIGNED' ('INTEGER' | 'INT')? 'ARRAY' ')'"`
		Call     *call    `parser:"| @@"`
		Column   name     `parser:"| @Name"`
	}
	call struct {
		Func string `parser:"@('LOWER' | 'UPPER' | 'ABS')"`
		Arg  *expr  `parser:"'(' @@ ')'"`
	}
	literal struct {
		Text string `parser:"@(Text | Number | 'NULL' | 'TRUE' | 'FALSE' | ('-' | '+') Number)"`
	}
	literalRow struct {
		Values []*literal `parser:"'(' @@ (',' @@)* ')'"`
	}
)

func chain(op ast.Operator, terms []ast.Expr) ast.Expr {
	e := terms[0]
	for _, term := range terms[1:] {
		e = ast.Binary{Op: op, Left: e, Right: term}
	}
	return e
}

func (n *expr) tree(b *builder) ast.Expr {
	if n == nil {
		return nil
	}
	return chain(ast.Or, build(b, n.Terms, (*conjunction).tree))
}

func (n *conjunction) tree(b *builder) ast.Expr {
	return chain(ast.And, build(b, n.Terms, (*predicate).tree))
}

func (n *predicate) tree(b *builder) ast.Expr {
	x := n.Left.tree(b)
	switch {
	case n.Compare != nil:
		op := ast.Ne
		for o := ast.Eq; o <= ast.Ge; o++ {
			if o.String() == n.Compare.Op {
				op = o
			}
		}
		return ast.Binary{Op: op, Left: x, Right: n.Compare.Right.tree(b)}
	case n.Is != nil:
		return ast.IsNull{X: x, Not: n.Is[0] == "NOT"}
	case n.In != nil:
		return ast.In{X: x, List: build(b, n.In, (*expr).tree)}
	case n.Array != nil:
		return ast.MemberOf{X: x, Array: n.Array.tree(b)}
	case len(n.Between) == 2:
		// The operand is written twice: a parameter cannot be, and a nested BETWEEN would double at each level.
		if _, ok := x.(ast.ColumnRef); !ok {
			b.refuse("BETWEEN is in the subset only after a column")
		}
		return ast.Binary{
			Op:    ast.And,
			Left:  ast.Binary{Op: ast.Ge, Left: x, Right: n.Between[0].tree(b)},
			Right: ast.Binary{Op: ast.Le, Left: x, Right: n.Between[1].tree(b)},
		}
	}
	return x
}

func (n *sum) tree(b *builder) ast.Expr {
	e := n.First.tree(b)
	for _, next := range n.Rest {
		op := ast.Add
		if next.Minus {
			op = ast.Sub
		}
		e = ast.Binary{Op: op, Left: e, Right: next.Term.tree(b)}
	}
	return e
}

func (n *product) tree(b *builder) ast.Expr {
	return chain(ast.Mul, build(b, n.Terms, (*atom).tree))
}

func (n *atom) tree(b *builder) ast.Expr {
	switch {
	case n.Literal != nil:
		return n.Literal.tree(b)
	case n.Group != nil:
		return n.Group.tree(b)
	case n.Param:
		if !b.prepared {
			b.refuse("? stands outside a prepared statement")
		}
		b.params++
		return ast.Param{Index: b.params - 1}
	case n.Inserted != "":
		if !b.upsert {
			b.refuse("VALUES(%s) stands outside ON DUPLICATE KEY UPDATE", n.Inserted)
		}
		return ast.Inserted{Column: b.column(n.Inserted)}
	case n.Cast != nil:
		return ast.CastArray{X: n.Cast.tree(b)}
	case n.Call != nil:
		f := map[string]ast.Func{"LOWER": ast.Lower, "UPPER": ast.Upper, "ABS": ast.Abs}[n.Call.Func]
		return ast.Call{Func: f, Arg: n.Call.Arg.tree(b)}
	}
	return ast.Col(b.column(n.Column))
}

// column refuses a column that the server has and the table's definition has not.
func (b *builder) column(n name) string {
	if n == "_tidb_rowid" {
		b.refuse("the hidden column %s is outside the subset", n)
	}
	return string(n)
}

func (b *builder) columns(list []name) []string {
	return build(b, list, func(n name, b *builder) string { return b.column(n) })
}

func (n *literal) tree(b *builder) ast.Literal {
	switch {
	case n.Text == "NULL":
		return ast.Literal{}
	case n.Text == "TRUE":
		return ast.Int(1)
	case n.Text == "FALSE":
		return ast.Int(0)
	case n.Text[0] == '\'' || n.Text[0] == '"':
		return ast.Str(unquote(n.Text))
	}
	digits := strings.TrimPrefix(n.Text, "+")
	if i, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return ast.Int(i)
	}
	sign := ""
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	if digits[0] == '.' {
		digits = "0" + digits
	}
	const mostDigits = 65 // of a DECIMAL
	if strings.HasSuffix(digits, ".") || len(digits) > mostDigits+1 {
		b.refuse("the number %s is outside the subset", excerpt(n.Text))
	}
	return ast.Dec(sign + digits)
}

// optional is tree for a literal that may be absent.
func (n *literal) optional(b *builder) *ast.Literal {
	if n == nil {
		return nil
	}
	l := n.tree(b)
	return &l
}

func (n *literalRow) tree(b *builder) []ast.Literal { return build(b, n.Values, (*literal).tree) }
