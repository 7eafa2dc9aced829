package script

import "slices"

// NodeState is the state of a node's process.
type NodeState uint8

// The states.
const (
	Up NodeState = iota
	Frozen
	Crashed
)

func (s NodeState) String() string { return [...]string{"up", "frozen", "down"}[s] }

// IsNodeFault reports whether v acts on a node's process.
func (v Verb) IsNodeFault() bool { return v == Crash || v == Restart || v == Freeze || v == Thaw }

// EndsClients reports whether v closes the connections of its node.
func (v Verb) EndsClients() bool { return v == Crash || v == Restart }

// After returns the state in which an operation leaves a node, and whether it does anything there.
func (s NodeState) After(v Verb) (next NodeState, acts bool) {
	switch {
	case v == Crash && s != Crashed:
		return Crashed, true
	case v == Freeze && s == Up:
		return Frozen, true
	case v == Restart, v == Thaw && s == Frozen:
		return Up, true
	}
	return s, false
}

// NodeStates holds the state of each node that is not up.
type NodeStates map[Node]NodeState

// Apply follows an operation, and reports whether it acts on its node.
func (n NodeStates) Apply(op Op) (acts bool) {
	if n[op.Node], acts = n[op.Node].After(op.Verb); n[op.Node] == Up {
		delete(n, op.Node)
	}
	return acts
}

// Recovery returns the operations that bring every node up, in the order of the nodes.
func (n NodeStates) Recovery() (ops []Op) {
	for node, state := range n {
		ops = append(ops, Op{Verb: [...]Verb{Frozen: Thaw, Crashed: Restart}[state], Node: node})
	}
	slices.SortFunc(ops, func(a, b Op) int { return int(a.Node - b.Node) })
	return ops
}

// NodeFaults returns the node faults that a whole run of s performs, with the recovery at its end.
func (s *Script) NodeFaults() (faults []Op) {
	states := NodeStates{}
	for _, op := range s.Ops {
		if states.Apply(op) {
			faults = append(faults, Op{Verb: op.Verb, Node: op.Node})
		}
	}
	return append(faults, states.Recovery()...)
}

// Spared returns the last of so many nodes that s neither crashes nor freezes.
func (s *Script) Spared(nodes int) (spared Node, ok bool) {
	faults := s.NodeFaults()
	for spared = Node(nodes - 1); spared >= 0; spared-- {
		if !slices.ContainsFunc(faults, func(op Op) bool { return op.Node == spared }) {
			return spared, true
		}
	}
	return 0, false
}
