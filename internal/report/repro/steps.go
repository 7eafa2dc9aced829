package repro

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// timeline is a history as a list of steps.
type timeline struct {
	record *trace.Trace
	steps  []*Step
	// ends holds, for each step of the history, how many steps there are by its end.
	ends []int
	// results holds, by the history's step, the Run or Return with the result of its statement or job.
	results map[int]*Step

	catalog *trace.Catalog
	jobs    map[string]*jobState
	blocked map[string]int // the history's step, by client
}

type jobState struct {
	trace.Job
	submit int
	// moving is true between a Move and the change that it allows.
	moving bool
}

func newTimeline(record *trace.Trace) *timeline {
	t := &timeline{record: record, results: map[int]*Step{}, catalog: &trace.Catalog{}, jobs: map[string]*jobState{}, blocked: map[string]int{}}
	for i := range record.Steps {
		t.follow(i)
		t.ends = append(t.ends, len(t.steps))
	}
	return t
}

func (t *timeline) add(s Step) *Step {
	s.Catalog = t.catalog
	t.steps = append(t.steps, &s)
	return &s
}

func (t *timeline) follow(at int) {
	step := &t.record.Steps[at]
	op := step.Op
	moves := op.Verb == script.Advance || op.Verb == script.Step
	// The step in which the server died has no outcome.
	fatal := t.record.Crash != nil && t.record.Crash.Died && at == len(t.record.Steps)-1
	switch {
	case step.Outcome == trace.Skipped && !fatal || moves || op.Verb == script.Check || op.Verb == script.Expect:
	case op.Verb == script.Setup:
		t.results[at] = t.add(Step{Session: SetupSession, SQL: op.SQL, Came: step.Result, Want: &Assertion{}})
	case op.Verb == script.Exec && step.Outcome == trace.Blocked:
		t.add(Step{Action: Block, Session: op.Client, Node: op.Node, SQL: op.SQL})
		t.blocked[op.Client] = at
	case op.Verb == script.Exec:
		t.results[at] = t.add(Step{Session: op.Client, Node: op.Node, SQL: op.SQL, Came: step.Result})
	case op.Verb == script.Submit:
		t.jobs[op.Job] = &jobState{Job: trace.Job{Name: op.Job}, submit: at}
		t.add(Step{Action: Submit, Session: op.Job, Job: true, Node: op.Node, SQL: op.SQL})
	default:
		control := t.add(Step{Action: Control, Verb: op.Verb, Session: op.Job, Job: op.Job != "", Node: op.Node, Came: step.Result})
		if j := t.jobs[op.Job]; j != nil {
			control.State = j.Job
		}
	}
	for _, u := range step.Updates {
		if moves && len(u.Jobs) > 0 {
			t.move(t.mover(op.Job, u.Jobs))
		}
		t.update(u)
	}
	if moves && (step.Outcome == trace.Blocked || step.Outcome == trace.Stuck || fatal) {
		t.move(t.foremost(op.Job))
	}
}

// mover returns the job whose move brought an update about: the oldest of those that changed, as they end in order.
func (t *timeline) mover(named string, changed []trace.Job) string {
	if t.jobs[named].Phase != script.Queued && slices.ContainsFunc(changed, func(j trace.Job) bool { return j.Name == named }) {
		return named
	}
	return changed[0].Name
}

// foremost returns the job that must move for the named one to: itself, unless it is queued behind another.
func (t *timeline) foremost(named string) string {
	first := t.jobs[named]
	if first.Phase != script.Queued {
		return named
	}
	for _, j := range t.jobs {
		if !j.Ended() && j.submit < first.submit && t.scope(j).Delays(t.scope(t.jobs[named])) {
			first = j
		}
	}
	return first.Name
}

func (t *timeline) move(name string) {
	if j := t.jobs[name]; !j.moving && !j.Ended() {
		j.moving = true
		t.add(Step{Action: Move, Session: name, Job: true, State: j.Job})
	}
}

func (t *timeline) update(u trace.Update) {
	for _, a := range u.Arrivals {
		at := t.blocked[a.Client]
		op := t.record.Steps[at].Op
		t.results[at] = t.add(Step{Action: Return, Session: a.Client, Node: op.Node, SQL: op.SQL, Came: &a.Result})
	}
	for _, state := range u.Jobs {
		j := t.jobs[state.Name]
		op := t.record.Steps[j.submit].Op
		switch {
		case state.Ended():
			t.results[j.submit] = t.add(Step{Action: Return, Session: j.Name, Job: true, Node: op.Node, SQL: op.SQL, State: state, Came: &trace.Result{Err: state.Err}})
		case state.Phase != script.Queued || state.Paused != j.Paused || state.RollingBack != j.RollingBack:
			t.add(Step{Action: Reach, Session: j.Name, Job: true, Node: op.Node, State: state})
		}
		j.Job, j.moving = state, state.WaitsForLock
	}
	if u.Catalog != nil {
		t.catalog = u.Catalog
	}
}

func (t *timeline) scope(j *jobState) course.Scope {
	return course.ScopeOf(t.record.Steps[j.submit].Op.SQL)
}
