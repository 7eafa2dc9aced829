package model

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// newJob returns the job of a schema change, whose session may have these settings besides its own.
func (m *model) newJob(s ast.Statement, in settings) *job {
	variables, _ := words.JobVariables(s)
	o := outline.Of(s)
	in |= m.jobSettings(variables)
	j := &job{written: s, sql: o.Statement, outlined: o.Obstacles != nil, conditional: o.Conditional}
	j.tentative = o.Tentative || in&(lenient|redefining) != 0
	j.risks = only(in&refusing != 0, otherRule|limitation) | only(outline.References(s) != nil, violation)
	if _, raw := s.(*ast.Raw); raw {
		m.rawSchema = true
	}
	if in&unfollowable != 0 {
		j.sql = &ast.Raw{Text: s.String()}
	} else if in&lenient != 0 {
		j.sql = clamping(j.sql)
	}
	m.foreign.note(s)
	return j
}

// clamping returns s with leave to put another value in place of one that a changed column cannot hold.
func clamping(s ast.Statement) ast.Statement {
	return ast.Rewriter{ColumnDef: func(c ast.ColumnDef) ast.ColumnDef {
		c.Filling |= ast.Clamped
		return c
	}}.Statement(s)
}

// letClamp notes a write that the model did not follow. If it was not strict, it may have given a
// changing column a value of its own choice, and the job then has no cause to fail.
func (m *model) letClamp(c *call, slot int) {
	for _, j := range m.jobs {
		if j.running() && !j.published && !j.clamps && slices.Contains(j.slots, slot) && (m.settingsOf(c.client)&lenient != 0 || words.Of(c.sql).Has("ignore")) {
			j.sql, j.clamps = clamping(j.sql), true
			m.plan(j)
		}
	}
}

// meetsOpaque reports whether j has a part outside the subset, or may run into one that its table has.
func (m *model) meetsOpaque(j *job) bool {
	_, exchange := exchangeOf(j.sql)
	if j.outlined || m.foreign.joins(m.tablesOf(j)...) || exchange && m.rawSchema {
		return true
	}
	if !m.rawSchema {
		return false
	}
	columns, indexes := ast.Names(j.sql)
	whole := changesPartitions(j.sql) || hasChange[ast.Convert](j.sql)
	return slices.ContainsFunc(m.versions(j, ast.Table(j.sql)), func(def *schema.Table) bool {
		return def.HasOpaqueRule() || def.Collation == ast.OtherCollation || slices.ContainsFunc(def.Columns, func(c schema.Column) bool {
			return c.Opaque() && (whole || slices.Contains(columns, c.Name) ||
				slices.ContainsFunc(def.Indexes, func(x schema.Index) bool {
					// A server may take what a counter needs of its column to hold for the whole key.
					return x.Uses(c.Name) && (slices.Contains(indexes, x.Name) || c.Filling&ast.Counted != 0 && slices.ContainsFunc(columns, x.Uses))
				}))
		})
	})
}

// noteOpaque gives j the causes to fail that lie in what the model cannot read. A server has
// no code for some of those, which it finds as it reads the statement or as it converts values.
func (m *model) noteOpaque(j *job) {
	if j.finalErr != nil && m.meetsOpaque(j) {
		j.opaque = true
		j.risks |= limitation | otherRule | only(hasChange[ast.ModifyColumn](j.sql), uncoded)
		// The model does not know the constraints' names, and a server may look one up only when that change's turn comes.
		j.risks |= only(words.Of(j.written).Has("drop foreign key", "drop constraint", "alter check", "alter constraint"), badName)
	}
}

func hasChange[C ast.Change](s ast.Statement) bool {
	alter, ok := s.(*ast.AlterTable)
	return ok && slices.ContainsFunc(alter.Changes, func(c ast.Change) bool { _, is := c.(C); return is })
}

// movesUnknownRows reports whether s takes rows from partitions that the model cannot tell apart, or holds them to another table's rules.
func movesUnknownRows(db schema.Database, s ast.Statement) bool {
	_, exchange := exchangeOf(s)
	return (exchange || emptiedBy(s) != nil) && slices.ContainsFunc(ast.Tables(s), func(name string) bool {
		def := db[name]
		return def != nil && (def.PartitionedOpaquely() || exchange && def.Checks != nil)
	})
}

// didNothing reports whether a job that succeeded was refused by the model only for what its IF [NOT] EXISTS allows.
func (j *job) didNothing(refusal *schema.Refusal) bool {
	alter, ok := j.sql.(*ast.AlterTable)
	return j.conditional && refusal != nil && refusal.Certain && (!ok || len(alter.Changes) == 1)
}

// forgetChanged gives up the tables that a schema change outside the subset may have changed or made.
func (m *model) forgetChanged(s ast.Statement, tables []string) {
	m.rawSchema = true
	l := words.Of(s)
	switch {
	case impactOf(s) > affectsSchema:
		m.forgetSchema()
	case l.Starts("create") && l.Has("view") && !l.Starts("create table"):
		m.unknownTables, m.views = true, true
	default:
		m.unknownTables = m.unknownTables || mayMakeTables(s)
		m.forgetTables(tables)
	}
}

func mayMakeTables(s ast.Statement) bool {
	l := words.Of(s)
	return l.Has("create", "rename") && !l.Has("create index", "create unique index") || impactOf(s) > affectsSchema
}
