package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

const (
	// Asking who is blocked costs the server more than most statements do, so a statement gets this long first.
	firstPause = time.Millisecond
	maxPause   = 16 * time.Millisecond

	cancelBackend    = "SELECT pg_cancel_backend($1)"
	terminateBackend = "SELECT pg_terminate_backend($1)"
)

var errStillRunning = fmt.Errorf("a statement has neither returned nor blocked in %s", statementLimit)

// backend is the connection of a job or a client, which runs a statement which may block.
type backend struct {
	name string
	conn *conn
	// running is set from the launch of a statement until its outcome has been taken.
	running bool
	// signalled is set while a backend has yet to act on a cancel or a terminate.
	signalled bool
	// waited tells the statement's goroutine that it has been seen blocked.
	waited atomic.Bool
	// blockers and status are what the server last said of the backend.
	blockers []string
	status   string
}

type outcome struct {
	of     *backend
	result trace.Result
	err    error
}

// launch runs a statement in the background, until it returns or the session closes.
func (s *session) launch(a *backend, run func(context.Context) (trace.Result, error)) {
	a.running, a.blockers, a.status = true, nil, ""
	a.waited.Store(false)
	s.background.Go(func() {
		result, err := run(s.life)
		select {
		case s.outcomes <- outcome{a, result, err}:
		case <-s.life.Done():
		}
	})
}

func (s *session) signal(ctx context.Context, a *backend, how string) error {
	a.signalled, s.idle = true, false
	_, err := s.lane.control.ask(ctx, how, a.conn.pid())
	return err
}

func (s *session) backends() []*backend {
	var all []*backend
	for _, j := range s.jobs {
		all = append(all, &j.backend)
	}
	for _, c := range s.clients {
		all = append(all, &c.backend)
	}
	return all
}

// awaitIdle waits until each statement has returned or waits for a lock. The server
// does not describe all backends at one instant, so it must say the same twice.
func (s *session) awaitIdle(ctx context.Context) error {
	deadline, pause := time.Now().Add(statementLimit), firstPause
	for still := false; ; {
		busy := slices.DeleteFunc(s.backends(), func(a *backend) bool { return !a.running })
		if len(busy) == 0 {
			break
		}
		if !still {
			select {
			case done := <-s.outcomes:
				if err := s.collect(ctx, done); err != nil {
					return err
				}
				pause = 0
				continue
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(pause):
				pause = min(max(pause*3/2, firstPause), maxPause)
			}
		}
		blocked, same, err := s.poll(ctx, busy)
		if err != nil {
			return err
		}
		if blocked && same && still {
			if moved, err := s.noteBlocked(ctx, busy); err != nil {
				return err
			} else if !moved {
				break
			}
			blocked = false
		}
		if still = blocked; time.Now().After(deadline) {
			return errStillRunning
		}
	}
	s.idle = true
	return nil
}

// noteBlocked notes where each blocked backend is. It reports whether that may have let one go.
func (s *session) noteBlocked(ctx context.Context, blocked []*backend) (bool, error) {
	for _, a := range blocked {
		a.waited.Store(true)
	}
	for _, j := range s.jobs {
		if j.running {
			if opened, err := s.noteWaitPoint(ctx, j); opened || err != nil {
				return opened, err
			}
		}
	}
	return false, nil
}

func (s *session) collect(ctx context.Context, done outcome) error {
	done.of.running, done.of.signalled = false, false
	for _, j := range s.jobs {
		if done.of == &j.backend {
			return s.endJob(ctx, j, done)
		}
	}
	return s.endStatement(done)
}

// statusQuery gives each backend's blockers, and the phase of its index build.
const statusQuery = `SELECT b.pid, array_to_string(pg_blocking_pids(b.pid), ' '), p.phase
	FROM unnest($1::int[]) WITH ORDINALITY AS b (pid, n) LEFT JOIN pg_stat_progress_create_index p USING (pid) ORDER BY n`

// poll reports whether all of busy are blocked for good, and whether they are as the last poll left them.
func (s *session) poll(ctx context.Context, busy []*backend) (blocked, same bool, err error) {
	pids := make([]string, len(busy))
	for i, a := range busy {
		pids[i] = a.conn.pid()
	}
	rows, err := s.lane.control.ask(ctx, statusQuery, "{"+strings.Join(pids, ",")+"}")
	if err != nil {
		return false, false, fmt.Errorf("asking who is blocked: %w", err)
	}
	blocked, same = true, true
	waitsFor := map[string][]string{}
	for i, a := range busy {
		blockers, status := strings.Fields(rows[i][1].Text), rows[i][2].Text
		if status == "" && len(blockers) > 0 {
			if status, err = s.dropStatus(ctx, a); err != nil {
				return false, false, err
			}
		}
		blocked = blocked && len(blockers) > 0 && !a.signalled
		same = same && status == a.status && slices.Equal(blockers, a.blockers)
		a.blockers, a.status, waitsFor[pids[i]] = blockers, status, blockers
	}
	return blocked && !deadlocked(waitsFor), same, nil
}

// dropStatus says how far a DROP INDEX has come, since the server reports no progress for one.
func (s *session) dropStatus(ctx context.Context, a *backend) (string, error) {
	for _, j := range s.jobs {
		alter, ok := j.sql.(*ast.AlterTable)
		if &j.backend != a || !ok {
			continue
		}
		drop, ok := alter.Changes[0].(ast.DropIndex)
		if !ok {
			continue
		}
		all, err := readIndexes(ctx, s.lane.control)
		switch x := all.find(alter.Table, drop.Name); {
		case x == nil || x.valid:
			return "", err
		case x.live:
			return "index is invalid", nil
		default:
			return "index is dead", nil
		}
	}
	return "", nil
}

// deadlocked reports whether some backends wait for each other, which the server is about to end.
func deadlocked(waitsFor map[string][]string) bool {
	for shrunk := true; shrunk; {
		shrunk = false
		for pid, blockers := range waitsFor {
			if !slices.ContainsFunc(blockers, func(b string) bool { _, waits := waitsFor[b]; return waits }) {
				delete(waitsFor, pid)
				shrunk = true
			}
		}
	}
	return len(waitsFor) > 0
}

// blocked names what a waits for.
func (s *session) blocked(a *backend) driver.Reply {
	names := map[string]string{"0": "a prepared transaction"}
	for _, other := range s.backends() {
		if other.conn != nil {
			names[other.conn.pid()] = other.name
		}
	}
	for _, j := range s.jobs {
		for _, c := range j.gates {
			names[c.pid()] = "the gate of " + j.name
		}
	}
	note := "waits for a backend outside the scenario"
	for _, pid := range a.blockers {
		if name, ok := names[pid]; ok {
			note = "waits for " + name
			break
		}
	}
	if a.status != "" {
		note += " (" + a.status + ")"
	}
	return driver.Reply{Outcome: trace.Blocked, Note: note}
}

func terminated(err error) bool {
	var server *pgconn.PgError
	return errors.As(err, &server) && server.Code == "57P01"
}

// awaitExit waits for a terminated backend to go: it says goodbye before it gives up its locks.
func (s *session) awaitExit(ctx context.Context, c *conn) error {
	c.close()
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	for {
		rows, err := s.lane.control.ask(ctx, "SELECT pid FROM pg_locks WHERE pid = $1", c.pid())
		if err != nil || len(rows) == 0 {
			return err
		}
		time.Sleep(firstPause)
	}
}
