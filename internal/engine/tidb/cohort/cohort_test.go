package cohort_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/cohort"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Time here is synctest's, so a sleep is only an order of events.

func crash() []script.Op  { return []script.Op{{Verb: script.Crash}, {Verb: script.Restart}} }
func freeze() []script.Op { return []script.Op{{Verb: script.Freeze}, {Verb: script.Thaw}} }

// cluster takes ten seconds for a fault, and records what happens.
type cluster struct {
	mu      sync.Mutex
	events  []string
	failure error
}

func (c *cluster) note(event string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, event)
}

func (*cluster) Prepare(context.Context, []script.Op) error {
	time.Sleep(time.Second)
	return nil
}

func (c *cluster) Perform(ctx context.Context, faults []script.Op, i int) (string, error) {
	select {
	case <-ctx.Done():
		c.note("cut short")
		return "", ctx.Err()
	case <-time.After(10 * time.Second):
	}
	c.note(faults[i].Verb.String())
	return "", c.failure
}

// run is a scenario that works for a while before each fault, and after the last.
func (c *cluster) run(ctx context.Context, s *cohort.Scheduler, name string, faults []script.Op, work time.Duration) error {
	m, err := s.Join(ctx, faults, cohort.Load{General: 1, Reorg: 1})
	if err != nil {
		return err
	}
	defer m.Leave()
	for range faults {
		time.Sleep(work)
		if _, err := m.Next(ctx); err != nil {
			return err
		}
	}
	time.Sleep(work)
	c.note(name)
	return nil
}

func inBubble(t *testing.T, reorgWorkers int, test func(*testing.T, *cluster, *cohort.Scheduler)) (events []string) {
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{}
		s := cohort.New(c, cohort.Load{General: 8, Reorg: reorgWorkers})
		test(t, c, s)
		s.Wait()
		events = c.events
	})
	return events
}

// inTurn starts scenarios a moment apart, each slower than the last, and waits for them.
func inTurn(t *testing.T, c *cluster, s *cohort.Scheduler, scenarios ...[]script.Op) {
	var all sync.WaitGroup
	for i, faults := range scenarios {
		all.Go(func() {
			assert.NoError(t, c.run(t.Context(), s, fmt.Sprint(i), faults, time.Duration(i+1)*time.Second))
		})
		time.Sleep(time.Millisecond)
	}
	all.Wait()
}

func TestScenariosShareOnlyTheSameFaults(t *testing.T) {
	events := inBubble(t, 4, func(t *testing.T, c *cluster, s *cohort.Scheduler) { inTurn(t, c, s, crash(), freeze(), crash(), nil) })
	require.Equal(t, []string{"crash", "restart", "0", "2", "3", "freeze", "thaw", "1"}, events)
}

func TestACohortFitsTheWorkers(t *testing.T) {
	events := inBubble(t, 2, func(t *testing.T, c *cluster, s *cohort.Scheduler) { inTurn(t, c, s, crash(), crash(), crash()) })
	require.Equal(t, []string{"crash", "restart", "0", "1", "crash", "restart", "2"}, events)
}

func TestRunsWithNoFaultGetAsLongAsTheFaultsTookAndNoLonger(t *testing.T) {
	events := inBubble(t, 4, func(t *testing.T, c *cluster, s *cohort.Scheduler) {
		var chain sync.WaitGroup
		chain.Go(func() {
			time.Sleep(time.Second)
			for range 4 {
				assert.NoError(t, c.run(t.Context(), s, "plain", nil, 9*time.Second))
			}
		})
		inTurn(t, c, s, crash(), freeze())
		chain.Wait()
	})
	require.Equal(t, []string{"crash", "restart", "0", "plain", "plain", "plain", "freeze", "thaw", "1", "plain"}, events)
}

func TestNobodyWaitsForAScenarioThatHasLeft(t *testing.T) {
	events := inBubble(t, 4, func(t *testing.T, c *cluster, s *cohort.Scheduler) {
		early, err := s.Join(t.Context(), crash(), cohort.Load{})
		require.NoError(t, err)
		time.AfterFunc(time.Minute, early.Leave)
		inTurn(t, c, s, crash())
	})
	require.Equal(t, []string{"crash", "restart", "0"}, events)
}

func TestAFaultThatNobodyWaitsForIsCutShort(t *testing.T) {
	events := inBubble(t, 4, func(t *testing.T, c *cluster, s *cohort.Scheduler) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		require.ErrorIs(t, c.run(ctx, s, "impatient", freeze(), time.Second), context.DeadlineExceeded)
		inTurn(t, c, s, crash())
	})
	require.Equal(t, []string{"cut short", "crash", "restart", "0"}, events)
}

func TestAFailedFaultEndsOnlyItsCohort(t *testing.T) {
	inBubble(t, 4, func(t *testing.T, c *cluster, s *cohort.Scheduler) {
		c.failure = errors.New("PD is gone")
		require.ErrorIs(t, c.run(t.Context(), s, "first", crash(), time.Second), c.failure)
		c.failure = nil
		require.NoError(t, c.run(t.Context(), s, "second", crash(), time.Second))
	})
}

func TestAScenarioThatMustBeAloneSharesNothing(t *testing.T) {
	for want, faults := range map[string][]script.Op{"0 alone 1": nil, "crash restart 0 1 crash restart alone": crash()} {
		events := inBubble(t, 4, func(t *testing.T, c *cluster, s *cohort.Scheduler) {
			var loner sync.WaitGroup
			loner.Go(func() {
				time.Sleep(time.Microsecond)
				m, err := s.Join(t.Context(), faults, cohort.Load{Alone: true})
				assert.NoError(t, err)
				defer m.Leave()
				for range faults {
					_, err := m.Next(t.Context())
					assert.NoError(t, err)
				}
				time.Sleep(time.Hour)
				c.note("alone")
			})
			inTurn(t, c, s, faults, faults)
			loner.Wait()
		})
		require.Equal(t, strings.Fields(want), events)
	}
}
