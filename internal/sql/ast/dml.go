package ast

// InsertMode tells what an Insert does about a conflicting row.
type InsertMode uint8

// The insert modes.
const (
	PlainInsert InsertMode = iota
	InsertIgnore
	Replace
)

// Assignment is Column = Value.
type Assignment struct {
	Column string
	Value  Expr
}

func (a Assignment) text() string { return Ident(a.Column) + " = " + ExprString(a.Value) }

func (r *Rewriter) assignment(a Assignment) Assignment {
	return Assignment{r.column(a.Column), r.expr(a.Value)}
}

// Insert is INSERT or REPLACE. OnDuplicate goes only with PlainInsert.
type Insert struct {
	Mode        InsertMode
	Table       string
	Columns     []string // nil for all
	Rows        [][]Expr
	OnDuplicate []Assignment
}

func (s *Insert) table() string { return s.Table }

func (s *Insert) String() string {
	return [...]string{"INSERT", "INSERT IGNORE", "REPLACE"}[s.Mode] + " INTO " + Ident(s.Table) +
		when(s.Columns != nil, " "+tuple(s.Columns, Ident)) +
		" VALUES " + list(s.Rows, func(row []Expr) string { return tuple(row, ExprString) }) +
		clause(" ON DUPLICATE KEY UPDATE ", list(s.OnDuplicate, Assignment.text))
}

func (s *Insert) rewrite(r *Rewriter) Statement {
	return &Insert{s.Mode, r.table(s.Table), each(s.Columns, r.column), each(s.Rows, r.exprs), each(s.OnDuplicate, r.assignment)}
}

// Update is UPDATE.
type Update struct {
	Table string
	Index string // FORCE INDEX
	Set   []Assignment
	Where Expr // nil for every row
}

func (s *Update) table() string { return s.Table }

func (s *Update) String() string {
	return "UPDATE " + source(s.Table, s.Index) + " SET " + list(s.Set, Assignment.text) + where(s.Where)
}

func (s *Update) rewrite(r *Rewriter) Statement {
	return &Update{r.table(s.Table), r.index(s.Index), each(s.Set, r.assignment), r.expr(s.Where)}
}

// Delete is DELETE.
type Delete struct {
	Table string
	Where Expr
}

func (s *Delete) table() string                 { return s.Table }
func (s *Delete) String() string                { return "DELETE FROM " + Ident(s.Table) + where(s.Where) }
func (s *Delete) rewrite(r *Rewriter) Statement { return &Delete{r.table(s.Table), r.expr(s.Where)} }

// Select reads one table. Its rows are compared as a multiset.
type Select struct {
	Table     string
	Columns   []string // nil for *
	Count     bool     // SELECT COUNT(*)
	Index     string   // FORCE INDEX
	Where     Expr
	OrderBy   []string
	ForUpdate bool
}

func (s *Select) table() string { return s.Table }

func (s *Select) String() string {
	return "SELECT " + when(s.Count, "COUNT(*)") + when(!s.Count && s.Columns == nil, "*") + list(s.Columns, Ident) +
		" FROM " + source(s.Table, s.Index) + where(s.Where) +
		clause(" ORDER BY ", list(s.OrderBy, Ident)) + when(s.ForUpdate, " FOR UPDATE")
}

func (s *Select) rewrite(r *Rewriter) Statement {
	return &Select{r.table(s.Table), each(s.Columns, r.column), s.Count, r.index(s.Index), r.expr(s.Where), each(s.OrderBy, r.column), s.ForUpdate}
}

func source(table, index string) string {
	return Ident(table) + when(index != "", " FORCE INDEX ("+Ident(index)+")")
}

func where(e Expr) string { return clause(" WHERE ", ExprString(e)) }
