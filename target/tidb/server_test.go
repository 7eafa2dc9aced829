package tidb_test

import (
	"context"
	"database/sql"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/targettest"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

const build = `setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
setup INSERT INTO t VALUES (1, 1)
submit j1 ALTER TABLE t ADD INDEX i (k)
advance j1 backfill
exec c1 UPDATE t SET k = 2
`

func realSpec(t *testing.T) string {
	spec := os.Getenv("DDLFUZZ_TEST_TIDB")
	if testing.Short() {
		t.Skip("it needs a TiDB server")
	}
	if spec == "" {
		t.Skip("no TiDB to test on: set DDLFUZZ_TEST_TIDB to a target such as tidb-bin:PATH")
	}
	return spec
}

func program(t *testing.T) string {
	path, ok := strings.CutPrefix(realSpec(t), "tidb-bin:")
	if !ok {
		t.Skip("this test needs a server of its own: set DDLFUZZ_TEST_TIDB to tidb-bin:PATH")
	}
	return path
}

func open(t *testing.T, spec string, options ...tidb.Option) *target.Target {
	db, err := tidb.Open(context.Background(), spec, options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func parse(t *testing.T, text string) *scenario.Scenario {
	s, err := scenario.Parse(t.Name(), []byte(text))
	require.NoError(t, err)
	return s
}

func TestServer(t *testing.T) {
	db := open(t, realSpec(t), tidb.Servers(1), tidb.Lanes(6))
	t.Run("contract", func(t *testing.T) { targettest.Run(t, db) })
	t.Run("own cases", func(t *testing.T) { targettest.RunDir(t, db, os.DirFS("testdata")) })
	t.Run("raw SQL leaves nothing", func(t *testing.T) {
		targettest.RunDir(t, db, only(t, "raw.scenario"))
	})
	t.Run("more builds than workers", func(t *testing.T) {
		var lanes sync.WaitGroup
		s := parse(t, build)
		for range 6 {
			lanes.Go(func() {
				result := replay.Run(t.Context(), db, s, replay.Shared(), replay.Strict())
				assert.Equal(t, replay.Pass, result.Verdict, "%s%v", result.Reason, result.Findings)
			})
		}
		lanes.Wait()
	})
	t.Run("seeds", func(t *testing.T) { seeds(t, db) })
}

func only(t *testing.T, name string) fs.FS {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return fstest.MapFS{name: {Data: data}}
}

// seeds holds on any build: each seed that the server can run is judged, and one that fails does so in the way that it states.
// With DDLFUZZ_TEST_TIDB_BUILD set to a name in the seeds' fails-on, just those fail.
func seeds(t *testing.T, db *target.Target) {
	name := os.Getenv("DDLFUZZ_TEST_TIDB_BUILD")
	var options []replay.Option
	if name == "tidb-2026-04" { // older builds lack some of the phases that seeds name
		options = append(options, replay.Strict())
	}
	for _, seed := range corpus.Seeds() {
		s := opaque.Unwrap(seed)
		if !opaque.Unwrap(db).Info().Abilities.Covers(s.Needs()) {
			continue
		}
		t.Run(seed.Name(), func(t *testing.T) {
			result := replay.Run(t.Context(), db, seed, options...)
			if name != "tidb-2026-04" && strings.Contains(result.Reason, "refused the setup: error 1064") {
				t.Skip("this build lacks the syntax of the seed's tables")
			}
			require.NotEqual(t, replay.Inconclusive, result.Verdict, result.Reason)
			stated := slices.ContainsFunc(result.Findings, func(f oracle.Finding) bool { return strings.Contains(s.Header("finds"), string(f.Kind)) })
			require.Equal(t, result.Verdict == replay.Finding, stated, "%v", result.Findings)
			if name != "" {
				require.Equal(t, strings.Contains(s.Header("fails-on"), name), stated, "%s", result.History)
			}
		})
	}
}

func TestADeadServerIsACrashAndIsReplaced(t *testing.T) {
	path, err := exec.LookPath(program(t))
	require.NoError(t, err)
	path, err = filepath.Abs(path)
	require.NoError(t, err)
	wrapper := filepath.Join(t.TempDir(), "tidb-server")
	require.NoError(t, os.WriteFile(wrapper, []byte("#!/bin/sh\necho $$ >\"$0.pid\"\nexec '"+path+"' \"$@\"\n"), 0o700))
	db := open(t, "tidb-bin:"+wrapper)
	s := parse(t, build)
	session, err := opaque.Unwrap(db).Open(t.Context(), opaque.Unwrap(s), true)
	require.NoError(t, err)
	defer session.Close()
	require.Nil(t, session.Crash(t.Context()))

	text, err := os.ReadFile(wrapper + ".pid")
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	process, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, process.Kill())
	require.Eventually(t, func() bool { _, err := session.Observe(t.Context()); return err != nil }, time.Minute, time.Millisecond)
	crash := session.Crash(t.Context())
	require.NotNil(t, crash)
	require.True(t, crash.Died)
	require.Contains(t, crash.Log, "killed")
	_ = session.Close()
	require.Equal(t, replay.Pass, replay.Run(t.Context(), db, s).Verdict)
}

func TestSomeoneElsesServer(t *testing.T) {
	running, err := server.Start(t.Context(), program(t))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, running.Close()) })
	admin, err := sql.Open("mysql", "root@tcp("+running.SQL+")/")
	require.NoError(t, err)
	t.Cleanup(func() { _ = admin.Close() })
	ask := func(query string) (answer string) {
		require.NoError(t, admin.QueryRow(query).Scan(&answer))
		return answer
	}
	do := func(statement string) {
		_, err := admin.Exec(statement)
		require.NoError(t, err)
	}
	const state = `SELECT CONCAT_WS(' ', (SELECT COUNT(*) FROM information_schema.schemata), (SELECT COUNT(*) FROM mysql.tidb_ddl_job),
		@@global.tidb_ddl_enable_fast_reorg, @@global.tidb_enable_dist_task)`
	before := ask(state)
	at := "@" + running.SQL + "?status=" + running.Status[strings.LastIndex(running.Status, ":")+1:]
	slow := parse(t, "setup SET GLOBAL tidb_ddl_enable_fast_reorg = OFF\n"+build)

	t.Run("says what is wrong", func(t *testing.T) {
		do("CREATE USER guest IDENTIFIED BY 's3cret'")
		refused := func(spec, cause string) {
			_, err := tidb.Open(t.Context(), spec)
			require.ErrorContains(t, err, cause)
			require.NotContains(t, err.Error(), "s3cret")
		}
		refused("tidb://root:s3cret"+at, "refused the login")
		refused("tidb://guest:s3cret"+at, "needs SELECT on the mysql database")
		refused("tidb://root@"+running.SQL+"?status="+notAStatusPort(t), "no status port")
		do("SET GLOBAL tidb_enable_metadata_lock = OFF")
		refused("tidb://root"+at, "SET GLOBAL tidb_enable_metadata_lock = ON")
		do("SET GLOBAL tidb_enable_metadata_lock = ON")
	})
	t.Run("withholds what is disruptive", func(t *testing.T) {
		db := open(t, "tidb://root"+at)
		require.Contains(t, replay.Run(t.Context(), db, slow).Reason, "--disruptive")
		require.Equal(t, replay.Pass, replay.Run(t.Context(), db, parse(t, build), replay.Strict()).Verdict)
	})
	require.Equal(t, before, ask(state))
	t.Run("cleans up after an interruption", func(t *testing.T) {
		d := opaque.Unwrap(open(t, "tidb://root"+at, tidb.Disruptive()))
		s := opaque.Unwrap(parse(t, slow.String()+"exec c1 BEGIN\nexec c1 DELETE FROM t\nexec c2 DELETE FROM t\nsubmit j2 DROP TABLE t\n"))
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		session, err := d.Open(ctx, s, true)
		require.NoError(t, err)
		defer func() { require.NoError(t, session.Close()) }()
		for _, op := range s.Ops {
			switch op.Verb {
			case script.Setup:
				_, err = session.Setup(ctx, op.SQL)
			case script.Submit:
				err = session.Submit(ctx, op)
			case script.Exec:
				_, err = session.Exec(ctx, op)
			default:
			}
			require.NoError(t, err)
			_, err = session.Settle(ctx)
			require.NoError(t, err)
		}
		require.NotEqual(t, before, ask(state))
		interrupt()
	})
	require.Equal(t, before, ask(state))
}
