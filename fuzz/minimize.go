package fuzz

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"testing"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// minimizeFailure takes up a worker's failure once the fuzzing has ended. In the worker, Go allows no time for that.
func minimizeFailure(f *testing.F, open opener) {
	f.Helper()
	note, failed := readNote(failureNote)
	if !failed {
		return
	}
	path, signature, _ := strings.Cut(note, "\x00")
	fmt.Fprintf(os.Stderr, "ddlfuzz: minimizing %s for up to %v; Ctrl-C keeps the best so far\n", printable.Text(path), minimizeLimit)
	s, err := input.Load(path)
	var h *harness
	if err == nil {
		h, err = open()
	}
	if err != nil {
		f.Fatalf("%s is not minimized: %v", path, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	// This also fails a run whose time ended before Go heard of the finding.
	f.Error(printable.Text(h.minimizeSaved(ctx, input.For(h.target, s), signature, path)))
}

// minimizeSaved minimizes the scenario that is saved at path, writes the result and its reproducers beside that, and says so.
func (h *harness) minimizeSaved(ctx context.Context, s *scenario.Scenario, signature, path string) string {
	ctx, cancel := context.WithTimeout(ctx, h.minimizeFor)
	defer cancel()
	small, err := replay.Minimize(ctx, h.target, s, signature)
	if err != nil {
		return fmt.Sprintf("It could not be minimized: %v\n%s", err, h.nextSteps(path, "replay", "minimize", "export"))
	}
	// The best so far is run once more, even if the time is up.
	ctx, cancel = context.WithTimeout(context.Background(), h.limit)
	defer cancel()
	result := h.run(ctx, small)
	i := slices.IndexFunc(result.Findings, func(f oracle.Finding) bool { return f.Signature == signature })
	if i < 0 {
		return "Minimized, it did not fail again, so it may not fail every time.\n" + h.nextSteps(path, "replay", "minimize", "export")
	}
	finding := &rundir.Finding{
		Finding: result.Findings[i], Others: slices.Delete(slices.Clone(result.Findings), i, i+1),
		Scenario: opaque.Unwrap(small), History: result.History,
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Minimized:\n%s", printable.Indent(operations(small)))
	base := strings.TrimSuffix(path, scenarioExt) + "-minimized"
	if err := saveAs(base, small, finding.Finding, result.History); err != nil {
		return fmt.Sprintf("%sThat could not be saved: %v\n", &b, err)
	}
	fmt.Fprintf(&b, "\nSaved as %s\n", base+scenarioExt)
	if written := writeReproducers(base, finding); written != "" {
		b.WriteString("Its reproducers, which need no ddlfuzz:\n" + printable.Indent(written))
	}
	return b.String() + h.nextSteps(base+scenarioExt, "replay", "export")
}

// writeReproducers returns a line for each form in which the finding can be written.
func writeReproducers(base string, finding *rundir.Finding) (lines string) {
	for _, form := range report.Reproducers() {
		var text bytes.Buffer
		err := form.Write(&text, nil, finding)
		if err == nil {
			err = os.WriteFile(base+form.Suffix, text.Bytes(), 0o644)
		}
		if err == nil {
			lines += base + form.Suffix + "\n"
		} else if !errors.Is(err, rundir.ErrNoAttachment) {
			lines += err.Error() + "\n"
		}
	}
	return lines
}
