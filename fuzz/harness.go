package fuzz

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

const (
	// workerLimit is when an input is given up as inconclusive. At 10 s, Go would call it a failure.
	workerLimit = 8 * time.Second
	// longLimit applies where Go has no limit, and lets a stuck job show.
	longLimit = 5 * time.Minute
	// minimizeLimit is how long a failing input is minimized. The best so far is then saved.
	minimizeLimit = 3 * time.Minute
	// maxStreak inconclusive inputs in a row mean that the target has stopped working.
	maxStreak = 20
	// maxRetests is how often a known bug's reproducer may run out of time before the bug counts as untested.
	maxRetests = 2
)

// probe is an index build with a write in the middle, which every target can run.
const probe = `setup CREATE TABLE t (a INT PRIMARY KEY, b INT)
submit j1 CREATE INDEX i ON t (b)
step j1
exec c1 INSERT INTO t VALUES (1, 1)
`

// harness runs inputs on one target, one at a time.
type harness struct {
	target *target.Target
	info   driver.Info
	spec   string // empty for a target from the Go API
	known  known.OnBuild
	slow   map[*known.Bug]int // how often its retest ran out of time
	limit  time.Duration
	folder string // where findings are saved

	// lacks holds the features that the server turned out not to have.
	lacks feature.Set

	picker   *picker            // or nil, if every input runs
	recorder *campaign.Recorder // or nil, if a finding fails the test
	// minimizeFor is the time for minimizing a failing input before it is reported. A worker has none.
	minimizeFor time.Duration

	verdicts int    // inputs that passed or had a finding
	streak   int    // inconclusive inputs since the last of those
	reason   string // of the latest
}

// newHarness refuses a target that cannot give a verdict, on which fuzzing would pass for ever.
func newHarness(t *target.Target, spec string) (*harness, error) {
	list, err := known.Load(os.Getenv("DDLFUZZ_KNOWN"))
	if err != nil {
		return nil, fmt.Errorf("DDLFUZZ_KNOWN: %w%s", err, relativeHint(err))
	}
	h := &harness{target: t, info: opaque.Unwrap(t).Info(), spec: spec, known: known.OnBuild{List: list, Retests: map[*known.Bug]known.Retest{}}, limit: longLimit, folder: findingsFolder}
	h.slow, h.minimizeFor = map[*known.Bug]int{}, minimizeLimit
	s, err := scenario.Parse("probe", []byte(probe))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), h.limit)
	defer cancel()
	if result := replay.Run(ctx, t, s); result.Verdict == replay.Inconclusive {
		return nil, fmt.Errorf("%s cannot run a plain index build, so fuzzing it would test nothing: %s", t, result.Reason)
	}
	// A feature whose trial gave no answer counts as lacking, which is safe.
	h.lacks, _ = textgen.Lacks(ctx, opaque.Unwrap(t), h.info.Abilities)
	return h, nil
}

// check runs one input. It returns an error if the test is to fail, or else the
// reason, if there is one, why the input does not count as a pass.
func (h *harness) check(data []byte) (skip string, err error) {
	picking := h.picker != nil && mutated(data)
	if picking && !h.picker.wants(data) {
		return "other inputs promise more", nil
	}
	ops, skip, err := h.scenarioOf(data)
	if ops == nil {
		return skip, err
	}
	if h.picker != nil && !h.picker.begin(data, ops) && picking {
		return "its scenario has run already", nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), h.limit)
	defer cancel()
	s := opaque.Wrap[scenario.Scenario](ops)
	result := h.run(selfcheck.WithCopies(ctx, selfcheck.WhereNeeded), s)
	if h.picker != nil && result.Verdict != replay.Pass {
		h.picker.retire(data)
	}
	if h.recorder != nil {
		if err := h.recorder.Record(ops, result, ctx.Err() != nil); err != nil {
			return "", fmt.Errorf("this is not a finding: %s: %w", outVariable, err)
		}
	}
	if result.Verdict == replay.Inconclusive {
		h.streak, h.reason = h.streak+1, result.Reason
		if h.streak >= maxStreak {
			return "", h.gaveUp()
		}
		return "inconclusive: " + result.Reason, nil
	}
	h.verdicts, h.streak = h.verdicts+1, 0
	if result.Verdict == replay.Pass {
		return "", nil
	}
	if h.recorder != nil {
		return "its finding is saved for triage", nil
	}
	if !h.retest(ctx, ops, result) {
		return "inconclusive: there was no time to run the reproducer of a known bug", nil
	}
	entry, unlisted := h.unlisted(ctx, s, result)
	if unlisted == nil {
		return fmt.Sprintf("known: %s %s", entry.Signature, entry.Link), nil
	}
	result.Findings = unlisted
	return "", h.failure(s, result)
}

// scenarioOf returns an input's scenario as it is to run, or else why none does.
func (h *harness) scenarioOf(data []byte) (ops *script.Script, skip string, err error) {
	whole, err := input.Decode(data)
	if errors.Is(err, input.ErrLaterDialect) {
		return nil, err.Error(), nil
	} else if err != nil {
		return nil, "", err
	}
	ops = input.Fit(whole, h.info)
	if needs := ops.Needs(); !h.info.Abilities.Covers(needs) || needs.Has(feature.RawSQL) && !whole.Uses().Intersect(h.lacks).Empty() {
		return nil, "the input has SQL that the target lacks", nil
	}
	if !slices.ContainsFunc(ops.Ops, func(op script.Op) bool { return op.Verb == script.Submit }) {
		return nil, "the input has no schema change that the target can make", nil
	}
	return ops, "", nil
}

// run does not wait past the limit for a real server's cleaning up. The next run waits for it instead.
func (h *harness) run(ctx context.Context, s *scenario.Scenario) replay.Result {
	if h.info.Deterministic {
		return replay.Run(ctx, h.target, s)
	}
	done := make(chan replay.Result, 1)
	go func() { done <- replay.Run(ctx, h.target, s) }()
	select {
	case result := <-done:
		return result
	case <-ctx.Done():
		return replay.Result{Verdict: replay.Inconclusive, Reason: fmt.Sprintf("the scenario took over %v", h.limit)}
	}
}

// checkAnyVerdict returns an error if inputs ran and none got a verdict.
func (h *harness) checkAnyVerdict() error {
	if h.verdicts == 0 && h.streak > 0 && !isWorker() {
		return h.gaveUp()
	}
	return nil
}

func (h *harness) gaveUp() error {
	return fmt.Errorf("this is not a finding: the last %d inputs were all inconclusive on %s, so nothing is being tested. The last reason: %s",
		h.streak, h.target, h.reason)
}
