package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Query is one PostgreSQL statement, and the text of its parameters.
type Query struct {
	SQL  string
	Args []string
}

// writer writes one Query. It keeps the first error, so that its methods can nest.
type writer struct {
	table *ast.CreateTable
	// args are the arguments of an EXECUTE, and sent those of them that became parameters.
	args []ast.Expr
	sent []string
	// assigned holds the SQL for each column that an earlier assignment has set.
	assigned map[string]string
	// inserted is the row that VALUES(column) reads.
	inserted map[string]ast.Expr
	// storing is set inside a value that is written, where trailing spaces show.
	storing bool
	err     error
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *writer) query(sql string) (Query, error) { return Query{SQL: sql, Args: w.sent}, w.err }

func (w *writer) column(name string) ast.ColumnDef {
	if c := w.table.Column(name); c != nil {
		return *c
	}
	w.fail(refuse(trace.UnknownColumn, "table %s has no column %s", w.table.Table, name))
	return ast.ColumnDef{Name: name, Type: ast.Type{Kind: ast.Integer}}
}

func (w *writer) expr(e ast.Expr) string {
	switch e := e.(type) {
	case ast.Literal:
		if e.Kind == ast.StringLiteral {
			return Quote(e.Text)
		}
		return e.String()
	case ast.Param:
		return w.param(w.literal(e))
	case ast.ColumnRef:
		if sql, ok := w.assigned[e.Name]; ok {
			return sql
		}
		return Ident(w.column(e.Name).Name)
	case ast.Inserted:
		return w.stored(w.column(e.Column), w.inserted[e.Column])
	case ast.Binary:
		operand := w.expr
		if e.Op >= ast.Add {
			operand = w.wide
		}
		return "(" + operand(e.Left) + " " + e.Op.String() + " " + operand(e.Right) + ")"
	case ast.IsNull:
		if e.Not {
			return "(" + w.expr(e.X) + " IS NOT NULL)"
		}
		return "(" + w.expr(e.X) + " IS NULL)"
	case ast.In:
		x, list := w.expr(e.X), make([]string, len(e.List))
		for i, item := range e.List {
			list[i] = w.expr(item)
		}
		return "(" + x + " IN (" + strings.Join(list, ", ") + "))"
	case ast.Call:
		return w.call(e)
	}
	w.fail(fmt.Errorf("PostgreSQL has no equivalent of %s", ast.ExprString(e)))
	return "NULL"
}

func (w *writer) call(e ast.Call) string {
	switch {
	case e.Func == ast.Abs:
		return "ABS(" + w.wide(e.Arg) + ")"
	case w.storing:
		// The usual cast from bpchar to text would drop trailing spaces.
		return fmt.Sprintf("CAST(%s(textin(bpcharout(CAST(%s AS bpchar)))) AS bpchar)", e.Func, w.expr(e.Arg))
	default:
		return fmt.Sprintf("CAST(%s(%s) AS bpchar)", e.Func, w.expr(e.Arg))
	}
}

func (w *writer) literal(p ast.Param) ast.Literal {
	value, _ := w.args[p.Index].(ast.Literal)
	return value
}

// param gives a parameter the type that its value would have as a literal.
func (w *writer) param(value ast.Literal) string {
	if value.Kind == ast.NullLiteral {
		return "NULL"
	}
	w.sent = append(w.sent, value.Plain())
	sql := "$" + strconv.Itoa(len(w.sent))
	switch value.Kind {
	case ast.IntLiteral:
		return sql + "::bigint"
	case ast.DecimalLiteral:
		return sql + "::numeric"
	default:
		return sql
	}
}

// wide writes an operand of arithmetic, which MySQL does in 64 bits whatever the integer's size.
func (w *writer) wide(e ast.Expr) string {
	narrow := false
	switch e := e.(type) {
	case ast.Literal:
		narrow = e.Kind == ast.IntLiteral || e.Kind == ast.NullLiteral
	case ast.Param:
		narrow = w.literal(e).Kind == ast.NullLiteral
	case ast.ColumnRef:
		narrow = isNarrow(w.column(e.Name).Type)
	case ast.Inserted:
		narrow = isNarrow(w.column(e.Column).Type)
	}
	if narrow {
		return "CAST(" + w.expr(e) + " AS bigint)"
	}
	return w.expr(e)
}

func isNarrow(t ast.Type) bool { return t.Kind.IsInteger() && t.Kind.Info().Bits < 64 }

// stored writes e as column c will hold it. A nil e is the column's default.
func (w *writer) stored(c ast.ColumnDef, e ast.Expr) string { return w.convert(c, e, "%s") }

// convert is stored, with the value put through the format wrap before its cast.
func (w *writer) convert(c ast.ColumnDef, e ast.Expr, wrap string) string {
	if _, isDefault := e.(ast.Default); isDefault || e == nil {
		e = ast.Literal{}
		if c.Default != nil {
			e = *c.Default
		} else if Required(w.table, c) {
			w.fail(refuse(trace.NoDefault, "column %s has no default", c.Name))
		}
	}
	defer func(was bool) { w.storing = was }(w.storing)
	w.storing = true
	sql := fmt.Sprintf(wrap, w.expr(e))
	if c.Type.Kind.Info().Padded {
		sql = "rtrim(CAST(" + sql + " AS text))"
	}
	return "CAST(" + sql + " AS " + typeName(c.Type) + ")"
}

// Required reports whether c refuses NULL, as each column of a primary key does.
func Required(table *ast.CreateTable, c ast.ColumnDef) bool {
	return c.NotNull || slices.ContainsFunc(table.Indexes, func(x ast.IndexDef) bool { return x.Primary() && x.Uses(c.Name) })
}
