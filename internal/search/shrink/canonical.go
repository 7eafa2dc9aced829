package shrink

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// plainTypes turns all columns of one family of types into INT, and their values into small numbers.
func plainTypes(s *script.Script) (out []*script.Script) {
	columns, _ := defined(s)
	for _, family := range []ast.TypeKind{ast.JSON, ast.Datetime, ast.Decimal, ast.Varchar} {
		member := func(c ast.ColumnDef) bool {
			return c.Type.Kind == family || family == ast.Varchar && c.Type.Kind == ast.Char
		}
		if !slices.ContainsFunc(columns, member) {
			continue
		}
		changed := func(name string) bool {
			return slices.ContainsFunc(columns, func(c ast.ColumnDef) bool { return c.Name == name && member(c) })
		}
		out = append(out, mapSQL(ranked(s, family), definitions{
			column: func(c ast.ColumnDef) ast.ColumnDef {
				if member(c) {
					c.Type = ast.Type{Kind: ast.Integer}
				}
				return c
			},
			index: func(x ast.IndexDef) ast.IndexDef {
				x.Parts = mapped(x.Parts, func(part ast.IndexPart) ast.IndexPart {
					for _, name := range append(ast.Columns(part.Expr), part.Column) {
						if changed(name) {
							return ast.IndexPart{Column: name}
						}
					}
					return part
				})
				return x
			},
		}.apply))
	}
	return out
}

// familyOf guesses from its spelling what type a constant is meant for.
func familyOf(l ast.Literal) ast.TypeKind {
	switch {
	case l.Kind == ast.NullLiteral:
		return ast.OtherType
	case l.Kind == ast.IntLiteral:
		return ast.Integer
	case l.Kind == ast.DecimalLiteral:
		return ast.Decimal
	case strings.HasPrefix(l.Text, "["):
		return ast.JSON
	case len(l.Text) >= len("2006-01-02") && l.Text[4] == '-' && l.Text[7] == '-':
		return ast.Datetime
	}
	return ast.Varchar
}

// ranked replaces the constants of one family by 1, 2, 3…, in their order and whatever their letter case.
func ranked(s *script.Script, family ast.TypeKind) *script.Script {
	compare := func(a, b ast.Literal) int {
		return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(strings.ToLower(a.Text), strings.ToLower(b.Text)))
	}
	var values []ast.Literal
	mapSQL(s, ofLiterals(func(l ast.Literal) ast.Literal {
		if n, found := slices.BinarySearchFunc(values, l, compare); !found && familyOf(l) == family {
			values = slices.Insert(values, n, l)
		}
		return l
	}).statement)
	return mapSQL(s, ofLiterals(func(l ast.Literal) ast.Literal {
		if familyOf(l) != family {
			return l
		}
		n, _ := slices.BinarySearchFunc(values, l, compare)
		return ast.Int(int64(n + 1))
	}).statement)
}

// canonicalForms gives values, spellings and names one form, so that two findings of one bug read alike.
func canonicalForms(s *script.Script) []*script.Script {
	values := func(s *script.Script) *script.Script { return ranked(s, ast.Integer) }
	return []*script.Script{names(spellings(values(s))), names(spellings(s)), values(s), spellings(s), names(s)}
}

func spellings(s *script.Script) *script.Script {
	return mapSQL(s, func(statement ast.Statement) ast.Statement {
		switch st := statement.(type) {
		case *ast.AlterTable:
			return edited(st, func(c *ast.AlterTable) { c.Standalone = false })
		case *ast.Insert:
			if table := created(s, st.Table); table != nil && slices.Equal(st.Columns, columnNames(table)) && !reshapes(s) {
				return edited(st, func(c *ast.Insert) { c.Columns = nil })
			}
		}
		return statement
	})
}

// reshapes reports whether some job may change the list of a table's columns.
func reshapes(s *script.Script) bool {
	return slices.ContainsFunc(s.Ops, func(op script.Op) bool {
		alter, ok := op.SQL.(*ast.AlterTable)
		return ok && slices.ContainsFunc(alter.Changes, func(c ast.Change) bool {
			switch c.(type) {
			case ast.AddColumn, ast.DropColumn, ast.ModifyColumn:
				return true
			}
			return false
		})
	})
}

func names(s *script.Script) *script.Script {
	job, client := namer(numbered("j")), namer(numbered("c"))
	s = mapOps(s, func(op script.Op) script.Op {
		op.Job, op.Client, op.Line = job(op.Job), client(op.Client), 0
		return op
	})
	// Raw SQL holds names that cannot be rewritten.
	if slices.ContainsFunc(s.Ops, func(op script.Op) bool { _, raw := op.SQL.(*ast.Raw); return raw }) {
		return s
	}
	return mapSQL(s, renaming{
		table:   namer(lettered("tuvw")),
		column:  namer(lettered("abcdefgh")),
		index:   namer(numbered("i")),
		literal: func(l ast.Literal) ast.Literal { return l },
	}.statement)
}

// namer gives each name that it meets the next of a series.
func namer(series func(n int) string) func(string) string {
	given := map[string]string{}
	return func(name string) string {
		if name == "" || name == ast.PrimaryName {
			return name
		}
		if given[name] == "" {
			given[name] = series(len(given))
		}
		return given[name]
	}
}

func numbered(prefix string) func(int) string {
	return func(n int) string { return prefix + strconv.Itoa(n+1) }
}

func lettered(letters string) func(int) string {
	return func(n int) string {
		if n < len(letters) {
			return letters[n : n+1]
		}
		return numbered(letters[:1])(n)
	}
}
