package report_test

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// rows returns the text of the main cell in each row of one of the page's lists.
func rows(page, list string) (texts []string) {
	_, section, _ := strings.Cut(page, `<section class="card" id="`+list+`">`)
	section, _, _ = strings.Cut(section, "</section>")
	for _, cell := range regexp.MustCompile(`(?s)<td>(.*?)</td>`).FindAllStringSubmatch(section, -1) {
		text := regexp.MustCompile(`<[^>]*>`).ReplaceAllString(strings.ReplaceAll(cell[1], "</div><div", "\n<div"), "")
		texts = append(texts, html.UnescapeString(text))
	}
	return texts
}

func TestARowNamesTheWindow(t *testing.T) {
	simulator, err := sim.New()
	require.NoError(t, err)
	const table, index = "setup CREATE TABLE t (a INT PRIMARY KEY, b INT);setup CREATE TABLE u (a INT);", "submit j1 CREATE INDEX i ON t (b);"
	for _, c := range []struct{ steps, minimized, untriaged string }{
		{"exec c1 DELETE FROM t", "with no job", "with no job"},
		{index + "advance j1 done;check", "when ADD INDEX has ended", "seen when ADD INDEX has ended"},
		{index + "advance j1 backfill;check", "when ADD INDEX is at backfill", "seen when ADD INDEX is at backfill"},
		{
			index + "advance j1 delete-only;exec c1 DELETE FROM t;exec c1 DELETE FROM t;exec c1 INSERT IGNORE INTO t VALUES (1, 1);" +
				"advance j1 merge;exec c1 INSERT INTO t VALUES (1, 1) ON DUPLICATE KEY UPDATE b = 2",
			"when ADD INDEX meets DELETE and INSERT IGNORE at delete-only, then an upsert at merge", "seen when ADD INDEX is at merge",
		},
		{
			index + "submit j2 CREATE INDEX i ON t (b);cancel j2;advance j2 done",
			"when another ADD INDEX is queued behind ADD INDEX and meets a cancel in the queue", "seen when another ADD INDEX has failed",
		},
		{
			index + "submit j2 ALTER TABLE t ADD COLUMN c INT;advance j1 backfill;exec c1 DELETE FROM t",
			"when ADD INDEX meets DELETE at backfill, and ADD COLUMN is queued behind ADD INDEX", "seen when ADD INDEX is at backfill",
		},
		{
			index + "submit j2 ALTER TABLE u ADD COLUMN c INT;advance j1 done;advance j2 write-only",
			"when ADD INDEX has ended, and ADD COLUMN is at write-only", "seen when ADD COLUMN is at write-only",
		},
		{
			index + "advance j1 write-only;cancel j1;step j1;exec c1 UPDATE t SET b = 1",
			"when ADD INDEX meets a cancel at write-only, then UPDATE at delete-only of its rollback", "seen when ADD INDEX is at delete-only of its rollback",
		},
		{
			"exec c1 BEGIN;" + index + "advance j1 done;exec c1 SELECT * FROM t",
			"when ADD INDEX ends while a transaction is open", "seen when ADD INDEX has ended",
		},
	} {
		lines := strings.Split(table+c.steps, ";")
		s, err := scenario.Parse("window", []byte(strings.Join(lines, "\n")))
		require.NoError(t, err)
		f := &rundir.Finding{
			Finding: oracle.Finding{Title: "It fails", Step: len(lines) - 1}, Status: rundir.Minimized,
			Scenario: opaque.Unwrap(s), History: replay.Run(t.Context(), simulator, s).History,
		}
		assert.Equal(t, []string{"It fails, " + c.minimized + "."}, rows(page(t, campaign(f)), "new"))
		f.Status = rundir.Untriaged
		assert.Equal(t, []string{"It fails, " + c.untriaged + "."}, rows(page(t, campaign(f)), "untriaged"))
	}
}

func TestNewBugsLeadAndUntriagedOnesAreNotKnown(t *testing.T) {
	base := found("lost-entry", "delete-ignores-handle", lostEntry)
	as := func(title string, status rundir.Status, match *rundir.Known) *rundir.Finding {
		f := *base
		f.Title, f.Status, f.Known = title, status, match
		return &f
	}
	const link = "https://example.com/issues/1"
	old := as("Old", rundir.Minimized, &rundir.Known{Title: "The listed bug", Link: link})
	waiting := as("Waiting", rundir.Untriaged, &rundir.Known{Title: "A guess", Link: link + "2"})

	text := page(t, campaign(old, waiting, as("Once", rundir.Unrepeated, nil), as("Fresh", rundir.Minimized, nil)))
	assert.Contains(t, text, "<h1>2 new findings (1 untriaged, 1 known)")
	assert.Regexp(t, `(?s)id="new".*>Fresh<.*>Once<.*id="untriaged".*>Waiting<.*id="known".*>Old<.*class="figures"`, text)
	require.Len(t, rows(text, "known"), 1)
	assert.Regexp(t, "^The listed bug · "+link+"\nOld, when ", rows(text, "known")[0])
	assert.Contains(t, text, `<a href="`+link+`"`)

	text = page(t, campaign(waiting))
	assert.Contains(t, text, "<h1>1 untriaged finding on")
	assert.NotRegexp(t, `A guess|class="(tag )?known"|id="known"`, text)
	assert.Contains(t, page(t, campaign(old)), "<h1>No new findings (1 known)")
}

func TestThePageShowsWhatTriageKnowsOfABug(t *testing.T) {
	f := found("lost-entry", "delete-ignores-handle", lostEntry)
	f.Rough, f.Shown, f.Known = true, []string{"crash: another symptom"}, &rundir.Known{Bug: "untitled-record"}
	run := campaign(f)
	run.KnownBugs = []known.Retest{
		{Bug: "still-here", State: known.Live},
		{Bug: "gone", Title: "A mended bug", State: known.Fixed},
		{Bug: "unclear", State: known.Untested, Reason: "it needs two nodes"},
	}
	text := page(t, run)
	assert.Regexp(t, "^untitled-record\n", rows(text, "known")[0])
	assert.Contains(t, text, "minimized roughly")
	assert.Contains(t, text, "<code>crash: another symptom</code>")
	assert.Regexp(t, `A mended bug.*fixed in this build.*unclear.*could not be retested: it needs two nodes`, text)
	assert.NotContains(t, text, "still-here")
}
