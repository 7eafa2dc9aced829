// Package runner walks a scenario through a driver and records what happens. It
// holds the meaning of the format's operations, so that no target repeats it.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Run runs s in a new database of d. The trace is never nil. An error means that
// the run is inconclusive; a server that died is in the trace instead.
func Run(ctx context.Context, d driver.Driver, s *script.Script, alone bool) (*trace.Trace, error) {
	return RunAndRebuild(ctx, d, s, alone, nil)
}

// RunAndRebuild is Run, followed on a real server by a rebuild of the tables that schema changes named.
// pick sees the finished trace. It returns which other tables to rebuild, or nil to rebuild none at all.
func RunAndRebuild(ctx context.Context, d driver.Driver, s *script.Script, alone bool, pick func(*trace.Trace) func(table string) bool) (*trace.Trace, error) {
	info := d.Info()
	record := &trace.Trace{Engine: info.Engine, Steps: make([]trace.Step, 0, len(s.Ops)+4)}
	if err := checkSupported(info, s); err != nil {
		return record, err
	}
	session, err := d.Open(ctx, s, alone)
	if err != nil {
		return record, fmt.Errorf("opening a database: %w", err)
	}
	r := &run{session: session, record: record, nodes: info.Nodes, down: script.NodeStates{}, scanner: scanner{inspector: session.Inspector(), named: map[string]bool{}}}
	if err = r.all(ctx, s); err == nil {
		err = r.rebuild(ctx, pick)
	}
	if ctx.Err() == nil {
		record.Crash = session.Crash(ctx)
	}
	closeErr := session.Close()
	switch {
	case record.Crash != nil:
		return record, nil
	case err != nil:
		return record, err
	case closeErr != nil && !r.stuck:
		return record, fmt.Errorf("cleaning up: %w", closeErr)
	}
	return record, nil
}

// checkSupported refuses a scenario that needs more than the target has.
func checkSupported(info driver.Info, s *script.Script) error {
	for i, op := range s.Ops {
		missing := op.Needs().Minus(info.Abilities)
		switch {
		case !missing.Empty() && info.Withheld.Covers(missing):
			return fmt.Errorf("%s: %s may reach beyond ddlfuzz's own databases; allow it with --disruptive", place(i, op), missing)
		case !missing.Empty():
			if raw, ok := op.SQL.(*ast.Raw); ok && raw.Why != "" {
				return fmt.Errorf("%s: %s lacks the ability %s, and this statement is not modelled: %s", place(i, op), info.Engine.Name, missing, raw.Why)
			}
			return fmt.Errorf("%s: %s lacks the ability %s", place(i, op), info.Engine.Name, missing)
		case leavesDatabase(op.SQL):
			return fmt.Errorf("%s: USE would leave the database that ddlfuzz makes and checks for each run; delete the line", place(i, op))
		case int(op.Node) >= max(info.Nodes, 1):
			return fmt.Errorf("%s: %s has no node %s", place(i, op), info.Engine.Name, op.Node)
		}
	}
	if _, ok := s.Spared(max(info.Nodes, 1)); !ok {
		return fmt.Errorf("the scenario crashes or freezes each of the %d nodes, and one must stay up to hold the jobs; add a node", info.Nodes)
	}
	return checkSize(s)
}

func leavesDatabase(s ast.Statement) bool {
	raw, ok := s.(*ast.Raw)
	return ok && raw.Verb() == "USE"
}

func place(i int, op script.Op) string {
	if op.Line > 0 {
		return fmt.Sprintf("line %d", op.Line)
	}
	return fmt.Sprintf("operation %d", i+1)
}

// MissedPhase returns an error for the first of the scenario's own advances that did not reach its phase.
func MissedPhase(record *trace.Trace) error {
	for i, step := range record.Steps {
		ended := step.Outcome == trace.Skipped && step.Op.Phase == script.Done
		if !step.Implied && step.Op.Verb == script.Advance && step.Outcome != trace.Ran && !ended {
			return fmt.Errorf("%s: %s did not reach its phase: %s", Place(record, i), step.Op, step.Note)
		}
	}
	return nil
}

type run struct {
	session driver.Session
	record  *trace.Trace
	nodes   int
	scanner scanner
	jobs    []*job
	clients []*client
	// undo holds the operations that let go of what is held or lagging.
	undo []script.Op
	// down holds the nodes that are crashed or frozen.
	down  script.NodeStates
	stuck bool
	// rawSinceCheck is true if raw SQL has run since the last check, which is where the row model reloads.
	rawSinceCheck bool
	// scanOnly is true while all of that SQL was clients' writes and settings.
	scanOnly bool
	// amidCreates is true during a setup after which the catalog is not read.
	amidCreates bool
}

type client struct {
	name string
	node script.Node
	// open is true if the client may be in a transaction.
	open, blocked bool
	// raw: it has run raw SQL, which may have turned autocommit off.
	raw bool
	// cutOff: its node has crashed since it connected.
	cutOff bool
}

func (r *run) all(ctx context.Context, s *script.Script) error {
	for i, op := range s.Ops {
		op.SQL = s.Resolved(i)
		if r.rawSinceCheck && op.Verb != script.Setup && op.Verb != script.Expect && op.Verb != script.Check {
			if err := r.do(ctx, script.Op{Verb: script.Check}, true); err != nil {
				return fmt.Errorf("before %s: %w", place(i, op), err)
			}
		}
		r.amidCreates, r.scanOnly = amidCreates(s.Ops[i:]), r.scanOnly && op.Verb != script.Check
		if err := cmp.Or(r.do(ctx, op, false), r.checkWaiting()); err != nil {
			return fmt.Errorf("%s: %w", place(i, op), err)
		}
		if r.stuck {
			return nil
		}
	}
	if err := r.finish(ctx); err != nil {
		return fmt.Errorf("at the end of the scenario: %w", err)
	}
	return nil
}

// do performs one operation and records it.
func (r *run) do(ctx context.Context, op script.Op, implied bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	r.record.Steps = append(r.record.Steps, trace.Step{Op: op, Implied: implied})
	var reply driver.Reply
	err := r.scanBefore(ctx, op)
	if err == nil {
		reply, err = r.perform(ctx, op)
	}
	if err != nil {
		r.step().Outcome, r.step().Note = trace.Skipped, "the run stopped here"
		return err
	}
	step := r.step()
	step.Outcome, step.Result, step.Note = reply.Outcome, reply.Result, reply.Note
	r.stuck = reply.Outcome == trace.Stuck
	_, raw := op.SQL.(*ast.Raw)
	if raw && op.Verb != script.Submit {
		r.scanOnly = (r.scanOnly || !r.rawSinceCheck) && op.Verb == script.Exec &&
			words.Of(op.SQL).Starts("insert", "replace", "update", "delete", "set", "savepoint", "rollback", "release")
	}
	r.rawSinceCheck = (r.rawSinceCheck || raw && op.Verb != script.Submit) && op.Verb != script.Check
	if op.Verb == script.Setup && reply.Result.Err != nil {
		return errors.New("the server refused the setup: " + reply.Result.Err.String())
	}
	return infrastructureError(step)
}

func (r *run) step() *trace.Step { return &r.record.Steps[len(r.record.Steps)-1] }

func (r *run) perform(ctx context.Context, op script.Op) (reply driver.Reply, err error) {
	if op.Job != "" && op.Verb != script.Submit && r.job(op.Job).Ended() && op.Verb != script.Release {
		return skipped("the job has ended"), nil
	}
	switch op.Verb {
	case script.Expect:
		return reply, nil
	case script.Advance:
		return r.advance(ctx, r.job(op.Job), op.Phase)
	case script.Step:
		return r.stepJob(ctx, r.job(op.Job))
	case script.Check:
		r.step().Views, err = r.observe(ctx)
	case script.Setup:
		reply.Result = new(trace.Result)
		*reply.Result, err = r.session.Setup(ctx, op.SQL)
	case script.Submit:
		r.jobs = append(r.jobs, newJob(op))
		err = r.session.Submit(ctx, op)
	case script.Exec:
		reply, err = r.exec(ctx, op)
	case script.Crash, script.Restart, script.Freeze, script.Thaw:
		reply, err = r.nodeFault(ctx, op)
	default:
		reply, err = r.control(ctx, op)
	}
	if err != nil || r.amidCreates {
		return reply, err
	}
	return reply, r.settle(ctx)
}

func skipped(why string) driver.Reply { return driver.Reply{Outcome: trace.Skipped, Note: why} }

func (r *run) exec(ctx context.Context, op script.Op) (driver.Reply, error) {
	if r.down[op.Node] == script.Crashed {
		return skipped(op.Node.String() + " is down"), nil
	}
	c := r.client(op.Client)
	c.node = op.Node
	if c.cutOff {
		return skipped("the client's connection ended when " + op.Node.String() + " crashed"), nil
	}
	if c.blocked {
		return skipped("the client is still blocked"), nil
	}
	reply, err := r.session.Exec(ctx, op)
	c.blocked = reply.Outcome == trace.Blocked
	switch op.SQL.(type) {
	case *ast.Raw:
		c.open, c.raw = true, true
	case *ast.Begin:
		c.open = true
	case *ast.Commit, *ast.Rollback:
		c.open = false
	default:
		c.open = c.open || c.raw
	}
	return reply, err
}

func (r *run) client(name string) *client {
	for _, c := range r.clients {
		if c.name == name {
			return c
		}
	}
	r.clients = append(r.clients, &client{name: name})
	return r.clients[len(r.clients)-1]
}

// settle waits for the target to be idle, and records what changed.
func (r *run) settle(ctx context.Context) error {
	update, err := r.session.Settle(ctx)
	if err != nil || update.Empty() {
		return err
	}
	for _, a := range update.Arrivals {
		r.client(a.Client).blocked = false
	}
	for _, state := range update.Jobs {
		j := r.job(state.Name)
		j.Job, j.updates = state, j.updates+1
		r.rawSinceCheck = r.rawSinceCheck || j.Ended() && j.raw
		r.scanOnly = r.scanOnly && !j.Ended()
	}
	err = r.scanAfter(ctx, &update)
	r.step().Updates = append(r.step().Updates, update)
	return err
}
