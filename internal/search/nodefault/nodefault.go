// Package nodefault puts a node's crash or freeze into a scenario that a generator has written. It knows no SQL.
//
// It uses few sequences of faults, since scenarios with the same sequence share each fault on a cluster.
package nodefault

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Chances in a hundred.
const (
	// A cluster is there for its faults. The simulator has much else to search.
	onCluster, onSimulator = 85, 8
	crashes                = 65
	// The victim is mostly the owner.
	hitsOwner = 88
	// atOnce: the node is restarted with no line in between.
	atOnce = 15
	// staysFrozen: a client outside a transaction waits for the thaw, and does not move to another node.
	staysFrozen = 50
)

// Insert returns s with a fault in the middle of a job, or else s. With a node fault in the aim, it adds that one.
func Insert(rng *rand.Rand, info driver.Info, aim feature.Set, s *script.Script) *script.Script {
	kinds := info.Abilities.Intersect(feature.NodeFaults())
	if s == nil || kinds.Empty() || info.Nodes < 2 || !s.Needs().Intersect(feature.Of(feature.FlipOwner, feature.Hold, feature.Lag)).Empty() {
		return s
	}
	chance := func(percent int) bool { return rng.IntN(100) < percent }
	if aimed := kinds.Intersect(aim); !aimed.Empty() {
		kinds = aimed
	} else if info.Deterministic && !chance(onSimulator) || !chance(onCluster) {
		return s
	}
	places := midJob(s)
	if len(places) == 0 {
		return s
	}
	from := places[rng.IntN(len(places))]
	to := from + 1 + rng.IntN(len(s.Ops)-from)
	w := &writer{survivor: script.Node(info.Nodes - 1), open: map[string]bool{}, moved: map[string]script.Op{}, taken: map[string]bool{}}
	if !chance(hitsOwner) {
		w.victim, w.survivor = 1, 0
	}
	for _, op := range s.Ops {
		w.taken[op.Client] = true
	}
	w.write(s.Ops[:from])
	switch {
	case !kinds.Has(feature.Crash) || kinds.Has(feature.Freeze) && !chance(crashes):
		w.freeze(s.Ops[from:to], chance(staysFrozen))
	case chance(atOnce):
		to = from
		w.fault(script.Restart)
	default:
		w.fault(script.Crash)
		w.write(s.Ops[from:to])
		w.fault(script.Restart)
	}
	w.write(s.Ops[to:])
	return &script.Script{Name: s.Name, Headers: s.Headers, Ops: w.ops}
}

// midJob returns the places before which some job has been moved, and is not yet told to end.
// A job that waits for a row lock in its backfill, or that rolls back, is among those.
func midJob(s *script.Script) (places []int) {
	running := map[string]bool{}
	for i, op := range s.Ops {
		if len(running) > 0 && op.Verb != script.Expect {
			places = append(places, i)
		}
		if op.Verb == script.Step || op.Verb == script.Advance {
			if running[op.Job] = true; op.Phase == script.Done {
				delete(running, op.Job)
			}
		}
	}
	return places
}

// writer copies lines, and gives those of the victim's clients to others where they could not run.
type writer struct {
	ops              []script.Op
	victim, survivor script.Node
	state            script.NodeState
	// cutOff: the victim has crashed at some time, so its first clients are gone.
	cutOff bool
	// open holds the clients that are in a transaction, and moved the client and node that stand in for one, both by their first names.
	open  map[string]bool
	moved map[string]script.Op
	taken map[string]bool
}

func (w *writer) fault(v script.Verb) {
	w.ops = append(w.ops, script.Op{Verb: v, Node: w.victim})
	w.state, _ = w.state.After(v)
	w.cutOff = w.cutOff || v.EndsClients()
}

func (w *writer) write(ops []script.Op) {
	for _, op := range ops {
		if op.Verb == script.Exec && op.Node == w.victim {
			op = w.place(op)
		}
		w.ops = append(w.ops, op)
	}
}

// place sends a statement to the victim whenever that is up, unless its transaction has begun elsewhere.
func (w *writer) place(op script.Op) script.Op {
	name, node := op.Client, w.victim
	if w.state != script.Up {
		node = w.survivor
	}
	standIn, moved := w.moved[name]
	switch {
	case moved && (standIn.Node == node || w.open[name]):
	case node == w.victim && !w.cutOff:
		standIn = op
	default:
		standIn = script.Op{Client: w.newName(), Node: node}
		w.moved[name] = standIn
	}
	if l := words.Of(op.SQL); l.Starts("begin", "start", "commit", "rollback") && !l.Has("to") {
		w.open[name] = l.Starts("begin", "start")
	}
	op.Client, op.Node = standIn.Client, standIn.Node
	return op
}

func (w *writer) newName() string {
	for n := 1; ; n++ {
		if name := "c" + strconv.Itoa(n); !w.taken[name] {
			w.taken[name] = true
			return name
		}
	}
}

// freeze writes the lines with the victim frozen. The clients that wait for it send their next
// statement just before the thaw, when it is furthest behind, and the rest after it.
func (w *writer) freeze(ops []script.Op, allWait bool) {
	w.fault(script.Freeze)
	var first, later []script.Op
	for _, op := range ops {
		_, moved := w.moved[op.Client]
		switch {
		case op.Verb != script.Exec || op.Node != w.victim || moved || !allWait && !w.open[op.Client]:
			w.write([]script.Op{op})
		case slices.ContainsFunc(first, func(other script.Op) bool { return other.Client == op.Client }):
			later = append(later, op)
		default:
			first = append(first, op)
		}
	}
	w.ops = append(w.ops, first...)
	w.fault(script.Thaw)
	w.write(later)
}
