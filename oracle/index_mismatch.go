package oracle

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
)

func indexMismatch(e evidence) []Finding {
	var findings []Finding
	e.eachTable(func(step int, view *trace.View, t *trace.TableView) {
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
	})
	return findings
}

func (e evidence) judgeProbe(step int, view *trace.View, table string, p trace.Probe) (Finding, bool) {
	if p.ViaTable.Err != nil || p.ViaIndex.Err == nil && model.SameRows(p.ViaTable.Rows, p.ViaIndex.Rows) {
		return Finding{}, false
	}
	if e.prunedAway(step, view.Catalog.Table(table), p) {
		return Finding{}, false
	}
	subject := e.origin(view.Catalog.Table(table), p.Index) + " index"
	name := fmt.Sprintf("index %s of table %s", p.Index, table)
	if p.Kind == trace.Lookup {
		subject, name = "lookup in "+subject, "a lookup in "+name
	}
	where := fmt.Sprintf("on %s: %s", view.Node, p.Query)
	if err := p.ViaIndex.Err; err != nil {
		f := found(IndexMismatch, step, subject+" gives "+errorPattern(err), fmt.Sprintf("Reading %s gives error %d", name, err.Code))
		f.Detail = where + "\n" + err.String()
		return f, true
	}
	c := compare("table "+table, p.ViaTable.Rows, "index "+p.Index, p.ViaIndex.Rows)
	f := found(IndexMismatch, step, subject+" "+c.shape(), capital(name)+" "+c.shape())
	f.Detail = where
	return c.into(f), true
}

// prunedAway reports whether a lookup only lacks rows that it may have sought in another partition than the one they were put in.
func (e evidence) prunedAway(step int, t *trace.Table, p trace.Probe) bool {
	if p.Kind != trace.Lookup || p.ViaIndex.Err != nil || !e.MayHoldMisplaced(t, step) || t.Index(p.Index) == nil {
		return false
	}
	prunes := t.Partitioning == nil || slices.ContainsFunc(t.Index(p.Index).Parts, func(part trace.Part) bool {
		return part.Column == "" || slices.Contains(t.Partitioning.Columns, part.Column)
	})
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
