package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// class names a job by the way in which a server carries it out. The table may be nil.
func class(table *ast.CreateTable, job ast.Statement) uint64 {
	renames := feature.Of(feature.RenameIndex, feature.HideIndex, feature.RenameColumn, feature.ConvertCollation)
	if renames.Has(feature.OfJob(job)) {
		return named(feature.RenameIndex)
	}
	if feature.OfJob(job) == feature.MultiChange {
		return mix(named(feature.MultiChange), bit(buildsUnique(job)))
	}
	return mix(word(model.JobType(job)), bit(buildsUnique(job)), bit(table != nil && rewrites(table, job)))
}

func buildsUnique(job ast.Statement) bool {
	uses := feature.OfStatement(job)
	return uses.Has(feature.AddUniqueIndex) || uses.Has(feature.AddPrimaryKey)
}

func rewrites(table *ast.CreateTable, job ast.Statement) bool {
	alter, ok := job.(*ast.AlterTable)
	return ok && slices.ContainsFunc(alter.Changes, func(change ast.Change) bool {
		modify, _ := change.(ast.ModifyColumn)
		return slices.ContainsFunc(table.Columns, func(old ast.ColumnDef) bool {
			return old.Name == modify.Name && course.Rewrites(old.Type, modify.Column.Type)
		})
	})
}

func clusteredBy(table *ast.CreateTable) (columns []string) {
	for _, x := range table.Indexes {
		if x.Kind == ast.PrimaryKey && x.Clustering != ast.NonClustered {
			for _, p := range x.Parts {
				columns = append(columns, p.Column)
			}
		}
	}
	return columns
}

// alone returns the n-th change of an ALTER as a job of its own.
func alone(alter *ast.AlterTable, n int) *ast.AlterTable {
	return &ast.AlterTable{Table: alter.Table, Changes: alter.Changes[n : n+1]}
}

// nullability is the trait of a job that modifies a column, which is NOT NULL or not before and after.
func nullability(before, after bool) uint64 { return mix(3, bit(before), bit(after)) }

// leads is the trait of a job that modifies or drops the first column of such an index.
func leads(kind ast.IndexKind, drops bool) uint64 { return mix(4, uint64(kind), bit(drops)) }

// jobTraits describes a job beyond its kind: its features, and what it changes of a column.
func jobTraits(table *ast.CreateTable, job ast.Statement) (list []uint64) {
	for _, f := range feature.OfStatement(job).List() {
		list = append(list, mix(1, named(f)))
	}
	alter, ok := job.(*ast.AlterTable)
	if !ok || table == nil {
		return list
	}
	for n, change := range alter.Changes {
		if n > 0 {
			list = append(list, mix(8, class(table, alone(alter, n-1)), class(table, alone(alter, n))))
		}
		modify, _ := change.(ast.ModifyColumn)
		drop, _ := change.(ast.DropColumn)
		for _, old := range table.Columns {
			from, to := old.Type, modify.Column.Type
			if old.Name == modify.Name {
				list = append(list, mix(2, bit(from.Kind.IsString()), bit(to.Kind.IsString()), bit(from.Collation != to.Collation)),
					nullability(old.NotNull, modify.Column.NotNull), mix(9, bit(modify.Name != modify.Column.Name)))
			}
		}
		for _, x := range table.Indexes {
			if name := x.Parts[0].Column; name != "" && (name == modify.Name || name == drop.Name) {
				list = append(list, leads(x.Kind, name == drop.Name))
			}
		}
	}
	return list
}

// tableTraits describes a table: its features, and how rows are keyed and placed.
func tableTraits(table *ast.CreateTable) (list []uint64) {
	if table == nil {
		return nil
	}
	for _, f := range feature.OfStatement(table).Without(feature.CreateTable).Minus(feature.Types()).List() {
		list = append(list, mix(5, named(f)))
	}
	var handle uint64
	for _, x := range table.Indexes {
		if x.Kind == ast.PrimaryKey {
			handle = mix(bit(x.Clustering == ast.NonClustered), bit(len(x.Parts) > 1))
		}
	}
	list = append(list, mix(6, handle, bit(table.Partitioning != nil)))
	if table.Partitioning != nil {
		list = append(list, mix(7, uint64(table.Partitioning.Kind)))
	}
	return list
}

// uniqueColumns returns the columns of the first unique index that a job builds, and whether rows can share a key of it.
func uniqueColumns(table *ast.CreateTable, alter *ast.AlterTable) ([]string, bool) {
	n := slices.IndexFunc(alter.Changes, func(change ast.Change) bool {
		add, ok := change.(ast.AddIndex)
		return ok && add.Index.Kind != ast.PlainIndex
	})
	columns := gen.Subjects(table, alone(alter, n))
	return columns, !slices.ContainsFunc(table.Indexes, func(x ast.IndexDef) bool {
		return x.Kind != ast.PlainIndex && !slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return !slices.Contains(columns, p.Column) })
	})
}
