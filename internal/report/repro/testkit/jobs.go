package testkit

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// job is a schema change that the test holds. One that nothing meets is a plain statement instead.
type job struct {
	name string
	// from and to are the places of its Submit and its Return. With no Return, to is the count of steps.
	from, to int
	phase    script.Phase
	// stalled: the test has let it go, and it waits for a row lock.
	stalled bool
	// pausing: it has been told to pause, and its worker has not yet seen that.
	pausing, paused bool
}

// heldJobs returns, by name, the jobs that meet another session between their submit and their end.
func heldJobs(steps []*repro.Step) map[string]*job {
	held := map[string]*job{}
	busy := 0 // the place at which the last of the held jobs ends
	for from, s := range steps {
		if s.Action != repro.Submit {
			continue
		}
		to := from
		for to < len(steps) && (steps[to].Action != repro.Return || !steps[to].Job || steps[to].Session != s.Session) {
			to++
		}
		if from < busy || !runsToItsEnd(steps, from) || steps[to].Want != nil && steps[to].Want.Kind == repro.Ends {
			held[s.Session] = &job{name: fmt.Sprintf("job%d", len(held)+1), from: from, to: to}
			busy = max(busy, to)
		}
	}
	return held
}

// runsToItsEnd reports whether nothing but a job's own moves lies between one of its steps and its Return.
func runsToItsEnd(steps []*repro.Step, at int) bool {
	for _, s := range steps[at+1:] {
		if !s.Job || s.Session != steps[at].Session || s.Action == repro.Control {
			return false
		}
		if s.Action == repro.Return {
			return true
		}
	}
	return false
}

// single returns the one job that is held, if the shorter helpers serve: they hold every job, and do not wait for a submit.
func (w *writer) single() *job {
	for _, j := range w.jobs {
		during := w.Steps[j.from+1 : j.to]
		first := slices.IndexFunc(during, func(s *repro.Step) bool { return s.Action != repro.Move })
		if len(w.jobs) == 1 && first >= 0 && during[first].Action == repro.Reach &&
			!slices.ContainsFunc(during, func(s *repro.Step) bool { return words.Of(s.SQL).IsDDL() }) {
			return j
		}
	}
	return nil
}

// delays reports whether one job cannot start until an earlier one has ended.
func (w *writer) delays(earlier, later *job) bool {
	return course.ScopeOf(w.Steps[earlier.from].SQL).Delays(course.ScopeOf(w.Steps[later.from].SQL))
}

// overlapping reports whether two held jobs may need a worker each.
func (w *writer) overlapping() bool {
	for _, a := range w.jobs {
		for _, b := range w.jobs {
			if a.from < b.from && b.from < a.to && !w.delays(a, b) {
				return true
			}
		}
	}
	return false
}

// handle spells the uses of a held job, which differ between the two sets of helpers.
type handle struct{ step, finish, stopAt, done, id string }

func (w *writer) handle(j *job) handle {
	if w.single() != nil {
		return handle{"step()", "finish()", "stopAt", "done", "jobID()"}
	}
	return handle{"step(" + j.name + ")", "finish(" + j.name + ")", j.name + ".stopAt", j.name + ".done", j.name + ".id"}
}

func (w *writer) jobStep(at int) {
	s := w.Steps[at]
	j := w.jobs[s.Session]
	switch {
	case j == nil && s.Action == repro.Return:
		w.assert(s, w.send(w.client(s), s))
	case j == nil:
	case s.Action == repro.Submit:
		w.submit(j, s)
	case s.Action == repro.Move:
		// A job that a transaction keeps back changes nothing meanwhile, so the test moves it only at its Reach.
		w.awaitPause(j)
	case s.Action == repro.Return:
		w.finish(j, s)
	case !runsToItsEnd(w.Steps, at):
		w.reach(j, at)
	}
}

func (w *writer) submit(j *job, s *repro.Step) {
	sent := w.send(w.client(s), s)
	if !w.holding {
		w.holding = true
		w.body.line("\n%s", helpersMark)
	}
	if w.single() != nil {
		w.body.line("go func() { done <- %s }()", sent.err())
	} else {
		w.body.line("%s := submit(%s, %s)", j.name, sent.session, sent.sql)
	}
}

// reach moves a job by one schema version, which is what a gate on a server allows it.
func (w *writer) reach(j *job, at int) {
	h, state := w.handle(j), w.Steps[at].State
	phase := state.Phase.String() + when(state.RollingBack, ", rolling back")
	switch before := w.Steps[at-1]; {
	case before.Action == repro.Control && before.State.Phase == state.Phase && before.State.RollingBack == state.RollingBack:
		// The command has changed the job's state, and not the schema.
	case state.WaitsForLock && !j.stalled:
		w.body.line("%s.Store(version() + 1)\ntime.Sleep(time.Second) // The job waits for a row lock.", h.stopAt)
	case state.WaitsForLock:
	case j.stalled:
		w.body.line("// The job goes on to %s.", phase)
		w.body.line("require.Eventually(t, func() bool { return version() >= %s.Load() }, time.Minute, time.Millisecond)", h.stopAt)
	case (j.phase == script.Backfill || j.phase == script.Merge) && slices.ContainsFunc(w.sessions, func(c *client) bool { return c.locks }):
		w.body.line("// The job goes on to %s, unless a fix makes it wait for the open transaction.", phase)
		w.body.line(`%[1]s.Store(version() + 1)
		for start := time.Now(); version() < %[1]s.Load() && time.Since(start) < 10*time.Second; {
			time.Sleep(time.Millisecond)
		}`, h.stopAt)
	default:
		w.body.line("%s // %s", h.step, phase)
	}
	j.phase, j.stalled = state.Phase, state.WaitsForLock
}

// awaitPause lets a job's worker see that it is to pause.
func (w *writer) awaitPause(j *job) {
	if h := w.handle(j); j.pausing {
		j.pausing = false
		w.body.line("%s.Store(version() + 1)", h.stopAt)
		w.body.line(`require.Eventually(t, func() bool {
			return len(tk.MustQuery("admin show ddl jobs where state = 'paused' and job_id = " + %s).Rows()) > 0
		}, time.Minute, 10*time.Millisecond)`, h.id)
		w.body.line("%s.Store(0)", h.stopAt)
	}
}

func (w *writer) finish(j *job, s *repro.Step) {
	h := w.handle(j)
	if s == w.Bug() && failure(s) != 0 {
		w.clearTheWay(j)
	}
	if s.Want != nil && s.Want.Kind == repro.Ends {
		w.rollBack()
		w.body.line("%s.Store(math.MaxInt64)", h.stopAt)
		w.explain(s, s.Want)
		w.body.line(`require.Eventually(t, func() bool { return len(%s) > 0 }, time.Minute, time.Millisecond, "the job does not end")`, h.done)
		return
	}
	w.assert(s, statement{outcome: h.finish})
}

// clearTheWay lets all that is ahead of a job end. It was refused at once, but after a fix it may queue.
func (w *writer) clearTheWay(j *job) {
	var ahead []*job
	for _, other := range w.jobs {
		if other.from < j.from && other.to > j.to && !other.paused && w.delays(other, j) {
			ahead = append(ahead, other)
		}
	}
	slices.SortFunc(ahead, func(a, b *job) int { return a.from - b.from })
	if len(ahead) > 0 && w.has(func(s *repro.Step) bool { return !s.Job && s.Session != repro.SetupSession }) {
		w.rollBack()
	}
	for _, other := range ahead {
		w.body.line("_ = %s", w.handle(other).finish)
	}
}

func (w *writer) control(s *repro.Step) {
	j := w.jobs[s.Session]
	if j == nil {
		return
	}
	if failure(s) == 0 {
		if s.Verb == script.Resume {
			w.awaitPause(j) // or it is refused
		}
		j.pausing, j.paused = s.Verb == script.Pause, s.Verb == script.Pause
	}
	w.body.line(`tk.MustQuery("admin %s ddl jobs " + %s)`, adminVerb(s.Verb), w.handle(j).id)
}

// adminVerb returns the word of the ADMIN command for a verb, or "".
func adminVerb(v script.Verb) string {
	if v == script.Cancel || v == script.Pause || v == script.Resume {
		return v.String()
	}
	return ""
}
