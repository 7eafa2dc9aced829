// Package guide chooses the next scenario by what has happened so far.
//
// A run is reduced to tuples, such as (kind of job, phase, kind of write, what it
// did to a key that was written in an earlier phase). A run costs far more than a forecast, so a scenario
// is written a part at a time, and of several drafts of each part the one with the rarest tuples is taken.
package guide

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
)

const (
	// maxTuples bounds the guide's memory.
	maxTuples = 1 << 20

	// candidates is how many whole scenarios are written for each that runs. A part that looked best may lead nowhere.
	candidates = 2
	// tries is how often a scenario is written before one that looks like a finding will do.
	tries = 4

	// textShare is how many scenarios in a hundred are written as text, on a target that takes raw SQL.
	textShare = 70
)

// Config says what to guide.
type Config struct {
	Info driver.Info
	Seed uint64
	// Shard picks one of Shards streams of scenarios for the same seed.
	Shard, Shards int
	// Unguided hands out the generator's scenarios as they come. Coverage is still counted.
	Unguided bool
	// Without holds the features that no scenario is to use.
	Without feature.Set
	// Focus holds the features that every scenario is to have some of in the middle of a job.
	Focus feature.Set
}

// Feedback is what one run came to.
type Feedback struct {
	// Kept is true if the run added a tuple. Tuples then holds all of the run's, for Restore.
	Kept   bool
	Tuples []uint64
	// Statements counts the clients' reads and writes, and Modelled those that the row model judged.
	Statements, Modelled int
	// Writes counts the clients' writes, and MidJobWrites those that changed a row under a running job.
	Writes, MidJobWrites int
	// Cells has an entry for each of MidJobWrites.
	Cells []Cell
	// MidJob holds the features that ran in the middle of a job.
	MidJob feature.Set
	// Focus holds, for each feature of the focus that clients met in the middle of a job, the writes that did.
	Focus map[feature.Feature][]Cell
}

// Cell is a kind of write that changed a row in some phase of a job.
type Cell struct {
	Phase script.Phase
	DML   feature.Feature
	Job   string
}

// Guide is safe for concurrent use. From one goroutine, a seed always gives the same scenarios.
type Guide struct {
	config Config

	mu      sync.Mutex
	rng     *rand.Rand
	seen    map[uint64]struct{}
	tried   *tupleCounts
	avoided []*pattern
	themes  themes
	// attempts says how the writing of each aim has gone.
	attempts map[order]outcomes
}

// New returns a guide that has seen nothing.
func New(config Config) *Guide {
	config.Info.Abilities = config.Info.Abilities.Minus(config.Without)
	return &Guide{
		config:   config,
		rng:      rand.New(rand.NewPCG(mix(config.Seed), mix(config.Seed, uint64(config.Shard), uint64(max(config.Shards, 1))))),
		seen:     map[uint64]struct{}{},
		tried:    newTupleCounts(),
		attempts: map[order]outcomes{},
	}
}

// Next returns a scenario that the target can run.
func (g *Guide) Next() *script.Script {
	g.mu.Lock()
	rng := rand.New(rand.NewPCG(g.rng.Uint64(), g.rng.Uint64()))
	g.mu.Unlock()
	if s := g.nextInFocus(rng); s != nil {
		return s
	}
	if g.prefersText(rng) {
		if s := g.nextText(rng, feature.Set{}); s != nil {
			return s
		}
	}
	return g.nextModelled(rng, feature.Set{})
}

func (g *Guide) prefersText(rng *rand.Rand) bool {
	return g.config.Info.Abilities.Has(feature.RawSQL) && rng.IntN(100) < textShare
}

// nextModelled returns the best of a few scenarios in the subset. It is nil only if none meets the aim.
func (g *Guide) nextModelled(rng *rand.Rand, aim feature.Set) *script.Script {
	if g.config.Unguided {
		return g.writeModelled(rng, aim, func() gen.Scorer { return nil })
	}
	g.mu.Lock()
	weights := g.newWeights(rng)
	g.mu.Unlock()
	var best *script.Script
	var bestReview *scorer
	for n := 0; n < candidates || n < tries && bestReview.isAvoided(); n++ {
		s := g.writeModelled(rng, aim, func() gen.Scorer { return &scorer{weights: weights, lacks: aim} })
		if s == nil && best == nil {
			return nil
		} else if s == nil {
			break
		}
		if review := weights.review(s, g.config.Info.Courses); best == nil || review.finalScore() > bestReview.finalScore() {
			best, bestReview = s, review
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	bestReview.countForecast()
	return best
}

// Observe learns from a run of s. It also serves to feed in seeds.
func (g *Guide) Observe(s *script.Script, t *trace.Trace) Feedback {
	happened := read(t, model.Facts(t))
	happened.feedback.MidJob = g.midJob(t)
	happened.feedback.Focus = inFocus(g.config.Focus, t, happened.feedback)
	repeat := g.repeatsFinding(s, t)
	g.mu.Lock()
	defer g.mu.Unlock()
	feedback := happened.feedback
	if g.learn(happened.tuples) && !repeat {
		feedback.Kept, feedback.Tuples = true, stamped(happened.tuples)
	}
	return feedback
}

// Restore counts the tuples of a scenario that an earlier process kept. They must be Current.
func (g *Guide) Restore(tuples []uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.learn(slices.DeleteFunc(slices.Clone(tuples), func(t uint64) bool { return t == stamp }))
}

// Forecast returns the tuples that a run of s is expected to have. They stand in for those of an earlier release.
func (g *Guide) Forecast(s *script.Script) []uint64 {
	return stamped(read(gen.Forecast(s, g.config.Info.Courses)).tuples)
}

// Coverage returns the number of distinct tuples seen.
func (g *Guide) Coverage() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.seen)
}

// learn counts the tuples of one run, and reports whether any is new. The caller holds mu.
func (g *Guide) learn(tuples []uint64) bool {
	g.tried.add(tuples)
	before := len(g.seen)
	for _, tuple := range tuples {
		if len(g.seen) < maxTuples {
			g.seen[tuple] = struct{}{}
		}
	}
	return len(g.seen) > before
}
