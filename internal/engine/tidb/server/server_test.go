package server

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
)

const recovered = `[2026/01/02 03:04:05.678 +00:00] [ERROR] [conn.go:1] ["connection running loop panic"] [conn=42] [lastSQL="UPDATE ddlfuzz_ab12_7.t SET a = 1"] ` +
	`[stack="github.com/pingcap/tidb/pkg/server.(*clientConn).Run.func1\n\t/src/conn.go:9\nruntime.gopanic\n\t/go/panic.go:7\n` +
	`github.com/pingcap/tidb/pkg/executor.(*ExecStmt).Exec.func1\n\t/src/adapter.go:4\nruntime.gopanic\n\t/go/panic.go:7\nruntime.goPanicIndex\n\t/go/panic.go:1\n` +
	`github.com/pingcap/tidb/pkg/table/tables.(*index).Create\n\t/src/index.go:2\ngithub.com/pingcap/tidb/pkg/executor.updateRecord\n\t/src/write.go:3"]` + "\n"

const fatal = `[2026/01/02 03:04:05.678 +00:00] [WARN] [a.go:1] ["before"]
panic: runtime error: invalid memory address

goroutine 7 [running]:
sync.(*Mutex).Lock(...)
	/go/mutex.go:1
github.com/pingcap/tidb/pkg/ddl.(*worker).run(0xc000, {0x1, 0x2})
	/src/worker.go:2 +0x1d

goroutine 8 [select]:
github.com/pingcap/tidb/pkg/domain.idle()
	/src/domain.go:3
`

func TestPanicsAreKnownByTheirStack(t *testing.T) {
	innocent := `[2026/01/02 03:04:05.678 +00:00] [WARN] [session.go:1] ["run statement failed"] [error="Duplicate entry 'panic: runtime.gopanic'"]` + "\n"
	panics := Panics(innocent + recovered + innocent)
	require.Len(t, panics, 1)
	require.Equal(t, "table/tables.(*index).Create", panics[0].Site)
	require.Equal(t, "ddlfuzz_ab12_7", panics[0].Database)
	require.EqualValues(t, 42, panics[0].Connection)
}

func TestDeath(t *testing.T) {
	crash := describeDeath(fatal, errors.New("exit status 2"))
	require.True(t, crash.Died)
	require.Equal(t, "ddl.(*worker).run", crash.Site)
	require.True(t, strings.HasPrefix(crash.Log, "panic: runtime error"))

	crash = describeDeath(strings.Repeat("old\n", 100)+"last\n", errors.New("signal: killed"))
	require.Empty(t, crash.Site)
	require.True(t, strings.HasSuffix(crash.Log, "last\nsignal: killed"))
	require.Equal(t, proc.TailLines, strings.Count(crash.Log, "\n"))
}

func FuzzLog(f *testing.F) {
	f.Add(recovered)
	f.Add(fatal)
	f.Fuzz(func(t *testing.T, log string) {
		for _, p := range Panics(log) {
			require.NotContains(t, p.Site, "\n")
			require.LessOrEqual(t, len(p.Entry), maxEntry)
		}
		require.LessOrEqual(t, len(describeDeath(log, nil).Log), maxEntry)
	})
}

func TestAProgramThatIsNoServerIsExplainedAndLeavesNothing(t *testing.T) {
	program := filepath.Join(t.TempDir(), "impostor")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho unknown flag\nexit 2\n"), 0o700))
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)

	_, err := Start(t.Context(), program)
	require.ErrorContains(t, err, "is it a tidb-server?")
	require.ErrorContains(t, err, "unknown flag")
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	require.Empty(t, left)

	_, err = Start(t.Context(), program+"-absent")
	require.ErrorContains(t, err, "needs the path of a tidb-server program")
}
