package campaign

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// fixRuns is how many runs on each build confirm that a seed is fixed.
const fixRuns = 5

func seedRecord(s *script.Script, comparison *baseline.Comparison) rundir.Seed {
	return rundir.Seed{Name: s.Name, Title: s.Header("title"), Source: s.Header("source"), Comparison: comparison}
}

// noteFailedSeed spares a seed that fails on the target from being tried as a fix. The caller holds mu.
func (c *campaign) noteFailedSeed(s *script.Script) {
	isSeed := func(seed *scenario.Scenario) bool {
		return seed.Name() == s.Name && corpusdir.Key(opaque.Unwrap(seed)) == corpusdir.Key(s)
	}
	if c.Baseline != nil && slices.ContainsFunc(corpus.Seeds(), isSeed) {
		c.folder.Run.NoteSeed(seedRecord(s, nil))
	}
}

// compareSeeds learns which of this shard's seeds the target has fixed. The folder remembers what is settled.
func (c *campaign) compareSeeds(ctx context.Context) {
	var tasks []comparisonTask
	c.mu.Lock()
	for i, s := range c.seeds() {
		settled := func(r rundir.Seed) bool { return r.Name == s.Name && !r.Is(baseline.Unconfirmed, baseline.Undecided) }
		// What a seed does where one of its features is lacking is no bug to fix.
		if c.inShard(i) && !slices.ContainsFunc(c.folder.Run.Seeds, settled) && s.Uses().Intersect(c.earlier.lacks).Empty() {
			tasks = append(tasks, comparisonTask{s, func(ctx context.Context) { c.compareSeed(ctx, s) }})
		}
	}
	c.mu.Unlock()
	c.inLanes(ctx, "running %s on the baseline, to see which the target has fixed", "seed", tasks)
}

func (c *campaign) compareSeed(ctx context.Context, s *script.Script) {
	first, comparison := c.onBaseline(ctx, s, false), &baseline.Comparison{Verdict: baseline.Passes}
	if first.Failed() {
		evidence := baseline.Evidence{Failure: first, OnBaseline: true, Same: []baseline.Run{first}, Other: []baseline.Run{c.onTarget(ctx, s)}, Need: c.runsToConfirm(fixRuns)}
		evidence.Gather(ctx, func() baseline.Run { return c.onBaseline(ctx, s, false) }, func() baseline.Run { return c.onTarget(ctx, s) })
		comparison = evidence.Comparison()
	} else if !first.Conclusive() {
		comparison.Verdict = baseline.Undecided
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() == nil {
		c.folder.Run.NoteSeed(seedRecord(s, comparison))
	}
}
