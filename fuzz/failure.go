package fuzz

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// findingsFolder lies beside testdata/fuzz, which may hold nothing but inputs.
const findingsFolder = "testdata/findings"

const scenarioExt = ".scenario"

// maxRowsShown bounds each side of a difference. The saved history has them all.
const maxRowsShown = 20

// failure saves the scenario that ran, and returns all that an engineer needs to act on it.
func (h *harness) failure(s *scenario.Scenario, result replay.Result) error {
	var b strings.Builder
	first := result.Findings[0]
	fmt.Fprintf(&b, "%s on %s\n\nThe scenario:\n%s", first.Kind, h.target, printable.Indent(s.String()))
	for _, finding := range result.Findings {
		describe(&b, finding)
	}
	path, err := save(h.folder, s, result)
	if err != nil {
		path, err = save(filepath.Join(os.TempDir(), "ddlfuzz-findings"), s, result)
	}
	if err == nil {
		fmt.Fprintf(&b, "\nSaved, with its history beside it, as %s\n", path)
	}
	switch {
	case err != nil:
		fmt.Fprintf(&b, "\nThe scenario could not be saved (%v). Copy it from above to FILE.\n%s", err, h.nextSteps("FILE", "replay", "minimize", "export"))
	case h.minimizeFor > 0:
		b.WriteString("\n" + h.minimizeSaved(context.Background(), s, first.Signature, path))
	case leaveNote(failureNote, path+"\x00"+first.Signature) != nil: // the coordinator minimizes only the first
		b.WriteString(h.nextSteps(path, "replay", "minimize", "export"))
	}
	b.WriteString("\nTo fuzz on past it, put this at the top of a file, and its path in DDLFUZZ_KNOWN:\n")
	for _, finding := range result.Findings {
		fmt.Fprintf(&b, "    signature: %s\n", finding.Signature)
	}
	fmt.Fprintf(&b, "To fuzz on past every finding, name a folder for them in %s.\n", outVariable)
	return errors.New(printable.Text(b.String()))
}

// nextSteps returns the command lines that take up a saved scenario.
func (h *harness) nextSteps(path string, commands ...string) string {
	var b strings.Builder
	b.WriteString("\nNext:\n")
	for _, command := range commands {
		fmt.Fprintf(&b, "    ddlfuzz %s --target %s %s\n", command, h.targetArgument(), printable.ShellWord(path))
	}
	if h.targetArgument() == "TARGET" {
		b.WriteString("This target exists only in this test. Put a server of the same build for TARGET,\nor pass the file to replay.Run from Go.\n")
	}
	return b.String()
}

func describe(b *strings.Builder, f oracle.Finding) {
	fmt.Fprintf(b, "\n%s, at step %d: %s\n    The guarantee: %s\n", f.Kind, f.Step+1, f.Title, f.Kind.Guarantee())
	b.WriteString(printable.Indent(f.Detail))
	for _, side := range []oracle.Side{f.Want, f.Got} {
		// The detail often has the rows already.
		if !slices.ContainsFunc(side.Only, func(row string) bool { return !strings.Contains(f.Detail, row) }) {
			continue
		}
		shown := side.Only[:min(len(side.Only), maxRowsShown)]
		fmt.Fprintf(b, "    Only in %s:\n%s", side.Name, printable.Indent(printable.Indent(strings.Join(shown, "\n"))))
		if more := len(side.Only) - len(shown); more > 0 {
			fmt.Fprintf(b, "        and %d more\n", more)
		}
	}
}

// save names the files by content, so that workers never write different text to one name.
func save(folder string, s *scenario.Scenario, result replay.Result) (string, error) {
	first := result.Findings[0]
	sum := sha256.Sum256([]byte(s.String()))
	base, err := filepath.Abs(filepath.Join(folder, fmt.Sprintf("%s-%x", first.Kind, sum[:6])))
	if err != nil {
		return "", err
	}
	return base + scenarioExt, saveAs(base, s, first, result.History)
}

// saveAs writes a scenario and its history to files whose paths start with base.
func saveAs(base string, s *scenario.Scenario, finding oracle.Finding, h *history.History) error {
	text := fmt.Sprintf("#! title: %s\n#! finds: %s\n%s", printable.OneLine(finding.Title), finding.Kind, operations(s))
	var record bytes.Buffer
	if err := errors.Join(h.Save(&record), os.MkdirAll(filepath.Dir(base), 0o755)); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(base+scenarioExt, []byte(text), 0o644),
		os.WriteFile(base+".history.json", record.Bytes(), 0o644))
}

// operations returns a scenario's text without its headers.
func operations(s *scenario.Scenario) string {
	return (&script.Script{Ops: opaque.Unwrap(s).Ops}).String()
}

// targetArgument returns the value for --target. A string that may hold a password is left to the shell.
func (h *harness) targetArgument() string {
	switch name := h.info.Engine.Name; {
	case strings.Contains(h.spec, "@"):
		return `"$DDLFUZZ_TARGET"`
	case h.spec != "":
		return printable.ShellWord(h.spec)
	case h.info.Deterministic:
		return printable.ShellWord(name) // the simulator's name is its target string
	}
	return "TARGET"
}

// relativeHint explains the commonest cause of a missing file under "go test".
func relativeHint(err error) string {
	if dir, wdErr := os.Getwd(); wdErr == nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf(" (a relative path starts from %s, where go test runs this package)", dir)
	}
	return ""
}
