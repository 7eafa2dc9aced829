// Package health tells a server that is slow or gone from one that is well, says
// so, and lets a caller wait out an outage.
package health

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	probeEvery = time.Second
	tick       = 250 * time.Millisecond
	// Slow is how long a server may be silent before the user is told.
	Slow = 3 * time.Second
	// A server is given up after lostAfter of silence, or sooner if a clean-up waits for it.
	lostAfter, lostInCleanup = 30 * time.Second, 10 * time.Second
)

// Server is something to watch.
type Server struct {
	// Name is as in "TiDB at HOST:PORT".
	Name string
	// Probe asks a question that a sound server answers at once. It is safe for concurrent use.
	Probe func(ctx context.Context) error
}

// Monitor probes some servers until one is lost, which is for good.
type Monitor struct {
	servers  []Server
	notify   func(string)
	alive    context.Context
	lose     context.CancelCauseFunc
	stop     context.CancelFunc
	probes   sync.WaitGroup
	cleanups atomic.Int64
}

// Watch starts a monitor, which the caller stops. One with no servers never loses any.
func Watch(notify func(string), servers ...Server) *Monitor {
	m := &Monitor{servers: servers, notify: notify}
	m.alive, m.lose = context.WithCancelCause(context.Background())
	watching, stop := context.WithCancel(m.alive)
	m.stop = stop
	for _, s := range servers {
		m.probes.Go(func() {
			for watching.Err() == nil {
				select {
				case <-watching.Done():
				case <-time.After(probeEvery):
					m.await(watching, s)
				}
			}
		})
	}
	return m
}

// await makes one probe, and tells of it if it is slow.
func (m *Monitor) await(ctx context.Context, s Server) {
	began, answered := time.Now(), make(chan struct{})
	m.probes.Go(func() {
		defer close(answered)
		m.probe(ctx, s)
	})
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var told, toldOfCleanup bool
	for {
		select {
		case <-answered:
			if told && ctx.Err() == nil {
				m.notify(fmt.Sprintf("%s answers again after %s", s.Name, since(began)))
			}
			return
		case <-ticker.C:
		}
		switch silence, cleaning := time.Since(began), m.cleanups.Load() > 0; {
		case silence >= lostAfter || cleaning && toldOfCleanup && silence >= lostInCleanup:
			m.lose(fmt.Errorf("%s has not answered for %s", s.Name, since(began)))
		case silence >= Slow && cleaning && !toldOfCleanup:
			told, toldOfCleanup = true, true
			m.notify(fmt.Sprintf("waiting to make or drop a database on %s, which has not answered for %s; giving up at %s", s.Name, since(began), lostInCleanup))
		case silence >= Slow && !told:
			told = true
			m.notify(fmt.Sprintf("waiting for %s, which has not answered for %s", s.Name, since(began)))
		}
	}
}

func (m *Monitor) probe(ctx context.Context, s Server) {
	if err := s.Probe(ctx); err != nil && ctx.Err() == nil {
		m.lose(fmt.Errorf("%s does not answer: %w", s.Name, err))
	}
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

// Lost returns why a server was given up, or nil.
func (m *Monitor) Lost() error { return context.Cause(m.alive) }

// Check is Lost after a new probe of each server. It tells whether a failure was the start of an outage.
func (m *Monitor) Check(ctx context.Context) error {
	ctx, cancel := m.Bound(ctx)
	defer cancel()
	for _, s := range m.servers {
		m.probe(ctx, s)
	}
	return m.Lost()
}

// Bound returns a context that also ends when a server is lost.
func (m *Monitor) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if len(m.servers) == 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	if m.Lost() != nil {
		cancel()
	}
	stop := context.AfterFunc(m.alive, cancel)
	return ctx, func() { stop(); cancel() }
}

// Cleanup returns the context for work that Ctrl-C does not end. It ends after limit, or soon on a silent server.
func (m *Monitor) Cleanup(limit time.Duration) (context.Context, context.CancelFunc) {
	m.cleanups.Add(1)
	timed, cancelTimed := context.WithTimeout(context.Background(), limit)
	ctx, cancel := m.Bound(timed)
	return ctx, func() { cancel(); cancelTimed(); m.cleanups.Add(-1) }
}

// Explain returns the loss of a server in place of err, which is only its effect.
func (m *Monitor) Explain(err error) error {
	if lost := m.Lost(); err != nil && lost != nil {
		return lost
	}
	return err
}

// Stop ends the probes.
func (m *Monitor) Stop() {
	m.stop()
	m.probes.Wait()
}

// Expect says that ddlfuzz waits for something, unless done is called within Slow.
func Expect(notify func(string), what string) (done func()) {
	timer := time.AfterFunc(Slow, func() { notify("waiting for " + what) })
	return func() { timer.Stop() }
}
