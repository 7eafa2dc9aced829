package oracle_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// A broken server may answer anything, and the oracle must still give a verdict.
func TestAGarbledHistoryIsJudged(t *testing.T) {
	db, err := sim.New()
	require.NoError(t, err)
	objections := 0
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 0))
		h := replay.Run(t.Context(), db, opaque.Wrap[scenario.Scenario](gen.Scenario(rng, opaque.Unwrap(db).Info()))).History
		steps := opaque.Unwrap(h).Steps
		for range 12 {
			garble(rng, &steps[rng.IntN(len(steps))])
			require.NotPanics(t, func() { objections += len(oracle.Judge(h)) }, "seed %d", seed)
		}
	}
	require.Positive(t, objections)
}

func garble(rng *rand.Rand, step *trace.Step) {
	flip := func(e *trace.Error) *trace.Error {
		if e != nil {
			return nil
		}
		return &trace.Error{Code: [...]trace.Code{trace.DuplicateKey, trace.Deadlock, trace.Internal}[rng.IntN(3)]}
	}
	if step.Op.SQL != nil && rng.IntN(3) == 0 {
		step.Op.SQL = &ast.Raw{Text: [...]string{"SELECT 1", "DELETE x", "ALTER x", "SET x", "ROLLBACK TO x", ""}[rng.IntN(6)]}
		return
	}
	if step.Result != nil {
		step.Result = &trace.Result{Err: flip(step.Result.Err), Rows: []trace.Row{{}}}
	}
	for i := range step.Updates {
		u := &step.Updates[i]
		switch choice := rng.IntN(4); {
		case choice == 0:
			u.Arrivals = nil
		case choice == 1 && u.Catalog != nil:
			u.Catalog = &trace.Catalog{}
		case len(u.Jobs) > 0:
			u.Jobs[0].Phase, u.Jobs[0].Err = script.Done, flip(u.Jobs[0].Err)
		}
	}
	for _, view := range step.Views {
		for i := range view.Tables {
			scan := &view.Tables[i].Scan
			scan.Rows = append(slices.Clone(scan.Rows), slices.Repeat(trace.Row{{Text: "x"}}, rng.IntN(6)))
		}
	}
}
