package guide

import (
	"math/rand/v2"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// emphases are the sets of families that one scenario goes after. A key that moves between rows
// during a unique index build is the commonest recipe in public reports, so it has a third of them.
func emphases() [][]family {
	return [][]family{
		{keyWrite, keyEnd, keyMove, keyState},
		{keyEnd, keyMove, keyState},
		{keyEnd, keyMove, conflict},
		{jobPair, jobOverlap, pairFault},
		{faultPhase, faultMix},
		{straddle, outliving, value, rowPair},
		{conflict, afterConflict, reread},
		{straddle, conflict, afterConflict},
		{jobStart, jobSetting, shape, statement, sessionMode, jobMove},
	}
}

// Weights and costs are in units of an ordinary scenario's score in one family.
const (
	emphasisWeight = 50 // shared by the emphasis's families
	sideWeight     = 4  // of a random half of the others; the rest have 1

	statementCost = 1.5
	// idleCost is added for the first write that changes no row under a job, twice for the second, and so on.
	idleCost = 4
	// jobCost is added for each job after the first, for the phases that it brings.
	jobCost = 8
	// waitCost is paid once a statement is expected to wait. The forecast is poor from there on.
	waitCost = 3
	// avoidedCost outweighs all but the rarest find.
	avoidedCost = 1000
	// aimWeight is earned for each feature that the user has asked for, even if that looks like a finding.
	aimWeight = 4 * avoidedCost
)

// weights is what the scorers of one scenario share. It is never changed.
type weights struct {
	tried  *tupleCounts
	scale  byFamily
	yields map[uint64]byFamily
	// weight applies to tuples, and lead to the choice of the first job, which follows the emphasis alone.
	weight, lead byFamily
	simulated    bool
	avoiding     []*pattern
}

// newWeights draws an emphasis. The caller holds the guide's lock.
func (g *Guide) newWeights(rng *rand.Rand) *weights {
	t := &weights{tried: g.tried, scale: g.tried.scales(), yields: g.tried.yields, simulated: g.config.Info.Deterministic, avoiding: g.avoiding(rng)}
	for f := range t.weight {
		t.weight[f], t.lead[f] = [...]float64{1, sideWeight}[rng.IntN(2)], 1
	}
	all := emphases()
	stressed := all[rng.IntN(len(all))]
	for _, f := range stressed {
		t.weight[f] = emphasisWeight / float64(len(stressed))
		t.lead[f] = t.weight[f]
	}
	return t
}

// novelty is high for a tuple that is rare in its family.
func (t *weights) novelty(tuple uint64) float64 {
	return t.scale[familyOf(tuple)] * t.tried.rarity(tuple)
}

func (t *weights) score(tuple uint64) float64 { return t.weight[familyOf(tuple)] * t.novelty(tuple) }

// expectedYield is what the rest of a scenario that begins with j is likely to be worth.
func (t *weights) expectedYield(j *job) (sum float64) {
	// The yield counts several times over, or the few tuples of the submit would choose the job.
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

// cost is the time that an operation takes.
func (t *weights) cost(op script.Op) float64 {
	_, global := op.SQL.(*ast.SetGlobal)
	switch {
	case t.simulated:
	case op.Verb == script.FlipOwner:
		return 40 * statementCost
	case global:
		return 10 * statementCost
	case op.Verb == script.Submit || op.Verb == script.Pause || op.Verb == script.Check:
		return 3 * statementCost
	}
	return statementCost
}
