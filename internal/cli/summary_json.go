package cli

import (
	"cmp"
	"math"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/search/migration"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// runLine is what run --json prints. Fields are only ever added.
type runLine struct {
	Scenarios    int64         `json:"scenarios"`
	Seconds      float64       `json:"seconds"`
	Inconclusive int64         `json:"inconclusive"`
	Findings     []findingLine `json:"findings"`

	Verdict         replay.Verdict   `json:"verdict"`
	Reason          string           `json:"reason,omitempty"`
	Target          string           `json:"target"`
	Version         string           `json:"version,omitempty"`
	Seed            uint64           `json:"seed"`
	Out             string           `json:"out"`
	ResumedAfter    int64            `json:"resumed_after_scenarios"`
	Reasons         map[string]int64 `json:"inconclusive_reasons,omitempty"`
	Coverage        int              `json:"coverage"`
	JobsFinished    int64            `json:"jobs_finished"`
	Unsupported     int64            `json:"unsupported"`
	UnsupportedBy   map[string]int64 `json:"unsupported_reasons,omitempty"`
	ModelledShare   float64          `json:"modelled_share"`
	RowsJudgedShare float64          `json:"rows_judged_share"`
	JudgedBy        map[string]int64 `json:"judged_by,omitempty"`
	TwinUndecided   map[string]int64 `json:"twin_undecided,omitempty"`
	MidJobShare     float64          `json:"mid_job_share"`
	Reach           rundir.Reach     `json:"phase_by_dml,omitempty"`
	Alone           int64            `json:"alone"`
	TriageRuns      int64            `json:"triage_runs"`
	CPUSeconds      float64          `json:"cpu_seconds"`
	PeakMemoryBytes int64            `json:"peak_memory_bytes"`

	MidJobFeatures    rundir.FeatureCounts `json:"mid_job_features,omitempty"`
	UnreachedFeatures []feature.Feature    `json:"unreached_features,omitempty"`

	Focus    *focusLine    `json:"focus,omitempty"`
	Baseline *baselineLine `json:"baseline,omitempty"`

	Schema *migration.Report `json:"schema,omitempty"`

	KnownBugs []knownBugLine `json:"known_bugs,omitempty"`
}

type knownBugLine struct {
	Bug    string      `json:"bug"`
	State  known.State `json:"state"`
	Reason string      `json:"reason,omitempty"`
	Title  string      `json:"title,omitempty"`
	Link   string      `json:"link,omitempty"`
}

type findingLine struct {
	Kind              oracle.Kind   `json:"kind"`
	Signature         string        `json:"signature"`
	Title             string        `json:"title"`
	File              string        `json:"file"`
	FirstSeenSeconds  float64       `json:"first_seen_seconds"`
	FirstSeenScenario int64         `json:"first_seen_scenario"`
	Status            rundir.Status `json:"status"`
	Features          feature.Set   `json:"features"`
	Repeats           int           `json:"repeats"`
	Tries             int           `json:"tries"`
	Hits              int64         `json:"hits"`
	Known             bool          `json:"known"`
	Link              string        `json:"link,omitempty"`
	Bug               string        `json:"bug,omitempty"`
	Signatures        []string      `json:"signatures"`
	Rough             bool          `json:"rough,omitempty"`
	// These are there only with a baseline.
	Regression *bool                `json:"regression,omitempty"`
	Baseline   *baseline.Comparison `json:"baseline,omitempty"`
}

func newRunLine(outcome *campaign.Outcome, dir string, code exitCode) runLine {
	run := outcome.Run
	line := runLine{
		Scenarios: run.Scenarios, Seconds: rounded(run.Seconds), Inconclusive: run.Inconclusive, Findings: []findingLine{},
		Verdict: map[exitCode]replay.Verdict{nothingFound: replay.Pass, found: replay.Finding, inconclusive: replay.Inconclusive}[code],
		Reason:  outcome.WhyInconclusive, Target: run.Target, Version: run.Engine.Version, Seed: run.Seed, Out: dir,
		ResumedAfter: outcome.Before.Scenarios, Reasons: run.Reasons, Coverage: run.Coverage, JobsFinished: run.JobsFinished,
		Unsupported: run.Unsupported.Total(), UnsupportedBy: run.Unsupported,
		ModelledShare: rounded(run.ModelledShare()), MidJobShare: rounded(run.MidJobShare()), Reach: run.Reach,
		RowsJudgedShare: rounded(run.RowsJudgedShare()), JudgedBy: run.JudgedBy, TwinUndecided: run.TwinUndecided,
		Alone: run.Alone, TriageRuns: run.TriageRuns, CPUSeconds: rounded(run.CPUSeconds), PeakMemoryBytes: run.PeakMemory,
		MidJobFeatures: run.MidJobFeatures, UnreachedFeatures: run.MidJobFeatures.Unreached().List(),
		Focus: newFocusLine(run.Focus), Baseline: newBaselineLine(run),
	}
	line.Schema = schemaReport(outcome)
	for _, f := range run.Findings {
		regression, comparison := comparisonOf(run, f)
		line.Findings = append(line.Findings, findingLine{
			Kind: f.Kind, Signature: f.Signature, Title: f.Title, File: f.File(dir),
			FirstSeenSeconds: rounded(f.FirstSeenSeconds), FirstSeenScenario: f.FirstSeenScenario,
			Status: f.Status, Features: f.Features, Repeats: f.Repeats, Tries: f.Tries, Hits: f.Hits,
			Known: f.Known != nil, Link: cmp.Or(f.Known, &rundir.Known{}).Link, Bug: cmp.Or(f.Known, &rundir.Known{}).Bug,
			Signatures: f.Signatures(), Rough: f.Rough, Regression: regression, Baseline: comparison,
		})
	}
	for _, r := range run.KnownBugs {
		line.KnownBugs = append(line.KnownBugs, knownBugLine{r.Bug, r.State, r.Reason, r.Title, r.Link})
	}
	return line
}

func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }
