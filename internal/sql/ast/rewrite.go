package ast

// Rewriter makes changed copies of statements. Each function meets what it is for
// in the order of the text, a definition after its parts. A nil one changes nothing.
type Rewriter struct {
	Table, Column, Index func(name string) string
	Literal              func(Literal) Literal
	Leaf                 func(Expr) Expr // of an expression
	ColumnDef            func(ColumnDef) ColumnDef
	IndexDef             func(IndexDef) IndexDef
	IndexPart            func(IndexPart) IndexPart
}

// Statement returns s rewritten.
func (r Rewriter) Statement(s Statement) Statement { return s.rewrite(&r) }

func (r *Rewriter) change(c Change) Change    { return c.rewrite(r) }
func (r *Rewriter) table(name string) string  { return rename(r.Table, name) }
func (r *Rewriter) column(name string) string { return rename(r.Column, name) }
func (r *Rewriter) index(name string) string  { return rename(r.Index, name) }
func (r *Rewriter) literal(l Literal) Literal { return apply(r.Literal, l) }
func (r *Rewriter) leaf(e Expr) Expr          { return apply(r.Leaf, e) }
func (r *Rewriter) exprs(list []Expr) []Expr  { return each(list, r.expr) }

func (r *Rewriter) expr(e Expr) Expr {
	if e == nil {
		return nil
	}
	return e.rewrite(r)
}

func (r *Rewriter) optional(l *Literal) *Literal {
	if l == nil {
		return nil
	}
	value := r.literal(*l)
	return &value
}

func apply[T any](f func(T) T, v T) T {
	if f == nil {
		return v
	}
	return f(v)
}

// rename leaves out the empty name, which stands for none.
func rename(f func(string) string, name string) string {
	if name == "" {
		return ""
	}
	return apply(f, name)
}

// each keeps nil as nil, since the tree gives that a meaning.
func each[A, B any](list []A, f func(A) B) []B {
	if list == nil {
		return nil
	}
	out := make([]B, len(list))
	for i, a := range list {
		out[i] = f(a)
	}
	return out
}

func collect(names *[]string) func(string) string {
	return func(name string) string {
		*names = append(*names, name)
		return name
	}
}

// Names returns each mention of a column and of an index in s.
func Names(s Statement) (columns, indexes []string) {
	Rewriter{Column: collect(&columns), Index: collect(&indexes)}.Statement(s)
	return columns, indexes
}

// NamesIn is Names for one clause of an ALTER.
func NamesIn(c Change) (columns, indexes []string) { return Names(&AlterTable{Changes: []Change{c}}) }

// MapLeaves returns e with each leaf replaced by f's result, in the order of the text.
func MapLeaves(e Expr, f func(Expr) Expr) Expr { return (&Rewriter{Leaf: f}).expr(e) }

// Columns returns the columns of the current row that e reads.
func Columns(e Expr) []string {
	if e == nil {
		return nil
	}
	var names []string
	MapLeaves(e, func(leaf Expr) Expr {
		if c, ok := leaf.(ColumnRef); ok {
			names = append(names, c.Name)
		}
		return leaf
	})
	return names
}

// MapDML is MapLeaves over a whole Insert, Update, Delete or Select. It returns others unchanged.
func MapDML(s Statement, f func(Expr) Expr) Statement {
	if !IsDML(s) {
		return s
	}
	return Rewriter{Leaf: f}.Statement(s)
}

// Bind puts args in place of a prepared body's parameters. It reports false if their counts differ.
func Bind(body Statement, args []Expr) (Statement, bool) {
	params := 0
	bound := MapDML(body, func(leaf Expr) Expr {
		if p, ok := leaf.(Param); ok {
			params++
			if p.Index < len(args) {
				return args[p.Index]
			}
		}
		return leaf
	})
	return bound, params == len(args)
}
