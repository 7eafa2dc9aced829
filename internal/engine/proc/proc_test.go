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
	ports, err := freePorts(2)
	require.NoError(t, err)
	require.NotEqual(t, ports[0], ports[1])
}

func TestOnlyAServerWhosePortWasTakenIsTriedAgain(t *testing.T) {
	for message, want := range map[string]struct {
		err   error
		tries int
	}{"bind: Address already in use": {errPortTaken, portTries}, "unknown flag": {ErrEnded, 1}} {
		s, err := NewServer(syscall.SIGKILL)
		require.NoError(t, err)
		tries := 0
		command := func([]string) *exec.Cmd {
			tries++
			return exec.Command("echo", message)
		}
		require.ErrorIs(t, s.Launch(t.Context(), 1, command, func() error { return io.EOF }), want.err)
		require.Equal(t, want.tries, tries)
		log, _ := s.Log.Read(0)
		require.Equal(t, message, Tail(log), "each try has a new log")
		require.NoError(t, s.Close())
		require.NoDirExists(t, s.Path)
	}
}
