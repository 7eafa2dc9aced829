package known

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const sampleRecord = `bug: queued-duplicate
title: A cancel drops the index
link: https://example.com/1
reproducer:
| setup CREATE TABLE t (a VARCHAR(9) DEFAULT 'a  #b')
| submit j1 CREATE INDEX i ON t (a)
| submit j2 CREATE INDEX i ON t (a)
| cancel j2
signature: index-vanished: *
needs: cancel
signature: crash: *
`

func parsed(t *testing.T, text string) List {
	list, err := Parse("a.known", []byte(text))
	require.NoError(t, err)
	return list
}

func TestARecordReadsBackAsItself(t *testing.T) {
	list := parsed(t, "#! format: 2\n"+sampleRecord+sample)
	require.Len(t, list, 3)
	require.Len(t, list.Bugs(), 1)
	assert.Equal(t, sampleRecord, list.Record(list[0].Bug))
	assert.Equal(t, "https://example.com/1", list[1].Link)
	assert.Equal(t, sampleEntry, list[2], "a header ends the record")
}

func TestTheListOfTheFirstReleaseStillMatches(t *testing.T) {
	list, err := Load("testdata/format1.known")
	require.NoError(t, err)
	assert.Empty(t, list.Bugs())
	entry, ok := OnBuild{List: list}.Match(oracle.Finding{Signature: "index-vanished: index is gone after add-index"}, cause.Cause{}, indexBuild(script.Cancel, script.FlipOwner))
	require.True(t, ok)
	assert.Equal(t, "Cancelling a queued duplicate ADD INDEX drops the first job's index", entry.Name())
}

func TestAListOfFormatTwoReadsAsPeopleTypeIt(t *testing.T) {
	data, err := os.ReadFile("testdata/format2.known")
	require.NoError(t, err)
	frozen := string(data)
	for name, text := range map[string]string{
		"as it is":         frozen,
		"crlf and a mark":  "\ufeff" + strings.ReplaceAll(frozen, "\n", "\r\n"),
		"indented":         strings.ReplaceAll(frozen, "\n", " \n\n\t"),
		"from a web page":  strings.ReplaceAll(frozen, "\n", "\n\u00a0\u200b"),
		"no header":        strings.TrimPrefix(frozen, "#! format: 2\n"),
		"capitals":         strings.NewReplacer("bug:", "Bug :", "reproducer:", "REPRODUCER: # why").Replace(frozen),
		"a seed in quotes": strings.Replace(frozen, "sim/rollback-by-name", `"sim/rollback-by-name" # why`, 1),
		"a seed's path":    strings.Replace(frozen, "sim/rollback-by-name", "corpus/seeds/sim/rollback-by-name.scenario", 1),
	} {
		t.Run(name, func(t *testing.T) {
			list := parsed(t, text)
			require.Len(t, list, 4)
			bugs := list.Bugs()
			require.Len(t, bugs, 2)
			assert.Equal(t, Entry{Signature: "job-stuck: *", Title: "An entry with no record", Link: "https://example.com/0"}, list[0])
			assert.Equal(t, Entry{
				Signature: "index-vanished: index is gone after add-index",
				Needs:     feature.Of(feature.Cancel, feature.AddIndex), Without: feature.Of(feature.MultiChange),
				Title: "A cancel drops the index", Link: "https://example.com/1#note", Bug: bugs[0],
			}, list[1])
			assert.Equal(t, "queued-duplicate", list[2].Name())
			require.Len(t, bugs[0].Reproducers, 2)
			assert.Contains(t, bugs[0].Reproducers[0].String(), "'a  #b'")
			assert.Len(t, bugs[0].Reproducers[0].Ops, 4)
			assert.Equal(t, &Bug{Name: "on-every-build"}, list[3].Bug)
		})
	}
}

func TestRecordErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"bug:":                                   "a.known:1: the bug has no name",
		"\nbug: a\ntitle: b\nbug: c":             `a.known:2: the bug "a" has no "signature:"`,
		"seed: x":                                `a.known:1: "seed" comes before the first "bug:"`,
		"bug: a\nseed: sim/rollback-by-nam":      `a.known:2: ddlfuzz has no seed "sim/rollback-by-nam"; did you mean "sim/rollback-by-name"?`,
		"bug: a\n| check":                        `a.known:2: a line that starts with "|" belongs below`,
		"bug: a\nreproducer: my.scenario":        "a.known:2: a reproducer goes on the lines below",
		"bug: a\nreproducer:\nsignature: crash*": "a.known:2: ",
		"bug: a\nreproducer:\n| check\n| chek":   "a.known:2: reproducer:2",
		"bug: a\ntitle: b\ntitle: c":             `a.known:3: a second "title" for the bug`,
		"signature: crash*\nbug: a\nneeds: kill": `a.known:3: "needs" comes before`,
	} {
		_, err := Parse("a.known", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func runOn(t *testing.T, defects ...string) func(*script.Script, bool) replay.Result {
	simulator, err := sim.New(defects...)
	require.NoError(t, err)
	return func(s *script.Script, _ bool) replay.Result {
		return replay.Run(t.Context(), simulator, opaque.Wrap[scenario.Scenario](s))
	}
}

func TestABugIsLiveOnlyWhereItsReproducerShowsIt(t *testing.T) {
	list, other := parsed(t, sampleRecord), parsed(t, strings.ReplaceAll(sampleRecord, "index-vanished", "wrong-rows"))
	broken, sound := runOn(t, "rollback-by-name"), runOn(t)
	hiddenByNeighbours := func(s *script.Script, alone bool) replay.Result {
		if alone {
			return broken(s, alone)
		}
		return sound(s, alone)
	}
	down := func(*script.Script, bool) replay.Result { return replay.Result{Verdict: replay.Inconclusive} }
	assert.Equal(t, Live, list.Retest(list[0].Bug, false, broken).State)
	assert.Equal(t, Live, list.Retest(list[0].Bug, true, hiddenByNeighbours).State)
	assert.Equal(t, Fixed, list.Retest(list[0].Bug, true, sound).State)
	assert.Equal(t, Untested, list.Retest(list[0].Bug, false, down).State)
	assert.Equal(t, Untested, other.Retest(other[0].Bug, false, broken).State)
}

func TestALiveBugCoversOnlyWhatNeedsNoMore(t *testing.T) {
	list := parsed(t, sampleRecord)
	bug, gone := list[0].Bug, oracle.Finding{Signature: "index-vanished: index is gone"}
	live := OnBuild{list, map[*Bug]Retest{bug: list.Retest(bug, false, runOn(t, "rollback-by-name"))}}
	own := live.Retests[bug].Causes[0]
	wider, flipped := own, own
	wider.Needs, flipped.Mechanisms = own.Needs.With(feature.Partitions), []cause.Mechanism{cause.OwnerChange}
	covers := func(o OnBuild, c cause.Cause) bool {
		_, ok := o.Match(gone, c, bug.Reproducers[0])
		return ok
	}
	assert.True(t, covers(live, own))
	assert.False(t, covers(live, wider))
	assert.False(t, covers(live, flipped))
	assert.False(t, covers(OnBuild{list, map[*Bug]Retest{bug: {State: Fixed}}}, own))
}

// A seed that is in no record would be a new finding in every campaign with the built-in list.
func TestTheBuiltInListHasEachSeedThatFailsOnTheNewestReference(t *testing.T) {
	list, err := Load("tidb")
	require.NoError(t, err)
	var names, seeds []string
	for _, b := range list.Bugs() {
		assert.NotContains(t, names, b.Name)
		names = append(names, b.Name)
		for _, s := range b.Reproducers {
			seeds = append(seeds, s.Name)
		}
	}
	assert.False(t, slices.ContainsFunc(list, func(e Entry) bool { return e.Bug == nil }))
	for _, seed := range corpus.Seeds() {
		if regexp.MustCompile(`\btidb-2026-04\b`).MatchString(opaque.Unwrap(seed).Header("fails-on")) {
			assert.True(t, slices.Contains(seeds, seed.Name()), "add %s to known/tidb.known", seed.Name())
		}
	}
}
