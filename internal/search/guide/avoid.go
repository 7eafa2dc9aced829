package guide

import (
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

const (
	maxPatterns = 512
	// maxMinimized is the most operations that a scenario can have and be taken for minimized.
	maxMinimized = 16
)

// pattern is the outline of a finding: the marks of its minimized scenario. A
// scenario with all of them is avoided to the degree that such scenarios fail,
// so a pattern that is too wide costs little, and none is ever barred.
type pattern struct {
	detail int // which set of marks
	marks  []uint64
	failureRate
}

// failureRate says how often the scenarios that look like some finding have failed.
type failureRate struct {
	runs, failures int
	// maxChance is the highest avoidChance.
	maxChance float64
}

func (p *pattern) matches(r *reading) bool {
	for _, mark := range p.marks {
		if !slices.Contains(r.marks[p.detail], mark) {
			return false
		}
	}
	return true
}

// avoidChance is the chance to turn a matching scenario down.
func (p *failureRate) avoidChance() float64 {
	return min(p.maxChance, 4*float64(p.failures+1)/float64(p.runs+5))
}

// Avoid steers away from scenarios that would give the finding of s again. It is
// precise for a minimized scenario, and goes by the kinds of job for any other.
func (g *Guide) Avoid(s *script.Script) {
	var patterns []*pattern
	for _, op := range s.Ops {
		if op.Verb == script.Submit {
			patterns = append(patterns, &pattern{marks: []uint64{jobMark(op.SQL)}, failureRate: failureRate{maxChance: 0.85}})
		}
	}
	if len(s.Ops) <= maxMinimized {
		for detail, marks := range read(gen.Forecast(s, g.config.Info.Courses)).marks {
			patterns = append(patterns, &pattern{detail: detail, marks: sorted(marks), failureRate: failureRate{maxChance: 0.97}})
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(s.Ops) <= maxMinimized {
		g.themes.avoid(s.Uses())
	}
	for _, p := range patterns {
		known := slices.ContainsFunc(g.avoided, func(old *pattern) bool { return slices.Equal(old.marks, p.marks) })
		if len(p.marks) > 0 && !known && len(g.avoided) < maxPatterns {
			g.avoided = append(g.avoided, p)
		}
	}
}

// AvoidFeatures steers the scenarios that are written as text away from having all of these features.
func (g *Guide) AvoidFeatures(features feature.Set) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.themes.avoid(features)
}

// avoiding draws the patterns that the next scenario is to keep clear of. The caller holds mu.
func (g *Guide) avoiding(rng *rand.Rand) (patterns []*pattern) {
	draw := rng.Float64()
	for _, p := range g.avoided {
		if p.avoidChance() > draw {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// repeatsFinding reports whether s fits a pattern and failed, and tells the pattern.
func (g *Guide) repeatsFinding(s *script.Script, t *trace.Trace) bool {
	g.mu.Lock()
	patterns, themes := slices.Clone(g.avoided), slices.Clone(g.themes.avoided)
	g.mu.Unlock()
	if len(patterns) == 0 || g.config.Unguided {
		return false
	}
	rates := g.ratesOf(s, patterns, themes)
	failed := len(rates) > 0 && len(oracle.Judge(opaque.Wrap[history.History](t))) > 0
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range rates {
		p.runs++
		p.failures += int(bit(failed))
	}
	return failed
}

// ratesOf returns those of the findings that s looks like. No forecast follows raw SQL, so that goes by its features.
func (g *Guide) ratesOf(s *script.Script, patterns []*pattern, themes []*avoidedTheme) (rates []*failureRate) {
	if s.Needs().Has(feature.RawSQL) {
		uses := s.Uses()
		for _, theme := range themes {
			if uses.Covers(theme.features) {
				rates = append(rates, &theme.failureRate)
			}
		}
		return rates
	}
	forecast := read(gen.Forecast(s, g.config.Info.Courses))
	for _, p := range patterns {
		if p.matches(&forecast) {
			rates = append(rates, &p.failureRate)
		}
	}
	return rates
}
