package fuzz

// OSS-Fuzz builds this file into a libFuzzer binary, so it is in package fuzz, and needs no other test file.

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

// FuzzDDLInterleave fuzzes the target that DDLFUZZ_TARGET names, by default the
// simulator. Without -fuzz it runs the seeds.
func FuzzDDLInterleave(f *testing.F) {
	if testing.Testing() {
		runOwned(f, openFromEnvironment, targetSpec())
		return
	}
	// Under libFuzzer this body runs for each input, seeds come from a zip, and a cleanup fires at once.
	h := libFuzzerHarness()
	f.Fuzz(func(_ *testing.T, data []byte) {
		if _, err := h.check(data); err != nil {
			// ClusterFuzz groups crashes by the first line of the panic.
			panic(err.Error())
		}
	})
}

func targetSpec() string { return cmp.Or(os.Getenv("DDLFUZZ_TARGET"), "sim") }

// openFromEnvironment starts at most one server, since a process runs one input at a time.
func openFromEnvironment() (*target.Target, error) {
	t, err := open.Target(context.Background(), targetSpec(), open.Servers(1))
	if err != nil {
		return nil, fmt.Errorf("DDLFUZZ_TARGET: %w%s", err, relativeHint(err))
	}
	return t, nil
}

var libFuzzerHarness = sync.OnceValue(func() *harness {
	t, err := openFromEnvironment()
	var h *harness
	if err == nil {
		h, err = newHarness(t, targetSpec())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	h.limit = 20 * time.Second // OSS-Fuzz allows 25
	return h
})
