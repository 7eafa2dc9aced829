package meta

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
)

// Protocol says where builds differ in the states that a job goes through.
type Protocol struct {
	// DropWriteOnly and TruncateWriteOnly: dropping or truncating a partition begins at write-only.
	DropWriteOnly, TruncateWriteOnly bool
}

// Progress is how far a job has come.
type Progress struct {
	Phase script.Phase
	Ahead script.Phases
	// Closing marks a last change that has no phase of its own, such as the end of a drop.
	Closing bool
}

// Plan returns the phases at which a job that has not started can be held.
func (p Protocol) Plan(j *Job) script.Phases {
	var ahead script.Phases
	for _, c := range j.changes() {
		ahead |= script.PhasesOf(p.path(j, c)...)
	}
	return ahead
}

// Progress reads a job that has just made a change. It was at the phase before;
// table is its table after the change, or nil.
func (p Protocol) Progress(j *Job, table *Table, before script.Phase) Progress {
	changes := j.changes()
	if j.State == RolledBack {
		return Progress{Phase: before, Closing: true}
	}
	if j.State == RollingBack {
		return rollback(changes, before)
	}
	var ends script.Phases
	if p.Plan(j).Has(script.Public) {
		ends = script.PhasesOf(script.Public)
	}
	now := j.current(changes)
	if now < 0 {
		if ends != 0 && before != script.Public {
			return Progress{Phase: script.Public}
		}
		if before == script.Queued {
			// Its first change was its last, and a transaction may keep it here with the change in force.
			return Progress{Phase: script.Public, Closing: true}
		}
		return Progress{Phase: before, Closing: true}
	}
	progress := Progress{Phase: phaseOf(changes[now], table)}
	if c := changes[now]; c.SchemaState == WriteReorg && !c.Revertible && slices.Contains(p.path(j, c), script.Merge) {
		progress.Phase = script.Merge // it has merged, and its index no longer shows that
	}
	if progress.Phase != script.Public {
		progress.Ahead = ends
	}
	for i, c := range changes {
		path := p.path(j, c)
		switch {
		case c.State.finished():
		case i == now:
			progress.Ahead |= after(path, progress.Phase)
		case c.SchemaState == WriteReorg: // it is ready, and waits for the others
		case c.SchemaState == Absent || c.SchemaState == Public:
			progress.Ahead |= script.PhasesOf(path...)
		default:
			progress.Ahead |= after(path, phaseOf(c, nil))
		}
	}
	return progress
}

func (j *Job) changes() []Change {
	if j.Type == MultiChange && j.Multi != nil {
		return j.Multi.Changes
	}
	return []Change{{j.Type, j.State, j.SchemaState, true}}
}

// current returns the change that is under way, or -1 if all are finished. TiDB first
// prepares each change in turn, then publishes them together and finishes the drops.
func (j *Job) current(changes []Change) int {
	if j.Multi != nil && j.Multi.Revertible {
		for i, c := range slices.Backward(changes) {
			// A column that is to be NOT NULL has begun, and shows no state.
			if c.State == Running || c.SchemaState != Absent && c.SchemaState != Public {
				return i
			}
		}
	}
	return slices.IndexFunc(changes, func(c Change) bool { return !c.State.finished() })
}

func rollback(changes []Change, before script.Phase) Progress {
	progress := Progress{Phase: before, Closing: true}
	for _, c := range changes {
		if c.State.finished() {
			continue
		}
		progress.Closing = false
		if c.SchemaState != Absent && c.SchemaState != Public {
			progress.Phase = phaseOf(c, nil)
		}
	}
	progress.Ahead = after([]script.Phase{script.WriteOnly, script.DeleteOnly, script.DeleteReorg}, progress.Phase)
	return progress
}

func after(path []script.Phase, phase script.Phase) script.Phases {
	return script.PhasesOf(path[slices.Index(path, phase)+1:]...)
}

func phaseOf(c Change, table *Table) script.Phase {
	switch c.SchemaState {
	case DeleteOnly, ReplicaOnly:
		return script.DeleteOnly
	case WriteReorg:
		if c.Type.BuildsIndex() && table != nil {
			return table.buildPhase()
		}
		return script.Backfill
	case DeleteReorg:
		return script.DeleteReorg
	case Public:
		if c.Type != ModifyColumn {
			return script.Public
		}
	default:
	}
	// A column that is to be NOT NULL first refuses new NULLs, in no state of its own.
	return script.WriteOnly
}

// buildPhase returns the phase of the index that was added last.
func (t *Table) buildPhase() script.Phase {
	var newest Index
	for _, x := range t.Indexes {
		if x.State == WriteReorg && x.ID > newest.ID {
			newest = x
		}
	}
	switch newest.Backfill {
	case readyToMerge:
		return script.BeforeMerge
	case merging:
		return script.Merge
	}
	return script.Backfill
}

// path returns the phases of one change, in order.
func (p Protocol) path(j *Job, c Change) []script.Phase {
	build := func(rest ...script.Phase) []script.Phase {
		return append([]script.Phase{script.DeleteOnly, script.WriteOnly, script.Backfill}, rest...)
	}
	drop := []script.Phase{script.WriteOnly, script.DeleteOnly, script.DeleteReorg}
	switch c.Type {
	case AddIndex, AddPrimaryKey:
		if j.Settings != nil && j.Settings.FastReorg {
			return build(script.BeforeMerge, script.Merge, script.Public)
		}
		return build(script.Public)
	case AddColumn:
		return build(script.Public)
	case ModifyColumn:
		if j.Reorg || c.SchemaState != Absent && c.SchemaState != Public {
			return build(script.Public)
		}
	case ReorganizePartition, Repartition, RemovePartitioning:
		return build(script.DeleteReorg, script.Public)
	case DropIndex, DropPrimaryKey, DropColumn:
		return drop
	case DropPartition, TruncatePartition:
		if c.Type == DropPartition && p.DropWriteOnly || c.Type == TruncatePartition && p.TruncateWriteOnly {
			return drop
		}
		return drop[1:]
	case DropTable:
		return drop[:1] // a table that is not public cannot be locked again
	case AddPartition:
		return []script.Phase{script.DeleteOnly, script.Public}
	case ExchangePartition:
		return []script.Phase{script.WriteOnly, script.Public}
	case CreateTable:
		return nil
	default:
	}
	return []script.Phase{script.Public}
}

// Foresee returns the job that s is likely to make. Only the server knows whether
// MODIFY COLUMN rewrites the data, so rewrites says what to assume.
func Foresee(s ast.Statement, fastReorg, rewrites bool) *Job {
	j := &Job{Settings: &Settings{FastReorg: fastReorg}}
	switch s := s.(type) {
	case *ast.CreateTable:
		j.Type = CreateTable
	case *ast.DropTable:
		j.Type = DropTable
	case *ast.Raw:
		if rewrites {
			j.Type, j.Reorg = AddIndex, true
		}
	case *ast.AlterTable:
		j.Type, j.Multi = MultiChange, &Multi{}
		for _, c := range s.Changes {
			action := actionOf(c)
			j.Multi.Changes = append(j.Multi.Changes, Change{Type: action})
			j.Reorg = j.Reorg || action.BuildsIndex() || action >= ReorganizePartition || action == ModifyColumn && rewrites
		}
		if len(s.Changes) == 1 {
			j.Type, j.Multi = j.Multi.Changes[0].Type, nil
		}
	}
	return j
}

func actionOf(c ast.Change) Action {
	switch c := c.(type) {
	case ast.AddIndex:
		return AddIndex
	case ast.DropIndex:
		return DropIndex
	case ast.AddColumn:
		return AddColumn
	case ast.DropColumn:
		return DropColumn
	case ast.ModifyColumn:
		return ModifyColumn
	case ast.AddPartition:
		if c.Defs != nil {
			return AddPartition
		}
		return ReorganizePartition
	case ast.CoalescePartition, ast.ReorganizePartition, ast.Repartition, ast.RemovePartitioning:
		return ReorganizePartition
	case ast.DropPartition:
		return DropPartition
	case ast.TruncatePartition:
		return TruncatePartition
	case ast.ExchangePartition:
		return ExchangePartition
	}
	return OtherAction
}
