// Package cluster makes, runs and removes a temporary PostgreSQL cluster on loopback.
package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
)

const (
	superuser    = "ddlfuzz"
	startTimeout = 2 * time.Minute
	startTries   = 3
)

// Programs is a folder that holds postgres and initdb.
type Programs struct {
	Dir     string
	Version string // such as "14.2"
}

// Find checks the programs in dir, or in dir/bin.
func Find(ctx context.Context, dir string) (Programs, error) {
	if err := program.RefuseAddress(dir); err != nil {
		return Programs{}, fmt.Errorf("postgres-bin: needs a folder of PostgreSQL's programs: %w", err)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Programs{}, err
	}
	if _, err := os.Stat(filepath.Join(dir, "bin", "initdb")); err == nil {
		dir = filepath.Join(dir, "bin")
	}
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return Programs{}, fmt.Errorf("%s has no initdb; name the folder that pg_config --bindir prints", dir)
	}
	out, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return Programs{}, fmt.Errorf("asking %s for its version: %w", filepath.Join(dir, "postgres"), err)
	}
	words := strings.Fields(string(out))
	if len(words) < 3 {
		return Programs{}, fmt.Errorf("%s is not PostgreSQL: it gives its version as %q", filepath.Join(dir, "postgres"), out)
	}
	return Programs{Dir: dir, Version: words[2]}, nil
}

// Cluster is a running server with its data.
type Cluster struct {
	// Config connects as the superuser.
	Config *pgconn.Config

	programs Programs
	account  account
	dir      *proc.Dir
	server   *proc.Process
	logRead  int64
}

// Start makes a cluster and waits until it takes connections.
func (p Programs) Start(ctx context.Context) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	owner, err := serverAccount()
	if err != nil {
		return nil, err
	}
	dir, err := proc.TempDir("")
	if err != nil {
		return nil, err
	}
	c := &Cluster{programs: p, account: owner, dir: dir}
	// Other users of the machine can reach the port, so it needs a password.
	password := rand.Text()
	if err = c.initialize(ctx, password); err == nil {
		for range startTries { // another process may take the port first
			if err = c.launch(ctx, password); err == nil {
				return c, nil
			}
		}
	}
	return nil, errors.Join(err, c.Close())
}

func (c *Cluster) path(names ...string) string {
	return filepath.Join(c.dir.Path, filepath.Join(names...))
}

func (c *Cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.programs.Dir, name), append([]string{"-D", c.path("home", "data")}, args...)...)
	cmd.Dir = c.path("home")
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	c.account.runs(cmd)
	return cmd
}

func (c *Cluster) initialize(ctx context.Context, password string) error {
	home, secret := c.path("home"), c.path("home", "password")
	err := errors.Join(os.Mkdir(home, 0o700), os.WriteFile(secret, []byte(password), 0o600), c.account.owns(c.dir.Path, home, secret))
	if err != nil {
		return fmt.Errorf("preparing a folder for PostgreSQL: %w", err)
	}
	cmd := c.command("initdb", "--username", superuser, "--pwfile", secret, "--auth", "scram-sha-256",
		"--encoding", "UTF8", "--locale", "C", "--no-sync")
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	initdb, err := proc.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return fmt.Errorf("%w%s", err, c.account.hint())
	}
	defer context.AfterFunc(ctx, initdb.Kill)()
	if err := initdb.Wait(); err != nil {
		return fmt.Errorf("initdb failed: %w: %s%s", errors.Join(err, ctx.Err()), bytes.TrimSpace(out.Bytes()), c.account.hint())
	}
	return nil
}

func (c *Cluster) launch(ctx context.Context, password string) error {
	ports, err := proc.FreePorts(1)
	if err != nil {
		return err
	}
	port := strconv.Itoa(ports[0])
	var args []string
	for _, setting := range []string{
		"listen_addresses=127.0.0.1", "port=" + port, "unix_socket_directories=",
		"fsync=off", "full_page_writes=off", "shared_buffers=64MB", "max_wal_size=128MB",
		"max_prepared_transactions=64", "restart_after_crash=off",
		// A worker's snapshot would keep pages from being pruned, at times of its own choosing.
		"autovacuum=off",
		// Scenarios cause errors by the thousand. This level keeps only deaths and panics.
		"log_min_messages=log", "log_min_error_statement=panic", "log_checkpoints=off",
	} {
		args = append(args, "-c", setting)
	}
	log, err := os.Create(c.path(logName))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := c.command("postgres", args...)
	cmd.Stdout, cmd.Stderr = log, log
	// SIGQUIT makes the server end its own children and free its shared memory.
	if c.server, err = proc.Start(cmd, syscall.SIGQUIT); err != nil {
		return err
	}
	c.Config, err = pgconn.ParseConfig(fmt.Sprintf(
		"host=127.0.0.1 port=%s user=%s password=%s dbname=postgres sslmode=disable", port, superuser, password))
	if err != nil {
		return err
	}
	return c.await(ctx)
}

func (c *Cluster) await(ctx context.Context) error {
	for {
		conn, err := pgconn.ConnectConfig(ctx, c.Config)
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-c.server.Done():
			return fmt.Errorf("PostgreSQL ended as it started: %s", tail(c.unreadLog()))
		case <-ctx.Done():
			c.stop()
			return fmt.Errorf("waiting for PostgreSQL to start: %w", errors.Join(ctx.Err(), err))
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Alive reports whether the server is still running.
func (c *Cluster) Alive() bool { return !c.server.Exited() }

func (c *Cluster) stop() {
	if c.server != nil {
		c.server.Stop(syscall.SIGQUIT, 10*time.Second)
	}
}

// Close stops the server and removes its data.
func (c *Cluster) Close() error {
	c.stop()
	return c.dir.Remove()
}
