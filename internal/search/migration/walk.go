package migration

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// part is one scenario of the walk. It begins with the job in the queue.
type part struct {
	title string
	write func(*writer)
}

// walk returns the scenarios that take each job through each phase with each kind of write, with
// transactions across each step, and with a cancel. The jobs take turns, so that a short run sees them all.
func (p *plan) walk(rng *rand.Rand) []*script.Script {
	all, parts := []*script.Script{p.whole(poolRows)}, mapped(p.jobs(), (*step).parts)
	for n := 0; slices.ContainsFunc(parts, func(own []part) bool { return n < len(own) }); n++ {
		for i, s := range p.jobs() {
			if n < len(parts[i]) {
				w := p.newWriter(s, rng)
				w.submit()
				parts[i][n].write(w)
				all = append(all, w.script(s.job+": "+parts[i][n].title))
			}
		}
	}
	return all
}

func (s *step) parts() []part {
	if len(s.subjects) == 0 { // as with DROP TABLE IF EXISTS
		return nil
	}
	atEach := func(from int, title string, write func(w *writer, at int)) (parts []part) {
		for at := from; at < len(s.holds); at++ {
			parts = append(parts, part{fmt.Sprintf("%s at step %d, %s", title, at, s.holds[at].phase), func(w *writer) { write(w, at) }})
		}
		return parts
	}
	parts := []part{{"reads in each phase", readThroughout}}
	if len(s.holds) == 1 { // it cannot be held
		return append(parts, part{"each kind of write afterwards", func(w *writer) { writeEachKind(w, 1) }})
	}
	parts = slices.Concat(parts, atEach(1, "each kind of write", writeEachKind), []part{
		{"a transaction across each step undoes what a newer client does", across("", touch, undoNewer)},
		{"a transaction across each step changes what a newer client does", across("", touch, changeNewer)},
		{"a transaction writes before each step, and commits after it", across("", writeSome, func(*writer) {})},
		{"an optimistic transaction writes before each step, and commits after it", across("OPTIMISTIC", writeSome, func(*writer) {})},
		{"snapshots from each phase are read after the job", readOldSnapshots},
		{"NULL, defaults and unusual values in each phase", writeOddValues},
		{"prepared statements in each phase", executeThroughout},
	}, atEach(0, "a cancel", func(w *writer, at int) { cancelAt(w, at, false) }))
	if s.addsKey() {
		parts = append(parts, atEach(1, "duplicates", duplicateAt)...)
	}
	return slices.Concat(parts, []part{
		{"keys change hands in each phase", handOverThroughout},
		{"a transaction on a related table spans the job", spanOnNeighbours},
		{"unusual values are there before the job", storeOddValues},
		{"a pause in each phase", pauseThroughout},
	}, atEach(1, "a pause and a cancel", func(w *writer, at int) { cancelAt(w, at, true) }))
}

// addsKey reports whether the job builds a unique index, be it anew or in place of another.
func (s *step) addsKey() bool {
	was, is := tableOf(s.before, s.subjects[0]), tableOf(s.after, s.subjects[0])
	for i := 0; was != nil && is != nil && i < len(is.Indexes); i++ {
		if x, old := is.Indexes[i], was.Index(is.Indexes[i].Name); x.Unique && (old == nil || old.ID != x.ID) {
			return true
		}
	}
	return false
}

// throughout acts at each hold, and once more after the job.
func (w *writer) throughout(act func()) {
	for ; w.running(); w.move() {
		act()
	}
	w.finish(w.step.after)
	act()
}

func (w *writer) own(client string) actor { return w.as(client, w.subject()) }

// spread is on how many rows a write is made, so that it meets several partitions.
func (w *writer) spread() int {
	most := 1
	for _, t := range w.subject().versions {
		most = max(most, len(t.Partitions))
	}
	return min(most, 3)
}

func readThroughout(w *writer) {
	w.throughout(func() {
		w.own(first).scan()
		w.own(first).read(2)
		w.check()
	})
}

// writeEachKind writes in one phase alone, and each time to another row, since a later write could repair the damage.
func writeEachKind(w *writer, at int) {
	w.moveTo(at)
	a := w.own(first)
	keys := a.keys()
	for _, key := range keys[:min(len(keys), 2)] {
		for range w.spread() {
			a.upsert(a.stored(), key)
		}
		for range w.spread() {
			r := a.stored()
			a.collide("INSERT IGNORE", r, key)
			a.collide("REPLACE", r, key)
		}
	}
	for _, write := range []func(){
		func() { a.update(a.stored(), inTurn(w, a.focus())) },
		func() { a.update(a.stored(), a.aside()) },
		func() { a.delete(a.stored()) },
		func() { a.insert() },
	} {
		for range w.spread() {
			write()
		}
	}
	a.put("INSERT IGNORE", a.fresh())
	for _, p := range w.neighbours() {
		near := w.as(first, p)
		near.insert()
		if near.t != nil && len(near.live) > 1 {
			near.update(near.live[0], inTurn(w, near.t.handle()))
			near.delete(near.live[1])
		}
	}
	w.check()
	w.finish(w.step.after)
}

// across keeps a transaction open over each step. It is then one schema behind the other client.
func across(mode string, before, after func(*writer)) func(*writer) {
	return func(w *writer) {
		for w.running() {
			w.begin(second, mode)
			before(w)
			w.move()
			after(w)
			w.end(second, "COMMIT")
		}
		w.finish(w.step.after)
	}
}

func touch(w *writer) { w.own(second).scan() }

func undoNewer(w *writer) {
	newer, older := w.own(first), w.own(second)
	r, f := newer.stored(), inTurn(w, newer.focus())
	former, inserted, deleted := newer.update(r, f), newer.insert(), newer.stored()
	newer.delete(deleted)
	older.set(r, f, former)
	older.delete(inserted)
	older.put("INSERT", deleted)
}

func changeNewer(w *writer) {
	newer, older := w.own(first), w.own(second)
	short, lasting := newer.insert(), newer.insert()
	older.update(short, older.aside())
	older.update(lasting, inTurn(w, older.focus()))
	w.end(second, "COMMIT")
	newer.delete(short)
}

func writeSome(w *writer) {
	a := w.own(second)
	a.delete(a.stored())
	a.update(a.stored(), inTurn(w, a.focus()))
	a.insert()
}

// readOldSnapshots begins transactions that touch no table, and so do not hold the job back.
func readOldSnapshots(w *writer) {
	const most = 8
	var readers []string
	for every := 1 + (len(w.step.holds)-1)/most; w.running(); w.move() {
		if w.at%every == 0 {
			readers = append(readers, fmt.Sprintf("r%d", len(readers)+1))
			w.begin(readers[len(readers)-1], "")
		}
	}
	w.finish(w.step.after)
	for _, reader := range readers {
		w.own(reader).scan()
		w.own(reader).read(1)
		w.end(reader, "COMMIT")
	}
}

// writeOddValues deletes each row again, so that the job does not fail over it.
func writeOddValues(w *writer) {
	w.throughout(func() {
		a := w.own(first)
		a.delete(a.insertDefaults())
		if f := inTurn(w, where(a.focus(), func(f *field) bool { return !f.Automatic })); f != nil {
			a.delete(a.insertWith(f, null))
			a.delete(a.insertWith(f, a.oddValue(f)))
		}
		a.insertDefaults()
		a.insertDefaults()
	})
}

func executeThroughout(w *writer) { w.throughout(w.own(first).prepare()) }

func cancelAt(w *writer, at int, paused bool) {
	w.moveTo(at)
	traffic := func() {
		a := w.own(first)
		a.handOver("INSERT", a.insert())
	}
	if traffic(); paused {
		w.control(script.Pause)
		w.control(script.Step) // a job is paused only once it has tried to move
	}
	w.cancel(traffic)
	w.followUp()
}

// followUp tries the table once the job has ended or failed, also with writes that it may have to refuse.
func (w *writer) followUp() {
	a := w.own(first)
	a.collide("INSERT", a.stored(), a.keys()[0])
	a.insertWith(inTurn(w, where(a.focus(), func(f *field) bool { return !f.Automatic })), null)
	a.update(a.insert(), inTurn(w, a.focus()))
}

// duplicateAt tries duplicates of rows whose keys have come and gone in each earlier phase. One that is accepted must fail the job.
func duplicateAt(w *writer, at int) {
	var rows []*row
	for w.move(); w.at < at; w.move() {
		a := w.own(first)
		moved, renewed := a.stored(), a.stored()
		a.thereAndBack(moved)
		a.reinsert("INSERT", renewed)
		rows = append(rows, moved, renewed)
	}
	a := w.own(first)
	for _, r := range append(rows, a.stored()) {
		a.collide("INSERT", r, a.keys()[0])
	}
	w.finish(w.step.after)
}

func handOverThroughout(w *writer) {
	w.throughout(func() {
		a := w.own(first)
		a.handOver("INSERT IGNORE", a.stored())
		a.reinsert("REPLACE", a.insert())
	})
}

func spanOnNeighbours(w *writer) {
	w.begin(second, "")
	for _, p := range w.neighbours() {
		if a := w.as(second, p); len(a.live) > 0 {
			a.delete(a.live[0])
		}
	}
	w.moveTo(len(w.step.holds))
	w.end(second, "COMMIT")
	w.finish(w.step.after)
}

func storeOddValues(w *writer) {
	for range 3 {
		w.own(first).storeOdd()
	}
	w.finish(w.step.after)
	w.own(first).read(2)
}

func pauseThroughout(w *writer) {
	for w.move(); w.running() && !w.shows(); {
		w.pause(func() { w.own(first).thereAndBack(w.own(first).insert()) })
	}
	w.finish(w.step.after)
}

func (w *writer) pause(traffic func()) {
	w.control(script.Pause)
	w.control(script.Step)
	traffic()
	w.control(script.Resume) // it makes its next change at once
	w.moved()
}
