package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// cross has another client write a row, and then c's open transaction meet that row or its key.
// If a job has moved since c began, the two write under different schemas.
func (g *generator) cross(c *client, t *table) {
	writes, plain := g.on.Without(feature.Select), g.able.Intersect(feature.Of(feature.Insert, feature.Update, feature.Delete))
	now := len(g.ops)
	g.chasing = g.chance(40)
	g.act(g.idleClient(), t, oneOf(g.dice, writes, plain, plain))
	// A transaction's snapshot still has the version that was overwritten.
	var old, fresh row
	if i := slices.IndexFunc(t.rows, func(r row) bool { return r.written == now }); i >= 0 {
		fresh = t.rows[i]
		old = aim{table: t}.former(fresh)
	}
	g.chasing = true
	for range oneOf(g.dice, 1, 1, 2) {
		g.act(c, t, oneOf(g.dice, writes, plain, plain))
	}
	if old.exists() && g.chance(60) {
		g.lookUpOld(c, t, old, fresh)
	}
	if g.chance(50) {
		if g.finish(c); g.chance(80) {
			g.act(g.idleClient(), t, oneOf(g.dice, writes, plain))
		}
	}
	g.chasing = false
}

// lookUpOld has c seek a row by a key that it no longer has.
func (g *generator) lookUpOld(c *client, t *table, old, fresh row) {
	a := g.aimAt(c, t)
	changed := where(a.def.Indexes, func(x ast.IndexDef) bool {
		return !x.Invisible && !isHandle(x) && slices.ContainsFunc(sources(a.def, x), func(name string) bool { return old.get(name) != fresh.get(name) })
	})
	if len(changed) > 0 && !c.prepared && g.able.Covers(feature.Of(feature.Select, feature.IndexRead)) {
		x := oneOf(g.dice, changed...)
		g.exec(c, &ast.Select{Table: a.def.Table, Index: x.Name, Where: a.lookup(x, old), ForUpdate: g.on.Has(feature.ForUpdate) && g.chance(20)})
	}
}
