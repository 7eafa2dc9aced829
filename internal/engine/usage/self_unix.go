//go:build unix

package usage

import (
	"runtime"
	"syscall"
	"time"
)

// Self returns what this process has used, without its children.
func Self() Process {
	var r syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &r) != nil {
		return Process{}
	}
	p := Process{CPUSeconds: time.Duration(r.Utime.Nano() + r.Stime.Nano()).Seconds()}
	p.PeakMemory = int64(r.Maxrss) //nolint:unconvert // it is narrower on 32-bit systems
	if runtime.GOOS != "darwin" {
		p.PeakMemory *= 1024
	}
	return p
}
