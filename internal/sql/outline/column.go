package outline

import (
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// column is a column's definition, and what is declared beside it.
type column struct {
	ast.ColumnDef
	keys     []ast.IndexDef
	checks   []ast.Check
	position ast.Position
}

// attributes parts a column's definition, from its type on, into the type and each attribute.
func attributes(l words.List) []words.List {
	inReference := false
	return l.Cut(func(at int) bool {
		before, rest := l[at-1], l[at:]
		switch {
		case rest.Starts("references"):
			inReference = true
			return true
		case inReference && (rest.Starts("on") || before.Is("set", "references")), before.Is("default", "after", "constraint"):
			return false
		case rest.Starts("null"):
			return !before.Is("not")
		case rest.Starts("key"):
			return !before.Is("primary", "unique")
		case rest.Starts("as"):
			return !before.Is("always")
		case rest.Starts("check"):
			return at < 2 || !l[at-2].Is("constraint")
		}
		return rest.Starts("not null", "default", "auto_increment", "auto_random", "on update", "comment", "primary", "unique", "collate",
			"generated", "constraint", "column_format", "storage", "first", "after", "serial", "invisible", "visible", "srid")
	})
}

func (r *reader) column(l words.List) (c column) {
	if len(l) < 2 || !l[0].MayBeName() || l[1].Is("serial") {
		r.fail(l)
		return c
	}
	c.Name = l[0].Text
	parts := attributes(l[1:])
	typ, kept := r.source(parts[0]), ""
	var generated ast.Expr
	for _, a := range parts[1:] {
		switch {
		case a.Starts("collate"):
			typ += " " + r.source(a)
		case a.Starts("default"):
			if _, constant := r.known(a[1:]).(ast.Literal); constant && !a[1].Is("(") {
				kept += " " + r.source(a)
			} else {
				r.filled(&c, r.opaque(a[1:]).AsDefault(), a)
			}
		case a.Starts("auto_increment", "auto_random"):
			r.filled(&c, ast.Counted, a)
		case a.Starts("on update"):
			r.filled(&c, ast.OnUpdate, a)
		case a.Starts("generated", "as"):
			_, inside, after := a.Around()
			generated, kept = r.expr(inside), kept+" AS (0) "+r.source(after)
		case a.Starts("constraint", "check"):
			c.checks = append(c.checks, r.check(a))
		case a.Starts("references"):
			r.foreignKey(a)
		case a.Starts("first") && len(a) == 1:
			c.position.First = true
		case a.Starts("after") && len(a) == 2:
			c.position.After = a[1].Text
		case a.Starts("comment", "column_format", "storage") && len(a) == 2:
		default:
			kept += " " + r.source(a)
		}
	}
	if c.Type = r.columnType(c.Name, typ); l[1].Is("timestamp") {
		c.Filling |= ast.OnNull
	}
	if s, ok := r.parse("CREATE TABLE t (" + r.source(l[:1]) + " INT" + kept + ")").(*ast.CreateTable); ok {
		def := s.Columns[0]
		c.NotNull, c.Default, c.Generated, c.Stored, c.keys = def.NotNull, def.Default, generated, def.Stored, s.Indexes
	}
	if l.Has("auto_increment") && !c.NotNull && c.Filling&ast.Counted != 0 {
		c.NotNull, r.Tentative = true, r.Tentative || l.Has("null")
	}
	return c
}

func (r *reader) filled(c *column, how ast.Filling, attribute words.List) {
	c.Filling |= how
	r.note("column %s: %s is outside the subset", c.Name, r.excerpt(attribute))
}

// columnType returns a type with its collation, or ast.OtherType.
func (r *reader) columnType(column, text string) ast.Type {
	if s, ok := sqlparse.Statement("CREATE TABLE t (c " + text + ")").(*ast.CreateTable); ok && len(s.Columns) == 1 {
		return s.Columns[0].Type
	}
	r.note("column %s: the type %s is outside the subset", column, text)
	return ast.Type{}
}
