package testkit

import (
	"fmt"
	"slices"
	"strings"
)

// helpersMark stands for the helpers until the body is complete. No literal or comment can hold a NUL.
const helpersMark = "\x00"

// helper is a declaration in the test, which Go allows only if it is used.
type helper struct{ name, source string }

// A job is held before a step's transaction begins, so a cancel or a pause meets it as it does behind a gate. The test's
// statements run in its own goroutine, not in the hook: there the scheduler would swallow a panic, and the test would pass.
const hook = `testfailpoint.EnableCall(t, "github.com/pingcap/tidb/pkg/ddl/beforeTransitOneJobStep", `

// With failpoints off no job would be held, and the test could pass with the bug.
const versionHelper = `version := func() int64 { return dom.InfoSchema().SchemaMetaVersion() }
var hooked atomic.Bool
defer func(v int64) { require.True(t, hooked.Load() || version() == v, "failpoints are off") }(version())
`

func helpersForOneJob() []helper {
	return []helper{
		{"", `// The job waits whenever the schema's version has reached stopAt.
var stopAt atomic.Int64
` + versionHelper + hook + `func(*model.JobW) {
	hooked.Store(true)
	for version() >= stopAt.Load() && t.Context().Err() == nil {
		time.Sleep(time.Millisecond)
	}
})
done := make(chan error, 1)`},
		{"step", `step := func() {
	stopAt.Store(version() + 1)
	require.Eventually(t, func() bool { return version() >= stopAt.Load() || len(done) > 0 }, time.Minute, time.Millisecond)
}`},
		{"finish", `finish := func() error { stopAt.Store(math.MaxInt64); return <-done }`},
		{"jobID", `jobID := func() string { return tk.MustQuery("select ifnull(max(job_id), 0) from mysql.tidb_ddl_job").Rows()[0][0].(string) }`},
	}
}

func helpersForSeveralJobs() []helper {
	return []helper{
		{"", `// A submitted job waits whenever the schema's version has reached its stopAt.
type job struct {
	id     string
	stopAt atomic.Int64
	done   chan error
}
var jobs sync.Map // by connection
` + versionHelper + hook + `func(w *model.JobW) {
	hooked.Store(true)
	j, held := jobs.Load(w.TraceInfo.ConnectionID)
	for held && version() >= j.(*job).stopAt.Load() && t.Context().Err() == nil {
		time.Sleep(time.Millisecond)
	}
})
lastID := func() string { return tk.MustQuery("select ifnull(max(job_id), 0) from mysql.tidb_ddl_job").Rows()[0][0].(string) }
submit := func(tk *testkit.TestKit, sql string) *job {
	j, before := &job{done: make(chan error, 1)}, lastID()
	jobs.Store(tk.Session().GetSessionVars().ConnectionID, j)
	go func() { j.done <- tk.ExecToErr(sql) }()
	require.Eventually(t, func() bool { j.id = lastID(); return j.id != before || len(j.done) > 0 }, time.Minute, time.Millisecond)
	return j
}`},
		{"step", `step := func(j *job) {
	j.stopAt.Store(version() + 1)
	require.Eventually(t, func() bool { return version() >= j.stopAt.Load() || len(j.done) > 0 }, time.Minute, time.Millisecond)
}`},
		{"finish", `finish := func(j *job) error { j.stopAt.Store(math.MaxInt64); return <-j.done }`},
	}
}

// withHelpers returns the body with the helpers that it uses, and with no variable for a job that it never mentions again.
func (w *writer) withHelpers() string {
	body := w.body.String()
	names := identifiers(body)
	helpers := helpersForSeveralJobs()
	if w.single() != nil {
		helpers = helpersForOneJob()
	}
	var declared code
	for _, h := range slices.DeleteFunc(helpers, func(h helper) bool { return h.name != "" && names[h.name] == 0 }) {
		declared.line("%s", h.source)
	}
	for _, j := range w.jobs {
		if names[j.name] == 1 {
			body = strings.Replace(body, fmt.Sprintf("\n%s := ", j.name), "\n", 1)
		}
	}
	return strings.Replace(body, helpersMark, declared.String(), 1)
}
