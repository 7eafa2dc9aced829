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
	*proc.Server
	// Config connects as the superuser.
	Config *pgconn.Config

	programs Programs
	account  account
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
	// SIGQUIT makes the server end its own children and free its shared memory.
	server, err := proc.NewServer(syscall.SIGQUIT)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Server: server, programs: p, account: owner}
	// Other users of the machine can reach the port, so it needs a password.
	password := rand.Text()
	if err = c.initialize(ctx, password); err == nil {
		err = c.launch(ctx, password)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.programs.Dir, name), append([]string{"-D", c.Join("home/data")}, args...)...)
	cmd.Dir = c.Join("home")
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	c.account.runs(cmd)
	return cmd
}

func (c *Cluster) initialize(ctx context.Context, password string) error {
	home, secret := c.Join("home"), c.Join("home/password")
	err := errors.Join(os.Mkdir(home, 0o700), os.WriteFile(secret, []byte(password), 0o600), c.account.owns(c.Path, home, secret))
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
	var address string
	command := func(ports []string) *exec.Cmd {
		address = fmt.Sprintf("host=127.0.0.1 port=%s user=%s password=%s dbname=postgres sslmode=disable", ports[0], superuser, password)
		return c.command("postgres", serverArgs(ports[0])...)
	}
	err := c.Launch(ctx, 1, command, func() error {
		conn, err := pgconn.Connect(ctx, address)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	})
	if errors.Is(err, proc.ErrEnded) {
		return fmt.Errorf("PostgreSQL ended as it started: %s", proc.Tail(c.unreadLog()))
	} else if err != nil {
		return fmt.Errorf("waiting for PostgreSQL to start: %w", err)
	}
	c.Config, err = pgconn.ParseConfig(address)
	return err
}

func serverArgs(port string) []string {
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
	return args
}
