// Package park stops and starts the DDL goroutines of a TiDB in this process,
// through its failpoints. It also stands in for etcd between several nodes: it
// passes on new schema versions, and chooses the owner.
//
// A hook only delays a goroutine, so every schedule that it makes is one that a
// slow machine could make too.
package park

import (
	"context"
	"errors"
	"sync"
	"time"
)

// waitLimit bounds each wait for something that TiDB does within milliseconds.
const waitLimit = 5 * time.Second

// Node is one TiDB server. Resign, Elect, Notify and Await may be nil.
type Node struct {
	// ID is what the Reload point passes for this node.
	ID      string
	Version func() int64
	IsOwner func(ctx context.Context) (bool, error)
	Resign  func()
	Elect   func()
	Notify  func()
	Await   func(ctx context.Context, job, version int64) error
}

// Hooks are the failpoint callbacks of one cluster, and their state. With no Scenario running they let everything pass.
type Hooks struct {
	nodes   []Node
	enabled []string

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever anything below changes
	fired   [pointCount]bool
	err     error

	owner      *term
	former     []*term // those that may still have a goroutine
	schedulers map[goroutine]*term
	workers    map[goroutine]*worker

	scenarios []*Scenario
	// jobs are those of the running scenarios.
	jobs []*Job
	// lagging holds the version at which each lagging node stopped.
	lagging map[int]int64
	// lateCommit records that a deposed owner committed during this scenario.
	lateCommit bool
}

// Install puts a hook on every point. Only one set can exist in a process at a time.
func Install(nodes []Node) (*Hooks, error) {
	h := &Hooks{
		nodes:      nodes,
		changed:    make(chan struct{}),
		owner:      newTerm(0),
		schedulers: map[goroutine]*term{},
		workers:    map[goroutine]*worker{},
		lagging:    map[int]int64{},
	}
	h.owner.elected, h.owner.tookOver = true, true
	if err := h.install(); err != nil {
		return nil, errors.Join(err, h.uninstall())
	}
	return h, nil
}

// Close lets go of everything and removes the hooks.
func (h *Hooks) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	h.mu.Lock()
	h.end(ctx, func(*Scenario) bool { return true })
	h.mu.Unlock()
	return h.uninstall()
}

// Missing returns those of the points that have not fired since Install.
func (h *Hooks) Missing(points ...Point) []Point {
	h.mu.Lock()
	defer h.mu.Unlock()
	var missing []Point
	for _, p := range points {
		if !h.fired[p] {
			missing = append(missing, p)
		}
	}
	return missing
}

// TakeError returns the first error that a hook or End has met since the last call.
func (h *Hooks) TakeError() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := h.err
	h.err = nil
	return err
}

// Lag stops a node from loading schema versions, or says why it does not.
func (h *Hooks) Lag(node int) Refusal {
	version := h.nodes[node].Version()
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.lagging) == len(h.nodes)-1 {
		return "one node must keep up, to show the newest schema"
	}
	h.lagging[node] = version
	return ""
}

// Sync lets a node load schema versions again.
func (h *Hooks) Sync(node int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.lagging, node)
	h.broadcast()
}

// Lagging reports whether a node has been stopped from loading schema versions.
func (h *Hooks) Lagging(node int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lags(node)
}

func (h *Hooks) lags(node int) bool {
	_, ok := h.lagging[node]
	return ok
}

// Refusal says why something cannot be done just now. It is empty if it was done.
type Refusal string

// The methods below are called with mu held.

func (h *Hooks) fail(err error) {
	if h.err == nil {
		h.err = err
	}
}

func (h *Hooks) broadcast() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// unlocked runs f, which calls into TiDB and so may reach a hook.
func (h *Hooks) unlocked(f func()) {
	h.mu.Unlock()
	defer h.mu.Lock()
	f()
}

// until waits for a condition, and reports false if done is closed first.
func (h *Hooks) until(done <-chan struct{}, condition func() bool) bool {
	h.broadcast()
	for expired := false; !condition(); {
		if expired {
			return false
		}
		changed := h.changed
		h.unlocked(func() {
			select {
			case <-changed:
			case <-done:
				expired = true
			}
		})
	}
	return true
}

// waitUpTo waits for a condition that may not come.
func (h *Hooks) waitUpTo(ctx context.Context, limit time.Duration, condition func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	h.until(ctx.Done(), condition)
}

func (h *Hooks) within(ctx context.Context, what string, condition func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	if !h.until(ctx.Done(), condition) {
		return errors.Join(errors.New("gave up waiting for "+what), ctx.Err())
	}
	return nil
}
