package trace

// Rebuild is what came of making tables afresh from their definitions, at the end of a run.
type Rebuild struct {
	Tables     []RebuiltTable `json:"tables,omitempty"`
	References []Reference    `json:"references,omitempty"`
}

// RebuiltTable is a table beside its copy.
type RebuiltTable struct {
	Name string `json:"name"`
	// Refused is the server's answer to its own definition, and Rejected its answer to the rows.
	Refused  *Error `json:"refused,omitempty"`
	Rejected *Error `json:"rejected,omitempty"`
	Pairs    []Pair `json:"pairs,omitempty"`
}

// Pair is one statement, put to a table and to its copy. A write is rolled back, and its
// result holds the rows that it left. Rows have every public column.
type Pair struct {
	Kind     PairKind `json:"kind"`
	SQL      string   `json:"sql"`
	Original Result   `json:"original"`
	Copy     Result   `json:"copy"`
}

// PairKind is what a Pair asks.
type PairKind string

// The kinds of pair.
const (
	AllRows       PairKind = "scan"
	OnePartition  PairKind = "partition"
	Insertion     PairKind = "insert"
	OtherRowWrite PairKind = "write"
)

// Reference is a search for the rows that break a foreign key.
type Reference struct {
	Child string `json:"child"`
	Key   string `json:"key"`
	// After is a write that was tried first, and then rolled back.
	After   string `json:"after,omitempty"`
	Orphans Result `json:"orphans"`
}

// Twin is a second run of a scenario's statements, in which each job runs whole.
type Twin struct {
	TwinKey
	// Results are in the order in which the twin ran them.
	Results []TwinResult `json:"results,omitempty"`
	End     *View        `json:"end,omitempty"`
	// Stopped says why the twin did not reach its end.
	Stopped string `json:"stopped,omitempty"`
}

// TwinKey tells a run's twins apart.
type TwinKey struct {
	Order TwinOrder `json:"order"`
	// Subject is the step of the failed statement or job that is tried again, and Until that of a write that a job is placed by.
	Subject int `json:"subject,omitempty"`
	Until   int `json:"until,omitempty"`
	// Repeat marks a second run of a twin, which shows whether the statements alone decide its outcome.
	Repeat bool `json:"repeat,omitempty"`
}

// TwinOrder is where a twin runs the jobs.
type TwinOrder string

// The orders of a twin.
const (
	// JobsLast runs each job where it took effect, or after the transactions that were using its tables then.
	JobsLast TwinOrder = "jobs-last"
	// JobsFirst runs it before those transactions, and before the write at Until if that met the job.
	JobsFirst TwinOrder = "jobs-first"
	// TransactionsFirst runs it where it took effect, just after the rest of those transactions.
	TransactionsFirst TwinOrder = "transactions-first"
	// JobsAtLastChange is JobsLast for jobs that show their changes one by one, from the last of those.
	JobsAtLastChange TwinOrder = "jobs-at-last-change"
	// WriteThenJobs and JobsThenWrite end with a statement that failed, and the jobs that were running then.
	WriteThenJobs TwinOrder = "write-then-jobs"
	JobsThenWrite TwinOrder = "jobs-then-write"
	// JobAlone ends with a job that failed.
	JobAlone TwinOrder = "job-alone"
)

// TwinResult is what the statement or the job of a step gave in a twin.
type TwinResult struct {
	Step   int    `json:"step"`
	Result Result `json:"result"`
}
