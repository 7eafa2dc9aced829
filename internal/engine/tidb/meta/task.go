package meta

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Task is the distributed task that does a job's backfill or merge. The job's own row shows nothing of its progress.
type Task struct {
	Key, State, Step string
	// Subtasks sums up their states and row counts. It changes as the task gets on.
	Subtasks string
	// Failure is the last error of the task or of a subtask, as TiDB stores it.
	Failure string
}

// TaskQuery asks for the newest task of a job that has not ended. A key is
// [keyspace/]ddl/backfill/JOB[/CHANGE][/merge], and a subtask names its task by the id, as text.
func TaskQuery(job int64) string {
	return fmt.Sprintf(`SELECT t.task_key, t.state, t.step,
  GROUP_CONCAT(s.state, ' ', COALESCE(s.summary->>'$.row_count', '0') ORDER BY s.id), COALESCE(MAX(NULLIF(t.error, '')), MAX(s.error))
FROM mysql.tidb_global_task t LEFT JOIN mysql.tidb_background_subtask s ON s.task_key = CAST(t.id AS CHAR)
WHERE CONCAT('/', t.task_key, '/') LIKE '%%/ddl/backfill/%d/%%' AND t.state NOT IN ('succeed', 'failed', 'reverted')
GROUP BY t.id, t.task_key, t.state, t.step ORDER BY t.id DESC LIMIT 1`, job)
}

// DecodeTask reads the answer to TaskQuery. It returns the zero Task if there is none.
func DecodeTask(rows []trace.Row) Task {
	if len(rows) == 0 {
		return Task{}
	}
	r := rows[0]
	return Task{Key: r[0].Text, State: r[1].Text, Step: r[2].Text, Subtasks: r[3].Text, Failure: r[4].Text}
}

func (t Task) String() string {
	text := fmt.Sprintf("its task %s is %s at step %s (see mysql.tidb_global_task)", t.Key, t.State, t.Step)
	if t.Failure != "" {
		text += ", after the error " + t.Failure
	}
	return text
}

// Ingests reports whether the change that is under way builds its index from files that the store imports.
func (j *Job) Ingests() bool {
	changes := j.changes()
	now := j.current(changes)
	return now >= 0 && changes[now].Method == ingest && changes[now].SchemaState == WriteReorg
}
