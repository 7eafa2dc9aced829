package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

func TestAnUntriagedFindingIsNotCalledKnown(t *testing.T) {
	match := func(title string, status rundir.Status) *rundir.Finding {
		f := &rundir.Finding{Name: title, Status: status, Hits: 1, Known: &rundir.Known{Bug: "old-bug", Title: "An old bug"}}
		f.Kind, f.Title = oracle.WrongRows, title
		return f
	}
	run := &rundir.Run{Findings: []*rundir.Finding{match("settled", rundir.Minimized), match("open", rundir.Untriaged)}}
	var summary strings.Builder
	printSummary(&summary, &campaign.Outcome{Run: run}, "out", "sim")

	before, known, _ := strings.Cut(summary.String(), "Known findings:")
	assert.Contains(t, before, "wrong-rows: open (1 hit; like old-bug)\n    "+run.Findings[1].File("out"))
	assert.Equal(t, 1, strings.Count(known, "wrong-rows"))
	assert.Contains(t, known, "No new finding, 1 known, 1 untriaged that may be new.")
}
