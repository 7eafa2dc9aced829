package campaign

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// maxBacklog bounds the hits that wait for each symptom, however often a bug is hit, unless
// there are more lanes. TriageOnly needs no bound, since it makes no new hits.
const maxBacklog = 32

// queue is what triage has yet to do, besides the untriaged and the rough findings of the folder.
type queue struct {
	// backlog holds the hits that came while one with their symptom was untriaged.
	backlog map[cause.Symptom][]waiting
	// samples holds, for a group, hits that were counted in it with no run, and may be another bug.
	samples map[*rundir.Finding]*sample
	// taken holds the findings that are being triaged, or that could not be in this start.
	taken map[*rundir.Finding]bool
	busy  int
	runs  atomic.Int64
}

type waiting struct {
	key string
	hit *rundir.Finding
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
func (c *campaign) newHit(s *script.Script, result replay.Result, screened *baseline.Comparison) *rundir.Finding {
	f := describe(s, result, result.Findings[0].Signature)
	f.Hits, f.FirstSeenSeconds, f.FirstSeenScenario = 1, c.seconds(), c.folder.Run.Scenarios
	f.Known, f.Baseline = c.lookUp(f), screened
	return f
}

// hit counts f in its group, or else saves it for triage. The caller holds mu.
func (c *campaign) hit(f *rundir.Finding) {
	findings := c.folder.Run.Findings
	if group := probableGroup(findings, f); group != nil {
		group.Hits++
		earlier := f.FirstSeenSeconds < group.FirstSeenSeconds
		if earlier {
			group.FirstSeenSeconds, group.FirstSeenScenario = f.FirstSeenSeconds, f.FirstSeenScenario
		}
		if earlier || f.Signature != group.Signature && noteSignatures(group, f.Signature) {
			c.fail(c.folder.Put(group))
		}
		c.stopIfFirst(group)
		c.sampleHit(group, f)
		return
	}
	c.stopIfFirst(f)
	open := slices.IndexFunc(findings, func(g *rundir.Finding) bool {
		return g.Status == rundir.Untriaged && g.Cause.Symptom == f.Cause.Symptom && (g.Known == nil) == (f.Known == nil) && alikeOnBaseline(g, f)
	})
	switch {
	case open < 0:
		isNew := c.isNew(f)
		c.fail(c.folder.Put(f))
		c.avoid(f)
		if isNew {
			c.Log.Info(fmt.Sprintf("found %s: %s (%s)", f.Kind, f.Title, novelty(f)))
		}
	case c.TriageOnly || len(c.queue.backlog[f.Cause.Symptom]) < max(maxBacklog, c.Lanes):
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
	c.queue.backlog[f.Cause.Symptom] = append(c.queue.backlog[f.Cause.Symptom], waiting{key, f})
	if swap && err == nil {
		err = c.folder.Put(listed)
	}
	c.fail(err)
}

// sameSymptom is how many findings of a kind count as much as one with the same symptom.
const sameSymptom = 4

// mostUrgent returns the untriaged finding that promises the most: one that passes on the baseline, then a new
// symptom, then a short scenario, the more so of a kind and symptom that have had little triage.
// Without spare runs, only the first two will do, and no symptom that is known.
func (c *campaign) mostUrgent(spare bool) *rundir.Finding {
	findings := c.folder.Run.Findings
	var best *rundir.Finding
	var bestRank []int
	for _, f := range findings {
		if f.Status != rundir.Untriaged || c.queue.taken[f] {
			continue
		}
		class, ofKind := 1, 0
		switch {
		case passesOnBaseline(f):
			class = -1
		case f.Known == nil && c.isNew(f):
			class = 0
		case !spare:
			continue
		}
		for _, g := range findings {
			if g.Kind == f.Kind && (g.Status != rundir.Untriaged || c.queue.taken[g]) {
				if ofKind++; g.Cause.Symptom == f.Cause.Symptom {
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
	if c.StopOnFirst && (c.Baseline == nil && f.Known == nil || f.Baseline.Is(baseline.Regression)) {
		c.stop()
	}
}

// isNew reports whether no other finding has shown f's symptom.
func (c *campaign) isNew(f *rundir.Finding) bool {
	return !slices.ContainsFunc(c.folder.Run.Findings, func(g *rundir.Finding) bool {
		return g != f && hasShown(g, f.Cause.Symptom) && mayCountIn(g, f)
	})
}

// regroupBacklog goes through the hits that waited for a finding with this symptom to be triaged.
func (c *campaign) regroupBacklog(symptom cause.Symptom) {
	backlog := c.queue.backlog[symptom]
	delete(c.queue.backlog, symptom)
	for _, w := range backlog {
		c.hit(w.hit)
	}
	for _, w := range backlog {
		c.removePending(w.key)
	}
}
