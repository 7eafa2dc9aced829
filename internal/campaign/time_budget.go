package campaign

import (
	"context"
	"sync"
	"time"
)

// A run alone stops every lane of its server, so it is limited by time and not by count.
const (
	aloneFuzzShare, aloneFuzzBurst     = 0.15, 0
	aloneTriageShare, aloneTriageBurst = 0.5, 30 * time.Second
)

// timeBudget lets one holder at a time use a share of the clock. Time that nobody
// used is saved up, to a limit.
type timeBudget struct {
	share float64
	limit time.Duration

	mu     sync.Mutex
	held   bool
	credit time.Duration
	at     time.Time
}

func newTimeBudget(share float64, limit time.Duration) *timeBudget {
	return &timeBudget{share: share, limit: limit, credit: limit, at: time.Now()}
}

func (b *timeBudget) accrue() {
	now := time.Now()
	b.credit += time.Duration(b.share * float64(now.Sub(b.at)))
	b.at = now
}

func (b *timeBudget) tryTake() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held {
		return false
	}
	b.accrue()
	b.credit = min(b.credit, b.limit)
	b.held = b.credit >= 0
	return b.held
}

// take waits for a turn. It reports false if ctx ended first.
func (b *timeBudget) take(ctx context.Context) bool {
	for !b.tryTake() {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(20 * time.Millisecond):
		}
	}
	return true
}

func (b *timeBudget) release(used time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.accrue()
	b.credit -= used
	b.held = false
}
