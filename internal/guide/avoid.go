package guide

import (
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

const maxPatterns = 512

// pattern is the outline of a finding: the marks of its minimized scenario. A
// scenario with all of them is shunned to the degree that such scenarios fail,
// so a pattern that is too wide costs little, and none is ever barred.
type pattern struct {
	detail         int // which set of marks
	marks          []uint64
	runs, failures int
}

func (p *pattern) matches(r reading) bool {
	for _, mark := range p.marks {
		if _, found := slices.BinarySearch(r.marks[p.detail], mark); !found {
			return false
		}
	}
	return true
}

// aversion is the chance to turn a matching scenario down.
func (p *pattern) aversion() float64 { return min(0.97, 4*float64(p.failures+1)/float64(p.runs+4)) }

// Avoid steers away from scenarios that would give the finding of this minimized one again.
func (g *Guide) Avoid(minimized *script.Script) {
	forecast := read(gen.Forecast(minimized))
	g.mu.Lock()
	defer g.mu.Unlock()
	for detail, marks := range forecast.marks {
		known := slices.ContainsFunc(g.avoided, func(p *pattern) bool { return slices.Equal(p.marks, marks) })
		if len(marks) > 0 && !known && len(g.avoided) < maxPatterns {
			g.avoided = append(g.avoided, &pattern{detail: detail, marks: marks})
		}
	}
}

func (g *Guide) shuns(rng *rand.Rand, forecast reading) bool {
	aversion := 0.0
	for _, p := range g.avoided {
		if p.aversion() > aversion && p.matches(forecast) {
			aversion = p.aversion()
		}
	}
	return rng.Float64() < aversion
}

// repeatsFinding reports whether s fits a pattern and failed, and tells the pattern.
func (g *Guide) repeatsFinding(s *script.Script, t *trace.Trace) bool {
	g.mu.Lock()
	patterns := slices.Clone(g.avoided)
	g.mu.Unlock()
	if len(patterns) == 0 || g.config.Unguided {
		return false
	}
	forecast := read(gen.Forecast(s))
	patterns = slices.DeleteFunc(patterns, func(p *pattern) bool { return !p.matches(forecast) })
	failed := len(patterns) > 0 && len(oracle.Judge(opaque.Wrap[history.History](t))) > 0
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range patterns {
		p.runs++
		p.failures += int(bit(failed))
	}
	return failed
}
