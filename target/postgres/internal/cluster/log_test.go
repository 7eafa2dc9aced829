package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

func TestReadCrash(t *testing.T) {
	require.Nil(t, readCrash("[7] FATAL:  terminating connection due to administrator command\n", false))
	require.Equal(t, &trace.Crash{Died: true}, readCrash("", true))

	const segfault = "[1] LOG:  server process (PID 7) was terminated by signal 11: Segmentation fault"
	require.Equal(t, &trace.Crash{Log: segfault}, readCrash(segfault+"\n", false))

	const trap = `TRAP: failed Assert("ItemIdIsNormal(lp)"), File: "pruneheap.c", Line: 1, PID: 7`
	require.Equal(t, &trace.Crash{Died: true, Site: "pruneheap.c", Log: trap}, readCrash(trap, true))
}
