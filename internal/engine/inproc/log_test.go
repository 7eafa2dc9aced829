package inproc

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAPanicOfThisSessionIsACrash(t *testing.T) {
	const entry = `[ERROR] ["panic in the recoverable goroutine"] [stack="util.Recover\n\tmisc.go:1\nruntime.gopanic\n\tpanic.go:1\ngithub.com/pingcap/tidb/pkg/ddl.onDropIndex\n\tindex.go:1"]` + "\n"
	path := filepath.Join(t.TempDir(), "tidb.log")
	from, err := logSize(path)
	require.NoError(t, err, "TiDB has logged nothing yet")
	first := &watched{log: path, from: from}
	require.Nil(t, first.Crash(t.Context()))

	require.NoError(t, os.WriteFile(path, []byte(entry), 0o600))
	require.Equal(t, "ddl.onDropIndex", first.Crash(t.Context()).Site)

	from, err = logSize(path)
	require.NoError(t, err)
	require.Nil(t, (&watched{log: path, from: from}).Crash(t.Context()))
}
