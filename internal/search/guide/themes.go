package guide

import (
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// themes guides the scenarios that are written as text. Nothing forecasts their histories, so it goes by their features.
type themes struct {
	// pairs counts the scenarios that had a kind of job together with some feature.
	pairs   map[[2]feature.Feature]int
	avoided []*avoidedTheme
}

// avoidedTheme is the features of a minimized finding.
type avoidedTheme struct {
	features feature.Set
	failureRate
}

func (t *themes) avoid(features feature.Set) {
	// Nearly every scenario has these.
	features = features.Without(feature.RawSQL, feature.Insert, feature.Select)
	known := slices.ContainsFunc(t.avoided, func(old *avoidedTheme) bool { return old.features == features })
	if !features.Empty() && !known && len(t.avoided) < maxPatterns {
		t.avoided = append(t.avoided, &avoidedTheme{features, failureRate{maxChance: 0.8}})
	}
}

func pairsOf(uses feature.Set) (pairs [][2]feature.Feature) {
	all := uses.List()
	for _, job := range all {
		for _, other := range all {
			if job.IsChange() && !other.IsChange() {
				pairs = append(pairs, [2]feature.Feature{job, other})
			}
		}
	}
	return pairs
}

// nextText returns the first of a few scenarios that has a pair never tried, or that is unlike
// the findings. The generator's own weights so decide most choices. It is nil if none can be written.
func (g *Guide) nextText(rng *rand.Rand, aim feature.Set) (s *script.Script) {
	draw := rng.Float64()
	for try := 1; ; try++ {
		if s = g.writeText(rng, aim); s == nil || g.config.Unguided || g.takes(s.Uses(), draw, try == tries) {
			return s
		}
	}
}

// takes reports whether a scenario with these features is to run, and if so counts it.
func (g *Guide) takes(uses feature.Set, draw float64, last bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	t, pairs := &g.themes, pairsOf(uses)
	fresh := slices.ContainsFunc(pairs, func(pair [2]feature.Feature) bool { return t.pairs[pair] == 0 })
	if !last && !fresh && slices.ContainsFunc(t.avoided, func(a *avoidedTheme) bool { return uses.Covers(a.features) && a.avoidChance() > draw }) {
		return false
	}
	if t.pairs == nil {
		t.pairs = map[[2]feature.Feature]int{}
	}
	for _, pair := range pairs {
		t.pairs[pair]++
	}
	return true
}
