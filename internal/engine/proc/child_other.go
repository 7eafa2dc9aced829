//go:build !unix

package proc

import (
	"errors"
	"os/exec"
	"syscall"
)

func startTied(*exec.Cmd, syscall.Signal) (release func(), err error) {
	return nil, errors.New("ddlfuzz starts servers only on Unix systems; start the server yourself and give its address")
}

func send(int, syscall.Signal) {}

func killGroup(int) {}

func freeze(int) {}

func thaw(int) {}
