package tidb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/cohort"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/probe"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Session is one run of one scenario, in a database of its own. Package pool makes a driver.Session of it.
type Session struct {
	cluster  *Cluster
	database string
	script   *script.Script
	// nodes are the cluster's, as the scenario numbers them.
	nodes []*node
	// member is nil unless the cluster has Processes.
	member *cohort.Member
	holder Holder
	// controller is the holder, if it is one.
	controller Controller
	quota      *quota
	values     values
	// hasRaw: the scenario has SQL outside the subset.
	hasRaw bool
	// globals is the cluster's if the scenario may read or set them, and so runs alone. Otherwise it is nil.
	globals *globals
	// life ends at Close, and with it each statement that is still running.
	life context.Context
	end  context.CancelFunc

	jobs    []*Job
	sent    []*submission
	clients []*client
	// cutShort holds the results of the statements that a crash has ended, until they are reported.
	cutShort []trace.Arrival
	// locksExpire is when the locks of a node that has crashed or is frozen will have gone.
	locksExpire time.Time
	// workload decides what a check asks.
	workload probe.Workload
	// lost holds the ids of the connections that broke during a check, or were closed early.
	lost []uint64

	// rows are the session's jobs, and its holder's, as the queue was last read.
	rows []*meta.Job
	// version is the newest schema version that they have made, and loaded the newest that every node has.
	version, loaded int64
	// inherited is the newest version when the owner last changed. A new owner never clears an old one's note that a job waits for it.
	inherited int64
	schema    meta.Schema
	// The flags say what must be read again before it is relied on.
	jobsStale, schemaStale, locksStale bool
	// needsWake says that the scheduler has something new to start.
	needsWake bool
	// releases counts the times that a client let go of its row locks.
	releases int
	// reportCatalog puts the catalog in the next update.
	reportCatalog bool
	panicEvidence panicEvidence

	// commits counts the statements that may have committed something, and moves the faults and the times that a job was let go.
	commits, moves int64
	reads          lastReads
}

// Open makes an empty database for one run of s, and waits until the server has workers for it.
// Only a cluster with Processes sees to it that a scenario is alone. On any other, the caller does.
func (c *Cluster) Open(ctx context.Context, s *script.Script, alone bool) (*Session, error) {
	member, err := c.join(ctx, s, alone)
	if err != nil {
		return nil, err
	}
	session, err := c.open(ctx, s)
	if err != nil {
		member.Leave()
		return nil, err
	}
	session.member = member
	if c.config.Holder != nil {
		session.holder = c.config.Holder(session)
		session.controller, _ = session.holder.(Controller)
	}
	session.hasRaw = s.Needs().Has(feature.RawSQL)
	if usesGlobals(s, c.Private()) {
		session.globals = c.globals
		if err = c.restoreGlobals(ctx); err == nil {
			err = session.guardSubmits(ctx)
		}
		if err != nil {
			return nil, errors.Join(err, session.Close())
		}
	}
	return session, nil
}

// open returns a session whose jobs are held by gates.
func (c *Cluster) open(ctx context.Context, scenario *script.Script) (*Session, error) {
	quota, err := c.workers.admit(ctx, scenario)
	if err != nil {
		return nil, err
	}
	database := c.name + "_" + strconv.FormatInt(c.sessions.Add(1), 10)
	if err = ctx.Err(); err == nil {
		err = c.create(database)
	}
	if err != nil {
		quota.close()
		return nil, err
	}
	s := &Session{cluster: c, database: database, script: scenario, nodes: c.nodesFor(scenario), quota: quota, values: c.settings.original}
	s.life, s.end = context.WithCancel(c.life)
	s.holder = newGates(s)
	c.queue.watch(s.database)
	return s, nil
}

// Database returns the name of the session's database.
func (s *Session) Database() string { return s.database }

// Lend lets other code use the session's database. The session must run alone.
func (s *Session) Lend(ctx context.Context) (*sql.DB, string, error) {
	s.commits++
	return s.cluster.nodes[0].DB, s.database, s.cluster.settings.restore(ctx)
}

// Script returns the scenario that the session runs.
func (s *Session) Script() *script.Script { return s.script }

// wake makes the owner's scheduler look at the queue soon, unless a Controller runs the scheduler.
func (s *Session) wake() {
	if s.controller == nil {
		s.cluster.wake()
	}
}

// Connections returns the ids of the connections that have run the scenario's SQL or its checks, and have not been passed on.
func (s *Session) Connections() (ids []uint64) {
	ids = slices.Clone(s.lost)
	for _, c := range s.clients {
		ids = append(ids, c.conn.ID)
	}
	for _, sub := range s.sent {
		if sub.connID != 0 {
			ids = append(ids, sub.connID)
		}
	}
	return ids
}

// tag returns a comment by which a job's row is known.
func (s *Session) tag(label string) string { return "/* " + s.database + "." + label + " */" }

func (s *Session) owns(q *meta.Job) bool { return strings.Contains(q.Query, "/* "+s.database+".") }

// Setup runs a statement to its end.
func (s *Session) Setup(ctx context.Context, statement ast.Statement) (trace.Result, error) {
	if set, ok := statement.(*ast.SetGlobal); ok {
		return trace.Result{}, s.set(ctx, set)
	}
	if s.sharesChecks(statement) {
		return trace.Result{}, s.cluster.checks.enable(ctx, s.cluster.globals)
	}
	if ast.IsDDL(statement) {
		s.schemaStale, s.reportCatalog = true, true
	}
	c, err := s.client(ctx, "", 0)
	if err != nil {
		return trace.Result{}, err
	}
	assignments, bare := words.JobVariables(statement)
	if assignments != "" {
		// The variables end with this connection.
		defer func() {
			s.closeClient(ctx, c)
			s.clients, s.lost = slices.DeleteFunc(s.clients, func(other *client) bool { return other == c }), append(s.lost, c.conn.ID)
		}()
		if err := setVariables(ctx, c.conn, assignments); err != nil {
			return trace.Result{}, err
		}
		statement = &ast.Raw{Text: bare}
	}
	if err := s.run(ctx, c, statement, func() error { return c.call.wait(ctx) }); err != nil {
		return trace.Result{}, err
	}
	return s.finish(c)
}

// run starts a client's statement and calls wait. A schema change gets the worker and the settings that a job would.
func (s *Session) run(ctx context.Context, c *client, statement ast.Statement, wait func() error) error {
	job := meta.Predict(statement, true, true)
	if s.cluster.workers.usesReorgWorker(job) && !s.quota.hasReorg {
		if err := s.quota.takeReorg(ctx); err != nil {
			return err
		}
		defer s.quota.returnReorg()
	}
	return s.guardGlobals(ctx, c.node, statement, func() error {
		if !job.Reorg || s.globals != nil {
			s.start(c, statement)
			return wait()
		}
		leave, err := s.cluster.settings.enter(ctx, s.values)
		if err != nil {
			return err
		}
		if err := s.cluster.settings.copyTo(ctx, c.conn); err != nil {
			leave()
			return fmt.Errorf("giving a schema change its settings: %w", err)
		}
		s.start(c, statement)
		c.call.within(ctx, time.Second) // by then it has read them, and other sessions must not wait for one that is blocked
		leave()
		return wait()
	})
}

// set notes a setting. The server gets it when a job needs it, or now if raw SQL might look.
func (s *Session) set(ctx context.Context, set *ast.SetGlobal) error {
	if set.Setting == ast.FastReorg && set.Value != 0 && s.cluster.traits.Backfills == driver.WithoutFastReorg {
		return errors.New("this cluster cannot build an index with fast reorg")
	}
	if s.values = s.values.with(set); s.globals == nil {
		return nil
	}
	return s.cluster.settings.put(ctx, s.values)
}

// Settle waits until all is idle, makes the steps that are owed, and reports what changed.
func (s *Session) Settle(ctx context.Context) (update trace.Update, err error) {
	if update.Arrivals, err = s.settleClients(ctx); err != nil {
		return update, err
	}
	update.Arrivals, s.cutShort = append(s.cutShort, update.Arrivals...), nil
	if err := s.settleJobs(ctx); err != nil {
		return update, err
	}
	for _, j := range s.jobs {
		if state := s.describe(j); j.changed || state != j.reported {
			j.changed, j.reported = false, state
			update.Jobs = append(update.Jobs, state)
		}
	}
	if len(update.Jobs) > 0 || s.reportCatalog {
		if err := s.refreshSchema(ctx); err != nil {
			return update, err
		}
		catalog := s.schema.Catalog()
		update.Catalog, s.reportCatalog = &catalog, false
	}
	return update, nil
}

func (s *Session) lagging(i int) bool {
	return s.controller != nil && s.controller.Lagging(script.Node(i))
}

func (s *Session) readSchema(ctx context.Context, n *node) (meta.Schema, error) {
	data, err := n.Tables(ctx, s.database)
	if err != nil {
		return nil, fmt.Errorf("reading the tables of %s: %w", s.database, err)
	}
	return meta.DecodeSchema(data)
}

// refreshSchema reads the schema from the first node that is up to date.
func (s *Session) refreshSchema(ctx context.Context) (err error) {
	if !s.schemaStale {
		return nil
	}
	newest := 0
	for i := range slices.Backward(s.cluster.nodes) {
		if !s.lagging(i) {
			newest = i
		}
	}
	s.schema, err = s.readSchema(ctx, s.cluster.nodes[newest])
	s.schemaStale = err != nil || s.lagging(newest)
	return err
}

// Close ends the session's statements and jobs, and drops its database.
func (s *Session) Close() error {
	defer s.member.Leave()
	limit := cleanupLimit
	if slices.ContainsFunc(s.jobs, func(j *Job) bool { return j.stuck != "" }) {
		limit = time.Second
	}
	ctx, cancel := s.cluster.monitor.Cleanup(cleanupLimit + limit)
	defer cancel()
	for _, c := range s.clients {
		s.closeClient(ctx, c)
	}
	err := s.drain(ctx, limit)
	for _, sub := range s.sent {
		sub.dirty = sub.dirty || !sub.returned()
	}
	s.end()
	for _, sub := range s.sent {
		sub.release()
	}
	s.cluster.queue.forget(s.database)
	s.quota.close()
	errs := []error{err}
	if s.globals != nil {
		errs = append(errs, s.cluster.restoreGlobals(ctx))
	} else if s.values != s.cluster.settings.original && !s.cluster.config.Disposable {
		errs = append(errs, s.cluster.settings.restore(ctx))
	}
	if err == nil {
		errs = append(errs, s.cluster.drop(ctx, s.database))
	}
	if err = errors.Join(errs...); err != nil {
		s.cluster.broken.Store(true)
		_ = s.cluster.monitor.Check(ctx)
	}
	return s.cluster.monitor.Explain(err)
}

// drain lets go of the session's jobs, cancels them, and waits until they have left the queue.
func (s *Session) drain(ctx context.Context, limit time.Duration) error {
	s.holder.Release(ctx)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	unseen := func(sub *submission) bool { return sub.id == 0 && !sub.returned() }
	cancelled := map[int64]bool{}
	for busy := len(s.rows) > 0 || s.jobsStale; busy; {
		busy = slices.ContainsFunc(s.sent, unseen)
		if err := s.poll(ctx); err != nil {
			return fmt.Errorf("a job in %s has not ended; see ADMIN SHOW DDL JOBS: %w", s.database, err)
		}
		for _, q := range s.rows {
			busy = true
			if !cancelled[q.ID] && q.State != meta.Done {
				cancelled[q.ID], s.needsWake = true, true
				_, _ = s.admin(ctx, "CANCEL", q.ID) // a job that cannot be cancelled runs to its end
			}
		}
		if s.needsWake && len(s.rows) > 0 {
			s.needsWake = false
			s.wake()
		}
	}
	return nil
}
