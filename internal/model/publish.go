package model

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

func (m *model) database() schema.Database {
	db := make(schema.Database, len(m.names))
	for name, g := range m.names {
		if g.def != nil {
			db[name] = g.def
		}
	}
	return db
}

func (m *model) setupDDL(step *trace.Step) {
	if step.Result == nil || step.Result.Err != nil {
		return
	}
	setup := m.client("")
	j := m.newJob(step.Op.SQL, setup.settings|only(setup.untracked, unfollowable))
	j.Phase, j.misplaced = script.Done, m.mayMisplace(step.Op.SQL, m.at)
	var catalog *trace.Catalog
	for _, u := range step.Updates {
		if j.tentative {
			catalog = u.Catalog
		}
	}
	m.report.Facts[m.at].Judged = m.follows(j.sql)
	m.plan(j)
	m.consider(j, catalog)
	// The catalog that follows may show the new definition of an index that the setup made.
	m.report.CatalogChecks = nil
}

// consider publishes a job that has succeeded, or whose effect the catalog now shows.
func (m *model) consider(j *job, catalog *trace.Catalog) {
	succeeded := j.Ended() && j.Err == nil
	if !ast.IsDDL(j.sql) {
		if j.misplaced {
			m.noteMisplaced(j.written)
		}
		m.forgetChanged(j.sql, m.tablesOf(j))
		return
	}
	if !m.follows(j.sql) {
		m.forgetTables(m.tablesOf(j))
		return
	}
	if j.finalErr != nil && !m.rules.FailedBuildsRemain {
		return
	}
	next, refusal := schema.Apply(m.database(), m.withNames(j.sql, catalog))
	shown := refusal == nil && catalog != nil && shows(catalog, next, j.sql)
	switch {
	case shown && (succeeded || j.Phase == script.Public || m.changed(catalog, j.sql)): // the change may be one that does not show
		if emptiedBy(j.sql) != nil && !m.changed(catalog, j.sql) {
			m.forgetIfTruncated(j)
		}
		m.publish(j, next)
	case refusal != nil && m.rules.FailedBuildsRemain && j.risks&badName != 0 && validatesIndex(catalog, j.sql):
		m.forgetTables(ast.Tables(j.sql))
	case j.tentative && j.before == nil && j.after != nil && j.Phase == script.Public: // a new table, which clients may use at once
		m.forgetTables(ast.Tables(j.sql))
	case !succeeded:
	case j.overtaken != nil && m.ranFirst(j, catalog):
	case j.didNothing(refusal):
	case j.tentative && (refusal == nil || j.conditional):
		m.forgetTables(m.tablesOf(j))
	case refusal == nil:
		m.publish(j, next)
	case m.followedRename(j, catalog):
		m.forgetTables(m.tablesOf(j))
	case m.rules.FailedBuildsRemain && j.risks&badName != 0:
		// It dealt with the invalid index of a failed job.
	default:
		if refusal.Certain {
			m.deviate(&Deviation{Kind: MissingError, Step: m.at, SQL: j.written, Table: ast.Table(j.sql), Job: JobType(j.written), Cause: badName.String()})
		}
		m.forgetTables(ast.Tables(j.sql))
	}
}

// forgetIfTruncated gives up a table if j's partitions got rows while it ran. No catalog
// has shown the moment at which they were emptied, so those rows may stay or go.
func (m *model) forgetIfTruncated(j *job) {
	slot := m.names[ast.Table(j.sql)].slot
	m.each(func(w *state) *state {
		in, _, _ := split(w.tables[slot], emptiedBy(j.sql))
		if slices.ContainsFunc(in, func(r *row) bool { return r.rev >= j.began }) {
			return w.forget(slot, m.rev())
		}
		return w
	})
}

// withNames gives each unnamed index of s the name that the catalog shows. A server
// picks one at the submit, and avoids names that are gone by the time the job ends.
func (m *model) withNames(s ast.Statement, catalog *trace.Catalog) ast.Statement {
	alter, ok := s.(*ast.AlterTable)
	if !ok || catalog == nil || catalog.Table(alter.Table) == nil || m.names[alter.Table] == nil {
		return s
	}
	var taken []string
	for _, x := range m.names[alter.Table].def.Indexes {
		taken = append(taken, x.Name)
	}
	for _, c := range alter.Changes {
		if add, ok := c.(ast.AddIndex); ok {
			taken = append(taken, add.Index.Name)
		}
	}
	named := *alter
	named.Changes = slices.Clone(alter.Changes)
	for i, c := range named.Changes {
		add, ok := c.(ast.AddIndex)
		if !ok || add.Index.Name != "" || add.Index.Kind == ast.PrimaryKey {
			continue
		}
		for _, x := range catalog.Table(alter.Table).Indexes {
			if schema.IsDefaultName(x.Name, add.Index) && !slices.Contains(taken, x.Name) {
				add.Index.Name, taken = x.Name, append(taken, x.Name)
				named.Changes[i] = add
				break
			}
		}
	}
	return &named
}

// validatesIndex reports whether s is a REINDEX that has made public the invalid index of a failed job.
func validatesIndex(catalog *trace.Catalog, s ast.Statement) bool {
	rebuild, ok := s.(*ast.Reindex)
	if !ok || catalog == nil {
		return false
	}
	t := catalog.Table(rebuild.Table)
	return t != nil && t.Index(rebuild.Index) != nil
}

func shows(catalog *trace.Catalog, db schema.Database, s ast.Statement) bool {
	if rename, ok := s.(*ast.RenameTable); ok {
		// A job that was queued under an earlier name may be changing the definition meanwhile.
		return catalog.Table(rename.Table) == nil && catalog.Table(rename.To) != nil
	}
	return !slices.ContainsFunc(ast.Tables(s), func(name string) bool { return schema.Diff(db[name], catalog.Table(name)) != nil })
}

// changed reports whether anything public, even an id, is new about the table of s.
func (m *model) changed(catalog *trace.Catalog, s ast.Statement) bool {
	a, b := m.catalog.Table(ast.Table(s)), catalog.Table(ast.Table(s))
	if a == nil || b == nil {
		return a != b
	}
	return a.ID != b.ID || !slices.Equal(a.Columns, b.Columns) || !slices.Equal(a.Partitions, b.Partitions) ||
		emptiedBy(s) == nil && !slices.EqualFunc(a.Indexes, b.Indexes, func(x, y trace.Index) bool {
			return x.Name == y.Name && x.ID == y.ID && x.Invisible == y.Invisible
		})
}

// ranFirst accepts a catalog that the jobs would make in another serial order,
// with j ahead of one that was published while it waited.
func (m *model) ranFirst(j *job, catalog *trace.Catalog) bool {
	// The catalog may also show the jobs that came next.
	var next []ast.Statement
	for _, other := range m.jobs {
		if other != j && !other.published && other.finalErr == nil && other.Phase != script.Queued {
			next = append(next, other.sql)
		}
	}
	for at := range j.overtaken {
		order := slices.Insert(slices.Clone(j.overtaken), at, j.sql)
		for n := range len(next) + 1 {
			if touched, ok := makes(j.submitted, slices.Concat(order, next[:n]), catalog); ok {
				m.forgetTables(touched)
				return true
			}
		}
	}
	return false
}

// followedRename reports whether j changed the table that it was submitted on, under a name that the
// table got while j waited. Jobs on that name run beside j, and the catalog shows nothing certain until they end.
func (m *model) followedRename(j *job, catalog *trace.Catalog) bool {
	names := m.tablesOf(j)
	if len(ast.Tables(j.sql)) != 1 || len(names) != 2 {
		return false
	}
	moved := ast.Rewriter{Table: func(string) string { return names[1] }}.Statement(j.sql)
	if _, refusal := schema.Apply(m.database(), moved); refusal != nil {
		return !refusal.Certain // as for a job on the new name
	}
	_, shown := makes(m.database(), []ast.Statement{moved}, catalog)
	return shown || m.runningOn(m.names[names[1]].slot) != ""
}

// makes reports whether the statements, one after another, turn db into what the catalog shows of the tables that they touch.
func makes(db schema.Database, statements []ast.Statement, catalog *trace.Catalog) (touched []string, ok bool) {
	for _, s := range statements {
		var refusal *schema.Refusal
		if db, refusal = schema.Apply(db, s); refusal != nil {
			return nil, false
		}
		touched = append(touched, ast.Tables(s)...)
	}
	return touched, !slices.ContainsFunc(touched, func(name string) bool { return schema.Diff(db[name], catalog.Table(name)) != nil })
}

// publish makes a job's effect part of the schema, and of the rows in every state.
func (m *model) publish(j *job, db schema.Database) {
	m.interleave()
	j.published = true
	old := m.names
	m.names = maps.Clone(old)
	name := ast.Table(j.sql)
	switch s := j.sql.(type) {
	case *ast.CreateTable:
		j.slots = []int{m.newTable(name, db[name], true)}
	case *ast.DropTable:
		delete(m.names, name)
		m.renew(old[name], nil, true, func(*state) ([]*row, bool) { return nil, false })
	case *ast.TruncateTable:
		m.names[name] = m.renew(old[name], db[name], true, func(*state) ([]*row, bool) { return nil, true })
	case *ast.RenameTable:
		delete(m.names, name)
		m.names[s.To] = m.alter(j, old[name], db[s.To])
	default:
		if x, ok := exchangeOf(s); ok {
			m.exchange(j, x, old[name], old[x.With])
		} else {
			m.names[name] = m.alter(j, old[name], db[name])
		}
	}
	for _, other := range m.jobs {
		if !other.published && !other.Ended() {
			other.overtaken = append(other.overtaken, j.sql)
			if slices.Contains(ast.Tables(other.sql), name) {
				other.risks |= badName | schemaChange // as if the two had been submitted in the order in which they ran
			}
		}
	}
	m.replan()
}

func (m *model) replan() {
	for _, j := range m.jobs {
		if !j.published && !j.Ended() {
			m.plan(j)
		}
	}
	m.noteRows()
}

// newTable adds a table, which is empty if known, and returns its slot.
func (m *model) newTable(name string, def *schema.Table, known bool) int {
	g := &generation{slot: len(m.states[0].tables), def: def}
	m.names[name] = g
	m.each(func(w *state) *state { return w.withTable(&table{gen: g, known: known, rev: m.rev()}) })
	return g.slot
}

// renew gives a table its next generation, with the rows that each state yields.
func (m *model) renew(old *generation, def *schema.Table, moved bool, rows func(*state) ([]*row, bool)) *generation {
	g := &generation{slot: old.slot, def: def, prev: old, moved: moved}
	m.each(func(w *state) *state {
		was := w.tables[g.slot]
		t := &table{gen: g, rev: was.rev, old: was}
		if t.rows, t.known = rows(w); moved || !t.known {
			t.rev = m.rev()
		}
		return w.withTable(t)
	})
	for _, c := range m.clients {
		if c.waiting != nil && c.waiting.names[ast.Table(c.waiting.sql)] == old {
			c.waiting.unsure = true // it may be planned again
		}
	}
	return g
}

// mustPass keeps the states in which nothing in g's rows stands against the job.
func (m *model) mustPass(j *job, g *generation) {
	var why causes
	if !m.keep(func(w *state) bool {
		t := w.tables[g.slot]
		found := j.obstacles(g, t.rows)
		why |= found.must
		return !t.known || found.unsure || found.must == 0
	}) {
		m.deviate(&Deviation{Kind: MissingError, Step: m.at, SQL: j.written, Table: g.def.Name, Job: JobType(j.written), Cause: why.String()})
		m.giveUp()
	}
}

func (m *model) alter(j *job, old *generation, def *schema.Table) *generation {
	j.before, j.after = old.def, def
	m.mustPass(j, old)
	closed := emptiedBy(j.sql)
	return m.renew(old, def, closed != nil, func(w *state) ([]*row, bool) {
		t := w.tables[old.slot]
		if closed != nil {
			_, rest, ok := split(t, closed)
			return rest, ok
		}
		rows, problem := convertRows(t.rows, old.def, def)
		m.report.inexact = m.report.inexact || slices.ContainsFunc(cellsOf(rows), hasOpaque)
		return rows, t.known && problem.must == 0 && !problem.unsure
	})
}

// split returns the rows that are in the named partitions, and the others.
func split(t *table, partitions []string) (in, rest []*row, ok bool) {
	ok = t.known
	for _, r := range t.rows {
		_, sure := locate(t.gen.def, r.cells)
		if ok = ok && sure; inPartitions(t.gen.def, r.cells, partitions) {
			in = append(in, r)
		} else {
			rest = append(rest, r)
		}
	}
	return in, rest, ok
}

func (m *model) exchange(j *job, x ast.ExchangePartition, whole, plain *generation) {
	m.mustPass(j, plain)
	m.names[whole.def.Name] = m.renew(whole, whole.def, true, func(w *state) ([]*row, bool) {
		_, rest, ok := split(w.tables[whole.slot], []string{x.Name})
		return slices.Concat(rest, w.tables[plain.slot].rows), ok && w.tables[plain.slot].known
	})
	m.names[x.With] = m.renew(plain, plain.def, true, func(w *state) ([]*row, bool) {
		in, _, ok := split(w.tables[whole.slot].old, []string{x.Name})
		return in, ok
	})
	m.names[whole.def.Name].exchanged, m.names[x.With].exchanged = plain, whole
}

// forgetTables gives up the definitions and rows of tables, and whether they exist.
func (m *model) forgetTables(tables []string) {
	m.names = maps.Clone(m.names)
	for _, name := range tables {
		if g := m.names[name]; g == nil {
			m.newTable(name, nil, false)
		} else if g.def != nil {
			m.names[name] = m.renew(g, nil, true, func(*state) ([]*row, bool) { return nil, false })
		}
	}
	m.replan()
}

func (m *model) forgetSchema() {
	m.unknownTables = true
	m.forgetTables(slices.Sorted(maps.Keys(m.names)))
}
