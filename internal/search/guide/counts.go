package guide

import (
	"maps"
	"sync/atomic"
)

// byFamily holds a number for each family of tuple.
type byFamily [families]float64

// tupleCounts counts how often each tuple was met or aimed at. Tuples that share a slot share a count.
// The counts may be read at any time. The rest needs the guide's lock.
type tupleCounts struct {
	counts []atomic.Uint32
	// runs counts the sets of tuples, and kinds each family's distinct tuples.
	runs  int
	kinds [families]int
	// yields holds, for each sort of job, what the scenarios that began with one have lately been worth.
	yields map[uint64]byFamily
}

func newTupleCounts() *tupleCounts {
	return &tupleCounts{counts: make([]atomic.Uint32, maxTuples), yields: map[uint64]byFamily{}}
}

func (t *tupleCounts) slot(tuple uint64) *atomic.Uint32 { return &t.counts[mix(tuple)%maxTuples] }

func (t *tupleCounts) add(tuples []uint64) {
	t.runs++
	for _, tuple := range tuples {
		if t.slot(tuple).Add(1) == 1 {
			t.kinds[familyOf(tuple)]++
		}
	}
}

func (t *tupleCounts) rarity(tuple uint64) float64 { return 1 / (0.5 + float64(t.slot(tuple).Load())) }

// scales returns what to multiply each family's rarities by, so that an ordinary scenario is worth about 1 in each.
func (t *tupleCounts) scales() (scale byFamily) {
	const unseen = 20 // a guess at the tuples that a family has yet to show
	for f, kinds := range t.kinds {
		scale[f] = float64(t.runs+2) / float64(kinds+unseen)
	}
	return scale
}

// yielded moves the yield of a sort of job towards what one more scenario was worth.
func (t *tupleCounts) yielded(sort uint64, got byFamily) {
	const memory = 5 // scenarios
	if old, ok := t.yields[sort]; ok {
		for f := range got {
			got[f] = old[f] + (got[f]-old[f])/memory
		}
	}
	// Critics that are at work keep the map that they were given.
	t.yields = maps.Clone(t.yields)
	t.yields[sort] = got
}
