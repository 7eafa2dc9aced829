package oracle_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// In these stories each client is on n1, which is the node that the fault strikes, unless it is said to be on n2.

func (s *story) onSecondNode() *story {
	s.last().Op.Node = 1
	return s
}

func (s *story) givesKind(kind oracle.Kind) {
	s.t.Helper()
	findings := s.judge()
	require.NotEmpty(s.t, findings)
	require.Equal(s.t, kind, findings[0].Kind)
}

func TestALostWriteHasHappenedWholeOrNotAtAll(t *testing.T) {
	lost := func() *story {
		return given(t, plain, twoRows).blocks("c1", "UPDATE t SET k = k + 1").do(script.Crash, "").arrives("c1", trace.Lost())
	}
	lost().scans(rows("1,10", "2,20")).passes()
	lost().scans(rows("1,11", "2,21")).passes()
	lost().scans(rows("1,11", "2,20")).givesKind(oracle.WrongRows)
	lost().scans(rows("1,12", "2,22")).givesKind(oracle.WrongRows)
	lost().scans(rows("1,10", "2,20")).scans(rows("1,11", "2,21")).givesKind(oracle.WrongRows)
}

func TestALostCommitHasHappenedWholeOrNotAtAll(t *testing.T) {
	lost := func() *story {
		return given(t, plain).exec("c1", "BEGIN OPTIMISTIC", ok).exec("c1", "INSERT INTO t VALUES (1, 1)", affected(1)).
			exec("c1", "INSERT INTO t VALUES (2, 2)", affected(1)).blocks("c1", "COMMIT").do(script.Restart, "").arrives("c1", trace.Lost())
	}
	lost().scans(rows()).passes()
	lost().scans(rows("1,1", "2,2")).passes()
	lost().scans(rows("1,1")).givesKind(oracle.WrongRows)
}

func TestACrashKeepsWhatWasAcknowledgedAndNoMore(t *testing.T) {
	crashed := func() *story {
		return given(t, plain).exec("c1", "INSERT INTO t VALUES (1, 1)", affected(1)).
			exec("c2", "BEGIN", ok).exec("c2", "INSERT INTO t VALUES (2, 2)", affected(1)).
			blocks("c2", "INSERT INTO t VALUES (3, 3)").do(script.Crash, "").arrives("c2", trace.Lost())
	}
	crashed().scans(rows("1,1")).passes()
	crashed().scans(rows()).givesKind(oracle.WrongRows)
	crashed().scans(rows("1,1", "2,2")).givesKind(oracle.WrongRows)
	crashed().scans(rows("1,1", "3,3")).givesKind(oracle.WrongRows)
}

func TestAStatementThatAFrozenNodeNeverReadHasNotHappened(t *testing.T) {
	unread := func() *story {
		return given(t, plain).do(script.Freeze, "").blocks("c1", "INSERT INTO t VALUES (1, 1)").do(script.Crash, "").arrives("c1", trace.Lost())
	}
	unread().scans(rows()).passes()
	unread().scans(rows("1,1")).givesKind(oracle.WrongRows)
}

func TestAThawedNodeServesNoWrongRow(t *testing.T) {
	// While n1 is frozen, the index is dropped and a row is added.
	read := func(result trace.Result) *story {
		return given(t, indexed, twoRows).do(script.Freeze, "").submit("j", "DROP INDEX i ON t").shows(plain).reaches("j", script.Done).
			exec("c2", "INSERT INTO t VALUES (3, 30)", affected(1)).onSecondNode().
			blocks("c1", "SELECT id, k FROM t FORCE INDEX (i)").do(script.Thaw, "").arrives("c1", result)
	}
	read(refused(trace.NoSuchIndex)).passes()
	read(refused(trace.SchemaExpired)).passes()
	read(rows("1,10", "2,20", "3,30")).passes()
	require.NotEmpty(t, read(rows("1,10", "2,20")).judge())
}

func TestAThawedNodeIsJudgedHoweverFarBehindItIs(t *testing.T) {
	const wider = "CREATE TABLE t (id INT PRIMARY KEY, k INT, v INT)"
	read := func(change, after, insert string, result trace.Result) *story {
		return given(t, indexed, twoRows).do(script.Freeze, "").submit("j", "DROP INDEX i ON t").shows(plain).reaches("j", script.Done).
			submit("k", "ALTER TABLE t "+change).shows(after).reaches("k", script.Done).exec("c2", insert, affected(1)).onSecondNode().
			blocks("c1", "SELECT * FROM t").do(script.Thaw, "").arrives("c1", result)
	}
	added := func(result trace.Result) *story {
		return read("ADD v INT", wider, "INSERT INTO t VALUES (3, 30, 3)", result)
	}
	added(rows("1,10,NULL", "2,20,NULL", "3,30,3")).passes()
	added(rows("1,10", "2,20", "3,30")).passes()
	added(rows("1,10", "2,20")).givesKind(oracle.WrongRows)

	// A write that waits beside the read does not make the rows unknown.
	given(t, indexed, twoRows).do(script.Freeze, "").submit("j", "DROP INDEX i ON t").shows(plain).reaches("j", script.Done).
		submit("k", "CREATE UNIQUE INDEX i ON t (k)").shows(unique).reaches("k", script.Done).
		blocks("c1", "SELECT * FROM t").blocks("c3", "INSERT INTO t VALUES (4, 40)").do(script.Thaw, "").
		arrives("c1", rows("1,10")).arrives("c3", affected(1)).givesKind(oracle.WrongRows)

	dropped := func(result trace.Result) *story {
		return read("DROP k", "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (3)", result)
	}
	dropped(rows("1", "2", "3")).passes()
	dropped(rows("1,10", "2,20", "3,NULL")).givesKind(oracle.WrongRows)
}

func TestOnlyATransactionThatSpansAFreezeMayFailOverIt(t *testing.T) {
	written := func(s *story) *story {
		return s.exec("c1", "BEGIN", ok).exec("c1", "INSERT INTO t VALUES (1, 1)", affected(1))
	}
	pause := func(s *story) *story { return s.do(script.Freeze, "").do(script.Thaw, "") }
	pause(written(given(t, plain))).exec("c1", "COMMIT", refused(trace.SchemaChanged)).scans(rows()).passes()
	cleared := trace.Result{Err: &trace.Error{Code: trace.Internal, Message: "tikv aborts txn: pessimistic lock not found"}}
	pause(written(given(t, plain))).exec("c1", "COMMIT", cleared).passes()
	written(given(t, plain)).exec("c1", "COMMIT", cleared).givesKind(oracle.UnexpectedError)
	pause(written(given(t, plain))).exec("c1", "COMMIT", ok).scans(rows()).givesKind(oracle.WrongRows)
	written(pause(given(t, plain))).exec("c1", "COMMIT", refused(trace.SchemaChanged)).givesKind(oracle.UnexpectedError)
}

func TestAThawedNodeMayKeepTheRulesOfAJobThatHasEnded(t *testing.T) {
	// The job fails over the first row while n1 is frozen.
	ended := func() *story {
		return given(t, plain, "INSERT INTO t VALUES (1, -1)").submit("j", "ALTER TABLE t MODIFY k INT UNSIGNED").reaches("j", script.WriteOnly).
			exec("c2", "BEGIN", ok).do(script.Freeze, "").do(script.Advance, "j").fails("j", trace.Overflow)
	}
	const negative, positive = "INSERT INTO t VALUES (2, -2)", "INSERT INTO t VALUES (2, 2)"
	ended().blocks("c1", negative).do(script.Thaw, "").arrives("c1", refused(trace.Overflow)).passes()
	ended().do(script.Thaw, "").exec("c2", negative, refused(trace.Overflow)).passes()
	ended().blocks("c1", positive).do(script.Thaw, "").arrives("c1", refused(trace.Overflow)).givesKind(oracle.UnexpectedError)
	ended().do(script.Thaw, "").exec("c1", negative, refused(trace.Overflow)).givesKind(oracle.UnexpectedError)
}
