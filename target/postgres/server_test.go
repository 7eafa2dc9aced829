//go:build unix

package postgres_test

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/postgres"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/cluster"
)

func column(t *testing.T, conn *pgconn.PgConn, sql string) []string {
	t.Helper()
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err)
	var values []string
	for _, row := range results[0].Rows {
		values = append(values, string(row[0]))
	}
	return values
}

// abandon leaves a job held, a transaction prepared and a client blocked, as Ctrl-C might.
func abandon(t *testing.T, db *target.Target) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	session, err := opaque.Unwrap(db).Open(ctx, &script.Script{}, true)
	require.NoError(t, err)
	_, err = session.Setup(ctx, sqlparse.Statement("CREATE TABLE t (id INT PRIMARY KEY)"))
	require.NoError(t, err)
	require.NoError(t, session.Submit(ctx, script.Op{Job: "j", SQL: sqlparse.Statement("CREATE INDEX i ON t (id)")}))
	_, err = session.Step(ctx, "j")
	require.NoError(t, err)
	for _, sql := range []string{"BEGIN", "INSERT INTO t VALUES (1)", "PREPARE TRANSACTION"} {
		_, err = session.Exec(ctx, script.Op{Client: "a", SQL: sqlparse.Statement(sql)})
		require.NoError(t, err)
	}
	reply, err := session.Exec(ctx, script.Op{Client: "b", SQL: sqlparse.Statement("INSERT INTO t VALUES (1)")})
	require.NoError(t, err)
	require.Equal(t, trace.Blocked, reply.Outcome)
	cancel()
	require.NoError(t, session.Close())
}

func TestSomeoneElsesServer(t *testing.T) {
	found, err := cluster.Find(t.Context(), programs(t))
	require.NoError(t, err)
	server, err := found.Start(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })
	admin, err := pgconn.ConnectConfig(t.Context(), server.Config)
	require.NoError(t, err)
	defer admin.Close(t.Context())
	column(t, admin, "CREATE ROLE tester LOGIN CREATEDB PASSWORD 'secret'; CREATE ROLE guest LOGIN PASSWORD 'secret'")
	address := func(user, password string) string {
		return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/postgres", user, password, server.Config.Port)
	}
	const databases = "SELECT datname FROM pg_database ORDER BY 1"
	before := column(t, admin, databases)

	_, err = postgres.Open(t.Context(), address("tester", "mistaken"))
	require.ErrorContains(t, err, "password authentication failed")
	require.NotContains(t, err.Error(), "mistaken")
	_, err = postgres.Open(t.Context(), address("guest", "secret"))
	require.ErrorContains(t, err, "CREATEDB")

	super := open(t, address(server.Config.User, server.Config.Password))
	require.Equal(t, feature.Of(feature.BeforeImport), opaque.Unwrap(super).Info().Withheld)
	require.Contains(t, replay.Run(t.Context(), super, load(t, "testdata/every-phase.scenario")).Reason, "--disruptive")

	plain := open(t, address("tester", "secret"))
	abandon(t, plain)
	requirePass(t, replay.Run(t.Context(), plain, load(t, "testdata/conflicts.scenario"), replay.Strict()))
	require.NoError(t, plain.Close())
	require.NoError(t, super.Close())
	require.Equal(t, before, column(t, admin, databases))
	require.Empty(t, column(t, admin, "SELECT gid FROM pg_prepared_xacts"))
}

func TestCrashIsReportedAndTheClusterReplaced(t *testing.T) {
	dir := programs(t)
	// Under root the server runs as another user, who cannot enter t.TempDir.
	temp, err := os.MkdirTemp("", "ddlfuzz-test-")
	require.NoError(t, err)
	defer os.RemoveAll(temp)
	require.NoError(t, os.Chmod(temp, 0o755))
	t.Setenv("TMPDIR", temp)

	db := open(t, "postgres-bin:"+dir, postgres.Servers(1))
	session, err := opaque.Unwrap(db).Open(t.Context(), &script.Script{}, true)
	require.NoError(t, err)
	require.Nil(t, session.Crash(t.Context()))
	pid, err := strconv.Atoi(postgres.ControlPID(session))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	_, err = session.Observe(t.Context())
	require.Error(t, err)
	crash := session.Crash(t.Context())
	require.NotNil(t, crash)
	require.True(t, crash.Died)
	require.Contains(t, crash.Log, "terminated by signal 9")
	require.NoError(t, session.Close())

	requirePass(t, replay.Run(t.Context(), db, load(t, "testdata/types.scenario")))
	require.NoError(t, db.Close())
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	require.Empty(t, left)
}
