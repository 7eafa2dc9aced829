package report_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

func digest(t *testing.T, run *rundir.Run) string {
	var b strings.Builder
	require.NoError(t, report.Digest(&b, run))
	return b.String()
}

// compared returns a campaign with a baseline, and a finding for each comparison.
func compared(comparisons ...*baseline.Comparison) *rundir.Run {
	run, f := campaign(), found("queued", "rollback-by-name", queued)
	run.Baseline = &rundir.Subject{Engine: trace.Engine{Name: "sim"}}
	for _, c := range comparisons {
		copied := *f
		copied.Baseline = c
		run.Findings = append(run.Findings, &copied)
	}
	return run
}

func TestWhatIsNotSettledOnTheBaselineIsListedAsUndecided(t *testing.T) {
	run := compared(&baseline.Comparison{Verdict: baseline.Older}, nil, &baseline.Comparison{Verdict: baseline.Suspected}, &baseline.Comparison{Verdict: baseline.Regression})
	text := page(t, run)
	assert.Len(t, rows(text, "regressions"), 1)
	assert.Len(t, rows(text, "undecided"), 2)
	assert.Len(t, rows(text, "older"), 1)
	assert.Empty(t, rows(text, "new"))
	assert.Regexp(t, `(?s)^## ddlfuzz: 1 regression, 1 older, 0 fixed, 2 undecided\n.*### Regressions.*### Undecided.*### Older bugs`, digest(t, run))
}

func TestTheDigestKeepsTextAsText(t *testing.T) {
	run, f := compared(), attack()
	f.Baseline = &baseline.Comparison{Verdict: baseline.Undecided, Reason: hostile + "|"}
	run.Findings, run.WhyInconclusive, run.Baseline.Engine.Version = []*rundir.Finding{f}, hostile, hostile
	run.Seeds = []rundir.Seed{{Name: hostile, Title: hostile, Source: "javascript:alert(1)", Comparison: &baseline.Comparison{Verdict: baseline.Unconfirmed, Reason: hostile}}}
	before, rest, _ := strings.Cut(digest(t, run), "`````text\n")
	_, after, closed := strings.Cut(rest, "\n`````\n")
	require.True(t, closed)
	assert.NotRegexp(t, `[^\\]<(script|img)|\n### 5|@someone|[^\\]\]\(javascript|\x1b`, before+after)
	assert.NotRegexp(t, `<script|href="javascript`, page(t, run))
}

func TestTheDigestFitsAJobsSummary(t *testing.T) {
	run := compared(make([]*baseline.Comparison, 130)...)
	text := digest(t, run)
	assert.Contains(t, text, "The HTML report has 30 more.")
	assert.Equal(t, 10, strings.Count(text, "<details>"))
}

func TestTheFocusShowsWhatItNeverReached(t *testing.T) {
	run := campaign()
	var writes rundir.Reach
	writes.Add(script.WriteOnly, feature.Insert, 1200)
	writes.Add(script.WriteOnly, feature.Delete, 0)
	writes.Add(script.Backfill, feature.Insert, 0)
	run.Focus = &rundir.Focus{Features: feature.Of(feature.AddColumn), Generated: 4, Met: 3}
	run.Focus.Add(feature.AddColumn, writes)
	assert.Contains(t, page(t, run), "Never reached: write-only by delete; backfill by any write.")
	assert.Contains(t, digest(t, run), `in 3 of 4 generated scenarios (75.0%).

| add-column | insert | delete |
|---|--:|--:|
| write-only | 1,200 | **never** |
| backfill | **never** | **never** |
`)
}
