// Package fuzz runs ddlfuzz under "go test -fuzz". Its own FuzzDDLInterleave
// fuzzes the target that DDLFUZZ_TARGET names, and [Run] gives the same to a test
// in any other module.
//
// DDLFUZZ_NO_SEEDS=1 starts without the embedded seeds. DDLFUZZ_KNOWN names lists
// of findings that do not fail the test: files, or "tidb", separated by commas.
// DDLFUZZ_OUT names a run folder. The fuzzing then goes on past each finding, and
// the findings are minimized and grouped there when it ends.
package fuzz

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Run fuzzes t with interleavings of schema changes and writes, and fails f at the
// first broken guarantee. It calls f.Fuzz, so it comes last. The caller closes t.
func Run(f *testing.F, t *target.Target) {
	f.Helper()
	run(f, sync.OnceValues(func() (*harness, error) { return newHarness(t, "") }))
}

// RunFunc is [Run] on the target that open returns. Each process of the fuzzer
// calls open at most once, and closes the target when it is done with it.
func RunFunc(f *testing.F, open func() (*target.Target, error)) {
	f.Helper()
	runOwned(f, open, "")
}

// runOwned takes the target's string, if it has one, for the commands that a failure prints.
func runOwned(f *testing.F, open func() (*target.Target, error), spec string) {
	f.Helper()
	run(f, sync.OnceValues(func() (*harness, error) {
		t, err := open()
		if err != nil {
			return nil, fmt.Errorf("opening the target: %w", err)
		}
		f.Cleanup(func() {
			if err := t.Close(); err != nil {
				f.Errorf("closing the target: %v", err)
			}
		})
		return newHarness(t, spec)
	}))
}

// opener opens the target when it is first called.
type opener func() (*harness, error)

func run(f *testing.F, open opener) {
	f.Helper()
	switch {
	case isWorker():
		work(f, open)
	case coordinates(f):
		coordinate(f, open)
	default:
		runStored(f, open)
	}
}

// runStored is "go test" without -fuzz. It runs the seeds and the stored inputs, or else finishes the triage of a run folder.
func runStored(f *testing.F, open opener) {
	f.Helper()
	h, err := open()
	if err != nil {
		f.Fatal(err)
	}
	if dir := os.Getenv(outVariable); dir != "" {
		resumeTriage(f, open, dir)
	} else {
		addSeeds(f)
	}
	f.Cleanup(func() {
		if err := h.checkAnyVerdict(); err != nil {
			f.Error(err)
		}
	})
	f.Fuzz(h.test)
}

// work is a process that runs the inputs of a coordinator.
func work(f *testing.F, open opener) {
	f.Helper()
	h, err := open()
	_ = leaveNote(readyNote, "") // another worker may have been first
	if dir := os.Getenv(workerOutVariable); dir != "" && err == nil {
		err = h.recordIn(f, dir)
	}
	if err != nil {
		// A worker's output is discarded, so only an input's failure can say why.
		f.Fuzz(func(t *testing.T, _ []byte) { t.Fatalf("this is not a finding: %v", err) })
		return
	}
	h.limit, h.minimizeFor, h.picker = workerLimit, 0, newPicker(h.info)
	f.Fuzz(h.test)
}

// coordinate is the process that hands out the inputs. It runs none, and so opens the target only for what comes after.
func coordinate(f *testing.F, open opener) {
	f.Helper()
	addSeeds(f)
	// Go gives each input of the corpus the same time, so these outnumber the seeds. They are all the empty scenario.
	for extra := range 16 {
		f.Add(append(library.Start(), make([]byte, extra)...))
	}
	skipMinimizing()
	f.Setenv(notesVariable, f.TempDir())
	after := func() { minimizeFailure(f, open) }
	if dir := os.Getenv(outVariable); dir != "" {
		after = collectFindings(f, open, dir)
	}
	f.Fuzz(func(*testing.T, []byte) {})
	if _, ready := readNote(readyNote); ready {
		after()
	} else if !f.Failed() {
		f.Fatal("this is not a finding: the fuzzing ended before a worker had opened the target, so nothing was tested")
	} else if _, err := open(); err != nil { // a panic or an exit, which a worker keeps to itself, shows here
		f.Fatal(err)
	}
}

func addSeeds(f *testing.F) {
	if noSeeds() {
		return
	}
	for _, seed := range corpus.Seeds() {
		// A failing seed ends the run before it begins, and most of those in
		// sub-folders fail on some real build. So only the founding ones are added.
		if !strings.Contains(seed.Name(), "/") {
			f.Add(codec.Encode(opaque.Unwrap(seed)))
		}
	}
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
