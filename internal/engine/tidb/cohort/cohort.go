// Package cohort lets scenarios share the node faults of one cluster.
//
// A cohort is the scenarios that run at once. They have the same faults in the same order, and each
// fault is performed once, when all have come to it. So no scenario meets a fault that is not its own.
// Scenarios with no fault are a cohort too, which gets as much time as the last one with faults took.
package cohort

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// linger is how long an empty cohort with no faults waits for a newcomer. A scenario's twin, or a
// minimizer's next try, comes a moment after the run before it, and must not wait for a whole fault.
const linger = 200 * time.Millisecond

// Load is the DDL workers that a scenario may hold. One that waits for a fault keeps them, so all of a cohort's must be there at once.
type Load struct {
	General, Reorg int
	// Alone: it takes the whole cluster.
	Alone bool
}

// Cluster is what a scheduler acts on. It is called from one goroutine at a time.
type Cluster interface {
	// Prepare brings every node up, for scenarios with these faults.
	Prepare(ctx context.Context, faults []script.Op) error
	// Perform performs the i-th of them.
	Perform(ctx context.Context, faults []script.Op, i int) (note string, err error)
}

// Scheduler forms the cohorts, in the order in which their first scenarios came. It is safe for concurrent use.
type Scheduler struct {
	cluster  Cluster
	capacity Load

	mu      sync.Mutex
	current *cohort
	waiting []*Member
	acting  sync.WaitGroup
}

// New returns a scheduler for a cluster with so many workers.
func New(cluster Cluster, capacity Load) *Scheduler {
	return &Scheduler{cluster: cluster, capacity: capacity}
}

type cohort struct {
	faults  []script.Op
	members []*Member
	// acts holds the preparation, and then each fault that has begun.
	acts  []*act
	began time.Time
	// For a cohort with no faults: closes is when it stops taking newcomers if others wait, and emptied when its last member left.
	closes, emptied time.Time
}

// act is one call of the Cluster. Its results are set once done is closed.
type act struct {
	done   chan struct{}
	cancel context.CancelFunc
	note   string
	err    error
}

// Member is one scenario's place in a cohort.
type Member struct {
	scheduler *Scheduler
	faults    []script.Op
	load      Load
	cohort    *cohort
	// wants is the number of acts that it needs to have been done, and begun tells it of the last of those.
	wants int
	begun chan *act
	// listens: it waits for an act.
	listens bool
}

// Join waits until the cluster is ready for a scenario with these faults. The caller must Leave.
func (s *Scheduler) Join(ctx context.Context, faults []script.Op, load Load) (*Member, error) {
	m := &Member{scheduler: s, faults: faults, load: load, begun: make(chan *act, 1)}
	s.mu.Lock()
	s.waiting = append(s.waiting, m)
	s.mu.Unlock()
	if _, err := m.Next(ctx); err != nil {
		m.Leave()
		return nil, err
	}
	return m, nil
}

// Next waits until the member's next fault has been performed. After an error, it can only Leave.
func (m *Member) Next(ctx context.Context) (note string, err error) {
	s := m.scheduler
	if m.wants > len(m.faults) {
		return "", errors.New("the scenario has no further node fault")
	}
	s.update(func() { m.wants, m.listens = m.wants+1, true })
	defer s.update(func() { m.listens = false })
	select {
	case a := <-m.begun:
		select {
		case <-a.done:
			return a.note, a.err
		case <-ctx.Done():
		}
	case <-ctx.Done():
	}
	return "", ctx.Err()
}

// Leave ends the member's part. The others no longer wait for it. The member may be nil.
func (m *Member) Leave() {
	if m == nil {
		return
	}
	s, isIt := m.scheduler, func(other *Member) bool { return other == m }
	s.update(func() {
		s.waiting = slices.DeleteFunc(s.waiting, isIt)
		if c := m.cohort; c != nil {
			c.members, c.emptied = slices.DeleteFunc(c.members, isIt), time.Now()
		}
	})
}

// Wait returns when no act is under way. Each member must have left.
func (s *Scheduler) Wait() { s.acting.Wait() }

// update makes a change, and does all that follows from it.
func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.over() {
		s.replace()
	}
	if c := s.current; c != nil {
		s.admit(c)
		s.advance(c)
	}
}

// over reports whether the next cohort can begin.
func (s *Scheduler) over() bool {
	c := s.current
	switch {
	case c == nil:
		return true
	case len(c.members) > 0 || c.busy():
		return false
	case c.faults != nil || c.failed():
		return true
	}
	wait := min(time.Until(c.closes), linger-time.Since(c.emptied))
	if time.Now().Before(c.closes) && slices.ContainsFunc(s.waiting, func(m *Member) bool { return m.faults == nil }) {
		return false
	}
	if wait > 0 && s.faultsWait() {
		time.AfterFunc(wait, func() { s.update(func() {}) })
	}
	return wait <= 0 && s.faultsWait()
}

func (s *Scheduler) faultsWait() bool {
	return slices.ContainsFunc(s.waiting, func(m *Member) bool { return m.faults != nil })
}

// replace lets cohorts with faults and without take turns.
func (s *Scheduler) replace() {
	now := time.Now()
	next := &cohort{began: now, closes: now, emptied: now}
	if last := s.current; last != nil && last.faults != nil {
		next.closes = now.Add(now.Sub(last.began))
		time.AfterFunc(linger, func() { s.update(func() {}) })
	} else if i := slices.IndexFunc(s.waiting, func(m *Member) bool { return m.faults != nil }); i >= 0 {
		next.faults = s.waiting[i].faults
	}
	s.current = next
}

func (s *Scheduler) admit(c *cohort) {
	if len(c.acts) > 1 || c.failed() || c.faults == nil && c.acts != nil && time.Now().After(c.closes) && s.faultsWait() {
		return
	}
	draining := false // for one with no faults that must be alone, which later ones may not pass
	s.waiting = slices.DeleteFunc(s.waiting, func(m *Member) bool {
		if draining || m.wants == 0 || !slices.Equal(m.faults, c.faults) {
			return false
		}
		if !c.hasRoom(m.load, s.capacity) {
			draining = c.faults == nil
			return false
		}
		m.cohort, c.members = c, append(c.members, m)
		if c.acts != nil {
			m.begun <- c.acts[0]
		}
		return true
	})
}

// hasRoom lets scenarios with no faults take turns at the workers, since those wait for nothing else.
func (c *cohort) hasRoom(load, capacity Load) bool {
	for _, m := range c.members {
		load = Load{load.General + m.load.General, load.Reorg + m.load.Reorg, load.Alone || m.load.Alone}
	}
	return len(c.members) == 0 || !load.Alone && (c.faults == nil || load.General <= capacity.General && load.Reorg <= capacity.Reorg)
}

// advance begins the act that every member waits for, or cuts short one that nobody does.
func (s *Scheduler) advance(c *cohort) {
	if c.busy() {
		if !slices.ContainsFunc(c.members, func(m *Member) bool { return m.listens }) {
			c.acts[len(c.acts)-1].cancel()
		}
		return
	}
	n := len(c.acts)
	if len(c.members) == 0 || slices.ContainsFunc(c.members, func(m *Member) bool { return m.wants <= n || !m.listens }) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	a := &act{done: make(chan struct{}), cancel: cancel}
	c.acts = append(c.acts, a)
	for _, m := range c.members {
		m.begun <- a
	}
	s.acting.Go(func() {
		defer cancel()
		if n == 0 {
			a.err = s.cluster.Prepare(ctx, c.faults)
		} else {
			a.note, a.err = s.cluster.Perform(ctx, c.faults, n-1)
		}
		s.update(func() { close(a.done) })
	})
}

func (c *cohort) busy() bool {
	if c.acts == nil {
		return false
	}
	select {
	case <-c.acts[len(c.acts)-1].done:
		return false
	default:
		return true
	}
}

func (c *cohort) failed() bool { return c.acts != nil && !c.busy() && c.acts[len(c.acts)-1].err != nil }
