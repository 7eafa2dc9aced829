package cluster

import (
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

const (
	logName   = "postgres.log"
	tailLines = 40
	// deathGrace is how long the server may take to notice that a backend has died, and to exit.
	deathGrace = 5 * time.Second
)

var (
	crashLine  = regexp.MustCompile(`(?m)PANIC:  |^TRAP: |was terminated by (signal|exception)`)
	failedFile = regexp.MustCompile(`(?m)^TRAP: .*File: "([^"]+)"`)
)

// Crash reports a death or a panic since the last call, or nil. Suspected says
// that a connection broke, which happens before the log tells why.
func (c *Cluster) Crash(suspected bool) *trace.Crash {
	if suspected {
		select {
		case <-c.server.Done():
		case <-time.After(deathGrace):
		}
	}
	died := !c.Alive()
	return readCrash(c.unreadLog(), died)
}

func readCrash(log string, died bool) *trace.Crash {
	if !died && !crashLine.MatchString(log) {
		return nil
	}
	crash := &trace.Crash{Died: died, Log: tail(log)}
	if match := failedFile.FindStringSubmatch(log); match != nil {
		crash.Site = match[1]
	}
	return crash
}

// unreadLog returns what the server has logged since the last call. A log that cannot be read has nothing.
func (c *Cluster) unreadLog() string {
	file, err := os.Open(c.path(logName))
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, c.logRead, 1<<40))
	c.logRead += int64(len(text))
	return string(text)
}

func tail(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
