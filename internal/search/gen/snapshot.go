package gen

import "slices"

// shown returns the version of r that c's statement meets, which may be none. The prediction has the newest, but
// nobody sees or waits for an optimistic transaction's writes, and it sees none that are later than its start.
func (p *prediction) shown(c *client, t *table, r row) row {
	for _, other := range p.clients {
		if other == c || !other.optimistic {
			continue
		}
		if i := other.firstChange(r); i >= 0 && p.ops[r.written].Client == other.name {
			r = other.changes[i].before
			break
		}
	}
	if !c.open || !c.optimistic || r.written < c.began || p.ops[r.written].Client == c.name {
		return r
	}
	for _, old := range slices.Backward(t.gone) {
		if old.id == r.id && (old.written < c.began || p.ops[old.written].Client == c.name) {
			return old
		}
	}
	return row{}
}

// firstChange returns the place of the open transaction's first write to that row, or -1.
func (c *client) firstChange(r row) int {
	return slices.IndexFunc(c.changes, func(ch change) bool { return ch.after.id == r.id })
}
