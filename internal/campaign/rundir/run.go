// Package rundir is a campaign's folder: its figures, findings and corpus.
// Every file is replaced whole, so a run that is killed leaves a folder that
// can be read and resumed. docs/campaigns.md describes the layout.
package rundir

import (
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Format is the version of the folder that this release writes.
const Format = 1

// Run is what a folder says about its campaign, over all the times it was resumed.
type Run struct {
	Format int `json:"format"`
	// ID tells this campaign from others, so that a merge counts it once.
	ID string `json:"id"`
	Subject
	Started time.Time `json:"started"`
	// Seed is that of the latest start. Starts counts them.
	Seed   uint64 `json:"seed,string"`
	Starts int    `json:"starts"`
	// Unspent is set while a start has not reached the end of its budget.
	Unspent *Budget `json:"unspent,omitempty"`
	// Merged lists the campaigns whose figures were added to these.
	Merged []string `json:"merged,omitempty"`
	// KnownBugs says, of each bug in the latest start's list, whether this build has it.
	KnownBugs []known.Retest `json:"known_bugs,omitempty"`
	// Seeds holds those that have been compared with the baseline.
	Seeds []Seed `json:"seeds,omitempty"`
	// WhyInconclusive is set if the latest start ended, and the lack of a finding in it proves nothing.
	WhyInconclusive string `json:"why_inconclusive,omitempty"`
	Figures
	// Findings are in the order in which they were first seen.
	Findings []*Finding `json:"-"`
}

// Subject is what a campaign tests. One folder holds the results of one subject.
type Subject struct {
	// Target is the target string without its user, password and options. It is
	// empty for a target that was made in Go.
	Target string       `json:"target"`
	Engine trace.Engine `json:"engine"`
	// Build tells apart two server programs that give the same version.
	Build string `json:"build,omitempty"`
	// NoSeeds promises that the embedded corpus played no part.
	NoSeeds bool `json:"no_seeds,omitempty"`
	// Schema identifies the user's tables and migration, if the campaign tests those.
	Schema string `json:"schema,omitempty"`
	// Baseline is the earlier build that the findings are compared with, if there is one.
	Baseline *Subject `json:"baseline,omitempty"`
}

// Budget is what a start was asked to spend, and where the figures stood then.
type Budget struct {
	Seconds       float64 `json:"seconds,omitempty"`
	Scenarios     int64   `json:"scenarios,omitempty"`
	FromSeconds   float64 `json:"from_seconds"`
	FromScenarios int64   `json:"from_scenarios"`
}
