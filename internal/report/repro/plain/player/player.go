// Package player runs the steps of a reproducer on TiDB. This file is also the second half of each
// exported program, so it imports only the standard library and the MySQL driver.
package player

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"
)

// The exit codes.
const (
	Pass    = 0
	Bug     = 1
	Trouble = 2
)

const (
	waitLimit = time.Minute
	// clientLimit is how long a job may stand still beside an open transaction before it is taken to wait for that.
	clientLimit  = 20 * time.Second
	cleanupLimit = 15 * time.Second
	pollInterval = 10 * time.Millisecond
)

// Main runs the steps in a database of their own, on the server that the one argument names. It returns the exit code.
func Main(args []string, out io.Writer, steps func(*Run)) int {
	if len(args) != 1 || strings.HasPrefix(args[0], "-") {
		fmt.Fprintln(out, "TROUBLE: give the DSN of a test server as the one argument, as in 'USER:PASSWORD@tcp(HOST:4000)/'")
		return Trouble
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	random := make([]byte, 4)
	_, _ = rand.Read(random)
	database := fmt.Sprintf("repro_%x", random)
	db, err := sql.Open("mysql", args[0])
	if err == nil {
		defer db.Close()
		limited, cancel := context.WithTimeout(ctx, waitLimit)
		defer cancel()
		_, err = db.ExecContext(limited, "CREATE DATABASE "+database+" CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	}
	if err != nil {
		fmt.Fprintln(out, "TROUBLE: making a database:", err)
		return Trouble
	}
	r := Play(ctx, db, database, steps)
	cleanup, cancel := context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	if _, err := db.ExecContext(cleanup, "DROP DATABASE "+database); err != nil {
		r.note("database %s is left: %v", database, err)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(out, "NOTE:", note)
	}
	fmt.Fprintln(out, [...]string{"PASS:", "BUG:", "TROUBLE:"}[r.Code], r.Message)
	return r.Code
}

// Run is one run of the steps. Once it has a verdict other than Pass, they do nothing.
type Run struct {
	Code    int
	Message string
	Notes   []string

	ctx      context.Context
	db       *sql.DB
	database string
	step     int
	sessions map[string]*session
	gates    map[string]int // which of a gate's two sessions is open
	globals  [][2]string    // names, and values to put back
	kept     []string
	// strayed: a step went otherwise than when it was recorded, so fixed expectations may not apply.
	strayed bool
	mortal  bool
}

type session struct {
	conn *sql.Conn
	id   string
	// result is that of its latest statement, once done is closed.
	result *Result
	done   chan struct{}
	// seen is the schema version of its job's last change.
	seen int64
	// killed: its statement may return before its job ends.
	killed bool
}

// Play runs the steps in an empty database, and ends all that they began.
func Play(ctx context.Context, db *sql.DB, database string, steps func(*Run)) *Run {
	ctx, cancel := context.WithCancel(ctx)
	r := &Run{Message: "the server did the right thing", ctx: ctx, db: db, database: database, sessions: map[string]*session{}, gates: map[string]int{}}
	steps(r)
	cancel() // which hangs up on the statements that are waiting
	for _, s := range r.sessions {
		<-s.done
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn }) // or the pool would keep its transaction
		_ = s.conn.Close()
	}
	r.ctx, cancel = context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	for jobs, err := r.queue(); err == nil && len(jobs) > 0; jobs, err = r.queue() {
		_, _ = db.ExecContext(r.ctx, fmt.Sprint("ADMIN CANCEL DDL JOBS ", jobs[len(jobs)-1].id))
		time.Sleep(10 * pollInterval)
	}
	r.ctx, cancel = context.WithTimeout(context.Background(), cleanupLimit)
	defer cancel()
	for i := len(r.globals) - 1; i >= 0; i-- {
		if _, err := db.ExecContext(r.ctx, "SET GLOBAL "+r.globals[i][0]+" = "+r.globals[i][1]); err != nil {
			r.note("%s is not set back to %s: %v", r.globals[i][0], r.globals[i][1], err)
		}
	}
	return r
}

// Step begins a step. The SQL form of this reproducer has the same numbers.
func (r *Run) Step(n int) { r.step = n }

// ServerMustLive makes it the bug, and not trouble, if the server goes away.
func (r *Run) ServerMustLive() { r.mortal = true }

func (r *Run) end(code int, format string, args ...any) {
	if r.Code == Pass {
		r.Code, r.Message = code, fmt.Sprintf("step %d: ", r.step)+fmt.Sprintf(format, args...)
	}
}

func (r *Run) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Run) stray(format string, args ...any) {
	if r.Code == Pass {
		r.strayed = true
		r.note("step %d went otherwise than when it was recorded: %s", r.step, fmt.Sprintf(format, args...))
	}
}

// failed reports whether the run is over, which it is after an error of the program's own.
func (r *Run) failed(doing string, err error) bool {
	if err != nil && r.mortal && r.ctx.Err() == nil && errorCode(err) == 0 {
		r.end(Bug, "expected the server to stay up, got %v", err)
	} else if err != nil {
		r.end(Trouble, "%s: %v", doing, err)
	}
	return r.Code != Pass
}

// until polls a condition, and reports whether it came to hold in time.
func (r *Run) until(limit time.Duration, holds func() bool) bool {
	for start := time.Now(); !r.failed("waiting", r.ctx.Err()) && time.Since(start) < limit; time.Sleep(pollInterval) {
		if holds() {
			return true
		}
	}
	return false
}

// start sends a statement in a session, which connects when it is first named.
func (r *Run) start(name, statement string) *session {
	s := r.sessions[name]
	if s == nil && r.Code == Pass {
		conn, err := r.db.Conn(r.ctx)
		if err == nil {
			s = &session{conn: conn, done: make(chan struct{})}
			close(s.done)
			r.sessions[name] = s
			if _, err = conn.ExecContext(r.ctx, "USE "+r.database); err == nil {
				err = conn.QueryRowContext(r.ctx, "SELECT CONNECTION_ID()").Scan(&s.id)
			}
		}
		r.failed("connecting "+name, err)
	}
	if r.Code == Pass && !s.returned() {
		r.end(Trouble, "%s is still waiting", name)
	}
	if r.Code != Pass {
		return nil
	}
	ctx, result, done := r.ctx, &Result{run: r, session: name}, make(chan struct{})
	s.result, s.done = result, done
	go func() {
		defer close(done)
		result.rows, result.last, result.err = query(ctx, s.conn, statement)
	}()
	return s
}

func (s *session) returned() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// query returns the text of each row, sorted, and the last value as it came.
func query(ctx context.Context, conn *sql.Conn, statement string) (texts []string, last string, err error) {
	rows, err := conn.QueryContext(ctx, statement)
	if err != nil {
		return nil, "", err
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	values, into, cells := make([]sql.NullString, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return nil, "", err
		}
		for i, v := range values {
			cells[i], last = literal(v), v.String
		}
		texts = append(texts, "("+strings.Join(cells, ", ")+")")
	}
	slices.Sort(texts)
	return texts, last, rows.Err()
}

func literal(v sql.NullString) string {
	switch {
	case !v.Valid:
		return "NULL"
	case v.String != "" && strings.Trim(v.String, "-.0123456789") == "":
		return v.String
	case !utf8.ValidString(v.String):
		return fmt.Sprintf("x'%x'", v.String)
	}
	return "'" + strings.ReplaceAll(v.String, "'", "''") + "'"
}

func errorCode(err error) int {
	if e := new(mysql.MySQLError); errors.As(err, &e) {
		return int(e.Number)
	}
	return 0
}

// Run runs a statement in a session.
func (r *Run) Run(name, statement string) *Result {
	r.start(name, statement)
	return r.Wait(name)
}

// Wait returns the result of a session's statement.
func (r *Run) Wait(name string) *Result {
	if !r.returns(name) {
		r.end(Trouble, "%s has not returned after %s", name, waitLimit)
		return &Result{run: r}
	}
	if r.sessions[name].killed {
		r.awaitJob(name, "ended", func(job, int64) bool { return false })
	}
	result := r.sessions[name].result
	if errorCode(result.err) == 0 {
		r.failed(name+" lost its connection", result.err)
	}
	return result
}

func (r *Run) returns(name string) bool {
	if r.Code != Pass {
		return false
	}
	select {
	case <-r.sessions[name].done:
		return true
	case <-time.After(waitLimit):
		return false
	}
}

// MustEnd asserts that a session's statement returns.
func (r *Run) MustEnd(name string) {
	if !r.returns(name) {
		r.end(Bug, "expected %s to return, and it has not after %s", name, waitLimit)
	}
	r.Wait(name)
}

// Restore notes a global variable's value, to put it back at the end.
func (r *Run) Restore(variable string) {
	var value sql.NullString
	if !r.failed("reading "+variable, r.db.QueryRowContext(r.ctx, "SELECT @@GLOBAL."+variable).Scan(&value)) {
		r.globals = append(r.globals, [2]string{variable, literal(value)})
	}
}

// Block sends a statement that waits for a lock. Any statement shows as waiting for a moment, so it must several times in a row.
func (r *Run) Block(name, statement string) {
	s, readings := r.start(name, statement), 0
	if !r.until(waitLimit, func() bool {
		readings = (readings + 1) * min(r.transactions("state IN ('LockWaiting', 'Committing') AND session_id = "+s.id), 1)
		return readings > 5 || s.returned()
	}) {
		r.end(Trouble, "%s neither returns nor waits for a lock", name)
	} else if s.returned() {
		r.stray("%s did not wait for a lock", name)
	}
}

// job is a row of TiDB's queue of schema changes.
type job struct {
	id, version        int64 // the version that it has made and waits for all transactions to use, or 0
	query              string
	state, schemaState int
}

// TiDB's numbers for the states of a job, and of what it changes.
const (
	jobDone, jobPaused = 4, 9
	writeReorg, public = 3, 5
)

func (r *Run) queue() (jobs []job, err error) {
	rows, err := r.db.QueryContext(r.ctx, `SELECT job_id, IFNULL(version, 0), meta->>'$.query', meta->>'$.state', meta->>'$.schema_state'
		FROM (SELECT job_id, CAST(CAST(job_meta AS CHAR) AS JSON) meta FROM mysql.tidb_ddl_job WHERE INSTR(job_meta, '"`+r.database+`"')) j
		LEFT JOIN mysql.tidb_mdl_info USING (job_id) ORDER BY job_id`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var j job
		if err := rows.Scan(&j.id, &j.version, &j.query, &j.state, &j.schemaState); err != nil {
			return nil, err
		}
		jobs = append(jobs, j)
	}
	return jobs, rows.Err()
}

// look returns a session's job, whose id is 0 if it is not in the queue, and the newest version that any job waits with.
func (r *Run) look(name string) (own job, newest int64) {
	jobs, err := r.queue()
	r.failed("reading the queue of DDL jobs", err)
	for _, j := range jobs {
		if newest = max(newest, j.version); strings.HasPrefix(j.query, "/* "+name+" */") {
			own = j
		}
	}
	return own, newest
}

// awaitJob waits until a session's statement has returned, or its job meets a condition.
func (r *Run) awaitJob(name, what string, holds func(j job, newest int64) bool) (j job) {
	if !r.until(waitLimit, func() bool {
		var newest int64
		j, newest = r.look(name)
		return j.id == 0 && r.sessions[name].returned() || j.id != 0 && holds(j, newest)
	}) {
		r.end(Trouble, "%s has not %s after %s; see ADMIN SHOW DDL JOBS", name, what, waitLimit)
	}
	return j
}

// Submit sends a schema change, and waits until it is in the queue. Its result is an error only if it is refused at once.
func (r *Run) Submit(name, statement string) *Result {
	r.start(name, "/* "+name+" */ "+statement)
	if r.awaitJob(name, "entered the queue", func(job, int64) bool { return true }).id != 0 {
		return &Result{run: r}
	}
	return r.Wait(name)
}

// Gates gives the table of each gate. A job cannot make its next change while a transaction
// that read its table before its last one is open. A gate is two sessions that take turns at that.
type Gates map[string]string

// Hold opens a new transaction for each gate, and only then ends the old ones. So a job gets one change further.
func (r *Run) Hold(gates Gates) {
	for name, table := range gates {
		next := fmt.Sprint(name, r.gates[name]%2+1)
		r.Run(next, "BEGIN").Needed()
		const gone = 1146
		if read := r.Run(next, "SELECT 1 FROM "+table+" LIMIT 0"); errorCode(read.err) != gone {
			read.Needed()
		}
	}
	for name := range gates {
		next := r.gates[name]%2 + 1
		r.Open(name)
		r.gates[name] = next
	}
}

// Open ends a gate's transaction.
func (r *Run) Open(gate string) {
	if n := r.gates[gate]; n != 0 {
		r.Run(fmt.Sprint(gate, n), "ROLLBACK").Needed()
		r.gates[gate] = 0
	}
}

// Await waits for a job's next change, which nothing holds back.
func (r *Run) Await(name string) {
	r.arrived(name, r.awaitJob(name, "made its next change", func(j job, _ int64) bool { return j.version > r.sessions[name].seen }))
}

// arrived waits until the server uses a job's change. SQL cannot ask that, but a later schema change returns only then.
func (r *Run) arrived(name string, j job) {
	if r.Code == Pass && j.id != 0 {
		r.sessions[name].seen = max(r.sessions[name].seen, j.version)
		r.Run("the program", "CREATE OR REPLACE VIEW schema_is_loaded AS SELECT 1").Needed()
	}
}

// drive moves the gates on until a job has ended or meets a condition, and returns how often it did.
func (r *Run) drive(name string, gates Gates, far func(job) bool) (turns int) {
	j, before := r.look(name)
	for ; r.Code == Pass && j.id != 0 && !far(j); turns++ {
		r.Hold(gates)
		began, waits := time.Now(), false
		j = r.awaitJob(name, "moved", func(_ job, newest int64) bool {
			waits = newest <= before && time.Since(began) > clientLimit && r.clientInTransaction()
			return newest > before || waits
		})
		if waits {
			r.stray("%s waits for an open transaction", name) // as a fix may well make it
			break
		}
		r.arrived(name, j)
		_, before = r.look(name)
	}
	return turns
}

func (r *Run) clientInTransaction() bool {
	ids := []string{"NULL"}
	for name, s := range r.sessions {
		if _, gate := r.gates[name[:len(name)-1]]; !gate {
			ids = append(ids, s.id)
		}
	}
	return r.transactions("session_id IN ("+strings.Join(ids, ", ")+")") > 0
}

func (r *Run) transactions(where string) (n int) {
	r.failed("reading the transactions", r.db.QueryRowContext(r.ctx, "SELECT COUNT(*) FROM information_schema.tidb_trx WHERE "+where).Scan(&n))
	return n
}

// Advance lets a job make one change. It keeps one that has made its last, as on a build that has fewer.
func (r *Run) Advance(name string, gates Gates) (turns int) {
	if r.Code != Pass {
		return 0
	}
	from := r.sessions[name].seen
	return r.drive(name, gates, func(j job) bool { return j.version > from || j.state == jobDone && j.schemaState == public })
}

// Publish lets a job make its change public, which takes more changes on some builds than on others.
func (r *Run) Publish(name string, gates Gates) (turns int) {
	return r.Advance(name, gates) + r.drive(name, gates, func(j job) bool { return j.schemaState != writeReorg })
}

// Finish lets a job end, and keeps those behind it held.
func (r *Run) Finish(name string, gates Gates) (turns int) {
	return r.drive(name, gates, func(job) bool { return false })
}

// Stall lets a job go on to where it pauses, or waits for a row lock. TiDB does not show the latter, so it gets a while.
func (r *Run) Stall(name string, gates Gates) {
	r.Hold(gates)
	r.awaitJob(name, "gone on", func(j job, _ int64) bool { return j.version != r.sessions[name].seen })
	r.until(2*time.Second, func() bool {
		j, _ := r.look(name)
		return j.id == 0 || j.version != 0 || j.state == jobPaused
	})
}

// Admin cancels, pauses or resumes a job.
func (r *Run) Admin(verb, name string) {
	if j, _ := r.look(name); j.id != 0 {
		r.Run("the program", fmt.Sprint("ADMIN ", verb, " DDL JOBS ", j.id)).Needed()
	} else {
		r.stray("%s had ended", name)
	}
}

// Kill interrupts a job's statement, and waits for the cancel on builds where one follows.
func (r *Run) Kill(name string) {
	if before, _ := r.look(name); r.Code == Pass {
		r.sessions[name].killed = true
		r.Run("the program", "KILL TIDB QUERY "+r.sessions[name].id).Needed()
		r.until(4*time.Second, func() bool {
			j, _ := r.look(name)
			return j.state != before.state || r.sessions[name].returned()
		})
	}
}

// Result is what a statement gave. Its methods that start with Must assert the right behaviour.
type Result struct {
	run     *Run
	session string
	err     error
	rows    []string
	last    string
	excused bool
}

func (got *Result) String() string {
	if got.err != nil {
		return got.err.Error()
	}
	return listed(got.rows)
}

func listed(rows []string) string {
	if len(rows) == 0 {
		return "no rows"
	}
	return strings.Join(rows, ", ")
}

// Needed makes an error trouble: the steps cannot go on.
func (got *Result) Needed() { got.run.failed(got.session, got.err) }

// has reports whether the error has a code, or 0 for none. TiDB may say "schema changed" for a job whose table has gone.
func (got *Result) has(code int) bool {
	const gone, schemaChanged = 1146, 8028
	return errorCode(got.err) == code || code == gone && errorCode(got.err) == schemaChanged
}

// Gave states the error that came when the steps were recorded, or 0.
func (got *Result) Gave(code int) *Result {
	if !got.has(code) && got.err == nil {
		got.run.stray("%s got no error", got.session)
	} else if !got.has(code) {
		got.run.stray("%s got %v", got.session, got.err)
	}
	return got
}

// Unless names an error that is right too. An index may be unknown only if an earlier step went otherwise, as when its job is refused.
func (got *Result) Unless(code int) *Result {
	const unknownIndex = 1176
	if got.excused = errorCode(got.err) == code && (code != unknownIndex || got.run.strayed); got.excused {
		got.run.note("step %d was not judged, since it gave %v", got.run.step, got.err)
	}
	return got
}

// must ends the run unless an assertion holds. One that follows from the earlier steps says nothing if those went otherwise.
func (got *Result) must(holds, follows bool, expected, came string) {
	switch {
	case holds || got.excused:
	case follows && got.run.strayed:
		got.run.end(Trouble, "cannot tell, since an earlier step went otherwise: expected %s, got %s", expected, came)
	default:
		got.run.end(Bug, "expected %s, got %s", expected, came)
	}
}

// internal reports whether the error is one that no statement should give: a panic, a failed assertion or a corrupt index.
func (got *Result) internal() bool {
	return slices.Contains([]int{8003, 8133, 8134, 8138, 8139, 8140, 8141, 8223}, errorCode(got.err)) ||
		got.err != nil && (strings.Contains(got.err.Error(), "runtime error") || strings.Contains(got.err.Error(), "panic"))
}

// MustSucceed asserts that there is no error.
func (got *Result) MustSucceed() { got.must(got.err == nil, !got.internal(), "no error", got.String()) }

// MustFail asserts an error with that code, or any if it is 0.
func (got *Result) MustFail(code int) {
	expected, came := strings.TrimSuffix(fmt.Sprint("an error ", code), " 0"), "none"
	if got.err != nil {
		came = got.err.Error()
	}
	got.must(got.err != nil && (got.has(code) || code == 0 && !got.internal()), true, expected, came)
}

// MustAvoid asserts that an error, if there is one, has another code.
func (got *Result) MustAvoid(code int) {
	got.must(!got.has(code) && !got.internal(), !got.internal(), fmt.Sprint("no error ", code), got.String())
}

// MustReturn asserts the rows, in any order.
func (got *Result) MustReturn(rows ...string) {
	slices.Sort(rows)
	got.must(got.err == nil && slices.Equal(got.rows, rows), true, listed(rows), got.String())
}

// MustCount asserts the number of rows.
func (got *Result) MustCount(n int) {
	got.must(got.err == nil && len(got.rows) == n, true, fmt.Sprint(n, " rows"), got.String())
}

// MustAffect asserts the number of rows that a write changed.
func (got *Result) MustAffect(n int) {
	if got.MustSucceed(); got.err == nil {
		count := got.run.Run(got.session, "SELECT ROW_COUNT()").last
		got.must(count == fmt.Sprint(n), true, fmt.Sprint(n, " rows affected"), count)
	}
}

// Keep remembers the rows for MustEqualKept.
func (got *Result) Keep() {
	got.Needed()
	got.run.kept = got.rows
}

// MustEqualKept asserts the rows that were last kept.
func (got *Result) MustEqualKept() {
	got.must(got.err == nil && slices.Equal(got.rows, got.run.kept), false, listed(got.run.kept), got.String())
}

// MustShow asserts that a definition has some texts, and lacks others.
func (got *Result) MustShow(has, lacks []string) {
	got.MustSucceed()
	for _, text := range has {
		got.must(strings.Contains(got.last, text), true, fmt.Sprintf("a definition with %q", text), fmt.Sprintf("%q", got.last))
	}
	for _, text := range lacks {
		got.must(!strings.Contains(got.last, text), true, fmt.Sprintf("a definition without %q", text), fmt.Sprintf("%q", got.last))
	}
}
