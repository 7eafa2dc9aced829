package repro

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

func (t *timeline) indexMismatch(f oracle.Finding) bool {
	for _, view := range t.record.Steps[f.Step].Views {
		for _, seen := range view.Tables {
			table := view.Catalog.Table(seen.Name)
			for _, p := range seen.Probes {
				if where := fmt.Sprintf("on %s: %s\n", view.Node, p.Query); strings.HasPrefix(f.Detail+"\n", where) {
					s := t.compareReads(f.Step, table, p)
					s.Node, s.Want.Broken = view.Node, true
					return true
				}
			}
			for _, name := range slices.Sorted(maps.Keys(seen.Covered)) {
				if came := seen.Covered[name]; came.Err != nil && came.Err.String() == f.Detail && table != nil && table.Index(name) != nil {
					query := scan(seen.Name, "*") + " WHERE (" + table.Index(name).Where + ") + 0 AND " + hasIndex(seen.Name, name)
					return broken(t.check(f.Step, query, &came), Assertion{Why: "it is the condition of index " + name})
				}
			}
			if seen.Audit != nil && seen.Audit.String() == f.Detail {
				return t.audit(f.Step, seen)
			}
		}
	}
	return false
}

// compareReads adds a read of the table, and one through an index that must agree with it. It returns the second.
func (t *timeline) compareReads(at int, table *trace.Table, p trace.Probe) *Step {
	if table == nil {
		table = &trace.Table{}
	}
	if p.Reference == "" {
		s := t.check(at, "ADMIN CHECK TABLE "+ast.Ident(table.Name), nil)
		s.Want = &Assertion{Why: "index " + p.Index + " agrees with the table"}
		return s
	}
	if x := table.Index(p.Index); x != nil && x.Invisible {
		t.check(at, "SET tidb_opt_use_invisible_indexes = ON", &trace.Result{})
	}
	reference := t.check(at, p.Reference, &p.ViaTable)
	s := t.check(at, p.Query, &p.ViaIndex)
	s.Want = &Assertion{Kind: SameRows, As: reference}
	if p.Index != "" && (p.ViaIndex.Err == nil || p.ViaIndex.Err.Code != trace.NoSuchIndex) {
		s.Want.Excused = trace.NoSuchIndex
	}
	return s
}

// audit adds the server's own check. It has two checkers, and the history does not say which complained.
func (t *timeline) audit(at int, seen trace.TableView) bool {
	statement := "ADMIN CHECK TABLE " + ast.Ident(seen.Name)
	t.check(at, "SET tidb_enable_fast_table_check = OFF", &trace.Result{})
	const partialIndex trace.Code = 8273 // which only the fast checker takes
	t.check(at, statement, nil).Want = &Assertion{Excused: partialIndex}
	t.check(at, "SET tidb_enable_fast_table_check = ON", &trace.Result{})
	return broken(t.check(at, statement, &trace.Result{Err: seen.Audit}), Assertion{})
}

func indexRows(table, index, columns string) string {
	return fmt.Sprintf("SELECT %s FROM information_schema.tidb_indexes WHERE table_schema = DATABASE() AND table_name = %s AND key_name = %s",
		columns, ast.Quote(table), ast.Quote(indexName(index)))
}

func indexName(name string) string {
	if name == ast.PrimaryName {
		return "PRIMARY"
	}
	return name
}

// hasIndex returns a condition that holds if the table has the index.
func hasIndex(table, index string) string { return "EXISTS (" + indexRows(table, index, "1") + ")" }

func (t *timeline) duplicateKey(f oracle.Finding) bool {
	for _, view := range t.record.Steps[f.Step].Views {
		for _, table := range view.Catalog.Tables {
			for _, x := range table.Indexes {
				if f.Got.Name != "table "+table.Name || !strings.HasSuffix(f.Title, " unique index "+x.Name) {
					continue
				}
				var key, conditions []string
				for _, p := range x.Parts {
					term := cmp.Or(p.Expr, ast.Ident(p.Column))
					if words.Split(p.Expr).Has("array )") {
						return false // its keys cannot be grouped
					}
					if p.Prefix > 0 {
						term = fmt.Sprintf("LEFT(%s, %d)", term, p.Prefix)
					}
					// The planner would take a unique column at its word, and count each group as one.
					key, conditions = append(key, "COALESCE("+term+", NULL)"), append(conditions, "("+term+") IS NOT NULL")
				}
				if x.Where != "" {
					conditions = append(conditions, "("+x.Where+")")
				}
				// A fix may refuse to build the index, and the rows may then share its key.
				conditions = append(conditions, hasIndex(table.Name, x.Name))
				query := fmt.Sprintf("%s WHERE %s GROUP BY %s HAVING COUNT(*) > 1", scan(table.Name, "COUNT(*)"), strings.Join(conditions, " AND "), strings.Join(key, ", "))
				t.check(f.Step, scan(table.Name, "*"), scanIn(view, table.Name))
				return broken(t.check(f.Step, query, nil), Assertion{Kind: ReturnsRows, Why: "index " + x.Name + " is unique", Instead: "a count above 1, as " + f.Detail + " share a key"})
			}
		}
	}
	return false
}

func scanIn(view trace.View, table string) *trace.Result {
	for i := range view.Tables {
		if view.Tables[i].Name == table {
			return &view.Tables[i].Scan
		}
	}
	return nil
}

func (t *timeline) indexVanished(f oracle.Finding, followed *model.Report) bool {
	for _, table := range tableChecks(followed, f.Step) {
		rest, _ := strings.CutPrefix(f.Title, "Index ")
		name, what, found := strings.Cut(rest, " of table "+table.Name+" ")
		if !found {
			continue
		}
		if strings.HasPrefix(what, "is gone") {
			query := indexRows(table.Name, name, "DISTINCT LOWER(key_name)")
			return broken(t.check(f.Step, query, &trace.Result{}), Assertion{Kind: ReturnsRows, Rows: textRows(name), Why: "nothing has dropped the index"})
		}
		query := indexRows(table.Name, name, "DISTINCT index_id")
		for at := range f.Step {
			if def := t.tableAt(at, table.Name); def != nil && def.Index(name) != nil {
				before := t.check(at, query, nil)
				return broken(t.check(f.Step, query, nil), Assertion{Kind: SameRows, As: before, Why: "nothing has rebuilt the index", Instead: "another id"})
			}
		}
	}
	return false
}
