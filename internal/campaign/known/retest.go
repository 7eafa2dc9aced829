package known

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// State says whether a build has a known bug.
type State string

// The states. Only a live bug excuses a finding.
const (
	// Live: a reproducer fails with one of the bug's signatures, or the bug has no reproducer.
	Live State = "live"
	// Fixed: every reproducer passes. A build from before the bug looks the same.
	Fixed State = "fixed"
	// Untested: a reproducer could not be run, or failed in another way.
	Untested State = "untested"
)

// Retest is what a bug's reproducers did on one build.
type Retest struct {
	Bug   string `json:"bug"`
	Title string `json:"title,omitempty"`
	Link  string `json:"link,omitempty"`
	Key   string `json:"key"`
	State State  `json:"state"`
	// Reason says why it is untested.
	Reason string `json:"reason,omitempty"`
	// Causes has one for each finding of the reproducers that showed the bug.
	Causes []cause.Cause `json:"causes,omitempty"`
}

// Retest runs b's reproducers. A neighbour can hide a bug, so one that does not show it
// runs again with the server to itself, if shared says that there are neighbours.
func (l List) Retest(b *Bug, shared bool, run func(s *script.Script, alone bool) replay.Result) Retest {
	retest, own := Retest{Bug: b.Name, Title: b.Title, Link: b.Link, Key: l.Key(b), State: Fixed}, l.of(b)
	for _, s := range b.Reproducers {
		listed := func(f oracle.Finding) bool { return len(own.Concerning(f, s)) > 0 }
		result := run(s, !shared)
		if shared && !slices.ContainsFunc(result.Findings, listed) {
			result = run(s, true)
		}
		switch {
		case slices.ContainsFunc(result.Findings, listed):
			for _, f := range result.Findings {
				retest.Causes = append(retest.Causes, cause.Of(f, opaque.Unwrap(result.History)))
			}
		case result.Verdict == replay.Finding:
			retest.State, retest.Reason = Untested, "its reproducer fails in another way: "+result.Findings[0].Signature
		case result.Verdict == replay.Inconclusive:
			retest.State, retest.Reason = Untested, result.Reason
		}
	}
	if len(retest.Causes) > 0 || len(b.Reproducers) == 0 {
		retest.State, retest.Reason = Live, ""
	}
	return retest
}

// Concerning returns the bugs that have the signature of f, a finding of s, whatever else they need.
func (l List) Concerning(f oracle.Finding, s *script.Script) []*Bug {
	signatures := spellings(f, s)
	return slices.DeleteFunc(slices.Clone(l), func(e Entry) bool { return !e.fits(signatures) }).Bugs()
}
