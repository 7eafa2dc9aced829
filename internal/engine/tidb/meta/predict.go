package meta

import "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"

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
