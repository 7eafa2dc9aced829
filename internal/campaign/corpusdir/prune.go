package corpusdir

import (
	"cmp"
	"slices"
)

// Entry is a stored scenario and the coverage that it gave.
type Entry struct {
	Key    string
	Tuples []uint64
}

// Redundant returns the keys of entries that can all go with no tuple lost.
// Those that cover the least go first.
func Redundant(entries []Entry) []string {
	entries = slices.Clone(entries)
	holders := map[uint64]int{}
	for i, e := range entries {
		entries[i].Tuples = slices.Compact(slices.Sorted(slices.Values(e.Tuples)))
		for _, t := range entries[i].Tuples {
			holders[t]++
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(len(a.Tuples), len(b.Tuples)), cmp.Compare(a.Key, b.Key))
	})
	var keys []string
	for _, e := range entries {
		if slices.ContainsFunc(e.Tuples, func(t uint64) bool { return holders[t] == 1 }) {
			continue
		}
		keys = append(keys, e.Key)
		for _, t := range e.Tuples {
			holders[t]--
		}
	}
	return keys
}
