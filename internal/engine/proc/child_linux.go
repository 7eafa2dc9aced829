package proc

import (
	"os/exec"
	"syscall"
)

func startTied(cmd *exec.Cmd, orphaned syscall.Signal) (release func(), err error) {
	ownGroup(cmd)
	cmd.SysProcAttr.Pdeathsig = orphaned
	return func() {}, cmd.Start()
}
