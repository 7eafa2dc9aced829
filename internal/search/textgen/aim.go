package textgen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// takeAim switches on the features that the scenario is wanted for, and makes them likely to meet a write.
func (t *theme) takeAim(d random, aim feature.Set) {
	if aim.Empty() {
		return
	}
	if !aim.Intersect(feature.Faults()).Empty() {
		t.on, t.faults = t.on.Minus(feature.Faults()), 80
	}
	if !aim.Intersect(feature.Values()).Empty() {
		t.on, t.edges = t.on.Minus(feature.Values()), d.between(2, 4)
	}
	if aim.Has(feature.IndexRead) {
		t.on = t.on.With(feature.Select)
	}
	t.on, t.busy = t.on.Union(aim.WithPrerequisites()), max(t.busy, 65)
}

// serves reports whether k writes the job that is aimed at. If none is, every kind does.
func (k jobKind) serves(aim feature.Set) bool {
	switch jobs := aim.Intersect(feature.Jobs()); {
	case jobs.Has(feature.AddPartialIndex):
		return k.feature == feature.AddIndex || k.feature == feature.AddUniqueIndex
	case jobs.Has(feature.WithoutValidation):
		return k.feature == feature.ExchangePartition
	default:
		return jobs.Empty() || jobs.Has(k.feature)
	}
}

func (g *generator) aimsAtJob() bool { return !g.aim.Intersect(feature.Jobs()).Empty() }

// aimedFamily returns the family of the column type that is aimed at, if one is.
func (g *generator) aimedFamily() (family, bool) {
	if g.aim.Empty() {
		return 0, false
	}
	i := slices.IndexFunc(everyFamily(), func(f family) bool { return !families[f].needs.Intersect(g.aim).Empty() })
	return family(max(i, 0)), i >= 0
}
