package tidb

import (
	"context"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// readTasks notes the distributed task of each job that ingests, since only that shows it getting on.
func (s *Session) readTasks(ctx context.Context, rows []*meta.Job) error {
	for _, q := range rows {
		j := s.jobOf(q)
		if j == nil {
			continue
		}
		if j.task = (meta.Task{}); !q.Ingests() || q.Waits != 0 {
			continue
		}
		answer, err := s.cluster.harness().Rows(ctx, meta.TaskQuery(q.ID))
		if conn.Refused(err, trace.NoSuchTable) {
			return nil // a build without distributed tasks
		} else if err != nil {
			return err
		}
		j.task = meta.DecodeTask(answer)
	}
	return nil
}

// importing reports whether the job is scanning for an ingest. That waits for no row lock,
// and for the store in ways that no table shows.
func (j *Job) importing() bool {
	return j.Row != nil && j.Row.Ingests() && j.Row.Waits == 0 && j.Row.State == meta.Running && j.progress.Phase == script.Backfill
}

// retriesEnvironment returns an error if the job's last try failed over trouble in the environment.
func retriesEnvironment(q *meta.Job) error {
	if q.Failure == nil || q.State == meta.Done {
		return nil
	}
	if failure := q.Outcome(); failure != nil && failure.Environmental() {
		return fmt.Errorf("a job meets trouble in the environment: %s", failure)
	}
	return nil
}

// awaitsCluster returns an error if a job that stands still may be waiting for the store or for other
// nodes. Nothing tells that from a job that is stuck.
func (j *Job) awaitsCluster() error {
	switch {
	case j.task != meta.Task{}:
		return fmt.Errorf("%s does not get on: %s", j.Name, j.task)
	case j.importing():
		return fmt.Errorf("%s does not get on while it ingests, which needs TiKV's import service; see the DDL owner's log", j.Name)
	}
	return nil
}
