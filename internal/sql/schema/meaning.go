package schema

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// A server spells a definition in its own way. These comparisons find two spellings
// different only if they can read both, and the meanings differ.

// ParseExpr reads an expression as a catalog has it. It returns nil for one outside the subset.
func ParseExpr(text string) ast.Expr {
	read, ok := sqlparse.Statement("SELECT * FROM t WHERE (" + withoutIntroducers(text) + ")").(*ast.Select)
	if !ok {
		return nil
	}
	return read.Where
}

// withoutIntroducers drops the name of the one character set of the subset from before each string.
func withoutIntroducers(text string) string {
	var out strings.Builder
	for text != "" {
		_, piece := sqlparse.Scan(text)
		if text = text[len(piece):]; !strings.EqualFold(piece, "_utf8mb4") || !strings.HasPrefix(text, "'") {
			out.WriteString(piece)
		}
	}
	return out.String()
}

func sameExpr(want ast.Expr, text string) bool {
	if want == nil || text == "" {
		return want == nil && text == ""
	}
	got := ParseExpr(text)
	return got == nil || ast.IsOpaque(want) || canonical(got) == canonical(want)
}

// canonical spells an expression with no regard to how AND and OR are grouped, or to an IN of one value.
func canonical(e ast.Expr) string {
	switch e := e.(type) {
	case ast.In:
		if len(e.List) == 1 {
			return canonical(ast.Binary{Op: ast.Eq, Left: e.X, Right: e.List[0]})
		}
	case ast.Binary:
		operands := []ast.Expr{e.Left, e.Right}
		if e.Op == ast.And || e.Op == ast.Or {
			operands = chained(nil, e, e.Op)
		}
		texts := make([]string, len(operands))
		for i, operand := range operands {
			texts[i] = canonical(operand)
		}
		return "(" + strings.Join(texts, " "+e.Op.String()+" ") + ")"
	case ast.Literal:
		if e.Kind == ast.DecimalLiteral {
			return eval.Digits(e)
		}
	}
	return ast.ExprString(e)
}

func chained(operands []ast.Expr, e ast.Expr, op ast.Operator) []ast.Expr {
	if b, ok := e.(ast.Binary); ok && b.Op == op {
		return chained(chained(operands, b.Left, op), b.Right, op)
	}
	return append(operands, e)
}

func sameDefault(want ast.ColumnDef, got *trace.Column) bool {
	if want.Type.Kind == ast.OtherType || want.Filling&(ast.Counted|ast.OpaqueDefault) != 0 {
		return true
	}
	if want.Default == nil || want.Default.Kind == ast.NullLiteral {
		return !got.HasDefault
	}
	return got.HasDefault && eval.Same(*want.Default, ast.Str(got.Default), want.Type)
}

func sameBounds(want ast.PartitionDef, text string, t ast.Type) bool {
	values := want.In
	if want.LessThan != nil {
		values = []ast.Literal{*want.LessThan}
	}
	if open := strings.EqualFold(text, trace.MaxValue); open || values == nil || text == "" {
		return open && values == nil
	}
	rows, err := sqlparse.Rows("(" + withoutIntroducers(text) + ")")
	if err != nil || len(rows) != 1 {
		return true
	}
	for _, v := range values {
		if !slices.ContainsFunc(rows[0], func(got ast.Literal) bool { return eval.Same(v, got, t) }) {
			return false
		}
	}
	return !slices.ContainsFunc(rows[0], func(got ast.Literal) bool {
		return !slices.ContainsFunc(values, func(v ast.Literal) bool { return eval.Same(v, got, t) })
	})
}
