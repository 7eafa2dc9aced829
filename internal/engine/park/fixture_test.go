package park_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a stand-in under the hooks. Failpoints belong to the process, so no test is parallel.
type fixture struct {
	*cluster
	t        *testing.T
	hooks    *park.Hooks
	scenario *park.Scenario
}

type job struct {
	*park.Job
	id int64
}

func start(t *testing.T, count int, options ...func(*cluster, []park.Node)) *fixture {
	t.Helper()
	c := &cluster{rows: map[int64]row{}, workers: 4}
	var nodes []park.Node
	for i := range count {
		n := &node{cluster: c, index: i, notified: make(chan struct{}, 1)}
		c.nodes = append(c.nodes, n)
		nodes = append(nodes, park.Node{
			ID: n.id(), Resign: n.resign, Elect: n.elect, Notify: n.notify, Await: n.await,
			Version: func() int64 { return read(c, func() int64 { return n.loaded }) },
			IsOwner: func(context.Context) (bool, error) { return n.isOwner(), nil },
		})
	}
	for _, apply := range options {
		apply(c, nodes)
	}
	hooks, err := park.Install(nodes)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	for _, n := range c.nodes {
		loops.Go(func() { n.loadInLoop(ctx) })
	}
	t.Cleanup(func() {
		require.NoError(t, hooks.Close())
		for _, n := range c.nodes {
			n.resign()
		}
		stop()
		loops.Wait()
		require.NoError(t, hooks.TakeError())
	})
	require.NoError(t, hooks.SelectOwner(t.Context()))
	return &fixture{c, t, hooks, hooks.Begin(false)}
}

func (f *fixture) enqueue(r row) int64 {
	return read(f.cluster, func() int64 {
		f.lastID++
		r.ID = f.lastID
		f.rows[r.ID] = r
		return r.ID
	})
}

func (f *fixture) submit(r row, stops park.Stops) job {
	r.Query = fmt.Sprintf("/* job %d */", read(f.cluster, func() int64 { return f.lastID }))
	return job{f.scenario.Track(r.Query, stops), f.enqueue(r)}
}

func (f *fixture) eventually(what string, condition func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(tick) {
		require.True(f.t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

func (f *fixture) waits(j job) int64 {
	if r := f.row(j.id); r != nil {
		return r.waits
	}
	return 0
}

func (f *fixture) still(j job) bool {
	seen := time.Now()
	return f.hooks.Still(j.Job, f.waits(j), seen)
}

// rest waits as a session does: until the job is still, or has ended.
func (f *fixture) rest(j job) {
	f.t.Helper()
	f.eventually("the job is still", func() bool { return f.row(j.id) == nil || f.still(j) })
}

func (f *fixture) try(j job) park.Refusal {
	f.t.Helper()
	why, err := f.hooks.Move(f.t.Context(), j.Job, f.waits(j))
	require.NoError(f.t, err)
	return why
}

func (f *fixture) step(j job) {
	f.t.Helper()
	require.Empty(f.t, f.try(j))
	f.rest(j)
}

func (f *fixture) finish(j job) {
	f.t.Helper()
	for f.row(j.id) != nil {
		f.step(j)
	}
}

func (f *fixture) hold(j job) {
	f.t.Helper()
	why, err := f.hooks.Hold(f.t.Context(), j.Job, f.waits(j))
	require.NoError(f.t, err)
	require.Empty(f.t, why)
	f.rest(j)
}

func (f *fixture) release(j job) {
	f.t.Helper()
	require.NoError(f.t, f.hooks.Release(f.t.Context(), j.Job))
	f.rest(j)
}

func (f *fixture) flip() {
	f.t.Helper()
	why, err := f.hooks.Flip(f.t.Context())
	require.NoError(f.t, err)
	require.Empty(f.t, why)
}

func (f *fixture) log() []commit {
	return read(f.cluster, func() []commit { return slices.Clone(f.commits) })
}

// committers returns the node that made each commit.
func (f *fixture) committers() (nodes []int) {
	for _, c := range f.log() {
		nodes = append(nodes, c.node)
	}
	return nodes
}

func (f *fixture) owners() (nodes []int) {
	for _, n := range f.nodes {
		if n.isOwner() {
			nodes = append(nodes, n.index)
		}
	}
	return nodes
}

func (f *fixture) loaded(node int) int64 {
	return read(f.cluster, func() int64 { return f.nodes[node].loaded })
}
