// Package report writes what people read after a campaign: one HTML page, and
// for each finding a bug report in Markdown, a regression test in Go, and reproducers.
//
// Scenarios and servers supply much of the text, and none of it is trusted:
// each writer escapes it for its own language.
package report

import (
	"bytes"
	"embed"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

//go:embed templates
var templates embed.FS

type executor interface {
	Execute(w io.Writer, data any) error
}

// write sends w the whole document or nothing, with its control characters as escapes.
func write(w io.Writer, what string, t executor, data any) error {
	var b bytes.Buffer
	err := t.Execute(&b, data)
	if err == nil {
		_, err = io.WriteString(w, printable.Text(b.String()))
	}
	if err != nil {
		return fmt.Errorf("writing the %s: %w", what, err)
	}
	return nil
}

// server describes the database on which a finding was seen.
type server struct{ trace.Engine }

// serverOf prefers the history's word, since a folder may outlive an upgrade of its server.
func serverOf(run *rundir.Run, f *rundir.Finding) server {
	if engine := opaque.Unwrap(f.History).Engine; engine.Name != "" {
		return server{engine}
	}
	return server{run.Engine}
}

func (s server) family() string {
	family, _, _ := strings.Cut(s.Name, ":")
	return family
}

// Simulated is asked so that the simulator's findings are never taken for TiDB's.
func (s server) Simulated() bool { return s.family() == "sim" }

// Release is the first line of the version.
func (s server) Release() string {
	first, _, _ := strings.Cut(strings.TrimSpace(s.Version), "\n")
	return strings.TrimPrefix(first, "Release Version: ")
}

// someTarget is a target string of this server's kind, with none of the finder's paths or addresses.
func (s server) someTarget(f *rundir.Finding) string {
	switch s.family() {
	case "sim":
		return s.Name
	case "postgres":
		return "postgres-bin:DIR"
	}
	if f.Scenario.NodeFaults() != nil {
		return "tidb-bin:PATH?pd=HOST:PORT&nodes=3"
	}
	return "tidb-bin:PATH"
}

func replayCommand(target, file string) string {
	command := "ddlfuzz replay --target " + printable.ShellWord(target)
	if _, options := program.Split(target); options != "" && strings.HasPrefix(target, "tidb-bin:") {
		command += " --disruptive"
	}
	return command + " " + printable.ShellWord(file)
}

// broken returns each guarantee that f's history broke, the first one first.
func broken(f *rundir.Finding) []oracle.Finding {
	return append([]oracle.Finding{f.Finding}, f.Others...)
}

// sentence gives a clause, which starts with a plain word, its capital and its full stop.
func sentence(clause string) string {
	first, size := utf8.DecodeRuneInString(clause)
	return string(unicode.ToUpper(first)) + clause[size:] + "."
}

// webLink returns link if it leads to a web page, and "" otherwise.
func webLink(link string) string {
	if strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://") {
		return link
	}
	return ""
}
