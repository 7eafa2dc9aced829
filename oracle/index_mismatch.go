package oracle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func indexMismatch(e evidence) []Finding {
	var findings []Finding
	faulty := map[string]bool{}
	e.eachTable(func(step int, view *trace.View, t *trace.TableView) {
		before := len(findings)
		// One index gives one finding: a full read that differs says more than the lookups that then do too.
		var broken []string
		for _, kind := range [...]trace.ProbeKind{trace.FullRead, trace.Lookup} {
			for _, p := range t.Probes {
				if p.Kind != kind || slices.Contains(broken, p.Index) {
					continue
				}
				if f, differs := e.judgeProbe(step, view, t.Name, p); differs {
					findings, broken = append(findings, f), append(broken, p.Index)
				}
			}
		}
		for _, index := range slices.Sorted(maps.Keys(t.Covered)) {
			if err := t.Covered[index].Err; err != nil {
				f := found(IndexMismatch, step, "condition of a partial index gives "+errorPattern(err),
					fmt.Sprintf("Reading table %s under the condition of index %s gives error %d", t.Name, index, err.Code))
				f.Detail = err.String()
				findings = append(findings, f)
			}
		}
		if broken == nil && t.Audit != nil {
			f := found(IndexMismatch, step, fmt.Sprintf("the server's own check gives error %d", t.Audit.Code),
				"The server's own check of table "+t.Name+" fails")
			f.Detail = t.Audit.String()
			findings = append(findings, f)
		}
		if len(findings) > before {
			faulty[t.Name] = true
		}
	})
	return append(findings, e.planMismatch(faulty)...)
}

// planMismatch judges the reads that leave more to the planner. They would only repeat a fault that a plainer
// read shows, so each kind is judged on the tables in which the kinds before it found nothing, at any check.
func (e evidence) planMismatch(faulty map[string]bool) (findings []Finding) {
	for _, kind := range [...]trace.ProbeKind{trace.RangeRead, trace.PlannedRead, trace.ClientRead} {
		explained := slices.Collect(maps.Keys(faulty))
		e.eachTable(func(step int, view *trace.View, t *trace.TableView) {
			for _, p := range t.Probes {
				if p.Kind != kind {
					continue
				}
				f, differs := e.judgeProbe(step, view, t.Name, p)
				if differs && !slices.ContainsFunc(tablesRead(view, t.Name, p), func(name string) bool { return slices.Contains(explained, name) }) {
					findings, faulty[t.Name] = append(findings, f), true
					return
				}
			}
		})
	}
	return findings
}

func tablesRead(view *trace.View, table string, p trace.Probe) []string {
	names := []string{table}
	if p.Kind == trace.ClientRead {
		query := words.Split(p.Query)
		for _, t := range view.Tables {
			if query.Mentions(t.Name) {
				names = append(names, t.Name)
			}
		}
	}
	return names
}

func (e evidence) judgeProbe(step int, view *trace.View, table string, p trace.Probe) (Finding, bool) {
	if p.ViaTable.Err != nil || p.ViaIndex.Err == nil && model.SameRows(p.ViaTable.Rows, p.ViaIndex.Rows) {
		return Finding{}, false
	}
	if slices.ContainsFunc(tablesRead(view, table, p), func(name string) bool { return e.prunedAway(step, view.Catalog.Table(name), p) }) {
		return Finding{}, false
	}
	subject, name := e.probeNames(view.Catalog.Table(table), table, p)
	where := fmt.Sprintf("on %s: %s", view.Node, p.Query)
	if err := p.ViaIndex.Err; err != nil {
		f := found(IndexMismatch, step, subject+" gives "+errorPattern(err), fmt.Sprintf("Reading %s gives error %d", name, err.Code))
		f.Detail = where + "\n" + err.String()
		return f, true
	}
	side := "index " + p.Index
	if p.Index == "" {
		side = "the query"
	}
	c := compare("table "+table, p.ViaTable.Rows, side, p.ViaIndex.Rows)
	f := found(IndexMismatch, step, subject+" "+c.shape(), capital(name)+" "+c.shape())
	f.Detail = where
	return c.into(f), true
}

// probeNames returns what a signature calls a probe, and what a title does.
func (e evidence) probeNames(t *trace.Table, table string, p trace.Probe) (subject, name string) {
	subject, name = e.origin(t, p.Index)+" index", fmt.Sprintf("index %s of table %s", p.Index, table)
	// Whether a partial index may serve a query is a decision of its own, with faults of its own.
	if p.Kind > trace.Lookup && t != nil && t.Index(p.Index) != nil && t.Index(p.Index).Where != "" {
		subject = "partial index"
	}
	switch p.Kind {
	case trace.FullRead:
	case trace.Lookup:
		return "lookup in " + subject, "a lookup in " + name
	case trace.RangeRead:
		return "range of " + subject, "a range of " + name
	case trace.PlannedRead:
		if t != nil && t.Partitions != nil {
			return "unhinted read of a partitioned table", "table " + table + " with no hint"
		}
		return "unhinted read", "table " + table + " with no hint"
	case trace.ClientRead:
		if p.Index != "" {
			return "a client's query through " + subject, "a client's query through " + name
		}
		return "a client's query", "a client's query of table " + table
	}
	return subject, name
}

// prunedAway reports whether a read may differ only as it sought rows in another partition than the one they were put in.
func (e evidence) prunedAway(step int, t *trace.Table, p trace.Probe) bool {
	if p.Kind == trace.FullRead || p.ViaIndex.Err != nil || !e.MayHoldMisplaced(t, step) {
		return false
	}
	if p.Kind == trace.ClientRead {
		return true // a count or an outer join turns a missed row into any difference
	}
	prunes := p.Kind == trace.PlannedRead
	if x := t.Index(p.Index); x != nil {
		prunes = t.Partitioning == nil || words.Split(x.Where).Mentions(t.Partitioning.Columns...) || slices.ContainsFunc(x.Parts, func(part trace.Part) bool {
			return part.Column == "" || slices.Contains(t.Partitioning.Columns, part.Column)
		})
	}
	return prunes && trace.Subtract(trace.SortedRows(p.ViaIndex.Rows), trace.SortedRows(p.ViaTable.Rows)) == nil
}

// origin tells an index that the setup made from one that a job built.
func (e evidence) origin(t *trace.Table, index string) string {
	if t == nil || t.Index(index) == nil {
		return "new"
	}
	var first *trace.Catalog
	for _, step := range e.Steps {
		for _, u := range step.Updates {
			if u.Catalog != nil && step.Op.Job == "" && step.Op.Client == "" && u.Jobs == nil {
				first = u.Catalog
			}
		}
	}
	if first != nil {
		for _, was := range first.Tables {
			same := was.ID == t.ID || was.Name == t.Name
			if same && slices.ContainsFunc(was.Indexes, func(x trace.Index) bool { return x.ID == t.Index(index).ID }) {
				return "existing"
			}
		}
	}
	return "new"
}
