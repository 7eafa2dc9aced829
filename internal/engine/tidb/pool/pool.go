// Package pool is the driver for TiDB: it shares clusters among scenarios that run
// at once, and starts and replaces those that ddlfuzz owns.
package pool

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Member is a cluster, and what stands behind it.
type Member struct {
	Cluster *tidb.Cluster
	// Servers are the processes, if ddlfuzz started them.
	Servers []*server.Server
	// Logs are where TiDB logs its panics. Those of the Servers come first, in their order.
	Logs []proc.Log
	// Disconnect is called once the cluster is closed, and stops the servers unless it is disposable. It may be nil.
	Disconnect func()
}

func (m Member) close() error {
	for _, s := range m.Servers {
		if m.Cluster.Disposable() {
			_ = s.Close() // what is left is swept at the next start
		}
	}
	err := m.Cluster.Close()
	if m.Disconnect != nil {
		m.Disconnect()
	}
	return err
}

// Config sizes a pool.
type Config struct {
	// Start makes one more member. If nil, the first is all there is, for good.
	Start func(ctx context.Context) (Member, error)
	// Servers is the most members at once, and Lanes the most scenarios.
	Servers, Lanes int
	// Lifetime is how many scenarios a member runs before it is replaced, as its history slows it.
	Lifetime int
}

// Pool is a driver.Driver.
type Pool struct {
	config Config
	info   driver.Info
	// private: nobody else uses its clusters.
	private bool
	life    context.Context
	end     context.CancelFunc
	// tasks are the open sessions, and the members that are starting or stopping.
	tasks sync.WaitGroup

	mu       sync.Mutex
	slots    []*slot
	waiting  []*request
	starting int
	running  int
}

type slot struct {
	Member
	active, served int
	// alone: its one session must stay so.
	alone bool
	// overlaps counts the sessions that have joined another.
	overlaps int
}

type request struct {
	alone bool
	// One of slot and err is set when ready is closed.
	ready chan struct{}
	slot  *slot
	err   error
}

// New returns a driver that begins with one member.
func New(first Member, config Config) *Pool {
	config.Servers, config.Lanes = max(config.Servers, 1), max(config.Lanes, 1)
	p := &Pool{config: config, info: first.Cluster.Info(), private: first.Cluster.Private(), slots: []*slot{{Member: first}}}
	p.info.Lanes = config.Lanes
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Info says what the target can do.
func (p *Pool) Info() driver.Info { return p.info }

// Open waits for room on a cluster, and opens a session there.
func (p *Pool) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	alone = alone || tidb.RunsAlone(s, p.private)
	// Where nodes crash, most sessions wait for their fault. Emptying the cluster of those would take minutes, and it can let one run alone between them.
	slot, err := p.acquire(ctx, alone && !p.info.Abilities.Has(feature.Crash))
	if err != nil {
		return nil, err
	}
	session := p.watch(slot)
	session.alone = alone
	session.Session, err = bounded(ctx, session, func(ctx context.Context) (*tidb.Session, error) { return slot.Cluster.Open(ctx, s, alone) })
	if err != nil {
		p.release(slot)
		return nil, err
	}
	session.logFrom = slot.logSizes() // others may have run while it waited for its turn
	return session, nil
}

var errClosed = errors.New("the target is closed")

func (p *Pool) acquire(ctx context.Context, alone bool) (*slot, error) {
	r := &request{alone: alone, ready: make(chan struct{})}
	p.mu.Lock()
	p.waiting = append(p.waiting, r)
	p.assign()
	p.mu.Unlock()
	select {
	case <-r.ready:
		return r.slot, r.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	p.waiting = slices.DeleteFunc(p.waiting, func(other *request) bool { return other == r })
	p.assign()
	granted := r.slot
	p.mu.Unlock()
	if granted != nil {
		p.release(granted)
	}
	return nil, ctx.Err()
}

func (p *Pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.active--
	s.alone = false
	p.running--
	p.assign()
	p.tasks.Done()
}

// expired reports whether a member is to be replaced once its sessions end.
func (p *Pool) expired(s *slot) bool {
	return p.config.Start != nil && (s.Cluster.Broken() || s.served >= p.config.Lifetime || slices.ContainsFunc(s.Servers, (*server.Server).Died))
}

// assign serves the requests in order. The first that needs a cluster alone and finds
// none idle reserves the emptiest, which later requests may not join: nobody starves.
func (p *Pool) assign() {
	if p.life.Err() != nil {
		p.fail(errClosed)
		return
	}
	var usable []*slot
	p.slots = slices.DeleteFunc(p.slots, func(s *slot) bool {
		if !p.expired(s) {
			usable = append(usable, s)
		} else if s.active == 0 {
			p.tasks.Go(func() { _ = s.close() }) // it is thrown away
			return true
		}
		return false
	})
	members := len(usable)
	var reserved *slot
	crowded := false
	p.waiting = slices.DeleteFunc(p.waiting, func(r *request) bool {
		best := emptiest(usable, reserved, r.alone)
		if p.running >= p.config.Lanes {
			return false
		}
		if best == nil || r.alone && best.active > 0 {
			if crowded = true; r.alone && reserved == nil {
				reserved = best
			}
			return false
		}
		if best.active > 0 {
			crowded = true
			best.overlaps++
		}
		best.active, best.served, best.alone = best.active+1, best.served+1, r.alone
		p.running++
		p.tasks.Add(1)
		r.slot = best
		close(r.ready)
		return true
	})
	if crowded && p.config.Start != nil && p.starting == 0 && members < p.config.Servers {
		p.starting++
		p.tasks.Go(p.grow)
	}
}

// emptiest returns the slot with the fewest sessions. One that is taken alone counts only for a request of that kind.
func emptiest(slots []*slot, except *slot, alone bool) *slot {
	var best *slot
	for _, s := range slots {
		if s != except && (alone || !s.alone) && (best == nil || s.active < best.active) {
			best = s
		}
	}
	return best
}

func (p *Pool) grow() {
	member, err := p.config.Start(p.life)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starting--
	switch usable := slices.ContainsFunc(p.slots, func(s *slot) bool { return !p.expired(s) }); {
	case err == nil:
		p.slots = append(p.slots, &slot{Member: member})
	case usable:
		// The machine has no room for more.
		p.config.Servers = max(p.config.Servers-1, 1)
	default:
		p.fail(err)
	}
	p.assign()
}

func (p *Pool) fail(err error) {
	for _, r := range p.waiting {
		r.err = err
		close(r.ready)
	}
	p.waiting = nil
}

// Close waits for the open sessions, then closes the clusters and stops their servers.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.end()
	p.assign()
	p.mu.Unlock()
	p.tasks.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for _, s := range p.slots {
		errs = append(errs, s.close())
	}
	p.slots = nil
	return errors.Join(errs...)
}
