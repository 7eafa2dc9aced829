package guide

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

func TestScenariosKeepToTheClustersWaysToBackfill(t *testing.T) {
	count := func(ways driver.Backfills, text string) (n int) {
		info := driver.Info{Abilities: feature.All().Without(feature.Hold, feature.Lag), Nodes: 2, Backfills: ways}
		g := New(Config{Info: info, Seed: 1, Unguided: true})
		for range 400 {
			n += strings.Count(g.Next().String(), text)
		}
		return n
	}
	require.Positive(t, count(driver.WithFastReorg, "fast_reorg"))
	require.Zero(t, count(driver.WithoutFastReorg, "fast_reorg"))
	require.Zero(t, count(driver.WithFastReorg, "dist_task"))
	require.Positive(t, count(driver.WithDistributedTasks, "dist_task = OFF"))
}
