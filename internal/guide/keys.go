package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

// version is the last write to a row: the state of the job, and the key that the row had before.
type version struct{ state, key uint64 }

// story is what has befallen one value of a job's columns.
type story struct {
	holders      int
	row          int // that last took it
	last, former uint64
}

// keyOf hashes a row's values in the job's columns. It is 0 for no row.
func keyOf(j *job, change model.RowChange, row trace.Row) (h uint64) {
	if row == nil {
		return 0
	}
	h = word(j.Name)
	for i, name := range change.Columns[:min(len(change.Columns), len(row))] {
		if slices.Contains(j.subjects, name) {
			h = mix(h, word(row[i].Text))
		}
	}
	return h
}

func (r *reader) changed(j *job, c *client, kind uint64, change model.RowChange) {
	before, after := keyOf(j, change, change.Before), keyOf(j, change, change.After)
	act := mix(bit(before == 0), bit(after == 0), bit(before == after))
	for _, trait := range j.traits {
		r.note(shapeTuple, j.kind, trait, kind, bit(change.Before != nil))
	}
	r.note(rowTuple, j.state(), bit(c.stale), act, bit(after != 0 && after == keyOf(j, change, make(trace.Row, len(change.After)))))
	row := mix(word(j.Name), uint64(change.Row))
	if last, ok := r.rows[row]; ok && before != 0 && last.state != mix(j.state(), bit(c.stale)) {
		r.note(rowTuple, last.state, j.state(), bit(c.stale), bit(after != 0 && after == last.key))
	}
	r.rows[row] = version{mix(j.state(), bit(c.stale)), before}
	if before == after || len(j.subjects) == 0 {
		return
	}
	if before != 0 {
		r.befell(j, c, kind, r.story(j, before), change.Row, -1)
	}
	if after != 0 {
		r.befell(j, c, kind, r.story(j, after), change.Row, +1)
	}
}

// story returns that of a key, and starts it with the rows that hold the key so far.
func (r *reader) story(j *job, key uint64) *story {
	if r.keys[key] == nil {
		s := &story{}
		for _, change := range r.filled {
			if change.Table == ast.Table(j.sql) {
				s.holders += int(bit(keyOf(j, change, change.After) == key)) - int(bit(keyOf(j, change, change.Before) == key))
			}
		}
		r.keys[key] = s
	}
	return r.keys[key]
}

// befell notes that a row took a key, or gave it up.
func (r *reader) befell(j *job, c *client, kind uint64, s *story, row, gain int) {
	s.holders = max(s.holders+gain, 0)
	outline := mix(bit(gain > 0), uint64(min(s.holders, 2)), bit(gain < 0 && row == s.row))
	event := mix(outline, period(j, c))
	r.mark(j.Phase, keyTuple, j.kind, outline, bit(c.stale))
	// Only a unique key makes one row's fate hang on another's.
	if j.unique {
		r.note(keyTuple, s.last, event)
		r.note(keyTuple, event, kind, bit(s.last == 0))
		r.note(storyTuple, s.former, s.last, event)
	}
	s.former, s.last = s.last, event
	if gain > 0 {
		s.row = row
	}
}

// period tells the phases of a build apart only as far as a write takes another way through them.
func period(j *job, c *client) uint64 {
	phase := j.Phase
	if c.open {
		phase = c.phase
	}
	switch {
	case j.RollingBack || phase >= script.Public:
		return 0
	case phase <= script.DeleteOnly:
		return 1
	case phase >= script.BeforeMerge:
		return 4 + bit(phase == script.Merge)
	}
	// Whether the scan will see the write.
	return 2 + bit(phase == script.BeforeImport || c.open && phase == script.Backfill)
}

// probed notes an insert that changed nothing, by what had befallen the key that it brought.
func (r *reader) probed(j *job, kind feature.Feature, st ast.Statement, did model.StepFacts) {
	in, ok := st.(*ast.Insert)
	table := r.tables[ast.Table(st)]
	if !ok || !j.unique || len(did.Changes) > 0 || table == nil {
		return
	}
	tried := model.RowChange{Columns: in.Columns}
	for i, value := range in.Rows[0] {
		constant, _ := value.(ast.Literal)
		tried.After = append(tried.After, trace.Cell{Text: constant.Plain()})
		if in.Columns == nil && i < len(table.Columns) {
			tried.Columns = append(tried.Columns, table.Columns[i].Name)
		}
	}
	if s := r.story(j, keyOf(j, tried, tried.After)); s.holders > 0 {
		r.note(keyTuple, named(kind), uint64(j.Phase), bit(s.last == 0))
	}
}
