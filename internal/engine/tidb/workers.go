package tidb

import (
	"context"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// spareWorkers are general workers that no session may hold, so that set-ups and clean-ups always run.
const spareWorkers = 2

// workers shares out the server's DDL workers. A held job keeps its worker, so a
// session takes all that it may need of one kind at once, general ones first: no
// session ever waits for one that waits for it.
type workers struct {
	traits         Traits
	general, reorg *semaphore.Weighted
	generals       int
}

func newWorkers(t Traits) *workers {
	w := &workers{traits: t, generals: max(t.GeneralWorkers-spareWorkers, 1)}
	w.general, w.reorg = semaphore.NewWeighted(int64(w.generals)), semaphore.NewWeighted(int64(t.ReorgWorkers))
	return w
}

// usesReorgWorker reports whether the job counts against Traits.ReorgWorkers.
func (w *workers) usesReorgWorker(j *meta.Job) bool {
	if w.traits.OnlyFastBuildsCount {
		return j.Type.BuildsIndex() && j.Settings != nil && j.Settings.FastReorg
	}
	return j.Reorg
}

// quota is one session's share.
type quota struct {
	*workers
	generalShare, reorgShare int
	hasReorg                 bool
}

func (w *workers) admit(ctx context.Context, s *script.Script) (*quota, error) {
	a := w.share(s)
	return a, w.general.Acquire(ctx, int64(a.generalShare))
}

func (w *workers) share(s *script.Script) *quota {
	return &quota{
		workers:      w,
		generalShare: min(concurrency(s, func(ast.Statement) bool { return true }), w.generals),
		reorgShare:   min(max(concurrency(s, func(job ast.Statement) bool { return w.usesReorgWorker(meta.Predict(job, true, true)) }), 1), w.traits.ReorgWorkers),
	}
}

func (a *quota) takeReorg(ctx context.Context) error {
	if a.hasReorg {
		return nil
	}
	err := a.reorg.Acquire(ctx, int64(a.reorgShare))
	a.hasReorg = err == nil
	return err
}

func (a *quota) returnReorg() {
	if a.hasReorg {
		a.reorg.Release(int64(a.reorgShare))
	}
	a.hasReorg = false
}

func (a *quota) close() {
	a.returnReorg()
	a.general.Release(int64(a.generalShare))
}

// concurrency returns how many of the chosen jobs can be under way at once: one for each table.
func concurrency(s *script.Script, chosen func(ast.Statement) bool) int {
	var tables []string
	others := 0
	for _, op := range s.Ops {
		if op.Verb != script.Submit || !chosen(op.SQL) {
			continue
		}
		switch scope := course.ScopeOf(op.SQL); {
		case scope.Unknown || scope.InTurn:
			others++
		case len(scope.Changes) > 0 && !slices.Contains(tables, scope.Changes[0]):
			tables = append(tables, scope.Changes[0])
		}
	}
	return len(tables) + others
}
