package tidb

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheVersionNamesTheBuild(t *testing.T) {
	const stamped, plain = "Edition: Community\nGit Commit Hash: 0123456789abcdef\nGit Branch: x", "Git Commit Hash: None\nGit Branch: None"
	require.Equal(t, "v8 (0123456789)", describeVersion("v8", stamped, "sha256 ab"))
	require.Equal(t, "v8 (sha256 ab)", describeVersion("v8", plain, "sha256 ab"))
	require.Equal(t, "v8 (commit unknown)", describeVersion("v8", plain, ""))
}
