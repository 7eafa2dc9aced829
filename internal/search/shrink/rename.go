package shrink

import (
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// renaming rewrites the names and the constants of a statement. Each function meets them in the order of the text.
type renaming struct {
	table, column, index func(string) string
	literal              func(ast.Literal) ast.Literal
}

// ofLiterals returns the renaming that leaves names alone.
func ofLiterals(f func(ast.Literal) ast.Literal) renaming {
	same := func(name string) string { return name }
	return renaming{same, same, same, f}
}

func (r renaming) statement(statement ast.Statement) ast.Statement {
	switch st := ast.MapDML(definitions{r.columnDef, r.indexDef}.apply(statement), r.leaf).(type) {
	case *ast.CreateTable:
		return edited(st, func(c *ast.CreateTable) {
			c.Table = r.table(c.Table)
			if c.Partitioning != nil {
				c.Partitioning = edited(c.Partitioning, r.partitioning)
			}
		})
	case *ast.AlterTable:
		return edited(st, func(c *ast.AlterTable) { c.Table, c.Changes = r.table(c.Table), mapped(c.Changes, r.change) })
	case *ast.DropTable:
		return &ast.DropTable{Table: r.table(st.Table)}
	case *ast.TruncateTable:
		return &ast.TruncateTable{Table: r.table(st.Table)}
	case *ast.RenameTable:
		return &ast.RenameTable{Table: r.table(st.Table), To: r.table(st.To)}
	case *ast.Reindex:
		return &ast.Reindex{Table: r.table(st.Table), Index: r.index(st.Index)}
	case *ast.Vacuum:
		return &ast.Vacuum{Table: r.table(st.Table)}
	case *ast.Insert:
		st.Table, st.Columns, st.OnDuplicate = r.table(st.Table), mapped(st.Columns, r.column), mapped(st.OnDuplicate, r.assignment)
		return st
	case *ast.Update:
		st.Table, st.Index, st.Set = r.table(st.Table), r.index(st.Index), mapped(st.Set, r.assignment)
		return st
	case *ast.Delete:
		st.Table = r.table(st.Table)
		return st
	case *ast.Select:
		st.Table, st.Index, st.Columns, st.OrderBy = r.table(st.Table), r.index(st.Index), mapped(st.Columns, r.column), mapped(st.OrderBy, r.column)
		return st
	case *ast.Execute:
		return &ast.Execute{Name: st.Name, Args: mapped(st.Args, r.leaf)}
	case *ast.SetVar:
		return &ast.SetVar{Name: st.Name, Value: r.literal(st.Value)}
	}
	return statement
}

func (r renaming) leaf(leaf ast.Expr) ast.Expr {
	switch e := leaf.(type) {
	case ast.ColumnRef:
		return ast.Col(r.column(e.Name))
	case ast.Inserted:
		return ast.Inserted{Column: r.column(e.Column)}
	case ast.Literal:
		return r.literal(e)
	}
	return leaf
}

func (r renaming) optional(l *ast.Literal) *ast.Literal {
	if l == nil {
		return nil
	}
	value := r.literal(*l)
	return &value
}

func (r renaming) assignment(a ast.Assignment) ast.Assignment {
	a.Column = r.column(a.Column)
	return a
}

func (r renaming) columnDef(c ast.ColumnDef) ast.ColumnDef {
	c.Name, c.Default, c.Generated = r.column(c.Name), r.optional(c.Default), ast.MapLeaves(c.Generated, r.leaf)
	return c
}

func (r renaming) indexDef(x ast.IndexDef) ast.IndexDef {
	x.Name = r.index(x.Name)
	x.Parts = mapped(x.Parts, func(part ast.IndexPart) ast.IndexPart {
		part.Column, part.Expr = r.column(part.Column), ast.MapLeaves(part.Expr, r.leaf)
		return part
	})
	return x
}

func (r renaming) partitioning(p *ast.Partitioning) {
	p.Column, p.Defs = r.column(p.Column), mapped(p.Defs, r.partition)
}

func (r renaming) partition(d ast.PartitionDef) ast.PartitionDef {
	d.LessThan, d.In = r.optional(d.LessThan), mapped(d.In, r.literal)
	return d
}

// change rewrites what a clause holds besides its definition of a column or an index.
func (r renaming) change(change ast.Change) ast.Change {
	switch c := change.(type) {
	case ast.DropIndex:
		return ast.DropIndex{Name: r.index(c.Name)}
	case ast.RenameIndex:
		return ast.RenameIndex{Name: r.index(c.Name), To: r.index(c.To)}
	case ast.HideIndex:
		return ast.HideIndex{Name: r.index(c.Name), Invisible: c.Invisible}
	case ast.AddColumn:
		c.Position.After = r.column(c.Position.After)
		return c
	case ast.DropColumn:
		return ast.DropColumn{Name: r.column(c.Name)}
	case ast.RenameColumn:
		return ast.RenameColumn{Name: r.column(c.Name), To: r.column(c.To)}
	case ast.ModifyColumn:
		c.Name, c.Position.After = r.column(c.Name), r.column(c.Position.After)
		return c
	case ast.AddPartition:
		c.Defs = mapped(c.Defs, r.partition)
		return c
	case ast.ReorganizePartition:
		c.Into = mapped(c.Into, r.partition)
		return c
	case ast.ExchangePartition:
		return ast.ExchangePartition{Name: c.Name, With: r.table(c.With)}
	case ast.Repartition:
		r.partitioning(&c.Partitioning)
		c.Indexes = mapped(c.Indexes, func(x ast.IndexScope) ast.IndexScope { x.Name = r.index(x.Name); return x })
		return c
	}
	return change
}
