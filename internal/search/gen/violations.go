package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// violations returns the rows of t over which a pending job would rightly fail.
func (p *prediction) violations(t *table) []row {
	var keys []ast.IndexDef
	var nulls []row
	for _, j := range p.pending(t) {
		keys, nulls = append(keys, j.uniqueBuilds()...), append(nulls, j.nulls()...)
	}
	return append(duplicated(t, keys), nulls...)
}

// meetsViolations reports whether j's next step finds a doubled key or a forbidden NULL. A scan sees only what is committed.
func (p *prediction) meetsViolations(j *job) bool {
	if j.tables == nil {
		return false
	}
	settled := !slices.ContainsFunc(p.clients, func(c *client) bool { return len(c.changes) > 0 })
	return settled && len(j.nulls()) > 0 ||
		(j.phase == script.Merge || j.phase == script.Backfill && settled) && len(duplicated(j.tables[0], j.uniqueBuilds())) > 0
}

func duplicated(t *table, keys []ast.IndexDef) []row {
	if len(keys) == 0 {
		return nil
	}
	return where(t.rows, func(a row) bool {
		// In a large table, only what clients wrote is worth comparing.
		return (len(t.rows) < smallestBatch || a.written > t.rows[0].written) && slices.ContainsFunc(t.rows, func(b row) bool {
			return a.id != b.id && slices.ContainsFunc(keys, func(x ast.IndexDef) bool { return collide(t.def, x, a, b) })
		})
	})
}

// nulls returns the rows with a NULL that j forbids, as long as j has yet to look for them.
func (j *job) nulls() []row {
	if j.failing || j.phase > script.DeleteOnly || j.tables == nil {
		return nil
	}
	t := j.tables[0]
	var rows []row
	for _, c := range t.def.Columns {
		if !c.NotNull && j.forbidsNull(c.Name) {
			rows = append(rows, where(t.rows, func(r row) bool { return r.get(c.Name).Kind == ast.NullLiteral })...)
		}
	}
	return rows
}

// forbidsNull reports whether a pending job is to make the column NOT NULL.
func (p *prediction) forbidsNull(t *table, name string) bool {
	return slices.ContainsFunc(p.pending(t), func(j *job) bool { return j.forbidsNull(name) })
}

func (j *job) forbidsNull(name string) bool {
	alter, ok := j.sql.(*ast.AlterTable)
	return ok && slices.ContainsFunc(alter.Changes, func(change ast.Change) bool {
		modify, _ := change.(ast.ModifyColumn)
		add, _ := change.(ast.AddIndex)
		return modify.Name == name && modify.Column.NotNull || add.Index.Primary() && add.Index.HoldsWhole(name)
	})
}
