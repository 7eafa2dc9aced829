package health

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// user collects the notices.
type user struct {
	mu    sync.Mutex
	lines []string
}

func (u *user) notify(line string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.lines = append(u.lines, line)
}

// after lets the test's own clock run, and returns the notices that are new.
func (u *user) after(d time.Duration) []string {
	time.Sleep(d)
	synctest.Wait()
	u.mu.Lock()
	defer u.mu.Unlock()
	lines := u.lines
	u.lines = nil
	return lines
}

// hung is a server that answers once resumed is closed.
func hung(resumed chan struct{}) Server {
	return Server{Name: "X", Probe: func(ctx context.Context) error {
		select {
		case <-resumed:
		case <-ctx.Done():
		}
		return ctx.Err()
	}}
}

func TestAHungServerIsNamedWithinFiveSecondsAndMayResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, resumed := new(user), make(chan struct{})
		m := Watch(u.notify, hung(resumed))
		defer m.Stop()
		require.Equal(t, []string{"waiting for X, which has not answered for 3s"}, u.after(5*time.Second))
		require.Empty(t, u.after(15*time.Second))
		close(resumed)
		require.Equal(t, []string{"X answers again after 19s"}, u.after(time.Hour))
		require.NoError(t, m.Check(t.Context()))
	})
}

func TestWaitsEndWhenAHungServerIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := Watch(new(user).notify, hung(nil))
		defer m.Stop()
		ctx, cancel := m.Bound(t.Context())
		defer cancel()
		<-ctx.Done()
		require.EqualError(t, m.Explain(ctx.Err()), "X has not answered for 30s")
		require.NoError(t, m.Explain(nil))
	})
}

func TestACleanupSaysWhatItWaitsForAndGivesUpSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := new(user)
		m := Watch(u.notify, hung(nil))
		defer m.Stop()
		require.Len(t, u.after(6*time.Second), 1)
		ctx, cancel := m.Cleanup(time.Hour)
		defer cancel()
		require.Contains(t, u.after(time.Second)[0], "drop a database on X")
		<-ctx.Done()
		require.EqualError(t, m.Lost(), "X has not answered for 10s")
	})
}

// refusing is a target whose server is down until a given time.
type refusing struct {
	driver.Driver
	until time.Time
	tries atomic.Int64
}

func (r *refusing) Open(context.Context, *script.Script, bool) (driver.Session, error) {
	if r.tries.Add(1); time.Now().Before(r.until) {
		return nil, fmt.Errorf("%w: refused", driver.ErrUnreachable)
	}
	return nil, nil
}

func TestLanesWaitOutAnOutageByOneClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, server := new(user), &refusing{until: time.Now().Add(40 * time.Second)}
		outage := &Outage{Limit: time.Minute, Notify: u.notify}
		open := func() error {
			_, err := outage.Retrying(server, nil).Open(t.Context(), nil, false)
			return err
		}
		errs := make(chan error)
		for range 2 {
			go func() { errs <- open() }()
		}
		require.NoError(t, errors.Join(<-errs, <-errs, outage.Ongoing()))
		require.Equal(t, []string{"waiting up to 1m0s: the server is out of reach: refused", "the server is back after 40s; going on"}, u.after(0))

		server.until = time.Now().Add(time.Hour)
		require.ErrorContains(t, open(), "refused (for 1m0s now)")
		tries := server.tries.Load()
		require.ErrorIs(t, open(), driver.ErrUnreachable)
		require.Equal(t, tries+1, server.tries.Load(), "past the limit, nobody waits")
	})
}
