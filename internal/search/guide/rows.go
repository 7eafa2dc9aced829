package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/model"
)

// write is the last write to a row or a key.
type write struct {
	client string
	step   int
	what   uint64
}

// beganBefore reports whether c's transaction began before the write of another client.
func (c *client) beganBefore(d write) bool {
	return c.open && d.client != "" && d.client != c.name && d.step > c.began
}

// version is a write to a row, with the key that the row had before.
type version struct {
	write
	row, key, period uint64
	// conflicting describes the write if it was made over that of another client, and is otherwise 0.
	conflicting uint64
}

// changed notes a write to a row under a running job.
func (r *reader) changed(j *job, c *client, kind uint64, change model.RowChange) {
	before, after := keyOf(j, change, change.Before), keyOf(j, change, change.After)
	act := mix(bit(before == 0), bit(after == 0), bit(before == after))
	for _, trait := range j.traits {
		r.note(shape, j.kind, trait, kind)
	}
	row, now := mix(word(j.Name), uint64(change.Row)), period(j, c)
	var conflicting uint64
	if last, ok := r.lastWrite(row); ok && before != 0 {
		back := bit(after != 0 && after == last.key && after != before)
		if last.conflicting != 0 {
			r.note(afterConflict, last.conflicting, bit(after == 0), bit(c.open))
		}
		if last.period != now {
			r.note(rowPair, j.kind, last.period, now, back)
		}
		if c.beganBefore(last.write) {
			conflicting = mix(j.mechanism, now, back, bit(before == after), bit(after == 0))
			if !c.stale {
				conflicting = mix(back, bit(before == after), bit(after == 0)) // under one schema, the job is beside the point
			}
			r.note(conflict, conflicting, bit(j.RollingBack))
		}
	}
	r.rows = append(r.rows, version{write{c.name, r.now, act}, row, before, now, conflicting})
	r.rekeyed(j, c, kind, change)
}

// untouched returns a tuple for each row that is left as a conflicting write made it.
func (r *reader) untouched() (endings []uint64) {
	for i, v := range r.rows {
		if v.conflicting != 0 && !slices.ContainsFunc(r.rows[i+1:], func(later version) bool { return later.row == v.row }) {
			endings = append(endings, tuple(afterConflict, v.conflicting))
		}
	}
	return endings
}

func (r *reader) lastWrite(row uint64) (version, bool) {
	for _, v := range slices.Backward(r.rows) {
		if v.row == row {
			return v, true
		}
	}
	return version{}, false
}
