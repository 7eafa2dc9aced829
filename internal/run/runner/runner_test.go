package runner_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// fake is a target on which every statement succeeds, and each job ends after two steps.
type fake struct {
	info driver.Info
	// refuses maps a statement to its error code, and blocks and breaks each name one.
	refuses        map[string]trace.Code
	blocks, breaks string
	// behind maps a job to the one that its second step waits for.
	behind   map[string]string
	crash    *trace.Crash
	closeErr error

	opened, closed bool
	phases         map[string]script.Phase
	update         trace.Update
}

func newFake() *fake {
	return &fake{info: driver.Info{Engine: trace.Engine{Name: "fake"}, Abilities: feature.All(), Nodes: 2}, phases: map[string]script.Phase{}}
}

func (f *fake) Info() driver.Info { return f.info }

func (f *fake) Open(context.Context, *script.Script, bool) (driver.Session, error) {
	f.opened = true
	return f, nil
}

func (f *fake) Inspector() driver.Inspector { return nil }

func (f *fake) Close() error {
	f.closed = true
	return f.closeErr
}

func (f *fake) Setup(_ context.Context, s ast.Statement) (result trace.Result, err error) {
	if code, refused := f.refuses[s.String()]; refused {
		result.Err = &trace.Error{Code: code, Message: "no"}
	}
	if s.String() == f.breaks {
		err = errors.New("connection lost")
	}
	return result, err
}

func (f *fake) Exec(ctx context.Context, op script.Op) (driver.Reply, error) {
	if op.SQL.String() == f.blocks {
		return driver.Reply{Outcome: trace.Blocked}, nil
	}
	result, err := f.Setup(ctx, op.SQL)
	return driver.Reply{Result: &result}, err
}

func (f *fake) Submit(_ context.Context, op script.Op) error {
	f.update.Jobs = []trace.Job{{Name: op.Job, Ahead: script.PhasesOf(script.Public)}}
	return nil
}

func (f *fake) Step(_ context.Context, job string) (driver.Reply, error) {
	if other := f.behind[job]; other != "" && f.phases[job] == script.Public && f.phases[other] != script.Done {
		return driver.Reply{Outcome: trace.Blocked, Behind: other}, nil
	}
	if f.phases[job] == script.Queued {
		f.phases[job] = script.Public
	} else {
		f.phases[job] = script.Done
	}
	f.update.Jobs = []trace.Job{{Name: job, Phase: f.phases[job]}}
	return driver.Reply{}, nil
}

func (f *fake) Interrupt(_ context.Context, client string) error {
	f.update.Arrivals = []trace.Arrival{{Client: client, Result: trace.Result{Err: &trace.Error{Code: trace.Interrupted}}}}
	return nil
}

func (f *fake) Settle(context.Context) (update trace.Update, err error) {
	update, f.update = f.update, trace.Update{}
	return update, nil
}

func (f *fake) Control(context.Context, script.Op) (driver.Reply, error) { return driver.Reply{}, nil }
func (f *fake) Observe(context.Context) ([]trace.View, error)            { return []trace.View{{}}, nil }
func (f *fake) Crash(context.Context) *trace.Crash                       { return f.crash }

const (
	table = "setup CREATE TABLE t (a INT)"
	job   = "submit j1 ALTER TABLE t ADD INDEX i (a)"
	write = "exec c1 DELETE FROM t"
)

func (f *fake) run(t *testing.T, lines ...string) (*trace.Trace, error) {
	t.Helper()
	s, err := scriptparse.File("", []byte(strings.Join(lines, "\n")))
	require.NoError(t, err)
	record, err := runner.Run(t.Context(), f, s, true)
	require.Equal(t, f.opened, f.closed)
	return record, err
}

// steps runs the lines to their end, and lists the steps: each implied one after a plus, and any outcome but Ran.
func (f *fake) steps(t *testing.T, lines ...string) (steps []string) {
	t.Helper()
	record, err := f.run(t, lines...)
	require.NoError(t, err)
	require.True(t, record.Finished)
	for _, step := range record.Steps {
		line := step.Op.String()
		if step.Implied {
			line = "+" + line
		}
		if step.Outcome != trace.Ran {
			line += ": " + step.Outcome.String()
		}
		steps = append(steps, line)
	}
	return steps
}

func TestWhatCannotRunIsNamedByItsLineBeforeAnythingRuns(t *testing.T) {
	for line, why := range map[string]string{
		"flip-owner":               "line 3: fake lacks the ability flip-owner",
		"exec c1 SELECT 1 + 1":     "line 3: raw-sql may reach beyond ddlfuzz's own databases; allow it with --disruptive",
		"exec c1@n3 DELETE FROM t": "line 3: fake has no node n3",
	} {
		f := newFake()
		f.info.Abilities, f.info.Withheld = feature.All().Without(feature.FlipOwner, feature.RawSQL), feature.Of(feature.RawSQL)
		_, err := f.run(t, table, "# a comment", line)
		require.EqualError(t, err, why)
		require.False(t, f.opened)
	}
	_, err := newFake().run(t, "setup use test", table)
	require.ErrorContains(t, err, "line 1: USE would leave the database")
}

func TestTroubleStopsTheRun(t *testing.T) {
	for why, trouble := range map[string]func(*fake){
		"line 1: the server refused the setup: error 1064: no":     func(f *fake) { f.refuses = map[string]trace.Code{"CREATE TABLE t (a INT)": 1064} },
		"line 2: the cluster is out of service: error 9001: no":    func(f *fake) { f.refuses = map[string]trace.Code{"DELETE FROM t": 9001} },
		"line 2: ddlfuzz's user lacks a privilege: error 1142: no": func(f *fake) { f.refuses = map[string]trace.Code{"DELETE FROM t": 1142} },
		"line 2: connection lost":                                  func(f *fake) { f.breaks = "DELETE FROM t" },
		"cleaning up: left over":                                   func(f *fake) { f.closeErr = errors.New("left over") },
	} {
		f := newFake()
		trouble(f)
		_, err := f.run(t, table, write)
		require.EqualError(t, err, why)
	}
}

func TestADeathExplainsALostConnection(t *testing.T) {
	f := newFake()
	f.breaks, f.crash = "DELETE FROM t", &trace.Crash{Died: true}
	record, err := f.run(t, table, write, job)
	require.NoError(t, err)
	require.Equal(t, f.crash, record.Crash)
	require.Len(t, record.Steps, 2)
	require.False(t, record.Finished)
}

func TestTheEndOfTheFile(t *testing.T) {
	f := newFake()
	f.blocks = "DELETE FROM t"
	require.Equal(t, []string{
		table, job, "pause j1", "lag n2", "exec c2 BEGIN", write + ": blocked", "exec c1 COMMIT: skipped",
		"+exec c2 ROLLBACK", "+resume j1", "+sync n2", "+advance j1 done", "+check",
	}, f.steps(t, table, job, "pause j1", "lag n2", "exec c2 BEGIN", write, "exec c1 COMMIT"))
}

func TestLinesThatHaveNothingToDo(t *testing.T) {
	lines := []string{table, job, "resume j1", "sync n2", "advance j1 merge", "advance j1 done", "cancel j1"}
	require.Equal(t, []string{
		table, job, "resume j1: skipped", "sync n2: skipped", "advance j1 merge: missed", "advance j1 done", "cancel j1: skipped", "+check",
	}, newFake().steps(t, lines...))
}

func TestJobsAheadOnTheTableEndFirst(t *testing.T) {
	require.Equal(t, []string{"advance j3 public", "step j1: skipped", "+advance j2 done", "+advance j3 done", "+check"},
		newFake().steps(t, table, job, "submit j2 DROP TABLE u", "submit j3 DROP TABLE t", "advance j3 public", "step j1")[4:])
}

func TestACheckFollowsRawSQL(t *testing.T) {
	const rawTable, rawJob = "setup CREATE TABLE u (f FLOAT)", "submit j1 DROP VIEW v"
	require.Equal(t, []string{rawTable, table, "+check", rawJob, "step j1", "step j1", "+check", write, "+check"},
		newFake().steps(t, rawTable, table, rawJob, "step j1", "step j1", write))
}

func TestATransactionThatNoBeginOpenedIsRolledBack(t *testing.T) {
	const manual = "exec c1 SET autocommit = 0"
	require.Equal(t, []string{table, manual, "expect ok", "+check", "exec c1 COMMIT", write, "+exec c1 ROLLBACK", "+check"},
		newFake().steps(t, table, manual, "expect ok", "exec c1 COMMIT", write))
}

func TestAVariableThatRawSQLHasSetIsLeftToTheServer(t *testing.T) {
	steps := newFake().steps(t, "exec c1 SET @a = 1, @b = 2", "exec c1 SET @b = 3", "exec c1 EXECUTE p USING @a, @b", "exec c2 EXECUTE p USING @a")
	require.Subset(t, steps, []string{"exec c1 EXECUTE p USING @a, 3", "exec c2 EXECUTE p USING NULL"})
}

func TestMissedPhaseSpeaksOnlyOfTheScenariosOwnLines(t *testing.T) {
	advance := script.Op{Verb: script.Advance, Job: "j1", Phase: script.Done}
	record := &trace.Trace{Steps: []trace.Step{{Op: advance, Outcome: trace.Skipped}, {Op: advance, Outcome: trace.Blocked, Implied: true}}}
	require.NoError(t, runner.MissedPhase(record))
	record.Steps = append(record.Steps, trace.Step{Op: advance, Outcome: trace.Blocked, Note: "held"})
	require.EqualError(t, runner.MissedPhase(record), "operation 2: advance j1 done did not reach its phase: held")
}

func TestAStatementsSecondJobWaitsForOneThatWasSubmittedMeanwhile(t *testing.T) {
	for last, want := range map[string][2]script.Phase{
		"step j2":         {script.Public, script.Public},
		"advance j1 done": {script.Done, script.Done},
	} {
		f := newFake()
		f.behind = map[string]string{"j1": "j2"}
		record, err := f.run(t, table, "submit j1 ALTER TABLE t COMMENT 'a' AUTO_ID_CACHE 5", "submit j2 DROP TABLE t", last)
		require.NoError(t, err)
		require.Equal(t, trace.Ran, record.Steps[3].Outcome, last)
		phases := map[string]script.Phase{}
		for _, update := range record.Steps[3].Updates {
			phases[update.Jobs[0].Name] = update.Jobs[0].Phase
		}
		require.Equal(t, want, [2]script.Phase{phases["j1"], phases["j2"]}, last)
	}
}
