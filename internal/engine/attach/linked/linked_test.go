package linked

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShapes(t *testing.T) {
	for spec, want := range map[string]Shape{
		"attached": {1, true, false}, " Attached:Nodes=2 ": {2, true, false}, "attached:ingest=off, nodes=3": {3, false, false}, "attached:dist=on": {1, true, true},
	} {
		got, err := parseShape(spec)
		require.NoError(t, err, spec)
		assert.Equal(t, want, got, spec)
	}
	for spec, want := range map[string]string{
		"sim": "names another", "attached:nodes=0": "from 1 to 3", "attached:nodes": "from 1 to 3", "attached:ingest=no": "ingest=off", "attached:2": "nodes=N",
		"attached:dist=on,nodes=2": "one node",
	} {
		_, err := parseShape(spec)
		require.ErrorContains(t, err, want, spec)
	}
}

func FuzzParseShape(f *testing.F) {
	f.Add("attached:nodes=2,ingest=off")
	f.Fuzz(func(t *testing.T, spec string) {
		if shape, err := parseShape(spec); err == nil {
			require.True(t, shape.Nodes >= 1 && shape.Nodes <= maxNodes, shape)
		}
	})
}

func TestAProgramThatHidesAnEditIsRefused(t *testing.T) {
	p := &Program{Dir: t.TempDir(), Hashes: map[string]string{"index.go": fmt.Sprintf("%x", sha256.Sum256([]byte("old")))}}
	require.ErrorContains(t, p.checkFresh(), "not as it was attached")
	path := filepath.Join(p.Dir, "index.go")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	require.NoError(t, p.checkFresh())
	require.NoError(t, os.WriteFile(path, []byte("new"), 0o600))
	require.ErrorContains(t, p.checkFresh(), "index.go has changed")
}

func TestWhatAWorkerReachedCounts(t *testing.T) {
	temp := t.TempDir()
	worker := &Program{temp: temp, Reached: make([]atomic.Bool, 3)}
	worker.Reached[2].Store(true)
	worker.saveReach()
	first := &Program{temp: temp, Reached: make([]atomic.Bool, 3), Functions: []string{"a", "b", "c"}}
	first.Reached[0].Store(true)
	assert.Equal(t, []string{"b"}, first.unreached())
}
