package park

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// undecided stands for the node of a term that TiDB's own election has yet to fill.
	undecided = -1
	// grace is how long a flip waits for the old owner's workers. One that a
	// client's row lock has stalled is left running, as it is in a real cluster.
	grace = 300 * time.Millisecond
)

// term is one node's time as the owner. A term that is neither the Rig's owner
// nor gone is deposed: another has begun, and its node does not know.
type term struct {
	node    int
	workers map[int64]*worker
	served  map[*Job]bool // delivered since their last move
	busy    int           // deliveries that have not returned
	holding *worker

	elected  bool // its node has been told to take over
	seated   bool // and has done so
	started  bool // its scheduler has reached the Dispatch point
	flipDue  bool // it ends when its held step is released
	gone     bool // its node knows that it is over
	resigned bool // Resign has returned

	// The scheduler's rounds: begun, finished, and begun before the last event that gave it work.
	rounds, roundsDone, stirred int
}

func newTerm(node int) *term {
	return &term{node: node, workers: map[int64]*worker{}, served: map[*Job]bool{}}
}

func (t *term) stir() { t.stirred = t.rounds }

// idle reports whether a whole round of the scheduler has found nothing to deliver.
func (t *term) idle() bool { return t.roundsDone > t.stirred }

func (t *term) over() bool { return t.gone && t.resigned && t.busy == 0 }

// overlapping reports whether a former owner may still be running.
func (r *Rig) overlapping() bool {
	return slices.ContainsFunc(r.former, func(t *term) bool { return !t.over() })
}

// stalled reports whether a node is still busy with a former term.
func (r *Rig) stalled(node int) bool {
	return slices.ContainsFunc(r.former, func(t *term) bool { return t.node == node && !t.over() })
}

// reseat ends all former terms, so that each scenario starts alike.
func (r *Rig) reseat(ctx context.Context) error {
	alone := func() bool { return r.owner.seated && !r.overlapping() }
	if err := r.within(ctx, "the last owner to stop", alone); err != nil {
		return err
	}
	if r.nodes[0].Elect != nil && (r.owner.node != 0 || r.owner.gone) {
		if err := errors.Join(r.handOver(ctx, 0), r.within(ctx, "the last owner to stop", alone)); err != nil {
			return err
		}
	}
	r.former = nil
	maps.DeleteFunc(r.schedulers, func(_ goroutine, t *term) bool { return t != r.owner })
	return nil
}

// Seat makes the first node the only owner, or finds the owner if nodes cannot be elected.
func (r *Rig) Seat(ctx context.Context) error {
	if r.nodes[0].Elect != nil {
		for _, node := range r.nodes[1:] {
			node.Resign()
		}
		r.nodes[0].Elect()
	}
	node, err := r.findOwner(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owner.node = node
	return err
}

// Flip passes the ownership to the next node. An owner that holds a commit goes on
// believing in its own term; where terms cannot overlap, the flip waits for the release.
func (r *Rig) Flip(ctx context.Context) (Refusal, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old, next := r.owner, r.successor()
	switch {
	case !old.seated:
		return "the last flip has not finished", nil
	case old.holding == nil:
		return "", r.handOver(ctx, next)
	case next == old.node || next == undecided:
		old.flipDue = true
		return "", nil
	}
	return "", r.succeed(ctx, next)
}

// successor returns the next node that does not believe itself the owner, or else the owner's.
func (r *Rig) successor() int {
	if r.nodes[0].Elect == nil {
		return undecided
	}
	node := r.owner.node
	for {
		node = (node + 1) % len(r.nodes)
		if !slices.ContainsFunc(r.former, func(t *term) bool { return t.node == node && !t.gone }) {
			return node
		}
	}
}

func (r *Rig) handOver(ctx context.Context, next int) error {
	if err := r.retire(ctx, r.owner); err != nil {
		return err
	}
	return r.succeed(ctx, next)
}

// retire makes t's node resign. Resign waits for the goroutines that are parked,
// and those may go only once the node knows, or they would commit their steps.
func (r *Rig) retire(ctx context.Context, t *term) (err error) {
	node := r.nodes[t.node]
	go func() {
		node.Resign()
		r.mu.Lock()
		defer r.mu.Unlock()
		t.resigned = true
		r.broadcast()
	}()
	r.unlocked(func() {
		err = poll(ctx, fmt.Sprintf("n%d to resign", t.node+1), func(ctx context.Context) (bool, error) {
			owner, err := node.IsOwner(ctx)
			return !owner && err == nil, err
		})
	})
	t.gone, t.holding = true, nil
	r.briefly(ctx, grace, t.over)
	return err
}

// succeed begins a term on a node, as soon as that has finished its last one.
func (r *Rig) succeed(ctx context.Context, next int) (err error) {
	t := newTerm(next)
	r.former, r.owner = append(r.former, r.owner), t
	if next == undecided {
		t.elected, t.seated = true, true
		r.unlocked(func() { next, err = r.findOwner(ctx) })
		if t.node = next; err != nil {
			return err
		}
	} else {
		go r.elect(t)
	}
	return r.within(ctx, fmt.Sprintf("n%d to take over", next+1), func() bool {
		return t.seated && (t.started || r.lags(next)) || r.ownerless()
	})
}

// ownerless reports whether the next owner cannot take over until a client or a lag lets its last term end.
func (r *Rig) ownerless() bool { return !r.owner.elected && r.stalled(r.owner.node) }

func (r *Rig) elect(t *term) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.until(nil, func() bool { return !r.stalled(t.node) })
	t.elected = true
	r.unlocked(r.nodes[t.node].Elect)
	t.seated = true
	r.broadcast()
}

func (r *Rig) findOwner(ctx context.Context) (found int, err error) {
	err = poll(ctx, "a node to become the DDL owner", func(ctx context.Context) (bool, error) {
		for i, node := range r.nodes {
			if owner, err := node.IsOwner(ctx); owner || err != nil {
				found = i
				return owner, err
			}
		}
		return false, nil
	})
	return found, err
}

func poll(ctx context.Context, what string, done func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		ok, err := done(ctx)
		if err == nil {
			err = ctx.Err()
		}
		switch {
		case ok:
			return nil
		case err != nil:
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		time.Sleep(time.Millisecond)
	}
}
