package rundir

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

func TestAFolderWhoseVersionNamesNoBuildIsStillContinued(t *testing.T) {
	on := func(version, build string) Subject {
		return Subject{Engine: trace.Engine{Name: "tidb", Version: version}, Build: build}
	}
	require.True(t, on("v8", "ab-1").SameEngine(on("v8 (sha256 cd)", "ab-1")))
	require.True(t, on("v8 (commit unknown)", "").SameEngine(on("v8", "")))
	require.False(t, on("v8", "ab-1").SameEngine(on("v8 (sha256 cd)", "ab-2")))
	require.False(t, on("v8", "").SameEngine(on("v8 (0123456789)", "")))
	require.False(t, on("v8 (sha256 ef)", "ab-1").SameEngine(on("v8 (sha256 cd)", "ab-1")))
}
