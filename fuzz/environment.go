package fuzz

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

func targetSpec() string { return cmp.Or(os.Getenv("DDLFUZZ_TARGET"), "sim") }

// openFromEnvironment starts at most one server, since a process runs one input at a time.
func openFromEnvironment() (*target.Target, error) {
	t, err := open.Target(context.Background(), targetSpec(), open.Servers(1))
	if err != nil {
		return nil, fmt.Errorf("DDLFUZZ_TARGET: %w%s", err, relativeHint(err))
	}
	return t, nil
}

// libFuzzerHarness lasts as long as the process, since libFuzzer has no set-up and no clean-up.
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
	h.limit, h.minimizeFor = 20*time.Second, 3*time.Second // OSS-Fuzz allows 25
	return h
})

// libFuzzerInput runs one input, and panics on a failure, which is how libFuzzer learns of one.
func libFuzzerInput(data []byte) {
	if _, err := libFuzzerHarness().check(data); err != nil {
		panic(err.Error())
	}
}
