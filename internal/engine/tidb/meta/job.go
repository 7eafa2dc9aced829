package meta

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
)

// JobState is where a job is in its life.
type JobState uint8

// The job states, by TiDB's numbers.
const (
	Fresh JobState = iota
	Running
	RollingBack
	RolledBack
	Done
	Cancelled
	Synced
	Cancelling
	Queueing
	Paused
	Pausing
)

func (s JobState) String() string {
	names := [...]string{"none", "running", "rollingback", "rollback done", "done", "cancelled", "synced", "cancelling", "queueing", "paused", "pausing"}
	if int(s) < len(names) {
		return names[s]
	}
	return fmt.Sprintf("state %d", uint8(s))
}

func (s JobState) finished() bool {
	return s == Done || s == RolledBack || s == Cancelled || s == Synced
}

// Action is the type of a job.
type Action uint8

// The actions whose phases differ from a single change, by TiDB's numbers.
const (
	OtherAction         Action = 0
	CreateTable         Action = 3
	DropTable           Action = 4
	AddColumn           Action = 5
	DropColumn          Action = 6
	AddIndex            Action = 7
	DropIndex           Action = 8
	AddForeignKey       Action = 9
	ModifyColumn        Action = 12
	AddPartition        Action = 19
	DropPartition       Action = 20
	TruncatePartition   Action = 23
	AddPrimaryKey       Action = 32
	DropPrimaryKey      Action = 33
	ExchangePartition   Action = 42
	AddCheck            Action = 43
	DropCheck           Action = 44
	AlterCheck          Action = 45
	MultiChange         Action = 61
	ReorganizePartition Action = 64
	Repartition         Action = 71
	RemovePartitioning  Action = 72
)

// kinds gives the kind of change that each action is. Those that it leaves out are instant, or have a course of their own.
var kinds = [math.MaxUint8 + 1]course.Kind{
	AddColumn:           course.AddColumn,
	DropColumn:          course.DropColumn,
	AddIndex:            course.AddIndex,
	DropIndex:           course.DropIndex,
	AddPartition:        course.AddPartition,
	DropPartition:       course.DropPartition,
	TruncatePartition:   course.TruncatePartition,
	AddPrimaryKey:       course.AddIndex,
	DropPrimaryKey:      course.DropIndex,
	ExchangePartition:   course.ExchangePartition,
	AddForeignKey:       course.AddConstraint,
	AddCheck:            course.AddConstraint,
	DropCheck:           course.DropCheck,
	AlterCheck:          course.EnforceCheck,
	ReorganizePartition: course.Repartition,
	Repartition:         course.Repartition,
	RemovePartitioning:  course.Repartition,
}

// BuildsIndex reports whether a is the building of an index.
func (a Action) BuildsIndex() bool { return a == AddIndex || a == AddPrimaryKey }

// Job is a row of mysql.tidb_ddl_job. It is not changed once read.
type Job struct {
	ID          int64       `json:"id"`
	Type        Action      `json:"type"`
	State       JobState    `json:"state"`
	SchemaState SchemaState `json:"schema_state"`
	TableID     int64       `json:"table_id"`
	TableName   string      `json:"table_name"`
	Query       string      `json:"query"`
	StartedAt   uint64      `json:"real_start_ts"`
	RowCount    int64       `json:"row_count"`
	ErrorCount  int64       `json:"err_count"`
	Failure     *Failure    `json:"err"`
	Settings    *Settings   `json:"reorg_meta"`
	Args        Args        `json:"raw_args"`
	Multi       *Multi      `json:"multi_schema_info"`
	Last        LastChange  `json:"binlog"`
	Involves    []Involved  `json:"involving_schema_info"`

	// Reorg says that the job runs on a worker for reorganizations.
	Reorg bool `json:"-"`
	// TableIDs are the tables whose metadata locks hold the job.
	TableIDs []int64 `json:"-"`
	// Waits is the schema version that the job has made and waits for all to use, or 0.
	Waits int64 `json:"-"`
	// Seen is a moment just before the row was read.
	Seen time.Time `json:"-"`
}

// LastChange describes the change with which a job ended.
type LastChange struct {
	// SchemaVersion is 0 if it made none.
	SchemaVersion int64
}

// Failure is a job's last error.
type Failure struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Settings are the server's settings as a job took them when it was submitted.
type Settings struct {
	FastReorg bool `json:"is_fast_reorg"`
	// BatchSize is 0 on builds that read the server's settings while the job runs.
	BatchSize int `json:"batch_size"`
	// Method is chosen at the job's first step.
	Method Method `json:"reorg_tp"`
	// Analysis is 0 until the job decides whether to gather statistics, which it does just before it publishes.
	Analysis int8 `json:"analyze_state"`
}

// Method is the way in which a job fills an index.
type Method uint8

// The methods, by TiDB's numbers.
const (
	noIndex Method = iota
	byTransactions
	ingest
	byTransactionsAndMerge
)

func (m Method) merges() bool { return m == ingest || m == byTransactionsAndMerge }

// Args are the arguments of a change.
type Args struct {
	// Path is how a column is modified, on builds that choose among several ways.
	Path ModifyPath `json:"modify_column_type"`
}

// UnmarshalJSON passes over the arguments of older builds, which are a list without names.
func (a *Args) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	type named Args
	return json.Unmarshal(data, (*named)(a))
}

// ModifyPath is one way to carry out MODIFY COLUMN.
type ModifyPath uint8

// The paths that a job's state does not tell apart from the others, by TiDB's numbers.
const (
	checksOnly      ModifyPath = 2
	rebuildsIndexes ModifyPath = 3
	prechecks       ModifyPath = 5
)

// Multi holds the changes of an ALTER that has several.
type Multi struct {
	Changes []Change `json:"sub_jobs"`
	// Revertible is true until the changes begin to be published.
	Revertible bool `json:"revertible"`
}

// Change is one change of an ALTER.
type Change struct {
	Type        Action      `json:"type"`
	State       JobState    `json:"state"`
	SchemaState SchemaState `json:"schema_state"`
	// Revertible is true until the change is ready to be published.
	Revertible bool   `json:"revertible"`
	Method     Method `json:"reorg_tp"`
	Args       Args   `json:"raw_args"`
}

// midway reports whether the change has an object that is neither absent nor public.
func (c Change) midway() bool { return c.SchemaState != Absent && c.SchemaState != Public }

// Involved names a table that the scheduler reserves for a job.
type Involved struct {
	Table string `json:"table"`
	// Shared is 1 if the job only refers to the table, as other jobs may at the same time.
	Shared int `json:"mode"`
}

// DecodeJob reads the job_meta of a job.
func DecodeJob(data []byte) (*Job, error) {
	job := new(Job)
	if err := json.Unmarshal(data, job); err != nil {
		return nil, fmt.Errorf("reading a DDL job's metadata: %w", err)
	}
	return job, nil
}

// Started reports whether a worker has run the job.
func (j *Job) Started() bool { return j.StartedAt != 0 || j.Waits != 0 }

// Outcome returns the error of a job in the history, as its client would be told it.
func (j *Job) Outcome() *trace.Error {
	if j.State == Synced || j.State == Done {
		return nil
	}
	if j.Failure == nil {
		return &trace.Error{Code: trace.Internal, Message: "the job ended as " + j.State.String() + ", with no error"}
	}
	code := trace.Internal
	if j.Failure.Code >= 1000 && j.Failure.Code <= 0xffff {
		code = trace.Code(j.Failure.Code)
	}
	return &trace.Error{Code: code, Message: j.Failure.Message}
}

// Conflicts reports whether two jobs of one database cannot run at once.
func (j *Job) Conflicts(other *Job) bool {
	return overlap(j.TableIDs, other.TableIDs) || slices.ContainsFunc(j.names(), func(a Involved) bool {
		return slices.ContainsFunc(other.names(), func(b Involved) bool { return a.Table == b.Table && (a.Shared == 0 || b.Shared == 0) })
	})
}

func (j *Job) names() []Involved {
	if len(j.Involves) > 0 {
		return j.Involves
	}
	return []Involved{{Table: j.TableName}}
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(x T) bool { return slices.Contains(b, x) })
}
