package park_test

import (
	"testing"

	"github.com/pingcap/failpoint"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
)

func TestAMoveMakesOneChange(t *testing.T) {
	for name, renamed := range map[string]map[park.Point]string{
		"newest names": nil,
		"older names":  {park.Step: "onJobRunBefore", park.Committed: "beforeWaitSchemaChanged", park.Synced: "onJobUpdated"},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, 1, func(c *cluster, _ []park.Node) { c.renamed = renamed })
			other := f.submit(row{table: "u", steps: 1}, park.Stops{})
			j := f.submit(row{table: "t", steps: 3}, park.Stops{})
			for i := range 3 {
				f.step(j)
				require.Len(t, f.log(), i+1)
				require.Equal(t, park.Progress{Version: int64(i + 1)}, f.hooks.Progress(j.Job))
			}
			require.NotNil(t, f.row(j.id), "the last change does not end the job")
			f.step(j)
			require.Nil(t, f.row(j.id))
			require.Zero(t, f.row(other.id).made, "a job that was never moved stays queued")
			require.Empty(t, f.hooks.Missing(park.Stepping()...))
		})
	}
}

func TestMissingNamesThePointsThatDidNotFire(t *testing.T) {
	f := start(t, 1, func(c *cluster, _ []park.Node) { c.renamed = map[park.Point]string{park.Commit: ""} })
	f.finish(f.submit(row{steps: 2, batches: 1}, park.Stops{}))
	require.Equal(t, []park.Point{park.Commit, park.Batch}, f.hooks.Missing(park.Commit, park.Scan, park.Batch))
}

func TestStopsInsideABackfill(t *testing.T) {
	f := start(t, 1)
	j := f.submit(row{steps: 3, batches: 2}, park.Stops{Batches: true})
	f.step(j)
	// After the first scan, between the batches, and after the second scan.
	for i, written := range []int{0, 1, 1} {
		f.step(j)
		require.Equal(t, written, read(f.cluster, func() int { return f.written }))
		require.Equal(t, park.Progress{Version: 1, Stops: i + 1, Scanned: true}, f.hooks.Progress(j.Job))
	}
	f.step(j)
	require.Equal(t, park.Progress{Version: 2, Stops: 3}, f.hooks.Progress(j.Job))
}

func TestOnlyTheFirstScanStops(t *testing.T) {
	f := start(t, 1)
	j := f.submit(row{steps: 3, batches: 2}, park.Stops{FirstScan: true})
	f.step(j)
	f.step(j)
	require.Zero(t, read(f.cluster, func() int { return f.written }))
	require.Equal(t, park.Progress{Version: 1, Stops: 1, Scanned: true}, f.hooks.Progress(j.Job))
	f.step(j)
	require.Equal(t, park.Progress{Version: 2, Stops: 1}, f.hooks.Progress(j.Job))
}

func TestAJobWithNoWorkerIsRefused(t *testing.T) {
	f := start(t, 1, func(c *cluster, _ []park.Node) { c.workers = 1 })
	first, second := f.submit(row{table: "t", steps: 1}, park.Stops{}), f.submit(row{table: "u", steps: 1}, park.Stops{})
	f.step(first)
	require.Contains(t, f.try(second), "no DDL worker")
	f.finish(first)
	require.Zero(t, f.row(second.id).made, "a refused move is not owed")
	f.finish(second)
}

func TestAPausedJobGivesUpItsWorker(t *testing.T) {
	f := start(t, 1, func(c *cluster, _ []park.Node) { c.workers = 1 })
	first, second := f.submit(row{table: "t", steps: 2}, park.Stops{}), f.submit(row{table: "u", steps: 1}, park.Stops{})
	f.step(first)
	f.change(first.id, func(r *row) { r.pausing = true; r.revision++ })
	f.step(first)
	require.True(t, f.row(first.id).paused)
	f.finish(second)
}

func TestForeignJobsRun(t *testing.T) {
	f := start(t, 1)
	f.scenario = f.hooks.Begin(true)
	j := f.submit(row{table: "t", steps: 1}, park.Stops{})
	foreign := f.enqueue(row{table: "u", steps: 2})
	f.eventually("the foreign job ends", func() bool { return f.row(foreign) == nil })
	require.Zero(t, f.row(j.id).made)
}

func TestTheEndOfOneScenarioLeavesAnothersJobStill(t *testing.T) {
	f := start(t, 1)
	first := f.hooks.Begin(true)
	f.scenario = first
	ending := f.submit(row{table: "t", steps: 3}, park.Stops{})
	f.scenario = f.hooks.Begin(true)
	staying := f.submit(row{table: "u", steps: 3}, park.Stops{})
	f.step(staying)
	first.End(t.Context())
	f.eventually("the first scenario's job ends", func() bool { return f.row(ending.id) == nil })
	require.EqualValues(t, 1, f.row(staying.id).made)
	f.finish(staying)
}

func TestAFailpointOfTiDBsOwnIsNotTakenForAHook(t *testing.T) {
	f := start(t, 1)
	failpoint.Call("github.com/pingcap/tidb/pkg/ddl/afterWaitVersionSynced", &struct{ ServerCount int }{1})
	require.NoError(t, f.hooks.TakeError())
	require.Equal(t, []park.Point{park.VersionWait}, f.hooks.Missing(park.VersionWait))
}

func TestHoldStopsBeforeTheCommit(t *testing.T) {
	f := start(t, 1)
	j, other := f.submit(row{table: "t", steps: 2}, park.Stops{}), f.submit(row{table: "u", steps: 1}, park.Stops{})
	f.hold(j)
	require.EqualValues(t, 1, read(f.cluster, func() int64 { return f.taken }))
	require.Empty(t, f.log())
	require.Contains(t, f.try(other), "holding a commit")
	f.release(j)
	require.Equal(t, []commit{{j.id, 0, 1}}, f.log())
}

func TestEveryNodeMustAcknowledge(t *testing.T) {
	f := start(t, 2)
	j := f.submit(row{steps: 2}, park.Stops{})
	f.with(func() { f.nodes[1].pinned = true })
	require.Empty(t, f.try(j))
	f.eventually("both have loaded", func() bool { return f.loaded(0) == 1 && f.loaded(1) == 1 })
	require.Empty(t, f.try(j))
	require.False(t, f.still(j))
	require.Len(t, f.log(), 1, "the owner's own node has acknowledged, and that is not enough")
	f.with(func() { f.nodes[1].pinned = false })
	f.rest(j)
}

func TestLag(t *testing.T) {
	for lagging := range 2 {
		t.Run([]string{"the owner", "another node"}[lagging], func(t *testing.T) {
			f := start(t, 2)
			j := f.submit(row{steps: 3}, park.Stops{})
			f.step(j)
			require.Empty(t, f.hooks.Lag(lagging))
			require.True(t, f.hooks.Lagging(lagging))
			require.Contains(t, f.hooks.Lag(1-lagging), "must keep up")
			f.step(j)
			f.eventually("the other node has loaded", func() bool { return f.loaded(1-lagging) == 2 })
			require.Contains(t, f.try(j), "lags")
			require.EqualValues(t, 1, f.loaded(lagging))
			f.hooks.Sync(lagging)
			f.rest(j)
			require.EqualValues(t, 2, f.loaded(lagging))
			require.Len(t, f.log(), 2)
		})
	}
}

func TestOneRigAtATime(t *testing.T) {
	f := start(t, 1)
	_, err := park.Install(nil)
	require.ErrorContains(t, err, "close the other in-process target")
	f.finish(f.submit(row{steps: 1}, park.Stops{}))
	require.NoError(t, f.hooks.Close())
	_, err = failpoint.Status(park.Step.Path())
	require.Error(t, err, "Close removes the hooks")
}

func TestAWrongHookLineIsReported(t *testing.T) {
	f := start(t, 1)
	f.call(park.Scan, "not an id")
	require.EqualError(t, f.hooks.TakeError(), "the hook afterBackfillScan was called without its argument of type int64")
	f.call(park.Commit, int64(1))
	require.EqualError(t, f.hooks.TakeError(), "the hook beforeCommitJobStep was called without the job")
}
