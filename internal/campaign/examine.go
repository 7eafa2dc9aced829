package campaign

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

const (
	// A finding that shows in none of confirmRuns runs alone is unrepeated.
	confirmRuns = 4
	measureRuns = 10
	// aloneRuns of the measure are always alone. They are enough for a scenario that only joins a group.
	aloneRuns = 2
	// These keep a finding whose runs are slow, such as a stuck job, from holding up the rest.
	minimizeLimit = 8 * time.Minute
	measureLimit  = 2 * time.Minute
)

// examination is the triage of one hit.
type examination struct {
	*campaign
	on  driver.Driver
	hit *rundir.Finding
}

// examine returns what triage makes of a hit, or nil if the target or the time gave out.
// If the time gave out in the minimizer, it returns the smallest so far, still untriaged.
//
// A run alone empties a whole server, and one among the lanes costs only its own.
// So it tries those first, and goes on alone only if the finding ever fails to show.
func (c *campaign) examine(ctx context.Context, on driver.Driver, hit *rundir.Finding) *rundir.Finding {
	q, s := examination{c, on, hit}, hit.Scenario
	if c.sharesServer() {
		if small, ok := q.minimize(ctx, s, false); ok {
			if c.minimizing.Err() != nil {
				return q.repeat(ctx, small, false, confirmRuns, 1).shown
			}
			seen := q.measure(ctx, small, false)
			if seen.shown != nil && seen.repeats == seen.tries {
				return seen.finding(ctx)
			}
			if seen.shown != nil {
				s = small
			}
		}
	}
	return q.alone(ctx, s)
}

func (q examination) alone(ctx context.Context, s *script.Script) *rundir.Finding {
	seen := q.repeat(ctx, s, true, confirmRuns, 1)
	switch {
	case seen.tries == 0 || (seen.shown == nil && ctx.Err() != nil):
		return nil
	case seen.shown == nil:
		q.hit.Status, q.hit.Tries = rundir.Unrepeated, seen.tries
		return q.hit
	}
	small, _ := q.minimize(ctx, s, true)
	if q.minimizing.Err() != nil {
		return q.repeat(ctx, small, true, confirmRuns, 1).shown
	}
	// The minimizer can be misled by a finding that comes and goes. Then s is what repeats.
	for _, candidate := range []*script.Script{small, s} {
		if measured := q.measure(ctx, candidate, true); measured.shown != nil {
			return measured.finding(ctx)
		}
	}
	return seen.finding(ctx)
}

// minimize returns the smallest scenario that it found in its time, and whether s showed the finding.
func (q examination) minimize(ctx context.Context, s *script.Script, alone bool) (*script.Script, bool) {
	ctx, cancel := context.WithTimeout(ctx, minimizeLimit)
	defer cancel()
	defer context.AfterFunc(q.minimizing, cancel)()
	on := opaque.Wrap[target.Target](q.outage.Retrying(q.on, nil))
	small, err := replay.Minimize(ctx, on, opaque.Wrap[scenario.Scenario](s), q.hit.Signature, sharing(alone)...)
	if err != nil {
		return s, false
	}
	return opaque.Unwrap(small), true
}

// measure counts how often s repeats. It shows no finding unless a run alone did.
func (q examination) measure(ctx context.Context, s *script.Script, alone bool) repetition {
	seen := q.repeat(ctx, s, true, aloneRuns, aloneRuns)
	if (seen.shown == nil && !alone) || (seen.repeats == aloneRuns && q.isVariant(s, seen.shown)) {
		return seen
	}
	rest := q.repeat(ctx, s, alone, measureRuns-aloneRuns, measureRuns)
	return repetition{shown: cmp.Or(seen.shown, rest.shown), repeats: seen.repeats + rest.repeats, tries: seen.tries + rest.tries}
}

// isVariant reports whether s, which shows what f does, would join a group that has no use for it as its example.
func (c *campaign) isVariant(s *script.Script, f *rundir.Finding) bool {
	joining := &rundir.Finding{Finding: f.Finding, Status: rundir.Minimized, Features: known.Features(s), Scenario: s, Repeats: 1, Tries: 1}
	joining.Known = lookUp(c.Known, joining)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.folder.Run.Findings, func(g *rundir.Finding) bool { return represents(g, joining) && !better(joining, g) })
}

// repetition is what some runs of one scenario saw. An inconclusive run is no try.
type repetition struct {
	shown          *rundir.Finding
	repeats, tries int
}

// finding returns what was shown, as minimized unless the count was cut short.
func (n repetition) finding(ctx context.Context) *rundir.Finding {
	if ctx.Err() == nil {
		n.shown.Status, n.shown.Repeats, n.shown.Tries = rundir.Minimized, n.repeats, n.tries
	}
	return n.shown
}

// repeat runs s so many times, or until it has shown the hit's signature often enough.
func (q examination) repeat(ctx context.Context, s *script.Script, alone bool, runs, enough int) repetition {
	var seen repetition
	deadline := time.Now().Add(measureLimit)
	for range runs {
		result := q.runRetrying(ctx, q.on, s, alone)
		if result.Verdict != replay.Inconclusive {
			seen.tries++
		}
		if f := describe(s, result, q.hit.Signature); f != nil {
			seen.shown = f
			seen.repeats++
		}
		if seen.repeats == enough || ctx.Err() != nil || (seen.tries > 1 && time.Now().After(deadline)) {
			break
		}
	}
	return seen
}
