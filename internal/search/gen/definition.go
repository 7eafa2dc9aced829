package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// This file answers questions about a table's definition.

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
	return where(def.Columns, func(c ast.ColumnDef) bool { return !c.Type.Kind.Info().Large })
}

// sources returns the columns that an index reads, and those that they are generated from.
func sources(def *ast.CreateTable, x ast.IndexDef) (names []string) {
	for _, p := range x.Parts {
		names = append(names, p.Columns()...)
		if c := def.Column(p.Column); c != nil && c.Generated != nil {
			names = append(names, ast.Columns(c.Generated)...)
		}
	}
	return names
}

func indexed(def *ast.CreateTable, name string, among func(ast.IndexDef) bool) bool {
	return slices.ContainsFunc(def.Indexes, func(x ast.IndexDef) bool { return among(x) && slices.Contains(sources(def, x), name) })
}

func anyIndex(ast.IndexDef) bool { return true }

func isSoleKey(x ast.IndexDef) bool { return x.Unique() && len(x.Parts) == 1 }

func isHandle(x ast.IndexDef) bool { return x.Primary() && x.Clustering != ast.NonClustered }

// Subjects returns the columns whose values matter to a schema change of a table.
func Subjects(def *ast.CreateTable, job ast.Statement) (names []string) {
	var indexes []string
	switch st := job.(type) {
	case *ast.Reindex:
		indexes = []string{st.Index}
	case *ast.AlterTable:
		for _, change := range st.Changes {
			c, x := ast.NamesIn(change)
			switch change := change.(type) {
			case ast.AddIndex:
				c, x = sources(def, change.Index), nil
			case ast.AddColumn:
				c = ast.Columns(change.Column.Generated)
			case ast.ModifyColumn, ast.RenameColumn, ast.Repartition:
				c, x = c[:1], nil
			}
			names, indexes = append(names, c...), append(indexes, x...)
		}
	}
	for _, x := range def.Indexes {
		if slices.Contains(indexes, x.Name) {
			names = append(names, sources(def, x)...)
		}
	}
	if def.Partitioning != nil && movesRows(job) {
		names = append(names, def.Partitioning.Column)
	}
	return names
}
