package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// dryRun works a statement out on a copy of its table's rows.
type dryRun struct {
	effect
	def          *ast.CreateTable
	rows         []row
	keys         []uniqueKey
	now, lastRow int
	shown        func(row) row
}

// uniqueKey is a unique index, which while it is built knows only the rows written since some operation.
type uniqueKey struct {
	def        ast.IndexDef
	since      int
	unfinished bool
}

// predict returns what c's statement would do, and changes nothing.
func (p *prediction) predict(c *client, statement ast.Statement) effect {
	if run, ok := statement.(*ast.Execute); ok && c.statement(run.Name) != nil {
		statement, _ = ast.Bind(c.statement(run.Name).Body, run.Args)
	}
	t := p.table(ast.Table(statement))
	if t == nil {
		return effect{}
	}
	r := dryRun{effect: effect{table: t}, def: c.sees(t), rows: slices.Clone(t.rows), keys: p.uniqueKeys(c, t), now: len(p.ops), lastRow: p.lastRow}
	r.shown = func(newest row) row { return p.shown(c, t, newest) }
	switch st := statement.(type) {
	case *ast.Insert:
		r.insert(st)
	case *ast.Update:
		for _, old := range r.matching(st.Where) {
			if shown := r.shown(old); shown.written == old.written || !slices.Equal(shown.cells, r.updated(shown, st.Set, row{}).cells) {
				r.update(old, st.Set, row{})
			} else {
				r.lock(old)
			}
		}
	case *ast.Delete:
		for _, old := range r.matching(st.Where) {
			r.write(old, row{})
		}
	case *ast.Select:
		if st.ForUpdate {
			for _, old := range r.matching(st.Where) {
				r.lock(old)
			}
		}
	}
	r.waits = slices.ContainsFunc(p.clients, func(other *client) bool { return other != c && r.meets(other) })
	return r.effect
}

func (p *prediction) uniqueKeys(c *client, t *table) (keys []uniqueKey) {
	for _, x := range c.sees(t).Indexes {
		if x.Unique() {
			keys = append(keys, uniqueKey{def: x})
		}
	}
	phase := p.phaseOf(t)
	if held := c.schemaHold(t); held != nil {
		phase = held.phase
	}
	for _, j := range p.pending(t) {
		for _, x := range j.uniqueBuilds() {
			since := len(p.ops) + 1
			if j.started() && phase >= script.BeforeMerge {
				since = 0
			} else if j.started() && phase >= script.WriteOnly {
				since = j.writable
			}
			keys = append(keys, uniqueKey{x, since, true})
		}
	}
	return keys
}

func (r *dryRun) matching(cond ast.Expr) []row {
	return where(r.rows, func(candidate row) bool {
		if !candidate.matches(r.def, cond) {
			return false
		}
		shown := r.shown(candidate)
		return shown.exists() && (shown.written == candidate.written || shown.matches(r.def, cond))
	})
}

func (r *dryRun) write(before, after row) {
	if after.exists() {
		after.written = r.now
		if partitionOf(r.def, after) < 0 {
			r.refusal = trace.NoPartition
		}
		for _, c := range r.def.Columns {
			if c.NotNull && c.Generated == nil && after.get(c.Name).Kind == ast.NullLiteral {
				r.refusal = trace.NullRefused
			}
		}
	}
	r.rows = replaced(r.rows, before, after)
	r.changes = append(r.changes, change{r.table, before, after})
}

func (r *dryRun) lock(old row) { r.locks = append(r.locks, change{r.table, old, old}) }

// conflicting returns the other rows that a unique index knows to have a key of this one.
func (r *dryRun) conflicting(candidate, old row) []row {
	if len(r.keys) == 0 {
		return nil
	}
	return where(r.rows, func(other row) bool {
		known := false
		for i := range r.keys {
			key := &r.keys[i]
			if other.id == candidate.id || !collide(r.def, key.def, candidate, other) || old.exists() && collide(r.def, key.def, old, candidate) {
				continue
			}
			known = known || other.written >= key.since
			r.probes = r.probes || key.unfinished
			r.duplicates = r.duplicates || other.written < key.since
		}
		return known
	})
}

func (r *dryRun) insert(st *ast.Insert) {
	names := st.Columns
	if names == nil {
		names = ast.ColumnNames(r.def.Columns)
	}
	for _, values := range st.Rows {
		r.lastRow++
		fresh := row{id: r.lastRow, cells: make([]cell, len(r.def.Columns))}
		for i, c := range r.def.Columns {
			var value ast.Expr = ast.Default{}
			if n := slices.Index(names, c.Name); n >= 0 && n < len(values) {
				value = values[n]
			}
			fresh.cells[i] = cell{c.Name, r.assigned(c.Name, value, row{}, row{})}
		}
		conflicting := r.conflicting(fresh, row{})
		switch {
		case len(conflicting) == 0 || st.Mode == ast.Replace:
			for _, rival := range conflicting {
				r.write(rival, row{})
			}
			r.write(row{}, fresh)
		case st.OnDuplicate != nil:
			r.update(conflicting[0], st.OnDuplicate, fresh)
		default:
			r.lock(conflicting[0])
			if st.Mode == ast.PlainInsert {
				r.refusal = trace.DuplicateKey
			}
		}
	}
}

func (r *dryRun) assigned(name string, value ast.Expr, old, inserted row) ast.Literal {
	if c := r.def.Column(name); value == (ast.Expr(ast.Default{})) && c != nil && c.Default != nil {
		return *c.Default
	}
	return old.in(r.def).EvalUpsert(value, inserted.in(r.def)).Literal()
}

func (r *dryRun) updated(next row, set []ast.Assignment, inserted row) row {
	for _, a := range set {
		next = next.with(a.Column, r.assigned(a.Column, a.Value, next, inserted))
	}
	return next
}

func (r *dryRun) update(old row, set []ast.Assignment, inserted row) {
	next := r.updated(old, set, inserted)
	if slices.Equal(old.cells, next.cells) {
		r.lock(old)
		return
	}
	for _, rival := range r.conflicting(next, old) {
		r.lock(rival)
		r.refusal = trace.DuplicateKey
	}
	r.write(old, next)
}

// meets reports whether the statement needs a row or a key that another client has locked.
func (r *dryRun) meets(other *client) bool {
	if other.optimistic || len(other.changes) == 0 {
		return false
	}
	for _, held := range other.changes {
		if held.table != r.table {
			continue
		}
		// A row that an open transaction has changed is still there for the others to match.
		for _, mine := range slices.Concat(r.changes, r.locks) {
			if r.clash(mine.before, held.before) || r.clash(mine.before, held.after) || r.clash(mine.after, held.before) || r.clash(mine.after, held.after) {
				return true
			}
		}
	}
	return false
}

func (r *dryRun) clash(a, b row) bool {
	return a.exists() && b.exists() && (a.id == b.id || slices.ContainsFunc(r.keys, func(key uniqueKey) bool { return collide(r.def, key.def, a, b) }))
}
