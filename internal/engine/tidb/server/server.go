// Package server runs a tidb-server program on loopback, with its built-in store, and reads its log.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
)

const (
	startLimit = 2 * time.Minute
	// portTries covers another process taking a port between our finding it free and the server binding it.
	portTries = 3
)

// config turns off what costs time and has no bearing on schema changes.
const config = `split-table = false
[log]
level = "warn"
[instance]
tidb_enable_slow_log = false
tidb_enable_collect_execution_info = false
tidb_enable_stats_owner = false
[performance]
stats-lease = "0"
gogc = 400
[tikv-client.copr-cache]
capacity-mb = 0
[experimental]
allow-expression-index = true
`

// globals do the same. With the default error limit, a job that cannot succeed retries for minutes.
var globals = []string{
	"tidb_enable_dist_task = OFF",
	"tidb_ddl_error_count_limit = 4",
	"tidb_enable_auto_analyze = OFF",
	"tidb_enable_stmt_summary = OFF",
	"tidb_enable_resource_control = OFF",
	"tidb_ttl_job_enable = OFF",
	"tidb_enable_gogc_tuner = OFF",
	"tidb_executor_concurrency = 1",
	"tidb_projection_concurrency = 0",
}

// Server is a running tidb-server.
type Server struct {
	// SQL and Status are its ports, as HOST:PORT. Its user is root, with no password.
	SQL, Status string
	process     *proc.Process
	dir         *proc.Dir
	log         *os.File
}

// Globals returns the settings, as NAME = VALUE, that suit a server for fuzzing. A build may lack some.
func Globals() []string { return globals }

// Start runs the program at path, and waits until both its ports accept connections.
func Start(ctx context.Context, path string) (*Server, error) {
	file, err := locate(path)
	if err != nil {
		return nil, fmt.Errorf("tidb-bin: needs the path of a tidb-server program: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for try := 1; ; try++ {
		s := new(Server)
		if err = s.launch(file); err == nil {
			err = s.awaitPorts(ctx)
		}
		if err == nil {
			return s, nil
		}
		s.Stop()
		if try == portTries || !errors.Is(err, errPortTaken) {
			return nil, fmt.Errorf("starting %s: %w", path, err)
		}
	}
}

func locate(path string) (string, error) {
	if err := program.RefuseAddress(path); err != nil {
		return "", err
	}
	found, err := exec.LookPath(path)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", err
	}
	return filepath.Abs(found)
}

func (s *Server) launch(file string) (err error) {
	if s.dir, err = proc.TempDir(""); err != nil {
		return err
	}
	in := func(name string) string { return filepath.Join(s.dir.Path, name) }
	if err := os.WriteFile(in("config.toml"), []byte(config), 0o600); err != nil {
		return err
	}
	if s.log, err = os.OpenFile(in("log"), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600); err != nil {
		return err
	}
	ports, err := proc.FreePorts(2)
	if err != nil {
		return err
	}
	const host = "127.0.0.1"
	port, status := strconv.Itoa(ports[0]), strconv.Itoa(ports[1])
	s.SQL, s.Status = net.JoinHostPort(host, port), net.JoinHostPort(host, status)
	// With no path, the store lives in TMPDIR and never syncs.
	cmd := exec.Command(file, "-config", in("config.toml"), "-store", "unistore", "-path", "", "-socket", "", "-temp-dir", s.dir.Path,
		"-host", host, "-P", port, "-status-host", host, "-status", status)
	// TiDB has a worker for index builds for each four of GOMAXPROCS, which this store caps at 16.
	cmd.Env = append(os.Environ(), "TMPDIR="+s.dir.Path, "GOMAXPROCS=16")
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir.Path, s.log, s.log
	s.process, err = proc.Start(cmd, syscall.SIGKILL)
	return err
}

func (s *Server) awaitPorts(ctx context.Context) error {
	var dialer net.Dialer
	for _, address := range []string{s.SQL, s.Status} {
		for {
			if c, err := dialer.DialContext(ctx, "tcp", address); err == nil {
				_ = c.Close()
				break
			}
			select {
			case <-s.process.Done():
				return s.earlyExit()
			case <-ctx.Done():
				return fmt.Errorf("it has not opened its ports (%w); its log ends:\n%s", ctx.Err(), tail(s.readLog(0)))
			case <-time.After(20 * time.Millisecond):
			}
		}
	}
	return nil
}

// Dead reports whether the process has ended.
func (s *Server) Dead() bool { return s.process.Exited() }

// Stop kills the server, whose data is of no value and whose orderly shutdown is slow, and removes its files.
func (s *Server) Stop() {
	if s.process != nil {
		s.process.Kill()
	}
	if s.log != nil {
		_ = s.log.Close()
	}
	if s.dir != nil {
		_ = s.dir.Remove() // what is left is swept at the next start
	}
}
