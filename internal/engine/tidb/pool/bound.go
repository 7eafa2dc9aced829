package pool

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// bounded runs one operation of a session until its cluster is lost, and then gives that as the reason.
func bounded[T any](ctx context.Context, s *session, do func(context.Context) (T, error)) (T, error) {
	monitor := s.slot.Cluster.Monitor()
	ctx, cancel := monitor.Bound(ctx)
	defer cancel()
	value, err := do(ctx)
	return value, monitor.Explain(err)
}

func (s *session) Setup(ctx context.Context, statement ast.Statement) (trace.Result, error) {
	return bounded(ctx, s, func(ctx context.Context) (trace.Result, error) { return s.Session.Setup(ctx, statement) })
}

func (s *session) Submit(ctx context.Context, op script.Op) error {
	_, err := bounded(ctx, s, func(ctx context.Context) (none struct{}, _ error) { return none, s.Session.Submit(ctx, op) })
	return err
}

func (s *session) Step(ctx context.Context, job string) (driver.Reply, error) {
	return bounded(ctx, s, func(ctx context.Context) (driver.Reply, error) { return s.Session.Step(ctx, job) })
}

func (s *session) Exec(ctx context.Context, op script.Op) (driver.Reply, error) {
	return bounded(ctx, s, func(ctx context.Context) (driver.Reply, error) { return s.Session.Exec(ctx, op) })
}

func (s *session) Control(ctx context.Context, op script.Op) (driver.Reply, error) {
	return bounded(ctx, s, func(ctx context.Context) (driver.Reply, error) { return s.Session.Control(ctx, op) })
}

func (s *session) Interrupt(ctx context.Context, client string) error {
	_, err := bounded(ctx, s, func(ctx context.Context) (none struct{}, _ error) { return none, s.Session.Interrupt(ctx, client) })
	return err
}

func (s *session) Settle(ctx context.Context) (trace.Update, error) {
	return bounded(ctx, s, s.Session.Settle)
}

func (s *session) Observe(ctx context.Context) ([]trace.View, error) {
	return bounded(ctx, s, s.Session.Observe)
}

func (s *session) Inspector() driver.Inspector { return s }

func (s *session) Scan(ctx context.Context, what driver.Scan) (trace.View, error) {
	return bounded(ctx, s, func(ctx context.Context) (trace.View, error) { return s.Session.Scan(ctx, what) })
}

func (s *session) Rebuild(ctx context.Context, what driver.Rebuild) (*trace.Rebuild, error) {
	return bounded(ctx, s, func(ctx context.Context) (*trace.Rebuild, error) { return s.Session.Rebuild(ctx, what) })
}
