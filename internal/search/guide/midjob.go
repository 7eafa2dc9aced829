package guide

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Features returns those that the guide's scenarios may have.
func (g *Guide) Features() feature.Set {
	able := g.config.Info.Abilities.Without(feature.UnconfinedSQL)
	if !able.Has(feature.RawSQL) {
		return able.Minus(feature.Wide())
	}
	return able
}

// midJob returns the features that ran while a job had begun and not ended. A statement, a fault or another
// job counts by itself. A read or a write that succeeds also counts for its table, its session and those jobs.
func (g *Guide) midJob(t *trace.Trace) (reached feature.Set) {
	uses := script.Op.Needs // the same within the subset, and far cheaper
	if g.config.Info.Abilities.Has(feature.RawSQL) {
		uses = script.Op.Uses
	}
	// The features of each job, session and table. The server's settings are under the table with no name.
	jobs, sessions, tables := map[string]feature.Set{}, map[string]feature.Set{}, map[string]feature.Set{}
	running := map[string]bool{}
	for _, step := range t.Steps {
		op := step.Op
		ran := step.Outcome != trace.Skipped && (step.Result == nil || step.Result.Err == nil)
		own := uses(op)
		if ran && len(running) > 0 && op.Verb != script.Submit {
			reached = reached.Union(own)
		}
		_, onRows := kindOf(op.SQL)
		_, executes := op.SQL.(*ast.Execute)
		_, prepares := op.SQL.(*ast.Prepare)
		onRows = onRows && !prepares || executes
		switch {
		case !ran:
		case op.Verb == script.Submit:
			jobs[op.Job] = own
		case op.Verb == script.Setup:
			name := slices.Concat(course.ScopeOf(op.SQL).Changes, []string{""})[0]
			if !onRows {
				tables[name] = tables[name].Union(own)
			}
		case op.Verb == script.Exec && !onRows:
			sessions[op.Client] = sessions[op.Client].Union(own.Intersect(sessionFeatures))
		case op.Verb == script.Exec && len(running) > 0:
			reached = reached.Union(sessions[op.Client]).Union(tables[""])
			for name := range running {
				reached = reached.Union(jobs[name])
			}
			for _, name := range mentioned(op.SQL, tables) {
				reached = reached.Union(tables[name])
			}
		}
		for _, update := range step.Updates {
			for _, j := range update.Jobs {
				if running[j.Name] = true; j.Phase == script.Queued || j.Ended() {
					delete(running, j.Name)
				}
				if j.Ended() && j.Err == nil && len(running) > 0 {
					reached = reached.Union(jobs[j.Name])
				}
			}
		}
	}
	return reached
}

// sessionFeatures last from the statement that sets them.
var sessionFeatures = feature.Of(feature.NonStrict, feature.TimeZone, feature.LazyUniqueness, feature.ReadCommitted, feature.BinaryPrepared)

func mentioned(s ast.Statement, tables map[string]feature.Set) []string {
	if _, raw := s.(*ast.Raw); !raw {
		return ast.Tables(s)
	}
	l := words.Of(s)
	return slices.DeleteFunc(slices.Collect(maps.Keys(tables)), func(name string) bool { return !l.Mentions(name) })
}
