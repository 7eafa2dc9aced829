package guide

import (
	"math/rand/v2"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// maxEntries bounds each family's part of the corpus.
const maxEntries = 192

// entry is a scenario, with a tuple that it was the first to show and the step that showed it.
type entry struct {
	script *script.Script
	meeting
}

// corpus holds the kept scenarios by the family of what they added.
type corpus [families][]entry

func (c *corpus) add(rng *rand.Rand, s *script.Script, news []meeting) {
	var added [families]int
	for _, n := range rng.Perm(len(news)) {
		family := familyOf(news[n].tuple)
		if added[family]++; added[family] > 3 {
			continue
		}
		if e := (entry{s, news[n]}); len(c[family]) < maxEntries {
			c[family] = append(c[family], e)
		} else {
			c[family][rng.IntN(maxEntries)] = e
		}
	}
}

// pick prefers an entry whose tuple is still rare, and suits the taste. It returns the zero entry if the corpus is empty.
func (c *corpus) pick(rng *rand.Rand, t *taste) (best entry) {
	for _, entries := range c {
		for n := 0; n < 2 && len(entries) > 0; n++ {
			if e := entries[rng.IntN(len(entries))]; best.script == nil || t.worth(e.tuple) > t.worth(best.tuple) {
				best = e
			}
		}
	}
	return best
}
