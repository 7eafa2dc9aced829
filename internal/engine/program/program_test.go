//go:build unix

package program

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPath(t *testing.T) {
	home, installed := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", installed)
	t.Chdir(t.TempDir())
	for _, path := range []string{"both", filepath.Join(installed, "both"), filepath.Join(installed, "server")} {
		require.NoError(t, os.WriteFile(path, nil, 0o755))
	}
	for typed, want := range map[string]string{
		"~/bin/server": filepath.Join(home, "bin", "server"),
		"both":         "./both",
		"server":       filepath.Join(installed, "server"),
		"./server":     "./server",
		"missing":      "missing",
		"":             "",
	} {
		assert.Equal(t, want, Path(typed), typed)
	}
}
