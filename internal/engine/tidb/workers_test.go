package tidb

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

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
