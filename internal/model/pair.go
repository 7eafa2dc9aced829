package model

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
)

func hasOpaque(cells trace.Row) bool { return slices.ContainsFunc(cells, eval.IsOpaque) }

// mayEqual reports whether two rows of one table may hold the same values.
func mayEqual(a, b trace.Row) bool {
	covers := func(x, y trace.Cell) bool { return eval.IsOpaque(x) && (!y.Null || eval.MayBeNull(x)) }
	return slices.EqualFunc(a, b, func(x, y trace.Cell) bool { return x == y || covers(x, y) || covers(y, x) })
}

// fitsRows is SameRows, where an opaque cell of want stands for any value that it may have.
func fitsRows(want, got []trace.Row) bool {
	if !slices.ContainsFunc(want, hasOpaque) {
		return SameRows(want, got)
	}
	return len(want) == len(got) && !slices.ContainsFunc(pair(want, got), func(p partner) bool { return p.row == nil })
}

// shown returns want for people: a row that fits one of got is spelt as that, and any other opaque cell is a question mark.
func shown(want, got []trace.Row) []trace.Row {
	if !slices.ContainsFunc(want, hasOpaque) {
		return want
	}
	out := make([]trace.Row, len(want))
	for i, p := range pair(want, got) {
		if out[i] = p.row; p.row != nil {
			continue
		}
		for _, c := range want[i] {
			if eval.IsOpaque(c) {
				c.Text = "?"
			}
			out[i] = append(out[i], c)
		}
	}
	return out
}

// partner is the observed row that one of the model's was paired with, or nil.
type partner struct {
	row trace.Row
	// only: no other observed row could have been.
	only bool
}

// pattern is the model's rows that are alike, but for what their opaque cells hold.
type pattern struct {
	want, got  []int
	candidates int
	visited    int // by the search for which observed row, from 1
}

// pair gives as many rows of want as it can a row of got that they fit. Rows are
// looked up by their known cells, so that the time is near linear in their number.
func pair(want, got []trace.Row) []partner {
	patterns, masks := map[string]*pattern{}, map[string]trace.Row{}
	for i, cells := range want {
		mask := maskOf(cells)
		masks[string(appendRow(nil, mask))] = mask
		key := string(appendRow(nil, masked(cells, mask)))
		if patterns[key] == nil {
			patterns[key] = &pattern{}
		}
		patterns[key].want = append(patterns[key].want, i)
	}
	order := sortedValues(masks)
	options := make([][]*pattern, len(got))
	for i, cells := range got {
		if exact := patterns[string(appendRow(nil, cells))]; exact != nil && len(exact.got) < len(exact.want) {
			exact.got = append(exact.got, i)
			continue
		}
		for _, mask := range order {
			if p := patterns[string(appendRow(nil, masked(cells, mask)))]; p != nil && mayEqual(want[p.want[0]], cells) {
				options[i], p.candidates = append(options[i], p), p.candidates+1
			}
		}
	}
	for i := range got {
		place(options, i, i+1)
	}
	partners := make([]partner, len(want))
	for _, p := range patterns {
		for n, i := range p.got {
			partners[p.want[n]] = partner{got[i], p.candidates <= 1}
		}
	}
	return partners
}

// place finds an observed row a pattern with room, if need be by moving others on.
func place(options [][]*pattern, row, search int) bool {
	for _, p := range options[row] {
		if len(p.got) < len(p.want) {
			p.got = append(p.got, row)
			return true
		}
	}
	for _, p := range options[row] {
		if p.visited == search {
			continue
		}
		p.visited = search
		for n, other := range p.got {
			if place(options, other, search) {
				p.got[n] = row
				return true
			}
		}
	}
	return false
}

// maskOf returns a row that has only the opaque cells of another, with no tags.
func maskOf(cells trace.Row) trace.Row {
	mask := make(trace.Row, len(cells))
	for i, c := range cells {
		if eval.IsOpaque(c) {
			mask[i] = eval.Opaque(0, eval.MayBeNull(c))
		}
	}
	return mask
}

func masked(cells, mask trace.Row) trace.Row {
	out := slices.Clone(cells)
	for i := range min(len(cells), len(mask)) {
		if eval.IsOpaque(mask[i]) {
			out[i] = mask[i]
		}
	}
	return out
}

func sortedValues(rows map[string]trace.Row) (out []trace.Row) {
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		out = append(out, rows[key])
	}
	return out
}
