package tidb

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// distTask must be off while fast reorg is.
const distTask = "tidb_enable_dist_task"

// values holds the value of each ast.Setting.
type values [ast.ReorgWorkers + 1]string

func (v values) fastReorg() bool { return v[ast.FastReorg] == "ON" }

func (v values) with(set *ast.SetGlobal) values {
	switch {
	case set.Setting != ast.FastReorg:
		v[set.Setting] = strconv.Itoa(set.Value)
	case set.Value == 0:
		v[set.Setting] = "OFF"
	default:
		v[set.Setting] = "ON"
	}
	return v
}

// settings gives each scenario its own server-wide settings on a shared server. They
// matter only while a job is submitted or backfills, so sessions take turns for just that long.
type settings struct {
	globals  *globals
	original values
	distTask bool // whether it was on

	// turn guards current. Each session that relies on current holds one unit of users.
	turn, users *semaphore.Weighted
	current     values
	// globalOnly: the server has refused to set them for a session.
	globalOnly atomic.Bool
}

func newSettings(globals *globals, found variables) *settings {
	s := &settings{globals: globals, distTask: found[distTask] == "ON", turn: semaphore.NewWeighted(1), users: semaphore.NewWeighted(math.MaxInt32)}
	for i := range s.original {
		s.original[i] = found[ast.Setting(i).String()]
	}
	s.current = s.original
	return s
}

// enter gives the server these values until leave is called.
func (s *settings) enter(ctx context.Context, want values) (leave func(), err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	if want != s.current {
		if err := s.users.Acquire(ctx, math.MaxInt32); err != nil {
			return nil, err
		}
		err := s.apply(ctx, want)
		s.users.Release(math.MaxInt32)
		if err != nil {
			return nil, fmt.Errorf("changing the server's settings: %w", err)
		}
	}
	if err := s.users.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { s.users.Release(1) }, nil
}

func (s *settings) apply(ctx context.Context, want values) error {
	for i, value := range want {
		if value == s.current[i] {
			continue
		}
		names := []string{ast.Setting(i).String()}
		assignments := names[0] + " = " + value
		if ast.Setting(i) == ast.FastReorg && s.distTask {
			names = append(names, distTask)
			if want.fastReorg() {
				assignments += ", GLOBAL " + distTask + " = ON"
			} else {
				assignments = distTask + " = OFF, GLOBAL " + assignments
			}
		}
		before := s.current[i]
		s.current[i] = "" // unknown, if the answer is lost
		if err := s.globals.set(ctx, names, assignments); err != nil {
			if conn.Refused(err) {
				s.current[i] = before
			}
			return err
		}
		s.current[i] = value
	}
	return nil
}

// copyTo gives a connection the server's present values. Newer builds take a job's
// from its session, which has a copy of them from when it connected.
func (s *settings) copyTo(ctx context.Context, c *conn.Conn) error {
	if s.globalOnly.Load() {
		return nil
	}
	err := c.Do(ctx, fmt.Sprintf("SET SESSION %[1]s = @@GLOBAL.%[1]s, SESSION %[2]s = @@GLOBAL.%[2]s", ast.ReorgBatchSize, ast.ReorgWorkers))
	const unknown, isGlobal = 1193, 1229
	if conn.Refused(err, unknown, isGlobal) {
		s.globalOnly.Store(true)
		return nil
	}
	return err
}

func (s *settings) restore(ctx context.Context) error { return s.put(ctx, s.original) }

// put gives the server these values until another session needs its own.
func (s *settings) put(ctx context.Context, want values) error {
	leave, err := s.enter(ctx, want)
	if err == nil {
		leave()
	}
	return err
}
