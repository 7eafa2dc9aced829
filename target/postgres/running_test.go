//go:build unix

package postgres_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target/postgres"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/cluster"
)

func TestFaultsOfARunningServer(t *testing.T) {
	found, err := cluster.Find(t.Context(), programs(t))
	require.NoError(t, err)
	server, err := found.Start(t.Context())
	require.NoError(t, err)
	defer server.Close()
	admin, err := pgconn.ConnectConfig(t.Context(), server.Config)
	require.NoError(t, err)
	defer admin.Close(t.Context())
	column(t, admin, "CREATE ROLE tester LOGIN CREATEDB PASSWORD 'secret'")
	timeouts := column(t, admin, "SELECT name FROM pg_settings WHERE name ~ '^(statement|lock|idle_.*|transaction)_timeout$'")
	for _, name := range timeouts {
		column(t, admin, "ALTER ROLE tester SET "+name+" = '1h'")
	}
	at, folder, said := fmt.Sprintf("@127.0.0.1:%d/postgres", server.Config.Port), t.TempDir(), make(chan string, 100)
	start := func() (driver.Driver, *leftover.Store) {
		store, err := leftover.Open(folder)
		require.NoError(t, err)
		ctx := driver.WithCaller(t.Context(), driver.Caller{Leftovers: store, Notify: func(line string) { said <- line }})
		db, err := postgres.Open(ctx, "postgres://tester:secret"+at)
		require.NoError(t, err)
		return opaque.Unwrap(db), store
	}
	await := func(text string) {
		for !strings.Contains(<-said, text) { //nolint:revive // the condition does the work
		}
	}

	_, err = postgres.Open(t.Context(), "postgres://tester;secret"+at)
	require.ErrorContains(t, err, "authentication failed")
	require.NotContains(t, err.Error(), "secret")

	killed, store := start()
	session, err := killed.Open(t.Context(), &script.Script{}, true)
	require.NoError(t, err)
	for _, name := range timeouts {
		require.Equal(t, "0", postgres.Setting(t.Context(), session, name), name)
	}

	backend, err := strconv.Atoi(postgres.ControlPID(session))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(backend, syscall.SIGSTOP))
	observed := make(chan error)
	go func() {
		_, err := session.Observe(t.Context())
		observed <- err
	}()
	await("waiting for PostgreSQL at 127.0.0.1")
	require.NoError(t, syscall.Kill(backend, syscall.SIGCONT))
	require.NoError(t, <-observed)
	require.NoError(t, session.Close())

	const own = "SELECT datname FROM pg_database WHERE datname LIKE 'ddlfuzz%'"
	left := column(t, admin, own)
	store.Close()
	next, store := start()
	defer store.Close()
	require.Empty(t, column(t, admin, own))
	await(left[0])

	require.NoError(t, server.Close())
	_, err = next.Open(t.Context(), &script.Script{}, true)
	require.ErrorIs(t, err, driver.ErrUnreachable)
}
