package campaign

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// pickSQLTrial takes a new finding on TiDB whose plain SQL steps have not been run. A rough one may yet change. The caller holds mu.
func (c *campaign) pickSQLTrial(evenRough bool) (task, *script.Script) {
	i := slices.IndexFunc(c.folder.Run.Findings, func(f *rundir.Finding) bool {
		return f.SQLTrial == nil && f.Status == rundir.Minimized && (f.Known == nil || passesOnBaseline(f)) && (evenRough || !f.Rough) && !c.queue.taken[f]
	})
	if i < 0 || !repro.IsTiDB(c.info.Engine) {
		return nil, nil
	}
	f := c.folder.Run.Findings[i]
	c.queue.taken[f] = true
	tried := *f
	return func(ctx context.Context) {
		var trial *plain.Trial
		if plan, err := tried.Plan(); err != nil {
			trial = &plain.Trial{Why: err.Error()}
		} else {
			trial = plan.Try(ctx, c.forTriage(), tried.Scenario)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if ctx.Err() != nil {
			return // a resumed run tries again
		}
		delete(c.queue.taken, f)
		if f.History == tried.History && slices.Contains(c.folder.Run.Findings, f) {
			f.SQLTrial = trial
			c.fail(c.folder.Put(f))
		}
	}, f.Scenario
}
