package meta

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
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
		j.combine(rawActions(s, rewrites), rewrites)
	case *ast.AlterTable:
		actions := make([]Action, len(s.Changes))
		for i, c := range s.Changes {
			actions[i] = actionOf(c)
		}
		j.combine(actions, rewrites)
	}
	return j
}

// combine makes j the job that carries out the actions.
func (j *Job) combine(actions []Action, rewrites bool) {
	var changes []Change
	for _, action := range actions {
		j.Type, changes = action, append(changes, Change{Type: action})
		j.Reorg = j.Reorg || action.BuildsIndex() || action >= ReorganizePartition || action == ModifyColumn && rewrites
	}
	if len(changes) > 1 {
		j.Type, j.Multi = MultiChange, &Multi{Changes: changes}
	}
}

var featureActions = [...]struct {
	feature feature.Feature
	action  Action
}{
	{feature.CreateTable, CreateTable}, {feature.DropTable, DropTable}, {feature.AddColumn, AddColumn}, {feature.DropColumn, DropColumn},
	{feature.AddIndex, AddIndex}, {feature.AddUniqueIndex, AddIndex}, {feature.AddPrimaryKey, AddPrimaryKey},
	{feature.DropIndex, DropIndex}, {feature.DropPrimaryKey, DropPrimaryKey}, {feature.ModifyColumn, ModifyColumn},
	{feature.DropPartition, DropPartition}, {feature.TruncatePartition, TruncatePartition}, {feature.ExchangePartition, ExchangePartition},
	{feature.CoalescePartition, ReorganizePartition}, {feature.ReorganizePartition, ReorganizePartition},
	{feature.Repartition, Repartition}, {feature.RemovePartitioning, RemovePartitioning},
}

// rawActions returns what the words of a statement show it to do. With most set, it adds what it may do besides.
func rawActions(s *ast.Raw, most bool) (actions []Action) {
	_, text := words.JobVariables(s)
	l, uses := words.Split(text), feature.OfStatement(s)
	add := func(action Action, does bool) {
		if does {
			actions = append(actions, action)
		}
	}
	if !l.IsDDL() {
		return nil
	}
	if course.ScopeOf(s).Unknown {
		add(AddIndex, most)
		return actions
	}
	for _, known := range featureActions {
		add(known.action, uses.Has(known.feature))
	}
	if !l.Starts("alter table") {
		return actions
	}
	addsKey, enforces := uses.Has(feature.AddConstraint) && uses.Has(feature.ForeignKey), uses.Has(feature.AddConstraint) && !l.Has("not enforced")
	add(AddIndex, addsKey && most) // unless an index has the key's columns
	add(AddForeignKey, addsKey)
	add(AddCheck, enforces && l.Has("check ("))
	add(AlterCheck, enforces && most && l.Has("alter check", "alter constraint")) // unless it is enforced already
	add(DropCheck, l.Has("drop check", "drop constraint"))
	add(AddPartition, uses.Has(feature.AddPartition) && l.Has("values"))
	add(ReorganizePartition, uses.Has(feature.AddPartition) && !l.Has("values"))
	add(Repartition, !uses.Has(feature.Repartition) && l.Has("partition by"))
	for uses.Has(feature.MultiChange) && len(actions) < 2 {
		add(OtherAction, true)
	}
	return actions
}

// actionOf returns the first action of c's kind.
func actionOf(c ast.Change) Action {
	if _, modifies := c.(ast.ModifyColumn); modifies {
		return ModifyColumn
	}
	return Action(slices.Index(kinds[:], course.KindOf(new(ast.CreateTable), c)))
}
