// Package proc runs database servers as child processes that cannot outlive
// this one, and gives them loopback ports and temporary folders.
package proc

import (
	"fmt"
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

// Exited reports whether the child has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// EndsWithin waits at most d for the child to end, and reports whether it has.
func (p *Process) EndsWithin(d time.Duration) bool {
	select {
	case <-p.done:
	case <-time.After(d):
	}
	return p.Exited()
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

// Freeze stops the child until Thaw. It can still be killed, and still ends with this process.
func (p *Process) Freeze() { freeze(p.pid) }

// Thaw lets a frozen child go on.
func (p *Process) Thaw() { thaw(p.pid) }

// Stop sends the child a signal, and kills it if it has not ended within grace.
func (p *Process) Stop(signal syscall.Signal, grace time.Duration) {
	if signal != syscall.SIGKILL && !p.Exited() {
		send(p.pid, signal)
		p.EndsWithin(grace)
	}
	p.Kill()
}
