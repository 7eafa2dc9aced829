package campaign

import (
	"context"
	"math/bits"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// A hit is put in a group by its history alone, and so may be another bug. Runs that are to spare test that.

const (
	maxSampled = 6 // for each group
	// testsPerDoubling is how many more hits of a group are tested each time that they double.
	testsPerDoubling = 3
)

// sample holds a group's latest hits, and what came of testing the earlier ones.
type sample struct {
	hits []*rundir.Finding
	// tested counts those that were taken, and strays those of them that were another bug.
	tested, strays int
}

func (s *sample) take() *rundir.Finding {
	hit := s.hits[len(s.hits)-1]
	s.hits = slices.Delete(s.hits, len(s.hits)-1, len(s.hits))
	s.tested++
	return hit
}

func (c *campaign) sampleHit(group, hit *rundir.Finding) {
	s := c.queue.samples[group]
	if s == nil {
		s = &sample{}
		c.queue.samples[group] = s
	}
	if len(s.hits) == maxSampled {
		s.hits = slices.Delete(s.hits, 0, 1)
	}
	s.hits = append(s.hits, hit)
}

// leastTested returns the group that has had the least of the tests that it is due, if any has a hit to test.
// It is due more if its hits have strayed, and if it is known, since a bug under that one fails no run.
func (c *campaign) leastTested() (group *rundir.Finding, inDoubt bool) {
	least := 1.0
	for _, g := range c.folder.Run.Findings {
		s := c.queue.samples[g]
		if s == nil || len(s.hits) == 0 {
			continue
		}
		due := testsPerDoubling * bits.Len64(uint64(g.Hits)) * (1 + s.strays)
		if g.Known != nil {
			due *= 2
		}
		// A group that needs little takes in the most by chance.
		if had := float64(s.tested*100+g.Cause.Rarity()) / float64(due*100); had < least {
			group, least = g, had
		}
	}
	return group, least < 1.0/(2*testsPerDoubling)
}

// testHit triages a hit that was counted in a group with these needs, and moves it if it belongs elsewhere.
func (c *campaign) testHit(ctx context.Context, group *rundir.Finding, needs feature.Set, hit *rundir.Finding) {
	examined := c.examine(ctx, c.screened(ctx, c.withoutTrigger(ctx, hit, needs), hit), roughly)
	if examined == nil || examined.Status != rundir.Minimized {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	hit.Hits = 0 // it has been counted
	if examined.Known = c.lookUp(examined); !represents(group, examined) && slices.Contains(c.folder.Run.Findings, group) {
		group.Hits, hit.Hits = max(group.Hits-1, 1), 1
		c.queue.samples[group].strays++
	}
	c.saveTriaged(hit, examined)
}

// withoutTrigger takes from a hit, in turn, each fault and form of statement among the needs. If it fails
// still, it holds another bug, which the minimizer might drop in favour of the group's.
func (c *campaign) withoutTrigger(ctx context.Context, hit *rundir.Finding, needs feature.Set) *rundir.Finding {
	q := c.newExamination(hit, roughly)
	lines := feature.Of(feature.Cancel, feature.Pause, feature.Hold, feature.FlipOwner, feature.Lag, feature.Crash, feature.Freeze,
		feature.Prepared, feature.Replace, feature.Upsert, feature.InsertIgnore)
	for _, needed := range needs.Intersect(lines).List() {
		less := hit.Scenario.Filter(func(_ int, op script.Op) bool { return !cause.TellingOf(op).Has(needed) })
		if f := q.shownBy(ctx, less, false); f != nil {
			return f
		}
	}
	return hit
}
