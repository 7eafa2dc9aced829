package model

import (
	"regexp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// An exchange WITHOUT VALIDATION may leave misplaced rows: rows in a partition that is not theirs.
// A read that prunes partitions may miss one, and a write may look for it in the wrong place.

var withoutValidation = regexp.MustCompile(`(?is)\bEXCHANGE\s+PARTITION\b.*\b(WITHOUT\s+VALIDATION)\b`)

// skipsValidation reports whether s exchanges a partition with no check of the rows. It also returns s with the check, if that is in the subset.
func skipsValidation(s ast.Statement) (checked ast.Statement, skips bool) {
	raw, ok := s.(*ast.Raw)
	if !ok {
		return nil, false
	}
	_, text := words.JobVariables(raw)
	at := withoutValidation.FindStringSubmatchIndex(text)
	if at == nil {
		return nil, false
	}
	checked = sqlparse.Statement(text[:at[2]] + text[at[3]:])
	if _, ok := exchangeOf(checked); !ok {
		return nil, true
	}
	return checked, true
}

// mayMisplace reports whether s, which is sent just now and ends at that step, may leave misplaced rows.
func (m *model) mayMisplace(s ast.Statement, end int) bool {
	checked, skips := skipsValidation(s)
	if checked == nil {
		return skips
	}
	x, _ := exchangeOf(checked)
	whole, plain := m.names[ast.Table(checked)], m.names[x.With]
	if whole == nil || plain == nil || whole.def == nil || plain.def == nil || whole.def.PartitionAt(x.Name) < 0 || !m.quietUntil(end) {
		return true
	}
	target := pendingDef{def: whole.def, partition: whole.def.PartitionAt(x.Name)}
	return slices.ContainsFunc(m.states, func(w *state) bool {
		t := w.tables[plain.slot]
		return !t.known || slices.ContainsFunc(t.rows, func(r *row) bool { return target.risksFor(plain.def, r.cells) != problems{} })
	})
}

// quietUntil reports whether nothing else can change rows or definitions from now to that step.
func (m *model) quietUntil(end int) bool {
	return end >= m.at && !m.anyBlocked() &&
		!slices.ContainsFunc(m.states[0].clients, func(s clientState) bool { return s.txn != nil }) &&
		!slices.ContainsFunc(m.jobs, func(j *job) bool { return !j.Ended() }) &&
		!slices.ContainsFunc(m.trace.Steps[m.at+1:end+1], func(s trace.Step) bool { return s.Op.Verb == script.Exec || s.Op.Verb == script.Submit })
}

// noteMisplaced marks the table that s exchanges a partition of, or each partitioned one if it cannot tell which.
func (m *model) noteMisplaced(s ast.Statement) {
	checked, _ := skipsValidation(s)
	named := m.catalog.Table(ast.Table(checked))
	for _, t := range m.catalog.Tables {
		if _, noted := m.report.misplaced[t.ID]; !noted && t.Partitions != nil && (named == nil || named.ID == t.ID) {
			m.report.misplaced[t.ID] = m.at
		}
	}
}

// MayHoldMisplaced reports whether, at a step, the scenario may have put rows of t in a partition that is not theirs.
func (r *Report) MayHoldMisplaced(t *trace.Table, step int) bool {
	if t == nil || t.Partitions == nil {
		return false
	}
	since, noted := r.misplaced[t.ID]
	return noted && since <= step
}

// missedMisplacedRow reports whether a write failed because a row may not be where its values say.
func (m *model) missedMisplacedRow(c *call) bool {
	if c.result.Err.Code != trace.AssertionFailed {
		return false
	}
	name := ast.Table(c.sql)
	return slices.ContainsFunc(m.catalog.Tables, func(t trace.Table) bool {
		return (name == "" || name == t.Name) && m.report.MayHoldMisplaced(&t, m.at)
	})
}
