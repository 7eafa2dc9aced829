package targettest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func TestFalseClaimsFail(t *testing.T) {
	db, err := sim.New()
	require.NoError(t, err)
	for claim, holds := range map[string]bool{
		"ran j1:write-only -t.i +t.primary": true,
		"blocked":                           false, "j1:backfill": false, "j1:ok": false, "+t.i": false, "-t.primary": false, "c1:arrives": false,
	} {
		text := "setup CREATE TABLE t (id INT PRIMARY KEY, k INT)\nsubmit j1 CREATE INDEX i ON t (k)\nadvance j1 write-only\n#= " + claim
		s, err := scenario.Parse("claim", []byte(text))
		require.NoError(t, err)
		err = checkClaims(text, opaque.Unwrap(replay.Run(t.Context(), db, s).History))
		require.Equal(t, holds, err == nil, "%s: %v", claim, err)
	}
}
