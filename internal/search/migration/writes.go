package migration

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
)

// actor is a client at work on one table. Each of its statements does nothing if the table or the row is not there.
type actor struct {
	*writer
	*stock
	client string
	pool   *pool
	// t is nil while the table is not there.
	t *table
}

func (w *writer) as(client string, p *pool) actor {
	return actor{w, w.stocks[p], client, p, w.sees(client, p)}
}

// stored returns a row of the table, if possible one that no statement has touched.
func (a actor) stored() *row {
	switch {
	case len(a.unused) > 1 && a.step.rows == poolRows && tableOf(a.step.before, a.pool) != nil:
		return a.store(0)
	case len(a.live) == 0:
		return a.insert()
	}
	return inTurn(a.writer, a.live)
}

// fresh returns a row that the table lacks. If it has all that fit, one is deleted first.
func (a actor) fresh() (r *row) {
	if len(a.unused) == 0 && len(a.gone) == 0 {
		a.delete(inTurn(a.writer, a.live))
	}
	switch {
	case len(a.unused) > 0:
		r, a.unused = a.unused[0].clone(), a.unused[1:]
	case len(a.gone) > 0:
		r, a.gone = a.gone[0], a.gone[1:]
	}
	return r
}

// focus returns the columns that the job bears on, or else those of the indexes, or else all.
func (a actor) focus() []*field {
	if a.t == nil {
		return nil
	}
	indexed := slices.Concat(mapped(a.t.Indexes, a.t.keyOf)...)
	return firstOf([][]*field{a.t.having(a.step.focus), distinct(indexed), a.t.writable()}, func(fields []*field) bool { return len(fields) > 0 })
}

// aside returns a column that the job does not bear on and that names no row, or else any.
func (a actor) aside() *field {
	if a.t == nil {
		return nil
	}
	others := where(a.t.writable(), func(f *field) bool { return !slices.Contains(a.t.handle(), f) })
	return cmp.Or(inTurn(a.writer, where(others, func(f *field) bool { return !slices.Contains(a.step.focus, f.column) })), inTurn(a.writer, others), inTurn(a.writer, a.t.writable()))
}

// keys returns the unique keys that the table has before the job or after it, those of the focus first. A table with none has its focus.
func (a actor) keys() (keys [][]*field) {
	for _, t := range where([]*table{tableOf(a.step.after, a.pool), tableOf(a.step.before, a.pool)}, func(t *table) bool { return t != nil && a.t != nil }) {
		for _, key := range t.uniqueKeys() {
			if own := a.t.having(columnsOf(key)); len(own) > 0 && !slices.ContainsFunc(keys, func(other []*field) bool { return slices.Equal(own, other) }) {
				keys = append(keys, own)
			}
		}
	}
	if len(keys) == 0 {
		return [][]*field{a.focus()}
	}
	inFocus := func(key []*field) bool { return share(columnsOf(key), a.step.focus) }
	return slices.Concat(where(keys, inFocus), where(keys, func(key []*field) bool { return !inFocus(key) }))
}

func condition(fields []*field, r *row) string {
	terms := mapped(fields, func(f *field) string {
		if r.values[f.column] == null {
			return f.quoted() + " IS NULL"
		}
		return f.quoted() + " = " + f.literal(r.values[f.column])
	})
	return when(len(terms) > 0, " WHERE "+strings.Join(terms, " AND "))
}

// send writes a row with some verb. It does not reckon with the outcome.
func (a actor) send(verb string, r *row, fields []*field, suffix string) {
	a.exec(a.client, verb+" INTO "+a.t.quoted()+" "+valuesClause(fields, r)+suffix)
}

// put writes a row that is expected to stay.
func (a actor) put(verb string, r *row) *row {
	if a.t == nil || r == nil {
		return nil
	}
	a.send(verb, r, a.t.writable(), "")
	a.live = append(a.live, r)
	return r
}

func (a actor) insert() *row { return a.put("INSERT", a.fresh()) }

// insertDefaults leaves to the server each column that it may, but for those that name the row.
func (a actor) insertDefaults() *row {
	r := a.fresh()
	if a.t == nil || r == nil {
		return nil
	}
	a.send("INSERT", r, where(a.t.writable(), func(f *field) bool { return !f.optional() || slices.Contains(a.t.handle(), f) }), "")
	a.live = append(a.live, r)
	return r
}

// insertWith inserts a row that has a given value in one column.
func (a actor) insertWith(f *field, v value) *row {
	r := a.fresh()
	if r != nil && f != nil {
		r.values[f.column] = v
	}
	return a.put("INSERT", r)
}

// oddValue returns NULL or an unusual value. NULL for an automatic id would leave the row without a name.
func (a actor) oddValue(f *field) value {
	if f == nil || len(f.unusual) == 0 || !f.Automatic && chance(a.rng, 25) {
		return null
	}
	return oneOf(a.rng, f.unusual...)
}

// storeOdd gives the table a first row with an unusual value in the focus.
func (a actor) storeOdd() {
	if f := inTurn(a.writer, a.focus()); f != nil && len(a.unused) > 1 {
		r := a.fresh()
		r.values[f.column] = a.oddValue(f)
		a.odd, a.live = append(a.odd, r), append(a.live, r.clone())
	}
}

// rival returns a new row that has the key of another. An array only shares an element, and with loosely set a string only its letters.
func (a actor) rival(of *row, key []*field, loosely bool) *row {
	if of == nil {
		return nil
	}
	was, r := of.clone(), a.fresh()
	for i := 0; r != nil && i < len(key); i++ {
		c := key[i].column
		if r.values[c] = was.values[c]; loosely || c.ever("json") {
			r.values[c] = c.alike(was.values[c])
		}
	}
	return r
}

// collide writes a rival of a row with INSERT, INSERT IGNORE or REPLACE.
func (a actor) collide(verb string, of *row, key []*field) {
	r := a.rival(of, key, chance(a.rng, 20))
	switch {
	case a.t == nil || r == nil:
	case verb == "REPLACE":
		a.forget(of)
		a.put(verb, r)
	default:
		a.send(verb, r, a.t.writable(), "")
	}
}

// upsert updates a row through one of its keys.
func (a actor) upsert(of *row, key []*field) {
	r := a.rival(of, key, false)
	if a.t == nil || r == nil {
		return
	}
	others := where(a.t.writable(), func(f *field) bool { return !slices.Contains(key, f) && !slices.Contains(a.t.handle(), f) })
	f := cmp.Or(inTurn(a.writer, others), a.aside())
	a.send("INSERT", r, a.t.writable(), " ON DUPLICATE KEY UPDATE "+f.quoted()+" = "+f.literal(r.values[f.column]))
	of.values[f.column] = r.values[f.column]
}

// set gives one column of a row a value.
func (a actor) set(r *row, f *field, v value) {
	if a.t == nil || r == nil || f == nil {
		return
	}
	if own := a.t.having([]*column{f.column}); len(own) > 0 {
		a.exec(a.client, "UPDATE "+a.t.quoted()+" SET "+own[0].quoted()+" = "+f.literal(v)+condition(a.t.handle(), r))
		r.values[f.column] = v
	}
}

// update gives one column of a row a value that fits and that no row has. It returns the former one.
func (a actor) update(r *row, f *field) (former value) {
	if r == nil || f == nil {
		return null
	}
	former = r.values[f.column]
	differs := func(other *row) bool { return other.values[f.column] != former }
	if at := slices.IndexFunc(a.unused, differs); at >= 0 {
		// The row that gives up its value takes the old one, which so comes into use again.
		giver := a.unused[at].clone()
		a.set(r, f, giver.values[f.column])
		giver.values[f.column] = former
		a.unused, a.gone = slices.Delete(slices.Clone(a.unused), at, at+1), append(a.gone, giver)
	} else if other := cmp.Or(firstOf(a.gone, differs), firstOf(a.live, differs)); other != nil {
		a.set(r, f, other.values[f.column])
	}
	return former
}

// rewriteAll updates every row to what it is.
func (a actor) rewriteAll() {
	if f := inTurn(a.writer, where(a.focus(), (*field).stable)); f != nil {
		a.exec(a.client, "UPDATE "+a.t.quoted()+" SET "+f.quoted()+" = "+f.quoted())
	}
}

func (a actor) delete(r *row) {
	if a.t != nil && r != nil {
		a.exec(a.client, "DELETE FROM "+a.t.quoted()+condition(a.t.handle(), r))
		a.forget(r)
		a.gone = append(a.gone, r.clone())
	}
}

func (a actor) forget(r *row) {
	a.live = slices.DeleteFunc(a.live, func(other *row) bool { return other == r })
}

// thereAndBack gives a row another value in the focus, and then its own again.
func (a actor) thereAndBack(r *row) {
	f := inTurn(a.writer, a.focus())
	a.set(r, f, a.update(r, f))
}

// reinsert deletes a row, and writes it again with some verb.
func (a actor) reinsert(verb string, r *row) {
	a.delete(r)
	a.put(verb, r)
}

// handOver deletes a row, and gives its key to a new one.
func (a actor) handOver(verb string, r *row) {
	heir := a.rival(r, a.keys()[0], false)
	a.delete(r)
	a.put(verb, heir)
}

func (a actor) selection() string {
	return "SELECT " + cmp.Or(list(where(a.t.fields, (*field).stable), (*field).quoted), "COUNT(*)") + " FROM " + a.t.quoted()
}

// scan reads the whole table.
func (a actor) scan() {
	if a.t != nil {
		a.exec(a.client, a.selection())
	}
}

// read reads through some indexes, those of the focus first: in full, and by the keys of some rows.
func (a actor) read(mostIndexes int) {
	if a.t == nil {
		return
	}
	indexes := where(a.t.Indexes, func(x trace.Index) bool { return !x.Invisible })
	inFocus := func(x trace.Index) bool { return share(columnsOf(a.t.keyOf(x)), a.step.focus) }
	indexes = slices.Concat(where(indexes, inFocus), shuffled(a.rng, where(indexes, func(x trace.Index) bool { return !inFocus(x) })))
	for _, x := range indexes[:min(len(indexes), mostIndexes)] {
		a.exec(a.client, a.selection()+" FORCE INDEX ("+sqlfile.Quote(x.Name)+")")
		rows := shuffled(a.rng, slices.Concat(a.live, a.gone))
		if f := a.t.field(x.Parts[0].Column); f != nil && f.names() && f.stable() && len(rows) > 0 {
			keys := list(rows[:min(len(rows), 4)], func(r *row) string { return f.literal(r.values[f.column]) })
			a.exec(a.client, a.selection()+" WHERE "+f.quoted()+" IN ("+keys+")")
		}
	}
}

// prepare gives the client an insert, an update and a read, and returns a way to execute all three.
func (a actor) prepare() (execute func()) {
	if a.t == nil || len(a.t.handle()) == 0 {
		return func() {}
	}
	// As in an application that is deployed before the migration, they name only the columns that outlast it.
	lasting := where(a.t.writable(), func(f *field) bool {
		after := tableOf(a.step.after, a.pool)
		return after != nil && after.field(f.Name) != nil
	})
	handle, f := a.t.handle(), a.focus()[0]
	byHandle := " WHERE " + strings.Join(mapped(handle, func(f *field) string { return f.quoted() + " = ?" }), " AND ")
	for _, statement := range [...][2]string{
		{"i", "INSERT INTO " + a.t.quoted() + " (" + list(lasting, (*field).quoted) + ") VALUES (" + list(lasting, func(*field) string { return "?" }) + ")"},
		{"u", "UPDATE " + a.t.quoted() + " SET " + f.quoted() + " = ?" + byHandle},
		{"s", a.selection() + byHandle},
	} {
		a.exec(a.client, "PREPARE "+statement[0]+" FROM '"+escape.Replace(statement[1])+"'")
	}
	using := func(r *row, fields []*field) string {
		return list(fields, func(f *field) string { return f.literal(r.values[f.column]) })
	}
	return func() {
		r, giver := a.fresh(), a.fresh()
		if r == nil || giver == nil || len(lasting) == 0 {
			return
		}
		a.exec(a.client, "EXECUTE i USING "+using(r, lasting))
		a.exec(a.client, "EXECUTE u USING "+using(giver, []*field{f})+", "+using(r, handle))
		r.values[f.column], a.live = giver.values[f.column], append(a.live, r)
		a.exec(a.client, "EXECUTE s USING "+using(r, handle))
	}
}
