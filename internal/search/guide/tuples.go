package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Tuples returns what happened in a run, as a sorted set of hashes. They hold no
// names or values, and are the same in every process of one release.
func Tuples(t *trace.Trace) []uint64 { return stamped(read(t, model.Facts(t)).tuples) }

// stamp is in each set of tuples that leaves the package. Change it when tuples change their meaning.
const stamp = 3

func stamped(tuples []uint64) []uint64 { return append([]uint64{stamp}, tuples...) }

// Current reports whether stored tuples mean what this release's do.
func Current(tuples []uint64) bool { return slices.Contains(tuples, stamp) }

// family is a sort of tuple. Each gets an equal share of the guide's effort, so a
// small one is soon covered, and a large one does not drown it.
type family uint8

const (
	jobStart      family = iota // a job, and one trait of it
	jobSetting                  // what a job finds at its submit
	jobMove                     // a job's phase, or its end
	jobPair                     // two jobs, and how close they are
	jobOverlap                  // a trait of a job, and another that is ahead of it on the same column or index
	pairFault                   // a cancel of a job, and how close another is
	faultPhase                  // a fault, and the phase that it meets
	faultMix                    // a fault or a move, and the faults in force
	statement                   // a statement, its result and the phase that it meets
	sessionMode                 // a job, and how a statement is sent
	shape                       // a kind of write, a job, and one trait of the table or the job
	value                       // a write, a phase, and whether it brings a NULL
	rowPair                     // the last two writes to one row
	keyWrite                    // a kind of statement that meets a key of a unique index under construction
	keyState                    // the state in which it finds that key
	keyMove                     // that state, what it does to the key, and when
	keyEnd                      // the last such move of a key
	conflict                    // a transaction meets a row or a key that another client has written since it began
	afterConflict               // what comes next to such a row
	reread                      // how that transaction then looks rows up
	straddle                    // a job moves while a transaction is open
	outliving                   // a statement of a transaction that a job has ended under
	families
)

// familyBits is how many low bits of a tuple hold its family.
const familyBits = 5

func tuple(f family, parts ...uint64) uint64 { return mix(parts...)<<familyBits | uint64(f) }

func familyOf(tuple uint64) family { return family(tuple%(1<<familyBits)) % families }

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
