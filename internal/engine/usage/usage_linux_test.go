package usage_test

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/usage"
)

func TestAChildCountsWhileItLivesAndAfter(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sh", "-c", "while :; do :; done")
	require.NoError(t, child.Start())
	assert.Eventually(t, func() bool { return usage.ChildrenCPU() >= 0.05 }, time.Minute, 10*time.Millisecond)
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	assert.GreaterOrEqual(t, usage.ChildrenCPU(), 0.04)
}

func TestOwnFiguresAreKnown(t *testing.T) {
	assert.Greater(t, usage.Self().PeakMemory, int64(1<<20))
	busy, total := usage.Machine()
	assert.LessOrEqual(t, busy, total)
}
