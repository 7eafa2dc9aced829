package pool

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
)

// overrun is a session that was told of a buffer overrun on connection 5.
type overrun struct{}

func (overrun) Database() string               { return "ddlfuzz_a_1" }
func (overrun) Connections() []uint64          { return []uint64{5} }
func (overrun) MatchesPanic(entry string) bool { return strings.Contains(entry, "out of range") }

func TestAPanicGoesToItsOwnSession(t *testing.T) {
	neighbours := []server.Panic{
		{Site: "other database", Entry: "out of range", Database: "ddlfuzz_a_2", Connection: 5},
		{Site: "other connection", Entry: "out of range", Connection: 6},
		{Site: "other text", Entry: "nil map"},
	}
	require.Nil(t, ownPanic(neighbours, overrun{}, true))
	require.Equal(t, "other database", ownPanic(neighbours, overrun{}, false).Site, "alone, every panic is its own")

	sameText := server.Panic{Site: "same text", Entry: "out of range"}
	require.Equal(t, "same text", ownPanic(append(neighbours, sameText), overrun{}, true).Site)
	for _, own := range []server.Panic{{Site: "own", Connection: 5}, {Site: "own", Database: "ddlfuzz_a_1"}} {
		require.Equal(t, "own", ownPanic([]server.Panic{sameText, own}, overrun{}, true).Site)
	}
}

func TestOnlyAPanicOfThisSessionIsACrash(t *testing.T) {
	const entry = `[ERROR] ["panic in the recoverable goroutine"] [stack="util.Recover\n\tmisc.go:1\nruntime.gopanic\n\tpanic.go:1\ngithub.com/pingcap/tidb/pkg/ddl.onDropIndex\n\tindex.go:1"]` + "\n"
	path := filepath.Join(t.TempDir(), "tidb.log")
	p, logged := idle(Config{}), &slot{Member: Member{Logs: []proc.Log{proc.Log(path)}}}
	first := p.watch(logged)
	require.Nil(t, first.Crash(t.Context()), "TiDB has logged nothing yet")

	require.NoError(t, os.WriteFile(path, []byte(entry+entry), 0o600))
	require.Equal(t, "ddl.onDropIndex", first.Crash(t.Context()).Site)

	second := p.watch(logged)
	require.Nil(t, second.Crash(t.Context()))
	require.NoError(t, os.WriteFile(path, []byte(entry), 0o600))
	require.NotNil(t, second.Crash(t.Context()), "a log that was rotated is read from its start")
}
