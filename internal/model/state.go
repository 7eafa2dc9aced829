package model

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// generation is one public definition in the life of a table.
type generation struct {
	slot int           // the table's identity, which lasts through renames
	def  *schema.Table // nil if the model has lost track of it
	prev *generation
	// moved: making this generation took rows away, or swapped them with another table's.
	moved bool
	// exchanged is the generation of another table whose rows this one took over, or nil.
	exchanged *generation
}

// row is immutable. Its id lasts through updates, and rev names the write that made this version.
type row struct {
	id, rev int
	cells   trace.Row
}

// table is the committed rows of a table at one moment. It is immutable.
type table struct {
	gen   *generation
	rows  []*row
	known bool
	rev   int    // of the last write
	old   *table // as it stood just before gen became public
}

// state is one way that things may stand. Where the server is free to choose,
// the model keeps a state for each choice, until an observation rules it out.
// A state is immutable, and so is all that it points to.
type state struct {
	tables  []*table      // by slot
	clients []clientState // by client
}

// clientState is a client's part of a state.
type clientState struct {
	txn *txn
	// stage is how far the client's blocked statement has come.
	stage stage
}

func (w *state) withTable(t *table) *state {
	next := &state{slices.Clone(w.tables), w.clients}
	if t.gen.slot == len(next.tables) {
		next.tables = append(next.tables, nil)
	}
	next.tables[t.gen.slot] = t
	return next
}

func (w *state) withClient(client int, s clientState) *state {
	if w.clients[client] == s {
		return w
	}
	next := &state{w.tables, slices.Clone(w.clients)}
	next.clients[client] = s
	return next
}

func (w *state) withTxn(client int, x *txn) *state {
	return w.withClient(client, clientState{x, w.clients[client].stage})
}

// forget makes a table's rows unknown, until a check reads them again.
func (w *state) forget(slot, rev int) *state {
	return w.withTable(&table{gen: w.tables[slot].gen, rev: rev})
}

func (w *state) forgetAll(rev int) *state {
	for slot := range w.tables {
		w = w.forget(slot, rev)
	}
	return w
}

// as returns the table's rows as a client sees them that uses generation g.
func (t *table) as(g *generation) ([]*row, bool) {
	switch {
	case !t.known || g.def == nil:
		return nil, false
	case t.gen == g:
		return t.rows, true
	case t.gen.prev == g: // the client is one version behind
		if t.gen.moved || t.old == nil {
			return nil, false
		}
		if sameLayout(g.def, t.gen.def) {
			return t.rows, true
		}
		return t.old.rows, t.old.known && t.old.rev == t.rev
	case g.prev == nil || g.moved:
		return nil, false
	}
	rows, ok := t.as(g.prev) // the snapshot is older than the client's schema
	if !ok {
		return nil, false
	}
	rows, problem := convertRows(rows, g.prev.def, g.def)
	return rows, problem.must == 0 && !problem.unsure
}

func convertRows(rows []*row, from, to *schema.Table) ([]*row, problems) {
	var t problems
	if sameLayout(from, to) {
		return rows, t
	}
	out := make([]*row, len(rows))
	for i, r := range rows {
		cells, u := convert(r.cells, from, to)
		out[i] = &row{r.id, r.rev, cells}
		t.add(u)
	}
	return out, t
}

func cellsOf(rows []*row) []trace.Row {
	out := make([]trace.Row, len(rows))
	for i, r := range rows {
		out[i] = r.cells
	}
	return out
}

// distinct drops each state that equals an earlier one.
func distinct(states []*state) []*state {
	if len(states) < 2 {
		return states
	}
	seen := make(map[string]bool, len(states))
	return slices.DeleteFunc(states, func(w *state) bool {
		key := string(w.fingerprint(nil))
		was := seen[key]
		seen[key] = true
		return was
	})
}

func (w *state) fingerprint(b []byte) []byte {
	for _, t := range w.tables {
		b = t.fingerprint(b)
	}
	for _, s := range w.clients {
		b = append(b, '|', byte(s.stage))
		if s.txn != nil {
			b = s.txn.fingerprint(b)
		}
	}
	return b
}

func (t *table) fingerprint(b []byte) []byte {
	b = strconv.AppendInt(strconv.AppendBool(b, t.known), int64(t.rev), 36)
	for _, r := range t.rows {
		b = r.fingerprint(b)
	}
	return b
}

func (r *row) fingerprint(b []byte) []byte {
	if r == nil {
		return append(b, '-')
	}
	b = strconv.AppendInt(append(b, '('), int64(r.id), 36)
	b = strconv.AppendInt(append(b, '@'), int64(r.rev), 36)
	return appendRow(b, r.cells)
}

func appendRow(b []byte, cells trace.Row) []byte {
	for _, c := range cells {
		if c.Null {
			b = append(b, 1)
		}
		b = append(append(b, 0), c.Text...)
	}
	return b
}

// SameRows compares two multisets of rows.
func SameRows(a, b []trace.Row) bool {
	if len(a) != len(b) {
		return false
	}
	if slices.EqualFunc(a, b, slices.Equal) {
		return true
	}
	counts := make(map[string]int, len(a))
	var key []byte
	for i := range a {
		key = appendRow(key[:0], a[i])
		counts[string(key)]++
		key = appendRow(key[:0], b[i])
		counts[string(key)]--
	}
	for _, n := range counts {
		if n != 0 {
			return false
		}
	}
	return true
}
