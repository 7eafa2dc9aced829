// Package server runs a tidb-server program on loopback, and reads its log.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
)

const (
	startLimit = 2 * time.Minute
	host       = "127.0.0.1"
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

// Globals returns the settings, as NAME = VALUE, that do the same. A build may lack some.
// With the default error limit, a job that cannot succeed retries for minutes.
// The garbage collector's tuner stays on, since switching it off sets GOGC back to 100.
func Globals() []string {
	return []string{
		"tidb_enable_dist_task = OFF",
		"tidb_ddl_error_count_limit = 4",
		"tidb_enable_auto_analyze = OFF",
		"tidb_enable_stmt_summary = OFF",
		"tidb_enable_resource_control = OFF",
		"tidb_ttl_job_enable = OFF",
		"tidb_executor_concurrency = 1",
		"tidb_projection_concurrency = 0",
		"tidb_use_plan_baselines = OFF",
	}
}

// Server is a running tidb-server.
type Server struct {
	*proc.Server
	// SQL and Status are its ports, as HOST:PORT. Its user is root, with no password.
	SQL, Status string

	file       string
	store      []string
	processors string
	// running is the process that is meant to be up. It is nil while the server is crashed or frozen on purpose.
	running atomic.Pointer[proc.Process]
}

// Start runs the program at path on its built-in store, and waits until both its ports accept connections.
func Start(ctx context.Context, path string) (*Server, error) {
	// With no path, the store lives in TMPDIR and never syncs.
	return start(ctx, path, "16", "", "-store", "unistore", "-path", "")
}

// Join is Start for a node of the cluster that a PD manages. The cluster shows it with a label, as in key = 'value'.
func Join(ctx context.Context, path, pd, label string, schemaLease time.Duration) (*Server, error) {
	return start(ctx, path, "32", "[labels]\n"+label+"\n", "-store", "tikv", "-path", pd, "-advertise-address", host, "-lease", schemaLease.String())
}

func start(ctx context.Context, path, processors, moreConfig string, store ...string) (*Server, error) {
	file, err := locate(path)
	if err != nil {
		return nil, fmt.Errorf("tidb-bin: needs the path of a tidb-server program: %w", err)
	}
	// Its data is of no value, and its orderly shutdown is slow.
	child, err := proc.NewServer(syscall.SIGKILL)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", path, err)
	}
	s := &Server{Server: child, file: file, store: store, processors: processors}
	if err := s.launch(ctx, moreConfig); err != nil {
		_ = s.Close() // what is left is swept at the next start
		return nil, fmt.Errorf("starting %s: %w", path, err)
	}
	return s, nil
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

func (s *Server) launch(ctx context.Context, moreConfig string) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	if err := os.WriteFile(s.Join("config.toml"), []byte(config+moreConfig), 0o600); err != nil {
		return err
	}
	command := func(ports []string) *exec.Cmd {
		s.SQL, s.Status = net.JoinHostPort(host, ports[0]), net.JoinHostPort(host, ports[1])
		return s.command()
	}
	return s.started(ctx, s.Launch(ctx, 2, command, func() error { return s.listens(ctx) }))
}

func (s *Server) listens(ctx context.Context) error {
	return cmp.Or(dial(ctx, s.SQL), dial(ctx, s.Status))
}

// started explains the error of a start, if it had one.
func (s *Server) started(ctx context.Context, err error) error {
	switch log, _ := s.Log.Read(0); {
	case errors.Is(err, proc.ErrEnded):
		return fmt.Errorf("it ended before it opened its ports (%v); is it a tidb-server? Its log ends:\n%s", s.Wait(), tail(log)) //nolint:errorlint // may be nil
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("it has not opened its ports (%w); its log ends:\n%s", ctx.Err(), tail(log))
	case err == nil:
		s.running.Store(s.Process)
	}
	return err
}

func (s *Server) command() *exec.Cmd {
	_, port, _ := net.SplitHostPort(s.SQL)
	_, status, _ := net.SplitHostPort(s.Status)
	cmd := exec.Command(s.file, append([]string{
		"-config", s.Join("config.toml"), "-socket", "", "-temp-dir", s.Path, "-host", host, "-P", port, "-status-host", host, "-status", status,
	}, s.store...)...)
	// TiDB has a worker for index builds for each four of GOMAXPROCS. The built-in store caps that at 16.
	cmd.Dir, cmd.Env = s.Path, append(os.Environ(), "TMPDIR="+s.Path, "GOMAXPROCS="+s.processors)
	// Memory that the collector gives back is soon needed again, and would have to be cleared and mapped anew.
	cmd.Env = append(cmd.Env, "GODEBUG="+strings.TrimSuffix("madvdontneed=0,"+os.Getenv("GODEBUG"), ","))
	return cmd
}

func dial(ctx context.Context, address string) error {
	c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return c.Close()
}
