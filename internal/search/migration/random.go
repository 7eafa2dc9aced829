package migration

import (
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// habit is something that a client does to a row, or beside it.
type habit func(a actor, r *row)

func habits() []habit {
	inFocus := func(a actor) *field { return oneOf(a.rng, a.focus()...) }
	someKey := func(a actor) []*field { return oneOf(a.rng, a.keys()[0], oneOf(a.rng, a.keys()...)) }
	someVerb := func(a actor) string { return oneOf(a.rng, "INSERT", "INSERT", "INSERT IGNORE", "REPLACE") }
	return []habit{
		func(a actor, _ *row) { a.insert() },
		func(a actor, _ *row) { a.insertDefaults() },
		func(a actor, _ *row) { f := inFocus(a); a.insertWith(f, a.oddValue(f)) },
		func(a actor, _ *row) { a.delete(a.insert()) },
		func(a actor, r *row) { a.update(r, inFocus(a)) },
		func(a actor, r *row) { a.update(r, a.aside()) },
		func(a actor, r *row) { f := inFocus(a); a.set(r, f, a.oddValue(f)) },
		func(a actor, r *row) { a.thereAndBack(r) },
		func(a actor, r *row) { a.delete(r) },
		func(a actor, r *row) { a.reinsert(someVerb(a), r) },
		func(a actor, r *row) { a.handOver(someVerb(a), r) },
		func(a actor, r *row) { a.collide(someVerb(a), r, someKey(a)) },
		func(a actor, r *row) { a.collide("REPLACE", r, someKey(a)) },
		func(a actor, r *row) { a.upsert(r, someKey(a)) },
		func(a actor, _ *row) { a.rewriteAll() },
		func(a actor, _ *row) { a.read(1) },
		func(a actor, _ *row) { // a key that was given up comes back
			a.put(someVerb(a), a.rival(oneOf(a.rng, a.gone...), someKey(a), false))
		},
	}
}

// theme is the few habits of one random scenario, and how likely each choice is in it, in a hundred.
type theme struct {
	*writer
	habits []habit
	// busy is the chance of traffic in a phase, straddles that of a transaction across a step, and sticks that a write goes to the newest row.
	busy, straddles, sticks int
	mode                    string
}

// random returns a scenario about one of the jobs. Those with more phases get more.
func (p *plan) random(rng *rand.Rand) *script.Script {
	var weighted []*step
	for _, s := range where(p.jobs(), func(s *step) bool { return len(s.subjects) > 0 }) {
		weighted = append(weighted, slices.Repeat([]*step{s}, len(s.holds))...)
	}
	if len(weighted) == 0 {
		return p.whole(poolRows)
	}
	s := oneOf(rng, weighted...)
	t := &theme{
		writer: p.newWriter(s, rng), habits: shuffled(rng, habits())[:2+rng.IntN(4)], mode: oneOf(rng, "", "", "", "OPTIMISTIC"),
		busy: min(oneOf(rng, 250, 400, 600)/len(s.holds), 90), straddles: oneOf(rng, 0, 25, 50), sticks: oneOf(rng, 20, 60, 90),
	}
	t.write()
	return t.script(s.job + ": random traffic")
}

func (t *theme) write() {
	t.varySessions()
	for range oneOf(t.rng, 0, 0, 0, 1, 1, 3) {
		t.as(first, t.somePool()).storeOdd()
	}
	execute := func() {}
	if chance(t.rng, 10) {
		execute = t.own(first).prepare()
	}
	const reader = "r1"
	faultAt, snapshotAt := t.rng.IntN(4*len(t.step.holds)), t.rng.IntN(6*len(t.step.holds))
	for t.submit(); t.running(); {
		if t.at == snapshotAt {
			t.begin(reader, "")
		}
		execute()
		t.traffic()
		t.end(second, oneOf(t.rng, "COMMIT", "COMMIT", "COMMIT", "COMMIT", "ROLLBACK"))
		if t.at == faultAt && t.fault() {
			continue
		}
		t.straddle()
		t.move()
	}
	if t.traffic(); !t.ended() {
		t.finish(t.step.after)
	}
	if _, open := t.kept[reader]; open {
		t.act(reader)
		t.own(reader).read(1)
		t.end(reader, "COMMIT")
	}
	if execute(); chance(t.rng, 50) {
		t.followUp()
	}
}

func (t *theme) ended() bool {
	return slices.ContainsFunc(t.ops, func(op script.Op) bool { return op.Verb == script.Advance })
}

// varySessions now and then gives a client settings of its own.
func (t *theme) varySessions() {
	zoned := slices.ContainsFunc(t.own(first).focus(), func(f *field) bool { return f.ever("timestamp") })
	for _, client := range []string{first, second} {
		if chance(t.rng, 6) {
			t.settings[client] = append(t.settings[client], "SET "+noMode)
		}
		if zoned && chance(t.rng, 20) {
			t.settings[client] = append(t.settings[client], "SET time_zone = "+oneOf(t.rng, "'+08:00'", "'-05:00'"))
		}
	}
	if chance(t.rng, 10) {
		t.settings[second] = append(t.settings[second], "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	}
}

func (t *theme) somePool() *pool {
	if near := t.neighbours(); len(near) > 0 && chance(t.rng, 25) {
		return oneOf(t.rng, near...)
	}
	return t.subject()
}

func (t *theme) act(client string) {
	a := t.as(client, t.somePool())
	if a.t == nil {
		return
	}
	var r *row
	switch {
	case len(a.live) > 0 && chance(t.rng, t.sticks):
		r = a.live[len(a.live)-1]
	case len(a.live) > 0 && chance(t.rng, 40):
		r = oneOf(t.rng, a.live...)
	default:
		r = a.stored()
	}
	oneOf(t.rng, t.habits...)(a, r)
}

// traffic writes what the clients do in one phase. The open transaction goes last, so that its locks hold up nothing.
func (t *theme) traffic() {
	_, open := t.kept[second]
	if open || chance(t.rng, t.busy) {
		for range 1 + t.rng.IntN(2) {
			t.act(first)
		}
	}
	for n := 0; open && n < 3 && chance(t.rng, 75); n++ {
		t.act(second)
	}
	if chance(t.rng, 8) {
		t.check()
	}
}

// straddle may open a transaction that has the table.
func (t *theme) straddle() {
	if !chance(t.rng, t.straddles) {
		return
	}
	t.begin(second, t.mode)
	if t.own(second).scan(); chance(t.rng, 30) || t.mode != "" {
		t.act(second)
	}
}

// fault disturbs the job, and reports whether that has moved it.
func (t *theme) fault() bool {
	switch n := t.rng.IntN(10); {
	case n == 0:
		t.control(script.Kill)
		return false
	case n <= 2 && t.at > 0:
		t.pause(t.traffic)
	default:
		t.straddle()
		t.cancel(func() {
			t.traffic()
			t.end(second, "COMMIT")
			t.straddle()
		})
	}
	return true
}
