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

// patience bounds each wait for something that TiDB does within milliseconds.
const patience = 5 * time.Second

// Node is one TiDB server. Resign, Elect, Notify and Await may be nil.
type Node struct {
	// ID is the node's DDL id, which the Reload point passes.
	ID      string
	Version func() int64
	IsOwner func(ctx context.Context) (bool, error)
	Resign  func()
	Elect   func()
	Notify  func()
	Await   func(ctx context.Context, job, version int64) error
}

// Rig holds the hooks of one cluster. Between End and Begin they let everything pass.
type Rig struct {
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

	// jobs are those of the running scenario.
	jobs []*Job
	// ungated leaves the scheduler running, for DDL that is not one of jobs.
	ungated bool
	// lagging holds the version at which each lagging node stopped.
	lagging map[int]int64
	// lateCommit records that a deposed owner committed during this scenario.
	lateCommit bool
}

// Install puts a hook on every point. Only one Rig can exist in a process at a time.
func Install(nodes []Node) (*Rig, error) {
	r := &Rig{
		nodes:      nodes,
		changed:    make(chan struct{}),
		owner:      newTerm(0),
		schedulers: map[goroutine]*term{},
		workers:    map[goroutine]*worker{},
		lagging:    map[int]int64{},
	}
	r.owner.elected, r.owner.seated = true, true
	if err := r.install(); err != nil {
		return nil, errors.Join(err, r.uninstall())
	}
	return r, nil
}

// Close lets go of everything and removes the hooks.
func (r *Rig) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	r.End(ctx)
	return r.uninstall()
}

// Missing returns those of the points that have not fired since Install.
func (r *Rig) Missing(points ...Point) []Point {
	r.mu.Lock()
	defer r.mu.Unlock()
	var missing []Point
	for _, p := range points {
		if !r.fired[p] {
			missing = append(missing, p)
		}
	}
	return missing
}

// Trouble returns the first error that a hook or End has met since the last call.
func (r *Rig) Trouble() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.err
	r.err = nil
	return err
}

// Begin starts a scenario. With foreignDDL set, DDL that was not announced to Track runs unhindered.
func (r *Rig) Begin(foreignDDL bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ungated, r.lateCommit = foreignDDL, false
}

// End lets go of everything, and makes the first node the owner again if it can
// be elected. It reports whether a deposed owner has committed since Begin.
func (r *Rig) End(ctx context.Context) (lateCommit bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.lagging)
	// A step that is still held must not commit late only because the scenario is over.
	for _, t := range r.former {
		if !t.gone {
			r.fail(r.retire(ctx, t))
		}
	}
	for _, j := range r.jobs {
		j.loose = true
	}
	r.jobs, r.owner.holding, r.owner.flipDue = nil, nil, false
	clear(r.owner.served)
	r.fail(r.reseat(ctx))
	return r.lateCommit
}

// Lag stops a node from loading schema versions, or says why it does not.
func (r *Rig) Lag(node int) Refusal {
	version := r.nodes[node].Version()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.lagging) == len(r.nodes)-1 {
		return "one node must keep up, to show the newest schema"
	}
	r.lagging[node] = version
	return ""
}

// Sync lets a node load schema versions again.
func (r *Rig) Sync(node int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.lagging, node)
	r.broadcast()
}

// Lagging reports whether a node has been stopped from loading schema versions.
func (r *Rig) Lagging(node int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lags(node)
}

func (r *Rig) lags(node int) bool {
	_, ok := r.lagging[node]
	return ok
}

// Refusal says why something cannot be done just now. It is empty if it was done.
type Refusal string

// The methods below are called with mu held.

func (r *Rig) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *Rig) broadcast() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// unlocked runs f, which calls into TiDB and so may reach a hook.
func (r *Rig) unlocked(f func()) {
	r.mu.Unlock()
	defer r.mu.Lock()
	f()
}

// until waits for a condition, and reports false if done is closed first.
func (r *Rig) until(done <-chan struct{}, condition func() bool) bool {
	r.broadcast()
	for expired := false; !condition(); {
		if expired {
			return false
		}
		changed := r.changed
		r.unlocked(func() {
			select {
			case <-changed:
			case <-done:
				expired = true
			}
		})
	}
	return true
}

// briefly waits for a condition that may not come.
func (r *Rig) briefly(ctx context.Context, limit time.Duration, condition func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	r.until(ctx.Done(), condition)
}

func (r *Rig) within(ctx context.Context, what string, condition func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !r.until(ctx.Done(), condition) {
		return errors.Join(errors.New("gave up waiting for "+what), ctx.Err())
	}
	return nil
}
