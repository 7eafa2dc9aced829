package selfcheck

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// rebuilt judges the foreign keys, and each table against the copy that was made from its definition.
func (t *timeline) rebuilt(r *Report) {
	end := t.end()
	if t.Rebuild == nil || end == nil {
		return
	}
	add := func(v Violation, table string) {
		v.Step, v.Table = len(t.Steps)-1, table
		r.Violations = append(r.Violations, t.blame(v))
	}
	if !t.sets("foreign_key_checks", "tidb_enable_foreign_key") {
		for _, ref := range t.Rebuild.References {
			if v := t.judgeReference(ref); v != nil {
				add(*v, ref.Child)
			}
		}
	}
	for i := range t.Rebuild.Tables {
		rebuilt := &t.Rebuild.Tables[i]
		table, seen := end.Catalog.Table(rebuilt.Name), tableView(end, rebuilt.Name)
		if table == nil || seen == nil || seen.Scan.Err != nil {
			continue
		}
		v := t.judgeCopy(table, seen, rebuilt)
		if v != nil && t.explains(v, table, seen) {
			continue
		}
		if r.note(RebuiltTable, table); v != nil {
			add(*v, table.Name)
		}
	}
}

func (t *timeline) judgeReference(ref trace.Reference) *Violation {
	switch err := ref.Orphans.Err; {
	case err != nil && (err.Code == trace.NoSuchTable || err.Code == trace.UnknownColumn):
		return &Violation{Fault: ParentMissing, Err: err}
	case len(ref.Orphans.Rows) > 0 && !t.skipsValidation():
		return &Violation{Fault: Orphans, SQL: ref.After, Got: ref.Orphans.Rows}
	}
	return nil
}

func (t *timeline) judgeCopy(table *trace.Table, seen *trace.TableView, rebuilt *trace.RebuiltTable) *Violation {
	switch {
	case rebuilt.Refused != nil:
		return &Violation{Fault: DefinitionRefused, WantErr: rebuilt.Refused, SQL: seen.Create}
	case rebuilt.Rejected != nil:
		return &Violation{Fault: RowsRejected, WantErr: rebuilt.Rejected, SQL: seen.Create, Got: seen.Scan.Rows}
	}
	for _, pair := range rebuilt.Pairs {
		v := &Violation{Fault: CopyWriteDiffers, Pair: pair.Kind, SQL: pair.SQL, Err: pair.Original.Err, WantErr: pair.Copy.Err}
		if pair.Kind == trace.AllRows || pair.Kind == trace.OnePartition {
			v.Fault = CopyRowsDiffer
		}
		if (v.Err == nil) != (v.WantErr == nil) {
			if t.explainsOutcome(v, table) {
				continue
			}
			return v
		}
		columns := t.comparableColumns(table, seen, pair.Kind)
		v.Columns = columns
		v.Want, _ = project(pair.Copy.Rows, len(table.Columns), columns)
		if v.Got, _ = project(pair.Original.Rows, len(table.Columns), columns); !sameRows(v.Want, v.Got) {
			return v
		}
	}
	return nil
}

// comparableColumns leaves out what the server fills in a write, and what it computed under other settings.
func (t *timeline) comparableColumns(table *trace.Table, seen *trace.TableView, kind trace.PairKind) []int {
	masked := map[string]bool{}
	otherSettings := t.computedOtherwise(table, seen)
	for _, c := range table.Columns {
		filled := kind == trace.Insertion && (c.Automatic || isClocked(c)) || kind == trace.OtherRowWrite && c.OnUpdate
		masked[c.Name] = filled || c.Generated != "" && otherSettings
	}
	addDependants(masked, table)
	return columnsWhere(table, func(c trace.Column) bool { return !masked[c.Name] })
}

// computedOtherwise reports whether a table has expressions whose values may depend on the session that wrote a row:
// on its time zone, its formats, or on what its sql_mode makes of a date with a zero in it.
func (t *timeline) computedOtherwise(table *trace.Table, seen *trace.TableView) bool {
	create := words.Split(seen.Create)
	if len(table.Checks) == 0 && !create.Has("generated", "( (", ", (", "where") {
		return false
	}
	if create.Has("timestamp", "from_unixtime (", "unix_timestamp (") && t.sets("time_zone") ||
		t.sets("default_week_format", "div_precision_increment", "lc_time_names", "block_encryption_mode") {
		return true
	}
	return slices.ContainsFunc(seen.Scan.Rows, func(row trace.Row) bool {
		return slices.ContainsFunc(row, func(c trace.Cell) bool { return strings.Contains(c.Text, "-00") })
	})
}

// explainsOutcome reports whether a write may rightly fail on only one of a table and its copy.
func (t *timeline) explainsOutcome(v *Violation, table *trace.Table) bool {
	switch {
	case isTransient(v.Err) || isTransient(v.WantErr):
		return true
	case v.Err != nil && v.Err.Code == trace.NoDefault:
		// A definition cannot say that a column which allows NULL has no default.
		return t.anywhere(func(l words.List) bool { return l.Has("drop default") })
	case v.Pair != trace.Insertion:
		return false
	case slices.ContainsFunc(table.Columns, isClocked):
		return true
	case slices.ContainsFunc(table.Columns, func(c trace.Column) bool { return c.Automatic }):
		// The two draw different ids. But none may be in use, unless another node or a FORCE has had a hand in them.
		return v.Err == nil || v.Err.Code != trace.DuplicateKey || len(t.Steps[len(t.Steps)-1].Views) > 1 ||
			t.anywhere(func(l words.List) bool { return l.Has("force auto_increment", "force auto_random_base") })
	}
	return false
}

// explains reports whether the scenario itself may be why a table differs from its copy. The table then counts as not judged.
func (t *timeline) explains(v *Violation, table *trace.Table, seen *trace.TableView) bool {
	switch {
	case isTransient(v.WantErr), v.WantErr.Unparsed(), expires(seen):
		return true
	case v.Fault == DefinitionRefused:
		// A client's or a job's variables can switch on what the rebuild's session lacks.
		return t.anywhere(func(l words.List) bool {
			return l.Starts("set") && slices.ContainsFunc(l, func(w words.Word) bool {
				return strings.Contains(w.Text, "tidb_enable_") && !strings.HasSuffix(w.Text, "check_constraint") || strings.Contains(w.Text, "sql_require_")
			})
		})
	case t.skipsValidation():
		return true
	}
	return v.Fault != CopyRowsDiffer && t.computedOtherwise(table, seen)
}

func (t *timeline) skipsValidation() bool {
	return t.anywhere(func(l words.List) bool { return l.Has("without validation") })
}

// renames reports whether a table may have changed its name.
func (t *timeline) renames() bool { return t.anywhere(renamesTable) }

func renamesTable(l words.List) bool {
	for i := range l {
		if l[i].Is("rename") && !l[i+1:].Starts("column", "index", "key") {
			return true
		}
	}
	return false
}
