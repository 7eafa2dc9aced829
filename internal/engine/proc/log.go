package proc

import (
	"os"
	"strings"
)

const (
	maxRead = 8 << 20
	// TailLines is how much of a log Tail keeps.
	TailLines = 40
)

// Log is the path of a server's log. One that cannot be read is empty.
type Log string

// Size returns the offset at which the next entry will be written.
func (l Log) Size() int64 {
	info, err := os.Stat(string(l))
	if err != nil {
		return 0
	}
	return info.Size()
}

// Read returns what has been logged from an offset on, at most the last 8 MiB, and the offset after it.
func (l Log) Read(from int64) (text string, end int64) {
	file, err := os.Open(string(l))
	if err != nil {
		return "", from
	}
	defer file.Close()
	if end = l.Size(); end < from {
		from = 0 // it was rotated
	}
	data := make([]byte, min(end-from, maxRead))
	n, _ := file.ReadAt(data, end-int64(len(data)))
	return string(data[:n]), end
}

// Tail returns the last lines of a log.
func Tail(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(len(lines)-TailLines, 0):], "\n")
}
