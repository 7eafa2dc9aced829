package inprocess

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// holder keeps one session's jobs parked at failpoints. It is a tidb.Holder and a tidb.Controller.
type holder struct {
	*cluster
	session  *tidb.Session
	scenario *park.Scenario
	jobs     map[*tidb.Job]*park.Job
	// stalled holds the jobs that are stalled on a row lock.
	stalled map[*tidb.Job]bool
}

func (c *cluster) newHolder(s *tidb.Session) tidb.Holder {
	foreignDDL := s.Script().Needs().Has(feature.RawSQL) || c.shared && !tidb.RunsAlone(s.Script(), true)
	return &holder{cluster: c, session: s, scenario: c.hooks.Begin(foreignDDL), jobs: map[*tidb.Job]*park.Job{}, stalled: map[*tidb.Job]bool{}}
}

func (h *holder) Queues(*tidb.Job) bool { return true }

func (h *holder) Submit(_ context.Context, j *tidb.Job, _ bool, send func() error) error {
	h.jobs[j] = h.scenario.Track(j.Tag, stops(h.session.Script(), j.Name))
	return send()
}

// stops leaves out the places inside a backfill at which no line of s can leave the job.
func stops(s *script.Script, job string) park.Stops {
	stepped := slices.ContainsFunc(s.Ops, func(op script.Op) bool { return op.Job == job && op.Verb == script.Step })
	named := slices.ContainsFunc(s.Ops, func(op script.Op) bool {
		return op.Job == job && op.Verb == script.Advance && op.Phase == script.BeforeImport
	})
	return park.Stops{Batches: stepped, FirstScan: named}
}

func (h *holder) Holds(q *meta.Job) bool {
	for j, parked := range h.jobs {
		if j.Row != nil && j.Row.ID == q.ID {
			return h.hooks.Still(parked, q.Waits, q.Seen)
		}
	}
	return false
}

func (h *holder) Move(ctx context.Context, j *tidb.Job) (driver.Reply, error) {
	if j.Row == nil {
		return driver.Reply{}, nil
	}
	why, err := h.hooks.Move(ctx, h.jobs[j], j.Row.Waits)
	return reply(trace.Blocked, why), err
}

// reply gives a refusal that outcome.
func reply(outcome trace.Outcome, why park.Refusal) driver.Reply {
	if why == "" {
		return driver.Reply{}
	}
	return driver.Reply{Outcome: outcome, Note: string(why)}
}

func (h *holder) JobsIdle(context.Context) error {
	h.hooks.Disarm()
	for j, parked := range h.jobs {
		if j.Ended() {
			h.hooks.Ended(parked)
		}
	}
	return h.hooks.TakeError()
}

func (h *holder) Release(ctx context.Context) {
	if !h.scenario.End(ctx) {
		return
	}
	// Nodes that have passed over a late commit's version acknowledge it only with a newer one.
	// If this fails the job stays in the queue, and the session reports that.
	_ = h.scratch(ctx, h.session.Database()+"_late")
}

func (h *holder) Control(ctx context.Context, op script.Op, j *tidb.Job) (_ driver.Reply, handled bool, err error) {
	var why park.Refusal
	outcome := trace.Blocked
	switch op.Verb {
	case script.FlipOwner:
		why, err = h.flip(ctx)
	case script.Hold:
		why, err = h.hold(ctx, j)
	case script.Release:
		err = h.hooks.Release(ctx, h.jobs[j])
	case script.Lag:
		why, outcome = h.hooks.Lag(int(op.Node)), trace.Skipped
	case script.Sync:
		h.hooks.Sync(int(op.Node))
	default:
		return driver.Reply{}, false, nil
	}
	return reply(outcome, why), true, err
}

func (h *holder) flip(ctx context.Context) (park.Refusal, error) {
	for j, stalled := range h.stalled {
		if stalled && !j.Ended() {
			return "the owner cannot retire while a job waits for a row lock", nil
		}
	}
	return h.hooks.Flip(ctx)
}

func (h *holder) hold(ctx context.Context, j *tidb.Job) (park.Refusal, error) {
	if j.Row == nil || j.Row.State == meta.Paused {
		return "the job is paused", nil
	}
	return h.hooks.Hold(ctx, h.jobs[j], j.Row.Waits)
}

func (h *holder) Refine(j *tidb.Job, state *trace.Job) {
	h.stalled[j] = state.WaitsForLock
	if state.Phase == script.Queued && j.Row != nil && j.Row.State == meta.Done {
		state.Phase = script.Public // its one change shows, and a lag or a hold keeps it from ending
	}
	builds := feature.Of(feature.AddIndex, feature.AddUniqueIndex, feature.AddPrimaryKey, feature.RawSQL)
	switch {
	case !h.abilities.Has(feature.BeforeImport) || state.RollingBack || feature.OfStatement(j.SQL).Intersect(builds).Empty():
	case state.Phase == script.Backfill && h.hooks.Progress(h.jobs[j]).Scanned:
		state.Phase = script.BeforeImport
	case state.Phase == script.Backfill || state.Ahead.Has(script.Backfill):
		state.Ahead |= script.PhasesOf(script.BeforeImport)
	}
}

func (h *holder) Made(j *tidb.Job) (version int64, stops int) {
	progress := h.hooks.Progress(h.jobs[j])
	return progress.Version, progress.Stops
}

func (h *holder) Lagging(node script.Node) bool { return h.hooks.Lagging(int(node)) }
