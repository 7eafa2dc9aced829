package rundir

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Status says how far triage took a finding.
type Status string

// The statuses.
const (
	// Untriaged: it is saved as it was seen. A resumed run takes it further.
	Untriaged Status = "untriaged"
	// Minimized: it repeated and was made as small as it would go.
	Minimized Status = "minimized"
	// Unrepeated: it did not show again. Its history is the only evidence.
	Unrepeated Status = "unrepeated"
)

// Finding stands for all the scenarios that look like one bug.
type Finding struct {
	// Name is the stem of its files in the findings folder.
	Name string `json:"-"`
	// Finding is the first guarantee that History broke, and Others are the rest.
	oracle.Finding
	Others []oracle.Finding `json:"others,omitempty"`
	Status Status           `json:"status"`
	// Rough is set while Scenario is minimized only as far as it took to tell the cause.
	Rough bool `json:"rough,omitempty"`
	// Features are those of Scenario.
	Features feature.Set `json:"features"`
	// Cause is read from History. Once the finding is minimized, it identifies the group.
	Cause cause.Cause `json:"cause,omitzero"`
	// Shown holds the signatures of the group's hits. Signatures has the rest too.
	Shown []string `json:"shown,omitempty"`
	// Variants are the other minimized scenarios that were taken for the same bug.
	Variants []Variant `json:"variants,omitempty"`
	// It showed in Repeats of Tries runs.
	Repeats int `json:"repeats"`
	Tries   int `json:"tries"`
	// Hits counts the scenarios that were put in this group.
	Hits              int64   `json:"hits"`
	FirstSeenSeconds  float64 `json:"first_seen_seconds"`
	FirstSeenScenario int64   `json:"first_seen_scenario"`
	// Known is set if the latest run's list of known findings has it.
	Known *Known `json:"known,omitempty"`
	// Baseline is what Scenario does on the campaign's baseline, if it has one.
	Baseline *baseline.Comparison `json:"baseline,omitempty"`
	// SQLTrial is what came of running History as plain SQL steps, or nil if that has not been tried.
	SQLTrial *plain.Trial `json:"sql_trial,omitempty"`

	// Scenario is the smallest that showed it, History a run of that, and
	// Original the one that it was minimized from. None is nil.
	Scenario *script.Script   `json:"-"`
	Original *script.Script   `json:"-"`
	History  *history.History `json:"-"`
}

// Variant is one way in which a finding shows.
type Variant struct {
	Signature string      `json:"signature"`
	Features  feature.Set `json:"features"`
	Cause     cause.Cause `json:"cause,omitzero"`
	Scenario  string      `json:"scenario,omitempty"`
}

// Forms returns the finding's own signature and features, then its variants.
func (f *Finding) Forms() []Variant {
	return append([]Variant{{Signature: f.Signature, Features: f.Features, Cause: f.Cause}}, f.Variants...)
}

// Signatures returns all that the group has shown, its own first.
func (f *Finding) Signatures() []string {
	all := slices.Clone(f.Shown)
	for _, other := range f.Others {
		all = append(all, other.Signature)
	}
	for _, v := range f.Variants {
		all = append(all, v.Signature)
	}
	slices.Sort(all)
	return append([]string{f.Signature}, slices.DeleteFunc(slices.Compact(all), func(s string) bool { return s == f.Signature })...)
}

// Known is the entry that a finding matched in a list of known findings.
type Known struct {
	// Bug is the name of its record. An entry without a record goes by its title.
	Bug   string `json:"bug,omitempty"`
	Title string `json:"title,omitempty"`
	Link  string `json:"link,omitempty"`
}

// Repeatability says in a few words how far the finding can be trusted to repeat.
func (f *Finding) Repeatability() string {
	switch f.Status {
	case Untriaged:
		return "not triaged yet"
	case Unrepeated:
		return fmt.Sprintf("did not repeat in %d runs", f.Tries)
	default:
		return fmt.Sprintf("repeats %d of %d", f.Repeats, f.Tries)
	}
}
