// Package replay runs a scenario on a target and judges it, and shrinks one that fails.
package replay

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// An Option changes how a scenario is run.
type Option func(*settings)

type settings struct{ strict, shared bool }

func settingsOf(options []Option) (set settings) {
	for _, apply := range options {
		apply(&set)
	}
	return set
}

// Strict makes a run without a finding inconclusive if an advance did not reach its phase.
func Strict() Option { return func(s *settings) { s.strict = true } }

// Shared lets other scenarios use the same server meanwhile. That is faster,
// but a neighbour's schema change can hide a bug.
func Shared() Option { return func(s *settings) { s.shared = true } }

// Run runs s on t, step by step, and judges what happened.
func Run(ctx context.Context, t *target.Target, s *scenario.Scenario, options ...Option) Result {
	set := settingsOf(options)
	result := runOnce(ctx, t, s, set)
	if opaque.Unwrap(result.History).Crash.Unexplained() {
		return confirmCrash(ctx, t, s, set, result)
	}
	if !slices.ContainsFunc(result.Findings, isStuck) || opaque.Unwrap(t).Info().Deterministic {
		return result
	}
	// A busy server looks like a stuck job, so that counts only if it repeats alone.
	set.shared = false
	again := runOnce(ctx, t, s, set)
	if opaque.Unwrap(again.History).Crash.Unexplained() {
		again = confirmCrash(ctx, t, s, set, again)
	}
	if others := slices.DeleteFunc(result.Findings, isStuck); again.Verdict != Finding && len(others) > 0 {
		result.Findings = others
		return result
	}
	return again
}

func runOnce(ctx context.Context, t *target.Target, s *scenario.Scenario, set settings) Result {
	record, err := observe(ctx, opaque.Unwrap(t), opaque.Unwrap(s), !set.shared)
	result := Result{Verdict: Pass, History: opaque.Wrap[history.History](record)}
	if err == nil {
		result.Findings = oracle.Judge(result.History)
	}
	if len(result.Findings) > 0 {
		result.Verdict = Finding
		return result
	}
	if err == nil {
		err = runner.Unparsed(record)
	}
	if err == nil && selfcheck.CopiesOf(ctx) != selfcheck.Never {
		err = selfcheck.NothingJudged(record)
	}
	if err == nil && set.strict {
		err = runner.MissedPhase(record)
	}
	if err != nil {
		result.Verdict, result.Reason = Inconclusive, err.Error()
	}
	return result
}

func isStuck(f oracle.Finding) bool { return f.Kind == oracle.JobStuck }
