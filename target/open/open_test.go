package open_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/open"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func TestSimulator(t *testing.T) {
	for spec, defects := range map[string][]string{
		"":        nil,
		" SIM\n":  nil,
		"sim:all": {"all"},
		"SIM:ALL": {"all"},
		"sim:rollback-by-name, version-not-synced": {"rollback-by-name", "version-not-synced"},
	} {
		want, err := sim.New(defects...)
		require.NoError(t, err)
		got, err := open.Target(t.Context(), spec)
		require.NoError(t, err, spec)
		assert.Equal(t, want.String(), got.String())
	}
}

// None of these gets as far as a connection.
func TestErrorsHelpAndHoldNoPassword(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "tidb-server")
	t.Setenv("HOME", filepath.Dir(missing))
	for spec, want := range map[string]string{
		"sim:":                             "ddlfuzz defects",
		"sim://root:hunter2@host":          "ddlfuzz defects",
		"sim:no-such-defect":               "no-such-defect",
		"sim:rolback-by-name":              `did you mean "rollback-by-name"?`,
		"tidb-bin:~/tidb-server":           missing,
		"rollback-by-name":                 "did you mean sim:rollback-by-name?",
		"tibd://root:hunter2@host:4000":    `did you mean "tidb"?`,
		"mysql://root:hunter2@host:4000":   "is written tidb://",
		"root:hunter2@tcp(host:4000)/test": "is written tidb://",
		"root:hunter2@host:4000":           "none of sim, tidb, tidb-bin",
		"host=x password=hunter2":          "does not start with one of",
		"postgres://u:hunter2@host/db":     "not linked into this program",
		"tidb://root:hunter2@:no-port":     "tidb://",
		missing:                            "is written tidb-bin:PATH",
		"tidb-bin:" + missing:              missing,
	} {
		_, err := open.Target(t.Context(), spec)
		require.ErrorContains(t, err, want, spec)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func ExampleTarget() {
	t, err := open.Target(context.Background(), "sim:rollback-by-name")
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()
	fmt.Println(t)
	// Output: sim:rollback-by-name
}

func ExampleScheme() {
	mine := open.Scheme("mine", func(_ context.Context, spec string, s open.Settings) (*target.Target, error) {
		fmt.Printf("%s %+v\n", spec, s)
		return sim.New()
	})
	t, err := open.Target(context.Background(), "MINE:Path", mine, open.Disruptive(), open.Servers(2), open.Lanes(3))
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()
	// Output: mine:Path {Disruptive:true Servers:2 Lanes:3}
}
