package outline

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func (r *reader) alterTable(l words.List) ast.Statement {
	if len(l) < 2 || !l[0].MayBeName() || l[1].Is(".") {
		return nil
	}
	s := &ast.AlterTable{Table: l[0].Text}
	if l = l[1:]; l.Has("partition", "partitioning") {
		s.Changes = []ast.Change{r.partitionChange(l)}
		return s
	}
	for _, clause := range l.Items() {
		s.Changes = append(s.Changes, r.changes(clause)...)
	}
	if s.Changes == nil {
		return nil
	}
	return s
}

// createIndex reads from UNIQUE or INDEX on.
func (r *reader) createIndex(l words.List) ast.Statement {
	at := l.Index("on")
	if at < 0 || !l.Skip(at+2).Starts("(") || !l[at+1].MayBeName() {
		return nil
	}
	end := len(l)
	if last := l.Cut(func(i int) bool { return l[i].Is("algorithm", "lock") }); len(last) > 1 {
		end = len(last[0])
		r.note("%s is outside the subset", r.excerpt(l[end:]))
	}
	if end <= at+2 {
		return nil
	}
	return &ast.AlterTable{Table: l[at+1].Text, Changes: []ast.Change{ast.AddIndex{Index: r.index(slices.Concat(l[:at], l[at+2:end]))}}}
}

// clause returns one change of the subset, or fails and returns nil.
func (r *reader) clause(text string) ast.Change {
	s, ok := r.parse("ALTER TABLE t " + text).(*ast.AlterTable)
	if !ok || len(s.Changes) != 1 {
		r.failed = true
		return nil
	}
	return s.Changes[0]
}

// partitionChange reads a clause about partitions. One that keeps every row may leave them anywhere.
func (r *reader) partitionChange(l words.List) ast.Change {
	if s, ok := sqlparse.Statement("ALTER TABLE t " + r.source(l)).(*ast.AlterTable); ok && len(s.Changes) == 1 {
		return s.Changes[0]
	}
	if !l.Starts("partition by", "add partition", "reorganize partition") {
		r.fail(l)
		return nil
	}
	return ast.Repartition{Partitioning: *r.otherPartitioning(l)}
}

func (r *reader) changes(l words.List) []ast.Change {
	var c ast.Change
	switch {
	case l.Starts("add"):
		if c = r.constraint(l[1:]); c == nil {
			return r.addColumns(r.afterColumn(l[1:]))
		}
	case l.Starts("modify", "change"):
		return r.modifyColumn(l[0].Is("change"), r.afterColumn(l[1:]))
	case l.Starts("algorithm", "lock"):
		r.note("%s is outside the subset", r.excerpt(l))
		return nil
	case l.Starts("drop check", "drop constraint") && len(l) == 3:
		r.note("%s is outside the subset", r.excerpt(l))
		c = ast.DropCheck{Name: l[2].Text}
	case l.Starts("drop foreign key", "alter check", "alter constraint", "force auto_increment", "force auto_random_base"):
		r.note("%s is outside the subset", r.excerpt(l))
		c = ast.OtherChange{Text: r.source(l)}
	case l.Starts("drop index", "drop key", "drop column"):
		c = r.clause(r.source(l[:2]) + " " + r.source(r.unconditional(l[2:])))
	case l.Starts("alter") && !l.Starts("alter index"):
		c = r.setDefault(r.afterColumn(l[1:]))
	case l.Starts("convert to") && len(l) > 2:
		c = ast.Convert{Collation: max(r.collation(r.options(l[2:])), ast.Bin)}
	case l.Starts("drop", "rename", "alter"):
		c = r.clause(r.source(l))
	default:
		if r.options(l) != nil || len(l) == 0 {
			r.fail(l)
		}
		c = ast.OtherChange{Text: r.source(l)}
	}
	return []ast.Change{c}
}

// afterColumn drops what may stand before a column's name.
func (r *reader) afterColumn(l words.List) words.List {
	if l.Starts("column") {
		l = l[1:]
	}
	return r.unconditional(l)
}

func (r *reader) addColumns(l words.List) (changes []ast.Change) {
	definitions := []words.List{l}
	if _, inside, after := l.Around(); l.Starts("(") && len(after) == 0 {
		definitions = inside.Items()
	}
	for _, definition := range definitions {
		c := r.column(definition)
		changes = append(changes, r.withChecks(ast.AddColumn{Column: c.ColumnDef, Position: c.position}, c, definition)...)
	}
	return changes
}

func (r *reader) modifyColumn(renames bool, l words.List) []ast.Change {
	definition := l
	if renames {
		definition = l.Skip(1)
	}
	c := r.column(definition)
	return r.withChecks(ast.ModifyColumn{Name: lastName(l), Column: c.ColumnDef, Position: c.position}, c, definition)
}

// withChecks returns a change to a column, and one for each CHECK beside it.
func (r *reader) withChecks(change ast.Change, c column, definition words.List) []ast.Change {
	if c.keys != nil {
		r.fail(definition)
	}
	changes := []ast.Change{change}
	for _, check := range c.checks {
		changes = append(changes, ast.AddCheck{Check: check})
	}
	return changes
}

func (r *reader) setDefault(l words.List) ast.Change {
	c := ast.SetDefault{Column: lastName(l)}
	switch rest := l.Skip(1); {
	case rest.Starts("set default") && len(rest) > 2:
		c.Value = r.opaque(rest[2:])
		if constant, ok := r.known(rest[2:]).(ast.Literal); ok && !rest[2].Is("(") {
			c.Value = constant
		}
	case !rest.Starts("drop default"):
		r.fail(l)
	}
	r.note("ALTER COLUMN is outside the subset")
	return c
}
