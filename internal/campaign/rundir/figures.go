package rundir

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const (
	maxSamples = 512
	maxReasons = 32
	// otherReasons stands for those past maxReasons.
	otherReasons = "other reasons"
)

// Figures are a campaign's counts. The runs that triage makes count only in TriageRuns.
type Figures struct {
	Scenarios int64 `json:"scenarios"`
	// Seconds is the time spent fuzzing. Of merged campaigns, it is the longest.
	Seconds      float64 `json:"seconds"`
	Alone        int64   `json:"alone"` // scenarios that had a shared server to themselves
	TriageRuns   int64   `json:"triage_runs"`
	Inconclusive int64   `json:"inconclusive"`
	// Reasons counts the inconclusive scenarios by cause.
	Reasons      Counts `json:"reasons,omitempty"`
	JobsFinished int64  `json:"jobs_finished"`
	// Unsupported counts the schema changes that met a limit of the server, by reason.
	Unsupported  Counts `json:"unsupported,omitempty"`
	Statements   int64  `json:"statements"`
	Modelled     int64  `json:"modelled"`
	Writes       int64  `json:"writes"`
	MidJobWrites int64  `json:"mid_job_writes"`
	// Judged counts the scenarios with a verdict that are in RowsJudged or JudgedBy. Older folders have none.
	Judged int64 `json:"judged,omitempty"`
	// RowsJudged counts those that had a finding, or whose every table's rows were compared with what they should be.
	RowsJudged int64 `json:"rows_judged,omitempty"`
	// JudgedBy counts the scenarios by check, and TwinUndecided by the reason that a serial twin gave no verdict.
	JudgedBy      Counts `json:"judged_by,omitempty"`
	TwinUndecided Counts `json:"twin_undecided,omitempty"`
	// Reach counts the DML that changed a row while a job was held at a phase.
	Reach    Reach `json:"reach"`
	Coverage int   `json:"coverage"`
	// MidJobFeatures is absent from the folders of earlier releases.
	MidJobFeatures FeatureCounts `json:"mid_job_features,omitempty"`
	// Focus is set if the latest start had one.
	Focus *Focus `json:"focus,omitempty"`
	// Samples is coverage over time, oldest first.
	Samples []Sample `json:"samples"`
	// CPUSeconds and PeakMemory, in bytes, are ddlfuzz's own, without any server's.
	CPUSeconds float64 `json:"cpu_seconds"`
	PeakMemory int64   `json:"peak_memory"`
}

// Sample is where a campaign stood at one moment.
type Sample struct {
	Seconds   float64 `json:"seconds"`
	Scenarios int64   `json:"scenarios"`
	Coverage  int     `json:"coverage"`
}

// Counts says how often each reason came up.
type Counts map[string]int64

func (c *Counts) join(other Counts) {
	for reason, n := range other {
		c.Add(reason, n)
	}
}

// Add counts a reason n times.
func (c *Counts) Add(reason string, n int64) {
	if *c == nil {
		*c = Counts{}
	}
	(*c)[reason] += n
}

// Commonest returns up to n reasons, the commonest first.
func (c Counts) Commonest(n int) []string {
	reasons := slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a, b)) })
	return reasons[:min(n, len(reasons))]
}

// Total returns the sum of the counts.
func (c Counts) Total() (sum int64) {
	for _, n := range c {
		sum += n
	}
	return sum
}

// Reach is the table of phase by kind of DML.
type Reach map[script.Phase]map[feature.Feature]int64

// Add counts n statements in one cell.
func (r *Reach) Add(phase script.Phase, dml feature.Feature, n int64) {
	if *r == nil {
		*r = Reach{}
	}
	if (*r)[phase] == nil {
		(*r)[phase] = map[feature.Feature]int64{}
	}
	(*r)[phase][dml] += n
}

func (r *Reach) join(other Reach) {
	for phase, row := range other {
		for dml, n := range row {
			r.Add(phase, dml, n)
		}
	}
}

// Phases returns the rows of the table, in order.
func (r Reach) Phases() []script.Phase { return slices.Sorted(maps.Keys(r)) }

// Kinds returns the columns of the table, in order.
func (r Reach) Kinds() []feature.Feature {
	var kinds feature.Set
	for _, row := range r {
		for dml := range row {
			kinds = kinds.With(dml)
		}
	}
	return kinds.List()
}

// MidJob reports whether any DML met a job that had begun and not ended.
func (r Reach) MidJob() bool {
	return slices.ContainsFunc(r.Phases(), func(p script.Phase) bool { return p != script.Queued && p != script.Done })
}

// Rate returns scenarios a second.
func (f *Figures) Rate() float64 { return ratio(float64(f.Scenarios), f.Seconds) }

// JobRate returns DDL jobs finished a second.
func (f *Figures) JobRate() float64 { return ratio(float64(f.JobsFinished), f.Seconds) }

// RowsJudgedShare returns the share, from 0 to 1, of scenarios whose rows were judged. An inconclusive one's were not.
func (f *Figures) RowsJudgedShare() float64 {
	return ratio(float64(f.RowsJudged), float64(f.Judged+f.Inconclusive))
}

// ModelledShare returns the share, from 0 to 1, of statements that the row model judged.
func (f *Figures) ModelledShare() float64 { return ratio(float64(f.Modelled), float64(f.Statements)) }

// MidJobShare returns the share, from 0 to 1, of DML that changed a row while a job was mid-way.
func (f *Figures) MidJobShare() float64 { return ratio(float64(f.MidJobWrites), float64(f.Writes)) }

func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// CountInconclusive counts n scenarios under a reason, and reports whether it is a new one.
func (f *Figures) CountInconclusive(reason string, n int64) bool {
	_, seen := f.Reasons[reason]
	if !seen && len(f.Reasons) >= maxReasons {
		reason, seen = otherReasons, true
	}
	f.Reasons.Add(reason, n)
	f.Inconclusive += n
	return !seen
}

// TakeSample appends the present state to Samples. They stay few and evenly
// spread however long the campaign runs, and the last is always the newest.
func (f *Figures) TakeSample() {
	n := len(f.Samples)
	if n >= 2 && f.Samples[n-1].Seconds-f.Samples[n-2].Seconds < 2*f.Seconds/maxSamples {
		f.Samples = f.Samples[:n-1]
	}
	if n >= maxSamples {
		thinned := make([]Sample, 0, maxSamples)
		for i, s := range f.Samples {
			if i == 0 || s.Seconds-thinned[len(thinned)-1].Seconds >= 2*f.Seconds/maxSamples {
				thinned = append(thinned, s)
			}
		}
		f.Samples = thinned
	}
	f.Samples = append(f.Samples, Sample{Seconds: f.Seconds, Scenarios: f.Scenarios, Coverage: f.Coverage})
}

// Join adds the figures of a campaign that ran beside this one. Coverage does
// not add up, so at each moment it is that of the campaign with the most.
func (f *Figures) Join(other *Figures) {
	f.Samples = joinSamples(f.Samples, other.Samples)
	f.Seconds = max(f.Seconds, other.Seconds)
	f.Coverage = max(f.Coverage, other.Coverage)
	f.PeakMemory = max(f.PeakMemory, other.PeakMemory)
	f.Scenarios += other.Scenarios
	f.Alone += other.Alone
	f.TriageRuns += other.TriageRuns
	f.JobsFinished += other.JobsFinished
	f.Statements += other.Statements
	f.Modelled += other.Modelled
	f.Judged += other.Judged
	f.RowsJudged += other.RowsJudged
	f.Writes += other.Writes
	f.MidJobWrites += other.MidJobWrites
	f.CPUSeconds += other.CPUSeconds
	for _, reason := range other.Reasons.Commonest(len(other.Reasons)) {
		f.CountInconclusive(reason, other.Reasons[reason])
	}
	f.Unsupported.join(other.Unsupported)
	f.JudgedBy.join(other.JudgedBy)
	f.TwinUndecided.join(other.TwinUndecided)
	for reached, n := range other.MidJobFeatures {
		f.MidJobFeatures.Add(feature.Of(reached), n)
	}
	f.Reach.join(other.Reach)
	if other.Focus != nil {
		f.Focus = cmp.Or(f.Focus, &Focus{})
		f.Focus.Join(other.Focus)
	}
}

func joinSamples(a, b []Sample) []Sample {
	var joined Figures
	var lastA, lastB Sample
	for len(a)+len(b) > 0 {
		if len(b) == 0 || (len(a) > 0 && a[0].Seconds <= b[0].Seconds) {
			lastA, a = a[0], a[1:]
		} else {
			lastB, b = b[0], b[1:]
		}
		joined.Seconds = max(lastA.Seconds, lastB.Seconds)
		joined.Scenarios = lastA.Scenarios + lastB.Scenarios
		joined.Coverage = max(lastA.Coverage, lastB.Coverage)
		joined.TakeSample()
	}
	return joined.Samples
}
