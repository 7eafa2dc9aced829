package testkit

import (
	"cmp"
	"fmt"
	"go/format"
	"go/scanner"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

const (
	commentWidth = 110
	commentLines = 4
	nameWords    = 12
)

// code is Go source, before it is formatted. A scenario's or a server's text enters it only through literal and comment.
type code struct{ strings.Builder }

func (c *code) line(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

// open declares a session.
func (c *code) open(name string) {
	c.line("%s := testkit.NewTestKit(t, store)\n%[1]s.MustExec(\"use test\")", name)
}

// comment writes a sentence, of which it keeps the first few lines.
func (c *code) comment(text string) {
	lines := []string{"//"}
	for _, word := range strings.Fields(printable.Text(strings.ReplaceAll(strings.TrimSuffix(text, "."), "\uFEFF", ""))) {
		last := &lines[len(lines)-1]
		switch {
		// gofmt would make a directive of a line that begins with +build.
		case len(*last)+len(word) < commentWidth || *last == "//" || strings.HasPrefix(word, "+"):
			*last += " " + word
		case len(lines) < commentLines:
			lines = append(lines, "// "+word)
		default:
			c.line("%s …", strings.Join(lines, "\n"))
			return
		}
	}
	c.line("%s%s", strings.Join(lines, "\n"), when(!strings.Contains(text, "://"), "."))
}

// literal returns text as a Go string of one line.
func literal(text string) string {
	if strings.ContainsAny(text, `"\`) && strconv.CanBackquote(text) && printable.Text(text) == text {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// identifiers counts the names in Go source, less those that follow a dot.
func identifiers(source string) map[string]int {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	counts := map[string]int{}
	for previous := token.ILLEGAL; previous != token.EOF; {
		_, kind, text := s.Scan()
		if kind == token.IDENT && previous != token.PERIOD {
			counts[text]++
		}
		previous = kind
	}
	return counts
}

// imports returns the import lines for the packages that a body uses.
func imports(body string) string {
	const tidb = "github.com/pingcap/tidb/pkg/"
	used := identifiers(body + " testing")
	var c code
	for _, group := range [][]string{
		{"fmt", "math", "runtime", "strings", "sync", "sync/atomic", "testing", "time"},
		{tidb + "meta/model", tidb + "metrics", tidb + "session", tidb + "testkit", tidb + "testkit/testfailpoint", "github.com/stretchr/testify/require"},
	} {
		c.line("")
		for _, name := range group {
			if used[path.Base(name)] > 0 {
				c.line("%q", name)
			}
		}
	}
	for name, from := range map[string]string{"parsertypes": tidb + "parser/types", "promtestutil": "github.com/prometheus/client_golang/prometheus/testutil"} {
		if used[name] > 0 {
			c.line("%s %q", name, from) // gofmt sorts them
		}
	}
	return c.String()
}

// testName joins the first words of a title.
func testName(title string) string {
	parts := strings.FieldsFunc(strings.ReplaceAll(title, "'", ""), func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	parts = slices.DeleteFunc(parts, func(word string) bool {
		return slices.Contains([]string{"a", "an", "the", "that", "is", "its"}, strings.ToLower(word))
	})
	var name strings.Builder
	for _, word := range parts[:min(len(parts), nameWords)] {
		name.WriteString(strings.ToUpper(word[:1]) + strings.ToLower(word[1:]))
	}
	if name.String() == "Main" {
		name.WriteString("Scenario")
	}
	return "Test" + cmp.Or(name.String(), "SchemaChange")
}

// file puts a test's body in a formatted file.
func file(r *repro.Reproducer, body string) (string, error) {
	var c code
	c.line("package ddl_test\n\nimport (%s)\n", imports(body))
	if r.Title != "" {
		c.comment("Scenario: " + r.Title)
	}
	if r.Source != "" {
		c.comment("Source: " + r.Source)
	}
	if identifiers(body)["step"] > 0 && !r.OnTiDB() {
		c.comment("The jobs' steps were not counted on TiDB, which may take others")
	}
	if identifiers(body)["_"] > 0 {
		c.comment("Where a result is dropped, a correct server may accept the statement or refuse it")
	}
	c.line("func %s(t *testing.T) {\n%s}", testName(r.Title), body)
	formatted, err := format.Source([]byte(c.String()))
	if err != nil {
		return "", fmt.Errorf("formatting the test: %w", err)
	}
	return string(formatted), nil
}
