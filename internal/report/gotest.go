package report

import (
	"bytes"
	"fmt"
	"go/format"
	"io"
	"strconv"
	"strings"
	"text/template"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// flakyRuns is how often the test replays a finding that did not show in every run.
const flakyRuns = 10

// GoTest writes a test that replays the finding through the public library, and
// fails while the bug is there. Tests of several findings can share a folder.
func GoTest(w io.Writer, run *rundir.Run, f *rundir.Finding) error {
	t := template.Must(template.New("test.go.tmpl").Funcs(template.FuncMap{
		"literal": goLiteral, "comment": goComment,
	}).ParseFS(templates, "templates/test.go.tmpl"))
	on := serverOf(run, f)
	runs := flakyRuns
	if f.Tries > 0 && f.Repeats == f.Tries {
		runs = 1
	}
	var source bytes.Buffer
	err := write(&source, "regression test", t, struct {
		*rundir.Finding
		Server       server
		Func, Target string
		Postgres     bool
		Runs         int
	}{f, on, testName(f.Name), on.someTarget(f), on.family() == "postgres", runs})
	if err != nil {
		return err
	}
	formatted, err := format.Source(source.Bytes())
	if err == nil {
		_, err = w.Write(formatted)
	}
	if err != nil {
		return fmt.Errorf("writing the regression test: %w", err)
	}
	return nil
}

// testName keeps the underscores, since without them "a-1-23" and "a-12-3" would be one name.
func testName(name string) string {
	return "TestFinding_" + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}

// goLiteral returns text as a Go expression that still reads line by line.
func goLiteral(text string) string {
	if strconv.CanBackquote(strings.ReplaceAll(text, "\n", "")) && printable.Text(text) == text {
		return "`" + text + "`"
	}
	lines := []string{`""`}
	for line := range strings.Lines(text) {
		lines = append(lines, strconv.Quote(line))
	}
	return strings.Join(lines, " +\n")
}

func goComment(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	}), " ")
}
