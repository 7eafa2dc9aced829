package model

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// pendingDef is a definition that a running job is building or taking down. A write
// may be held to its constraints, or not, row by row.
type pendingDef struct {
	def *schema.Table
	// leaving: def was public before the definition that the client sees.
	leaving bool
	// oldRemains: the columns of def that have a new type are still written, in the old one.
	oldRemains bool
	// partition, if not -1, is the only one of def that rows may be in: the table is being exchanged with it.
	partition int
	// closed names partitions of def that are being dropped or truncated.
	closed []string
	// gone holds the rows that were in them, whose keys may linger in a global index.
	gone []*row
	// forgotten: there may be such keys, and the model has lost the rows that had them.
	forgotten bool
}

// pending returns what may constrain a write to generation g, besides g itself.
func (m *model) pending(w *state, g *generation, remembered []*job) []pendingDef {
	var pending []pendingDef
	for _, j := range m.jobs {
		if !j.running() && !m.leftRemains(j) && !slices.Contains(remembered, j) || !slices.Contains(j.slots, g.slot) || j.before == nil {
			continue
		}
		next := pendingDef{def: j.after, partition: -1, closed: emptiedBy(j.sql)}
		switch x, exchange := exchangeOf(j.sql); {
		case exchange && g.slot != j.slots[0]:
			next.def, next.partition = j.before, j.before.PartitionAt(x.Name)
		case exchange:
			continue
		case j.published && g.def != j.before || next.closed != nil:
			next.def, next.leaving = j.before, j.published && g.def != j.before
			next.oldRemains = next.leaving && j.oldRemains
			if old := w.tables[g.slot].old; next.leaving && next.closed != nil {
				if old != nil && old.known && old.gen.def == j.before {
					next.gone = slices.DeleteFunc(slices.Clone(old.rows), func(r *row) bool { return !inPartitions(j.before, r.cells, next.closed) })
				} else {
					next.forgotten = slices.ContainsFunc(j.before.Indexes, func(x schema.Index) bool { return x.Global && x.Unique() })
				}
			}
		}
		if next.def != nil {
			pending = append(pending, next)
		}
		// An index that the job drops may have been rebuilt for a new type first.
		if next.leaving && j.after != nil && !sameLayout(j.before, j.after) {
			pending = append(pending, pendingDef{def: withTypesOf(j.before, j.after), leaving: true, partition: -1})
		}
	}
	return pending
}

// withTypesOf returns old with the types that its columns have in def.
func withTypesOf(old, def *schema.Table) *schema.Table {
	out := old.Clone()
	for i, was := range out.Columns {
		if now := def.ColumnWithID(was.ID); now >= 0 {
			out.Columns[i].Type, out.Columns[i].Version = def.Columns[now].Type, def.Columns[now].Version
		}
	}
	return out
}

// risksFor returns the causes for which g may refuse a row of def.
func (g pendingDef) risksFor(def *schema.Table, cells trace.Row) problems {
	if g.forgotten {
		return unknownOutcome
	}
	if g.partition >= 0 {
		if len(cells) != len(g.def.Columns) {
			return unknownOutcome
		}
		if p, ok := locate(g.def, cells); p != g.partition || !ok {
			return problems{may: noPartition}
		}
		return problems{}
	}
	there, t := convertAndCheck(cells, def, g.def)
	if g.leaving {
		// A dropped column constrains nothing.
		t = problems{must: t.must & noPartition, may: t.may & (noPartition | violation)}
	}
	if g.oldRemains && !fitsOldTypes(cells, def, g.def) || !g.leaving && trimmed(cells, def, g.def) {
		t.may |= badValue | only(hasOpaque(there), otherRule)
	}
	if inPartitions(g.def, there, g.closed) {
		t.may |= noPartition
	}
	return problems{may: t.may | t.must, unsure: t.unsure}
}

// fitsOldTypes reports whether each value of a row of def is sure to be one of its column's type in old.
func fitsOldTypes(cells trace.Row, def, old *schema.Table) bool {
	for i, c := range def.Columns {
		if n := old.ColumnWithID(c.ID); n >= 0 && !old.Columns[n].SameType(&c) {
			if _, fit := eval.Store(eval.Read(cells[i], c.Type), old.Columns[n].Type); fit != eval.Exact {
				return false
			}
		}
	}
	return !trimmed(cells, def, old)
}

// trimmed reports whether a row of def has a value that loses trailing spaces in a CHAR column of other.
// A server that does not rewrite the rows must refuse it.
func trimmed(cells trace.Row, def, other *schema.Table) bool {
	for i, c := range def.Columns {
		if n := other.ColumnWithID(c.ID); n >= 0 && other.Columns[n].Type.Kind.Info().Padded && strings.HasSuffix(cells[i].Text, " ") {
			return true
		}
	}
	return false
}

// keys returns the unique indexes of g that a write under def may be checked against.
func (g pendingDef) keys(def *schema.Table) []*schema.Index {
	var keys []*schema.Index
	for i := range g.def.Indexes {
		x := &g.def.Indexes[i]
		dropped := g.leaving && slices.ContainsFunc(g.def.Columns, func(c schema.Column) bool {
			return x.Uses(c.Name) && def.ColumnWithID(c.ID) < 0
		})
		enforced := g.gone == nil && enforcedIn(def, g.def, x) &&
			slices.ContainsFunc(def.Indexes, func(y schema.Index) bool { return y.ID == x.ID && y.Name == x.Name })
		if x.Unique() && !dropped && !enforced && g.partition < 0 {
			keys = append(keys, x)
		}
	}
	return keys
}

// inPartitions reports whether a row may be in one of the partitions.
func inPartitions(def *schema.Table, cells trace.Row, names []string) bool {
	if names == nil || def.Partitioning == nil {
		return false
	}
	p, known := locate(def, cells)
	return !known || p >= 0 && slices.Contains(names, def.Partitioning.Defs[p].Name)
}

func firstChange(s ast.Statement) ast.Change {
	if alter, ok := s.(*ast.AlterTable); ok {
		return alter.Changes[0]
	}
	return nil
}

func exchangeOf(s ast.Statement) (ast.ExchangePartition, bool) {
	x, ok := firstChange(s).(ast.ExchangePartition)
	return x, ok
}

// emptiedBy returns the partitions whose rows s takes away.
func emptiedBy(s ast.Statement) []string {
	switch c := firstChange(s).(type) {
	case ast.DropPartition:
		return c.Names
	case ast.TruncatePartition:
		return c.Names
	}
	return nil
}
