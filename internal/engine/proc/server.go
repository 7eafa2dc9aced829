package proc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// portTries covers another process taking a port between our finding it free and the server binding it.
	portTries = 3
	stopGrace = 10 * time.Second
)

// The ways in which a server that was started fails to come up.
var (
	ErrEnded     = errors.New("it ended as it started")
	errPortTaken = errors.New("its port was taken")
)

// Server is a database server in a temporary folder, which also holds its log.
type Server struct {
	*Dir
	// Process is nil until Launch has started one.
	*Process
	Log Log
	// stop is the signal on which the server ends at once, with its own children.
	stop syscall.Signal
}

// NewServer makes the folder for a server that ends on the given signal. The caller closes it.
func NewServer(stop syscall.Signal) (*Server, error) {
	dir, err := TempDir("")
	if err != nil {
		return nil, err
	}
	return &Server{Dir: dir, Log: Log(dir.Join("server.log")), stop: stop}, nil
}

// Launch starts the command that is made for n free loopback ports, and waits until ready returns nil.
func (s *Server) Launch(ctx context.Context, n int, command func(ports []string) *exec.Cmd, ready func() error) error {
	for range portTries {
		ports, err := freePorts(n)
		if err != nil {
			return err
		}
		if err := s.start(command(ports), os.O_TRUNC); err != nil {
			return err
		}
		err = s.await(ctx, ready)
		if log, _ := s.Log.Read(0); !errors.Is(err, ErrEnded) || !strings.Contains(strings.ToLower(log), "address already in use") {
			return err
		}
	}
	return errPortTaken
}

// Relaunch starts a server that has ended again, and adds to its log.
func (s *Server) Relaunch(ctx context.Context, cmd *exec.Cmd, ready func() error) error {
	if err := s.start(cmd, 0); err != nil {
		return err
	}
	return s.await(ctx, ready)
}

func (s *Server) start(cmd *exec.Cmd, logFlags int) error {
	log, err := os.OpenFile(string(s.Log), os.O_CREATE|os.O_WRONLY|os.O_APPEND|logFlags, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	started, err := Start(cmd, s.stop)
	if err == nil {
		s.Process = started
	}
	return err
}

func (s *Server) await(ctx context.Context, ready func() error) error {
	for err := ready(); err != nil; err = ready() {
		if s.EndsWithin(10 * time.Millisecond) {
			return ErrEnded
		}
		if ctx.Err() != nil {
			return errors.Join(ctx.Err(), err)
		}
	}
	return nil
}

// Close stops the server and removes its folder.
func (s *Server) Close() error {
	if s.Process != nil {
		s.Stop(s.stop, stopGrace)
	}
	return s.Remove()
}

// freePorts returns n distinct loopback ports that were free a moment ago.
func freePorts(n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, fmt.Errorf("finding a free loopback port: %w", err)
		}
		defer listener.Close()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
