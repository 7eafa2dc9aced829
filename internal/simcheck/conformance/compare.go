// Package conformance compares the simulator with a real TiDB: it runs what a
// recorded history ran, and finds the first step at which the two part.
package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Difference is the first step at which two histories differ.
type Difference struct {
	Step      int
	Real, Sim string
}

func (d *Difference) String() string {
	return fmt.Sprintf("step %d:\n  real: %s\n  sim:  %s", d.Step+1, d.Real, d.Sim)
}

// Compare returns nil if two histories have the same outcomes, results, error
// codes, phases, schemas and tables. Ids, messages and the order of rows do not count.
func Compare(server, sim *trace.Trace) *Difference {
	detailed := hasDetails(server) && hasDetails(sim)
	a, b := summarize(server, detailed), summarize(sim, detailed)
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return &Difference{i, a[i], b[i]}
		}
	}
	return nil
}

// hasDetails reports whether a history's catalogs give defaults.
func hasDetails(t *trace.Trace) bool {
	for _, step := range t.Steps {
		for _, u := range step.Updates {
			if u.Catalog != nil && len(u.Catalog.Tables) > 0 {
				return u.Catalog.Tables[0].Detailed
			}
		}
	}
	return false
}

// summarize returns a line for each step, and one for the end.
func summarize(t *trace.Trace, detailed bool) []string {
	var lines []string
	jobs := map[string]string{}
	schema := ""
	var carried []trace.Update
	for i, step := range t.Steps {
		step.Updates, carried = slices.Concat(carried, step.Updates), nil
		// A target may make a job's first step at its submit, if the next line asks for it.
		if next := t.Steps[min(i+1, len(t.Steps)-1)].Op; step.Op.Verb == script.Submit && moves(next) && next.Job == step.Op.Job {
			carried, lines = step.Updates, append(lines, step.Op.String())
			continue
		}
		if before := t.Steps[max(i-1, 0)].Op; before.Verb == script.Submit && before.Job == step.Op.Job && moves(step.Op) && ends(step) {
			step.Outcome = trace.Ran // or skipped, or missed, by whether it ended at its submit
		}
		var events, arrivals []string
		for _, u := range step.Updates {
			for _, j := range u.Jobs {
				if state := describeJob(j); jobs[j.Name] != state && state != script.Queued.String() {
					jobs[j.Name], events = state, append(events, j.Name+" "+state)
				}
			}
			for _, a := range u.Arrivals {
				arrivals = append(arrivals, a.Client+" gets "+describeResult(&a.Result))
			}
		}
		// Each job's phases keep their order, and different jobs have none among themselves.
		slices.SortStableFunc(events, func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
		slices.Sort(arrivals)
		words := slices.Concat([]string{step.Op.String(), step.Outcome.String()}, arrivals, events)
		if step.Result != nil && (step.Op.Verb == script.Exec || step.Result.Err != nil) {
			words = append(words, describeResult(step.Result))
		}
		if now := lastSchema(step, schema, detailed); now != schema {
			schema, words = now, append(words, now)
		}
		if len(step.Views) > 0 {
			words = append(words, describeView(step.Views[0]))
		}
		lines = append(lines, strings.Join(words, "; "))
	}
	return append(lines, fmt.Sprint("finished: ", t.Finished, ", crashed: ", t.Crash != nil))
}

func ends(step trace.Step) bool {
	return slices.ContainsFunc(step.Updates, func(u trace.Update) bool {
		return slices.ContainsFunc(u.Jobs, func(j trace.Job) bool { return j.Name == step.Op.Job && j.Ended() })
	})
}

func describeJob(j trace.Job) string {
	switch {
	case j.Err != nil:
		return fmt.Sprint("error ", j.Err.Code)
	case j.RollingBack:
		return "rolling back at " + j.Phase.String()
	}
	return j.Phase.String()
}

func describeResult(r *trace.Result) string {
	if r.Err != nil {
		return fmt.Sprint("error ", r.Err.Code)
	}
	return fmt.Sprint(r.Affected, " affected ", trace.SortedRows(r.Rows))
}

func lastSchema(step trace.Step, before string, detailed bool) string {
	for _, u := range slices.Backward(step.Updates) {
		if u.Catalog != nil {
			return describeCatalog(u.Catalog, detailed)
		}
	}
	return before
}

func describeCatalog(c *trace.Catalog, detailed bool) string {
	var parts []string
	for _, t := range c.Tables {
		columns := slices.Clone(t.Columns)
		for i := range columns {
			c := &columns[i]
			c.ID, c.Declared, c.Automatic = 0, "", false // the simulator has none of these
			if !detailed {
				c.HasDefault, c.Default = false, ""
			} else if c.Type.Kind == ast.Decimal && strings.Contains(c.Default, ".") {
				c.Default = strings.TrimSuffix(strings.TrimRight(c.Default, "0"), ".")
			}
		}
		parts = append(parts, fmt.Sprint(t.Name, columns))
		for _, x := range t.Indexes {
			x.ID = 0
			parts = append(parts, fmt.Sprint(t.Name, ".", x))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

// describeView gives each table's rows, and the indexes that disagree with it. The probes themselves differ by target.
func describeView(v trace.View) string {
	var parts []string
	for _, t := range v.Tables {
		parts = append(parts, t.Name+": "+describeResult(&t.Scan))
		for _, p := range t.Probes {
			if describeResult(&p.ViaIndex) != describeResult(&p.ViaTable) {
				parts = append(parts, t.Name+"."+p.Index+" is corrupt")
			}
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), " ")
}
