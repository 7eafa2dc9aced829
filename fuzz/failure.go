package fuzz

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// findingsFolder lies beside testdata/fuzz, which may hold nothing but inputs.
const findingsFolder = "testdata/findings"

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
	if err != nil {
		fmt.Fprintf(&b, "\nThe scenario could not be saved (%v). Copy it from above to FILE.\n", err)
		path = "FILE"
	} else {
		fmt.Fprintf(&b, "\nSaved, with its history beside it, as %s\n", path)
	}
	b.WriteString("\nTo replay it, and to minimize it:\n")
	for _, command := range []string{"replay", "minimize"} {
		fmt.Fprintf(&b, "    ddlfuzz %s --target %s %s\n", command, h.targetArgument(), printable.ShellWord(path))
	}
	if h.targetArgument() == "TARGET" {
		b.WriteString("This target exists only in this test. Put a server of the same build for TARGET,\nor pass the file to replay.Run and replay.Minimize from Go.\n")
	}
	b.WriteString("\nTo fuzz on past it, put this at the top of a file, and its path in DDLFUZZ_KNOWN:\n")
	for _, finding := range result.Findings {
		fmt.Fprintf(&b, "    signature: %s\n", finding.Signature)
	}
	return errors.New(printable.Text(b.String()))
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
	text := fmt.Sprintf("#! title: %s\n#! finds: %s\n%s", printable.OneLine(first.Title), first.Kind, s)
	sum := sha256.Sum256([]byte(s.String()))
	base, err := filepath.Abs(filepath.Join(folder, fmt.Sprintf("%s-%x", first.Kind, sum[:6])))
	if err != nil {
		return "", err
	}
	var history bytes.Buffer
	if err := errors.Join(result.History.Save(&history), os.MkdirAll(folder, 0o755)); err != nil {
		return "", err
	}
	return base + ".scenario", errors.Join(
		os.WriteFile(base+".scenario", []byte(text), 0o644),
		os.WriteFile(base+".history.json", history.Bytes(), 0o644))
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
