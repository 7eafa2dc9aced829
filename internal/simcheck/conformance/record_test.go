package conformance

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

var (
	scenarios = flag.Int("scenarios", 20, "how many scenarios to run on the real server")
	seed      = flag.Uint64("seed", 1, "the generator's seed")
	save      = flag.String("save", "", "a file to keep the real histories in")
)

// record runs generated scenarios on a real TiDB, as many at once as it has lanes.
// It leaves out those that were inconclusive there.
func record(t *testing.T, spec string) []*history.History {
	db, err := tidb.Open(t.Context(), spec, tidb.Disruptive(), tidb.Servers(1))
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	simulator, err := sim.New()
	require.NoError(t, err)

	info := opaque.Unwrap(db).Info()
	// A kill cancels the job in the simulator, as in builds from 2026, and never on the reference.
	info.Abilities = info.Abilities.Intersect(opaque.Unwrap(simulator).Info().Abilities).Without(feature.Kill)
	histories := make([]*history.History, *scenarios)
	var lanes sync.WaitGroup
	free := make(chan struct{}, info.Lanes)
	for n := range histories {
		free <- struct{}{}
		lanes.Go(func() {
			defer func() { <-free }()
			s := gen.Scenario(rand.New(rand.NewPCG(*seed, uint64(n))), info).Fit(info.Abilities, info.Nodes)
			if ran, err := runner.Run(t.Context(), opaque.Unwrap(db), s, false); err != nil {
				t.Logf("scenario %d is inconclusive on the server: %v", n, err)
			} else {
				histories[n] = opaque.Wrap[history.History](ran)
			}
		})
	}
	lanes.Wait()
	histories = slices.DeleteFunc(histories, func(h *history.History) bool { return h == nil })
	if *save != "" {
		file, err := os.Create(*save)
		require.NoError(t, err)
		require.NoError(t, Write(file, histories))
		require.NoError(t, file.Close())
	}
	return histories
}

func TestAgainstTiDB(t *testing.T) {
	spec := os.Getenv("DDLFUZZ_TEST_TIDB")
	if spec == "" {
		t.Skip("set DDLFUZZ_TEST_TIDB to a TiDB target, such as tidb-bin:PATH")
	}
	histories := record(t, spec)
	t.Logf("%d scenarios, %d inconclusive on the server", *scenarios, *scenarios-len(histories))
	require.GreaterOrEqual(t, len(histories), *scenarios*95/100, "too many were inconclusive")
	require.Zero(t, tally(t, histories)[Differs])
}
