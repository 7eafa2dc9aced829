package outline

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// unnamed drops CONSTRAINT and its name, if any, from the start of l.
func unnamed(l words.List) (name string, rest words.List) {
	switch {
	case !l.Starts("constraint") || len(l) < 2:
		return "", l
	case l[1].Is("check", "foreign", "primary", "unique"):
		return "", l[1:]
	}
	return l[1].Text, l[2:]
}

// constraint reads an element that is no column. It returns an AddIndex, an AddCheck or an OtherChange, or nil for a column.
func (r *reader) constraint(l words.List) ast.Change {
	switch _, rest := unnamed(l); {
	case rest.Starts("check"):
		return ast.AddCheck{Check: r.check(l)}
	case rest.Starts("foreign key"):
		r.foreignKey(l)
	case rest.Starts("primary", "unique", "key", "index"):
		return ast.AddIndex{Index: r.index(l)}
	case l.Starts("constraint", "fulltext", "spatial", "vector index", "columnar index", "stats_extended"):
		r.fail(l)
	default:
		return nil
	}
	return ast.OtherChange{Text: r.source(l)}
}

func (r *reader) check(l words.List) ast.Check {
	r.note("%s is outside the subset", r.excerpt(l))
	name, rest := unnamed(l)
	_, inside, _ := rest.Around()
	if e := r.known(inside); e != nil {
		return ast.Check{Name: name, Expr: e}
	}
	return ast.Check{Name: name, Expr: ast.OpaqueExpr{Text: r.source(inside)}}
}

// foreignKey only notes one, since it binds two tables. References finds it in any statement.
func (r *reader) foreignKey(l words.List) {
	r.Tentative = true
	r.note("a foreign key is outside the subset, near %q", r.excerpt(l))
}

func (r *reader) index(l words.List) ast.IndexDef {
	before, inside, after := l.Around()
	if at := before.Index("if not exists"); at > 0 {
		before = slices.Concat(before[:at], r.unconditional(before[at:]))
	}
	var text []string
	for i, w := range before {
		if !w.Is("using") && (i == 0 || !before[i-1].Is("using") || !w.Is("btree", "hash")) {
			text = append(text, r.text[w.Start:w.End])
		}
	}
	var parts []string
	exprs := map[int]ast.Expr{}
	for i, part := range inside.Items() {
		if last := len(part) - 1; last > 0 && part[last].Is("asc", "desc") { // TiDB keeps every index ascending
			part = part[:last]
		}
		if parts = append(parts, r.source(part)); part.Starts("(") {
			_, e, _ := part.Around()
			parts[i], exprs[i] = "(0)", r.expr(e)
		}
	}
	text = append(text, "("+strings.Join(parts, ", ")+")")
	var where ast.Expr
	for _, option := range after.Cut(func(at int) bool {
		return after[at].Is("where", "comment", "using", "key_block_size", "global", "local", "visible", "invisible", "clustered", "nonclustered")
	}) {
		switch {
		case option.Starts("where"):
			r.note("a partial index is outside the subset, near %q", r.excerpt(option))
			where = r.condition(option[1:])
		case option.Starts("comment", "using btree", "using hash") && len(option) == 2, option.Starts("key_block_size") && len(option) <= 3:
		default:
			text = append(text, r.source(option))
		}
	}
	add, _ := r.clause("ADD " + strings.Join(text, " ")).(ast.AddIndex)
	add.Index.Where = where
	for i := range add.Index.Parts {
		add.Index.Parts[i].Expr = exprs[i]
	}
	return add.Index
}

// Reference is a foreign key, as far as writes to its two tables are concerned.
type Reference struct {
	Child, Parent string
	// Columns are the parent's.
	Columns []string
	// Acts: a write to the parent may change the child.
	Acts bool
}

// References returns the foreign keys that a statement may make.
func References(s ast.Statement) (all []Reference) {
	raw, ok := s.(*ast.Raw)
	if !ok {
		return nil
	}
	l := words.Split(new(reader).unwrap(raw.Text))
	child := lastName(new(reader).unconditional(l.Skip(l.Index("table") + 1)))
	for at := l.Index("references"); at >= 0; at = l.Index("references") {
		l = l[at+1:]
		_, columns, after := l.Around()
		key := Reference{Child: child, Parent: lastName(l), Acts: after.Items()[0].Has("cascade", "set null", "set default")}
		for _, w := range columns {
			if w.MayBeName() {
				key.Columns = append(key.Columns, w.Text)
			}
		}
		all = append(all, key)
	}
	return all
}

// lastName returns the name that l starts with, less its database.
func lastName(l words.List) string {
	if len(l) > 2 && l[1].Is(".") {
		l = l[2:]
	}
	if len(l) == 0 {
		return ""
	}
	return l[0].Text
}
