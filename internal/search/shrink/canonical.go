package shrink

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

// plainTypes turns all columns of one family of types into INT, and their values into small numbers.
func plainTypes(s *script.Script) (out []*script.Script) {
	columns, _ := defined(s)
	for _, kind := range slices.Backward(ast.TypeKinds()) {
		family := kind.Family()
		member := func(c ast.ColumnDef) bool { return c.Type.Kind.Family() == family }
		if family == ast.Integers || !slices.ContainsFunc(columns, member) {
			continue
		}
		changed := func(name string) bool {
			return slices.ContainsFunc(columns, func(c ast.ColumnDef) bool { return c.Name == name && member(c) })
		}
		out = append(out, rewritten(ranked(s, family), ast.Rewriter{
			ColumnDef: func(c ast.ColumnDef) ast.ColumnDef {
				if member(c) {
					c.Type = ast.Type{Kind: ast.Integer}
				}
				return c
			},
			IndexPart: func(part ast.IndexPart) ast.IndexPart {
				if names := kept(part.Columns(), changed); names != nil {
					return ast.IndexPart{Column: names[0]}
				}
				return part
			},
		}))
	}
	return out
}

// ranked replaces the constants of one family by 1, 2, 3…, in their order and whatever their letter case.
func ranked(s *script.Script, family ast.Family) *script.Script {
	compare := func(a, b ast.Literal) int {
		return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(strings.ToLower(a.Text), strings.ToLower(b.Text)))
	}
	var values []ast.Literal
	rewritten(s, ast.Rewriter{Literal: func(l ast.Literal) ast.Literal {
		if n, found := slices.BinarySearchFunc(values, l, compare); !found && eval.MeantFor(l) == family {
			values = slices.Insert(values, n, l)
		}
		return l
	}})
	return rewritten(s, ast.Rewriter{Literal: func(l ast.Literal) ast.Literal {
		if eval.MeantFor(l) != family {
			return l
		}
		n, _ := slices.BinarySearchFunc(values, l, compare)
		return ast.Int(int64(n + 1))
	}})
}

// canonicalForms gives values, spellings and names one form, so that two findings of one bug read alike.
func canonicalForms(s *script.Script) []*script.Script {
	values := func(s *script.Script) *script.Script { return ranked(s, ast.Integers) }
	return []*script.Script{names(spellings(values(s))), names(spellings(s)), values(s), spellings(s), names(s), jobAndClientNames(s)}
}

func spellings(s *script.Script) *script.Script {
	return mapSQL(s, func(statement ast.Statement) ast.Statement {
		switch st := statement.(type) {
		case *ast.AlterTable:
			return edited(st, func(c *ast.AlterTable) { c.Standalone = false })
		case *ast.Insert:
			if table := created(s, st.Table); table != nil && slices.Equal(st.Columns, ast.ColumnNames(table.Columns)) && !reshapes(s) {
				return edited(st, func(c *ast.Insert) { c.Columns = nil })
			}
		}
		return statement
	})
}

// reshapes reports whether some job may change the list of a table's columns.
func reshapes(s *script.Script) bool {
	return !s.Needs().Intersect(feature.Of(feature.AddColumn, feature.DropColumn, feature.ModifyColumn)).Empty()
}

func jobAndClientNames(s *script.Script) *script.Script {
	job, client := namer(numbered("j")), namer(numbered("c"))
	return mapOps(s, func(op script.Op) script.Op {
		op.Job, op.Client, op.Line = job(op.Job), client(op.Client), 0
		return op
	})
}

func names(s *script.Script) *script.Script {
	if s = jobAndClientNames(s); hasRaw(s) {
		return withStandardNames(s)
	}
	return rewritten(s, ast.Rewriter{Table: namer(lettered("tuvw")), Column: namer(lettered("abcdefgh")), Index: namer(numbered("i"))})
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
