package ast

// Tables returns the tables that s names, its own first. It knows none for a Raw statement.
func Tables(s Statement) []string {
	switch s := s.(type) {
	case *RenameTable:
		return []string{s.Table, s.To}
	case *AlterTable:
		if x, ok := s.Changes[0].(ExchangePartition); ok {
			return []string{s.Table, x.With}
		}
	}
	if t := Table(s); t != "" {
		return []string{t}
	}
	return nil
}

// Table returns the table that s acts on, or "".
func Table(s Statement) string {
	switch s := s.(type) {
	case *CreateTable:
		return s.Table
	case *DropTable:
		return s.Table
	case *TruncateTable:
		return s.Table
	case *RenameTable:
		return s.Table
	case *AlterTable:
		return s.Table
	case *Reindex:
		return s.Table
	case *Insert:
		return s.Table
	case *Update:
		return s.Table
	case *Delete:
		return s.Table
	case *Select:
		return s.Table
	case *Vacuum:
		return s.Table
	case *Prepare:
		return Table(s.Body)
	}
	return ""
}

// IsDDL reports whether s is a schema change of the subset.
func IsDDL(s Statement) bool {
	switch s.(type) {
	case *CreateTable, *DropTable, *TruncateTable, *RenameTable, *AlterTable, *Reindex:
		return true
	}
	return false
}

// IsWrite reports whether s is an INSERT, REPLACE, UPDATE or DELETE.
func IsWrite(s Statement) bool {
	switch s.(type) {
	case *Insert, *Update, *Delete:
		return true
	}
	return false
}

// MapLeaves returns e with each leaf replaced by f's result, in the order of the text.
func MapLeaves(e Expr, f func(Expr) Expr) Expr {
	switch e := e.(type) {
	case nil:
		return nil
	case Binary:
		return Binary{e.Op, MapLeaves(e.Left, f), MapLeaves(e.Right, f)}
	case IsNull:
		return IsNull{MapLeaves(e.X, f), e.Not}
	case In:
		return In{MapLeaves(e.X, f), mapList(e.List, f)}
	case MemberOf:
		return MemberOf{MapLeaves(e.X, f), MapLeaves(e.Array, f)}
	case Call:
		return Call{e.Func, MapLeaves(e.Arg, f)}
	case CastArray:
		return CastArray{MapLeaves(e.X, f)}
	}
	return f(e)
}

// Columns returns the columns that e reads.
func Columns(e Expr) []string {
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
	switch s := s.(type) {
	case *Insert:
		c := *s
		c.Rows = make([][]Expr, len(s.Rows))
		for i, row := range s.Rows {
			c.Rows[i] = mapList(row, f)
		}
		c.OnDuplicate = mapAssignments(s.OnDuplicate, f)
		return &c
	case *Update:
		c := *s
		c.Set = mapAssignments(s.Set, f)
		c.Where = MapLeaves(s.Where, f)
		return &c
	case *Delete:
		return &Delete{s.Table, MapLeaves(s.Where, f)}
	case *Select:
		c := *s
		c.Where = MapLeaves(s.Where, f)
		return &c
	}
	return s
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

func mapList(list []Expr, f func(Expr) Expr) []Expr {
	out := make([]Expr, len(list))
	for i, e := range list {
		out[i] = MapLeaves(e, f)
	}
	return out
}

func mapAssignments(set []Assignment, f func(Expr) Expr) []Assignment {
	if set == nil {
		return nil
	}
	out := make([]Assignment, len(set))
	for i, a := range set {
		out[i] = Assignment{a.Column, MapLeaves(a.Value, f)}
	}
	return out
}
