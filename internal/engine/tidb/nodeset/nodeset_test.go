//go:build linux

package nodeset

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

func started(t *testing.T, f *fakePD, nodes int, leases Leases) *Set {
	t.Setenv("TMPDIR", t.TempDir())
	s, err := Start(t.Context(), os.Args[0], Options{PD: f.address, Nodes: nodes, Leases: leases}, func(string) {})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, time.Minute, 5*time.Millisecond)
}

func requireOwner(t *testing.T, s *Set, want int) {
	t.Helper()
	owner, err := s.awaitOwner(t.Context())
	require.NoError(t, err)
	require.Equal(t, want, owner)
}

func listed(f *fakePD, id string) bool { return slices.Contains(f.keys(), "/tidb/server/info/"+id) }

func TestACrashedOwnerComesBackOnItsPorts(t *testing.T) {
	f := startPD(t)
	s := started(t, f, 3, Short)
	require.NoError(t, s.Elect(t.Context(), 2))
	requireOwner(t, s, 2)
	victim := s.nodes[2]
	before := victim.entry

	note, err := s.Apply(t.Context(), script.Crash, 2)
	require.NoError(t, err)
	assert.Empty(t, note)
	assert.Zero(t, stateOf(before.ID))
	assert.Equal(t, script.Crashed, s.State(2))
	assert.False(t, victim.Died(), "a crash that was asked for is no finding")
	assert.Nil(t, victim.Death(t.Context(), 0))
	f.locked(func() { assert.Equal(t, leasesOf(before)[0], f.revoked[0], "the owner's lease is the first to expire") })
	f.locked(func() { assert.ElementsMatch(t, leasesOf(before), f.revoked, "no other node's lease is ended") })

	_, err = s.Apply(t.Context(), script.Restart, 2)
	require.NoError(t, err)
	assert.NotEqual(t, before.ID, victim.entry.ID)
	assert.Equal(t, before.Address(), victim.entry.Address())

	victim.Kill()
	assert.True(t, victim.Died())
	assert.True(t, victim.Death(t.Context(), 0).Died)
}

func TestAFrozenNodeSleepsUntilItsLeasesAreDue(t *testing.T) {
	f := startPD(t)
	s := started(t, f, 2, Short)
	victim := s.nodes[1]
	f.locked(func() { f.left = 89 })
	frozenAt := time.Now()
	_, err := s.Apply(t.Context(), script.Freeze, 1)
	require.NoError(t, err)
	eventually(t, func() bool { return stateOf(victim.entry.ID) == 'T' })
	assert.False(t, listed(f, victim.entry.ID))
	assert.GreaterOrEqual(t, victim.wakes.Sub(frozenAt), 29*time.Second)

	victim.wakes = time.Now()
	_, err = s.Apply(t.Context(), script.Thaw, 1)
	require.NoError(t, err)
	assert.True(t, listed(f, victim.entry.ID))
	assert.Equal(t, script.Up, s.State(1))
}

func TestNaturalLeasesAreWaitedFor(t *testing.T) {
	for _, leases := range []Leases{Natural, Mixed} {
		f := startPD(t)
		s := started(t, f, 2, leases)
		s.began = s.began.Add(-time.Hour)
		entry, notes := s.nodes[1].entry, make(chan string)
		go func() {
			note, err := s.Apply(t.Context(), script.Freeze, 1)
			assert.NoError(t, err)
			notes <- note
		}()
		eventually(t, func() bool { return stateOf(entry.ID) == 'T' })
		f.locked(func() { f.expire(leasesOf(entry)[:3]...) })
		assert.Equal(t, ExpiredNote, <-notes)
		f.locked(func() { assert.Empty(t, f.revoked) })
	}
}

func TestAFaultThatIsCutShortLeavesNoNodeToWaitFor(t *testing.T) {
	f := startPD(t)
	s := started(t, f, 2, Natural)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Apply(ctx, script.Freeze, 1)
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, script.Crashed, s.State(1))
	assert.Zero(t, stateOf(s.nodes[1].entry.ID))
	assert.False(t, listed(f, s.nodes[1].entry.ID))
}

func TestCloseLeavesOnlyWhatWasThere(t *testing.T) {
	f := startPD(t)
	f.put("/tidb/ddl/global_schema_version", "7", 0)
	f.put("/topology/tidb/10.0.0.1:4000/info", "{}", 0)
	before := f.keys()
	s := started(t, f, 3, Short)
	_, err := s.Apply(t.Context(), script.Freeze, 1)
	require.NoError(t, err)
	require.NoError(t, s.Close())
	assert.Equal(t, before, f.keys())
	for _, n := range s.nodes {
		assert.Zero(t, stateOf(n.entry.ID))
		assert.NoDirExists(t, n.Path)
	}
}

func TestAClusterWithAnotherNodeIsRefused(t *testing.T) {
	const theirs = `{"ddl_id": "theirs", "ip": "10.0.0.1", "listening_port": 4000}`
	f := startPD(t)
	s := started(t, f, 2, Short)
	f.locked(func() { f.put("/tidb/server/info/theirs", theirs, 1) })
	require.ErrorContains(t, s.Elect(t.Context(), 0), "another TiDB node, at 10.0.0.1:4000")
	require.NoError(t, s.Close())

	_, err := Start(t.Context(), os.Args[0], Options{PD: f.address, Nodes: 2}, nil)
	require.ErrorContains(t, err, "another TiDB node, at 10.0.0.1:4000")
	assert.Equal(t, []string{"/tidb/server/info/theirs"}, f.keys())
}

func TestTheNodesOfAnotherDdlfuzzAreWaitedForUnlessTheyLive(t *testing.T) {
	const earlier = `{"ddl_id": "earlier", "ip": "127.0.0.1", "listening_port": 1, "labels": {"ddlfuzz": "x"}}`
	await := func(meanwhile func(*fakePD)) error {
		f := startPD(t)
		f.put("/tidb/server/info/earlier", earlier, 1)
		s, err := Start(t.Context(), os.Args[0], Options{PD: f.address, Nodes: 2}, func(string) { f.locked(func() { meanwhile(f) }) })
		if err != nil {
			return err
		}
		return s.Close()
	}
	require.NoError(t, await(func(f *fakePD) { f.expire(1) }))
	require.ErrorContains(t, await(func(f *fakePD) { f.left = 90 }), "another TiDB node")
}

func TestNodesEndWithAKilledDdlfuzzEvenIfFrozen(t *testing.T) {
	owner := exec.Command(os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), ownerVariable+"="+startPD(t).address, "TMPDIR="+t.TempDir()), os.Stderr
	out, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	ids := strings.Fields(line)
	eventually(t, func() bool { return running(ids[0]) && stateOf(ids[1]) == 'T' })

	require.NoError(t, owner.Process.Kill())
	require.Error(t, owner.Wait())
	eventually(t, func() bool { return stateOf(ids[0]) == 0 && stateOf(ids[1]) == 0 })
}
