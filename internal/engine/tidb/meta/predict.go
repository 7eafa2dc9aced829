package meta

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Predict returns the job that s is likely to make. Only the server knows whether
// MODIFY COLUMN rewrites the data, so rewrites says what to assume.
func Predict(s ast.Statement, fastReorg, rewrites bool) *Job {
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

// actionOf returns the first action of c's kind.
func actionOf(c ast.Change) Action {
	if _, modifies := c.(ast.ModifyColumn); modifies {
		return ModifyColumn
	}
	return Action(slices.Index(kinds[:], course.KindOf(new(ast.CreateTable), c)))
}
