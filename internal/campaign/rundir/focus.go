package rundir

import (
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// Focus is how far a campaign got with the features that it was aimed at.
type Focus struct {
	Features feature.Set `json:"features"`
	// Generated counts the scenarios that were written for it, and Met those in which a write changed a row in its middle.
	Generated int64 `json:"generated"`
	Met       int64 `json:"met"`
	// Scenarios counts, for each of Features, the scenarios in which clients met it in the middle of a job.
	Scenarios FeatureCounts `json:"scenarios"`
	// Reach holds the writes that met each of Features. A cell that could be reached is there from the start, at zero.
	Reach map[feature.Feature]Reach `json:"phase_by_dml"`
}

// Add counts writes in the middle of one feature.
func (f *Focus) Add(of feature.Feature, writes Reach) {
	if f.Reach == nil {
		f.Reach = map[feature.Feature]Reach{}
	}
	reach := f.Reach[of]
	reach.join(writes)
	f.Reach[of] = reach
}

// MetShare returns the share, from 0 to 1, of the generated scenarios that met the focus.
func (f *Focus) MetShare() float64 { return ratio(float64(f.Met), float64(f.Generated)) }

// Describe says how well the scenarios kept to the focus.
func (f *Focus) Describe() string {
	if f.Generated == 0 {
		return "no scenario has been generated for it yet"
	}
	return fmt.Sprintf("a write changed a row in its middle in %d of %d generated scenarios (%.1f%%)", f.Met, f.Generated, 100*f.MetShare())
}

// WhyUnmet is empty once clients have met each of the features.
func (f *Focus) WhyUnmet() string {
	if unmet := f.Scenarios.Unreached(); !unmet.Empty() {
		return fmt.Sprintf("no write met the focus %s in the middle of a job; give it more time", unmet)
	}
	return ""
}

// Join adds the counts of another campaign.
func (f *Focus) Join(other *Focus) {
	f.Features, f.Generated, f.Met = f.Features.Union(other.Features), f.Generated+other.Generated, f.Met+other.Met
	for of, n := range other.Scenarios {
		f.Scenarios.Add(feature.Of(of), n)
	}
	for of, writes := range other.Reach {
		f.Add(of, writes)
	}
}

// Gaps names the empty cells, a phase at a time, as in "merge by replace or delete".
func (r Reach) Gaps() (gaps []string) {
	kinds := feature.Of(r.Kinds()...)
	for _, phase := range r.Phases() {
		missing := kinds
		for kind, n := range r[phase] {
			if n > 0 {
				missing = missing.Without(kind)
			}
		}
		if missing == kinds {
			gaps = append(gaps, phase.String()+" by any write")
		} else if !missing.Empty() {
			gaps = append(gaps, phase.String()+" by "+strings.ReplaceAll(missing.String(), ", ", " or "))
		}
	}
	return gaps
}
