package model

import (
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Report is what the model made of a history.
type Report struct {
	Deviations []Deviation
	// CatalogChecks holds each observed catalog beside the model's schema, in order.
	CatalogChecks []CatalogCheck
	Facts         []StepFacts // by step

	coverage
	unsupported []Refusal
	// misplaced holds, by a table's id, the step from which it may have rows in the wrong partition.
	misplaced map[int64]int
}

// StepFacts tells what a statement did.
type StepFacts struct {
	// Judged is true if the model followed the step's statement.
	Judged  bool
	Changes []RowChange
}

// RowChange is a write to one row. Before is nil for an insert, and After for a delete.
type RowChange struct {
	Table         string
	Row           int // lasts through updates
	Columns       []string
	Before, After trace.Row
}

// DeviationKind is a way to differ from the model.
type DeviationKind uint8

// The kinds of deviation.
const (
	UnexpectedError DeviationKind = iota
	MissingError
	WrongCount // of affected rows
	WrongRead  // by a client
	WrongScan  // by a check
)

// Deviation is a result that the model cannot explain.
type Deviation struct {
	Kind DeviationKind
	Step int
	// SQL is the statement or the job; nil for a scan.
	SQL   ast.Statement
	Table string
	// Job is the type of the job that failed, or that was running on the table.
	Job string

	Err                 *trace.Error // UnexpectedError
	Cause               string       // MissingError: why it had to fail
	WantCount, GotCount int64        // WrongCount
	Want, Got           []trace.Row  // WrongRead, WrongScan
}

// Actor names what a statement, raw or not, is in a signature: a read, a write or its type of
// job. A commit counts as a write, since in autocommit they are one. A nil statement is a scan.
func Actor(s ast.Statement) string {
	switch s.(type) {
	case nil, *ast.Select:
		return "read"
	case *ast.Raw:
		if words.Of(s).Starts("select") {
			return "read"
		}
		if affects := impactOf(s); affects != affectsRows && affects != affectsSchema {
			return "statement"
		}
	}
	if impactOf(s) == affectsSchema {
		return JobType(s)
	}
	return "write"
}

// CatalogCheck is an observed catalog, and what the model expected of it.
type CatalogCheck struct {
	Step   int
	Node   script.Node
	Tables []TableCheck
	// Unmodelled holds the tables of the catalog whose definitions the model does not have.
	Unmodelled []TableCheck
	// Ended holds the jobs that ended just then.
	Ended []JobCheck
}

// TableCheck is one table that the model or the catalog has.
type TableCheck struct {
	Name string
	Slot int           // lasts through renames
	Want *schema.Table // nil if it should not exist
	Got  *trace.Table  // nil if it does not
	// Jobs holds the jobs on the table that are running, or that ended just then.
	Jobs []JobCheck
	// Remains is true if, by the engine's rules, a failed job may have left something behind.
	Remains bool
}

// JobCheck is a job at the moment of a check.
type JobCheck struct {
	// SQL is the statement as it was written, and Outline what the model read of it.
	SQL, Outline  ast.Statement
	Before, After *schema.Table // After is nil if the job drops the table, or cannot succeed
	Running       bool
	Err           *trace.Error
}

func (m *model) deviate(d *Deviation) { m.report.Deviations = append(m.report.Deviations, *d) }

func (c *call) deviation(kind DeviationKind) *Deviation {
	d := &Deviation{Kind: kind, Step: c.step, SQL: c.sql, Table: ast.Table(c.sql), Job: c.job}
	if c.written != nil {
		d.SQL = c.written
	}
	return d
}

func (c *call) unexpected() *Deviation {
	d := c.deviation(UnexpectedError)
	d.Err = c.result.Err
	return d
}

func (c *call) missing(why causes) *Deviation {
	d := c.deviation(MissingError)
	d.Cause = why.String()
	return d
}

func (c *call) miscounted(want int64) *Deviation {
	d := c.deviation(WrongCount)
	d.WantCount, d.GotCount = want, c.result.Affected
	return d
}

func (c *call) misread(want []trace.Row) *Deviation {
	d := c.deviation(WrongRead)
	d.Want, d.Got = shown(want, c.result.Rows), c.result.Rows
	return d
}

// noteWrites records the first explanation of what a statement wrote, and shows its rows to the jobs.
func (m *model) noteWrites(c *call, g *generation, e *execution) {
	m.noteObstacles(g, e.rows, e.may&duplicate)
	facts := &m.report.Facts[c.step]
	if facts.Changes != nil {
		return
	}
	columns := insertColumns(e.def, &ast.Insert{})
	facts.Changes = make([]RowChange, len(e.writes))
	for i, w := range e.writes {
		change := RowChange{Table: e.def.Name, Columns: columns}
		if w.before != nil {
			change.Row, change.Before = w.before.id, w.before.cells
		}
		if w.after != nil {
			change.Row, change.After = w.after.id, w.after.cells
		}
		facts.Changes[i] = change
	}
}
