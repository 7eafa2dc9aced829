package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// cell returns what the i-th column holds when it is given v, which may read either row.
func (e *execution) cell(i int, v ast.Expr, in, inserted trace.Row) (cell trace.Cell, t problems) {
	c := &e.def.Columns[i]
	if _, byDefault := v.(ast.Default); byDefault {
		cell, t = defaultOf(c)
	} else {
		cell, t = store(e.def.Row(in).EvalUpsert(v, e.def.Row(inserted)), c.Type)
	}
	if c.Generated != nil || c.Filling&ast.Counted != 0 && cell.Null {
		return cell, t
	}
	if cell, t = adjusted(c, cell, t, e.lenient); eval.IsOpaque(cell) {
		cell = e.opaque(eval.MayBeNull(cell))
		if t.may != 0 && !slices.Contains(e.blindColumns, c.Name) {
			e.blindColumns = append(e.blindColumns, c.Name)
		}
		// A server has no code for some conversions from one column's type to another's.
		e.blind, t.may = e.blind|t.may|only(t.may != 0 && ast.Columns(v) != nil, uncoded), 0
	}
	return cell, t
}

// planRisks returns the causes for which assignments may be refused with no row to change, as a planner works out their constants.
func (e *execution) planRisks(set []ast.Assignment) (may causes) {
	for _, a := range set {
		c := &e.def.Columns[e.def.ColumnAt(a.Column)]
		switch v := a.Value.(type) {
		case ast.Default:
			cell, t := defaultOf(c)
			may |= t.may | only(c.NotNull && eval.IsOpaque(cell) && eval.MayBeNull(cell), nullValue)
		case ast.Literal:
			_, t := store(eval.Of(v), c.Type)
			may |= t.must | t.may
		}
	}
	return may
}

// blamed matches the column that an error is about.
var blamed = regexp.MustCompile(`(?i)\b(?:column|field) '([^']+)'`)

// blindRisks returns the causes that opaque values give a statement to fail with err. They give none if it blames another column.
func (e *execution) blindRisks(err *trace.Error) causes {
	if err.Code == trace.NoSuchTable && e.blind != 0 && !strings.Contains(strings.ToLower(err.Message), "."+e.def.Name+"'") {
		return badName // a default may draw on a sequence that is gone
	}
	match := blamed.FindStringSubmatch(err.Message)
	if match == nil || e.blind == 0 {
		return e.blind
	}
	name := strings.ToLower(match[1])
	return only(e.def.ColumnAt(name) < 0 || slices.Contains(e.blindColumns, name), e.blind)
}

// opaque returns a cell that is unlike any that the table has.
func (e *execution) opaque(mayBeNull bool) trace.Cell {
	e.tags++
	return eval.Opaque(e.rev+e.tags, mayBeNull)
}

// adjusted returns a stored cell and its problems, given that the server may put another value in place of a bad one.
func adjusted(c *schema.Column, cell trace.Cell, t problems, lenient bool) (trace.Cell, problems) {
	switch {
	case lenient && t != problems{}:
		cell, t = eval.Opaque(0, true), problems{may: t.must | t.may}
	case cell.Null && c.NotNull && (lenient || c.Filling&ast.OnNull != 0):
		cell = eval.Opaque(0, true)
	}
	if c.NotNull && eval.IsOpaque(cell) && eval.MayBeNull(cell) {
		cell, t.may = eval.Opaque(0, false), t.may|nullValue
	}
	return cell, t
}

func defaultOf(c *schema.Column) (trace.Cell, problems) {
	switch {
	case c.Default != nil:
		return store(eval.Of(*c.Default), c.Type)
	case c.Filling&ast.Counted != 0:
		return nullCell, problems{}
	case c.Filling&ast.SureDefault != 0:
		return eval.Opaque(0, false), problems{}
	case c.Filling&ast.OpaqueDefault != 0:
		return eval.Opaque(0, true), problems{may: unforeseen}
	case c.Generated != nil:
	case c.NotNull && c.Type.Kind == ast.OtherType: // an ENUM takes its first member
		return eval.Opaque(0, true), problems{}
	case c.NotNull || c.DefaultDropped:
		return nullCell, problems{may: nullValue} // even if a later assignment overwrites it
	}
	return nullCell, problems{}
}

// touchClocks fills the ON UPDATE columns that the assignments leave alone, in a row that may have changed.
func (e *execution) touchClocks(cells trace.Row, set []ast.Assignment) {
	for i, c := range e.def.Columns {
		if c.Filling&ast.OnUpdate != 0 && !slices.ContainsFunc(set, func(a ast.Assignment) bool { return a.Column == c.Name }) {
			cells[i] = e.opaque(eval.MayBeNull(cells[i]))
		}
	}
}

// withoutOtherTypes returns a row whose values of types outside the subset are opaque. How
// such a value is spelt may depend on the reader's time zone and protocol.
func withoutOtherTypes(def *schema.Table, cells trace.Row) trace.Row {
	out, shared := cells, true
	for i := range def.Columns {
		if def.Columns[i].Type.Kind == ast.OtherType && !cells[i].Null && !eval.IsOpaque(cells[i]) {
			if shared {
				out, shared = slices.Clone(cells), false
			}
			out[i] = eval.Opaque(0, false)
		}
	}
	return out
}

// withoutVirtual returns a row whose virtual values are opaque where the model cannot work them out. Another reader may get others.
func withoutVirtual(def *schema.Table, cells trace.Row) trace.Row {
	for i, c := range def.Columns {
		if c.Generated == nil || c.Stored {
			continue
		}
		if cell, _ := store(def.Row(cells).Eval(c.Generated), c.Type); eval.IsOpaque(cell) {
			cells = slices.Clone(cells)
			cells[i] = eval.Opaque(0, true)
		}
	}
	return cells
}

// mayFailToCompute reports whether one of the rows has a generated value that the model could not work out.
func mayFailToCompute(def *schema.Table, rows []*row) bool {
	for i := range def.Columns {
		if def.Columns[i].Generated != nil && slices.ContainsFunc(rows, func(r *row) bool { return eval.IsOpaque(r.cells[i]) }) {
			return true
		}
	}
	return false
}
