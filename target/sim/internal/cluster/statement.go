package cluster

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/defect"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/dml"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/kv"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/meta"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/rows"
	"github.com/ddlfuzz/ddlfuzz/target/sim/internal/sqlerr"
)

type prepared struct {
	body ast.Statement
	// table is the definition that the statement was planned on.
	table *meta.Table
}

// execute runs a statement. After a kv.LockedError the same call takes it up again.
func (c *Cluster) execute(cl *client, s ast.Statement) (none trace.Result, err error) {
	switch s := s.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Select:
		return c.statement(cl, s, nil)
	case *ast.Prepare:
		err = c.prepare(cl, s)
	case *ast.Execute:
		return c.executePrepared(cl, s)
	case *ast.Begin:
		if err = c.commitTxn(cl); err == nil {
			c.begin(cl, s.Mode != ast.Optimistic)
		}
	case *ast.Commit:
		err = c.commitTxn(cl)
	case *ast.Rollback:
		cl.end()
	case *ast.SetIsolation:
		cl.isolation = s.Level
	case *ast.SetGlobal:
		c.set(s)
	case *ast.SetVar: // the runner puts values in the place of variables
	default:
		err = sqlerr.NotSimulated("a client's " + s.String())
	}
	return none, err
}

func (c *Cluster) set(s *ast.SetGlobal) {
	switch s.Setting {
	case ast.FastReorg:
		c.settings.FastReorg = s.Value != 0
	case ast.ReorgBatchSize:
		c.settings.BatchSize = max(s.Value, 32)
	case ast.ReorgWorkers: // batches run one after another
	}
}

func (c *Cluster) begin(cl *client, pessimistic bool) {
	cl.txn, cl.schema = c.store.Begin(cl.name, pessimistic), c.nodes[cl.node].schema
	cl.readCommitted = pessimistic && cl.isolation == ast.ReadCommitted
}

func (c *Cluster) commitTxn(cl *client) error {
	if cl.txn == nil {
		return nil
	}
	wrote := cl.txn.Mark() > 0
	if wrote && cl.expired {
		cl.end()
		return errExpired()
	}
	err := cl.txn.Commit()
	if err == nil && wrote {
		c.noteWrites(cl)
	}
	if lockHolder(err) == nil {
		cl.end()
	}
	return err
}

// statement runs DML. Outside a transaction it is optimistic at first, and pessimistic after a conflict.
func (c *Cluster) statement(cl *client, s ast.Statement, planned *meta.Table) (trace.Result, error) {
	if cl.txn != nil && !cl.autocommit {
		return c.inTransaction(cl, s, planned)
	}
	for retry := false; ; retry = true {
		if cl.txn == nil {
			c.begin(cl, retry)
			cl.autocommit = true
		}
		if cl.computed == nil {
			r, err := c.inTransaction(cl, s, planned)
			if err != nil {
				if lockHolder(err) == nil {
					cl.end()
				}
				return r, err
			}
			cl.computed = &r
		}
		r := *cl.computed
		if err := c.commitTxn(cl); !sqlerr.Is(err, trace.WriteConflict) {
			return r, err
		}
	}
}

func (c *Cluster) inTransaction(cl *client, s ast.Statement, planned *meta.Table) (trace.Result, error) {
	if cl.expired {
		return trace.Result{}, errExpired()
	}
	table, err := c.planOn(cl, s)
	if err != nil {
		return trace.Result{}, err
	}
	if planned != nil && c.defects.Has(defect.StalePreparedPlan) {
		table = withIndexesOf(planned, table)
	}
	txn := cl.txn
	c.statements++
	e := dml.Executor{
		Access: rows.Access{Txn: txn, Table: table, Defects: c.defects, Statement: c.statements, Autocommit: cl.autocommit},
		RowIDs: &c.lastRowID, ReadCommitted: cl.readCommitted,
	}
	if cl.waiting == nil {
		txn.Retain()
	}
	read, isRead := s.(*ast.Select)
	if !cl.readCommitted && (!txn.Pessimistic || isRead && !read.ForUpdate) {
		return c.runAt(cl, e, s, txn.Start)
	}
	// To save taking a timestamp, such a write leaves it to its locks to notice newer rows.
	if c.defects.Has(defect.CheckAtOldSnapshot) && cl.waiting == nil && e.LocksAllItReads(s) {
		r, err := c.runAt(cl, e, s, max(cl.forUpdate, txn.Start))
		if sqlerr.From(err) != nil && dml.Resolve(table, s) == nil {
			cl.forUpdate = c.store.Now() // after a write that ran and failed, later ones read no older rows than these
		}
		if !sqlerr.Is(err, trace.WriteConflict) {
			return r, err
		}
	}
	cl.forUpdate = c.store.Now()
	return c.runAt(cl, e, s, cl.forUpdate)
}

// runAt runs a statement on a snapshot. If it fails or has to wait, its writes are undone.
func (c *Cluster) runAt(cl *client, e dml.Executor, s ast.Statement, at kv.Time) (trace.Result, error) {
	if err := c.checkOldColumns(e.Table, at); err != nil {
		return trace.Result{}, err
	}
	txn, mark := cl.txn, cl.txn.Mark()
	txn.ReadAt = at
	r, err := e.Run(s)
	if err == nil && txn.Pessimistic {
		err = txn.LockWrites(mark)
	} else if sqlerr.From(err) != nil {
		txn.Release()
	}
	if err != nil {
		txn.Undo(mark)
	}
	return r, err
}

func (c *Cluster) prepare(cl *client, s *ast.Prepare) error {
	if cl.txn == nil {
		c.begin(cl, false)
		defer cl.end()
	}
	delete(cl.prepared, s.Name)
	table, err := c.planOn(cl, s.Body)
	if err == nil {
		err = dml.Resolve(table, s.Body)
	}
	if err != nil {
		return err
	}
	if cl.prepared == nil {
		cl.prepared = map[string]prepared{}
	}
	cl.prepared[s.Name] = prepared{s.Body, table}
	return nil
}

func (c *Cluster) executePrepared(cl *client, s *ast.Execute) (trace.Result, error) {
	p, ok := cl.prepared[s.Name]
	if !ok {
		return trace.Result{}, sqlerr.New(trace.NotPrepared, "Prepared statement not found")
	}
	bound, ok := ast.Bind(p.body, s.Args)
	if !ok {
		return trace.Result{}, sqlerr.New(trace.ParamCount, "Wrong parameter count")
	}
	r, err := c.statement(cl, bound, p.table)
	return r, sqlerr.Recode(err, trace.NoSuchTable, trace.ReplanFailed)
}

// withIndexesOf returns t less the indexes that the planned definition did not have.
func withIndexesOf(planned, t *meta.Table) *meta.Table {
	if planned.ID != t.ID {
		return t
	}
	t = t.Clone()
	t.Indexes = slices.DeleteFunc(t.Indexes, func(x meta.Index) bool { return x.ID > planned.LastIndex && x.State != meta.Public })
	return t
}
