//go:build unix

package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const ownerEnv = "PROC_TEST_OWNER"

// TestMain doubles as an owner that starts a child, makes a folder, and waits to be killed.
func TestMain(m *testing.M) {
	parent := os.Getenv(ownerEnv)
	if parent == "" {
		os.Exit(m.Run())
	}
	dir, err := TempDir(parent)
	if err != nil {
		panic(err)
	}
	child := exec.Command("sleep", "600")
	child.Stdout = os.Stdout
	p, err := Start(child, syscall.SIGKILL)
	if err != nil {
		panic(err)
	}
	fmt.Println(dir.Path)
	_ = p.Wait()
	_ = dir.Remove()
}

func TestKilledOwnerLeavesNothing(t *testing.T) {
	parent := t.TempDir()
	owner := exec.Command(os.Args[0])
	owner.Env = append(os.Environ(), ownerEnv+"="+parent)
	pipe, err := owner.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, owner.Start())
	out := bufio.NewReader(pipe)
	line, _, err := out.ReadLine()
	require.NoError(t, err)
	theirs := string(line)

	ours, err := TempDir(parent)
	require.NoError(t, err)
	require.DirExists(t, theirs, "a live owner keeps its folder")

	require.NoError(t, owner.Process.Kill())
	_, err = io.ReadAll(out) // ends only when the child, which shares the pipe, is dead too
	require.NoError(t, err)
	require.Error(t, owner.Wait())

	next, err := TempDir(parent)
	require.NoError(t, err)
	require.NoDirExists(t, theirs)
	require.DirExists(t, ours.Path)
	require.NoError(t, ours.Remove())
	require.NoError(t, next.Remove())
	require.NoDirExists(t, ours.Path)
}

func TestStopKillsAChildThatIgnoresTheSignal(t *testing.T) {
	cmd := exec.Command("sh", "-c", `trap "" TERM; echo ready; sleep 600`)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	p, err := Start(cmd, syscall.SIGKILL)
	require.NoError(t, err)
	_, _, err = bufio.NewReader(out).ReadLine()
	require.NoError(t, err)
	require.False(t, p.Exited())
	p.Stop(syscall.SIGTERM, time.Millisecond)
	require.ErrorContains(t, p.Wait(), "killed")
}

func TestStartNamesAMissingProgram(t *testing.T) {
	_, err := Start(exec.Command("/no/such/server"), syscall.SIGKILL)
	require.ErrorContains(t, err, "starting /no/such/server")
}

func TestFreePortsAreDistinct(t *testing.T) {
	ports, err := FreePorts(2)
	require.NoError(t, err)
	require.NotEqual(t, ports[0], ports[1])
}
