package model

import (
	"regexp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// counted returns what an inserted row has in an AUTO_INCREMENT or AUTO_RANDOM column that was given that cell.
func (e *execution) counted(given trace.Cell) (trace.Cell, problems) {
	switch zero := given.Text == "0"; {
	case !given.Null && !zero && !eval.IsOpaque(given):
		return given, problems{may: counter}
	case !e.countsAfresh || eval.IsOpaque(given) || zero && e.lenient: // one mode keeps a zero
		return e.opaque(false), problems{may: counter | badValue}
	}
	e.fresh = e.opaque(false)
	return e.fresh, problems{may: counter}
}

// holdsFresh reports whether the key of a row has the value that the counter has just given it.
func (e *execution) holdsFresh(def *schema.Table, x *schema.Index, cells trace.Row) bool {
	return eval.IsOpaque(e.fresh) && slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool {
		return p.Expr == nil && cells[def.ColumnAt(p.Column)] == e.fresh
	})
}

// countsAfresh reports whether def has a counter whose next value is sure to be one that no row has.
func (m *model) countsAfresh(def *schema.Table) bool {
	i := slices.IndexFunc(def.Columns, func(c schema.Column) bool { return c.Filling&ast.Counted != 0 })
	if i < 0 || def.Columns[i].Type.Kind.Info().Bits < ast.Integer.Info().Bits {
		return false
	}
	name := def.Columns[i].Name
	if _, ok := m.soundCounters[name]; !ok {
		spread := slices.ContainsFunc(m.trace.Steps, func(s trace.Step) bool { return s.Op.Node != 0 })
		m.soundCounters[name] = !slices.ContainsFunc(m.trace.Steps, func(s trace.Step) bool {
			return s.Op.SQL != nil && (upsetsCounters(s.Op.SQL) || spread && s.Op.Verb != script.Setup && mayGive(s.Op.SQL, name))
		})
	}
	return m.soundCounters[name]
}

// vast matches what may be a number near the end of an INT.
var vast = regexp.MustCompile(`(?i)\d{10}|\de\+?\d|0x|<<|~|\bpow`)

// upsetsCounters reports whether s may use a counter up, set it back, or bring in rows that it has not counted.
func upsetsCounters(s ast.Statement) bool {
	l := words.Of(s)
	return vast.MatchString(s.String()) || !l.Starts("select") && l.Has("*") ||
		l.Has("exchange partition", "force auto_increment", "force auto_random_base", "auto_id_cache", "flashback", "recover", "import", "load")
}

// mayGive reports whether s may give the column a value of its own, which the counters of other nodes do not hear of.
func mayGive(s ast.Statement, column string) bool {
	assigns := func(set []ast.Assignment) bool {
		return slices.ContainsFunc(set, func(a ast.Assignment) bool { return a.Column == column })
	}
	switch s := s.(type) {
	case *ast.Insert:
		return s.Columns == nil || slices.Contains(s.Columns, column) || assigns(s.OnDuplicate)
	case *ast.Update:
		return assigns(s.Set)
	case *ast.Prepare:
		return mayGive(s.Body, column)
	case *ast.Raw, *ast.AlterTable:
		l := words.Of(s)
		return l.Has("insert", "replace", "update", "prepare") || l.Mentions(column) && l.Has("change", "rename")
	}
	return false
}
