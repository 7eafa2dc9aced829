package postgres

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
)

// ControlPID returns the process id of one of a session's backends.
func ControlPID(s driver.Session) string { return s.(*session).lane.control.pid() }

// Setting returns a setting as a session's gates have it, or the text of an error.
func Setting(ctx context.Context, s driver.Session, name string) string {
	c, err := s.(*session).lane.take(ctx)
	if err != nil {
		return err.Error()
	}
	defer c.close()
	rows, err := c.rows(ctx, "SHOW "+name)
	if err != nil {
		return err.Error()
	}
	return rows[0][0].Text
}
