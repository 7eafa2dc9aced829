package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
)

// Of each window of scenarios, a sieve passes about passes.
const window, passes = 128, 4

// Sieve picks, from scenarios that something else writes, the few that are worth a slow run.
// It is not safe for concurrent use.
type Sieve struct {
	tried *tally
	// recent holds the worths of the last scenarios, in a ring.
	recent [window]float64
	next   int
}

// NewSieve returns one that has seen nothing.
func NewSieve() *Sieve { return &Sieve{tried: newTally()} }

// Passes reports whether s is forecast to show something rarer than nearly all the scenarios before it.
func (v *Sieve) Passes(s *script.Script) bool {
	tuples := read(gen.Forecast(s)).tuples
	// Its rarest tuple speaks for it. A sum would favour long scenarios, and those are slow.
	t, worth := taste{tried: v.tried, scale: v.tried.scales()}, 0.0
	for _, tuple := range tuples {
		worth = max(worth, t.novelty(tuple))
	}
	const overhead = 20 // of a run, in operations
	worth /= float64(len(s.Ops) + overhead)

	ranked := v.recent
	slices.Sort(ranked[:])
	v.recent[v.next], v.next = worth, (v.next+1)%window
	if worth <= ranked[window-passes] {
		return false
	}
	v.tried.add(tuples)
	return true
}
