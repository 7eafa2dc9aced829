package cli

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"ddlfuzz": func() { os.Exit(Main(os.Args[1:], os.Stdout, os.Stderr)) },
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup:               writeSeeds,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": await, "closedport": closedPort},
	})
}

// writeSeeds gives each script a failing scenario and its control.
func writeSeeds(env *testscript.Env) error {
	names := map[string]string{"cancel-queued-duplicate.scenario": "bug.scenario", "queued-duplicate-control.scenario": "control.scenario"}
	for _, s := range corpus.Seeds() {
		if name, ok := names[s.Name()]; ok {
			if err := os.WriteFile(filepath.Join(env.WorkDir, name), []byte(s.String()), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// exits CODE PROGRAM ARG... runs a program, which must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := "0", ts.Exec(args[1], args[2:]...)
	if exit, ok := err.(interface{ ExitCode() int }); ok {
		code = strconv.Itoa(exit.ExitCode())
	} else {
		ts.Check(err)
	}
	if code != args[0] {
		ts.Fatalf("exit code %s, want %s", code, args[0])
	}
}

// await DIR waits until the campaign in DIR has saved some figures and a finding.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if run, err := rundir.Load(ts.MkAbs(args[0])); err == nil && run.Scenarios > 0 && len(run.Findings) > 0 {
			ts.Setenv("FINDING", run.Findings[0].Name)
			return
		}
	}
	ts.Fatalf("%s never got a finding", args[0])
}

// closedPort sets PORT to a loopback port on which nothing listens.
func closedPort(ts *testscript.TestScript, _ bool, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	_, port, err := net.SplitHostPort(listener.Addr().String())
	ts.Check(err)
	ts.Setenv("PORT", port)
	ts.Check(listener.Close())
}

func TestEachCommandHasAnExampleThatParses(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		for line := range strings.Lines(cmd.Example) {
			line, _, _ = strings.Cut(line, " > ")
			if words := strings.Fields(line); words[0] == "ddlfuzz" {
				var out bytes.Buffer
				assert.Zero(t, Main(append(words[1:], "--help"), &out, &out), "%s: %s", line, &out)
			}
		}
		for _, sub := range cmd.Commands() {
			if cmd.Name() != "completion" {
				check(sub)
			}
		}
	}
	check(newRoot(nil))
}

func TestARebuiltProgramIsAnotherTarget(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server")
	var prints []string
	for _, content := range []string{"one", "two", "one"} {
		assert.NoError(t, os.WriteFile(path, []byte(content), 0o755))
		prints = append(prints, fingerprint("tidb-bin:"+path))
	}
	assert.NotEqual(t, prints[0], prints[1])
	assert.Equal(t, prints[0], prints[2])
}

func TestNoPasswordIsPrinted(t *testing.T) {
	for _, spec := range []string{
		"tidb://root:s3cret@db:4000?status=10080",
		"tidb://root:s3@c/r?e#t@db:4000",
		"tidb://root:12?s3cret@db:4000",
		"postgres://me:s3cret@db:4000/app",
		"postgres://db:4000/app?password=s3@cret",
		"postgres://db:4000?sslpassword=s3cret",
	} {
		assert.Regexp(t, `^[a-z]+://db:4000$`, publicName(spec))
		assert.Equal(t, "TARGET", targetWord(spec))
	}
	assert.Equal(t, "'tidb://root@db:4000?status=1'", targetWord("tidb://root@db:4000?status=1"))
}
