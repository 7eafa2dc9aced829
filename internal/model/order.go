package model

import "slices"

// A blocked statement is evaluated at some moment before its result arrives, and
// in autocommit it commits at some later one. The model tries every such order.
type stage uint8

const (
	sent stage = iota
	evaluated
	concluded
)

// Past these bounds the model gives up the rows until the next check.
const (
	maxWorlds  = 128
	maxChoices = 512
	maxBlocked = 16 // far fewer have more orders than maxWorlds
)

// advance returns the worlds in which c has gone one stage further than in w.
// If there are none, the deviation says why.
func (m *model) advance(w *world, c *call) ([]*world, *Deviation) {
	at := c.client.seat
	if w.clients[at].stage == evaluated {
		next, deviation := m.conclude(w, c)
		if deviation != nil {
			return nil, deviation
		}
		return []*world{next.withSeat(at, seat{next.clients[at].txn, concluded})}, nil
	}
	var (
		worlds []*world
		why    *Deviation
		choose chooser
	)
	for n := 0; n == 0 || choose.next(); n++ {
		if n == maxChoices {
			c.unsure = true
			return m.advance(w, c)
		}
		next, deviation := m.attempt(w, c, &choose)
		if deviation == nil {
			worlds = append(worlds, next.withSeat(at, seat{next.clients[at].txn, evaluated}))
		}
		why = nearer(why, deviation)
	}
	return worlds, why
}

// nearer prefers the explanation in which the model agrees that the statement succeeds.
func nearer(a, b *Deviation) *Deviation {
	if a == nil || b != nil && a.Kind == MissingError && b.Kind != MissingError {
		return b
	}
	return a
}

// interleave adds the worlds in which blocked statements have got further by now.
func (m *model) interleave() {
	blocked := 0
	for _, c := range m.clients {
		if c.waiting != nil {
			blocked++
		}
	}
	if blocked > maxBlocked {
		m.giveUp()
	}
	if blocked == 0 || blocked > maxBlocked {
		return
	}
	seen := map[string]bool{}
	for _, w := range m.worlds {
		seen[string(w.fingerprint(nil))] = true
	}
	for i := 0; i < len(m.worlds) && len(m.worlds) <= maxWorlds; i++ {
		for _, c := range m.clients {
			if c.waiting == nil || m.worlds[i].clients[c.seat].stage == concluded {
				continue
			}
			further, _ := m.advance(m.worlds[i], c.waiting)
			for _, w := range further {
				if key := string(w.fingerprint(nil)); !seen[key] {
					seen[key] = true
					m.worlds = append(m.worlds, w)
				}
			}
		}
	}
	m.bound()
}

// settle takes c to its end in every world, and keeps those that explain its result.
func (m *model) settle(c *call) {
	m.interleave()
	c.client.waiting = nil
	worlds, why := m.finish(m.worlds, c)
	if len(worlds) == 0 {
		m.deviate(why)
		worlds = m.recover(c, why)
	}
	m.worlds = distinct(worlds)
	m.bound()
	m.noteRows()
}

func (m *model) finish(from []*world, c *call) (worlds []*world, why *Deviation) {
	at := c.client.seat
	for _, w := range from {
		if w.clients[at].stage == concluded {
			worlds = append(worlds, w.withSeat(at, seat{txn: w.clients[at].txn}))
			continue
		}
		further, deviation := m.advance(w, c)
		if len(further) > 0 {
			further, deviation = m.finish(further, c)
		}
		worlds, why = append(worlds, further...), nearer(why, deviation)
	}
	return worlds, why
}

// recover goes on after a deviation. A statement that failed has changed nothing.
// After any other the model knows nothing of the rows, so that one fault is reported once.
func (m *model) recover(c *call, why *Deviation) []*world {
	failed := why.Kind == UnexpectedError
	c.unsure = c.unsure || !failed
	m.each(func(w *world) *world {
		next, _ := m.attempt(w, c, &chooser{})
		if next == nil || c.autocommit {
			return w.withSeat(c.client.seat, seat{})
		}
		return next.withSeat(c.client.seat, seat{txn: next.clients[c.client.seat].txn})
	})
	if !failed {
		m.giveUp()
	}
	return m.worlds
}

func (m *model) bound() {
	if len(m.worlds) > maxWorlds {
		m.giveUp()
	}
}

// giveUp keeps one world that claims nothing about any row.
func (m *model) giveUp() {
	m.worlds = m.worlds[:1]
	m.forgetRows()
	w := &world{m.worlds[0].tables, slices.Clone(m.worlds[0].clients)}
	for _, c := range m.clients {
		if x := w.clients[c.seat].txn; x != nil {
			w.clients[c.seat].txn = x.lost()
		}
		if c.waiting != nil {
			c.waiting.unsure = true
		}
	}
	m.worlds[0] = w
}

func (m *model) each(change func(*world) *world) {
	for i, w := range m.worlds {
		m.worlds[i] = change(w)
	}
	m.worlds = distinct(m.worlds)
}

// keep drops the worlds that an observation rules out. It reports false, and
// drops none, if that would be all of them.
func (m *model) keep(possible func(*world) bool) bool {
	left := slices.DeleteFunc(slices.Clone(m.worlds), func(w *world) bool { return !possible(w) })
	if len(left) > 0 {
		m.worlds = left
	}
	return len(left) > 0
}
