package campaign

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// These bound what waits for triage, however often a bug is hit. TriageOnly needs no bound, since it makes no new hits.
const (
	maxBacklog = 16 // for each signature, or one for each lane if that is more
	maxSampled = 32
)

// queue is what triage has yet to do, besides the untriaged findings of the folder.
type queue struct {
	// backlog holds the hits that came while one with their signature was untriaged.
	backlog map[string][]waiting
	// sampled holds hits that were counted in a group, and may be another bug with its signature.
	sampled []sampledHit
	// taken holds the findings that are being triaged, or that could not be in this start.
	taken map[*rundir.Finding]bool
	busy  int
	// runs counts the runs for untriaged findings, and retestRuns those for sampled hits.
	runs, retestRuns atomic.Int64
}

type waiting struct {
	key string
	hit *rundir.Finding
}

type sampledHit struct {
	hit *rundir.Finding
	// needs is what its group needs. It is minimized instead, if minimize is set.
	needs    feature.Set
	minimize bool
}

// removePending deletes a pending scenario that has been dealt with. It stays while a backlog
// holds it, and after a failure, which may have left its finding unsaved.
func (c *campaign) removePending(key string) {
	for _, hits := range c.queue.backlog {
		if slices.ContainsFunc(hits, func(w waiting) bool { return w.key == key }) {
			return
		}
	}
	if c.failure == nil {
		c.fail(c.folder.Pending().Remove(key))
	}
}

// newHit describes a failed scenario by its first finding: what broke later is taken to follow from that.
func (c *campaign) newHit(s *script.Script, result replay.Result) *rundir.Finding {
	f := describe(s, result, result.Findings[0].Signature)
	f.Hits, f.FirstSeenSeconds, f.FirstSeenScenario = 1, c.seconds(), c.folder.Run.Scenarios
	f.Known = lookUp(c.Known, f)
	return f
}

// hit counts f in its group, or else saves it for triage. The caller holds mu.
func (c *campaign) hit(f *rundir.Finding) {
	findings := c.folder.Run.Findings
	if group, needs := probableGroup(findings, f); group != nil {
		if group.Hits++; f.FirstSeenSeconds < group.FirstSeenSeconds {
			group.FirstSeenSeconds, group.FirstSeenScenario = f.FirstSeenSeconds, f.FirstSeenScenario
			c.fail(c.folder.Put(group))
		}
		c.stopIfFirst(group)
		c.sampleHit(f, needs, group.Hits)
		return
	}
	c.stopIfFirst(f)
	open := slices.IndexFunc(findings, func(g *rundir.Finding) bool {
		return g.Status == rundir.Untriaged && g.Signature == f.Signature && (g.Known == nil) == (f.Known == nil)
	})
	switch {
	case open < 0:
		isNew := c.isNew(f)
		c.fail(c.folder.Put(f))
		c.avoid(f)
		if isNew {
			c.Log.Info(fmt.Sprintf("found %s: %s", f.Kind, f.Title))
		}
	case c.TriageOnly || len(c.queue.backlog[f.Signature]) < max(maxBacklog, c.Lanes):
		c.postpone(f, findings[open])
	default:
		findings[open].Hits++
	}
}

// postpone puts f in the backlog behind the listed finding, or that one behind f:
// the shorter scenario is the cheaper to minimize, and may then account for the other.
func (c *campaign) postpone(f, listed *rundir.Finding) {
	swap := !c.queue.taken[listed] && length(f) < length(listed)
	if swap {
		*f, *listed = *listed, *f
		f.Name, listed.Name = listed.Name, f.Name
		f.Hits, listed.Hits = listed.Hits, f.Hits
	}
	key, _, err := c.folder.Pending().Put(f.Scenario)
	c.queue.backlog[f.Signature] = append(c.queue.backlog[f.Signature], waiting{key, f})
	if swap && err == nil {
		err = c.folder.Put(listed)
	}
	c.fail(err)
}

// sameSymptom is how many findings of a kind count as much as one with the same symptom.
const sameSymptom = 4

// symptom is a signature without the job that was running. One bug often shows under many jobs.
func symptom(f *rundir.Finding) string {
	text, _, _ := strings.Cut(f.Signature, " during ")
	return text
}

// mostUrgent returns the untriaged finding that promises the most: a new
// signature, then a short scenario, the more so of a kind and symptom that have had little triage.
// Without spare runs, only a new signature that is not known will do.
func (c *campaign) mostUrgent(spare bool) *rundir.Finding {
	findings := c.folder.Run.Findings
	var best *rundir.Finding
	var bestRank []int
	for _, f := range findings {
		if f.Status != rundir.Untriaged || c.queue.taken[f] {
			continue
		}
		class, ofKind := 1, 0
		if f.Known == nil && c.isNew(f) {
			class = 0
		} else if !spare {
			continue
		}
		for _, g := range findings {
			if g.Kind == f.Kind && (g.Status != rundir.Untriaged || c.queue.taken[g]) {
				if ofKind++; symptom(g) == symptom(f) {
					ofKind += sameSymptom
				}
			}
		}
		if rank := []int{class, length(f) * (ofKind + 4)}; best == nil || slices.Compare(rank, bestRank) < 0 {
			best, bestRank = f, rank
		}
	}
	return best
}

func (c *campaign) stopIfFirst(f *rundir.Finding) {
	if c.StopOnFirst && f.Known == nil {
		c.stop()
	}
}

// isNew reports whether no other finding has f's signature.
func (c *campaign) isNew(f *rundir.Finding) bool {
	return !slices.ContainsFunc(c.folder.Run.Findings, func(g *rundir.Finding) bool { return g != f && hasForm(g, f.Signature) })
}

// sampleHit queues a sample of a group's hits that thins as they grow: 16 each
// time that they double for the cheap test, and one each time that they grow
// fourfold for the minimizer.
func (c *campaign) sampleHit(f *rundir.Finding, needs feature.Set, nth int64) {
	n := uint64(nth)
	if n%(1<<max(bits.Len64(n)-5, 0)) != 0 {
		return
	}
	if len(c.queue.sampled) == maxSampled {
		c.queue.sampled = slices.Delete(c.queue.sampled, 0, 1)
	}
	f.Hits = 0 // it has been counted
	minimize := n >= 16 && bits.OnesCount64(n) == 1 && bits.TrailingZeros64(n)%2 == 0
	c.queue.sampled = append(c.queue.sampled, sampledHit{hit: f, needs: needs, minimize: minimize})
}

// regroupBacklog goes through the hits that waited for a finding with this signature to be triaged.
func (c *campaign) regroupBacklog(signature string) {
	backlog := c.queue.backlog[signature]
	delete(c.queue.backlog, signature)
	for _, w := range backlog {
		c.hit(w.hit)
	}
	for _, w := range backlog {
		c.removePending(w.key)
	}
}
