package campaign

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

func TestARoughFindingThatMayBeKnownIsFinishedWithNoRunsToSpare(t *testing.T) {
	list, err := known.Parse("list", []byte("signature: wrong-rows: table lacks rows\n"))
	require.NoError(t, err)
	rough := func(signature string) *rundir.Finding {
		return &rundir.Finding{Finding: oracle.Finding{Kind: oracle.WrongRows, Signature: signature}, Status: rundir.Minimized, Rough: true, Scenario: &script.Script{}}
	}
	other, listed := rough("wrong-rows: table has other values"), rough("wrong-rows: table lacks rows")
	c := &campaign{
		Config: Config{Lanes: 4}, known: known.OnBuild{List: list}, fuzzing: t.Context(), minimizing: t.Context(),
		folder: &rundir.Folder{Run: &rundir.Run{Findings: []*rundir.Finding{other, listed}}},
	}
	c.queue.taken = map[*rundir.Finding]bool{}
	picked := func(runs int64) *script.Script {
		c.queue.runs.Store(runs)
		_, s := c.pick()
		return s
	}
	require.Nil(t, picked(dueLead+1))
	require.Same(t, listed.Scenario, picked(dueLead))
	require.Nil(t, picked(dueLead))
	require.Same(t, other.Scenario, picked(0))
}
