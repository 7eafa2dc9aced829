package tidb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

func TestParseRefusal(t *testing.T) {
	require.Nil(t, parseRefusal("successful"))
	require.Equal(t, &trace.Error{Code: trace.TooLateToCancel, Message: "finished"}, parseRefusal("error: [ddl:8225]finished"))
	require.Equal(t, &trace.Error{Code: trace.Internal, Message: "odd"}, parseRefusal("error: odd"))
}
