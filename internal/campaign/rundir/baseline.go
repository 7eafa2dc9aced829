package rundir

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
)

// Seed is what one of the embedded scenarios does on the baseline and on the target.
type Seed struct {
	Name  string `json:"name"`
	Title string `json:"title,omitempty"`
	// Source is where its bug was reported.
	Source string `json:"source,omitempty"`
	// Comparison is nil if it fails on the target, where its finding is compared instead.
	*baseline.Comparison `json:"comparison,omitempty"`
}

// NoteSeed records a seed, in place of an earlier record of it.
func (r *Run) NoteSeed(seed Seed) {
	r.Seeds = append(slices.DeleteFunc(r.Seeds, func(s Seed) bool { return s.Name == seed.Name }), seed)
}

// Changes sorts a campaign's findings and seeds by what they do on its baseline.
type Changes struct {
	Regressions, Undecided, Older []*Finding
	Fixed, Unconfirmed            []Seed
	// UnrunSeeds counts those that were inconclusive on the baseline.
	UnrunSeeds int
	Counts     baseline.Counts
}

// Changes is nil for a campaign with no baseline.
func (r *Run) Changes() *Changes {
	if r.Baseline == nil {
		return nil
	}
	var c Changes
	for _, f := range r.Findings {
		list := &c.Undecided
		if f.Baseline.Is(baseline.Regression) {
			list = &c.Regressions
		} else if f.Baseline.Is(baseline.Older) {
			list = &c.Older
		}
		*list = append(*list, f)
		c.Counts.Add(f.Baseline)
	}
	for _, s := range slices.SortedFunc(slices.Values(r.Seeds), func(a, b Seed) int { return strings.Compare(a.Name, b.Name) }) {
		switch {
		case s.Is(baseline.Fixed):
			c.Fixed = append(c.Fixed, s)
		case s.Is(baseline.Unconfirmed):
			c.Unconfirmed = append(c.Unconfirmed, s)
		case s.Is(baseline.Undecided):
			c.UnrunSeeds++
			continue
		default:
			continue
		}
		c.Counts.Add(s.Comparison)
	}
	return &c
}
