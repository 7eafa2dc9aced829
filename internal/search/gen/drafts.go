package gen

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// A Scorer follows the forecast of a scenario while that is written, and rates it.
type Scorer interface {
	Read(step trace.Step, did model.StepFacts)
	// Score rates all that it has read. More is better.
	Score() float64
	// Fork returns a scorer that has read the same. Only the newest fork may be used, and only until its parent reads on.
	Fork() Scorer
}

// How many drafts are written of each sort of part.
const (
	openingDrafts = 12
	jobDrafts     = 24
	trafficDrafts = 12
	faultDrafts   = 10
	moveDrafts    = 10
)

// add appends an operation, and tells the scorer.
func (g *generator) add(op script.Op) {
	if g.scorer == nil {
		g.prediction.add(op)
		return
	}
	g.scorer.Read(g.predictStep(op))
}

// choose writes a part of the scenario. With a scorer, it first writes drafts of the
// part on copies of the generator, and then repeats the best one from its seed. A bug that
// needs several rare things in a row is so reached a part at a time, and not by luck in all at once.
func (g *generator) choose(drafts int, j *job, part func(*generator, *job)) {
	if g.scorer == nil || g.drafting {
		part(g, j)
		return
	}
	if slices.ContainsFunc(g.tables, func(t *table) bool { return len(t.rows) >= smallestBatch }) {
		drafts /= 4 // each costs far more
	}
	var best uint64
	most := math.Inf(-1)
	for range drafts {
		seed, fork := g.Uint64(), g.fork()
		var twin *job
		if j != nil {
			twin = fork.job(j.name)
		}
		fork.draft(seed, twin, part)
		if score := fork.scorer.Score(); score > most {
			best, most = seed, score
		}
	}
	g.draft(best, j, part)
}

// opening writes the tables and the first job. With a scorer, each draft of them has a profile of its own.
func (g *generator) opening(info driver.Info) {
	chosen := g.profile
	// Now and then the kinds of change are left to chance, so that none is neglected for its past.
	kinds, fixed := g.on.Intersect(changes()), g.chance(25)
	g.choose(openingDrafts, nil, func(g *generator, _ *job) {
		if g.scorer != nil {
			if g.profile = newProfile(g.random, info, g.aim); fixed {
				g.on = g.on.Minus(changes()).Union(kinds)
			}
			g.widen(g.random, oneOf(g.random, 0, 6))
			chosen = g.profile
		}
		g.setUp()
		g.submitFirst()
	})
	g.profile = chosen
}

// draft writes a part as the seed decides. Some drafts exaggerate the scenario's profile.
func (g *generator) draft(seed uint64, j *job, part func(*generator, *job)) {
	outer, profile := g.random, g.profile
	g.random, g.drafting = random{rand.New(rand.NewPCG(seed, 0))}, true
	if len(g.ops) > 0 && g.chance(30) {
		g.exaggerate(g.random)
	}
	part(g, j)
	g.random, g.profile, g.drafting = outer, profile, false
}

// fork returns a copy that shares only what is never changed, and the room after the last operation.
func (g *generator) fork() *generator {
	f := *g
	f.scorer = g.scorer.Fork()
	var originals, copies []*table
	twin := func(t *table) *table {
		if i := slices.Index(originals, t); i >= 0 {
			return copies[i]
		}
		c := &table{t.schema, t.def, slices.Clone(t.rows), slices.Clone(t.gone)}
		originals, copies = append(originals, t), append(copies, c)
		return c
	}
	f.tables = mapped(g.tables, twin)
	f.jobs = mapped(g.jobs, func(j *job) *job {
		c := *j
		if c.tables = mapped(j.tables, twin); j == g.held {
			f.held = &c
		}
		return &c
	})
	f.clients = mapped(g.clients, func(original *client) *client {
		c := *original
		c.holds = mapped(c.holds, func(p schemaHold) schemaHold { p.table = twin(p.table); return p })
		c.changes = mapped(c.changes, func(ch change) change { ch.table = twin(ch.table); return ch })
		c.statements = slices.Clip(c.statements)
		return &c
	})
	return &f
}

// mapped returns nil for an empty list.
func mapped[T any](list []T, f func(T) T) []T {
	if len(list) == 0 {
		return nil
	}
	out := make([]T, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}
