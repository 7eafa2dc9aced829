// Package course says through which phases each kind of schema change goes.
// Builds of a server differ in that, so a target may replace any course with
// the one that it has seen.
package course

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Course is the phases at which a job is held, in order, without Queued and Done.
// A step that has no name of its own repeats the phase before it.
type Course []script.Phase

// Phases returns the phases as a set.
func (c Course) Phases() script.Phases { return script.PhasesOf(c...) }

// After returns what follows the first hold at a phase. For a phase that c lacks, that is all of c.
func (c Course) After(phase script.Phase) Course { return c[slices.Index(c, phase)+1:] }

// Unmerged returns the course with fast reorg off, when there is no temporary index.
func (c Course) Unmerged() Course {
	return slices.DeleteFunc(slices.Clone(c), script.PhasesOf(script.BeforeMerge, script.Merge, script.Merged).Has)
}

// Table holds the courses that a target has learnt, with fast reorg on. It may be nil.
type Table map[Kind]Course

// Of returns the course of a kind: the one learnt, or else the usual one.
func (t Table) Of(k Kind) Course {
	if c, learnt := t[k]; learnt {
		return c
	}
	return Usual(k)
}

// Usual gives the courses of the simulator, which are those of TiDB 8.5.
func Usual(k Kind) Course {
	switch k {
	case AddIndex:
		return Course{script.DeleteOnly, script.WriteOnly, script.Backfill, script.BeforeMerge, script.Merge, script.Public}
	case AddColumn, Narrow, NarrowIndexed, ToChar, ToCharIndexed, ToVarchar, ToVarcharIndexed, Convert, ConvertIndexed:
		return Course{script.DeleteOnly, script.WriteOnly, script.Backfill, script.Public}
	case DropIndex, DropColumn, DropPartition, TruncatePartition:
		return Course{script.WriteOnly, script.DeleteOnly, script.DeleteReorg}
	case ForbidNull, ExchangePartition:
		return Course{script.WriteOnly, script.Public}
	case AddPartition:
		return Course{script.DeleteOnly, script.Public}
	case Repartition:
		return Course{script.DeleteOnly, script.WriteOnly, script.Backfill, script.DeleteReorg, script.Public}
	case AddConstraint:
		return Course{script.WriteOnly, script.Backfill, script.Public}
	case EnforceCheck:
		return Course{script.Backfill, script.WriteOnly, script.Public}
	case WholeTable, DropCheck:
		return Course{script.WriteOnly}
	case Rollback:
		return Course{script.DeleteOnly, script.DeleteReorg}
	case Instant, SeveralInstant:
	}
	return Course{script.Public}
}
