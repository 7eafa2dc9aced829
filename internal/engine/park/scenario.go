package park

import (
	"context"
	"slices"
)

// Scenario is the jobs of one run. Several may run at once, if each allows
// foreign DDL and none flips the owner, holds a commit or makes a node lag.
type Scenario struct {
	hooks *Hooks
	// foreignDDL leaves the scheduler running, for DDL that was not announced to Track.
	foreignDDL bool
}

// Begin starts a scenario. With foreignDDL set, DDL that was not announced to Track runs unhindered.
func (h *Hooks) Begin(foreignDDL bool) *Scenario {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &Scenario{hooks: h, foreignDDL: foreignDDL}
	h.scenarios, h.lateCommit = append(h.scenarios, s), false
	h.broadcast()
	return s
}

// Track announces a job before it is sent: tag is a part of its statement that no other has.
func (s *Scenario) Track(tag string, stops Stops) *Job {
	h := s.hooks
	h.mu.Lock()
	defer h.mu.Unlock()
	j := &Job{scenario: s, tag: tag, stops: stops}
	h.jobs = append(h.jobs, j)
	return j
}

// End lets go of the scenario's jobs, and makes the first node the owner again if it
// can be elected. It reports whether a deposed owner has committed since Begin.
func (s *Scenario) End(ctx context.Context) (lateCommit bool) {
	h := s.hooks
	h.mu.Lock()
	defer h.mu.Unlock()
	h.end(ctx, func(other *Scenario) bool { return other == s })
	return h.lateCommit
}

func (h *Hooks) end(ctx context.Context, ends func(*Scenario) bool) {
	clear(h.lagging)
	// A step that is still held must not commit late only because the scenario is over.
	for _, t := range h.former {
		if !t.gone {
			h.fail(h.retire(ctx, t))
		}
	}
	h.jobs = slices.DeleteFunc(h.jobs, func(j *Job) bool {
		if j.released = ends(j.scenario); j.released {
			delete(h.owner.served, j)
		}
		return j.released
	})
	h.scenarios = slices.DeleteFunc(h.scenarios, ends)
	h.owner.holding, h.owner.flipDue = nil, false
	h.fail(h.resetOwner(ctx))
}

// schedulerWanted reports whether t's scheduler may have something to deliver that is not to be kept queued.
func (h *Hooks) schedulerWanted(t *term) bool {
	return len(h.jobs) == 0 || slices.ContainsFunc(h.scenarios, func(s *Scenario) bool { return s.foreignDDL }) ||
		slices.ContainsFunc(h.jobs, func(j *Job) bool { return j.free && t.workers[j.id] == nil })
}
