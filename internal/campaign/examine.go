package campaign

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

const (
	// A finding that shows in none of confirmRuns runs alone is unrepeated.
	confirmRuns = 4
	// A finding that shows in each of its first clearRuns is not counted further. Any other gets measureRuns.
	clearRuns, measureRuns = 3, 10
	// These keep a finding whose runs are slow, such as a stuck job, from holding up the rest.
	minimizeLimit = 8 * time.Minute
	measureLimit  = 2 * time.Minute
)

// depth is how far an examination minimizes.
type depth uint8

const (
	roughly depth = iota
	fully
)

// examination is the triage of one hit.
type examination struct {
	*campaign
	hit    *rundir.Finding
	depth  depth
	copies selfcheck.Copies
	// exact keeps the hit's signature and tests every feature, as an entry that has no record goes by those.
	exact bool
}

func (c *campaign) newExamination(hit *rundir.Finding, how depth) examination {
	q := examination{campaign: c, hit: hit, depth: how, copies: selfcheck.Never}
	// Copies are made only of a run in which the other checks found nothing.
	if record := opaque.Unwrap(hit.History); record.Rebuild != nil || record.Twins != nil {
		q.copies = selfcheck.Always
	}
	entry, listed := c.entryFor(hit)
	q.exact = listed && entry.Bug == nil
	return q
}

// examine returns what triage makes of a hit, or nil if the target or the time gave out.
// If the time gave out in the minimizer, it returns the smallest so far, still untriaged.
func (c *campaign) examine(ctx context.Context, hit *rundir.Finding, how depth) *rundir.Finding {
	return c.screened(ctx, c.examineOnTarget(ctx, hit, how), hit)
}

// A run alone empties a whole server, and one among the lanes costs only its own.
// So examineOnTarget tries those first, and goes on alone only if the finding ever fails to show.
func (c *campaign) examineOnTarget(ctx context.Context, hit *rundir.Finding, how depth) *rundir.Finding {
	q, from := c.newExamination(hit, how), hit
	small := q.minimize(ctx, hit, !c.sharesServer())
	if small == nil {
		return q.alone(ctx, from)
	}
	if c.minimizing.Err() != nil {
		return q.unfinished(small)
	}
	seen := q.measure(ctx, small, !c.sharesServer())
	if seen.shown != nil && (seen.repeats == seen.tries || !c.sharesServer()) {
		return q.finding(ctx, seen)
	}
	if seen.shown != nil {
		from = seen.shown
	}
	return q.alone(ctx, from)
}

func (q examination) alone(ctx context.Context, from *rundir.Finding) *rundir.Finding {
	seen := q.repeat(ctx, from, true, confirmRuns, func(n repetition) bool { return n.repeats > 0 })
	switch {
	case seen.tries == 0 || (seen.shown == nil && ctx.Err() != nil):
		return nil
	case seen.shown == nil:
		unrepeated := *q.hit
		unrepeated.Status, unrepeated.Tries = rundir.Unrepeated, seen.tries
		return &unrepeated
	}
	small := cmp.Or(q.minimize(ctx, seen.shown, true), seen.shown)
	if q.minimizing.Err() != nil {
		return q.unfinished(small)
	}
	// The minimizer can be misled by a finding that comes and goes. Then the longer scenario is what repeats.
	for _, candidate := range []*rundir.Finding{small, seen.shown} {
		if measured := q.measure(ctx, candidate, true); measured.shown != nil {
			return q.finding(ctx, measured)
		}
	}
	return q.finding(ctx, seen)
}

func (examination) unfinished(f *rundir.Finding) *rundir.Finding {
	copied := *f
	copied.Status, copied.Rough = rundir.Untriaged, false
	return &copied
}

// measure counts how often f repeats. It shows no finding unless a run alone did, or f only joins a group.
func (q examination) measure(ctx context.Context, f *rundir.Finding, alone bool) repetition {
	if q.depth == roughly && q.joinsGroup(f) {
		return repetition{shown: f, repeats: 1, tries: 1}
	}
	first := q.repeat(ctx, f, true, 1, nil)
	if first.shown == nil && !alone {
		return first
	}
	rest := q.repeat(ctx, f, alone, measureRuns-1, func(n repetition) bool {
		if n.repeats < n.tries {
			return !alone // it is then counted again, alone
		}
		return first.repeats == 1 && 1+n.repeats == clearRuns
	})
	return repetition{shown: cmp.Or(first.shown, rest.shown), repeats: first.repeats + rest.repeats, tries: first.tries + rest.tries}
}

// asMinimized returns f as it would be listed if minimizing ended here.
func (q examination) asMinimized(f *rundir.Finding) *rundir.Finding {
	listed := *f
	listed.Status, listed.Shown = rundir.Minimized, []string{q.hit.Signature}
	listed.Known, listed.Baseline = q.lookUp(&listed), q.hit.Baseline
	return &listed
}

func (q examination) joinsGroup(f *rundir.Finding) bool {
	joining := q.asMinimized(f)
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.folder.Run.Findings, func(g *rundir.Finding) bool { return represents(g, joining) })
}

// repetition is what some runs of one scenario saw. An inconclusive run is no try.
type repetition struct {
	shown          *rundir.Finding
	repeats, tries int
}

// finding returns what was shown, as minimized unless the count was cut short.
func (q examination) finding(ctx context.Context, n repetition) *rundir.Finding {
	f := q.unfinished(n.shown)
	if ctx.Err() == nil {
		f.Status, f.Rough, f.Repeats, f.Tries = rundir.Minimized, q.depth == roughly, n.repeats, n.tries
	}
	return f
}

// repeat runs f's scenario so many times, or until the answer is clear.
func (q examination) repeat(ctx context.Context, f *rundir.Finding, alone bool, runs int, enough func(repetition) bool) repetition {
	var seen repetition
	deadline := time.Now().Add(measureLimit)
	for range runs {
		result := q.run(ctx, f.Scenario, alone)
		if result.Verdict != replay.Inconclusive {
			seen.tries++
		}
		if again := describe(f.Scenario, result, f.Signature); again != nil {
			seen.shown = again
			seen.repeats++
		}
		if enough != nil && enough(seen) || ctx.Err() != nil || (seen.tries > 1 && time.Now().After(deadline)) {
			break
		}
	}
	return seen
}

func (q examination) run(ctx context.Context, s *script.Script, alone bool) replay.Result {
	return q.runRetrying(selfcheck.WithCopies(ctx, q.copies), q.forTriage(), s, alone)
}

// shownBy runs s, and returns its finding with the hit's symptom, or nil.
func (q examination) shownBy(ctx context.Context, s *script.Script, alone bool) *rundir.Finding {
	return q.among(s, q.run(ctx, s, alone), func(symptom cause.Symptom) bool { return symptom == q.hit.Cause.Symptom })
}

func (q examination) among(s *script.Script, result replay.Result, wanted func(cause.Symptom) bool) *rundir.Finding {
	i := slices.IndexFunc(result.Findings, func(f oracle.Finding) bool {
		return f.Signature == q.hit.Signature || !q.exact && wanted(cause.SymptomOf(f.Signature))
	})
	if i < 0 {
		return nil
	}
	return describe(s, result, result.Findings[i].Signature)
}
