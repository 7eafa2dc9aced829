package cluster

import (
	"regexp"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// deathGrace is how long the server may take to notice that a backend has died, and to exit.
const deathGrace = 5 * time.Second

var (
	crashLine  = regexp.MustCompile(`(?m)PANIC:  |^TRAP: |was terminated by (signal|exception)`)
	failedFile = regexp.MustCompile(`(?m)^TRAP: .*File: "([^"]+)"`)
)

// Crash reports a death or a panic since the last call, or nil. Suspected says
// that a connection broke, which happens before the log tells why.
func (c *Cluster) Crash(suspected bool) *trace.Crash {
	if suspected {
		c.EndsWithin(deathGrace)
	}
	died := c.Exited()
	return readCrash(c.unreadLog(), died)
}

func readCrash(log string, died bool) *trace.Crash {
	if !died && !crashLine.MatchString(log) {
		return nil
	}
	crash := &trace.Crash{Died: died, Log: proc.Tail(log)}
	if match := failedFile.FindStringSubmatch(log); match != nil {
		crash.Site = match[1]
	}
	return crash
}

// unreadLog returns what the server has logged since the last call.
func (c *Cluster) unreadLog() (text string) {
	text, c.logRead = c.Log.Read(c.logRead)
	return text
}
