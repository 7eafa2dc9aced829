package park_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
)

func TestAFlipMovesNoJob(t *testing.T) {
	for count, committers := range map[int][]int{1: {0, 0, 0}, 2: {1, 0, 1}, 3: {1, 2, 0}} {
		t.Run(string(rune('0'+count)), func(t *testing.T) {
			f := start(t, count)
			j := f.submit(row{steps: 3}, park.Stops{})
			for i := range 3 {
				f.flip()
				f.rest(j)
				require.Len(t, f.log(), i)
				f.step(j)
			}
			require.Equal(t, committers, f.committers())
			require.False(t, f.scenario.End(t.Context()))
			require.Equal(t, []int{0}, f.owners())
		})
	}
}

func TestLateCommit(t *testing.T) {
	f := start(t, 2)
	late, early := f.submit(row{table: "a", steps: 1}, park.Stops{}), f.submit(row{table: "b", steps: 1}, park.Stops{})
	f.hold(late)
	f.flip()
	require.Equal(t, []int{0, 1}, f.owners())
	f.finish(early)
	f.release(late)
	require.Equal(t, []commit{{early.id, 1, 2}, {late.id, 0, 1}}, f.log())
	require.Equal(t, []int{1}, f.owners())
	f.finish(late)
	require.Len(t, f.log(), 2)
	require.True(t, f.scenario.End(t.Context()))
}

func TestTheNewOwnerMayOvertakeAHeldStep(t *testing.T) {
	f := start(t, 2)
	j := f.submit(row{steps: 2}, park.Stops{})
	f.hold(j)
	f.flip()
	f.step(j)
	f.release(j)
	require.Equal(t, []commit{{j.id, 1, 2}}, f.log())
	require.False(t, f.scenario.End(t.Context()))
}

func TestALoneOwnerLearnsOfAFlipAfterTheRelease(t *testing.T) {
	f := start(t, 1)
	j := f.submit(row{steps: 2}, park.Stops{})
	f.hold(j)
	f.flip()
	f.release(j)
	require.Len(t, f.log(), 1)
	f.finish(j)
}

func TestEndDoesNotCommitLate(t *testing.T) {
	f := start(t, 2)
	j := f.submit(row{steps: 1}, park.Stops{})
	f.hold(j)
	f.flip()
	require.False(t, f.scenario.End(t.Context()))
	f.eventually("the job ends", func() bool { return f.row(j.id) == nil })
	require.Greater(t, f.log()[0].version, int64(1))
}

func TestALaggingNodeCannotStartAsTheOwner(t *testing.T) {
	f := start(t, 2)
	j := f.submit(row{steps: 1}, park.Stops{})
	require.Empty(t, f.hooks.Lag(1))
	f.flip()
	require.Contains(t, f.try(j), "cannot start")
	f.hooks.Sync(1)
	f.step(j)
	require.Equal(t, []int{1}, f.committers())
}

func TestAFlipDoesNotWaitForAStalledBackfill(t *testing.T) {
	f := start(t, 1)
	j := f.submit(row{steps: 2, batches: 1}, park.Stops{Batches: true})
	f.step(j)
	f.step(j)
	f.with(func() { f.locked = true })
	f.flip()
	require.Contains(t, f.try(j), "has not stopped")
	f.with(func() { f.locked = false })
	f.eventually("there is an owner", func() bool { return len(f.owners()) == 1 })
	require.Len(t, f.log(), 1)
	f.finish(j)
}

func TestAFlipCanWaitForTiDBsOwnElection(t *testing.T) {
	f := start(t, 2, func(c *cluster, nodes []park.Node) {
		for i := range nodes {
			nodes[i].Elect = nil
			nodes[i].Resign = func() {
				c.nodes[i].resign()
				c.nodes[1-i].elect()
			}
		}
		c.nodes[1].elect()
	})
	j := f.submit(row{steps: 2}, park.Stops{})
	f.step(j)
	f.flip()
	f.step(j)
	require.Equal(t, []int{1, 0}, f.committers())
}

// Whatever the order of faults, only a move or a release commits, and at most once.
func TestRandomSchedules(t *testing.T) {
	f := start(t, 3)
	seeds := uint64(25)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(seed, 0))
		f.scenario = f.hooks.Begin(false)
		var jobs []job
		for _, table := range []string{"a", "a", "b"} {
			jobs = append(jobs, f.submit(row{table: table, steps: 3, batches: 2}, park.Stops{Batches: rng.IntN(2) == 0, FirstScan: true}))
		}
		for i := range 25 {
			j, node, before, allowed := jobs[rng.IntN(len(jobs))], rng.IntN(3), len(f.log()), 0
			var err error
			switch verb := rng.IntN(10); {
			case verb == 0:
				_, err = f.hooks.Flip(t.Context())
			case verb == 1:
				f.hooks.Lag(node)
			case verb == 2 || verb == 3:
				f.hooks.Sync(node)
			case verb == 4:
				allowed, err = 1, f.hooks.Release(t.Context(), j.Job)
			case f.row(j.id) == nil:
			case verb == 5:
				_, err = f.hooks.Hold(t.Context(), j.Job, f.waits(j))
			default:
				allowed = 1
				f.try(j)
			}
			require.NoError(t, err, "seed %d, operation %d", seed, i)
			for _, j := range jobs {
				if f.rest(j); f.row(j.id) == nil {
					f.hooks.Ended(j.Job)
				}
			}
			f.hooks.Disarm()
			require.LessOrEqual(t, len(f.log())-before, allowed, "seed %d, operation %d", seed, i)
		}
		f.scenario.End(t.Context())
		require.NoError(t, f.hooks.TakeError(), "seed %d", seed)
		f.eventually("the jobs end", func() bool { return read(f.cluster, func() int { return len(f.rows) }) == 0 })
		require.Equal(t, []int{0}, f.owners())
	}
}
