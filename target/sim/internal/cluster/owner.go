package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/ddl"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

type job struct {
	name   string
	tables []string
	// record is the job's row in the queue. It is replaced, never changed, so a held step can tell if it is out of date.
	record *ddl.Job
	// stale is a record that the owner read before a late commit, and will write back.
	stale *ddl.Job
	// published is the length of the log after the job's last version.
	published int
	// owed is set if the job was told to move and could not; metRowLock if a row lock was the reason.
	owed, metRowLock bool
	ended, changed   bool
	// stall is the row lock that last stopped the job.
	stall *kv.LockedError
}

// pending is a step that has run and is yet to be committed.
type pending struct {
	job      *job
	from, to *ddl.Job
	version  *version
}

func (j *job) state() trace.Job {
	r := j.record
	if j.ended {
		return trace.Job{Name: j.name, Phase: script.Done, Err: sqlerr.From(r.Err)}
	}
	return trace.Job{Name: j.name, Phase: r.Phase, RollingBack: r.Failing(), Paused: r.Status == ddl.Paused || r.Status == ddl.Pausing, WaitsForLock: j.metRowLock, Ahead: r.Ahead()}
}

func (c *Cluster) job(name string) *job {
	return c.jobs[slices.IndexFunc(c.jobs, func(j *job) bool { return j.name == name })]
}

func (c *Cluster) env(schema meta.Schema) ddl.Env {
	return ddl.Env{Store: &c.store, Schema: schema, Defects: c.defects, LastTableID: &c.lastTableID}
}

// Setup runs a statement to its end.
func (c *Cluster) Setup(_ context.Context, s ast.Statement) (trace.Result, error) {
	if !ast.IsDDL(s) {
		return result(c.execute(&c.setup, s))
	}
	j, err := c.submit(script.Op{SQL: s})
	for err == nil && !j.ended {
		_, err = c.step(j)
	}
	if err != nil {
		return trace.Result{}, err
	}
	return result(trace.Result{}, j.record.Err)
}

// Submit queues a job, unless its node refuses it.
func (c *Cluster) Submit(_ context.Context, op script.Op) error {
	j, err := c.submit(op)
	if err == nil {
		c.jobs = append(c.jobs, j)
	}
	return err
}

func (c *Cluster) submit(op script.Op) (*job, error) {
	settings := c.settings
	// A server makes no stop there by itself, so only a job that is asked to does.
	settings.StopBeforeImport = op.Job != "" && slices.ContainsFunc(c.script.Ops, func(o script.Op) bool {
		return o.Phase == script.BeforeImport && o.Job == op.Job
	})
	schema := c.schema // a job for a node that is not up goes to another
	if c.isUp(op.Node) {
		schema = c.nodes[op.Node].schema
	}
	record, err := ddl.Submit(c.env(schema), op.SQL, settings)
	if err == nil && record.Status == ddl.Finished {
		// A lagging node cannot tell that a change is already so.
		record, err = ddl.Submit(c.env(c.schema), op.SQL, settings)
	}
	if sqlerr.From(err) != nil {
		record, err = &ddl.Job{Status: ddl.Finished, Err: err}, nil
	}
	if err != nil {
		return nil, err
	}
	return &job{name: op.Job, tables: ast.Tables(op.SQL), record: record, ended: record.Status == ddl.Finished, changed: true}, nil
}

// Step lets a job make its next visible change.
func (c *Cluster) Step(_ context.Context, name string) (driver.Reply, error) {
	if held := c.nodes[c.owner].held; held != nil {
		return blocked("the owner is held in a step of " + held.job.name), nil
	}
	return c.step(c.job(name))
}

func (c *Cluster) step(j *job) (driver.Reply, error) {
	if j.stale != nil {
		j.record, j.stale = j.stale, nil
	}
	if j.record.Status != ddl.Finished {
		p, reply, err := c.run(j)
		if p == nil {
			return reply, err
		}
		c.commit(p)
		// The last change of a drop or a rollback has no phase to be held at.
		if r := j.record; r.Status == ddl.Finished && (r.Err != nil || p.version == nil || !p.from.Ahead().Has(script.Public)) {
			c.endJob(j)
		}
		return reply, nil
	}
	return c.endJob(j), nil
}

// endJob ends a job once its last version has reached everyone, and deletes the ranges that it has given up.
func (c *Cluster) endJob(j *job) driver.Reply {
	reply := c.awaitSync(j)
	if j.owed = reply.Outcome != trace.Ran; !j.owed {
		j.ended, j.changed = true, true
		for _, space := range j.record.Garbage {
			c.store.DeleteRange(space)
		}
	}
	return reply
}

// run has the owner work out a job's next step. If it cannot, the reply says why.
func (c *Cluster) run(j *job) (*pending, driver.Reply, error) {
	reply := c.awaitSync(j)
	if j.owed = reply.Outcome != trace.Ran; j.owed {
		return nil, reply, nil
	}
	if i := slices.IndexFunc(c.jobs, func(other *job) bool { return other != j && !other.ended && j.record.WaitsFor(other.record) }); i >= 0 {
		j.owed = true
		return nil, blocked("the job is behind " + c.jobs[i].name), nil
	}
	// A worker that waits for a lock hears of no cancel and no pause.
	if j.owed = j.stalled(); j.owed {
		return nil, blocked(j.stall.Error()), nil
	}
	p := &pending{job: j, from: j.record, to: j.record.Clone()}
	if p.to.Status == ddl.Pausing || p.to.Status == ddl.Paused {
		p.to.Status = ddl.Paused
		j.record, j.changed, j.metRowLock = p.to, j.changed || j.metRowLock, false
		return nil, blocked("the job is paused"), nil
	}
	env := c.env(c.schema)
	env.ReorgDone = slices.Contains(c.nodes[c.owner].reorgs, j)
	diff, err := p.to.Step(env)
	if j.stall = lockMet(err); j.stall != nil {
		j.changed = j.changed || !j.metRowLock
		j.owed, j.metRowLock = true, true
		return nil, blocked(err.Error()), nil
	}
	if err != nil {
		return nil, reply, fmt.Errorf("running a job: %w", err)
	}
	if diff != nil && c.wouldBeMissed(*diff) {
		j.owed = true
		return nil, blocked("a node is lagging"), nil
	}
	if diff != nil {
		c.lastVersion++
		p.version = &version{*diff, c.lastVersion}
	}
	return p, reply, nil
}

func (j *job) stalled() bool { return j.metRowLock && j.stall != nil && j.stall.Held() }

func lockMet(err error) *kv.LockedError {
	if err == nil {
		return nil
	}
	var locked *kv.LockedError
	errors.As(err, &locked)
	return locked
}

func lockHolder(err error) *kv.Txn {
	if locked := lockMet(err); locked != nil {
		return locked.Holder
	}
	return nil
}

func (c *Cluster) commit(p *pending) {
	j := p.job
	j.record, j.changed, j.metRowLock = p.to, true, false
	if p.version != nil {
		c.publish(*p.version)
		j.published = len(c.log)
	}
}
