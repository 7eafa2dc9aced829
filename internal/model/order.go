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
	maxStates  = 128
	maxChoices = 512
	maxBlocked = 16 // far fewer have more orders than maxStates
)

// advance returns the states in which c has gone one stage further than in w.
// If there are none, the deviation says why.
func (m *model) advance(w *state, c *call) ([]*state, *Deviation) {
	at := c.client.index
	if w.clients[at].stage == evaluated {
		next, deviation := m.conclude(w, c)
		if deviation != nil {
			return nil, deviation
		}
		return []*state{next.withClient(at, clientState{next.clients[at].txn, concluded})}, nil
	}
	var (
		states []*state
		why    *Deviation
	)
	for _, reading := range c.readings() {
		var choose chooser
		for n := 0; n == 0 || choose.next(); n++ {
			if n == maxChoices {
				c.unsure = true
				return m.advance(w, c)
			}
			next, deviation := m.attempt(w, reading, &choose)
			if deviation == nil {
				states = append(states, next.withClient(at, clientState{next.clients[at].txn, evaluated}))
			}
			why = closer(why, deviation)
		}
	}
	return states, why
}

// closer prefers the explanation in which the model agrees that the statement succeeds.
func closer(a, b *Deviation) *Deviation {
	if a == nil || b != nil && a.Kind == MissingError && b.Kind != MissingError {
		return b
	}
	return a
}

// interleave adds the states in which blocked statements have got further by now.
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
	for _, w := range m.states {
		seen[string(w.fingerprint(nil))] = true
	}
	for i := 0; i < len(m.states) && len(m.states) <= maxStates; i++ {
		for _, c := range m.clients {
			if c.waiting == nil || c.waiting.queued || m.states[i].clients[c.index].stage == concluded {
				continue
			}
			further, _ := m.advance(m.states[i], c.waiting)
			for _, w := range further {
				if key := string(w.fingerprint(nil)); !seen[key] {
					seen[key] = true
					m.states = append(m.states, w)
				}
			}
		}
	}
	m.bound()
}

// settle takes c to its end in every state, and keeps those that explain its result.
func (m *model) settle(c *call) {
	m.interleave()
	c.client.waiting = nil
	states, why := m.finish(m.states, c)
	if len(states) == 0 {
		m.deviate(why)
		states = m.recover(c, why)
	}
	m.states = distinct(states)
	m.bound()
	m.noteRows()
}

func (m *model) finish(from []*state, c *call) (states []*state, why *Deviation) {
	at := c.client.index
	for _, w := range from {
		if w.clients[at].stage == concluded {
			states = append(states, w.withClient(at, clientState{txn: w.clients[at].txn}))
			continue
		}
		further, deviation := m.advance(w, c)
		if len(further) > 0 {
			further, deviation = m.finish(further, c)
		}
		states, why = append(states, further...), closer(why, deviation)
	}
	return states, why
}

// recover goes on after a deviation. A statement that failed has changed nothing.
// After any other the model knows nothing of the rows, so that one fault is reported once.
func (m *model) recover(c *call, why *Deviation) []*state {
	failed := why.Kind == UnexpectedError
	c.unsure = c.unsure || !failed
	m.each(func(w *state) *state {
		next, _ := m.attempt(w, c, &chooser{})
		if next == nil || c.autocommit {
			return w.withClient(c.client.index, clientState{})
		}
		return next.withClient(c.client.index, clientState{txn: next.clients[c.client.index].txn})
	})
	if !failed {
		m.giveUp()
	}
	return m.states
}

func (m *model) bound() {
	if len(m.states) > maxStates {
		m.giveUp()
	}
}

// giveUp keeps one state that claims nothing about any row.
func (m *model) giveUp() {
	m.states = m.states[:1]
	m.forgetRows()
	w := &state{m.states[0].tables, slices.Clone(m.states[0].clients)}
	for _, c := range m.clients {
		if x := w.clients[c.index].txn; x != nil {
			w.clients[c.index].txn = x.lost()
		}
		if c.waiting != nil {
			c.waiting.unsure = true
		}
	}
	m.states[0] = w
}

func (m *model) each(change func(*state) *state) {
	for i, w := range m.states {
		m.states[i] = change(w)
	}
	m.states = distinct(m.states)
}

// keep drops the states that an observation rules out. It reports false, and
// drops none, if that would be all of them.
func (m *model) keep(possible func(*state) bool) bool {
	left := slices.DeleteFunc(slices.Clone(m.states), func(w *state) bool { return !possible(w) })
	if len(left) > 0 {
		m.states = left
	}
	return len(left) > 0
}
