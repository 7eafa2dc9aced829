package campaign

import (
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// Aim applies a campaign's Focus and Without to scenarios that something else writes, such as "go test -fuzz".
// It is not safe for concurrent use.
type Aim struct {
	// Counts is nil if there is no focus.
	Counts *rundir.Focus
	c      *campaign
}

// NewAim refuses what a campaign would, on a target that has turned out to lack some features.
func NewAim(info driver.Info, lacks, focus, without feature.Set) (*Aim, error) {
	c := &campaign{Config: Config{Focus: focus, Without: without.Union(lacks).WithDependants()}, info: info}
	if err := c.checkSearch(); err != nil {
		return nil, err
	}
	c.guide = guide.New(guide.Config{Info: info, Without: c.Without, Focus: focus})
	return &Aim{c.beginFocus(nil), c}, nil
}

// Admits reports whether s has nothing that is switched off, and is forecast to meet the focus.
func (a *Aim) Admits(s *script.Script) bool {
	return s.Uses().Intersect(a.c.Without).Empty() && a.c.inFocus(s) && a.c.guide.MeetsFocus(s)
}

// Count counts a run of s. admitted says that s was chosen for the focus.
func (a *Aim) Count(s *script.Script, admitted bool, result replay.Result) {
	var feedback guide.Feedback
	if a.Counts != nil && result.Verdict != replay.Inconclusive {
		feedback = a.c.guide.Observe(s, opaque.Unwrap(result.History))
	}
	countFocus(a.Counts, admitted, feedback)
}
