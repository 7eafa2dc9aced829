package rundir

import "github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"

// FeatureCounts says in how many scenarios each feature ran in the middle of a job. One that
// a campaign could generate is there from the start, at zero.
type FeatureCounts map[feature.Feature]int64

// Add counts each of the features n times.
func (c *FeatureCounts) Add(features feature.Set, n int64) {
	if *c == nil {
		*c = FeatureCounts{}
	}
	for _, f := range features.List() {
		(*c)[f] += n
	}
}

// Unreached returns the features that have yet to run in the middle of a job.
func (c FeatureCounts) Unreached() (features feature.Set) {
	for f, n := range c {
		if n == 0 {
			features = features.With(f)
		}
	}
	return features
}
