package server

import (
	"context"
	"fmt"
)

// One goroutine at a time may call the methods that stop and start a server. Any may call Died and Death meanwhile.

// Crash kills the server, which is then not taken for dead.
func (s *Server) Crash() {
	s.running.Store(nil)
	s.Kill()
}

// Restart starts a crashed server on its old ports.
func (s *Server) Restart(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	if err := s.started(ctx, s.Relaunch(ctx, s.command(), func() error { return s.listens(ctx) })); err != nil {
		return fmt.Errorf("starting %s again: %w", s.file, err)
	}
	return nil
}

// Freeze stops the server until Thaw.
func (s *Server) Freeze() {
	s.running.Store(nil)
	s.Process.Freeze()
}

// Thaw lets a frozen server go on.
func (s *Server) Thaw() {
	s.Process.Thaw()
	s.running.Store(s.Process)
}

// Died reports whether the server has ended, other than by Crash.
func (s *Server) Died() bool {
	p := s.running.Load()
	return p != nil && p.Exited()
}
