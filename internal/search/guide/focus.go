package guide

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
)

// Each scenario of a focused search has an aim: one of the focus's kinds of job, and one of its other features.
// The generators make an aim likely, and the guide passes over what is not forecast to meet it.

const (
	// aimTries is how many scenarios a generator writes before an order is given up.
	aimTries = 150
	// draftedTries is how many of those in the subset are drafted. Drafts cost far more, and shun an aim once it is familiar.
	draftedTries = 5
	// hopeless is how often an order is given up before it is no longer tried, unless it was ever met.
	hopeless = 4
)

// order is an aim, and the generator that is to meet it.
type order struct {
	aim    feature.Set
	asText bool
}

type outcomes struct{ met, failed int }

// Unwritable returns the features of the focus that neither generator can bring into the middle of a job.
func (g *Guide) Unwritable() (features feature.Set) {
	trial := New(g.config) // so that these scenarios do not count as tried
	for _, f := range g.config.Focus.List() {
		written := false
		for try := 0; try < hopeless && !written; try++ {
			written = trial.nextAimed(trial.rng, feature.Of(f)) != nil
		}
		if !written {
			features = features.With(f)
		}
	}
	return features
}

// nextInFocus is nil if there is no focus, or by bad luck. Two features that do not go together are tried apart.
func (g *Guide) nextInFocus(rng *rand.Rand) *script.Script {
	focus := g.config.Focus
	if focus.Empty() {
		return nil
	}
	oneOf := func(set feature.Set) feature.Set { return feature.Of(set.List()[rng.IntN(len(set.List()))]) }
	first, partners := oneOf(focus), focus.Intersect(feature.Jobs())
	if partners.Covers(first) {
		partners = focus.Minus(partners)
	}
	if !partners.Empty() {
		if s := g.nextAimed(rng, first.Union(oneOf(partners))); s != nil {
			return s
		}
	}
	return g.nextAimed(rng, first)
}

// nextAimed asks one generator, and then the other.
func (g *Guide) nextAimed(rng *rand.Rand, aim feature.Set) *script.Script {
	textFirst := g.prefersText(rng)
	for _, o := range []order{{aim, textFirst}, {aim, !textFirst}} {
		var s *script.Script
		switch {
		case g.isHopeless(o):
		case o.asText && g.config.Info.Abilities.Has(feature.RawSQL):
			s = g.nextText(rng, aim)
		case !o.asText && aim.Intersect(feature.Wide().With(feature.RawSQL)).Empty():
			s = g.nextModelled(rng, aim)
		}
		if g.noteOutcome(o, s != nil); s != nil {
			return s
		}
	}
	return nil
}

func (g *Guide) isHopeless(o order) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.attempts[o].met == 0 && g.attempts[o].failed >= hopeless
}

func (g *Guide) noteOutcome(o order, met bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.attempts[o] = outcomes{g.attempts[o].met + int(bit(met)), g.attempts[o].failed + int(bit(!met))}
}

func (g *Guide) writeText(rng *rand.Rand, aim feature.Set) *script.Script {
	return g.firstToMeet(rng, aim, func(int) *script.Script { return textgen.Aimed(rng, g.config.Info, aim) })
}

func (g *Guide) writeModelled(rng *rand.Rand, aim feature.Set, newScorer func() gen.Scorer) *script.Script {
	return g.firstToMeet(rng, aim, func(try int) *script.Script {
		var scorer gen.Scorer
		if try < draftedTries {
			scorer = newScorer()
		}
		return gen.Aimed(rng, g.config.Info, aim, scorer).Without(g.config.Without)
	})
}

// firstToMeet returns the first scenario in which a write is forecast to meet the whole aim.
// Failing that it takes one where a read does, if that is enough for its job.
func (g *Guide) firstToMeet(rng *rand.Rand, aim feature.Set, write func(try int) *script.Script) (second *script.Script) {
	for try := range aimTries {
		s := g.fitCluster(rng, aim, write(try))
		if s == nil || aim.Empty() {
			return s
		}
		if !s.Uses().Covers(aim) {
			continue
		}
		if feedback := g.foresee(s, aim); len(feedback.Focus) == len(aim.List()) {
			if second = s; feedback.WroteInFocus(aim) {
				return s
			}
		}
	}
	return second
}

// MeetsFocus reports whether s is forecast to have what a scenario of the guide's own would.
func (g *Guide) MeetsFocus(s *script.Script) bool {
	focus := g.config.Focus
	if focus.Empty() {
		return true
	}
	var met feature.Set
	for f := range g.foresee(s, focus).Focus {
		met = met.With(f)
	}
	return met.Serves(focus)
}

// foresee returns what a run of s is expected to do for a focus.
func (g *Guide) foresee(s *script.Script, focus feature.Set) Feedback {
	record, facts := hoped(s), []model.StepFacts(nil)
	if !s.Needs().Has(feature.RawSQL) {
		record, facts = gen.Forecast(s, g.config.Info.Courses)
	}
	feedback := read(record, facts).feedback
	feedback.MidJob = g.midJob(record)
	feedback.Focus = inFocus(focus, record, feedback)
	return feedback
}

// hoped stands for a forecast of a scenario that is written as text: each statement changes a row, and each job moves when it is told to.
func hoped(s *script.Script) *trace.Trace {
	record := &trace.Trace{Steps: make([]trace.Step, len(s.Ops))}
	for i, op := range s.Ops {
		step := trace.Step{Op: op, Result: &trace.Result{Affected: 1}}
		if op.Verb == script.Step {
			op.Phase = script.WriteOnly
		}
		if op.Verb == script.Step || op.Verb == script.Advance {
			step.Updates = []trace.Update{{Jobs: []trace.Job{{Name: op.Job, Phase: op.Phase}}}}
		}
		record.Steps[i] = step
	}
	return record
}

// inFocus sorts a run's writes by the features of the focus that they met. A kind of job gets those in the middle of
// such a job. Any other feature that ran in the middle of a job gets them all, or those that met the focus's jobs if the run had one.
func inFocus(focus feature.Set, t *trace.Trace, feedback Feedback) map[feature.Feature][]Cell {
	if focus.Empty() {
		return nil
	}
	jobs := map[string]feature.Set{}
	for _, step := range t.Steps {
		if step.Op.Verb == script.Submit {
			jobs[step.Op.Job] = step.Op.Uses().Intersect(feature.Jobs())
		}
	}
	meeting := func(kinds feature.Set) []Cell {
		return slices.DeleteFunc(slices.Clone(feedback.Cells), func(c Cell) bool { return jobs[c.Job].Intersect(kinds).Empty() })
	}
	var submitted feature.Set
	for _, kinds := range jobs {
		submitted = submitted.Union(kinds)
	}
	met := map[feature.Feature][]Cell{}
	for _, f := range focus.Intersect(feedback.MidJob).List() {
		switch {
		case submitted.Has(f):
			met[f] = meeting(feature.Of(f))
		case feature.Jobs().Has(f): // it only describes a table, as an invisible index does
		case submitted.Intersect(focus).Empty():
			met[f] = feedback.Cells
		default:
			met[f] = meeting(focus)
		}
	}
	maps.DeleteFunc(met, func(f feature.Feature, writes []Cell) bool { return len(writes) == 0 && !onWholeTables().Has(f) })
	return met
}

// onWholeTables returns the jobs that may leave no row for a write to change. A read is enough to meet one.
func onWholeTables() feature.Set {
	return feature.Of(feature.CreateTable, feature.DropTable, feature.DropTables, feature.TruncateTable, feature.RenameTable, feature.RenameTables)
}

// WroteInFocus reports whether a write changed a row in the middle of a job of the focus, and with one of its other features.
func (f Feedback) WroteInFocus(focus feature.Set) bool {
	var written feature.Set
	for met, writes := range f.Focus {
		if len(writes) > 0 {
			written = written.With(met)
		}
	}
	return written.Serves(focus)
}
