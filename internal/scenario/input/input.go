// Package input reads whatever file holds a scenario: its text, an input that
// "go test -fuzz" stored, or the raw bytes that libFuzzer stored.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/text/textfile"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// maxBytes is above a scenario's limit, so that the parser words that refusal,
// and holds Go's quoting of a 1 MiB input.
const maxBytes = 5 << 20

// decodedHeader marks a scenario that came from bytes.
const decodedHeader = "decoded-from"

// Load reads the file at path. Pass the result through For before running it.
func Load(path string) (*script.Script, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Load for a file that has been read. Any bytes decode to some scenario,
// so a file is taken for raw bytes only on evidence: a mistyped scenario gets its
// syntax error, and does not pass as a different scenario.
func Parse(name string, data []byte) (*script.Script, error) {
	origin := "libFuzzer input"
	if text := textfile.Decode(data); strings.HasPrefix(text, "go test fuzz v") {
		var err error
		if data, err = unquoteGo(text); err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
		origin = "Go fuzz input"
	} else if !isRaw(name, data) {
		return scriptparse.File(name, data)
	} else if s, err := scriptparse.File(name, data); err == nil && len(s.Ops) > 0 {
		return s, nil
	}
	s, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	s.Name, s.Headers = name, []script.Header{{Key: decodedHeader, Value: origin}}
	return s, nil
}

// ErrLaterDialect is Decode's error for an input with the reserved prefix that this release cannot read.
var ErrLaterDialect = errors.New("this fuzz input is in a later dialect; upgrade ddlfuzz")

// Decode returns the scenario that the bytes of a fuzz input stand for, in either dialect.
func Decode(data []byte) (*script.Script, error) {
	if in, ok := library.Read(data); ok {
		return in.Script()
	}
	if codec.Reserved(data) {
		return nil, ErrLaterDialect
	}
	return codec.Decode(data), nil
}

// For returns s as it is to run on t. A fuzz input loses what t cannot do, as it did
// under the fuzzer. A scenario file stays whole, and is inconclusive if it needs more.
func For(t *target.Target, s *script.Script) *scenario.Scenario {
	if decoded(s) {
		s = Fit(s, opaque.Unwrap(t).Info())
	}
	return opaque.Wrap[scenario.Scenario](s)
}

// Fit returns a decoded input less what a target cannot do. Its raw SQL stays, since nothing says what depends on that.
func Fit(s *script.Script, info driver.Info) *script.Script {
	return s.Fit(info.Abilities.With(feature.RawSQL), info.Nodes)
}

// decoded goes by the lines' numbers too, since "ddlfuzz show" prints the header into files.
func decoded(s *script.Script) bool {
	return s.Header(decodedHeader) != "" && !slices.ContainsFunc(s.Ops, func(op script.Op) bool { return op.Line > 0 })
}

// libFuzzerName matches what libFuzzer and ClusterFuzz call their files.
var libFuzzerName = regexp.MustCompile(`^((crash|timeout|oom|leak|slow-unit|minimized-from)-)?[0-9a-f]{40}$|^clusterfuzz-testcase-`)

// textLine matches the start of a line that only a scenario has, whatever its encoding.
var textLine = regexp.MustCompile(`(?im)^[ \t]*(setup|submit|exec|advance)[ \t]`)

func isRaw(name string, data []byte) bool {
	switch {
	case strings.EqualFold(filepath.Ext(name), ".scenario") || textLine.Match(bytes.ReplaceAll(data, []byte{0}, nil)):
		return false
	case libFuzzerName.MatchString(filepath.Base(name)):
		return true
	}
	// Other binary files, such as pictures and archives, have an extension.
	ext := filepath.Ext(name)
	return (ext == "" || ext == ".bin") && !utf8.Valid(data)
}

// unquoteGo reads a corpus file of "go test -fuzz". Its errors start with a line's number.
func unquoteGo(text string) ([]byte, error) {
	lines := strings.Split(text, "\n")
	if strings.TrimSpace(lines[0]) != "go test fuzz v1" {
		return nil, fmt.Errorf("1: %.40q is a later format of Go's fuzz corpus; upgrade ddlfuzz", lines[0])
	}
	var values [][]byte
	for i, line := range lines[1:] {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		quoted, opened := strings.CutPrefix(line, "[]byte(")
		quoted, closed := strings.CutSuffix(quoted, ")")
		value, err := strconv.Unquote(quoted)
		if !opened || !closed || err != nil || values != nil {
			return nil, fmt.Errorf(`%d: an input of FuzzDDLInterleave is one line []byte("…"); this file is damaged, or is another fuzz target's`, i+2)
		}
		values = append(values, []byte(value))
	}
	if values == nil {
		return nil, errors.New(`2: the line []byte("…") is missing`)
	}
	return values[0], nil
}
