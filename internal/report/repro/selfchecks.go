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
	const serially = "that is the result if each schema change runs whole"
	switch v.Fault {
	case selfcheck.RowsChanged, selfcheck.TwinRowsDiffer:
		return t.comparedRows(v, "")
	case selfcheck.Unreadable:
		return t.unreadable(v.Step, v.Table, v.Err)
	case selfcheck.BystanderChanged, selfcheck.TraceLeft, selfcheck.TwinSchemaDiffers:
		if v.Table == "" {
			return t.wrongRows(v.Step, "SELECT CONCAT('table ', LOWER(table_name)) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'", v.Want, v.Got)
		}
		why := map[selfcheck.Fault]string{
			selfcheck.BystanderChanged: "the schema change is meant for another table", selfcheck.TraceLeft: "the schema change failed", selfcheck.TwinSchemaDiffers: serially,
		}
		return t.wrongDefinition(v.Step, v.Table, linesOnlyIn(v.Want, v.Got), linesOnlyIn(v.Got, v.Want), why[v.Fault])
	case selfcheck.NameShared:
		return t.sharedName(v)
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

// sharedName asks the catalog whether it lists a name twice.
func (t *timeline) sharedName(v selfcheck.Violation) bool {
	const answer, why = "listed twice", "no two things of a kind have one name"
	listing := func(view, table, condition string) string {
		return catalogQuery(ast.Quote(answer), view, table) + condition + " HAVING COUNT(*) > 1"
	}
	named := func(column string) string { return " AND LOWER(" + column + ") = " + ast.Quote(v.Name) }
	var query string
	switch v.Objects {
	case selfcheck.Tables: // asked by name or only for names, TiDB answers from an index that has each once
		query = "SELECT " + ast.Quote(answer) + " FROM information_schema.tables WHERE table_schema = DATABASE() GROUP BY table_name HAVING COUNT(DISTINCT tidb_table_id, table_comment) > 1"
	case selfcheck.Columns:
		query = listing("columns", v.Table, named("column_name"))
	case selfcheck.Indexes:
		query = listing("statistics", v.Table, named("index_name")+" AND seq_in_index = 1")
	case selfcheck.Partitions:
		query = listing("partitions", v.Table, named("partition_name"))
	case selfcheck.CheckConstraints, selfcheck.ForeignKeys:
		query = listing("table_constraints", v.Table, named("constraint_name")+" AND constraint_type IN ('CHECK', 'FOREIGN KEY')")
	}
	return broken(t.check(v.Step, query, &trace.Result{Rows: textRows(answer)}), Assertion{Kind: ReturnsRows, Why: why})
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
			return t.missingParent(v.Step, child, key)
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

// missingParent asks for the columns of a table's foreign keys whose parent column does not exist.
func (t *timeline) missingParent(at int, child *trace.Table, key trace.ForeignKey) bool {
	query := catalogQuery("LOWER(constraint_name)", "key_column_usage", child.Name) + " AND referenced_table_name IS NOT NULL AND (LOWER(referenced_table_name), LOWER(referenced_column_name))" +
		" NOT IN (SELECT LOWER(table_name), LOWER(column_name) FROM information_schema.columns WHERE table_schema = DATABASE())"
	came, parent := &trace.Result{}, t.tableAt(at, key.Parent)
	for _, name := range key.ParentColumns {
		if parent == nil || !slices.ContainsFunc(parent.Columns, func(c trace.Column) bool { return c.Name == name }) {
			came.Rows = append(came.Rows, textRows(key.Name)...)
		}
	}
	return came.Rows != nil && broken(t.check(at, query, came), Assertion{Kind: ReturnsRows, Why: "a foreign key names a table and columns that exist"})
}

// refusedDefinition shows that the server refuses a definition, and rules out that it prints it.
func (t *timeline) refusedDefinition(v selfcheck.Violation) bool {
	_, body, _ := strings.Cut(v.SQL, "\n")
	body, _, _ = strings.Cut(body, "\n) ENGINE")
	t.check(v.Step, rebuild.Renamed(v.SQL, "rebuilt"), &trace.Result{Err: v.WantErr})
	return t.wrongDefinition(v.Step, v.Table, nil, []string{body}, "the server refuses this one")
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
	const why = "that is the result on a new table with the same definition and rows"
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
