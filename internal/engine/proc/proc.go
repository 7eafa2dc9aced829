// Package proc runs database servers as child processes that cannot outlive
// this one, and gives them loopback ports and temporary folders.
package proc

import (
	"fmt"
	"net"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Process is a running child, in a process group of its own.
type Process struct {
	pid  int
	done chan struct{}
	err  error
}

// Start starts cmd. The child gets the signal orphaned when this process ends,
// however it ends. Ctrl-C does not reach it, so the caller can still clean up.
// What the caller has put in cmd.SysProcAttr, such as a credential, is kept.
func Start(cmd *exec.Cmd, orphaned syscall.Signal) (*Process, error) {
	p := &Process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals a child when the thread that started it ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		release, err := startTied(cmd, orphaned)
		if err != nil {
			started <- err
			return
		}
		p.pid = cmd.Process.Pid
		started <- nil
		p.err = cmd.Wait()
		release()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	return p, nil
}

// PID returns the child's process id.
func (p *Process) PID() int { return p.pid }

// Done is closed when the child has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the child has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the child to end, and returns what exec.Cmd.Wait did.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Kill ends the child and its process group at once, and waits for the child.
func (p *Process) Kill() {
	if !p.Exited() {
		killGroup(p.pid)
	}
	<-p.done
}

// Stop sends the child a signal, and kills it if it has not ended within grace.
func (p *Process) Stop(signal syscall.Signal, grace time.Duration) {
	if !p.Exited() {
		send(p.pid, signal)
	}
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
}

// FreePorts returns n distinct loopback ports that were free a moment ago.
// Another process may take one first, so a server that fails to bind is tried again.
func FreePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, fmt.Errorf("finding a free loopback port: %w", err)
		}
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
