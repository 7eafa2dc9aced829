package cli

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
)

// None of these gets as far as a connection.
func TestAMistypedTargetNeverShowsItsPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.scenario", []byte("setup CREATE TABLE t (a INT)\n"), 0o644))
	check := func(args ...string) {
		var out bytes.Buffer
		assert.Equal(t, int(badUsage), Main(args, &out, &out), "%q: %s", args, &out)
		assert.NotRegexp(t, "s3c|ret9", out.String(), args)
	}
	for _, spec := range []string{
		"tidb-bin://root:s3cret9@127.0.0.1:1", "TIDB-BIN:root:s3cret9@127.0.0.1", "tidb-bin:/root:s3c\"ret9@127.0.0.1",
		"tidb-bin:root:s3cret9", "tidb-bin:tidb://root:s3c/ret9@127.0.0.1", "postgres-bin://u:s3cret9@127.0.0.1/db",
		"postgres-bin:host=127.0.0.1 password=s3cret9", "sim:password=s3cret9", "sim://root:s3cret9@127.0.0.1",
		"tidb:/root:s3cret9@127.0.0.1", "tidb:root:s3cret9@127.0.0.1", "tidb//root:s3cret9@127.0.0.1", "tidb;//root:s3cret9@127.0.0.1",
		"tidb://root:s3cret9", "tidb://root:s3cret9127.0.0.1:1", "tidb://127.0.0.1:1@root:s3cret9", "tidb://root:s3c#ret9@127.0.0.1:1",
		"tidb://root@127.0.0.1:1?password=s3cret9", "tibd://root:s3cret9@127.0.0.1", "root:s3cret9@tcp(127.0.0.1:1)/",
		"root:s3cret9@127.0.0.1", "root:s3cret9@localhost",
		"postgres://u:s3cret9", "postgres:u:s3cret9@127.0.0.1", "postgres://127.0.0.1:1/s3cret9@127.0.0.1", "postgres://u:s3c@127.0.0.1:1/ret9@127.0.0.1",
	} {
		check("replay", "--target", spec, "a.scenario")
		check("replay", "--json", "--target="+spec, "--target", "sim", "a.scenario")
		check("run", "--target", spec)
		check("run", "--target"+spec)
		check("run", "-target", spec)
		check("run", "--out", spec)
		check("run", "--lanes="+spec)
		check("replay", spec)
		check("corpus", "add", spec, "a.scenario")
		check("corpus", "merge", spec, ".")
		check("known", "add", spec, ".")
		check("-target", spec, "run")
		check(spec)
		assert.NotRegexp(t, "s3c|ret9", publicName(spec))
	}
	check("replay", "--target", "tidb://root:s3c", "ret9@127.0.0.1:1", "a.scenario")
}

func TestAFileWithAnAtIsNoPassword(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("v1:a@b", nil, 0o755))
	assert.NoError(t, refuseMisplacedLogins([]string{"replay", "--target", "tidb://u:p@h:1", "v1:a@b", "--out", "me@home"}))
	require.NoError(t, os.Mkdir("12:30@ci", 0o755))
	assert.NoError(t, refuseMisplacedLogins([]string{"run", "--out", "12:30@ci/new"}))
	assert.NoError(t, refuseMisplacedLogins([]string{"run", "--target", "postgres://h/db", "--out=job@2"}))
	assert.Equal(t, "tidb-bin:v1:a@b", publicName("tidb-bin:v1:a@b"))
	assert.Equal(t, "tidb://h:1", publicName("tidb://u@h:1?tls-ca=/me@home/ca.pem"))
}

func TestANewRunFolderMayHaveAColonOrAnAt(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"out-12:30@ci", "runs/tidb:master:1", "tidb-nightly:5@ci/a", "runs//12:30@ci", "./tidb:master:1"} {
		var out bytes.Buffer
		require.Equal(t, int(badUsage), Main([]string{"run", "--triage-only", "--out=" + dir}, &out, &out))
		assert.Contains(t, out.String(), dir+" is not a run folder")

		Main([]string{"run", "--target", "sim", "--no-seeds", "--seed", "1", "--scenarios", "1", "--out", dir}, &out, &out)
		assert.True(t, rundir.Is(dir), "%s: %s", dir, &out)
	}
}

func TestANewDestinationMayHaveAColonOrAnAt(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.scenario", []byte("setup CREATE TABLE t (a INT)\n"), 0o644))
	var out bytes.Buffer
	Main([]string{"run", "--target", "sim", "--no-seeds", "--seed", "1", "--scenarios", "1", "--out", "run"}, &out, &out)
	for _, args := range [][]string{
		{"corpus", "add", "add-12:30@ci", "a.scenario"},
		{"corpus", "merge", "--", "merge-12:30@ci", "run"},
		{"known", "add", "list-12:30@ci", "run"},
		{"known", "add", "--link", "https://example.com/1", "list-12:31@ci", "run"},
		{"known", "add", "--link=https://example.com/1", "list-12:32@ci", "run"},
	} {
		assert.Zero(t, Main(args, &out, &out), "%q: %s", args, &out)
	}
	assert.DirExists(t, "add-12:30@ci")
	assert.True(t, rundir.Is("merge-12:30@ci"))
	assert.Error(t, refuseMisplacedLogins([]string{"corpus", "merge", "all", "root:pass@host"}), "a source must exist")
}
