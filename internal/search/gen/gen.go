// Package gen writes scenarios.
//
// Each scenario uses a small random subset of the target's features. While it is
// written, a prediction of the schema, the rows, the jobs and the locks is
// kept, so that its statements are legal and aim at rows and keys in use.
package gen

import (
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

const (
	// MaxOps bounds the length of a generated scenario.
	MaxOps = 90

	// attempts is how often a choice is made again before it is given up.
	attempts   = 8
	maxJobs    = 3
	maxColumns = 7

	mainTable  = "t"
	spareTable = "u"
)

// Scenario returns a random scenario that the target can run.
func Scenario(rng *rand.Rand, info driver.Info) *script.Script { return Drafted(rng, info, nil) }

// Drafted is Scenario, with each part chosen among a few drafts by the scorer, if there is one.
func Drafted(rng *rand.Rand, info driver.Info, scorer Scorer) *script.Script {
	return Aimed(rng, info, feature.Set{}, scorer)
}

// Aimed is Drafted with some features switched on and made likely. The result may still lack one.
func Aimed(rng *rand.Rand, info driver.Info, aim feature.Set, scorer Scorer) *script.Script {
	g := newGenerator(rng, info, aim, scorer)
	g.opening(info)
	// A server may refuse a job that is aimed at, so another follows it.
	aimsAtJob := !aim.Intersect(feature.Jobs()).Empty()
	if g.proceed(); len(g.ops) < 12 || g.chance(6) || aimsAtJob && len(g.ops) < MaxOps/2 {
		g.round()
	}
	return g.script()
}

type generator struct {
	random
	profile
	prediction
	scorer Scorer // or nil
	// drafting is set within a part that is being chosen as a whole.
	drafting bool
	// onLastRow is set while statements aim at the row that was written last.
	onLastRow bool
	names     int // the last number given to a job, table, index, column or statement
}

func newGenerator(rng *rand.Rand, info driver.Info, aim feature.Set, scorer Scorer) *generator {
	return &generator{random: random{rng}, profile: newProfile(random{rng}, info, aim), prediction: prediction{courses: info.Courses, ops: make([]script.Op, 0, MaxOps)}, scorer: scorer}
}

func (g *generator) script() *script.Script {
	return (&script.Script{Ops: g.ops[:min(len(g.ops), MaxOps)]}).Fit(g.able, g.nodes)
}

func (g *generator) setUp() {
	setup := func(st ast.Statement) { g.add(script.Op{Verb: script.Setup, SQL: st}) }
	create := func(def *ast.CreateTable, rows int) {
		setup(def)
		if t := g.table(def.Table); t != nil {
			if insert := g.seedRows(t, rows); len(insert.Rows) > 0 {
				setup(insert)
			}
		}
	}
	def := g.newTable(mainTable)
	create(def, g.rows)
	switch {
	case g.on.Has(feature.ExchangePartition):
		create(exchangeTable(def), g.IntN(2))
	case g.chance(4):
		create(g.newTable(spareTable), 2)
	}
	if !g.on.Has(feature.Settings) {
		return
	}
	if g.rows < smallestBatch || g.chance(40) {
		setup(&ast.SetGlobal{Setting: ast.FastReorg, Value: oneOf(g.random, 0, 0, 0, 1)})
	}
	if g.rows > smallestBatch {
		setup(&ast.SetGlobal{Setting: ast.ReorgBatchSize, Value: smallestBatch})
		setup(&ast.SetGlobal{Setting: ast.ReorgWorkers, Value: oneOf(g.random, 1, 2, 4)})
	}
}

// round submits a job, perhaps with others behind it, and walks them all to their ends.
func (g *generator) round() {
	g.choose(jobDrafts, nil, func(g *generator, _ *job) { g.submitFirst() })
	g.proceed()
}

func (g *generator) submitFirst() {
	if len(g.tables) == 0 {
		return
	}
	t := g.tables[0]
	if g.on.Has(feature.Prepared) {
		g.prepare(t)
	}
	g.beginIdle()
	g.submitOn(t)
}

// proceed goes on from a round's first job.
func (g *generator) proceed() {
	drafts := jobDrafts
	if !g.simulated {
		drafts *= 4 // a server has far more pairs of jobs, and beside its runs drafts are cheap
	}
	g.choose(drafts, nil, func(g *generator, _ *job) {
		if len(g.tables) > 0 && g.chance(g.queues) {
			g.submitOn(g.someTable(g.tables[0]))
		}
		// The faults of two queued jobs are chosen with the second of them.
		if j := g.runnable(); j != nil && g.scorer != nil && g.chance(50) {
			g.maybeFault(j)
		}
	})
	g.walk()
}

// someTable returns t, or now and then another table.
func (g *generator) someTable(t *table) *table {
	if len(g.tables) > 0 && (t == nil || !slices.Contains(g.tables, t) || g.chance(40)) {
		return oneOf(g.random, g.tables...)
	}
	return t
}

func (g *generator) submitOn(t *table) {
	if t == nil || len(g.jobs) >= maxJobs {
		return
	}
	if st := g.newJob(t); st != nil {
		g.submit(st)
	}
}

func (g *generator) submit(st ast.Statement) {
	g.add(script.Op{Verb: script.Submit, Job: g.newName("j"), Node: g.someNode(), SQL: st})
}

func (g *generator) live() []*job { return where(g.jobs, func(j *job) bool { return !j.ended() }) }

// runnable returns a job that waits for no other, or nil.
func (g *generator) runnable() *job {
	free := where(g.live(), func(j *job) bool { return len(g.before(j)) == 0 })
	if len(free) == 0 {
		return nil
	}
	return oneOf(g.random, free...)
}

// walk takes the jobs to their ends one phase at a time, with traffic and faults in between.
func (g *generator) walk() {
	var last *job
	for j := g.runnable(); j != nil && len(g.ops) < MaxOps-20; j = g.runnable() {
		last = j
		// Two jobs in a row are there for how they meet, and need less traffic.
		if j.started() && (len(g.jobs) == 1 || g.chance(50)) || g.chance(2) {
			g.phaseTraffic(j)
		}
		g.choose(faultDrafts, j, (*generator).maybeFault)
		drafts := moveDrafts
		if j.scans() && j.uniqueBuilds() != nil {
			drafts *= 2 // what crosses the scan or the merge decides what becomes of a key
		}
		g.choose(drafts, j, (*generator).move)
	}
	g.choose(moveDrafts, last, func(g *generator, last *job) {
		if t := g.someTable(g.tableOf(last)); t != nil {
			g.resumeIdle(t)
			g.traffic(t, oneOf(g.random, 0, 0, 0, 1))
		}
	})
	for _, c := range g.clients {
		if c.open {
			g.finish(c)
		}
	}
}

// maybeFault now and then strikes a job with a fault, or queues another behind j.
func (g *generator) maybeFault(j *job) {
	if live := g.live(); len(live) > 0 && (g.chance(g.faults) || len(live) > 1 && !j.started() && g.chance(50)) {
		g.fault(oneOf(g.random, live...))
	}
	if j.started() && g.chance(g.queues/8) {
		g.submitOn(g.someTable(g.tableOf(j)))
	}
}

// tableOf returns a table for the traffic that goes with j, or nil if none is left.
func (g *generator) tableOf(j *job) *table {
	if j != nil && len(j.tables) > 0 {
		if t := oneOf(g.random, j.tables...); slices.Contains(g.tables, t) {
			return t
		}
	}
	return g.someTable(nil)
}

// phaseTraffic writes what the clients do in one phase.
func (g *generator) phaseTraffic(j *job) {
	if g.chance(3) || j.phase == script.Public && g.chance(50) {
		g.add(script.Op{Verb: script.Check})
	}
	// A rollback may be shorter than the prediction has it.
	if g.quiet.Has(j.phase) || j.rollingBack && g.chance(50) && !slices.ContainsFunc(g.clients, (*client).stale) {
		return
	}
	// The longer the scenario, the less is said in each phase, so that every job has its turn.
	for range g.between(1, max(g.burst-len(g.ops)/20, 2)) {
		drafts := trafficDrafts
		if slices.ContainsFunc(g.clients, (*client).stale) {
			drafts *= 2 // two schemas are in use, and much more can happen
		}
		g.choose(drafts, j, func(g *generator, j *job) {
			if t := g.tableOf(j); t != nil {
				g.traffic(t, 1)
				if g.extreme && g.chance(30) {
					g.traffic(t, 1)
				}
			}
		})
	}
	if slices.ContainsFunc(g.clients, (*client).idle) {
		g.choose(moveDrafts, j, func(g *generator, j *job) {
			if t := g.tableOf(j); t != nil && (j.phase == script.Public && g.chance(50) || g.chance(5)) {
				g.resumeIdle(t)
			}
		})
	}
}

// move takes j to its next phase, often past a transaction that stays open.
func (g *generator) move(j *job) {
	if j.ended() {
		return
	}
	if g.chance(g.idleBegins) {
		g.beginIdle()
	}
	if g.unblock(j); j.ended() {
		return
	}
	g.fixViolations(j)
	// A scan waits for locks, so only an optimistic transaction can change old rows across it.
	if g.extreme && j.scans() {
		g.on = g.on.Union(g.able.Intersect(feature.Of(feature.Transaction, feature.Optimistic)))
	}
	if t := g.tableOf(j); t != nil && g.on.Has(feature.Transaction) && g.chance(j.straddling(g.straddles)) && (j.started() || g.chance(40)) {
		kinds := g.on
		if !j.started() && g.chance(50) {
			kinds = kinds.Intersect(feature.Of(feature.Select))
		}
		if j.scans() {
			kinds = kinds.Without(feature.Update, feature.Delete)
		}
		g.begin(t, kinds)
		g.unblock(j)
		if g.extreme && j.started() && g.on.Has(feature.Cancel) && g.chance(30) {
			g.add(script.Op{Verb: script.Cancel, Job: j.name})
		}
	}
	g.advance(j)
}

func (g *generator) advance(j *job) {
	if j.ended() {
		return
	}
	next := j.Ahead[0]
	if j.imports() && g.on.Has(feature.BeforeImport) {
		next = script.BeforeImport
	}
	// Only a step reaches a hold that has no name of its own.
	if j.Named && next != j.phase || next == script.Done || next == script.BeforeImport {
		g.add(script.Op{Verb: script.Advance, Job: j.name, Phase: next})
	} else {
		g.add(script.Op{Verb: script.Step, Job: j.name})
	}
}
