package gen_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
)

func TestWritesFallInEachHoldThatTheTargetHas(t *testing.T) {
	info := driver.Info{
		Abilities: feature.Of(feature.AddIndex, feature.ModifyColumn, feature.Insert, feature.Update, feature.Delete), Nodes: 1,
		Courses: course.Table{
			course.AddIndex: {script.DeleteOnly, script.Backfill, script.Backfill, script.Merged, script.Public},
			course.Convert:  {script.Precheck, script.Public, script.OldDeleteOnly},
		},
	}
	written, unnamed := script.Phases(0), 0
	for seed := range uint64(300) {
		record, facts := gen.Forecast(gen.Scenario(rand.New(rand.NewPCG(seed, 0)), info), info.Courses)
		var phase script.Phase
		for i, step := range record.Steps {
			for _, u := range step.Updates {
				phase = u.Jobs[0].Phase
			}
			if len(facts[i].Changes) > 0 {
				written |= script.PhasesOf(phase)
				if phase == script.Backfill && len(record.Steps[i-1].Updates) == 0 && record.Steps[i-1].Op.Verb == script.Step {
					unnamed++
				}
			}
		}
	}
	require.Subset(t, written.List(), []script.Phase{script.Precheck, script.Merged, script.OldDeleteOnly})
	require.Positive(t, unnamed, "a step that repeats its phase is a place to write too")
}
