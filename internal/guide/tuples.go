package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

// Tuples returns what happened in a run, as a sorted set of hashes. They hold no
// names or values, and are the same in every process.
func Tuples(t *trace.Trace) []uint64 { return read(t, model.Facts(t)).tuples }

// The families of tuple.
const (
	statementTuple = iota // a statement, its result and the job that it met
	shapeTuple            // a kind of write, a job, and one trait of the table or the job
	storyTuple            // the last three things that befell one unique key
	keyTuple              // the last two, or the last and the kind of write
	rowTuple              // the last two writes to one row
	faultTuple            // a fault, the job that it met and the faults before it
	jobTuple              // a job's move or end
	queueTuple            // two jobs, and how they meet
	families
)

// familyBits is how many low bits of a tuple hold its family.
const familyBits = 3

func familyOf(tuple uint64) int { return int(tuple%(1<<familyBits)) % families }

// mix hashes a tuple, with the finalizer of SplitMix64.
func mix(parts ...uint64) (h uint64) {
	for _, part := range parts {
		h += part + 0x9e3779b97f4a7c15
		h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
		h = (h ^ h>>27) * 0x94d049bb133111eb
		h ^= h >> 31
	}
	return h
}

// word hashes a text, with FNV-1a.
func word(text string) uint64 {
	h := uint64(14695981039346656037)
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * 1099511628211
	}
	return h
}

// named goes by a feature's name, since its number may change between releases.
func named(f feature.Feature) uint64 { return word(f.String()) }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func code(err *trace.Error) uint64 {
	if err == nil {
		return 0
	}
	return uint64(err.Code)
}

func resultCode(r *trace.Result) uint64 {
	if r == nil {
		return 0
	}
	return code(r.Err)
}

func sorted(set []uint64) []uint64 {
	slices.Sort(set)
	return slices.Compact(set)
}

// kindOf names a statement that reads or writes rows.
func kindOf(st ast.Statement) (feature.Feature, bool) {
	uses := feature.OfStatement(st)
	for _, f := range [...]feature.Feature{
		feature.Insert, feature.Replace, feature.InsertIgnore, feature.Upsert, feature.Update, feature.Delete,
		feature.ForUpdate, feature.IndexRead, feature.Select, feature.Vacuum,
	} {
		if uses.Has(f) {
			return f, true
		}
	}
	return 0, false
}

// jobTraits describes a job beyond its kind: its features, and what it changes of a column.
func jobTraits(table *ast.CreateTable, job ast.Statement) (list []uint64) {
	for _, f := range feature.OfStatement(job).Without(feature.OfJob(job)).List() {
		list = append(list, mix(1, named(f)))
	}
	alter, ok := job.(*ast.AlterTable)
	if !ok || table == nil {
		return list
	}
	for _, change := range alter.Changes {
		modify, _ := change.(ast.ModifyColumn)
		drop, _ := change.(ast.DropColumn)
		for _, old := range table.Columns {
			from, to := old.Type, modify.Column.Type
			if old.Name == modify.Name {
				list = append(list, mix(2, bit(from.Kind.IsString()), bit(to.Kind.IsString()), bit(from.Collation != to.Collation)),
					mix(3, bit(old.NotNull), bit(modify.Column.NotNull)))
			}
		}
		for _, x := range table.Indexes {
			if name := x.Parts[0].Column; name != "" && (name == modify.Name || name == drop.Name) {
				list = append(list, mix(4, uint64(x.Kind)))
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
	for _, f := range feature.OfStatement(table).Without(feature.CreateTable, feature.Decimal, feature.Datetime, feature.JSON).List() {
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
