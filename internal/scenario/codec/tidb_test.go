package codec

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

func TestOnTiDB(t *testing.T) {
	spec := os.Getenv("DDLFUZZ_TEST_TIDB")
	if spec == "" || testing.Short() {
		t.Skip("set DDLFUZZ_TEST_TIDB to a target, such as tidb-bin:PATH")
	}
	server, err := open.Target(t.Context(), spec, open.Servers(1))
	require.NoError(t, err)
	defer server.Close()

	t.Run("encoded seeds keep their findings", func(t *testing.T) {
		for _, seed := range corpus.Seeds() {
			// The seeds under found/ and recent/ are never encoded, and some need more than the frozen format can say.
			if !strings.Contains(seed.Header("fails-on"), "tidb") || strings.HasPrefix(seed.Name(), "found/") || strings.HasPrefix(seed.Name(), "recent/") {
				continue
			}
			original := runFitted(t, server, opaque.Unwrap(seed))
			if original.Verdict != replay.Finding {
				continue
			}
			decoded := Decode(Encode(opaque.Unwrap(seed)))
			kept := slices.ContainsFunc(runFitted(t, server, decoded).Findings, func(f oracle.Finding) bool {
				return f.Kind == original.Findings[0].Kind
			})
			t.Logf("%s: %s", seed.Name(), original.Findings[0].Signature)
			assert.True(t, kept, "%s lost its finding as\n%s", seed.Name(), decoded)
		}
	})
	t.Run("each table record is accepted", func(t *testing.T) {
		for n := range 30 {
			r := record{tableOpcode, split(garbage(n, maxArguments, true))[0].arguments}
			s := &script.Script{Ops: newDecoder([]record{r}).t.setup()}
			assert.Empty(t, runFitted(t, server, s).Reason, s.String())
		}
	})
}
