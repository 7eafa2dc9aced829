// Package fuzz runs ddlfuzz under "go test -fuzz". Its own FuzzDDLInterleave
// fuzzes the target that DDLFUZZ_TARGET names, and [Run] gives the same to a test
// in any other module.
//
// DDLFUZZ_NO_SEEDS=1 starts without the embedded seeds. DDLFUZZ_KNOWN names lists
// of findings that do not fail the test: files, or "tidb", separated by commas.
package fuzz

import (
	"flag"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Run fuzzes t with interleavings of schema changes and writes, and fails f at the
// first broken guarantee. It calls f.Fuzz, so it comes last. The caller closes t.
func Run(f *testing.F, t *target.Target) {
	f.Helper()
	h, err := newHarness(t, "")
	if err != nil {
		f.Fatal(err)
	}
	h.fuzz(f)
}

// RunFunc is [Run] on the target that open returns. Each process of the fuzzer
// calls open once, and closes the target when it is done with it.
func RunFunc(f *testing.F, open func() (*target.Target, error)) {
	f.Helper()
	runOwned(f, open, "")
}

// runOwned takes the target's string, if it has one, for the commands that a failure prints.
func runOwned(f *testing.F, open func() (*target.Target, error), spec string) {
	f.Helper()
	t, err := open()
	if err != nil {
		f.Fatalf("opening the target: %v", err)
	}
	closeTarget := func() {
		if err := t.Close(); err != nil {
			f.Errorf("closing the target: %v", err)
		}
	}
	h, err := newHarness(t, spec)
	if err != nil {
		closeTarget()
		f.Fatal(err)
	}
	if coordinates(f) {
		// This process runs no input. It has shown that the target works, which a
		// worker cannot say, since its output is discarded.
		closeTarget()
	} else {
		f.Cleanup(closeTarget)
	}
	h.fuzz(f)
}

func (h *harness) fuzz(f *testing.F) {
	f.Helper()
	if isWorker() {
		if h.limit = workerLimit; !h.info.Deterministic && !minimizes() {
			h.picker = newPicker(f.Name())
		}
	} else if !noSeeds() {
		for _, seed := range corpus.Seeds() {
			// A failing seed ends the run before it begins, and most of those in
			// sub-folders fail on some real build. So only the founding ones are added.
			if !strings.Contains(seed.Name(), "/") {
				f.Add(codec.Encode(opaque.Unwrap(seed)))
			}
		}
	}
	if coordinates(f) {
		skipMinimizing()
	}
	f.Cleanup(func() {
		if err := h.checkAnyVerdict(); err != nil {
			f.Error(err)
		}
	})
	f.Fuzz(h.test)
}

func (h *harness) test(t *testing.T, data []byte) {
	skip, err := h.check(data)
	if err != nil {
		t.Fatal(err)
	}
	if skip != "" {
		t.Skip(skip)
	}
}

func noSeeds() bool {
	value := os.Getenv("DDLFUZZ_NO_SEEDS")
	on, err := strconv.ParseBool(value)
	return on || err != nil && value != "" && value != "no" && value != "off"
}

// skipMinimizing turns Go's minimizer off, unless -fuzzminimizetime was given. It
// would spend up to a minute on each input with new coverage, and on a failure it
// accepts any other failure. "ddlfuzz minimize" keeps the finding.
func skipMinimizing() {
	if !minimizes() {
		_ = flag.Set(minimizeFlag, "0s") // without the flag, minimizing only costs time
	}
}

const minimizeFlag = "test.fuzzminimizetime"

// minimizes reports whether Go's minimizer was asked for. It runs an input again and again, so none may be skipped.
func minimizes() (asked bool) {
	flag.Visit(func(f *flag.Flag) { asked = asked || f.Name == minimizeFlag && f.Value.String() != "0s" })
	return asked
}

func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}

func isWorker() bool { return testFlag("fuzzworker") == "true" }

// coordinates reports whether this process hands f's inputs to workers.
func coordinates(f *testing.F) bool {
	pattern := testFlag("fuzz")
	matched, _ := regexp.MatchString(pattern, f.Name())
	return pattern != "" && matched && !isWorker()
}
