package repro

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// tableChecks returns the definitions that were seen at a step of the history, the latest first.
func tableChecks(followed *model.Report, at int) (tables []model.TableCheck) {
	for _, c := range slices.Backward(followed.CatalogChecks) {
		if c.Step == at {
			tables = slices.Concat(tables, c.Tables, c.Unmodelled)
		}
	}
	return tables
}

func (t *timeline) wrongSchema(f oracle.Finding, followed *model.Report) bool {
	for _, table := range tableChecks(followed, f.Step) {
		if !strings.HasPrefix(f.Title, "Table "+table.Name+" on ") {
			continue
		}
		for _, d := range schema.Diff(table.Want, table.Got) {
			if strings.Contains(f.Signature, ": "+d.Fault.String()) {
				return t.difference(f.Step, table, d)
			}
		}
		if table.Got != nil && len(table.Got.Unfinished) > 0 {
			return t.leftover(f.Step, table.Got)
		}
	}
	return false
}

// catalogQuery reads a table's rows in one of information_schema's.
func catalogQuery(columns, from, table string) string {
	return fmt.Sprintf("SELECT %s FROM information_schema.%s WHERE table_schema = DATABASE() AND table_name = %s", columns, from, ast.Quote(table))
}

func (t *timeline) difference(at int, table model.TableCheck, d schema.Difference) bool {
	var want, got []trace.Row
	numbered := func(rows []trace.Row, name string) []trace.Row {
		return append(rows, trace.Row{{Text: strconv.Itoa(len(rows) + 1)}, {Text: name}})
	}
	switch d.Fault {
	case schema.TableMissing:
		return t.wrongRows(at, catalogQuery("LOWER(table_name)", "tables", table.Name), textRows(table.Name), nil)
	case schema.TableExtra:
		return t.wrongRows(at, catalogQuery("LOWER(table_name)", "tables", table.Name), nil, textRows(table.Name))
	case schema.IndexExtra:
		return t.wrongRows(at, indexRows(table.Name, d.Name, "DISTINCT LOWER(key_name)"), nil, textRows(d.Name))
	case schema.NullabilityDiffers:
		want, got = textRows("YES"), textRows("NO")
		if table.Want.Columns[table.Want.ColumnAt(d.Name)].NotNull {
			want, got = got, want
		}
		return t.wrongRows(at, catalogQuery("is_nullable", "columns", table.Name)+" AND column_name = "+ast.Quote(d.Name), want, got)
	case schema.TypeDiffers:
		i := table.Want.ColumnAt(d.Name)
		if column, want, got := typeDifference(table.Want.Columns[i].Type, table.Got.Columns[i].Type); column != "" {
			return t.wrongRows(at, catalogQuery(column, "columns", table.Name)+" AND column_name = "+ast.Quote(d.Name), textRows(want), textRows(got))
		}
	case schema.ColumnsDiffer:
		for _, c := range table.Want.Columns {
			want = numbered(want, c.Name)
		}
		for _, c := range table.Got.Columns {
			got = numbered(got, c.Name)
		}
		return t.wrongRows(at, catalogQuery("ordinal_position, LOWER(column_name)", "columns", table.Name), want, got)
	case schema.PartitionsDiffer:
		if table.Want.PartitionedOpaquely() {
			return t.wrongDefinition(at, table.Name, []string{"PARTITION BY"}, nil, "")
		}
		if p := table.Want.Partitioning; p != nil {
			for _, def := range p.Defs {
				want = numbered(want, def.Name)
			}
		}
		for _, p := range table.Got.Partitions {
			got = numbered(got, p.Name)
		}
		return t.wrongRows(at, catalogQuery("partition_ordinal_position, LOWER(partition_name)", "partitions", table.Name)+" AND partition_name IS NOT NULL", want, got)
	default:
	}
	// The server has its own spelling for the rest, so the line that it printed is ruled out.
	for line := range strings.Lines(t.createAt(at, table.Name)) {
		list := words.Split(line)
		names := slices.IndexFunc(list, func(w words.Word) bool { return line[w.Start] == '`' })
		if d.Fault == schema.PartitioningDiffers && list.Starts("partition by") || d.Name == ast.PrimaryName && list.Starts("primary key") ||
			names >= 0 && list[names].Text == d.Name && (names == 0) == (d.Fault != schema.IndexDiffers && d.Fault != schema.BoundsDiffer) {
			return t.wrongDefinition(at, table.Name, nil, []string{strings.TrimLeft(line, " ")}, rightDefinition(table.Want, d))
		}
	}
	return false
}

// typeDifference returns a column of information_schema.columns that tells two types apart, with its value for each, or "".
func typeDifference(a, b ast.Type) (column, ofA, ofB string) {
	switch {
	case b.Kind == ast.OtherType:
	case a.Kind != b.Kind:
		return "UPPER(data_type)", a.Kind.Info().Names[0], b.Kind.Info().Names[0]
	case a.Length != b.Length:
		return "COALESCE(character_maximum_length, numeric_precision)", strconv.Itoa(a.Length), strconv.Itoa(b.Length)
	case a.Scale != b.Scale:
		return "numeric_scale", strconv.Itoa(a.Scale), strconv.Itoa(b.Scale)
	case a.Unsigned != b.Unsigned:
		return "IF(column_type LIKE '%unsigned%', 'true', 'false') AS is_unsigned", strconv.FormatBool(a.Unsigned), strconv.FormatBool(b.Unsigned)
	case a.Collation == ast.Bin || a.Collation == ast.GeneralCI:
		return "collation_name", a.Collation.String(), b.Collation.String()
	}
	return "", "", ""
}

// rightDefinition says what the schema changes that succeeded have made of the part that differs.
func rightDefinition(want *schema.Table, d schema.Difference) string {
	def := &ast.CreateTable{Table: want.Name, Partitioning: want.Partitioning}
	for _, c := range want.Columns {
		def.Columns = append(def.Columns, c.ColumnDef)
	}
	if i := want.IndexAt(d.Name); i >= 0 && d.Fault == schema.IndexDiffers {
		def.Indexes = append(def.Indexes, want.Indexes[i].IndexDef)
	}
	return "the changes that succeeded amount to " + def.String()
}

// createAt returns what SHOW CREATE TABLE last gave by the end of a step of the history, or "".
func (t *timeline) createAt(at int, table string) (create string) {
	for _, step := range t.record.Steps[:at+1] {
		var views []trace.View
		for _, u := range step.Updates {
			if u.After != nil {
				views = append(views, *u.After)
			}
		}
		for _, view := range append(views, step.Views...) {
			for _, seen := range view.Tables {
				if seen.Name == table {
					create = seen.Create
				}
			}
		}
	}
	return create
}

func (t *timeline) wrongDefinition(at int, table string, has, lacks []string, why string) bool {
	var came *trace.Result
	if create := t.createAt(at, table); create != "" {
		came = &trace.Result{Rows: []trace.Row{{{Text: table}, {Text: create}}}}
	}
	return len(has)+len(lacks) > 0 && broken(t.check(at, "SHOW CREATE TABLE "+ast.Ident(table), came), Assertion{Kind: Shows, Has: has, Lacks: lacks, Why: why})
}

// leftover shows an index or a column that is not public by the name that it keeps in use.
func (t *timeline) leftover(at int, table *trace.Table) bool {
	alter := "ALTER TABLE " + ast.Ident(table.Name)
	want := Assertion{Kind: AvoidsError, Why: "no job is running, and the table shows no " + table.Unfinished[0]}
	switch kind, name, _ := strings.Cut(table.Unfinished[0], " "); {
	case kind == "index" && name != ast.PrimaryName && len(table.Columns) > 0:
		alter, want.Code = alter+" ADD INDEX "+ast.Ident(name)+" ("+ast.Ident(table.Columns[0].Name)+")", trace.DuplicateIndex
	case kind == "column":
		alter, want.Code = alter+" ADD COLUMN "+ast.Ident(name)+" INT", trace.DuplicateColumn
	default:
		return false
	}
	want.Instead = fmt.Sprintf("ERROR %d: the name is still in use", want.Code)
	return broken(t.check(at, alter, nil), want)
}
