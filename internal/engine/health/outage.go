package health

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const retryEvery = 500 * time.Millisecond

// Outage lets the scenarios of one target wait, by one clock, for a server that is out of reach.
type Outage struct {
	// Limit counts from the start of the outage. After it, each scenario fails at once.
	Limit  time.Duration
	Notify func(string)

	mu    sync.Mutex
	began time.Time
	cause error
}

// Retrying returns d with an Open that waits out an outage. It calls waited, if set, after each try that failed.
func (o *Outage) Retrying(d driver.Driver, waited func()) driver.Driver {
	return retrying{d, o, waited}
}

// Ongoing returns an error while the server is still out of reach.
func (o *Outage) Ongoing() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cause == nil {
		return nil
	}
	return fmt.Errorf("%w (for %s now)", o.cause, since(o.began))
}

// failed notes a try that met the outage, and reports whether to try again.
func (o *Outage) failed(cause error) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cause == nil {
		o.began = time.Now()
		o.Notify(fmt.Sprintf("waiting up to %s: %s", o.Limit, cause))
	}
	o.cause = cause
	return time.Since(o.began) < o.Limit
}

func (o *Outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cause != nil {
		o.Notify(fmt.Sprintf("the server is back after %s; going on", since(o.began)))
	}
	o.cause = nil
}

type retrying struct {
	driver.Driver
	outage *Outage
	waited func()
}

func (r retrying) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	for {
		session, err := r.Driver.Open(ctx, s, alone)
		if err == nil {
			r.outage.end()
		}
		if !errors.Is(err, driver.ErrUnreachable) || ctx.Err() != nil {
			return session, err
		}
		if !r.outage.failed(err) {
			return nil, r.outage.Ongoing()
		}
		if r.waited != nil {
			r.waited()
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(retryEvery):
		}
	}
}
