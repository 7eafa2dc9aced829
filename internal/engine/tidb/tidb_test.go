package tidb

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

func TestParseRefusal(t *testing.T) {
	require.Nil(t, parseRefusal("successful"))
	require.Equal(t, &trace.Error{Code: trace.TooLateToCancel, Message: "finished"}, parseRefusal("error: [ddl:8225]finished"))
	require.Equal(t, &trace.Error{Code: trace.Internal, Message: "odd"}, parseRefusal("error: odd"))
}

func TestAClientHoldsOnlyVersionsMadeAfterItsLock(t *testing.T) {
	c := &client{conn: &conn.Conn{ID: 5}}
	s := &Session{clients: []*client{c}}
	seen := func(txn, tables string) []trace.Row {
		return []trace.Row{{{Text: "5"}, {Text: txn}, {Text: "Idle"}, {Text: tables}}}
	}
	holds := func(table, version int64) bool {
		return s.metadataLockHolder(&meta.Job{TableIDs: []int64{table}, Waits: version}) != nil
	}
	tables := meta.Schema{{ID: 7}, {ID: 8}}
	c.note(seen("100", "7"), tables, 10)
	c.note(seen("100", "7,8"), tables, 11)
	require.False(t, holds(7, 10))
	require.True(t, holds(7, 11))
	require.False(t, holds(8, 11))
	require.False(t, holds(9, 12))
	c.note(seen("101", "7"), tables, 11)
	require.False(t, holds(7, 11), "a new transaction locks afresh")
	c.note(nil, tables, 11)
	require.False(t, holds(7, 12))
	c.note(seen("102", "6,7"), tables, 12)
	require.True(t, holds(6, 12), "an id that the table had at BEGIN is locked for any version")
	require.False(t, holds(7, 12))
}

func TestSessionsNeverHoldMoreWorkersThanThereAre(t *testing.T) {
	parse := func(text string) *script.Script {
		s, err := scenario.Parse("", []byte(text))
		require.NoError(t, err)
		return opaque.Unwrap(s)
	}
	w := newWorkers(Traits{GeneralWorkers: 10, ReorgWorkers: 2})
	wide, err := w.admit(t.Context(), parse("submit a CREATE INDEX i ON t (a)\nsubmit b CREATE INDEX i ON u (a)\nsubmit c CREATE INDEX i ON v (a)"))
	require.NoError(t, err)
	require.Equal(t, 2, wide.reorgShare, "a share is cut to what the server has")
	narrow, err := w.admit(t.Context(), parse("submit a CREATE INDEX i ON t (a)\nsubmit b CREATE INDEX k ON t (a)\nsubmit c DROP TABLE u"))
	require.NoError(t, err)
	require.Equal(t, [2]int{2, 1}, [2]int{narrow.generalShare, narrow.reorgShare})

	require.NoError(t, wide.takeReorg(t.Context()))
	require.False(t, w.reorg.TryAcquire(1))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, narrow.takeReorg(gone), context.Canceled)
	wide.close()
	require.NoError(t, narrow.takeReorg(t.Context()))
	narrow.close()
	require.True(t, w.reorg.TryAcquire(2))
	require.True(t, w.general.TryAcquire(10-spareWorkers))
}

func TestASessionSuspectsOnlyThePanicsThatExplainItsErrors(t *testing.T) {
	const (
		inStore  = "runtime error: index out of range [2] with length 2\ngithub.com/pingcap/tidb/pkg/store/copr.handleTask"
		inWorker = "runtime error: nil map\ngithub.com/pingcap/tidb/pkg/ddl.getTableRange"
	)
	mayWaitFor := func(code trace.Code, message string, cancelled bool) [2]bool {
		s := new(Session)
		s.panicEvidence.noteEnd(&trace.Error{Code: code, Message: message}, cancelled)
		return [2]bool{s.MatchesPanic(inStore), s.MatchesPanic(inWorker)}
	}
	require.Equal(t, [2]bool{false, false}, mayWaitFor(trace.Internal, "can't find column c in t", false))
	require.Equal(t, [2]bool{true, false}, mayWaitFor(trace.Internal, "runtime error: index out of range [2] with length 2", false))
	require.Equal(t, [2]bool{false, false}, mayWaitFor(trace.Internal, "runtime error: index out of range [3] with length 3", false))
	require.Equal(t, [2]bool{false, true}, mayWaitFor(trace.Internal, "panic in handling DDL logic", false))
	require.Equal(t, [2]bool{false, true}, mayWaitFor(trace.Cancelled, "Cancelled DDL job", false))
	require.Equal(t, [2]bool{false, false}, mayWaitFor(trace.Cancelled, "Cancelled DDL job", true))
}
