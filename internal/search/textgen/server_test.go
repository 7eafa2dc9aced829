package textgen_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

func TestAServerAcceptsEverySetup(t *testing.T) {
	spec := os.Getenv("DDLFUZZ_TEST_TIDB")
	if spec == "" || testing.Short() {
		t.Skip("no TiDB to test on: set DDLFUZZ_TEST_TIDB to a target such as tidb-bin:PATH")
	}
	db, err := open.Target(t.Context(), spec, open.Servers(1))
	require.NoError(t, err)
	defer db.Close()
	d := opaque.Unwrap(db)
	able := d.Info().Abilities
	lacks, err := textgen.Lacks(t.Context(), d, able)
	require.NoError(t, err)
	for seed := range 60 {
		s := generate(seed, able.Minus(lacks)).Filter(func(_ int, op script.Op) bool { return op.Verb == script.Setup })
		_, err := runner.Run(t.Context(), d, s, false)
		require.NoError(t, err, "seed %d:\n%s", seed, s)
	}
}
