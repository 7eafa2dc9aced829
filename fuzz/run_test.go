package fuzz_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/fuzz"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// underGoFuzz runs FuzzDDLInterleave under Go's coordinator and a worker, in a folder of its own.
func underGoFuzz(t *testing.T, executions string, environment ...string) (dir, output string, err error) {
	self, err := os.Executable()
	require.NoError(t, err)
	dir = t.TempDir()
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^$", "-test.fuzz=^FuzzDDLInterleave$", "-test.parallel=1",
		"-test.fuzztime="+executions, "-test.fuzzcachedir="+filepath.Join(dir, "cache"))
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "DDLFUZZ_KNOWN=", "DDLFUZZ_OUT=", "DDLFUZZ_NO_SEEDS=1"), environment...)
	out, err := cmd.CombinedOutput()
	return dir, string(out), err
}

func TestGoFuzzFailsOnASeed(t *testing.T) {
	dir, output, err := underGoFuzz(t, "500x", "DDLFUZZ_TARGET=sim:rollback-by-name", "DDLFUZZ_NO_SEEDS=")
	require.Error(t, err, output)
	assert.Contains(t, output, "ddlfuzz replay --target sim:rollback-by-name ")

	files, err := filepath.Glob(filepath.Join(dir, "testdata", "findings", "index-vanished-*.scenario"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	saved, err := input.Load(files[0])
	require.NoError(t, err)
	broken, err := sim.New("rollback-by-name")
	require.NoError(t, err)
	assert.Equal(t, replay.Finding, replay.Run(t.Context(), broken, input.For(broken, saved)).Verdict)
}

func TestGoFuzzFindsAndMinimizesFromNothing(t *testing.T) {
	dir, output, err := underGoFuzz(t, "2000000x", "DDLFUZZ_TARGET=sim:all")
	require.Error(t, err, output)
	assert.Contains(t, output, "Minimized:")
	assert.Contains(t, output, "ddlfuzz export --target sim:all ")

	stored, err := filepath.Glob(filepath.Join(dir, "testdata", "fuzz", "FuzzDDLInterleave", "*"))
	require.NoError(t, err)
	require.Len(t, stored, 1)
	s, err := input.Load(stored[0])
	require.NoError(t, err)
	broken, err := sim.New("all")
	require.NoError(t, err)
	assert.Equal(t, replay.Finding, replay.Run(t.Context(), broken, input.For(broken, s)).Verdict)
}

func TestGoFuzzGoesOnPastEveryFindingIntoARunFolder(t *testing.T) {
	out := t.TempDir()
	environment := []string{"DDLFUZZ_TARGET=sim:rollback-by-name", "DDLFUZZ_NO_SEEDS=", "DDLFUZZ_OUT=" + out}
	dir, output, err := underGoFuzz(t, "400x", environment...)
	require.Error(t, err, output)
	assert.Contains(t, output, "execs: 400")
	assert.Contains(t, output, "ddlfuzz report ")
	assert.NoDirExists(t, filepath.Join(dir, "testdata"))
	assert.NoDirExists(t, filepath.Join(out, "workers"))
	first, err := rundir.Load(out)
	require.NoError(t, err)
	require.NotEmpty(t, first.Findings)
	assert.Equal(t, rundir.Minimized, first.Findings[0].Status)
	assert.Less(t, first.Scenarios, int64(300), "the picker no longer tells Go's mutants from stored inputs")

	list := filepath.Join(t.TempDir(), "mine.known")
	require.NoError(t, os.WriteFile(list, []byte("signature: index-vanished: *\nsignature: wrong-schema: *\nsignature: unexpected-error: *\n"), 0o644))
	_, output, err = underGoFuzz(t, "100x", append(environment, "DDLFUZZ_KNOWN="+list)...)
	require.NoError(t, err, output)
	assert.Contains(t, output, "0 new findings")
	second, err := rundir.Load(out)
	require.NoError(t, err)
	assert.Greater(t, second.Scenarios, first.Scenarios)
	assert.Greater(t, second.Seconds, first.Seconds)
}

func TestGoFuzzGoesOnPastKnownFindings(t *testing.T) {
	list := filepath.Join(t.TempDir(), "mine.known")
	require.NoError(t, os.WriteFile(list, []byte("signature: index-vanished: *\n"), 0o644))
	_, output, err := underGoFuzz(t, "200x", "DDLFUZZ_TARGET=sim:rollback-by-name", "DDLFUZZ_NO_SEEDS=", "DDLFUZZ_KNOWN="+list)
	require.NoError(t, err, output)
	assert.Contains(t, output, "execs: 200")
}

func TestGoFuzzSaysWhyTheTargetDoesNotOpen(t *testing.T) {
	_, output, err := underGoFuzz(t, "10x", "DDLFUZZ_TARGET=tidb-bin:no-such-server")
	require.Error(t, err)
	assert.Contains(t, output, "DDLFUZZ_TARGET: ")
	assert.Contains(t, output, "no-such-server")
}

func ExampleRun() {
	// In a _test.go file, this is "func FuzzMyTarget(f *testing.F)".
	_ = func(f *testing.F) {
		t, err := sim.New("rollback-by-name")
		if err != nil {
			f.Fatal(err)
		}
		defer t.Close()
		fuzz.Run(f, t)
	}
}

func ExampleRunFunc() {
	// In a _test.go file, this is "func FuzzMyTarget(f *testing.F)".
	_ = func(f *testing.F) {
		fuzz.RunFunc(f, func() (*target.Target, error) { return sim.New() })
	}
}
