// Package baseline compares what one scenario does on two builds: the target, and an earlier one, its baseline.
//
// One run that shows a failure on both makes it older. It takes far more to say that only one build has it:
// each of several runs must fail there, and each of as many must do the same things on the other, and pass.
package baseline

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// Verdict is what the target has changed about a scenario.
type Verdict string

// The verdicts.
const (
	// Regression: it fails on the target, and passes on the baseline.
	Regression Verdict = "regression"
	// Suspected: it failed on the target and passed on the baseline, and has yet to be repeated.
	Suspected Verdict = "suspected"
	// Older: it fails on both.
	Older Verdict = "older"
	// Fixed: it fails on the baseline, and passes on the target.
	Fixed Verdict = "fixed"
	// Unconfirmed: it fails on the baseline, and the target neither shows that nor is cleared of it.
	Unconfirmed Verdict = "unconfirmed"
	// Undecided: it may be a regression, and the runs cannot tell.
	Undecided Verdict = "undecided"
	// Passes: it fails on neither.
	Passes Verdict = "passes"
)

// Comparison is a verdict, and the runs behind it.
type Comparison struct {
	Verdict Verdict `json:"verdict"`
	// Reason says why it is undecided or unconfirmed.
	Reason   string `json:"reason,omitempty"`
	Target   Tally  `json:"on_target"`
	Baseline Tally  `json:"on_baseline"`
}

// Tally counts the conclusive runs on one build, and those of them that showed the failure.
type Tally struct {
	Failed int `json:"failed"`
	Runs   int `json:"runs"`
}

func (t Tally) String() string { return fmt.Sprintf("%d of %d", t.Failed, t.Runs) }

// Is reports whether c has one of the verdicts. A nil c has none.
func (c *Comparison) Is(verdicts ...Verdict) bool {
	return c != nil && slices.Contains(verdicts, c.Verdict)
}

// Explain gives the grounds for the verdict.
func (c *Comparison) Explain() string {
	switch {
	case c == nil:
		return "it has not been run on the baseline"
	case c.Reason != "":
		return c.Reason
	case c.Verdict == Suspected:
		return "it passed on the baseline, but the run ended before that was repeated"
	case c.Verdict == Older:
		return fmt.Sprintf("it fails on the baseline too, in %s runs", c.Baseline)
	}
	return fmt.Sprintf("it fails in %s runs on the target, and in %s on the baseline", c.Target, c.Baseline)
}

// Evidence is a run that failed, and more runs of its scenario.
type Evidence struct {
	Failure Run
	// OnBaseline is set if Failure is of the baseline, and not of the target.
	OnBaseline bool
	// Same holds the runs on the build that failed, and Other those on the other one.
	Same, Other []Run
	// Need is how many of each it takes to set the builds apart.
	Need int
}

// Compare judges runs that have been made, all of which are needed.
func Compare(onBaseline, onTarget []Run) *Comparison {
	if i := slices.IndexFunc(onTarget, Run.Failed); i >= 0 {
		return (&Evidence{Failure: onTarget[i], Same: onTarget, Other: onBaseline, Need: len(onTarget)}).Comparison()
	}
	if i := slices.IndexFunc(onBaseline, Run.Failed); i >= 0 {
		return (&Evidence{Failure: onBaseline[i], OnBaseline: true, Same: onBaseline, Other: onTarget, Need: len(onBaseline)}).Comparison()
	}
	if reason := lastInconclusive(onTarget); reason != "" {
		return &Comparison{Verdict: Undecided, Reason: "the target is inconclusive: " + reason}
	}
	return &Comparison{Verdict: Passes}
}

// Comparison judges the evidence as it stands.
func (e *Evidence) Comparison() *Comparison {
	same, other := e.tally(e.Same), e.tally(e.Other)
	c := &Comparison{Target: same, Baseline: other}
	apart, unclear, sameName, otherName := Regression, Undecided, "the target", "the baseline"
	if e.OnBaseline {
		c.Target, c.Baseline = other, same
		apart, unclear, sameName, otherName = Fixed, Unconfirmed, otherName, sameName
	}
	switch c.Verdict = unclear; {
	case other.Failed > 0:
		c.Verdict = Older
	case e.objection() != "":
		c.Reason = otherName + " " + e.objection()
	case other.Runs < e.Need:
		c.Reason = otherName + " is inconclusive: " + lastInconclusive(e.Other)
	case same.Failed < same.Runs:
		c.Reason = fmt.Sprintf("it fails in only %s runs on %s, so %s may have passed %d by chance", same, sameName, otherName, other.Runs)
	case same.Runs < e.Need:
		c.Reason = sameName + " is inconclusive: " + lastInconclusive(e.Same)
	default:
		c.Verdict = apart
	}
	return c
}

// Screen is what one run on the baseline says of a failure on the target.
func Screen(failure, onBaseline Run) *Comparison {
	c := Compare([]Run{onBaseline}, []Run{failure})
	switch {
	case c.Verdict == Regression:
		c.Verdict = Suspected
	case c.Verdict == Older && onBaseline.failures[0].after > failure.failures[0].after:
		// A long scenario can hold a regression, and further down an older bug that looks the same.
		c.Verdict, c.Reason = Undecided, "the baseline fails too, but at a later line"
	}
	return c
}

const (
	// maxInconclusive is how many runs on one build may be inconclusive, and are made again.
	maxInconclusive = 2
	// flakyFactor is how many times more runs the other build gets to show a failure that comes and goes.
	flakyFactor = 3
)

// Gather runs the scenario on both builds, side by side, until more runs could not change the verdict or ctx ends.
func (e *Evidence) Gather(ctx context.Context, runSame, runOther func() Run) {
	for ctx.Err() == nil {
		same, other := e.tally(e.Same), e.tally(e.Other)
		needOther := e.Need
		if same.Failed < same.Runs {
			needOther *= flakyFactor
		}
		moreSame := same.Runs < e.Need && len(e.Same)-same.Runs <= maxInconclusive
		moreOther := other.Runs < needOther
		if other.Failed > 0 || e.objection() != "" || len(e.Other)-other.Runs > maxInconclusive || !moreSame && !moreOther {
			return
		}
		var beside sync.WaitGroup
		if moreSame {
			beside.Go(func() { e.Same = append(e.Same, runSame()) })
		}
		if moreOther {
			e.Other = append(e.Other, runOther())
		}
		beside.Wait()
	}
}

func (e *Evidence) tally(runs []Run) (t Tally) {
	for _, r := range runs {
		if r.Conclusive() {
			t.Runs++
		}
		if r.shows(e.Failure) {
			t.Failed++
		}
	}
	return t
}

func (e *Evidence) objection() string {
	for _, r := range e.Other {
		// A fix is claimed only for a scenario that still reaches all of its phases.
		if why := r.objection(e.Failure, !e.OnBaseline); r.Conclusive() && why != "" {
			return why
		}
	}
	return ""
}

func lastInconclusive(runs []Run) string {
	for _, r := range slices.Backward(runs) {
		if !r.Conclusive() {
			return r.reason
		}
	}
	return ""
}
