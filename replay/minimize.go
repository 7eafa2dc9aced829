package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/shrink"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// ErrNoFinding is Minimize's error for a scenario that does not give the finding.
var ErrNoFinding = errors.New("the scenario does not give the finding")

// maxTrials bounds the runs that Minimize makes at once. Those after the first success are wasted.
const maxTrials = 3

// Minimize returns the smallest and plainest scenario it can find that gives a
// finding with this signature on t. An empty signature stands for that of the
// first finding. Expect lines are dropped, unless the finding is theirs.
//
// On a server with room for it, a few trials run at once. With Shared the server
// is taken to be busy, and they run one at a time.
//
// If ctx ends once the finding has been seen, the result is the best so far, and
// the error is nil.
func Minimize(ctx context.Context, t *target.Target, s *scenario.Scenario, signature string, options ...Option) (*scenario.Scenario, error) {
	m := minimizer{target: t, signature: signature, options: options, shown: &sync.Map{}}
	// Most findings show with no rebuilt table and no twin, and then no trial needs those.
	if bare := selfcheck.WithCopies(ctx, selfcheck.Never); m.reproduce(bare, s, 1) == nil {
		ctx = bare
	} else if err := m.reproduce(ctx, s, 3); err != nil {
		return nil, fmt.Errorf("minimizing on %s: %w", t, err)
	}
	best, info := opaque.Unwrap(s), opaque.Unwrap(t).Info()
	if lanes := min(info.Lanes, maxTrials); lanes > 1 && !info.Deterministic && !settingsOf(options).shared {
		shared := m
		shared.options = append(slices.Clone(options), Shared())
		least := shrink.Script(ctx, best, shrink.Config{Holds: shared.fails, Lanes: lanes, Guess: m.guess})
		// Trials that share a server can hide a bug from each other, and so keep what it does not need.
		if m.fails(ctx, least) || ctx.Err() != nil {
			best = least
		}
		if best == least && shared.failsEvery(ctx, least, lanes) {
			return opaque.Wrap[scenario.Scenario](least), nil
		}
	}
	return opaque.Wrap[scenario.Scenario](shrink.Script(ctx, best, shrink.Config{Holds: m.fails, Guess: m.guess})), nil
}

type minimizer struct {
	target    *target.Target
	signature string
	options   []Option
	// shown maps the text of each scenario that gave the finding to its failure.
	shown *sync.Map
}

type failure struct {
	record *trace.Trace
	step   int
}

func (m *minimizer) wanted(f oracle.Finding) bool {
	return m.signature == "" || f.Signature == m.signature
}

// run returns the result of s, and the place of the wanted finding in it or -1.
func (m *minimizer) run(ctx context.Context, s *script.Script) (Result, int) {
	result := Run(ctx, m.target, opaque.Wrap[scenario.Scenario](s), m.options...)
	i := slices.IndexFunc(result.Findings, m.wanted)
	if i >= 0 {
		m.shown.Store(s.String(), failure{opaque.Unwrap(result.History), result.Findings[i].Step})
	}
	return result, i
}

func (m *minimizer) fails(ctx context.Context, s *script.Script) bool {
	_, i := m.run(ctx, s)
	return i >= 0
}

func (m *minimizer) guess(s *script.Script) []*script.Script {
	value, _ := m.shown.Load(s.String())
	if seen, ok := value.(failure); ok {
		return shrink.Guesses(s, seen.record, seen.step)
	}
	return nil
}

func (m *minimizer) failsEvery(ctx context.Context, s *script.Script, times int) bool {
	var failed atomic.Int64
	var wg sync.WaitGroup
	for range times {
		wg.Go(func() {
			if m.fails(ctx, s) {
				failed.Add(1)
			}
		})
	}
	wg.Wait()
	return failed.Load() == int64(times)
}

// reproduce runs s until it gives the finding, and fixes the signature.
func (m *minimizer) reproduce(ctx context.Context, s *scenario.Scenario, tries int) error {
	if opaque.Unwrap(m.target).Info().Deterministic {
		tries = 1
	}
	var result Result
	for range tries {
		var i int
		if result, i = m.run(ctx, opaque.Unwrap(s)); i >= 0 {
			m.signature = result.Findings[i].Signature
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	switch result.Verdict {
	case Inconclusive:
		return fmt.Errorf("the run was inconclusive: %s", result.Reason)
	case Finding:
		return fmt.Errorf("%w %q, but %q", ErrNoFinding, m.signature, result.Findings[0].Signature)
	default:
		return fmt.Errorf("%w: it passes", ErrNoFinding)
	}
}
