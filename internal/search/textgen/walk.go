package textgen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

func (g *generator) live() []*job { return where(g.jobs, func(j *job) bool { return !j.ended() }) }

// ahead returns the jobs that must end before j starts.
func (g *generator) ahead(j *job) []*job {
	return where(g.jobs[:slices.Index(g.jobs, j)], func(other *job) bool {
		return !other.ended() && share(other.tables, j.tables)
	})
}

// walk takes the jobs to their ends a step at a time, with traffic and faults in between.
// It names no phase, since the generator only guesses which way the server takes.
func (g *generator) walk() {
	if g.chance(g.queues/2) && !g.jobs[len(g.jobs)-1].onWholeTables() {
		g.queue()
	}
	for live := g.live(); len(live) > 0; live = g.live() {
		j := oneOf(g.random, where(live, func(j *job) bool { return len(g.ahead(j)) == 0 })...)
		if len(g.ops) > longScenario {
			g.finish(j)
			continue
		}
		if !j.started() && g.chance(g.repairs) {
			g.repair(j.tables[0])
		}
		if j.started() || g.chance(8) {
			g.phaseTraffic(j)
		}
		if g.chance(g.faults / max(j.length, 2)) {
			g.fault(oneOf(g.random, live...))
		}
		queues, overtakes := g.queues/max(j.length, 1), 50
		if j.onWholeTables() {
			queues, overtakes = g.queues, 80
		}
		if j.started() && g.chance(queues) && g.queue() && g.chance(overtakes) {
			// The newcomer goes first, as far as the server lets it.
			g.finish(g.jobs[len(g.jobs)-1])
		}
		if !j.ended() {
			g.move(j)
		}
	}
}

// phaseTraffic writes what the clients do in one phase. The fewer phases a job has, the more is done in each.
func (g *generator) phaseTraffic(j *job) {
	count := g.between(1, 3)
	switch {
	case j.onWholeTables():
		count = g.between(1, 2)
	case j.length > 3:
		count = weightIf(g.chance(g.busy) || g.staleClient() != nil, oneOf(g.random, 1, 1, 2, 2, 3))
	}
	for range count {
		g.traffic(g.tableFor(j))
	}
}

// tableFor returns a table for the traffic that goes with j, or nil if none is left.
func (g *generator) tableFor(j *job) *table {
	near := where(slices.Concat(j.tables, j.tables[:1], g.related(j.tables[0])), func(t *table) bool { return slices.Contains(g.tables, t) })
	if len(near) == 0 {
		near = g.tables
	}
	return oneOf(g.random, near...)
}

// move takes j one step on, often past a transaction that stays open.
func (g *generator) move(j *job) {
	if len(j.Ahead) == 0 {
		g.finish(j)
		return
	}
	for c := g.staleClient(); c != nil; c = g.staleClient() {
		g.end(c)
	}
	scans := j.phase == script.Backfill || j.phase == script.Merge
	if t := g.tableFor(j); t != nil && g.may(feature.Transaction, g.straddles) {
		g.begin(t, scans)
	}
	if j.phase == script.Backfill && j.Ahead[0] == script.BeforeMerge && g.may(feature.BeforeImport, 70) {
		g.add(script.Op{Verb: script.Advance, Job: j.name, Phase: script.BeforeImport})
		g.traffic(g.tableFor(j))
	}
	g.add(script.Op{Verb: script.Step, Job: j.name})
	j.phase, j.Ahead = j.Ahead[0], j.Ahead[1:]
	if j.Early || j.phase == script.Public {
		j.show()
	}
	for _, c := range g.clients {
		c.stale = c.open
	}
}

func (j *job) show() {
	if !j.shown && !j.undone {
		j.shown = true
		j.tell(func(c *change) func() { return c.publish })
	}
}

// finish takes j to its end, however many steps are left.
func (g *generator) finish(j *job) {
	for _, c := range g.clients {
		g.end(c)
	}
	for last := g.ops[len(g.ops)-1]; last.Verb == script.Step && last.Job == j.name; last = g.ops[len(g.ops)-1] {
		g.ops = g.ops[:len(g.ops)-1]
	}
	g.add(script.Op{Verb: script.Advance, Job: j.name, Phase: script.Done})
	for _, ended := range append(g.ahead(j), j) {
		ended.show()
		ended.phase = script.Done
	}
}

var faultOdds = [...]odds{{feature.Cancel, 10}, {feature.Kill, 10}, {feature.Pause, 10}, {feature.FlipOwner, 10}}

func (g *generator) fault(j *job) {
	kind, ok := weighted(g.random, faultOdds[:], func(o odds) int { return weightIf(g.on.Has(o.feature), o.weight) })
	switch {
	case !ok:
	case kind.feature == feature.FlipOwner:
		g.add(script.Op{Verb: script.FlipOwner})
	case kind.feature == feature.Kill:
		g.add(script.Op{Verb: script.Kill, Job: j.name})
	case kind.feature == feature.Cancel:
		g.cancel(j)
	case j.started() && !j.shown:
		// A job is paused, and can be resumed, only once it has tried to move.
		for _, c := range g.clients {
			g.end(c)
		}
		g.add(script.Op{Verb: script.Pause, Job: j.name})
		g.add(script.Op{Verb: script.Step, Job: j.name})
		g.traffic(g.tableFor(j))
		g.add(script.Op{Verb: script.Resume, Job: j.name})
	}
}

func (g *generator) cancel(j *job) {
	g.add(script.Op{Verb: script.Cancel, Job: j.name})
	if j.shown || j.undone {
		return
	}
	j.tell(func(c *change) func() { return c.undo })
	if j.undone, j.Ahead = true, nil; j.started() {
		j.Ahead = g.courses.WayBack(nil, j.phase)
	}
}

// followUp tries the tables once the jobs have ended or failed, with more writes that must be refused.
func (g *generator) followUp() {
	defer func(nulls, violations int) { g.nulls, g.violations = nulls, violations }(g.nulls, g.violations)
	g.nulls, g.violations = max(g.nulls, 20), 60
	for range g.between(1, 3) {
		g.traffic(g.tableFor(g.jobs[len(g.jobs)-1]))
	}
	if t := g.tableFor(g.jobs[len(g.jobs)-1]); t != nil && g.may(feature.Select, 50) {
		g.run(g.idleClient(), g.read(t))
	}
}
