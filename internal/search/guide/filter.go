package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
)

// window is how many scenarios a new one is ranked among.
const window = 64

// NoveltyFilter picks, from scenarios that something else writes, the few that are worth a slow run.
// It is not safe for concurrent use.
type NoveltyFilter struct {
	tried *tupleCounts
	// recent holds the scores of the last scenarios, in a ring.
	recent [window]float64
	next   int
	// width is about how many of a window pass.
	width int
}

// NewNoveltyFilter returns one that has seen nothing.
func NewNoveltyFilter() *NoveltyFilter {
	return &NoveltyFilter{tried: newTupleCounts(), width: window / 4}
}

// Widen lets a few more scenarios pass, up to nearly all.
func (v *NoveltyFilter) Widen() { v.width = min(v.width+1, window) }

// Narrow lets a few less pass, down to one in a window.
func (v *NoveltyFilter) Narrow() { v.width = max(v.width-1, 1) }

// Passes reports whether s is forecast to show something rarer than most of the scenarios before it.
func (v *NoveltyFilter) Passes(s *script.Script) bool {
	tuples := read(gen.Forecast(s, nil)).tuples
	// Its rarest tuple speaks for it. A sum would favour long scenarios, and those are slow.
	t, score := weights{tried: v.tried, scale: v.tried.scales()}, 0.0
	for _, tuple := range tuples {
		score = max(score, t.novelty(tuple))
	}
	const overhead = 20 // of a run, in operations
	score /= float64(len(s.Ops) + overhead)

	ranked := v.recent
	slices.Sort(ranked[:])
	v.recent[v.next], v.next = score, (v.next+1)%window
	if score <= ranked[window-v.width] {
		return false
	}
	v.tried.add(tuples)
	return true
}
