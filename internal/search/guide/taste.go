package guide

import (
	"math/rand/v2"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// themes are the sets of families that one scenario goes after. A key that moves between rows
// during a unique index build is the commonest recipe in public reports, so it has a third of them.
func themes() [][]family {
	return [][]family{
		{keyWrite, keyEnd, keyMove, keyState},
		{keyEnd, keyMove, keyState},
		{keyEnd, keyMove, crossing},
		{jobPair, jobOverlap, pairFault},
		{faultPhase, faultMix},
		{straddle, outliving, value, rowPair},
		{crossing, aftermath, reread},
		{straddle, crossing, aftermath},
		{jobStart, jobSetting, shape, statement, manner, jobMove},
	}
}

// Weights and prices are in units of an ordinary scenario's worth in one family.
const (
	themeWeight = 50 // shared by the theme's families
	sideWeight  = 4  // of a random half of the others; the rest have 1

	statementPrice = 1.5
	// idlePrice is added for the first write that changes no row under a job, twice for the second, and so on.
	idlePrice = 4
	// jobPrice is added for each job after the first, for the phases that it brings.
	jobPrice = 8
	// waitPrice is paid once a statement is expected to wait. The forecast is poor from there on.
	waitPrice = 3
	// shunPrice outweighs all but the rarest find.
	shunPrice = 1000
)

// taste is what the critics of one scenario share. It is never changed.
type taste struct {
	tried  *tally
	scale  byFamily
	yields map[uint64]byFamily
	// weight applies to tuples, and lead to the choice of the first job, which follows the theme alone.
	weight, lead byFamily
	simulated    bool
	shunned      []*pattern
}

// newTaste draws a theme. The caller holds the guide's lock.
func (g *Guide) newTaste(rng *rand.Rand) *taste {
	t := &taste{tried: g.tried, scale: g.tried.scales(), yields: g.tried.yields, simulated: g.config.Info.Deterministic, shunned: g.shunned(rng)}
	for f := range t.weight {
		t.weight[f], t.lead[f] = [...]float64{1, sideWeight}[rng.IntN(2)], 1
	}
	all := themes()
	theme := all[rng.IntN(len(all))]
	for _, f := range theme {
		t.weight[f] = themeWeight / float64(len(theme))
		t.lead[f] = t.weight[f]
	}
	return t
}

// novelty is high for a tuple that is rare in its family.
func (t *taste) novelty(tuple uint64) float64 {
	return t.scale[familyOf(tuple)] * t.tried.rarity(tuple)
}

func (t *taste) worth(tuple uint64) float64 { return t.weight[familyOf(tuple)] * t.novelty(tuple) }

// promise is what the rest of a scenario that begins with j is likely to be worth.
func (t *taste) promise(j *job) (sum float64) {
	// A promise counts several times over, or the few tuples of the submit would choose the job.
	const emphasis = 3
	yield, known := t.yields[j.sort()]
	for f, weight := range t.lead {
		if !known {
			yield[f] = 0.5 + float64(bit(j.unique))
		}
		sum += emphasis * weight * yield[f]
	}
	if j.several() {
		sum *= 0.8 // fewer of its forecasts come true
	}
	return sum
}

// price is the time that an operation takes.
func (t *taste) price(op script.Op) float64 {
	_, global := op.SQL.(*ast.SetGlobal)
	switch {
	case t.simulated:
	case op.Verb == script.FlipOwner:
		return 40 * statementPrice
	case global:
		return 10 * statementPrice
	case op.Verb == script.Submit || op.Verb == script.Pause || op.Verb == script.Check:
		return 3 * statementPrice
	}
	return statementPrice
}
