package fuzz

import (
	"cmp"
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// retest learns, once for each bug with a signature of this run, whether the target has it.
// It reports false if the input's time ran out first. A later input then goes on from there.
func (h *harness) retest(ctx context.Context, s *script.Script, result replay.Result) bool {
	for _, finding := range result.Findings {
		for _, bug := range h.known.List.Concerning(finding, s) {
			if _, done := h.known.Retests[bug]; done {
				continue
			}
			retest := h.known.List.Retest(bug, false, func(reproducer *script.Script, _ bool) replay.Result {
				return h.run(ctx, opaque.Wrap[scenario.Scenario](reproducer))
			})
			if ctx.Err() != nil && retest.State != known.Live {
				// One that is too slow every time must not let every finding with its signature be skipped.
				if h.slow[bug]++; h.slow[bug] < maxRetests {
					return false
				}
			}
			h.known.Retests[bug] = retest
		}
	}
	return true
}

// unlisted returns the findings of a run that are not known, and the entry of the first that is.
func (h *harness) unlisted(ctx context.Context, s *scenario.Scenario, result replay.Result) (first known.Entry, unlisted []oracle.Finding) {
	var listed []string
	for _, finding := range result.Findings {
		if entry, ok := h.entryFor(ctx, s, result, finding); ok {
			first, listed = cmp.Or(first, entry), append(listed, finding.Signature)
		} else if !h.followsFrom(ctx, s, finding, listed) {
			unlisted = append(unlisted, finding)
		}
	}
	return first, unlisted
}

// entryFor looks one finding of a run up. There is no time to minimize on a real
// server, so there an entry matches if the scenario has at least the entry's features.
func (h *harness) entryFor(ctx context.Context, s *scenario.Scenario, result replay.Result, finding oracle.Finding) (known.Entry, bool) {
	entry, ok := h.known.MayMatch(finding, cause.Of(finding, opaque.Unwrap(result.History)), opaque.Unwrap(s))
	if !ok || entry.Bug == nil && entry.Needs.Union(entry.Without).Empty() {
		return entry, ok
	}
	small, again := h.minimized(ctx, s, finding)
	i := slices.IndexFunc(again.Findings, func(f oracle.Finding) bool { return f.Signature == finding.Signature })
	if i < 0 {
		return entry, ok
	}
	return h.known.Match(finding, cause.Of(again.Findings[i], opaque.Unwrap(again.History)), opaque.Unwrap(small))
}

// followsFrom reports whether a finding is the damage of one with these signatures: minimizing cannot part it from that.
func (h *harness) followsFrom(ctx context.Context, s *scenario.Scenario, finding oracle.Finding, signatures []string) bool {
	if signatures == nil {
		return false
	}
	_, again := h.minimized(ctx, s, finding)
	return slices.ContainsFunc(again.Findings, func(f oracle.Finding) bool { return slices.Contains(signatures, f.Signature) })
}

// minimized returns the smallest scenario with the finding, and a run of it. Where there is no time for that, the run is empty.
func (h *harness) minimized(ctx context.Context, s *scenario.Scenario, finding oracle.Finding) (*scenario.Scenario, replay.Result) {
	if !h.info.Deterministic {
		return s, replay.Result{}
	}
	small, err := replay.Minimize(ctx, h.target, s, finding.Signature)
	if err != nil || ctx.Err() != nil {
		return s, replay.Result{}
	}
	return small, h.run(ctx, small)
}
