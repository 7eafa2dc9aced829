package repro

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/rebuild"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// violation asserts against a finding of the checks that need no model. What their copy or twin gave is the right result.
func (t *timeline) violation(f oracle.Finding) bool {
	return slices.ContainsFunc(selfcheck.Judge(t.record).Violations, func(v selfcheck.Violation) bool {
		return v.Step == f.Step && (v.Table == "" || strings.HasPrefix(f.Title, "Table "+v.Table+": ")) && t.fault(v)
	})
}

func (t *timeline) fault(v selfcheck.Violation) bool {
	subject := t.results[v.Step]
	if v.SQL == "" {
		subject = t.resultAt(v.Step, v.Job)
	}
	const serially = "so it does if each schema change runs whole"
	switch v.Fault {
	case selfcheck.RowsChanged, selfcheck.TwinRowsDiffer:
		return t.comparedRows(v, "")
	case selfcheck.Unreadable:
		return broken(t.check(v.Step, scan(v.Table, "*"), &trace.Result{Err: v.Err}), Assertion{})
	case selfcheck.BystanderChanged, selfcheck.TraceLeft, selfcheck.TwinSchemaDiffers:
		if v.Table == "" {
			return t.wrongRows(v.Step, "SELECT CONCAT('table ', LOWER(table_name)) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'", v.Want, v.Got)
		}
		return t.wrongDefinition(v.Step, v.Table, linesOnlyIn(v.Want, v.Got), linesOnlyIn(v.Got, v.Want))
	case selfcheck.ParentMissing, selfcheck.Orphans:
		return t.reference(v)
	case selfcheck.DefinitionRefused:
		return t.refusedDefinition(v)
	case selfcheck.RowsRejected:
		return t.rejectedRows(v)
	case selfcheck.CopyRowsDiffer, selfcheck.CopyWriteDiffers:
		return t.unlikeCopy(v)
	case selfcheck.TwinReadDiffers:
		return broken(subject, Assertion{Kind: ReturnsRows, Rows: v.Want, Why: serially})
	case selfcheck.FailsOnlyInTwin:
		return broken(subject, Assertion{Kind: Fails, Why: "it gives " + v.WantErr.String() + " if each schema change runs whole"})
	case selfcheck.FailsOnlyHere:
		return broken(subject, Assertion{Kind: AvoidsError, Code: v.Err.Code, Why: "it succeeds if each schema change runs whole, before it or after"})
	}
	return false
}

// comparedRows reads the columns by which a table, or a partition of it, was compared.
func (t *timeline) comparedRows(v selfcheck.Violation, partition string) bool {
	columns, want, got := t.columnList(v.Step, v.Table, v.Columns), v.Want, v.Got
	if columns == "1" {
		want, got = project(want, nil), project(got, nil)
	}
	return t.wrongRows(v.Step, "SELECT "+columns+" FROM "+ast.Ident(v.Table)+partition+" USE INDEX ()", want, got)
}

// linesOnlyIn returns the lines of one definition that occur nowhere in another.
func linesOnlyIn(definition, other []trace.Row) (lines []string) {
	for _, row := range definition {
		line := strings.TrimSuffix(row[0].Text, ",")
		if !strings.HasPrefix(line, "columns: ") && !slices.ContainsFunc(other, func(r trace.Row) bool { return strings.Contains(r[0].Text, line) }) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (t *timeline) reference(v selfcheck.Violation) bool {
	child := t.tableAt(v.Step, v.Table)
	for _, ref := range t.record.Rebuild.References {
		i := slices.IndexFunc(child.ForeignKeys, func(key trace.ForeignKey) bool { return key.Name == ref.Key })
		if ref.Child != v.Table || i < 0 || ref.After != v.SQL || ref.Orphans.Err != v.Err || v.Err == nil && len(ref.Orphans.Rows) == 0 {
			continue
		}
		key := child.ForeignKeys[i]
		if v.Err != nil {
			t.check(v.Step, rebuild.Orphans(child, key), &ref.Orphans)
			for line := range strings.Lines(t.createAt(v.Step, v.Table)) {
				if strings.Contains(strings.ToLower(line), "constraint `"+key.Name+"` foreign key") {
					return t.wrongDefinition(v.Step, v.Table, nil, []string{strings.Trim(line, " ,\n")})
				}
			}
			return false
		}
		if ref.After != "" {
			t.check(v.Step, ref.After, &trace.Result{})
		}
		// A fix may refuse to add the key, and a child then needs no parent.
		hasKey := " AND EXISTS (" + catalogQuery("1", "table_constraints", v.Table) + " AND constraint_name = " + ast.Quote(key.Name) + ")"
		return broken(t.check(v.Step, rebuild.Orphans(child, key)+hasKey, &ref.Orphans), Assertion{Kind: ReturnsRows, Why: "foreign key " + key.Name + " gives each child a parent"})
	}
	return false
}

// refusedDefinition shows that the server refuses a definition, and rules out that it prints it.
func (t *timeline) refusedDefinition(v selfcheck.Violation) bool {
	_, body, _ := strings.Cut(v.SQL, "\n")
	body, _, _ = strings.Cut(body, "\n) ENGINE")
	t.check(v.Step, rebuild.Renamed(v.SQL, "rebuilt"), &trace.Result{Err: v.WantErr})
	if !t.wrongDefinition(v.Step, v.Table, nil, []string{body}) {
		return false
	}
	t.steps[t.ends[v.Step]-1].Want.Why = "the server refuses that definition"
	return true
}

func (t *timeline) rejectedRows(v selfcheck.Violation) bool {
	var stored []int
	for i, c := range t.tableAt(v.Step, v.Table).Columns {
		if c.Generated == "" {
			stored = append(stored, i)
		}
	}
	columns, into := t.columnList(v.Step, v.Table, stored), "INSERT INTO rebuilt "
	if columns != "*" {
		into += "(" + columns + ") "
	}
	t.check(v.Step, "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00', allow_auto_random_explicit_insert = ON", &trace.Result{})
	t.check(v.Step, "CREATE TABLE rebuilt LIKE "+ast.Ident(v.Table), &trace.Result{})
	return broken(t.check(v.Step, into+scan(v.Table, columns), &trace.Result{Err: v.WantErr}), Assertion{Why: "a table's rows fit its own definition"})
}

func (t *timeline) unlikeCopy(v selfcheck.Violation) bool {
	const why = "so it does on a new table with the same definition and rows"
	t.check(v.Step, "SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00', allow_auto_random_explicit_insert = ON, foreign_key_checks = OFF", &trace.Result{})
	switch {
	case v.Err != nil:
		return broken(t.check(v.Step, v.SQL, &trace.Result{Err: v.Err}), Assertion{Why: why})
	case v.WantErr != nil:
		return broken(t.check(v.Step, v.SQL, &trace.Result{}), Assertion{Kind: Fails, Code: v.WantErr.Code, Why: why})
	case v.Pair == trace.OnePartition:
		return t.comparedRows(v, strings.TrimSuffix(v.SQL[strings.LastIndex(v.SQL, " PARTITION ("):], " USE INDEX ()"))
	case v.Fault == selfcheck.CopyWriteDiffers:
		t.check(v.Step, v.SQL, &trace.Result{})
	}
	return t.comparedRows(v, "")
}
