package selfcheck

import (
	"slices"
	"sort"
)

// noTrace compares the definitions before each schema change that failed with those after it.
func (t *timeline) noTrace(r *Report) {
	for _, j := range t.jobs {
		if j.err != nil {
			t.compareDefinitions(r, change{j.op.SQL, j.words}, j.moves[0], j.end)
		}
	}
	for _, s := range t.statements {
		if IsDDL(s.words) && s.result.Err != nil {
			t.compareDefinitions(r, change{s.op.SQL, s.words}, s.sent, s.at)
		}
	}
}

func (t *timeline) compareDefinitions(r *Report, failed change, began, ended moment) {
	firstAfter := func(m moment) int { return sort.Search(len(t.scans), func(i int) bool { return t.scans[i].at > m }) }
	i, n := firstAfter(began)-1, firstAfter(ended)
	// A DROP of several tables drops those that exist, and then fails over the others.
	if i < 0 || n == len(t.scans) || failed.words.Starts("drop table", "drop tables") {
		return
	}
	before, after := t.scans[i], t.scans[n]
	others, _ := t.changesBetween(before.at, after.at)
	// Only one is its own: two jobs may share a statement.
	if own := slices.IndexFunc(others, func(c change) bool { return c.sql == failed.sql }); own >= 0 {
		others = slices.Delete(others, own, own+1)
	}
	for _, seen := range before.Tables {
		old, table := before.Catalog.Table(seen.Name), after.Catalog.Table(seen.Name)
		// Another change can reach a table without naming it: through a foreign key, or a name that it had.
		reached := slices.ContainsFunc(others, func(c change) bool {
			return c.words.Mentions(seen.Name) || old == nil || len(old.ForeignKeys) > 0 || t.renames()
		})
		if reached || old == nil || seen.Create == "" || !failed.words.Mentions(seen.Name) {
			continue
		}
		v := Violation{Fault: TraceLeft, Step: after.step, Table: seen.Name, Job: failed.sql, JobFailed: true, Want: definition(old, &seen)}
		if now := tableView(after.View, seen.Name); table != nil && now != nil {
			v.Got = definition(table, now)
		}
		if r.note(NoTrace, old); !sameRows(v.Want, v.Got) {
			r.Violations = append(r.Violations, v)
		}
	}
}
