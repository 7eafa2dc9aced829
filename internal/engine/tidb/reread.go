package tidb

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// The checks' reads are about half of what a scenario costs the server. So the scans around
// jobs and raw writes are not repeated while their answers cannot have changed. A full check always reads.

// progress counts what may change the committed rows or the schema. Each count only grows.
type progress struct {
	commits, moves int64
}

// lastReads holds the scans that have been made since the progress was as in at.
type lastReads struct {
	at progress
	// tables is by the table's id.
	tables map[int64]trace.TableView
}

// keep adds a scan, unless it met an error, which may pass.
func (r *lastReads) keep(table int64, view trace.TableView) {
	if view.Scan.Err == nil && !slices.ContainsFunc(view.Partitions, func(p trace.Result) bool { return p.Err != nil }) {
		r.tables[table] = view
	}
}

// recent returns the reads that still hold. New ones are added to it.
func (s *Session) recent() *lastReads {
	now := progress{commits: s.commits, moves: s.moves}
	for _, j := range s.jobs {
		now.moves += j.version + int64(j.stops+j.followUps)
		if j.Ended() {
			now.moves++
		}
	}
	underWay := slices.ContainsFunc(s.clients, func(c *client) bool { return c.call != nil }) ||
		slices.ContainsFunc(s.jobs, func(j *Job) bool { return j.stalled || j.stuck != "" })
	if underWay {
		return &lastReads{tables: map[int64]trace.TableView{}}
	}
	if s.reads.tables == nil || s.reads.at != now {
		s.reads = lastReads{at: now, tables: map[int64]trace.TableView{}}
	}
	return &s.reads
}

// noteCommit counts a statement that has returned, unless it is sure to have committed nothing.
func (s *Session) noteCommit(c *client, result trace.Result) {
	list, wasInTxn := words.Of(c.statement), c.inTxn
	_, begins := c.statement.(*ast.Begin)
	dml := list.Starts("select", "insert", "replace", "update", "delete") && words.Confined(c.statement)
	c.inTxn = result.Err == nil && (begins || wasInTxn && dml)
	if committedNothing := dml && (wasInTxn || list.Starts("select")) || begins && !c.open; !committedNothing {
		s.commits++
	}
}
