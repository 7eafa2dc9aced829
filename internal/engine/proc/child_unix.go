//go:build unix && !linux

package proc

import (
	"os/exec"
	"strconv"
	"syscall"
)

// startTied stands in for Linux's parent-death signal with a shell that reads a
// pipe from this process. The pipe closes when this process ends.
func startTied(cmd *exec.Cmd, orphaned syscall.Signal) (release func(), err error) {
	ownGroup(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	watch := exec.Command("/bin/sh", "-c", `read -r _; kill -"$0" "$1"`, strconv.Itoa(int(orphaned)), strconv.Itoa(cmd.Process.Pid))
	ownGroup(watch)
	if _, err = watch.StdinPipe(); err == nil {
		err = watch.Start()
	}
	if err != nil {
		killGroup(cmd.Process.Pid)
		_ = cmd.Wait()
		return nil, err
	}
	return func() {
		killGroup(watch.Process.Pid)
		_ = watch.Wait()
	}, nil
}
