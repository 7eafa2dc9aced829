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

// term is one node's time as the owner. A term that is neither Hooks.owner
// nor gone is deposed: another has begun, and its node does not know.
type term struct {
	node    int
	workers map[int64]*worker
	served  map[*Job]bool // delivered since their last move
	busy    int           // deliveries that have not returned
	holding *worker

	elected  bool // its node has been told to take over
	tookOver bool // and has done so
	started  bool // its scheduler has reached the Dispatch point
	flipDue  bool // it ends when its held step is released
	gone     bool // its node knows that it is over
	resigned bool // Resign has returned

	// The scheduler's rounds: begun, finished, and begun before the last event that gave it work.
	rounds, roundsDone, roundsAtWork int
}

func newTerm(node int) *term {
	return &term{node: node, workers: map[int64]*worker{}, served: map[*Job]bool{}}
}

func (t *term) noteWork() { t.roundsAtWork = t.rounds }

// idle reports whether a whole round of the scheduler has found nothing to deliver.
func (t *term) idle() bool { return t.roundsDone > t.roundsAtWork }

func (t *term) over() bool { return t.gone && t.resigned && t.busy == 0 }

// overlapping reports whether a former owner may still be running.
func (h *Hooks) overlapping() bool {
	return slices.ContainsFunc(h.former, func(t *term) bool { return !t.over() })
}

// stalled reports whether a node is still busy with a former term.
func (h *Hooks) stalled(node int) bool {
	return slices.ContainsFunc(h.former, func(t *term) bool { return t.node == node && !t.over() })
}

// resetOwner ends all former terms, so that each scenario starts alike.
func (h *Hooks) resetOwner(ctx context.Context) error {
	alone := func() bool { return h.owner.tookOver && !h.overlapping() }
	if err := h.within(ctx, "the last owner to stop", alone); err != nil {
		return err
	}
	if h.nodes[0].Elect != nil && (h.owner.node != 0 || h.owner.gone) {
		if err := errors.Join(h.handOver(ctx, 0), h.within(ctx, "the last owner to stop", alone)); err != nil {
			return err
		}
	}
	h.former = nil
	maps.DeleteFunc(h.schedulers, func(_ goroutine, t *term) bool { return t != h.owner })
	return nil
}

// SelectOwner makes the first node the only owner, or finds the owner if nodes cannot be elected.
func (h *Hooks) SelectOwner(ctx context.Context) error {
	if h.nodes[0].Elect != nil {
		for _, node := range h.nodes[1:] {
			node.Resign()
		}
		h.nodes[0].Elect()
	}
	node, err := h.findOwner(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.owner.node = node
	return err
}

// Flip passes the ownership to the next node. An owner that holds a commit goes on
// believing in its own term; where terms cannot overlap, the flip waits for the release.
func (h *Hooks) Flip(ctx context.Context) (Refusal, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	old, next := h.owner, h.successor()
	switch {
	case !old.tookOver:
		return "the last flip has not finished", nil
	case old.holding == nil:
		return "", h.handOver(ctx, next)
	case next == old.node || next == undecided:
		old.flipDue = true
		return "", nil
	}
	return "", h.beginTerm(ctx, next)
}

// successor returns the next node that does not believe itself the owner, or else the owner's.
func (h *Hooks) successor() int {
	if h.nodes[0].Elect == nil {
		return undecided
	}
	node := h.owner.node
	for {
		node = (node + 1) % len(h.nodes)
		if !slices.ContainsFunc(h.former, func(t *term) bool { return t.node == node && !t.gone }) {
			return node
		}
	}
}

func (h *Hooks) handOver(ctx context.Context, next int) error {
	if err := h.retire(ctx, h.owner); err != nil {
		return err
	}
	return h.beginTerm(ctx, next)
}

// retire makes t's node resign. Resign waits for the goroutines that are parked,
// and those may go only once the node knows, or they would commit their steps.
func (h *Hooks) retire(ctx context.Context, t *term) (err error) {
	node := h.nodes[t.node]
	go func() {
		node.Resign()
		h.mu.Lock()
		defer h.mu.Unlock()
		t.resigned = true
		h.broadcast()
	}()
	h.unlocked(func() {
		err = poll(ctx, fmt.Sprintf("n%d to resign", t.node+1), func(ctx context.Context) (bool, error) {
			owner, err := node.IsOwner(ctx)
			return !owner && err == nil, err
		})
	})
	t.gone, t.holding = true, nil
	h.waitUpTo(ctx, grace, t.over)
	return err
}

// beginTerm begins a term on a node, as soon as that has finished its last one.
func (h *Hooks) beginTerm(ctx context.Context, next int) (err error) {
	t := newTerm(next)
	h.former, h.owner = append(h.former, h.owner), t
	if next == undecided {
		t.elected, t.tookOver = true, true
		h.unlocked(func() { next, err = h.findOwner(ctx) })
		if t.node = next; err != nil {
			return err
		}
	} else {
		go h.elect(t)
	}
	return h.within(ctx, fmt.Sprintf("n%d to take over", next+1), func() bool {
		return t.tookOver && (t.started || h.lags(next)) || h.ownerless()
	})
}

// ownerless reports whether the next owner cannot take over until a client or a lag lets its last term end.
func (h *Hooks) ownerless() bool { return !h.owner.elected && h.stalled(h.owner.node) }

func (h *Hooks) elect(t *term) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.until(nil, func() bool { return !h.stalled(t.node) })
	t.elected = true
	h.unlocked(h.nodes[t.node].Elect)
	t.tookOver = true
	h.broadcast()
}

func (h *Hooks) findOwner(ctx context.Context) (found int, err error) {
	err = poll(ctx, "a node to become the DDL owner", func(ctx context.Context) (bool, error) {
		for i, node := range h.nodes {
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
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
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
