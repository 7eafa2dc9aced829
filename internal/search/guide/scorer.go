package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
)

// scorer rates a scenario while it is written: the novelty of its forecast tuples, less the cost of its lines.
type scorer struct {
	reader
	*weights
	// got is the novelty so far, and balance all else that does not hang on how the scenario ends.
	got     byFamily
	balance float64
	waited  bool
	// lacks holds the features of the aim that the tables and the first job have not brought.
	lacks feature.Set
}

func (c *scorer) Fork() gen.Scorer {
	f := *c
	f.reader = c.fork()
	return &f
}

func (c *scorer) Read(step trace.Step, did model.StepFacts) {
	met, idle, repeated := len(c.tuples), c.idleWrites(), step.Op.Verb == script.Cancel && c.cancelled(step.Op.Job)
	if !c.lacks.Empty() && len(c.jobs) == 0 && (step.Op.Verb == script.Setup || step.Op.Verb == script.Submit) {
		brought := c.lacks.Intersect(step.Op.Needs())
		c.lacks, c.balance = c.lacks.Minus(brought), c.balance+aimWeight*float64(len(brought.List()))
	}
	c.follow(step, did)
	// A step counts once in each family, or the longest statement would always win.
	var best byFamily
	for _, tuple := range c.tuples[met:] {
		f := familyOf(tuple)
		best[f] = max(best[f], c.novelty(tuple))
	}
	for f, novelty := range best {
		if c.waited {
			novelty /= 5
		}
		c.got[f] += novelty
	}
	if len(c.jobs) > 0 || step.Op.Verb != script.Exec { // what clients do before that sets the scene
		c.balance -= c.cost(step.Op) + idleCost*float64((c.idleWrites()-idle)*c.idleWrites())
	}
	switch verb := step.Op.Verb; {
	case verb == script.Submit && len(c.jobs) == 1:
		c.balance += c.expectedYield(c.jobs[0])
	case verb == script.Submit:
		c.balance -= jobCost
	case (verb == script.Cancel || verb == script.Kill) && len(c.jobs) > 0 && step.Op.Job == c.jobs[0].Name:
		c.balance -= c.expectedYield(c.jobs[0]) / 8 // the phases that are lost
	case verb == script.Cancel && !c.simulated && !repeated && c.job(step.Op.Job).Phase == script.Queued:
		c.balance += jobCost + 2*statementCost // a server's time goes on the phases, and this job will have none
	case verb == script.Exec && step.Outcome == trace.Blocked && !c.waited:
		c.balance, c.waited = c.balance-waitCost, true
	}
}

func (c *scorer) idleWrites() int { return c.feedback.Writes - c.feedback.MidJobWrites }

func (c *scorer) Score() float64 {
	sum := c.balance
	for f, novelty := range c.total() {
		sum += c.weight[f] * novelty
	}
	// A key that is left in a state which few writes have found is likely to yield more.
	const unfinishedKeyWeight = 0.7
	for _, s := range c.keys {
		if j := c.job(s.job); j.unique && j.running() && j.Phase <= script.Merge {
			now := c.score(tuple(keyState, s.state()))
			if j.merges {
				s.scan()
			}
			sum += unfinishedKeyWeight * max(now, c.score(tuple(keyState, s.state())))
		}
	}
	if c.isAvoided() {
		sum -= avoidedCost
	}
	return sum
}

// finalScore is the score of a finished scenario, which has no more to yield.
func (c *scorer) finalScore() float64 {
	if len(c.jobs) == 0 {
		return c.Score()
	}
	return c.Score() - c.expectedYield(c.jobs[0])
}

// total is the novelty of the scenario if it ends here.
func (c *scorer) total() byFamily {
	total := c.got
	for _, tuple := range c.endings() {
		total[familyOf(tuple)] += c.novelty(tuple)
	}
	return total
}

func (c *scorer) isAvoided() bool {
	return slices.ContainsFunc(c.avoiding, func(p *pattern) bool { return p.matches(&c.reading) })
}

// review returns a scorer that has read the forecast of s.
func (t *weights) review(s *script.Script, courses course.Table) *scorer {
	c := &scorer{weights: t}
	record, facts := gen.Forecast(s, courses)
	for i, step := range record.Steps {
		c.Read(step, facts[i])
	}
	return c
}

// countForecast counts the tuples of a scenario that is to run, so that a forecast which never comes true
// does not stay novel for ever. The caller holds the guide's lock.
func (c *scorer) countForecast() {
	if len(c.jobs) > 0 {
		const usualLength, overhead = 30, 10 // in operations
		got := c.total()
		for f := range got {
			got[f] *= (usualLength + overhead) / float64(c.now+overhead)
		}
		c.tried.yielded(c.jobs[0].sort(), got)
	}
	c.tried.add(c.end().tuples)
}
