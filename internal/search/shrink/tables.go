package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// dropTableParts removes partitioning, indexes, and single partitions.
func dropTableParts(s *script.Script) []*script.Script {
	local := ast.Rewriter{IndexDef: func(x ast.IndexDef) ast.IndexDef { x.Global = false; return x }}
	unpartitioned := mapSQL(s, func(st ast.Statement) ast.Statement {
		if create, ok := st.(*ast.CreateTable); ok {
			st = edited(create, func(c *ast.CreateTable) { c.Partitioning = nil })
		}
		return local.Statement(st)
	})
	out := []*script.Script{unpartitioned}
	// Tables that are exchanged must stay alike, so an index goes from all of them at once.
	_, indexes := defined(s)
	for _, x := range indexes {
		out = append(out, mapSQL(s, func(st ast.Statement) ast.Statement { return withoutIndex(st, x.Name) }))
	}
	return append(out, eachSQL(s, func(statement ast.Statement) (variants []ast.Statement) {
		switch st := statement.(type) {
		case *ast.CreateTable:
			variants = append(variants, edited(st, func(c *ast.CreateTable) { c.Collation = ast.DefaultCollation }))
			for _, p := range plainerPartitionings(st.Partitioning) {
				variants = append(variants, edited(st, func(c *ast.CreateTable) { c.Partitioning = &p }))
			}
		case *ast.AlterTable:
			for i, change := range st.Changes {
				for _, plain := range plainerChanges(change) {
					variants = append(variants, withChanges(st, slices.Concat(st.Changes[:i], []ast.Change{plain}, st.Changes[i+1:])))
				}
			}
		}
		return variants
	})...)
}

func withoutIndex(statement ast.Statement, name string) ast.Statement {
	switch st := statement.(type) {
	case *ast.CreateTable:
		return edited(st, func(c *ast.CreateTable) {
			c.Indexes = kept(st.Indexes, func(x ast.IndexDef) bool { return x.Name != name })
		})
	case *ast.AlterTable:
		if c, ok := st.Changes[0].(ast.Repartition); ok {
			c.Indexes = kept(c.Indexes, func(x ast.IndexScope) bool { return x.Name != name })
			return withChanges(st, []ast.Change{c})
		}
	}
	return statement
}

func plainerPartitionings(p *ast.Partitioning) (out []ast.Partitioning) {
	if p == nil {
		return nil
	}
	if p.Kind != ast.ByHash || p.Count > 2 {
		out = append(out, ast.Partitioning{Kind: ast.ByHash, Column: p.Column, Count: 2})
	}
	for i := 0; len(p.Defs) > 1 && i < len(p.Defs); i++ {
		out = append(out, ast.Partitioning{Kind: p.Kind, Column: p.Column, Defs: without(p.Defs, i, i+1)})
	}
	return out
}

func plainerChanges(change ast.Change) (out []ast.Change) {
	switch c := change.(type) {
	case ast.AddColumn:
		out = append(out, ast.AddColumn{Column: c.Column})
	case ast.ModifyColumn:
		out = append(out, ast.ModifyColumn{Name: c.Name, Column: c.Column})
		c.Column.Name = c.Name
		out = append(out, c)
	case ast.AddIndex:
		if c.Index.Kind == ast.PrimaryKey {
			out = append(out, ast.AddIndex{Index: ast.IndexDef{Name: "pk", Kind: ast.UniqueIndex, Parts: c.Index.Parts, Global: c.Index.Global}})
		}
	case ast.Repartition:
		out = append(out, ast.RemovePartitioning{}, ast.Repartition{Partitioning: c.Partitioning})
		for _, p := range plainerPartitionings(&c.Partitioning) {
			out = append(out, ast.Repartition{Partitioning: p, Indexes: c.Indexes})
		}
	case ast.AddPartition, ast.CoalescePartition, ast.ReorganizePartition:
		out = append(out, ast.RemovePartitioning{})
	}
	return out
}

// plainDefinitions takes one attribute away from every column or index of one name.
func plainDefinitions(s *script.Script) (out []*script.Script) {
	columns, indexes := defined(s)
	for _, x := range indexes {
		edits := []func(*ast.IndexDef){
			func(x *ast.IndexDef) { x.Global = false },
			func(x *ast.IndexDef) { x.Invisible = false },
			func(x *ast.IndexDef) { x.Clustering = ast.DefaultClustering },
			func(x *ast.IndexDef) { x.Parts = mapped(x.Parts, wholeColumn) },
			func(x *ast.IndexDef) {
				if x.Kind == ast.UniqueIndex {
					x.Kind = ast.PlainIndex
				}
			},
		}
		for n := range x.Parts {
			edits = append(edits, func(x *ast.IndexDef) {
				if len(x.Parts) > max(n, 1) {
					x.Parts = without(x.Parts, n, n+1)
				}
			})
		}
		for _, edit := range edits {
			out = append(out, rewritten(s, ast.Rewriter{IndexDef: func(def ast.IndexDef) ast.IndexDef {
				if def.Name == x.Name {
					edit(&def)
				}
				return def
			}}))
		}
	}
	for _, column := range columns {
		for _, edit := range []func(*ast.ColumnDef){
			func(c *ast.ColumnDef) { c.NotNull, c.Default = false, nil },
			func(c *ast.ColumnDef) { c.NotNull = false },
			func(c *ast.ColumnDef) { c.Default = nil },
			func(c *ast.ColumnDef) { c.Generated, c.Stored = nil, false },
			func(c *ast.ColumnDef) { c.Stored = false },
			func(c *ast.ColumnDef) { c.Type.Collation = ast.DefaultCollation },
			func(c *ast.ColumnDef) {
				if simpler := c.Type.Kind.Info().Simpler; simpler != ast.OtherType && c.Type == column.Type {
					c.Type = ast.Type{Kind: simpler}
				}
			},
		} {
			out = append(out, rewritten(s, ast.Rewriter{ColumnDef: func(def ast.ColumnDef) ast.ColumnDef {
				if def.Name == column.Name {
					edit(&def)
				}
				return def
			}}))
		}
	}
	return append(out, columnsInPlaceOfGenerated(s, columns)...)
}

func wholeColumn(part ast.IndexPart) ast.IndexPart {
	if _, array := part.Expr.(ast.CastArray); array || part.Columns() == nil {
		return part
	}
	return ast.IndexPart{Column: part.Columns()[0]}
}

// columnsInPlaceOfGenerated indexes what a generated column reads, so that the column can go.
func columnsInPlaceOfGenerated(s *script.Script, columns []ast.ColumnDef) (out []*script.Script) {
	for _, c := range columns {
		for _, source := range ast.Columns(c.Generated) {
			out = append(out, rewritten(s, ast.Rewriter{IndexPart: func(part ast.IndexPart) ast.IndexPart {
				if part.Column == c.Name {
					part.Column = source
				}
				return part
			}}))
		}
	}
	return out
}
