package postgres

import "github.com/ddlfuzz/ddlfuzz/internal/driver"

// ControlPID returns the process id of one of a session's backends.
func ControlPID(s driver.Session) string { return s.(*session).lane.control.pid() }
