package model

// chooser walks every combination of the choices that an evaluation makes, one for each run of it.
type chooser struct {
	made []choice
	at   int
}

type choice struct{ taken, of int }

// pick returns one of 0 … n-1.
func (c *chooser) pick(n int) int {
	if n == 1 {
		return 0
	}
	if c.at == len(c.made) {
		c.made = append(c.made, choice{of: n})
	}
	c.at++
	return c.made[c.at-1].taken
}

// next moves to the next combination, and reports false after the last.
func (c *chooser) next() bool {
	c.at = 0
	for len(c.made) > 0 {
		last := &c.made[len(c.made)-1]
		if last.taken++; last.taken < last.of {
			return true
		}
		c.made = c.made[:len(c.made)-1]
	}
	return false
}
