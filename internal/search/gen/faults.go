package gen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// fault does something to a job, the owner or a node. What can be undone is undone after a few more operations.
func (g *generator) fault(j *job) {
	kind, ok := g.draw(faultOdds(), g.on)
	if !ok {
		return
	}
	if ahead := g.before(j); len(ahead) > 0 && kind != feature.Cancel && kind != feature.Kill {
		j = ahead[0]
	}
	op := script.Op{Job: j.name}
	undo := op
	switch kind {
	case feature.Cancel:
		op.Verb = script.Cancel
	case feature.Kill:
		op.Verb = script.Kill
	case feature.FlipOwner:
		// Now and then the ownership goes all the way round.
		op = script.Op{Verb: script.FlipOwner}
		for range oneOf(g.random, 0, 0, g.nodes-1) {
			g.add(op)
		}
	case feature.Pause:
		op.Verb, undo.Verb = script.Pause, script.Resume
	case feature.Hold:
		op.Verb, undo.Verb = script.Hold, script.Release
		g.unblock(j)
	default:
		op = script.Op{Verb: script.Lag, Node: g.someClient(1).node}
		undo = script.Op{Verb: script.Sync, Node: op.Node}
	}
	g.add(op)
	if kind == feature.Pause {
		// A job is paused, and can be resumed, only once it has tried to move.
		g.unblock(j)
		g.add(script.Op{Verb: script.Step, Job: j.name})
	}
	if kind == feature.Hold && g.on.Has(feature.FlipOwner) && g.chance(40) {
		// Nothing moves behind a held owner until another takes over.
		g.add(script.Op{Verb: script.FlipOwner})
	}
	if undo.Verb != script.Setup {
		g.whileFaulted(j)
		g.add(undo)
	}
}

// whileFaulted writes a few operations of any sort, while something is paused, held or lagging.
func (g *generator) whileFaulted(j *job) {
	for range g.between(2, 6) {
		switch n := g.IntN(10); {
		case n < 2 && g.on.Has(feature.FlipOwner):
			g.add(script.Op{Verb: script.FlipOwner})
		case n == 2 && g.on.Has(feature.Cancel):
			g.add(script.Op{Verb: script.Cancel, Job: j.name})
		case n < 4:
			g.unrelatedJob(j)
		case n < 7:
			if other := g.runnable(); other != nil {
				g.unblock(other)
				g.add(script.Op{Verb: script.Step, Job: other.name})
			}
		case j.started() && !j.ended():
			g.phaseTraffic(j)
		}
	}
}

// unrelatedJob starts a job that does not wait for j, as it is on another table.
func (g *generator) unrelatedJob(j *job) {
	before := len(g.jobs)
	if others := where(g.tables, func(t *table) bool { return !slices.Contains(j.tables, t) }); len(others) > 0 {
		g.submitOn(oneOf(g.random, others...))
	} else if g.on.Has(feature.Hold) && g.able.Has(feature.CreateTable) && before < maxJobs {
		g.submit(g.newTable(g.newName("t")))
	}
	if len(g.jobs) > before && g.chance(70) {
		g.add(script.Op{Verb: script.Step, Job: g.jobs[before].name})
	}
}
