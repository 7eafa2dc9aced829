package campaign

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// A run alone stops every lane of its server, so it is rationed by time and not by count.
const (
	aloneFuzzShare, aloneFuzzBurst     = 0.15, 0
	aloneTriageShare, aloneTriageBurst = 0.5, 30 * time.Second
)

// ration lets one holder at a time use a share of the clock. Time that nobody
// used is saved up, to a limit.
type ration struct {
	share float64
	limit time.Duration

	mu     sync.Mutex
	held   bool
	credit time.Duration
	at     time.Time
}

func newRation(share float64, limit time.Duration) *ration {
	return &ration{share: share, limit: limit, credit: limit, at: time.Now()}
}

func (r *ration) earn() {
	now := time.Now()
	r.credit += time.Duration(r.share * float64(now.Sub(r.at)))
	r.at = now
}

func (r *ration) tryTake() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held {
		return false
	}
	r.earn()
	r.credit = min(r.credit, r.limit)
	r.held = r.credit >= 0
	return r.held
}

// take waits for a turn. It reports false if ctx ended first.
func (r *ration) take(ctx context.Context) bool {
	for !r.tryTake() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

func (r *ration) giveBack(used time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.earn()
	r.credit -= used
	r.held = false
}

// metered is the target as triage sees it. It counts each run, the minimizer's
// too, and while the fuzzing lasts it makes a run alone wait for its turn.
type metered struct {
	driver.Driver
	campaign *campaign
	runs     *atomic.Int64
}

// forTriage returns the target, with its runs counted in runs.
func (c *campaign) forTriage(runs *atomic.Int64) driver.Driver {
	return metered{opaque.Unwrap(c.Target), c, runs}
}

// Info keeps the minimizer to one trial at a time. Trials side by side are partly
// wasted, and the lanes are better spent on other findings, or on fuzzing.
func (m metered) Info() driver.Info {
	info := m.Driver.Info()
	info.Lanes = 1
	return info
}

func (m metered) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	session, err := m.open(ctx, s, alone)
	if !errors.Is(err, driver.ErrUnreachable) {
		m.runs.Add(1)
	}
	return session, err
}

func (m metered) open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	if !alone || !m.campaign.crowded() || !m.campaign.aloneTriage.take(m.campaign.fuzzing) {
		return m.Driver.Open(ctx, s, alone)
	}
	began := time.Now()
	giveBack := func() { m.campaign.aloneTriage.giveBack(time.Since(began)) }
	session, err := m.Driver.Open(ctx, s, alone)
	if err != nil {
		giveBack()
		return nil, err
	}
	return meteredSession{session, giveBack}, nil
}

type meteredSession struct {
	driver.Session
	giveBack func()
}

func (s meteredSession) Close() error {
	defer s.giveBack()
	return s.Session.Close()
}
