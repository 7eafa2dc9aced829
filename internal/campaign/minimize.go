package campaign

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/shrink"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

const (
	// firstTrials is how many may fail in a row at the start, before a run asks whether the hit repeats at all.
	firstTrials = 6
	// shortLength is the most operations of a scenario that is unlikely to hold two bugs.
	shortLength = 12
)

// minimization is the search for a smaller scenario with the same symptom.
type minimization struct {
	examination
	alone bool
	// best is the smallest so far. Once it is recognised as a listed bug, all that
	// is left is the experiment: whether it still fails without each thing that it has.
	best       *rundir.Finding
	outline    outline
	recognised bool
	// repeats is set once some run has shown the symptom. Until then, vain counts the trials.
	repeats bool
	vain    int
	// needed holds the features that were lost in each trial that passed, if one is of a table or a job, and the least text that was cut with them.
	needed map[feature.Set]int
}

// minimize returns the smallest scenario that it found in its time, as a run of it showed. It is nil if none showed the symptom.
func (q examination) minimize(ctx context.Context, from *rundir.Finding, alone bool) *rundir.Finding {
	if q.known.Reproduces(from.Scenario) {
		return from
	}
	ctx, cancel := context.WithTimeout(ctx, minimizeLimit)
	defer cancel()
	defer context.AfterFunc(q.minimizing, cancel)()
	m, start := &minimization{examination: q, alone: alone, needed: map[feature.Set]int{}}, *from
	start.Scenario = numbered(from.Scenario, 1)
	m.adopt(&start)
	config := shrink.Config{Guess: m.guess, Holds: func(ctx context.Context, s *script.Script) bool {
		holds := m.holds(ctx, s)
		if m.vain == firstTrials && !m.repeats && !m.holds(ctx, start.Scenario) {
			cancel()
		}
		return holds
	}}
	if q.depth == roughly {
		config.Worth = m.worth
	}
	shrink.Script(ctx, start.Scenario, config)
	if !m.repeats && (ctx.Err() != nil || !m.holds(ctx, start.Scenario)) {
		return nil
	}
	m.best.Scenario = numbered(m.best.Scenario, 0)
	return m.best
}

// numbered gives the operations the lines step, 2×step and so on.
func numbered(s *script.Script, step int) *script.Script {
	out := &script.Script{Headers: s.Headers, Ops: slices.Clone(s.Ops)}
	for i := range out.Ops {
		out.Ops[i].Line = (i + 1) * step
	}
	return out
}

func (m *minimization) adopt(f *rundir.Finding) {
	m.best, m.outline = f, m.outlineOf(f.Scenario)
	m.recognised = m.depth == roughly && length(f) <= shortLength && (m.asMinimized(f).Known != nil || m.joinsGroup(f))
}

func (m *minimization) guess(s *script.Script) []*script.Script {
	return shrink.Guesses(s, opaque.Unwrap(m.best.History), m.best.Step)
}

// holds runs s. A plainer statement in a short scenario may show the same fault in
// another way, as an INSERT is refused where an upsert changes the wrong row.
func (m *minimization) holds(ctx context.Context, s *script.Script) bool {
	symptom, lost := m.best.Cause.Symptom, m.outline.features.Minus(m.outlineOf(s).features)
	plainer := len(s.Ops) == length(m.best) && len(s.Ops) <= shortLength && !lost.Intersect(feature.Of(feature.Upsert, feature.Replace, feature.InsertIgnore)).Empty()
	f := m.among(s, m.run(ctx, s, m.alone), func(shown cause.Symptom) bool { return shown == symptom || plainer && shown.Akin(symptom) })
	if f == nil {
		m.vain++
		if cut := m.cut(s); !m.defined().Intersect(lost).Empty() && (m.needed[lost] == 0 || cut < m.needed[lost]) {
			m.needed[lost] = max(cut, 1)
		}
		return false
	}
	if m.repeats = true; !m.staysSuspect(ctx, f) {
		return false
	}
	m.adopt(f)
	return true
}

// outline is what a variant can lose that bears on the cause.
type outline struct {
	features feature.Set
	jobs     int
	clients  bool
}

func (m *minimization) outlineOf(s *script.Script) outline {
	o := outline{features: cause.TellingOf(s.Ops...)}
	if m.exact {
		o.features = s.Uses().Minus(feature.Values())
	}
	for _, op := range s.Ops {
		o.clients = o.clients || op.Verb == script.Exec
		if op.Verb == script.Submit {
			o.jobs++
		}
	}
	return o
}

// defined returns the features of the best's tables and jobs.
func (m *minimization) defined() feature.Set {
	return cause.TellingOf(m.best.Scenario.Filter(func(_ int, op script.Op) bool { return op.Verb == script.Setup || op.Verb == script.Submit }).Ops...)
}

func textLength(s *script.Script) int { return len((&script.Script{Ops: s.Ops}).String()) }

// cut is how much less text s has than the best.
func (m *minimization) cut(s *script.Script) int { return textLength(m.best.Scenario) - textLength(s) }

// worth reports whether a run of the variant could change the cause, or make the scenario much shorter.
func (m *minimization) worth(best, variant *script.Script) bool {
	if m.dropsFailingStatement(variant) {
		return false
	}
	o, cut := m.outlineOf(variant), m.cut(variant)
	lost := m.outline.features.Minus(o.features)
	for needed, least := range m.needed {
		if lost.Covers(needed) && cut >= least {
			return false // a gentler way to do without it has failed
		}
	}
	if !m.exact {
		lost = lost.Minus(m.best.Cause.Ignored())
	}
	switch {
	case !lost.Empty() || o.jobs < m.outline.jobs || o.clients != m.outline.clients:
		return true
	case m.recognised:
		return false
	case len(variant.Ops) < len(best.Ops) || 6*cut > textLength(best):
		return true
	}
	samePhase := func(a, b script.Op) bool { return a.Phase == b.Phase }
	return m.best.Cause.Plain() && len(m.best.Cause.Window) > 0 && len(variant.Ops) == len(best.Ops) && !slices.EqualFunc(best.Ops, variant.Ops, samePhase)
}

// dropsFailingStatement reports whether the variant lacks the client's statement whose result was wrong.
func (m *minimization) dropsFailingStatement(variant *script.Script) bool {
	steps, own := opaque.Unwrap(m.best.History).Steps, -1
	if m.best.Step >= len(steps) || steps[m.best.Step].Op.Verb != script.Exec || len(steps[m.best.Step].Updates) > 0 || m.copies != selfcheck.Never || m.best.Kind == oracle.Crash {
		return false
	}
	for _, step := range steps[:m.best.Step+1] {
		if !step.Implied {
			own++
		}
	}
	if steps[m.best.Step].Implied || own >= length(m.best) {
		return false
	}
	line := m.best.Scenario.Ops[own].Line
	return !slices.ContainsFunc(variant.Ops, func(op script.Op) bool { return op.Line == line })
}
