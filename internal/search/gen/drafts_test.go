package gen_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
)

// fan is a scorer that counts the operations which use one feature.
type fan struct {
	of    feature.Feature
	steps []trace.Step
	facts []model.StepFacts
	count int
}

func (f *fan) Read(step trace.Step, did model.StepFacts) {
	f.steps, f.facts = append(f.steps, step), append(f.facts, did)
	if step.Op.Needs().Has(f.of) {
		f.count++
	}
}

func (f *fan) Score() float64 { return float64(f.count) }

func (f *fan) Fork() gen.Scorer {
	return &fan{f.of, slices.Clip(f.steps), slices.Clip(f.facts), f.count}
}

func uses(s *script.Script, f feature.Feature) (count int) {
	for _, op := range s.Ops {
		if op.Needs().Has(f) {
			count++
		}
	}
	return count
}

func TestACriticGetsMoreOfWhatItLikes(t *testing.T) {
	plain, steered := 0, 0
	for seed := range max(seeds(20), 5) {
		plain += uses(gen.Scenario(seeded(seed), everything()), feature.InsertIgnore)
		steered += uses(gen.Drafted(seeded(seed), everything(), &fan{of: feature.InsertIgnore}), feature.InsertIgnore)
	}
	require.Greater(t, steered, 5*plain)
}

// A draft that changed the generator's own prediction would make it part from a fresh forecast.
func TestDraftsLeaveNoTrace(t *testing.T) {
	for seed := range seeds(40) {
		scorer := &fan{of: []feature.Feature{feature.Update, feature.Cancel, feature.Transaction, feature.Hold}[seed%4]}
		gen.Drafted(seeded(seed), everything(), scorer)
		written := new(script.Script)
		for _, step := range scorer.steps {
			written.Ops = append(written.Ops, step.Op)
		}
		record, facts := gen.Forecast(written, nil)
		for i, step := range record.Steps {
			step.Op = scorer.steps[i].Op // a forecast spells an EXECUTE's arguments anew
			require.Equal(t, step, scorer.steps[i], "step %d of\n%s", i+1, written)
		}
		require.Equal(t, facts, scorer.facts, written.String())
	}
}

func TestDraftedScenariosAreValid(t *testing.T) {
	for seed := range seeds(100) {
		rng := seeded(seed)
		info := someTarget(rng)
		all := feature.All().Minus(feature.Wide()).List()
		liked := all[rng.IntN(len(all))]
		requireRunnable(t, gen.Drafted(rng, info, &fan{of: liked}), info)
	}
}
