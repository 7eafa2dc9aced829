package tidb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// replies is a connection that gives the queue's one row and the task's, which may be nil, for the n-th reading.
type replies struct {
	job, task func(n int) []driver.Value
	readings  int
}

func (r *replies) Connect(context.Context) (driver.Conn, error) { return r, nil }
func (r *replies) Driver() driver.Driver                        { return nil }
func (r *replies) Prepare(string) (driver.Stmt, error)          { return nil, errors.ErrUnsupported }
func (r *replies) Begin() (driver.Tx, error)                    { return nil, errors.ErrUnsupported }
func (r *replies) Close() error                                 { return nil }

func (r *replies) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	return driver.RowsAffected(0), nil
}

func (r *replies) QueryContext(_ context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	switch {
	case strings.Contains(query, "mysql.tidb_ddl_job"):
		r.readings++
		return &oneRow{r.job(r.readings)}, nil
	case strings.Contains(query, "mysql.tidb_global_task"):
		return &oneRow{r.task(r.readings)}, nil
	}
	return &oneRow{[]driver.Value{"1"}}, nil
}

type oneRow struct{ values []driver.Value }

func (o *oneRow) Columns() []string { return make([]string, len(o.values)) }
func (o *oneRow) Close() error      { return nil }

func (o *oneRow) Next(into []driver.Value) error {
	if o.values == nil {
		return io.EOF
	}
	copy(into, o.values)
	o.values = nil
	return nil
}

// building returns the queue's row of an index build in write reorganization.
func building(method int, more string) func(int) []driver.Value {
	return func(int) []driver.Value {
		return []driver.Value{`{"id": 120, "type": 7, "state": 1, "schema_state": 3, "real_start_ts": 1, "query": "/* db.0 */ CREATE INDEX i ON t (a)",
			"reorg_meta": {"is_fast_reorg": true, "reorg_tp": ` + strconv.Itoa(method) + `}` + more + `}`, "1", "118", nil}
	}
}

func noTask(int) []driver.Value { return nil }

// restAt waits for a job that was let go at a phase.
func restAt(t *testing.T, phase script.Phase, server *replies) (*Job, error) {
	db := sql.OpenDB(server)
	t.Cleanup(func() { _ = db.Close() })
	c := &Cluster{config: Config{StuckAfter: 30 * time.Millisecond}, nodes: []*node{newNode(Node{DB: db})}, errorLimit: 512}
	c.queue = newQueue(c.harness(), time.Millisecond)
	c.queue.watch("db")
	j := &Job{Name: "j1", Tag: "/* db.0 */", sub: &submission{}, progress: meta.Progress{Phase: phase}}
	s := &Session{cluster: c, database: "db", jobs: []*Job{j}, quota: &quota{workers: newWorkers(Traits{})}}
	s.holder = newGates(s)
	return j, s.awaitIdle(t.Context())
}

const ingests, usesTransactions = 2, 3

func TestAJobThatTheEnvironmentHoldsUpIsNotStuck(t *testing.T) {
	for why, server := range map[string]*replies{
		"trouble in the environment: error 1105: rpc error": {task: noTask, job: building(ingests,
			`, "err_count": 1, "err": {"class": 2, "code": -1, "message": "rpc error: code = Unimplemented desc = unknown service import_sstpb.ImportSST"}`)},
		"trouble in the environment: error 9008": {task: noTask, job: building(usesTransactions,
			`, "err_count": 3, "err": {"class": 21, "code": 9008, "message": "Store token is up to the limit, store id = 1"}`)},
		"needs TiKV's import service": {task: noTask, job: building(ingests, "")},
		"its task ddl/backfill/120 is running at step 1": {job: building(ingests, ""), task: func(int) []driver.Value {
			return []driver.Value{"ddl/backfill/120", "running", "1", "running 0", nil}
		}},
	} {
		j, err := restAt(t, script.Backfill, server)
		require.ErrorContains(t, err, why)
		require.Empty(t, j.stuck)
	}
}

func TestAJobThatStandsStillByItselfIsStuck(t *testing.T) {
	for _, server := range []*replies{
		{task: noTask, job: building(ingests, "")},
		{task: noTask, job: building(usesTransactions, `, "err_count": 1, "err": {"code": -1, "message": "invalid encoded key"}`)},
	} {
		j, err := restAt(t, script.Merge, server)
		require.NoError(t, err)
		require.Contains(t, j.stuck, "nothing holds the job")
	}
}

func TestAJobIsWaitedForWhileItsTaskGetsOn(t *testing.T) {
	const readings = 300 // far more than a job that stands still is given
	server := &replies{job: building(ingests, ""), task: func(n int) []driver.Value {
		return []driver.Value{"ddl/backfill/120", "running", "1", "running " + strconv.Itoa(min(n, readings)), nil}
	}}
	j, err := restAt(t, script.Backfill, server)
	require.ErrorContains(t, err, "does not get on")
	require.Equal(t, "running "+strconv.Itoa(readings), j.task.Subtasks)
}
