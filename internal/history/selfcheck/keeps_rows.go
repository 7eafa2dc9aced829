package selfcheck

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// change is a job, or DDL that a client or a set-up runs whole.
type change struct {
	sql   ast.Statement
	words words.List
}

// keepsRows compares each scan with the one before, where only schema changes came between them.
func (t *timeline) keepsRows(r *Report) {
	for i := 1; i < len(t.scans); i++ {
		before, after := t.scans[i-1], t.scans[i]
		changes, alone := t.changesBetween(before.at, after.at)
		if alone && len(changes) > 0 && !t.renames() {
			compareBystanders(r, before, after, changes)
		}
		for n := 0; alone && len(changes) > 0 && n < len(before.Tables); n++ {
			if v := compareScans(r, before.View, after.View, before.Tables[n].Name, changes); v != nil {
				v.Step = after.step
				r.Violations = append(r.Violations, *v)
			}
		}
	}
}

// compareBystanders compares the definitions of the tables that no change is meant for. One with a foreign key follows its parent.
func compareBystanders(r *Report, before, after scan, changes []change) {
	for i := range before.Tables {
		seen := &before.Tables[i]
		old, table, now := before.Catalog.Table(seen.Name), after.Catalog.Table(seen.Name), tableView(after.View, seen.Name)
		altered := slices.ContainsFunc(changes, func(c change) bool { return c.words.Mentions(seen.Name) && !c.words.Starts("create table") })
		if altered || old == nil || table == nil || now == nil || len(old.ForeignKeys) > 0 {
			continue
		}
		if want, got := definition(old, seen), definition(table, now); !sameRows(want, got) {
			r.Violations = append(r.Violations, Violation{Fault: BystanderChanged, Step: after.step, Table: seen.Name, Job: changes[0].sql, Want: want, Got: got})
		}
	}
}

// changesBetween returns the schema changes that moved between two moments, and whether nothing else ran.
func (t *timeline) changesBetween(from, to moment) (changes []change, alone bool) {
	alone = true
	for _, s := range t.between(from, to) {
		commits := slices.ContainsFunc(t.transactions, func(txn *transaction) bool { return txn.end == s.at })
		if alone = alone && IsDDL(s.words) && !commits; IsDDL(s.words) {
			changes = append(changes, change{s.op.SQL, s.words})
		}
	}
	for _, j := range t.jobs {
		if slices.ContainsFunc(j.moves, func(m moment) bool { return from < m && m < to }) {
			changes = append(changes, change{j.op.SQL, j.words})
		}
	}
	return changes, alone
}

func compareScans(r *Report, before, after *trace.View, name string, changes []change) *Violation {
	old, oldRows := before.Catalog.Table(name), tableView(before, name)
	if old == nil || oldRows.Scan.Err != nil || expires(oldRows) {
		return nil
	}
	cause := changes[max(0, slices.IndexFunc(changes, func(c change) bool { return c.words.Mentions(name) }))]
	removal := slices.IndexFunc(changes, func(c change) bool { return RemovesRows(c.words) })
	table := successor(old, &after.Catalog)
	if removal >= 0 && changes[removal].words.Has("exchange") {
		table = after.Catalog.Table(name) // the two swap their ids
	}
	// A rename can take a table to another database.
	if table == nil && removal < 0 && !renamesTable(cause.words) {
		return &Violation{Fault: RowsChanged, Table: name, Job: cause.sql, Want: oldRows.Scan.Rows}
	}
	if table == nil || tableView(after, table.Name) == nil {
		return nil
	}
	seen := tableView(after, table.Name)
	switch {
	case expires(seen), seen.Scan.Err != nil && hasVirtualColumn(table):
		return nil
	case seen.Scan.Err != nil:
		return &Violation{Fault: Unreadable, Table: table.Name, Job: cause.sql, Err: seen.Scan.Err}
	}
	kept, known := oldRows.Scan.Rows, true
	if removal >= 0 {
		if len(changes) > 1 {
			return nil
		}
		kept, known = survivors(before, old, table, changes[removal].words)
	}
	from, to := unchangedColumns(old, table)
	want, wantFits := project(kept, len(old.Columns), from)
	got, gotFits := project(seen.Scan.Rows, len(table.Columns), to)
	if !known || !wantFits || !gotFits {
		return nil
	}
	r.note(KeepsRows, table)
	if sameRows(want, got) {
		return nil
	}
	return &Violation{Fault: RowsChanged, Table: table.Name, Job: cause.sql, Want: want, Got: got, Columns: to}
}

// unchangedColumns returns the places, in two definitions of a table, of the columns whose values a job has no reason to touch.
func unchangedColumns(before, after *trace.Table) (from, to []int) {
	for i, a := range before.Columns {
		n := slices.IndexFunc(after.Columns, func(b trace.Column) bool {
			return a.ID == b.ID && (a.ID != 0 || a.Name == b.Name) && a.Declared == b.Declared && a.NotNull == b.NotNull && a.Generated == b.Generated
		})
		// A virtual column follows the columns that it is computed from.
		if n >= 0 && (a.Generated == "" || a.Stored) {
			from, to = append(from, i), append(to, n)
		}
	}
	return from, to
}

// survivors returns the rows that a table holds after a step of a job that removes or swaps rows. Rows go with
// the id of their partition, and a partition that the job does not name must stay.
func survivors(before *trace.View, old, table *trace.Table, job words.List) (rows []trace.Row, known bool) {
	byID := map[int64]*trace.Result{}
	for i := range before.Tables {
		seen := &before.Tables[i]
		t := before.Catalog.Table(seen.Name)
		if t == nil || len(seen.Partitions) != len(t.Partitions) {
			return nil, false
		}
		byID[t.ID] = &seen.Scan
		for n, p := range t.Partitions {
			byID[p.ID] = &seen.Partitions[n]
		}
	}
	ids := map[int64]bool{table.ID: len(table.Partitions) == 0}
	for _, p := range table.Partitions {
		ids[p.ID] = true
	}
	for _, p := range old.Partitions {
		if job.Has("partition") && !job.Mentions(p.Name) && !job.Has("all", "first") {
			ids[p.ID] = true
		}
	}
	for id, holds := range ids {
		if part := byID[id]; holds && part != nil {
			if part.Err != nil {
				return nil, false
			}
			rows = append(rows, part.Rows...)
		}
	}
	return rows, true
}
