package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
	"github.com/ddlfuzz/ddlfuzz/internal/shrink"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// ErrNoFinding is Minimize's error for a scenario that does not give the finding.
var ErrNoFinding = errors.New("the scenario does not give the finding")

// maxTrials bounds the runs that Minimize makes at once. Those after the first success are wasted.
const maxTrials = 4

// Minimize returns the smallest and plainest scenario it can find that gives a
// finding with this signature on t. An empty signature stands for that of the
// first finding. Expect lines are dropped, unless the finding is theirs.
//
// If ctx ends once the finding has been seen, the result is the best so far, and
// the error is nil.
func Minimize(ctx context.Context, t *target.Target, s *scenario.Scenario, signature string, options ...Option) (*scenario.Scenario, error) {
	m := minimizer{target: t, signature: signature, options: options}
	guesses, err := m.reproduce(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("minimizing on %s: %w", t, err)
	}
	best, info := opaque.Unwrap(s), opaque.Unwrap(t).Info()
	if lanes := min(info.Lanes, maxTrials); lanes > 1 && !info.Deterministic {
		crowded := m
		crowded.options = append(slices.Clone(options), Shared())
		best = shrink.Script(ctx, best, shrink.Config{Holds: crowded.holds, Lanes: lanes, Guesses: guesses})
		// Trials that share a server can hide a bug from each other, and so keep what it does not need.
		if crowded.holdsEvery(ctx, best, lanes) && m.holds(ctx, best) || ctx.Err() != nil {
			return opaque.Wrap[scenario.Scenario](best), nil
		}
		best, guesses = opaque.Unwrap(s), slices.Insert(guesses, 0, best)
	}
	return opaque.Wrap[scenario.Scenario](shrink.Script(ctx, best, shrink.Config{Holds: m.holds, Guesses: guesses})), nil
}

type minimizer struct {
	target    *target.Target
	signature string
	options   []Option
}

func (m *minimizer) wanted(f oracle.Finding) bool {
	return m.signature == "" || f.Signature == m.signature
}

func (m *minimizer) holds(ctx context.Context, s *script.Script) bool {
	return slices.ContainsFunc(Run(ctx, m.target, opaque.Wrap[scenario.Scenario](s), m.options...).Findings, m.wanted)
}

func (m *minimizer) holdsEvery(ctx context.Context, s *script.Script, times int) bool {
	var held atomic.Int64
	var wg sync.WaitGroup
	for range times {
		wg.Go(func() {
			if m.holds(ctx, s) {
				held.Add(1)
			}
		})
	}
	wg.Wait()
	return held.Load() == int64(times)
}

// reproduce runs s until it gives the finding, fixes the signature, and guesses at smaller scenarios.
func (m *minimizer) reproduce(ctx context.Context, s *scenario.Scenario) ([]*script.Script, error) {
	tries := 3
	if opaque.Unwrap(m.target).Info().Deterministic {
		tries = 1
	}
	var result Result
	for range tries {
		result = Run(ctx, m.target, s, m.options...)
		if i := slices.IndexFunc(result.Findings, m.wanted); i >= 0 {
			m.signature = result.Findings[i].Signature
			return guesses(opaque.Unwrap(s), opaque.Unwrap(result.History), result.Findings[i].Step), nil
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	switch result.Verdict {
	case Inconclusive:
		return nil, fmt.Errorf("the run was inconclusive: %s", result.Reason)
	case Finding:
		return nil, fmt.Errorf("%w %q, but %q", ErrNoFinding, m.signature, result.Findings[0].Signature)
	default:
		return nil, fmt.Errorf("%w: it passes", ErrNoFinding)
	}
}

// guesses leaves out of s what came after the finding's step, and what did nothing.
func guesses(s *script.Script, record *trace.Trace, last int) []*script.Script {
	last = min(last, len(record.Steps)-1)
	cut := s.Filter(func(i int, op script.Op) bool { return i <= last && op.Verb != script.Expect })
	named := &script.Script{Name: s.Name, Headers: s.Headers, Ops: slices.Clone(s.Ops[:min(last+1, len(s.Ops))])}
	for i := range named.Ops {
		if phase, ok := reached(record.Steps[i]); ok {
			named.Ops[i].Verb, named.Ops[i].Phase = script.Advance, phase
		}
	}
	trim := func(keep func(trace.Step) bool) *script.Script {
		return named.Filter(func(i int, op script.Op) bool {
			return op.Verb != script.Expect && (i == last || len(record.Steps[i].Updates) > 0 || keep(record.Steps[i]))
		})
	}
	return []*script.Script{trim(changed), trim(ran), cut}
}

// reached returns the phase to which a step took its job, if an advance can name it.
func reached(step trace.Step) (script.Phase, bool) {
	if step.Op.Verb != script.Step || step.Outcome != trace.Ran {
		return 0, false
	}
	for _, update := range slices.Backward(step.Updates) {
		for _, job := range update.Jobs {
			if job.Name == step.Op.Job {
				return job.Phase, !job.RollingBack
			}
		}
	}
	return 0, false
}

func ran(step trace.Step) bool { return step.Outcome != trace.Skipped && step.Outcome != trace.Missed }

func changed(step trace.Step) bool {
	refused := ast.IsWrite(step.Op.SQL) && step.Result != nil && step.Result.Err != nil
	return ran(step) && !refused && step.Op.Verb != script.Check
}
