package guide

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// keyHistory is the state of one key of an index that is built from a scan and a log of later writes.
type keyHistory struct {
	write
	job string
	key uint64
	// holders are the rows that have the key. The list is never changed in place.
	holders []uint64
	// scanned is the row that the scan finds with the key, or 0. It is known once a write is too late for the scan.
	scanned uint64
	late    bool
	// moved is set if that row is still there, with another key.
	moved bool
	// logged is the row of the last write that the log has, or 0, and put tells a put from a delete.
	logged uint64
	put    bool
}

// scan notes, once, which row the scan finds with the key.
func (s *keyHistory) scan() {
	if !s.late && len(s.holders) > 0 {
		s.scanned = s.holders[0]
	}
	s.late = true
}

// state leaves out which rows they are.
func (s *keyHistory) state() uint64 {
	var scan, log uint64
	if s.scanned != 0 {
		scan = mix(bit(slices.Contains(s.holders, s.scanned)), bit(s.moved))
	}
	if s.logged != 0 {
		log = mix(bit(s.put), bit(slices.Contains(s.holders, s.logged)))
	}
	return mix(uint64(min(len(s.holders), 2)), scan, log)
}

// ending is the tuple for a key that is left as it stands, since one more write could mend what the last has broken.
// A job that fails shows nothing of a key, unless that key is the reason.
func (r *reader) ending(s *keyHistory) (uint64, bool) {
	j := r.job(s.job)
	failed := j.RollingBack || j.Err != nil
	return tuple(keyEnd, s.what), s.what != 0 && (!failed || len(s.holders) > 1)
}

// keyOf hashes a row's values in the job's columns. It is 0 for no row.
func keyOf(j *job, change model.RowChange, row trace.Row) uint64 {
	return hashOf(j, j.subjects, change, row)
}

// handleOf hashes what an index entry knows a row by. It is 0 for no row.
func handleOf(j *job, change model.RowChange, row trace.Row) uint64 {
	if j.handle == nil && row != nil {
		return mix(uint64(change.Row))
	}
	return hashOf(j, j.handle, change, row)
}

func hashOf(j *job, columns []string, change model.RowChange, row trace.Row) (h uint64) {
	if row == nil {
		return 0
	}
	h = word(j.Name)
	for i, name := range change.Columns[:min(len(change.Columns), len(row))] {
		if slices.Contains(columns, name) {
			h = mix(h, word(row[i].Text))
		}
	}
	return h
}

// keyHistory returns the history of a key, and starts it with the rows that hold the key so far.
func (r *reader) keyHistory(j *job, key uint64) *keyHistory {
	if i := slices.IndexFunc(r.keys, func(s keyHistory) bool { return s.key == key }); i >= 0 {
		return &r.keys[i]
	}
	s := keyHistory{job: j.Name, key: key}
	for _, change := range r.changes {
		if change.Table == j.tables[0] {
			if keyOf(j, change, change.Before) == key {
				s.release(handleOf(j, change, change.Before))
			}
			if keyOf(j, change, change.After) == key {
				s.holders = append(s.holders, handleOf(j, change, change.After))
			}
		}
	}
	r.keys = append(r.keys, s)
	return &r.keys[len(r.keys)-1]
}

func (s *keyHistory) release(row uint64) {
	s.holders = slices.DeleteFunc(slices.Clone(s.holders), func(holder uint64) bool { return holder == row })
}

// rekeyed notes what a write does to the entries of the job's index.
func (r *reader) rekeyed(j *job, c *client, kind uint64, change model.RowChange) {
	before, after := keyOf(j, change, change.Before), keyOf(j, change, change.After)
	was, is := handleOf(j, change, change.Before), handleOf(j, change, change.After)
	if before == after && was == is || len(j.subjects) == 0 {
		return
	}
	if before != 0 {
		s := r.keyHistory(j, before)
		if r.keyChanged(j, c, kind, s, was, false); was == s.scanned {
			s.moved = was == is
		}
	}
	if after != 0 {
		s := r.keyHistory(j, after)
		r.keyChanged(j, c, kind, s, is, true)
		s.moved = s.moved && is != s.scanned
	}
}

// keyChanged notes that a row took a key, or gave it up.
func (r *reader) keyChanged(j *job, c *client, kind uint64, s *keyHistory, row uint64, takes bool) {
	r.mark(j.Phase, uint64(keyWrite), j.kind, bit(takes), bit(len(s.holders) > int(bit(!takes))), bit(c.stale))
	r.noteKeyEvent(j, c, kind, s, mix(bit(takes), bit(!takes && len(s.holders) > 1 && row == s.holders[0])))
	if takes {
		s.holders = append(slices.Clip(s.holders), row)
	} else {
		s.release(row)
	}
	if now := period(j, c); j.merges && (now > deleting || now == deleting && !takes) {
		s.logged, s.put = row, takes
	}
}

// noteKeyEvent notes what a statement does to a key, by the key's state. Only a unique key makes one row's fate hang on another's.
func (r *reader) noteKeyEvent(j *job, c *client, kind uint64, s *keyHistory, act uint64) {
	now := period(j, c)
	if j.merges && (now >= unscanned || now == settled) {
		s.scan()
	}
	if !j.unique {
		return
	}
	// The merge waits for locks, so only a write that takes none can be under way across it.
	event := mix(s.state(), act, min(now, writingBoth), bit(now == merging && c.open && c.optimistic))
	if !j.merges {
		event = mix(s.state(), act, bit(now > deleting))
	}
	r.note(keyMove, event)
	r.note(keyState, s.state())
	r.note(keyWrite, kind, act, bit(s.late), bit(s.scanned != 0), bit(s.logged != 0), bit(s.put))
	if c.beganBefore(s.write) {
		r.note(conflict, j.mechanism, bit(j.RollingBack), bit(j.Phase >= script.Public), act, now, bit(len(s.holders) > 0))
	}
	s.write = write{c.name, r.now, event}
}

// overtaken notes the keys that an optimistic transaction has written, and not committed, when j merges.
func (r *reader) overtaken(j *job) {
	for i := range r.keys {
		s := &r.keys[i]
		if s.job != j.Name || s.what == 0 {
			continue
		}
		if c := r.client(s.client); c.open && c.optimistic && s.step > c.began {
			s.what = mix(s.what, word("overtaken"))
			r.note(keyMove, s.what)
		}
	}
}

// hasDuplicateKey reports whether two of the rows written so far have one key of j's.
func (r *reader) hasDuplicateKey(j *job) bool {
	keys := make([]uint64, 0, len(r.changes))
	for _, change := range r.changes {
		if change.Before == nil && change.Table == j.tables[0] {
			keys = append(keys, keyOf(j, change, change.After))
		}
	}
	return len(sorted(keys)) < len(keys)
}

// The periods tell the phases of a build apart only as far as a write takes another way through them.
const (
	settled     uint64 = iota // the job has taken effect, or is being undone
	deleting                  // only deletes reach the index
	writing                   // all writes do, and the scan will see them
	unscanned                 // the scan will not see them
	writingBoth               // they go to the log and the index
	merging
)

// period returns the one in which c writes.
func period(j *job, c *client) uint64 {
	phase := j.Phase
	if c.open {
		phase = c.phase
	}
	switch {
	case j.RollingBack || phase >= script.Merged:
		return settled
	case phase <= script.DeleteOnly:
		return deleting
	case phase == script.Merge:
		return merging
	case phase >= script.BeforeMerge:
		return writingBoth
	case phase == script.BeforeImport || c.open && phase == script.Backfill:
		return unscanned
	}
	return writing
}

// probed notes an insert that changed nothing, by the history of the key that it brought.
func (r *reader) probed(j *job, c *client, kind feature.Feature, st ast.Statement, did model.StepFacts) {
	in, ok := st.(*ast.Insert)
	table := r.table(ast.Table(st))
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
	if s := r.keyHistory(j, keyOf(j, tried, tried.After)); len(s.holders) > 0 {
		r.noteKeyEvent(j, c, named(kind), s, 0)
	}
}
