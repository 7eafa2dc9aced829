package replay

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// confirmCrash runs s again, alone, after a run in which the server died with no fault in its log.
// Somebody may have killed it, so that is a crash only if it dies again.
func confirmCrash(ctx context.Context, t *target.Target, s *scenario.Scenario, set settings, first Result) Result {
	set.shared = false
	again := runOnce(ctx, t, s, set)
	if opaque.Unwrap(again.History).Crash != nil {
		return again
	}
	// A server that is shutting down fails statements and stalls jobs, but wrong data stays wrong.
	first.Findings = slices.DeleteFunc(first.Findings, func(f oracle.Finding) bool {
		return f.Kind == oracle.Crash || f.Kind == oracle.JobStuck || f.Kind == oracle.UnexpectedError
	})
	switch {
	case again.Verdict == Finding && !slices.ContainsFunc(again.Findings, isStuck):
		return again
	case len(first.Findings) > 0:
		return first
	}
	const reason = "the server ended with no panic in its log, and not again in a second run; it may have been killed from outside"
	return Result{Verdict: Inconclusive, Reason: reason, History: first.History}
}
