package oracle

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// duplicateKey needs only the catalog and the scan, so it also judges tables that the row model has lost.
func duplicateKey(e evidence) []Finding {
	var findings []Finding
	e.eachTable(func(step int, view *trace.View, t *trace.TableView) {
		seen := view.Catalog.Table(t.Name)
		if seen == nil || len(t.Scan.Rows) < 2 || slices.ContainsFunc(t.Scan.Rows, func(r trace.Row) bool { return len(r) != len(seen.Columns) }) {
			return
		}
		def := &schema.Table{Columns: make([]schema.Column, len(seen.Columns))}
		for i, c := range seen.Columns {
			def.Columns[i].Name, def.Columns[i].Type = c.Name, c.Type
		}
		for _, x := range seen.Indexes {
			// A local index keeps keys apart only within a partition.
			if !x.Unique || len(x.Parts) == 0 || !x.Global && e.MayHoldMisplaced(seen, step) {
				continue
			}
			rows := t.Scan.Rows
			if x.Where != "" {
				rows = t.Covered[x.Name].Rows
			}
			if len(rows) > 0 && len(rows[0]) != len(seen.Columns) {
				continue
			}
			if twins, _ := model.DuplicatePair(def, e.keyOf(step, t.Name, x), rows); twins != nil {
				f := found(DuplicateKey, step, "two rows share a key of "+e.origin(seen, x.Name)+" index",
					fmt.Sprintf("Two rows of table %s share a key of unique index %s", t.Name, x.Name))
				f.Detail = fmt.Sprintf("rows %s and %s", twins[0], twins[1])
				f.Got = Side{Name: "table " + t.Name, Rows: trace.SortedRows(t.Scan.Rows), Only: trace.SortedRows(twins)}
				findings = append(findings, f)
			}
		}
	})
	return findings
}

// keyOf returns the parts of an observed index. Its expressions are the model's, where it has them.
func (e evidence) keyOf(step int, table string, x trace.Index) *schema.Index {
	key := &schema.Index{}
	for n, p := range x.Parts {
		part := ast.IndexPart{Column: p.Column, Prefix: p.Prefix}
		if p.Column == "" {
			part.Expr = e.modelledExpr(step, table, x.Name, n)
		}
		key.Parts = append(key.Parts, part)
	}
	return key
}

func (e evidence) modelledExpr(step int, table, index string, part int) ast.Expr {
	for _, s := range e.CatalogChecks {
		for _, t := range s.Tables {
			if s.Step != step || t.Name != table || t.Want == nil {
				continue
			}
			if i := t.Want.IndexAt(index); i >= 0 && part < len(t.Want.Indexes[i].Parts) {
				return t.Want.Indexes[i].Parts[part].Expr
			}
		}
	}
	return nil
}
