// Package selfcheck holds the checks that need no model, because they use the server as its own
// reference. They hold for any table. Each is a pure function of a history: the runner makes
// the observations, and package oracle words the violations.
package selfcheck

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Check names one way in which a run is judged.
type Check string

// The checks. The first two are not of this package, but a run lists them with the rest.
const (
	RowModel     Check = "row-model"
	IndexReads   Check = "index-reads"
	KeepsRows    Check = "job-keeps-rows"
	NoTrace      Check = "failed-job-leaves-no-trace"
	RebuiltTable Check = "rebuilt-table"
	SerialTwin   Check = "serial-twin"
)

// Checks lists every check, in the order in which they are shown.
func Checks() []Check {
	return []Check{RowModel, IndexReads, KeepsRows, NoTrace, RebuiltTable, SerialTwin}
}

// Fault is a way to fail a check.
type Fault uint8

// The faults.
const (
	RowsChanged       Fault = iota // by a step of a job
	Unreadable                     // since a step of a job
	BystanderChanged               // the definition of a table that a job is not meant for
	TraceLeft                      // in the definition, by a failed job
	NameShared                     // by two things of one kind
	ParentMissing                  // the table or column that a foreign key names
	Orphans                        // child rows with no parent
	DefinitionRefused              // by the server that printed it
	RowsRejected                   // by the rebuilt table
	CopyRowsDiffer                 // in a scan of the table, or of a partition
	CopyWriteDiffers               // a write fails on only one of the two, or leaves other rows
	TwinRowsDiffer                 // at the end
	TwinSchemaDiffers              // at the end
	TwinReadDiffers                // a client's read
	FailsOnlyInTwin                // a statement or a job that should have been refused
	FailsOnlyHere                  // a statement or a job that succeeds in each serial order
)

// Violation is one failure of a check.
type Violation struct {
	Fault Fault
	Step  int
	Table string
	// Job is the schema change that is to blame, or else the last one on the table. It may be nil.
	Job ast.Statement
	// JobFailed and During say how Job had ended, or that it had not.
	JobFailed, During bool
	// SQL is the statement that showed it, if that is not Job.
	SQL string
	// Pair is the kind of question that a rebuilt table answered differently.
	Pair trace.PairKind
	// Err and WantErr are the errors of the table under test and of its reference.
	Err, WantErr *trace.Error
	// Want and Got are rows, or the lines of two definitions.
	Want, Got []trace.Row
	// Objects are the things of which two have one Name.
	Objects Objects
	Name    string
	// Columns are the places, in Table, of the columns that its rows were compared by.
	Columns []int
}

// Report is what the checks made of a history.
type Report struct {
	Violations []Violation
	// TwinUndecided says why a serial twin that was needed gave no verdict.
	TwinUndecided string

	// judged holds, for each check, the ids of the tables that it compared.
	judged map[Check]map[int64]bool
}

// Judge makes every check that the history has the observations for.
func Judge(record *trace.Trace) *Report {
	r := &Report{judged: map[Check]map[int64]bool{}}
	if !inspected(record) {
		return r
	}
	t := newTimeline(record)
	t.distinctNames(r)
	t.keepsRows(r)
	t.noTrace(r)
	t.rebuilt(r)
	t.twins(r)
	return r
}

// inspected reports whether the engine made observations for these checks.
func inspected(record *trace.Trace) bool {
	return record.Rebuild != nil || slices.ContainsFunc(record.Steps, func(s trace.Step) bool { return s.Before != nil })
}

func (r *Report) note(check Check, table *trace.Table) {
	if r.judged[check] == nil {
		r.judged[check] = map[int64]bool{}
	}
	r.judged[check][table.ID] = true
}

// Coverage says how well a run was judged.
type Coverage struct {
	// Checks holds those that compared something.
	Checks []Check
	// Rows is true if the rows of every table at the end were compared with what they should be.
	Rows bool
	// TwinUndecided says why a serial twin that was needed gave no verdict.
	TwinUndecided string
	// Unjudged names the tables that neither the model nor another check judged.
	Unjudged []string
}

// Cover returns how well a finished run was judged.
func Cover(record *trace.Trace) Coverage {
	if !record.Finished || len(record.Steps[len(record.Steps)-1].Views) == 0 {
		return Coverage{}
	}
	followed, r := model.Follow(record), Judge(record)
	end := &record.Steps[len(record.Steps)-1].Views[0]
	var undisturbed bool
	if inspected(record) {
		undisturbed = !newTimeline(record).interleaved()
	}
	c := Coverage{Rows: true, TwinUndecided: r.TwinUndecided}
	for i := range end.Catalog.Tables {
		t := &end.Catalog.Tables[i]
		if modelled(followed, t.Name) {
			r.note(RowModel, t)
		}
		if seen := tableView(end, t.Name); seen != nil && len(seen.Probes) > 0 {
			r.note(IndexReads, t)
		}
		by := func(check Check) bool { return r.judged[check][t.ID] }
		// With no write during a job, the steps of the jobs are all that can have harmed the rows.
		c.Rows = c.Rows && (followed.Followed(t.Name) || by(SerialTwin) || undisturbed && (by(KeepsRows) || by(RebuiltTable)))
		if !by(RowModel) && !by(KeepsRows) && !by(RebuiltTable) && !by(SerialTwin) {
			c.Unjudged = append(c.Unjudged, t.Name)
		}
	}
	if len(end.Catalog.Tables) == 0 && followed.Exact() {
		r.note(RowModel, &trace.Table{})
	}
	c.Checks = slices.DeleteFunc(Checks(), func(check Check) bool { return r.judged[check] == nil })
	return c
}

// modelled reports whether the model had the definition of a table at the last check.
func modelled(r *model.Report, table string) bool {
	return r.Followed(table) || len(r.CatalogChecks) > 0 &&
		slices.ContainsFunc(r.CatalogChecks[len(r.CatalogChecks)-1].Tables, func(t model.TableCheck) bool { return t.Name == table })
}

// NothingJudged returns an error if a run on a real server has a table that no check judged.
func NothingJudged(record *trace.Trace) error {
	if !inspected(record) {
		return nil
	}
	if tables := Cover(record).Unjudged; len(tables) > 0 {
		return fmt.Errorf("nothing judged table %s: it is outside the SQL subset, and could be neither read around a job nor copied", tables[0])
	}
	return nil
}
