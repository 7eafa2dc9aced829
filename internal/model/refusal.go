package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// Refusal is a schema change that the server does not support, and so did not test.
type Refusal struct {
	Step int // that sent it
	Err  *trace.Error
	// Reason has no names or values, so that like refusals are counted together.
	Reason string
}

// Unsupported returns the schema changes of a history that met a limit of the server.
func Unsupported(t *trace.Trace) []Refusal {
	for i := range t.Steps {
		step := &t.Steps[i]
		met := step.Result != nil && isLimit(step.Result.Err)
		for _, u := range step.Updates {
			met = met || slices.ContainsFunc(u.Jobs, func(j trace.Job) bool { return isLimit(j.Err) }) ||
				slices.ContainsFunc(u.Arrivals, func(a trace.Arrival) bool { return isLimit(a.Result.Err) })
		}
		if met {
			return Follow(t).unsupported
		}
	}
	return nil
}

func isLimit(err *trace.Error) bool { return err != nil && causeOf(err) == limitation }

func (m *model) noteRefusal(step int, err *trace.Error, reason string) {
	reason = fmt.Sprintf("%s (error %d)", cmp.Or(reason, "a change that is not modelled"), err.Code)
	m.report.unsupported = append(m.report.unsupported, Refusal{step, err, reason})
}

// explains reports whether the scenario gave j a cause to fail with its error.
func (j *job) explains() bool {
	switch {
	case serverFault(j.Err) || j.Err.Unparsed():
		return j.unparsed
	case j.unfollowed, j.updatesAbsentIndex():
		return true
	case causeOf(j.Err) == 0 && j.refused: // servers have more words for a faulty statement than the model knows
		return true
	}
	return j.risks.admit(j.Err)
}

// updatesAbsentIndex reports whether j has failed over a name in UPDATE INDEXES, for which TiDB has the code of a name that is not allowed.
func (j *job) updatesAbsentIndex() bool {
	c, ok := firstChange(j.sql).(ast.Repartition)
	return ok && len(c.Indexes) > 0 && j.Err.Code == wrongIndexName && j.risks&badName != 0
}

// findLimit looks for the limit that j will fail over, under each definition that the server may check it against.
func (m *model) findLimit(j *job) {
	if !isLimit(j.finalErr) || j.limit != "" || !ast.IsDDL(j.sql) {
		return
	}
	l := limits{code: j.finalErr.Code}
	switch s := j.sql.(type) {
	case *ast.CreateTable:
		l.create(s)
	case *ast.RenameTable:
		l.name(s.To, wrongTableName)
	case *ast.AlterTable:
		m.alterLimits(&l, j, s)
	}
	if j.limit = l.met; l.met != "" || slices.ContainsFunc(m.clients, func(c *client) bool { return c.untracked }) {
		j.risks |= limitation // raw SQL may have set a variable that forbids the change
	}
}

func (m *model) alterLimits(l *limits, j *job, s *ast.AlterTable) {
	x, exchange := exchangeOf(s)
	defs := m.versions(j, s.Table)
	for _, def := range defs {
		l.alter(def, s.Changes)
		if was := j.submitted[s.Table]; was != nil && was.Collation != def.Collation {
			// A column takes its collation from the table as it was at the submit.
			mixed := *def
			mixed.Collation = was.Collation
			l.alter(&mixed, s.Changes)
		}
		if exchange {
			for _, other := range m.versions(j, x.With) {
				l.exchange(def, other)
			}
		}
	}
	altered := func(name string) bool { return m.names[name] != nil && m.names[name].altered() }
	l.note(exchange && (m.unknownTables || altered(s.Table) || altered(x.With) || len(m.overlapping(j)) > 0),
		"an exchange between tables that were altered apart", differentOption, differentTables)
	l.note(changesPartitions(s) && slices.ContainsFunc(m.overlapping(j), func(other *job) bool { return changesPartitions(other.sql) }),
		"a change to partitions that another job is changing", trace.Unsupported, algorithmRefused, notPartitioned, coalesceNeedsHash, needsRangeOrList, partitionNamedTwice)
}

// overlapping returns the other jobs on j's tables that have not ended.
func (m *model) overlapping(j *job) (jobs []*job) {
	for _, other := range m.jobs {
		if other != j && !other.Ended() && slices.ContainsFunc(other.slots, func(slot int) bool { return slices.Contains(j.slots, slot) }) {
			jobs = append(jobs, other)
		}
	}
	return jobs
}

// versions returns each definition of a table that a node may have now, in part or in full.
func (m *model) versions(j *job, name string) []*schema.Table {
	var defs []*schema.Table
	add := func(def *schema.Table) {
		if def != nil && !slices.Contains(defs, def) {
			defs = append(defs, def)
		}
	}
	for _, known := range [...]names{m.names, m.lagging[j.node]} {
		if g := known[name]; g != nil {
			add(g.def)
		}
	}
	if len(j.slots) == 1 { // it may follow its table to a new name
		add(m.states[0].tables[j.slots[0]].gen.def)
	}
	for _, other := range m.overlapping(j) {
		if len(j.slots) == 1 || ast.Table(other.sql) == name {
			add(other.before)
			add(other.after)
			switch alter, ok := other.sql.(*ast.AlterTable); {
			case ok && other.after == nil && defs != nil:
				add(withAdditions(defs[0], alter.Changes)) // a faulty job may get half-way
			case ok && other.before != nil:
				add(withoutDrops(other.before, alter.Changes))
			}
		}
	}
	return defs
}

// withoutDrops returns t as it is near the end of an ALTER, when what that drops still lingers beside its other changes. It may be nil.
func withoutDrops(t *schema.Table, changes []ast.Change) *schema.Table {
	lingering, _ := t.Alter(slices.DeleteFunc(slices.Clone(changes), func(c ast.Change) bool {
		_, index := c.(ast.DropIndex)
		_, column := c.(ast.DropColumn)
		return index || column
	})...)
	return lingering
}

// altered reports whether the table has ever had another definition.
func (g *generation) altered() bool {
	for was := g.prev; was != nil; was = was.prev {
		if was.def != g.def {
			return true
		}
	}
	return false
}
