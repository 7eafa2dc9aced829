package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

// job is a concurrent change of an index. PostgreSQL has no queue, so it is sent at its first step.
type job struct {
	backend
	sql   ast.Statement
	waits []waitPoint
	// at is the wait that the job has reached, or -1, and phaseAt the phase of that wait.
	at, phaseAt int
	// gates holds the open transaction that keeps the job at each wait.
	gates map[int]*conn
	// moving is set from a step until the job reaches its next wait.
	moving  bool
	faulted bool
	// awaited holds the clients' transactions that the job found at its wait. It goes on
	// to the wait's other phases only when they have ended, and until then owes a phase.
	awaited   []string
	owesPhase bool

	state   trace.Job
	changed bool
}

func (s *session) job(name string) *job {
	return s.jobs[slices.IndexFunc(s.jobs, func(j *job) bool { return j.name == name })]
}

func (s *session) Submit(_ context.Context, op script.Op) error {
	j := &job{backend: backend{name: op.Job}, sql: op.SQL, waits: waitPoints(op.SQL, s.lane.hooks), at: -1, gates: map[int]*conn{}}
	j.enter(script.Queued)
	s.jobs = append(s.jobs, j)
	return nil
}

// publishes reports whether the job ends by making a new index public. PostgreSQL
// does both at once, so the job is said to be at that phase until its next step.
func (j *job) publishes() bool {
	kind := feature.OfJob(j.sql)
	return kind == feature.AddIndex || kind == feature.AddUniqueIndex
}

func (j *job) enter(phase script.Phase) {
	j.state, j.changed, j.owesPhase = trace.Job{Name: j.name, Phase: phase}, true, false
	if phase == script.Done || j.at == len(j.waits) {
		return
	}
	if j.publishes() {
		j.state.Ahead = script.PhasesOf(script.Public)
	}
	if j.at >= 0 {
		j.state.Ahead |= script.PhasesOf(j.waits[j.at].phases[j.phaseAt+1:]...)
	}
	for _, w := range j.waits[j.at+1:] {
		j.state.Ahead |= script.PhasesOf(w.phases...)
	}
}

func (j *job) fail(why *trace.Error) {
	j.enter(script.Done)
	j.state.Err, j.moving = why, false
}

func (s *session) Step(ctx context.Context, name string) (driver.Reply, error) {
	j := s.job(name)
	switch {
	case j.moving:
	case j.at == len(j.waits):
		j.enter(script.Done)
	case j.at >= 0 && j.phaseAt+1 < len(j.waits[j.at].phases):
		j.owesPhase = true
		if err := s.nextPhase(ctx, j); err != nil || j.owesPhase {
			return driver.Reply{Outcome: trace.Blocked, Note: "waits for a transaction that was open before it (" + j.status + ")"}, err
		}
	default:
		if err := s.move(ctx, j); err != nil {
			return driver.Reply{}, fmt.Errorf("moving %s: %w", name, err)
		}
	}
	var err error
	if j.moving {
		err = s.awaitIdle(ctx)
	}
	switch {
	case errors.Is(err, errStillRunning) && j.running && len(j.blockers) == 0:
		s.idle = true // there is nothing more to wait for
		return driver.Reply{Outcome: trace.Stuck, Note: "it waits for no lock, and does not move"}, nil
	case j.moving:
		return s.blocked(&j.backend), err
	}
	return driver.Reply{}, err
}

// move closes the job's next gate, and only then starts the job or opens the gate that holds it.
func (s *session) move(ctx context.Context, j *job) error {
	var sql string
	if j.at < 0 {
		var err error
		if sql, err = s.change(ctx, j.sql); err != nil {
			refused, err := dialect.ChangeOutcome(err)
			j.fail(refused)
			return err
		}
		if j.conn, err = s.lane.take(ctx); err != nil {
			return err
		}
	}
	for next := j.at + 1; next < len(j.waits); next++ {
		if err := s.closeGate(ctx, j, next); err != nil {
			return err
		}
		// A snapshot holds the job only if it is as old as validation's. One that is taken
		// early enough to be sure of that would stop pruning, so the job may pass this gate.
		if j.waits[next].gate != snapshotGate {
			break
		}
	}
	j.moving = true
	if j.at < 0 {
		c := j.conn
		s.launch(&j.backend, func(ctx context.Context) (trace.Result, error) { return trace.Result{}, c.exec(ctx, sql) })
	}
	return s.openGates(ctx, j, j.at+1)
}

// change translates a job against the schema as it is now.
func (s *session) change(ctx context.Context, sql ast.Statement) (string, error) {
	table, err := s.table(ast.Table(sql))
	if err != nil {
		return "", err
	}
	all, err := readIndexes(ctx, s.lane.control)
	if err != nil {
		return "", err
	}
	names := map[bool][]string{}
	for _, x := range all[table.Table] {
		names[x.valid] = append(names[x.valid], x.Name)
	}
	return dialect.Change(table, sql, names[true], names[false])
}

func (s *session) closeGate(ctx context.Context, j *job, at int) error {
	if j.gates[at] != nil {
		return nil
	}
	c, err := s.lane.take(ctx)
	if err != nil {
		return err
	}
	j.gates[at] = c
	return c.exec(ctx, j.waits[at].gate.begin(ast.Table(j.sql), j.conn.pid()))
}

// openGates opens the job's gates that come before the given wait.
func (s *session) openGates(ctx context.Context, j *job, before int) error {
	var err error
	for at := range before {
		if c := j.gates[at]; c != nil {
			delete(j.gates, at)
			err = errors.Join(err, s.lane.put(ctx, c))
		}
	}
	return err
}

// noteWaitPoint notes how far a blocked job has come. It reports whether that opened a gate.
func (s *session) noteWaitPoint(ctx context.Context, j *job) (bool, error) {
	at := slices.IndexFunc(j.waits, func(w waitPoint) bool { return strings.HasPrefix(j.status, w.state) })
	// An index that an earlier drop left dead reads the same at both waits, but the gates tell them apart.
	for i, c := range j.gates {
		if slices.Contains(j.blockers, c.pid()) {
			at = i
		}
	}
	// A gate that is still closed holds the job. Without one, it is on its way and a client is in it.
	if at <= j.at || j.gates[at] == nil {
		return false, nil
	}
	j.at, j.phaseAt, j.moving = at, 0, false
	j.enter(j.waits[at].phases[0])
	gates := len(j.gates)
	err := s.openGates(ctx, j, at)
	if j.awaited = nil; err == nil && len(j.waits[at].phases) > 1 && len(s.clients) > 0 {
		j.awaited, err = s.lockers(ctx, j)
	}
	return len(j.gates) < gates, err
}

// lockers returns the clients' transactions that hold a lock for which the job would wait.
func (s *session) lockers(ctx context.Context, j *job) ([]string, error) {
	harmless := "{AccessShareLock,RowShareLock}"
	if feature.OfJob(j.sql) == feature.DropIndex {
		harmless = "{}"
	}
	rows, err := s.lane.control.ask(ctx, `SELECT virtualtransaction FROM pg_locks
		WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND relation = to_regclass($1)
		AND granted AND mode <> ALL ($2) AND coalesce(pid, 0) NOT IN ($3, $4)`,
		dialect.Ident(ast.Table(j.sql)), harmless, j.conn.pid(), j.gates[j.at].pid())
	var held []string
	for _, row := range rows {
		held = append(held, row[0].Text)
	}
	return held, err
}

// nextPhase moves a job that owes a phase to the next one of its wait, if it may go.
func (s *session) nextPhase(ctx context.Context, j *job) error {
	if !j.owesPhase {
		return nil
	}
	if len(j.awaited) > 0 {
		held, err := s.lockers(ctx, j)
		if err != nil || slices.ContainsFunc(held, func(x string) bool { return slices.Contains(j.awaited, x) }) {
			return err
		}
	}
	j.phaseAt, j.awaited = j.phaseAt+1, nil
	j.enter(j.waits[j.at].phases[j.phaseAt])
	return nil
}

// endJob records the outcome of a job whose statement has returned.
func (s *session) endJob(ctx context.Context, j *job, done outcome) error {
	failure, err := dialect.ChangeOutcome(done.err)
	if j.faulted && terminated(done.err) {
		failure, err = &trace.Error{Code: trace.Cancelled, Message: done.err.Error()}, s.awaitExit(ctx, j.conn)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", j.name, err)
	}
	j.at, j.moving = len(j.waits), false
	switch {
	case failure != nil:
		j.fail(failure)
	case j.publishes():
		j.enter(script.Public)
	default:
		j.enter(script.Done)
	}
	c := j.conn
	j.conn = nil
	return errors.Join(s.lane.put(ctx, c), s.openGates(ctx, j, len(j.waits)))
}

func (s *session) Control(ctx context.Context, op script.Op) (driver.Reply, error) {
	signal := map[script.Verb]string{script.Cancel: cancelBackend, script.Kill: terminateBackend}[op.Verb]
	if signal == "" {
		return driver.Reply{}, fmt.Errorf("PostgreSQL has no %s", op.Verb)
	}
	j := s.job(op.Job)
	switch {
	case j.running:
		j.faulted = true
		return driver.Reply{}, s.signal(ctx, &j.backend, signal)
	case j.at < 0:
		j.fail(&trace.Error{Code: trace.Cancelled, Message: "cancelled before it was sent"})
		return driver.Reply{}, nil
	case op.Verb == script.Cancel:
		return driver.Reply{Result: &trace.Result{Err: &trace.Error{Code: trace.TooLateToCancel, Message: "the index is already valid"}}}, nil
	default:
		return driver.Reply{}, nil
	}
}
