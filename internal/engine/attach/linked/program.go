// Package linked is the program that an attached checkout builds: ddlfuzz with TiDB linked in.
// Given -test flags it is a Go fuzz test, and otherwise the ddlfuzz command.
package linked

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ddlfuzz/ddlfuzz/fuzz"
	"github.com/ddlfuzz/ddlfuzz/internal/cli"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/inprocess"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

const (
	scheme         = "attached"
	targetVariable = "DDLFUZZ_TARGET"
	// workerVariable marks the processes that Go's fuzzer starts. It holds the temporary folder of the first.
	workerVariable = "DDLFUZZ_ATTACHED_TEMP"
	badUsage       = 2
)

// Program is what "ddlfuzz attach" has written for a checkout.
type Program struct {
	// Start runs TiDB on an empty store.
	Start func(*Run) ([]inprocess.Node, error)
	// Dir is the checkout.
	Dir string
	// Hashes holds the SHA-256 of each file of the checkout that was built from a copy.
	Hashes map[string]string
	// Reached has a flag for each of Functions.
	Reached   []atomic.Bool
	Functions []string

	// temp is shared by this process and the fuzzer's workers.
	temp string
	// started is set once this process, or a worker of it, is known to have run TiDB.
	started atomic.Bool
}

// Main runs the program, and returns its exit code.
func (p *Program) Main(m *testing.M) int {
	if p.temp = os.Getenv(workerVariable); p.temp != "" {
		go func() { // a worker may be stopped by a signal
			for range time.Tick(2 * time.Second) {
				p.saveReach()
			}
		}()
		defer p.saveReach()
		return m.Run()
	}
	temp, err := proc.TempDir("")
	if err == nil {
		defer func() { _ = temp.Remove() }() // what is left is swept at the next start
		p.temp = temp.Path
		// The store makes its own folder under TMPDIR.
		err = cmp.Or(p.checkFresh(), os.Setenv("TMPDIR", p.temp), os.Setenv(workerVariable, p.temp),
			os.Setenv(targetVariable, cmp.Or(strings.TrimSpace(os.Getenv(targetVariable)), scheme)))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ddlfuzz:", err)
		return badUsage
	}
	defer p.reportReach(os.Stderr)
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "-test.") {
		return m.Run()
	}
	opener := func(ctx context.Context, spec string, settings open.Settings) (*target.Target, error) {
		return p.open(ctx, spec, inprocess.Owned{Lanes: settings.Lanes})
	}
	return cli.Main(os.Args[1:], os.Stdout, os.Stderr, cli.Linked(opener))
}

// Fuzz is the body of the fuzz target.
func (p *Program) Fuzz(f *testing.F) {
	ctx := driver.WithCaller(context.Background(), driver.Caller{Notify: func(notice string) { fmt.Fprintln(os.Stderr, "ddlfuzz:", notice) }})
	fuzz.RunFunc(f, func() (*target.Target, error) {
		return p.open(ctx, os.Getenv(targetVariable), inprocess.Owned{StuckAfter: inprocess.FuzzStuckAfter})
	})
}

// checkFresh refuses a program that hides the user's edits: Go builds the copies, whatever the originals now hold.
func (p *Program) checkFresh() error {
	for _, name := range slices.Sorted(maps.Keys(p.Hashes)) {
		text, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err != nil {
			return fmt.Errorf("the checkout is not as it was attached (%w); run ddlfuzz attach, and build again", err)
		}
		if fmt.Sprintf("%x", sha256.Sum256(text)) != p.Hashes[name] {
			return fmt.Errorf("%s has changed, and this program has its older text; run ddlfuzz attach, and build again", name)
		}
	}
	return nil
}
