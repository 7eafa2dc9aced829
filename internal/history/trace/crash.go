package trace

import "regexp"

// ownFault matches what Go, TiDB and PostgreSQL log when a process fails of itself. A signal counts
// only if a fault raises it: SIGILL, SIGABRT, SIGBUS, SIGFPE or SIGSEGV.
var ownFault = regexp.MustCompile(`(?m)^panic: |^fatal error: |^\[[^\]]*\] \[FATAL\]|PANIC:  |^TRAP: |was terminated by (signal (4|6|7|8|11)\b|exception)`)

// Unexplained reports whether the server died with no fault of its own in the log, as when
// it is killed from outside. It is false for nil.
func (c *Crash) Unexplained() bool {
	return c != nil && c.Died && c.Site == "" && !ownFault.MatchString(c.Log)
}
