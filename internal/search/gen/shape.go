package gen

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// This file answers questions about a table's definition.

func column(def *ast.CreateTable, name string) *ast.ColumnDef {
	for i := range def.Columns {
		if def.Columns[i].Name == name {
			return &def.Columns[i]
		}
	}
	return nil
}

func index(def *ast.CreateTable, name string) *ast.IndexDef {
	for i := range def.Indexes {
		if def.Indexes[i].Name == name {
			return &def.Indexes[i]
		}
	}
	return nil
}

func where[T any](list []T, keep func(T) bool) (out []T) {
	for i, item := range list {
		if keep(item) {
			if out == nil {
				out = make([]T, 0, len(list)-i)
			}
			out = append(out, item)
		}
	}
	return out
}

func writable(def *ast.CreateTable) []ast.ColumnDef {
	return where(def.Columns, func(c ast.ColumnDef) bool { return c.Generated == nil })
}

// comparableColumns returns those that can stand in a plain index, and on the left of "=".
func comparableColumns(def *ast.CreateTable) []ast.ColumnDef {
	return where(def.Columns, func(c ast.ColumnDef) bool { return c.Type.Kind != ast.JSON })
}

func namesOf(columns []ast.ColumnDef) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// folds reports whether a column ignores letter case.
func folds(def *ast.CreateTable, name string) bool {
	c := column(def, name)
	return c != nil && (c.Type.Collation == ast.GeneralCI || c.Type.Collation == ast.DefaultCollation && def.Collation == ast.GeneralCI)
}

// sources returns the columns that an index reads, and those that they are generated from.
func sources(def *ast.CreateTable, x ast.IndexDef) (names []string) {
	for _, p := range x.Parts {
		if p.Expr != nil {
			names = append(names, ast.Columns(p.Expr)...)
			continue
		}
		names = append(names, p.Column)
		if c := column(def, p.Column); c != nil && c.Generated != nil {
			names = append(names, ast.Columns(c.Generated)...)
		}
	}
	return names
}

func indexed(def *ast.CreateTable, name string, among func(ast.IndexDef) bool) bool {
	return slices.ContainsFunc(def.Indexes, func(x ast.IndexDef) bool { return among(x) && slices.Contains(sources(def, x), name) })
}

func anyIndex(ast.IndexDef) bool    { return true }
func isUnique(x ast.IndexDef) bool  { return x.Kind != ast.PlainIndex }
func isPrimary(x ast.IndexDef) bool { return x.Kind == ast.PrimaryKey }

func isSoleKey(x ast.IndexDef) bool { return isUnique(x) && len(x.Parts) == 1 }

func isHandle(x ast.IndexDef) bool { return isPrimary(x) && x.Clustering != ast.NonClustered }

func hasPart(x ast.IndexDef, name string) bool {
	return slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return p.Column == name && p.Prefix == 0 })
}

// anchored reports whether an expression or the partitioning reads a column, which then cannot change.
func anchored(def *ast.CreateTable, name string) bool {
	reads := func(e ast.Expr) bool { return e != nil && slices.Contains(ast.Columns(e), name) }
	return def.Partitioning != nil && def.Partitioning.Column == name ||
		slices.ContainsFunc(def.Columns, func(c ast.ColumnDef) bool { return reads(c.Generated) }) ||
		slices.ContainsFunc(def.Indexes, func(x ast.IndexDef) bool {
			return slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return reads(p.Expr) })
		})
}

func partitionNames(p *ast.Partitioning) (names []string) {
	for n := range p.Count {
		names = append(names, "p"+strconv.Itoa(n))
	}
	for _, d := range p.Defs {
		names = append(names, d.Name)
	}
	return names
}

// Subjects returns the columns whose values matter to a schema change of a table.
func Subjects(def *ast.CreateTable, job ast.Statement) (names []string) {
	ofIndex := func(name string) {
		if x := index(def, name); x != nil {
			names = append(names, sources(def, *x)...)
		}
	}
	switch st := job.(type) {
	case *ast.Reindex:
		ofIndex(st.Index)
	case *ast.AlterTable:
		for _, change := range st.Changes {
			switch c := change.(type) {
			case ast.AddIndex:
				names = append(names, sources(def, c.Index)...)
			case ast.DropIndex:
				ofIndex(c.Name)
			case ast.RenameIndex:
				ofIndex(c.Name)
			case ast.HideIndex:
				ofIndex(c.Name)
			case ast.ModifyColumn:
				names = append(names, c.Name)
			case ast.RenameColumn:
				names = append(names, c.Name)
			case ast.DropColumn:
				names = append(names, c.Name)
			case ast.AddColumn:
				names = append(names, ast.Columns(c.Column.Generated)...)
			case ast.Repartition:
				names = append(names, c.Partitioning.Column)
			}
		}
	}
	if def.Partitioning != nil && movesRows(job) {
		names = append(names, def.Partitioning.Column)
	}
	return names
}
