package tidb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/mock"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/remote"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

func TestAClustersVariablesAreSetForTheRunAndPutBack(t *testing.T) {
	for way, want := range map[driver.Backfills][2]string{
		driver.WithoutFastReorg: {"OFF", "OFF"}, driver.WithFastReorg: {"ON", "OFF"}, driver.WithDistributedTasks: {"ON", "ON"},
	} {
		node := mock.New().Start(t, nil, nil)
		before := node.Variables()
		link, err := remote.Dial(t.Context(), remote.Address{User: "root", Nodes: []remote.Endpoint{{SQL: node.SQL, Status: node.Status}}})
		require.NoError(t, err)
		t.Cleanup(link.Close)
		cluster, err := tidb.Connect(t.Context(), tidb.Config{
			Nodes: link.Nodes, Processes: struct{ tidb.Processes }{}, Disruptive: true, Notify: func(string) {},
			Traits: &tidb.Traits{GeneralWorkers: 10, ReorgWorkers: 1, Backfills: way},
		})
		require.NoError(t, err)
		during := node.Variables()
		require.Equal(t, want, [2]string{during["tidb_ddl_enable_fast_reorg"], during["tidb_enable_dist_task"]})
		require.Equal(t, "4", during["tidb_ddl_error_count_limit"])
		require.Equal(t, way, cluster.Info().Backfills)
		require.True(t, cluster.Info().Abilities.Covers(feature.NodeFaults()))

		require.NoError(t, cluster.Close())
		require.Equal(t, before, node.Variables())
	}
}
