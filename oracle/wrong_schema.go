package oracle

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

func wrongSchema(e evidence) []Finding {
	var findings []Finding
	reported := map[string]bool{}
	for _, s := range e.CatalogChecks {
		for _, t := range s.Tables {
			// A running job may show its changes one by one.
			if reported[t.Name] || hasRunningJob(t) {
				continue
			}
			fault, name := schemaFault(t)
			if fault == "" {
				continue
			}
			reported[t.Name] = true
			c := compare("the model", describe(t.Want.DescribeLike(t.Got)), "the catalog of "+s.Node.String(), describe(t.Got))
			findings = append(findings, c.into(schemaFinding(s, t, fault, name)))
		}
	}
	return findings
}

func schemaFinding(s model.CatalogCheck, t model.TableCheck, fault, name string) Finding {
	when := afterJob(t.Jobs)
	if len(t.Jobs) > 0 && t.Jobs[len(t.Jobs)-1].Err != nil {
		when = strings.Replace(when, "after", "after failed", 1)
	}
	return found(WrongSchema, s.Step, fault+when, fmt.Sprintf("Table %s on %s: %s (%s)%s", t.Name, s.Node, fault, name, when))
}

func schemaFault(t model.TableCheck) (fault, name string) {
	for _, d := range schema.Diff(t.Want, t.Got) {
		if d.Fault != schema.IndexMissing { // that is index-vanished
			return d.Fault.String(), d.Name
		}
	}
	return unfinished(t)
}

// unfinished is the fault of a table with an index or a column that is not public, if it has one.
func unfinished(t model.TableCheck) (fault, name string) {
	if t.Got != nil && len(t.Got.Unfinished) > 0 && !t.Remains {
		kind, _, _ := strings.Cut(t.Got.Unfinished[0], " ")
		return "unfinished " + kind + " left", t.Got.Unfinished[0]
	}
	return "", ""
}

func describe(t *trace.Table) []trace.Row {
	if t == nil {
		return nil
	}
	var rows []trace.Row
	add := func(words ...string) {
		rows = append(rows, trace.Row{{Text: strings.Join(strings.Fields(strings.Join(words, " ")), " ")}})
	}
	for i, c := range t.Columns {
		add(fmt.Sprintf("column %d:", i+1), c.Name, c.Type.String(), textIf(c.NotNull, "NOT NULL"),
			textIf(c.HasDefault, "DEFAULT "+trace.Cell{Text: c.Default}.String()), textIf(c.Generated != "", "AS ("+c.Generated+")"), textIf(c.Stored, "STORED"))
	}
	for _, x := range t.Indexes {
		parts := make([]string, len(x.Parts))
		for i, p := range x.Parts {
			parts[i] = p.Column + textIf(p.Column == "", "expression"+textIf(t.Detailed, " "+p.Expr)) + textIf(p.Prefix > 0, fmt.Sprintf("(%d)", p.Prefix))
		}
		add(textIf(x.Unique, "unique"), "index", x.Name, "on", strings.Join(parts, ", "), textIf(x.Invisible, "invisible"), textIf(x.Where != "", "where "+x.Where))
	}
	if p := t.Partitioning; p != nil {
		add("partitioned by", string(p.Kind), "("+cmp.Or(p.Expr, strings.Join(p.Columns, ", "))+")")
	}
	for i, p := range t.Partitions {
		add(fmt.Sprintf("partition %d:", i+1), p.Name, textIf(p.Values != "", "("+p.Values+")"))
	}
	for _, left := range t.Unfinished {
		add("unfinished", left)
	}
	return rows
}

func textIf(cond bool, w string) string {
	if cond {
		return w
	}
	return ""
}
