package server

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABuildIsNamedByItsCommitOrItsHash(t *testing.T) {
	const hashOfABC = "sha256 ba7816bf8f01"
	stamp := func(modified string) string {
		settings := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.modified", Value: modified}}
		return describeBuild(settings, strings.NewReader("abc"))
	}
	require.Equal(t, "0123456789", stamp("false"))
	require.Equal(t, "0123456789 with changes, "+hashOfABC, stamp("true"))

	path := filepath.Join(t.TempDir(), "server")
	require.Empty(t, Build(path))
	require.NoError(t, os.WriteFile(path, []byte("abc"), 0o700))
	require.Equal(t, hashOfABC, Build(path))
}
