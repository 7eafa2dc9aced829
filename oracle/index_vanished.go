package oracle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

func indexVanished(e evidence) []Finding {
	type key struct {
		slot, index int
		name        string
	}
	var findings []Finding
	ids, gone := map[key]int64{}, map[key]bool{}
	for _, s := range e.CatalogChecks {
		// A definition that the model loses and takes up again may be another table's.
		kept := map[int]bool{}
		for _, t := range s.Tables {
			kept[t.Slot] = true
		}
		maps.DeleteFunc(ids, func(k key, _ int64) bool { return !kept[k.slot] })
		for _, t := range s.Tables {
			if t.Want == nil || t.Got == nil {
				continue
			}
			for _, x := range t.Want.Indexes {
				k := key{t.Slot, x.ID, x.Name}
				got := t.Got.Index(x.Name)
				id, seen := ids[k]
				what := ""
				switch {
				case slices.ContainsFunc(t.Jobs, func(j model.JobCheck) bool { return mayRemove(j, x, got != nil) }):
					delete(ids, k)
				case got == nil:
					what = "is gone"
				case seen && id != got.ID:
					what = "has a new id"
				default:
					ids[k] = got.ID
				}
				if what != "" && !gone[k] {
					gone[k] = true
					findings = append(findings, vanished(s, t, x.Name, what))
				}
			}
		}
	}
	return findings
}

func vanished(s model.CatalogCheck, t model.TableCheck, index, what string) Finding {
	f := found(IndexVanished, s.Step, "index "+what+afterJob(t.Jobs),
		fmt.Sprintf("Index %s of table %s %s%s", index, t.Name, what, afterJob(t.Jobs)))
	f.Detail = fmt.Sprintf("no job that succeeded removes or rebuilds index %s, and on %s it %s", index, s.Node, what)
	return f
}

// mayRemove reports whether a job's own effect takes x away or rebuilds it. Once
// the job has ended, the index must be public again, though with any id.
func mayRemove(j model.JobCheck, x schema.Index, present bool) bool {
	if !j.Running && !present {
		return false
	}
	if s, ok := j.Outline.(*ast.Reindex); ok {
		return s.Index == x.Name
	}
	if raw, ok := j.Outline.(*ast.Raw); ok {
		return removing.MatchString(raw.Text)
	}
	alter, ok := j.Outline.(*ast.AlterTable)
	return ok && slices.ContainsFunc(alter.Changes, func(c ast.Change) bool {
		switch c := c.(type) {
		case ast.DropIndex:
			return c.Name == x.Name
		case ast.RenameIndex:
			return c.Name == x.Name || c.To == x.Name
		case ast.DropColumn:
			return x.Uses(c.Name)
		case ast.ModifyColumn:
			return x.Uses(c.Name) || x.Uses(c.Column.Name)
		case ast.Repartition, ast.RemovePartitioning, ast.ReorganizePartition, ast.AddPartition, ast.CoalescePartition:
			return present // global indexes are built again
		}
		return false
	})
}

// afterJob names the job that was at work on a table, whether it was still running or had just ended.
func afterJob(jobs []model.JobCheck) string {
	if len(jobs) == 0 {
		return ""
	}
	return " after " + model.JobType(jobs[len(jobs)-1].SQL)
}
