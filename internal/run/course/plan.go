package course

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Plan is the way that a whole job is expected to go.
type Plan struct {
	Ahead Course
	// Named is set if every engine has these phases. Otherwise the job is moved by steps.
	Named bool
	// Early is set if the change shows from the first phase, as a drop does.
	Early bool
}

// PlanOf returns the plan of a job on a table, which is nil if there is none yet.
func (t Table) PlanOf(table *ast.CreateTable, job ast.Statement) Plan {
	switch job := job.(type) {
	case *ast.Reindex:
		return Plan{Ahead: append(slices.Clip(t.Of(AddIndex)), script.DeleteReorg)}
	case *ast.DropTable, *ast.RenameTable, *ast.TruncateTable:
		return Plan{Ahead: t.Of(WholeTable), Early: true}
	case *ast.AlterTable:
		if table != nil {
			return t.planOfAlter(table, job.Changes)
		}
	}
	return Plan{Ahead: Usual(Instant)}
}

func (t Table) planOfAlter(table *ast.CreateTable, changes []ast.Change) Plan {
	kinds := make([]Kind, len(changes))
	for i, change := range changes {
		kinds[i] = KindOf(table, change)
	}
	return t.PlanOfKinds(kinds)
}

// PlanOfKinds returns the plan of one statement with changes of these kinds.
func (t Table) PlanOfKinds(kinds []Kind) Plan {
	if len(kinds) == 1 {
		kind := kinds[0]
		if kind == AddPartition {
			return Plan{Ahead: t.Of(kind)[:1]}
		}
		return Plan{Ahead: t.Of(kind), Named: slices.Contains([]Kind{AddIndex, AddColumn, DropIndex, DropColumn}, kind), Early: kind.Drops()}
	}
	// The changes go one after another as far as they can be undone, and then show together.
	// All new indexes are built as one.
	var head, tail Course
	building := false
	for _, kind := range kinds {
		if kind == AddIndex && building {
			continue
		}
		building = building || kind == AddIndex
		one := t.Of(kind)
		// A drop's first phase is the one in which all show.
		shows := max(slices.Index(one, script.Public), 0)
		head, tail = append(head, one[:shows]...), append(tail, one[min(shows+1, len(one)):]...)
	}
	return Plan{Ahead: slices.Concat(head, t.Of(SeveralInstant), tail)}
}

// WayBack returns the holds of a job that fails at a phase.
func (t Table) WayBack(job ast.Statement, at script.Phase) Course {
	switch {
	case at == script.Queued:
		return nil
	case feature.OfStatement(job).Has(feature.ModifyColumn):
		return Course{at}
	}
	return t.Of(Rollback)
}
