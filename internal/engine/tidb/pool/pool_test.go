package pool

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
)

// idle returns a pool of clusters that are never opened or closed.
func idle(config Config) *Pool {
	p := &Pool{config: config, slots: []*slot{{Member: Member{Cluster: new(tidb.Cluster)}}}}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

type ticket struct {
	slot *slot
	err  error
}

// ask requests room, and returns once the request is served or waits.
func ask(ctx context.Context, p *Pool, alone bool) *ticket {
	t := new(ticket)
	go func() { t.slot, t.err = p.acquire(ctx, alone) }()
	synctest.Wait()
	return t
}

func leave(p *Pool, t *ticket) {
	p.release(t.slot)
	synctest.Wait()
}

func TestAloneIsExclusiveAndIsNotStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := idle(Config{Servers: 1, Lanes: 4})
		first := ask(t.Context(), p, false)
		alone := ask(t.Context(), p, true)
		later := ask(t.Context(), p, false)
		require.Nil(t, alone.slot)
		require.Nil(t, later.slot, "it would keep the server busy for ever")
		leave(p, first)
		require.NotNil(t, alone.slot)
		require.Nil(t, later.slot)
		leave(p, alone)
		require.NotNil(t, later.slot)
	})
}

func TestAWithdrawnRequestFreesThoseBehindIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := idle(Config{Servers: 1, Lanes: 2})
		ask(t.Context(), p, false)
		ctx, cancel := context.WithCancel(t.Context())
		alone := ask(ctx, p, true)
		second, third := ask(t.Context(), p, false), ask(t.Context(), p, false)
		cancel()
		synctest.Wait()
		require.ErrorIs(t, alone.err, context.Canceled)
		require.NotNil(t, second.slot)
		require.Nil(t, third.slot, "there are two lanes")
	})
}

func TestServersStartOnlyWhenScenariosOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := 0
		p := idle(Config{Servers: 2, Lanes: 8, Lifetime: 100, Start: func(context.Context) (Member, error) {
			started++
			return Member{Cluster: new(tidb.Cluster)}, nil
		}})
		leave(p, ask(t.Context(), p, true))
		one := ask(t.Context(), p, true)
		require.Zero(t, started)
		two := ask(t.Context(), p, true)
		require.NotNil(t, two.slot)
		require.NotSame(t, one.slot, two.slot)
		require.Nil(t, ask(t.Context(), p, true).slot)
		require.Equal(t, 1, started)
	})
}

func TestAWornServerThatCannotBeReplacedFailsTheRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := errors.New("no such program")
		p := idle(Config{Servers: 1, Lanes: 2, Lifetime: 1, Start: func(context.Context) (Member, error) { return Member{}, failure }})
		require.NotNil(t, ask(t.Context(), p, false).slot)
		require.ErrorIs(t, ask(t.Context(), p, false).err, failure)
	})
}
