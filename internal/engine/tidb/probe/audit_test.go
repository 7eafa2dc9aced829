package probe

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// checkers answers ADMIN CHECK TABLE with the code of the checker that is switched on, or with success for 0.
type checkers struct {
	byRow, byChecksum trace.Code
	fast, blind       bool
}

func (c *checkers) Query(_ context.Context, statement string) (trace.Result, error) {
	code := c.byRow
	switch {
	case strings.HasSuffix(statement, "invisible_indexes = ON"):
		c.fast, c.blind, code = !strings.Contains(statement, "check = OFF"), false, 0
	case strings.HasPrefix(statement, "SET"):
		c.fast, code = strings.HasSuffix(statement, "ON"), 0
	case c.fast:
		code, c.blind = c.byChecksum, true
	}
	if code == 0 {
		return trace.Result{}, nil
	}
	return trace.Result{Err: &trace.Error{Code: code}}, nil
}

func TestAuditAsksBothCheckers(t *testing.T) {
	table := &meta.Table{Indexes: []meta.Index{{State: meta.Public}}}
	for server, want := range map[checkers]*trace.Error{
		{}:                              nil,
		{byRow: 8134}:                   {Code: 8134},
		{byChecksum: 8223}:              {Code: 8223},
		{byRow: 8273}:                   nil,
		{byRow: 8273, byChecksum: 8223}: {Code: 8223},
		{byRow: 9005}:                   {Code: 9005},
	} {
		complaint, err := Audit(t.Context(), &server, table)
		require.NoError(t, err)
		require.Equal(t, want, complaint, "%+v", server)
		require.False(t, server.fast)
		require.False(t, server.blind, "invisible indexes can still be read")
	}
}
