package oracle

import (
	"regexp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// A table outside the subset has no model, so each of its catalogs is held to the one before.

// removing matches each word with which raw SQL can take an index away, or rebuild it.
var removing = regexp.MustCompile(`(?i)\b(DROP|MODIFY|CHANGE|RENAME|PARTITION|PARTITIONING|CONVERT|FLASHBACK|REPAIR|EXECUTE)\b`)

func unmodelledIndexVanished(e evidence) []Finding {
	var findings []Finding
	public, since := map[int64][]trace.Index{}, 0 // by table id
	for _, s := range e.CatalogChecks {
		if len(public) > 0 && slices.ContainsFunc(e.Steps[since:s.Step+1], removesDirectly) {
			clear(public)
		}
		since = s.Step + 1
		next := map[int64][]trace.Index{}
		for _, t := range s.Unmodelled {
			for _, x := range public[t.Got.ID] {
				switch got := t.Got.Index(x.Name); {
				case slices.ContainsFunc(t.Jobs, func(j model.JobCheck) bool { return mayRemoveUnmodelled(j, x) }):
				case got == nil:
					findings = append(findings, vanished(s, t, x.Name, "is gone"))
				case got.ID != x.ID:
					findings = append(findings, vanished(s, t, x.Name, "has a new id"))
				default:
					next[t.Got.ID] = append(next[t.Got.ID], x)
				}
			}
			if !hasRunningJob(t) {
				next[t.Got.ID] = t.Got.Indexes
			}
		}
		public = next
	}
	return findings
}

func hasRunningJob(t model.TableCheck) bool {
	return slices.ContainsFunc(t.Jobs, func(j model.JobCheck) bool { return j.Running })
}

// removesDirectly reports whether a step may have changed an index with no job.
func removesDirectly(step trace.Step) bool {
	switch s := step.Op.SQL.(type) {
	case *ast.Raw:
		return step.Op.Verb != script.Submit && removing.MatchString(s.Text)
	case *ast.Execute:
		return true
	}
	return step.Op.Verb == script.Setup
}

func mayRemoveUnmodelled(j model.JobCheck, x trace.Index) bool {
	if raw, ok := j.SQL.(*ast.Raw); ok {
		return removing.MatchString(raw.Text)
	}
	index := schema.Index{IndexDef: ast.IndexDef{Name: x.Name}}
	for _, p := range x.Parts {
		index.Parts = append(index.Parts, ast.IndexPart{Column: p.Column})
	}
	j.Running = true
	return mayRemove(j, index, true)
}

func unmodelledLeftovers(e evidence) []Finding {
	for _, s := range e.CatalogChecks {
		for _, t := range s.Unmodelled {
			if fault, name := unfinished(t); fault != "" && !hasRunningJob(t) {
				return []Finding{schemaFinding(s, t, fault, name)}
			}
		}
	}
	return nil
}
