//go:build unix

package proc

import (
	"os/exec"
	"syscall"
)

func ownGroup(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
}

// A signal fails only if the child has just ended, which is what was wanted.
func send(pid int, signal syscall.Signal) { _ = syscall.Kill(pid, signal) }

func killGroup(pid int) { send(-pid, syscall.SIGKILL) }

func freeze(pid int) { send(pid, syscall.SIGSTOP) }

func thaw(pid int) { send(pid, syscall.SIGCONT) }
