package postgres_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/targettest"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/postgres"
)

const specEnv = "DDLFUZZ_TEST_POSTGRES"

// programs returns a folder of PostgreSQL's server programs. With none, the test skips, or fails in CI.
func programs(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it starts a PostgreSQL server")
	}
	if dir, ok := strings.CutPrefix(os.Getenv(specEnv), "postgres-bin:"); ok {
		return dir
	}
	dirs, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(dirs)
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		dirs = append([]string{strings.TrimSpace(string(out))}, dirs...)
	}
	for _, dir := range dirs {
		if _, err := os.Stat(filepath.Join(dir, "initdb")); err == nil {
			return dir
		}
	}
	const why = "no PostgreSQL server programs found: install them, or set " + specEnv + "=postgres-bin:DIR"
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
	return ""
}

func open(t *testing.T, spec string, options ...postgres.Option) *target.Target {
	t.Helper()
	db, err := postgres.Open(t.Context(), spec, options...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func load(t *testing.T, path string) *scenario.Scenario {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	s, err := scenario.Parse(path, text)
	require.NoError(t, err)
	return s
}

func requirePass(t *testing.T, r replay.Result) {
	t.Helper()
	require.Equal(t, replay.Pass, r.Verdict, "%s%+v\n%s", r.Reason, r.Findings, r.History)
}

func TestServer(t *testing.T) {
	spec := os.Getenv(specEnv)
	if spec == "" {
		spec = "postgres-bin:" + programs(t)
	}
	db := open(t, spec, postgres.Disruptive(), postgres.Servers(2))

	t.Run("contract", func(t *testing.T) { targettest.Run(t, db) })

	paths, err := filepath.Glob("testdata/*.scenario")
	require.NoError(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			requirePass(t, replay.Run(t.Context(), db, load(t, path), replay.Strict()))
		})
	}

	t.Run("seeds", func(t *testing.T) {
		for _, s := range corpus.Seeds() {
			script := opaque.Unwrap(s)
			if !opaque.Unwrap(db).Info().Abilities.Covers(script.Needs()) || !strings.HasPrefix(s.Name(), "postgres/") {
				continue
			}
			result := replay.Run(t.Context(), db, s, replay.Strict())
			if slices.Contains(strings.Split(script.Header("fails-on"), ", "), strings.ReplaceAll(db.String(), " ", "-")) {
				require.Equal(t, replay.Finding, result.Verdict, s.Name())
				require.Equal(t, oracle.Kind(script.Header("finds")), result.Findings[0].Kind)
			} else {
				requirePass(t, result)
			}
		}
	})

	t.Run("campaign", func(t *testing.T) {
		for seed := range uint64(60) {
			s := gen.Scenario(rand.New(rand.NewPCG(seed, 0)), opaque.Unwrap(db).Info())
			requirePass(t, replay.Run(t.Context(), db, opaque.Wrap[scenario.Scenario](s)))
		}
	})
}

func TestOpenNamesTheCause(t *testing.T) {
	for spec, want := range map[string]string{
		"postgres-bin:":                      "postgres-bin:DIR",
		"postgres:u:secret@":                 "postgres://USER",
		"postgres-bin:" + t.TempDir():        "has no initdb",
		"postgres://u:secret@127.0.0.1:port": "cannot read the PostgreSQL address",
	} {
		_, err := postgres.Open(t.Context(), spec)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "secret")
	}
}
