package cli

import (
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// focusLine is the focus in the JSON of a run.
type focusLine struct {
	*rundir.Focus
	MetShare  float64                      `json:"met_share"`
	Unreached map[feature.Feature][]string `json:"never_reached"`
}

func newFocusLine(focus *rundir.Focus) *focusLine {
	if focus == nil {
		return nil
	}
	line := &focusLine{focus, rounded(focus.MetShare()), map[feature.Feature][]string{}}
	for f, reach := range focus.Reach {
		line.Unreached[f] = append([]string{}, reach.Gaps()...)
	}
	return line
}
