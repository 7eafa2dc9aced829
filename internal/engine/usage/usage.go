// Package usage measures what this process, its children and the machine have
// used so far, and what memory is left. A figure that the system does not give is zero.
package usage

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ticksPerSecond is the unit of /proc, which Linux fixes whatever its own clock does.
const ticksPerSecond = 100

// Process is what one process has used.
type Process struct {
	CPUSeconds float64
	PeakMemory int64 // bytes
}

// ChildrenCPU returns the CPU seconds of all the processes below this one, living or ended.
func ChildrenCPU() float64 { return below("self") }

func below(pid string) float64 {
	_, seconds := cpuOf(pid)
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			own, _ := cpuOf(child)
			seconds += own + below(child)
		}
	}
	return seconds
}

func cpuOf(pid string) (own, reaped float64) {
	data, _ := os.ReadFile("/proc/" + pid + "/stat")
	// The command's name, in brackets, may hold spaces and brackets.
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	if len(fields) < 15 {
		return 0, 0
	}
	return seconds(fields[11:13]), seconds(fields[13:15])
}

// Machine returns the seconds that all cores together have been busy, and have existed.
func Machine() (busy, total float64) {
	data, _ := os.ReadFile("/proc/stat")
	line, _, _ := strings.Cut(string(data), "\n")
	fields := strings.Fields(line)
	if len(fields) < 9 {
		return 0, 0
	}
	busy = seconds(slices.Concat(fields[1:4], fields[6:9]))
	return busy, busy + seconds(fields[4:6])
}

func seconds(ticks []string) (sum float64) {
	for _, field := range ticks {
		n, _ := strconv.ParseFloat(field, 64)
		sum += n / ticksPerSecond
	}
	return sum
}
