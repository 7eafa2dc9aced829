package tidb_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

func ExampleOpen() {
	ctx := context.Background()
	db, err := tidb.Open(ctx, "tidb-bin:./tidb-server", tidb.Servers(1))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer db.Close()
	for _, seed := range corpus.Seeds() {
		fmt.Println(seed.Name(), replay.Run(ctx, db, seed).Verdict)
	}
}

func TestOpenExplainsABadTarget(t *testing.T) {
	// It hangs up at once, as no SQL server would.
	rude, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer rude.Close()
	go func() {
		for c, err := rude.Accept(); err == nil; c, err = rude.Accept() {
			_ = c.Close()
		}
	}()
	for spec, cause := range map[string]string{
		"sim":                            "starts with tidb:// or tidb-bin:",
		"tidb-bin:":                      "needs the path of a tidb-server",
		"tidb-bin:" + t.TempDir():        "needs the path of a tidb-server",
		"tidb://root:s3cret@127.0.0.1:x": "not a valid URL",
		"tidb://root:s3cret@" + rude.Addr().String(): "cannot reach TiDB at " + rude.Addr().String(),
	} {
		_, err := tidb.Open(t.Context(), spec)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

// notAStatusPort returns the port of a web server that knows nothing of TiDB.
func notAStatusPort(t *testing.T) string {
	web := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(web.Close)
	return web.URL[strings.LastIndex(web.URL, ":")+1:]
}
