package guide_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const build = `
setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
setup INSERT INTO t VALUES (1, 7)
submit j1 ALTER TABLE t ADD UNIQUE INDEX i (k)
advance j1 write-only
exec c1 DELETE FROM t WHERE id = 1
exec c1 DELETE FROM t WHERE id = 1
advance j1 before-merge
exec c1 INSERT INTO t VALUES (2, 7)
advance j1 done
exec c1 INSERT INTO t VALUES (3, 8)
exec c1 SELECT * FROM t
`

// bench is a simulator, and the steps of a campaign on it.
type bench struct{ target *target.Target }

func newBench(defects ...string) bench {
	t, err := sim.New(defects...)
	if err != nil {
		panic(err)
	}
	return bench{t}
}

func (b bench) guide(config guide.Config) *guide.Guide {
	config.Info = opaque.Unwrap(b.target).Info()
	return guide.New(config)
}

func (b bench) run(s *script.Script) *trace.Trace {
	return opaque.Unwrap(replay.Run(context.Background(), b.target, opaque.Wrap[scenario.Scenario](s)).History)
}

func (b bench) observe(g *guide.Guide, s *script.Script) guide.Feedback {
	return g.Observe(s, b.run(s))
}

func (b bench) texts(g *guide.Guide, count int) (texts []string) {
	for range count {
		s := g.Next()
		b.observe(g, s)
		texts = append(texts, s.String())
	}
	return texts
}

func parse(text string) *script.Script {
	s, err := scenario.Parse("test", []byte(text))
	if err != nil {
		panic(err)
	}
	return opaque.Unwrap(s)
}

func long(t *testing.T) {
	if testing.Short() {
		t.Skip("writes hundreds of guided scenarios")
	}
}

func TestFeedbackCountsWhatChangedUnderAJob(t *testing.T) {
	b := newBench()
	got := b.observe(b.guide(guide.Config{}), parse(build))
	got.Tuples = nil
	require.Equal(t, guide.Feedback{
		Kept: true, Statements: 5, Modelled: 5, Writes: 4, MidJobWrites: 2,
		Cells:  []guide.Cell{{Phase: script.WriteOnly, DML: feature.Delete, Job: "j1"}, {Phase: script.BeforeMerge, DML: feature.Insert, Job: "j1"}},
		MidJob: feature.Of(feature.AddUniqueIndex, feature.Insert, feature.Delete),
	}, got)
}

func TestOnlyWhatHappenedIsNew(t *testing.T) {
	b := newBench()
	g := b.guide(guide.Config{})
	b.observe(g, parse(build))
	for _, c := range []struct {
		why   string
		edits []string
		kept  bool
	}{
		{"other names and values", []string{"7", "9", "j1", "job", "c1", "app"}, false},
		{"another phase", []string{"before-merge", "merge"}, true},
		{"a key with no past", []string{"(2, 7)", "(2, 6)"}, true},
		{"another kind of write", []string{"c1 INSERT", "c1 REPLACE"}, true},
		{"a fault", []string{"advance j1 done", "cancel j1"}, true},
	} {
		assert.Equal(t, c.kept, b.observe(g, parse(strings.NewReplacer(c.edits...).Replace(build))).Kept, c.why)
	}
}

func TestRestoreNeedsNoRun(t *testing.T) {
	b, s := newBench(), parse(build)
	record := b.run(s)
	first, second := b.guide(guide.Config{}), b.guide(guide.Config{})
	require.Equal(t, guide.Tuples(record), first.Observe(s, record).Tuples)
	second.Restore(guide.Tuples(record))
	require.Equal(t, first.Coverage(), second.Coverage())
	require.False(t, second.Observe(s, record).Kept)
}

func TestTheForecastStandsInForAnEarlierReleasesTuples(t *testing.T) {
	g := newBench().guide(guide.Config{})
	require.False(t, guide.Current([]uint64{1 << 40}))
	forecast := g.Forecast(parse(build))
	require.True(t, guide.Current(forecast))
	g.Restore(forecast)
	require.Greater(t, g.Coverage(), 3)
}

func TestOneSeedGivesOneCampaign(t *testing.T) {
	b := newBench()
	texts := b.texts(b.guide(guide.Config{Seed: 1}), 30)
	require.Equal(t, texts, b.texts(b.guide(guide.Config{Seed: 1}), 30))
	require.NotEqual(t, texts, b.texts(b.guide(guide.Config{Seed: 2}), 30))
}

func TestShardsSeldomRepeatEachOther(t *testing.T) {
	long(t)
	b := newBench()
	var all []string
	for shard := range 4 {
		g := b.guide(guide.Config{Seed: 1, Shard: shard, Shards: 4})
		b.observe(g, parse(build))
		all = append(all, b.texts(g, 50)...)
	}
	slices.Sort(all)
	require.Greater(t, len(slices.Compact(all)), 195)
}

func TestGuidanceCoversMoreAndStaysDense(t *testing.T) {
	long(t)
	b := newBench()
	guided, unguided := b.guide(guide.Config{}), b.guide(guide.Config{Unguided: true})
	for _, g := range []*guide.Guide{guided, unguided} {
		var sum guide.Feedback
		for range 200 {
			f := b.observe(g, g.Next())
			sum.Statements, sum.Modelled = sum.Statements+f.Statements, sum.Modelled+f.Modelled
			sum.Writes, sum.MidJobWrites = sum.Writes+f.Writes, sum.MidJobWrites+f.MidJobWrites
		}
		assert.GreaterOrEqual(t, 100*sum.Modelled/sum.Statements, 90)
		assert.GreaterOrEqual(t, 100*sum.MidJobWrites/sum.Writes, 70)
	}
	require.Greater(t, guided.Coverage(), unguided.Coverage())
}

// The same defect also shows under other outlines, such as an UPDATE that frees the key. Those are not avoided.
func TestAvoidSteersFromAFindingAndNotFromItsFeatures(t *testing.T) {
	long(t)
	b, finding := newBench("ignore-counts-marker"), parse(`
setup CREATE TABLE t (a INT)
setup INSERT INTO t VALUES (1)
submit j1 ALTER TABLE t ADD UNIQUE INDEX i1 (a)
advance j1 write-only
exec c1 DELETE FROM t
exec c1 INSERT IGNORE INTO t VALUES (1)`)
	campaigns := func(avoid bool) (alike, builds int) {
		for seed := range uint64(3) {
			g := b.guide(guide.Config{Seed: seed})
			if avoid {
				g.Avoid(finding)
			}
			for range 150 {
				s := g.Next()
				b.observe(g, s)
				if guide.HasOutline(s, finding) {
					alike++
				} else if s.Needs().Covers(feature.Of(feature.AddUniqueIndex, feature.Insert)) {
					builds++
				}
			}
		}
		return alike, builds
	}
	alike, builds := campaigns(false)
	alikeLeft, buildsLeft := campaigns(true)
	require.Less(t, 2*alikeLeft, alike)
	require.Greater(t, 2*buildsLeft, builds)
}

func TestGuideServesSeveralGoroutines(t *testing.T) {
	b := newBench()
	g := b.guide(guide.Config{})
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			b.texts(g, 10)
			g.Avoid(parse(build))
		})
	}
	wg.Wait()
	require.Positive(t, g.Coverage())
}

func ExampleGuide() {
	db, _ := sim.New("merge-first-index-only")
	g := guide.New(guide.Config{Info: opaque.Unwrap(db).Info(), Seed: 1})
	for {
		s := g.Next()
		result := replay.Run(context.Background(), db, opaque.Wrap[scenario.Scenario](s))
		g.Observe(s, opaque.Unwrap(result.History))
		if result.Verdict == replay.Finding {
			fmt.Println(result.Verdict)
			return
		}
	}
	// Output: finding
}

func BenchmarkNext(b *testing.B) {
	sound := newBench()
	g := sound.guide(guide.Config{})
	sound.texts(g, 100)
	for b.Loop() {
		g.Next()
	}
}
