package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// lasting has the bits of the verbs that go on changing what a job does.
const lasting = 1<<script.Cancel | 1<<script.Hold

func (r *reader) fault(step trace.Step) {
	op := step.Op
	j := r.job(op.Job)
	if running := r.runningOn(""); op.Job == "" && running != nil {
		j = running
	}
	if op.Verb == script.Kill {
		op.Verb = script.Cancel
	}
	verb := uint64(op.Verb)
	if op.Verb != script.Release && op.Verb != script.Resume && op.Verb != script.Sync && op.Verb != script.Thaw {
		r.note(faultMix, verb, j.faults&lasting, r.faults)
		r.note(faultPhase, verb, j.state())
		if op.Verb == script.Cancel && slices.ContainsFunc(r.clients, func(c *client) bool { return c.touched && !c.stale }) {
			r.note(straddle, verb, j.state())
		}
	}
	r.mark(j.Phase, uint64(faultPhase), verb, j.kind)
	for _, other := range r.jobs {
		if other != j && j.sql != nil && !other.Ended() && op.Verb == script.Cancel {
			r.note(pairFault, bit(j.running()), relation(j, other), bit(j.kind == other.kind))
			if relation(j, other) > 1 && !j.several() && !other.several() {
				r.note(pairFault, j.kind, bit(j.running()), relation(j, other))
				for _, trait := range j.own {
					if slices.Contains(other.own, trait) {
						r.note(pairFault, trait, bit(j.running()))
					}
				}
			}
		}
	}
	repeated := j.faults&(1<<op.Verb) != 0
	j.faults |= 1 << op.Verb
	switch op.Verb {
	case script.Hold:
		r.faults = r.faults&^(1<<script.FlipOwner) | 1<<script.Hold
	case script.Lag:
		r.faults, r.lagging, r.missed = r.faults|1<<script.Lag, op.Node, 0
	case script.FlipOwner:
		r.faults, r.flips = r.faults|1<<script.FlipOwner, r.flips+1
		r.note(faultMix, uint64(j.Phase), min(r.flips, 2), bit(repeated))
	case script.Release:
		r.faults &^= 1 << script.Hold
	case script.Sync:
		r.faults &^= 1 << script.Lag
	default:
	}
}
