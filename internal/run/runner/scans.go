package runner

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// scanner reads the rows before and after each change of the schema, for the checks that need no model.
type scanner struct {
	// inspector is nil if no scans are made.
	inspector driver.Inspector
	// named holds each word of the schema changes so far. Only the tables among them are read.
	named       map[string]bool
	byPartition bool
	// current is true if no statement has run since the last scan.
	current bool
}

// changesSchema reports whether op is DDL that runs with no job of the scenario's, and names a table that exists.
func changesSchema(op script.Op) bool {
	list := selfcheck.Words(op.SQL)
	return op.Verb != script.Submit && selfcheck.IsDDL(list) && (!list.Starts("create table") || list.Has("like"))
}

// scanBefore reads the rows ahead of an operation that may change the schema.
func (r *run) scanBefore(ctx context.Context, op script.Op) (err error) {
	s := &r.scanner
	if s.inspector == nil || op.Verb == script.Check || op.Verb == script.Expect {
		return nil
	}
	switch ddl := changesSchema(op); {
	case op.Verb == script.Submit || ddl:
		list := selfcheck.Words(op.SQL)
		for _, w := range list {
			s.named[w.Text] = true
		}
		s.byPartition, s.current = s.byPartition || selfcheck.RemovesRows(list), false
	case op.SQL != nil:
		s.current = false
		return nil
	}
	if !s.current {
		r.step().Before, err = r.scanNamed(ctx)
	}
	return err
}

// scanAfter reads the rows after an update in which the schema may have changed.
func (r *run) scanAfter(ctx context.Context, update *trace.Update) (err error) {
	r.scanner.current = r.scanner.current && len(update.Arrivals) == 0
	if r.scanner.inspector != nil && (len(update.Jobs) > 0 || changesSchema(r.step().Op)) {
		update.After, err = r.scanNamed(ctx)
	}
	return err
}

func (r *run) scanNamed(ctx context.Context) (*trace.View, error) {
	s := &r.scanner
	return r.scan(ctx, driver.Scan{Table: func(name string) bool { return s.named[name] }, ByPartition: s.byPartition})
}

// scan returns nil if the rows or the schema may change meanwhile.
func (r *run) scan(ctx context.Context, what driver.Scan) (view *trace.View, err error) {
	if r.scanner.current = r.atRest(); r.scanner.current {
		view = new(trace.View)
		*view, err = r.scanner.inspector.Scan(ctx, what)
	}
	return view, err
}

func (r *run) atRest() bool {
	return !slices.ContainsFunc(r.clients, func(c *client) bool { return c.blocked }) &&
		!slices.ContainsFunc(r.jobs, func(j *job) bool { return j.WaitsForLock && !j.Ended() }) &&
		!slices.ContainsFunc(r.undo, func(op script.Op) bool { return op.Verb == script.Sync })
}

// observe makes a check. One that only follows a raw write leaves the indexes to a later check.
func (r *run) observe(ctx context.Context) ([]trace.View, error) {
	if !r.scanOnly || r.scanner.inspector == nil || r.nodes > 1 || !r.atRest() {
		return r.session.Observe(ctx)
	}
	view, err := r.scanner.inspector.Scan(ctx, driver.Scan{})
	return []trace.View{view}, err
}

// rebuild copies the tables that a schema change named, and those that pick adds.
func (r *run) rebuild(ctx context.Context, pick func(*trace.Trace) (also func(table string) bool)) (err error) {
	s := &r.scanner
	if s.inspector == nil || pick == nil || !r.record.Finished {
		return nil
	}
	also := pick(r.record)
	if also == nil {
		return nil
	}
	what := driver.Rebuild{Column: func(name string) bool { return s.named[name] }}
	for _, t := range r.step().Views[0].Tables {
		if s.named[t.Name] || also(t.Name) {
			what.Tables = append(what.Tables, t.Name)
		}
	}
	r.record.Rebuild, err = s.inspector.Rebuild(ctx, what)
	return err
}
