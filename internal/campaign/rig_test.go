package campaign_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is the simulator with a record of what ran, and with troubles that a test chooses.
type rig struct {
	driver.Driver
	// crowded makes it pass for a real server.
	crowded bool
	// onlyAlone keeps the server from dying in a run that shares it.
	onlyAlone bool
	// opening is called with the run's number, from 1. It may refuse the run, or make the server die in it.
	opening func(n int, s *script.Script) (dies bool, err error)

	mu    sync.Mutex
	keys  []string
	alone int
}

func newRig(t *testing.T, defects ...string) *rig {
	simulator, err := sim.New(defects...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, simulator.Close()) })
	return &rig{Driver: opaque.Unwrap(simulator)}
}

func (r *rig) target() *target.Target { return opaque.Wrap[target.Target](driver.Driver(r)) }

func (r *rig) Info() driver.Info {
	info := r.Driver.Info()
	if info.Lanes = 1; r.crowded {
		info.Lanes, info.Deterministic = 4, false
	}
	return info
}

func (r *rig) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keys = append(r.keys, corpusdir.Key(s))
	if alone {
		r.alone++
	}
	var dies bool
	if r.opening != nil {
		var err error
		if dies, err = r.opening(len(r.keys), s); err != nil {
			return nil, err
		}
	}
	session, err := r.Driver.Open(ctx, s, alone)
	if dies && (alone || !r.onlyAlone) {
		return dying{session}, err
	}
	return session, err
}

type dying struct{ driver.Session }

func (dying) Crash(context.Context) *trace.Crash {
	return &trace.Crash{Died: true, Log: "panic: out of luck"}
}

func tryRun(ctx context.Context, t *testing.T, dir string, config campaign.Config) (*campaign.Outcome, error) {
	folder, err := rundir.Open(dir)
	require.NoError(t, err)
	defer folder.Close()
	return campaign.Run(ctx, folder, config)
}

func run(t *testing.T, dir string, config campaign.Config) *campaign.Outcome {
	outcome, err := tryRun(t.Context(), t, dir, config)
	require.NoError(t, err)
	return outcome
}

func parse(t *testing.T, text string) *script.Script {
	s, err := scenario.Parse("test.scenario", []byte(text))
	require.NoError(t, err)
	return opaque.Unwrap(s)
}

// repeated returns the share of keys that came earlier in another of the lists.
func repeated(lists ...[]string) float64 {
	owner := map[string]int{}
	var all, again float64
	for i, keys := range lists {
		for _, key := range keys {
			if first, seen := owner[key]; !seen {
				owner[key] = i
			} else if first != i {
				again++
			}
			all++
		}
	}
	return again / all
}

// long marks a test that runs many scenarios.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs many scenarios")
	}
	t.Parallel()
}
