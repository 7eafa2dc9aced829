package migration

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// The clients. The migrator runs the migration's own writes, and only the second opens transactions that write.
const migrator, first, second = "m", "c1", "c2"

// writer writes one scenario, about one job. The statements ahead of that job are part of the setup.
type writer struct {
	*plan
	step *step
	rng  *rand.Rand
	ops  []script.Op
	// at is the place of the job among its holds, and tables is what clients see now.
	at     int
	tables []*table
	// kept holds the tables as each open transaction first saw them.
	kept map[string][]*table
	// settings holds what each client sets before its first statement.
	settings map[string][]string
	stocks   map[*pool]*stock
	// turn makes each choice between equals go another way than the last.
	turn int
}

// stock is the rows of one table in a scenario. Which rows the table begins with is settled only as statements ask for them.
type stock struct {
	// unused holds those that nothing has asked for, and initial those of the setup, as they are at first.
	unused, initial []*row
	// odd holds more rows for the setup, which the server may refuse.
	odd []*row
	// live holds those that the table is thought to have now, and gone the versions that it had.
	live, gone []*row
}

func (p *plan) newWriter(s *step, rng *rand.Rand) *writer {
	w := &writer{plan: p, step: s, rng: rng, tables: s.before, kept: map[string][]*table{}, settings: map[string][]string{}, stocks: map[*pool]*stock{}, turn: rng.IntN(poolRows)}
	needed := p.parentRows()
	for _, pool := range p.pools {
		st := &stock{}
		for _, r := range pool.rows {
			if st.unused = append(st.unused, r); needed[r] && s.rows == poolRows && tableOf(s.before, pool) != nil {
				st.store(len(st.unused) - 1)
			}
		}
		// Some rows are left alone, in each partition if there are few. Half of a small pool is kept for inserts.
		bystanders := min(2+len(pool.versions[0].Partitions), 6, (len(pool.rows)+1)/2, s.rows)
		for len(st.initial) < bystanders && tableOf(s.before, pool) != nil {
			if len(pool.rows) < poolRows && s.rows == poolRows {
				st.store(rng.IntN(len(st.unused)))
			} else {
				st.store(0)
			}
		}
		if s.rows == poolRows && len(st.unused) > 0 {
			from := rng.IntN(len(st.unused))
			st.unused = slices.Concat(st.unused[from:], st.unused[:from])
		}
		w.stocks[pool] = st
	}
	return w
}

// store makes an unused row one that the table begins with.
func (s *stock) store(at int) *row {
	r := s.unused[at]
	s.unused, s.initial, s.live = slices.Delete(s.unused, at, at+1), append(s.initial, r), append(s.live, r.clone())
	return s.live[len(s.live)-1]
}

// script puts the setup before the operations.
func (w *writer) script(title string) *script.Script {
	s := &script.Script{Headers: []script.Header{{Key: "title", Value: title}}, Ops: setups(w.creates)}
	earlier := w.steps[:slices.Index(w.steps, w.step)]
	// Rows from before the earlier statements differ from later ones, as in how they hold a column that was added.
	late, parents := map[*pool][]*row{}, w.parentRows()
	for _, pool := range w.pools {
		early := w.stocks[pool].initial
		switch t := tableOf(w.start, pool); {
		case t == nil:
			late[pool] = early
			continue
		case len(earlier) > 0 && pool.changed && w.step.rows == poolRows:
			cut := max((len(early)+1)/2, len(where(early, func(r *row) bool { return parents[r] }))) // those come first
			early, late[pool] = early[:cut], early[cut:]
		}
		s.Ops = append(s.Ops, insertion("INSERT", tableOf(w.start, pool), early)...)
	}
	s.Ops = slices.Concat(s.Ops, setups(w.late), setups(mapped(earlier, (*step).SQL)))
	for _, pool := range w.pools {
		if t := tableOf(w.step.before, pool); t != nil {
			s.Ops = append(s.Ops, insertion("INSERT IGNORE", t, slices.Concat(late[pool], w.stocks[pool].odd))...)
		}
	}
	s.Ops = append(s.Ops, w.ops...)
	return s
}

// parentRows returns the rows that others refer to.
func (p *plan) parentRows() map[*row]bool {
	all := map[*row]bool{}
	for _, pool := range p.pools {
		for _, r := range pool.rows {
			for _, parent := range r.parents {
				all[parent] = true
			}
		}
		for _, k := range p.referencesOf(pool) {
			if k.closesCycle && len(k.parent.rows) > 0 {
				all[k.parent.rows[0]] = true
			}
		}
	}
	return all
}

func insertion(verb string, t *table, rows []*row) []script.Op {
	if len(rows) == 0 {
		return nil
	}
	s := sqlfile.Statement{Text: verb + " INTO " + t.quoted() + " " + valuesClause(t.writable(), rows...), Variables: when(t.hasRandomIDs(), allowRandomIDs)}
	return []script.Op{{Verb: script.Setup, SQL: s.SQL()}}
}

func (t *table) hasRandomIDs() bool {
	return slices.ContainsFunc(t.fields, func(f *field) bool { return f.random })
}

// whole returns the migration from end to end with no client beside it, on tables with at most so many rows.
func (p *plan) whole(rows int) *script.Script {
	s := &script.Script{Headers: []script.Header{{Key: "title", Value: "the whole migration"}}, Ops: setups(p.creates)}
	for _, t := range p.start {
		s.Ops = append(s.Ops, insertion("INSERT", t, t.pool.rows[:min(rows, len(t.pool.rows))])...)
	}
	s.Ops = append(s.Ops, setups(p.late)...)
	for _, step := range p.steps {
		if step.job != "" {
			s.Ops = append(s.Ops, script.Op{Verb: script.Submit, Job: step.job, SQL: step.SQL()}, script.Op{Verb: script.Advance, Job: step.job, Phase: script.Done})
			continue
		}
		if step.Variables != "" {
			s.Ops = append(s.Ops, execOp(migrator, "SET "+step.Variables))
		}
		s.Ops = append(s.Ops, execOp(migrator, step.Text))
	}
	return s
}

func execOp(client, sql string) script.Op {
	return script.Op{Verb: script.Exec, Client: client, SQL: sqlparse.ClientStatement(sql)}
}

func (w *writer) exec(client, sql string) {
	if !slices.ContainsFunc(w.ops, func(op script.Op) bool { return op.Client == client }) {
		settings := w.settings[client]
		if slices.ContainsFunc(slices.Concat(w.step.before, w.step.after), (*table).hasRandomIDs) {
			settings = append(settings, "SET "+allowRandomIDs)
		}
		for _, setting := range settings {
			w.ops = append(w.ops, execOp(client, setting))
		}
	}
	if _, open := w.kept[client]; open && w.kept[client] == nil && !strings.HasPrefix(sql, "BEGIN") {
		w.kept[client] = w.tables
	}
	w.ops = append(w.ops, execOp(client, sql))
}

func (w *writer) begin(client, mode string) {
	w.exec(client, strings.TrimSpace("BEGIN "+mode))
	w.kept[client] = nil
}

func (w *writer) end(client, verb string) {
	if _, open := w.kept[client]; open {
		w.exec(client, verb)
		delete(w.kept, client)
	}
}

// sees returns a table as a client has it, or nil. A transaction keeps the schema of its first statement.
func (w *writer) sees(client string, p *pool) *table {
	if kept := w.kept[client]; kept != nil {
		return tableOf(kept, p)
	}
	return tableOf(w.tables, p)
}

func (w *writer) submit() {
	w.ops = append(w.ops, script.Op{Verb: script.Submit, Job: w.step.job, SQL: w.step.SQL()})
}

func (w *writer) control(verb script.Verb) {
	w.ops = append(w.ops, script.Op{Verb: verb, Job: w.step.job})
}

func (w *writer) check() { w.ops = append(w.ops, script.Op{Verb: script.Check}) }

// running reports whether the job has yet to leave its last hold.
func (w *writer) running() bool { return w.at < len(w.step.holds) }

// move takes the job one step on. It names no phase, since a job may hold at one twice.
func (w *writer) move() {
	w.control(script.Step)
	w.moved()
}

func (w *writer) moved() {
	if w.at++; w.running() {
		w.tables = w.step.holds[w.at].tables
	} else {
		w.tables = w.step.after
	}
}

func (w *writer) moveTo(at int) {
	for w.at < at {
		w.move()
	}
}

// finish takes the job to its end, however many steps are left. Clients then see these tables.
func (w *writer) finish(tables []*table) {
	w.end(second, "COMMIT")
	for last := w.ops[len(w.ops)-1]; last.Verb == script.Step; last = w.ops[len(w.ops)-1] {
		w.ops = w.ops[:len(w.ops)-1]
	}
	w.ops = append(w.ops, script.Op{Verb: script.Advance, Job: w.step.job, Phase: script.Done})
	w.at, w.tables = len(w.step.holds), tables
}

// cancel takes the job back a step at a time, with traffic before each. A job that shows already goes on instead.
func (w *writer) cancel(traffic func()) {
	const stepsBack = 3
	w.control(script.Cancel)
	for range min(w.at, stepsBack) {
		w.control(script.Step)
		traffic()
	}
	if w.shows() {
		w.finish(w.step.after)
	} else {
		w.finish(w.step.before)
	}
}

// shows reports whether clients see other names than before the job.
func (w *writer) shows() bool {
	names := func(tables []*table) (all []string) {
		for _, p := range w.step.subjects {
			if t := tableOf(tables, p); t != nil {
				all = append(all, t.Name, list(t.fields, (*field).quoted))
			}
		}
		return all
	}
	return !slices.Equal(names(w.tables), names(w.step.before))
}

// neighbours returns the tables that take part without being the job's own.
func (w *writer) neighbours() []*pool {
	return where(w.pools, func(p *pool) bool {
		joined := func(child, parent *pool) bool {
			return slices.ContainsFunc(w.referencesOf(child), func(k reference) bool { return k.parent == parent })
		}
		return p != w.subject() && (slices.Contains(w.step.subjects, p) || joined(p, w.subject()) || joined(w.subject(), p))
	})
}

// subject returns the job's own table.
func (w *writer) subject() *pool { return w.step.subjects[0] }

// inTurn returns one of some items, and another the next time.
func inTurn[T any](w *writer, items []T) (chosen T) {
	if w.turn++; len(items) == 0 {
		return chosen
	}
	return items[w.turn%len(items)]
}
