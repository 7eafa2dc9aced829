package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// conflict has another client write a row, and then c's open transaction meet that row or its key.
// If a job has moved since c began, the two write under different schemas.
func (g *generator) conflict(c *client, t *table) {
	writes, plain := g.on.Without(feature.Select), g.able.Intersect(feature.Of(feature.Insert, feature.Update, feature.Delete))
	now := len(g.ops)
	g.onLastRow = g.chance(40)
	g.act(g.idleClient(), t, oneOf(g.random, writes, plain, plain))
	// A transaction's snapshot still has the version that was overwritten.
	var old, fresh row
	if i := slices.IndexFunc(t.rows, func(r row) bool { return r.written == now }); i >= 0 {
		fresh = t.rows[i]
		old = writer{table: t}.former(fresh)
	}
	g.onLastRow = true
	for range oneOf(g.random, 1, 1, 2) {
		g.act(c, t, oneOf(g.random, writes, plain, plain))
	}
	if old.exists() && g.chance(60) {
		g.lookUpOldKey(c, t, old, fresh)
	}
	if g.chance(50) {
		if g.finish(c); g.chance(80) {
			g.act(g.idleClient(), t, oneOf(g.random, writes, plain))
		}
	}
	g.onLastRow = false
}

// lookUpOldKey has c seek a row by a key that it no longer has.
func (g *generator) lookUpOldKey(c *client, t *table, old, fresh row) {
	a := g.writerFor(c, t)
	changed := where(a.def.Indexes, func(x ast.IndexDef) bool {
		return !x.Invisible && !isHandle(x) && slices.ContainsFunc(sources(a.def, x), func(name string) bool { return old.get(name) != fresh.get(name) })
	})
	if len(changed) > 0 && !c.prepared && g.able.Covers(feature.Of(feature.Select, feature.IndexRead)) {
		x := oneOf(g.random, changed...)
		g.exec(c, &ast.Select{Table: a.def.Table, Index: x.Name, Where: a.lookup(x, old), ForUpdate: g.on.Has(feature.ForUpdate) && g.chance(20)})
	}
}
