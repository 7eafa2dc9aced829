package campaign

import (
	"log/slog"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Config says what a campaign does. Only Target is needed.
type Config struct {
	Target *target.Target
	// TargetName is stored, so it must hold no password.
	TargetName string
	// Build identifies the server's program, if ddlfuzz starts one.
	Build string
	// Baseline, if set, is the build that findings are compared with. Only regressions are then new.
	Baseline *Baseline
	// The first of these to be spent ends the fuzzing. Zero is no limit.
	Duration  time.Duration
	Scenarios int64
	Seed      uint64
	// Shard counts from 0 and is below Shards. Zero shards is one.
	Shard, Shards int
	// Lanes is how many scenarios run at once. Zero takes the target's advice.
	Lanes       int
	NoSeeds     bool
	StopOnFirst bool
	// NoTriage saves findings as they were seen. It is for measuring.
	NoTriage bool
	// TriageOnly runs no new scenario, and finishes the triage of the folder's campaign. Duration bounds that.
	TriageOnly bool
	// Without holds the features that no generated scenario or seed is to use.
	Without feature.Set
	// Focus holds the features that the generated scenarios are aimed at, and that the seeds are chosen by.
	Focus feature.Set
	// Inputs run before anything is generated, less what the target cannot do.
	Inputs []*script.Script
	Known  known.List
	// Source, if set, writes the scenarios. Schema identifies the user's files from which it does.
	Source Source
	Schema string
	// Failed, if set, is given each scenario of the fuzzing that fails, and its first finding. It is for measuring.
	Failed func(*script.Script, oracle.Finding)
	// Log hears of events that people want to know of as they happen.
	Log *slog.Logger
	// Progress is called several times a second, from one goroutine.
	Progress func(Progress)
}

// Progress is where a campaign stands.
type Progress struct {
	// Seconds and Scenarios count from the start of the budget, as Done does.
	Seconds   float64
	Scenarios int64
	// Done is the share of the budget that is spent, or zero if there is none.
	Done         float64
	Inconclusive int64
	Coverage     int
	// Findings counts the groups that are not known, and Triaging those of both kinds that await triage.
	Findings, Known, Triaging int
	// With a baseline, Older counts the groups that fail there too, and Findings all the others.
	Older int
	// Finishing is set once the fuzzing is over and only triage goes on.
	Finishing bool
}

// Outcome is how a campaign ended.
type Outcome struct {
	// Run covers every start on the folder, and Before is its last sample before this one.
	Run    *rundir.Run
	Before rundir.Sample
	// Pending counts the scenarios that failed like a listed finding and await triage.
	Pending int
	// WhyInconclusive says why the lack of a finding would prove nothing. It is empty for a sound run.
	WhyInconclusive string
	// Source is that of the Config.
	Source Source
}

// New returns the findings that are not in the list of known ones or, with a baseline, the regressions.
func (o *Outcome) New() []*rundir.Finding {
	if changes := o.Run.Changes(); changes != nil {
		return changes.Regressions
	}
	return slices.DeleteFunc(slices.Clone(o.Run.Findings), func(f *rundir.Finding) bool { return f.Known != nil })
}
