package tidb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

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
