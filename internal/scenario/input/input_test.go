package input

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const (
	raw       = "\x9b\x80\xb3\n\xe8"
	crashName = "crash-0123456789abcdef0123456789abcdef01234567"
)

func goFile(data string) string { return fmt.Sprintf("go test fuzz v1\n[]byte(%q)\n", data) }

func TestFuzzInputs(t *testing.T) {
	for _, c := range []struct{ name, content, data string }{
		{"582528ddfad69eb5", goFile(raw), raw},
		{"from-windows.txt", "\ufeff" + strings.ReplaceAll(goFile(raw), "\n", "\r\n"), raw},
		{crashName, raw, raw},
		{crashName, "#ascii", "#ascii"},
		{crashName, "", ""},
		{"renamed", raw, raw},
		{"clusterfuzz-testcase-minimized-FuzzDDLInterleave-1", "abc", "abc"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		require.NoError(t, os.WriteFile(path, []byte(c.content), 0o644))
		s, err := Load(path)
		require.NoError(t, err, c.name)
		assert.Equal(t, codec.Decode([]byte(c.data)).Ops, s.Ops, c.name)
		assert.Equal(t, path, s.Name)
	}
}

func TestLibraryInputsLoadAndKeepTheirRawSQL(t *testing.T) {
	simulator, err := sim.New()
	require.NoError(t, err)
	for _, b := range library.Latest.Bases()[:10] {
		for name, content := range map[string]string{"582528ddfad69eb5": goFile(string(b.Bytes())), crashName: string(b.Bytes())} {
			s, err := Parse(name, []byte(content))
			require.NoError(t, err)
			assert.Contains(t, s.String(), library.Input{Base: b}.Text())
			assert.Equal(t, s.Needs().Has(feature.RawSQL), replay.Run(t.Context(), simulator, For(simulator, s)).Verdict == replay.Inconclusive)
		}
	}
}

func TestBadFilesAreNotTakenForBytes(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{"a.scenario", raw, "a.scenario"},
		{"typo", "sumbit j1 DROP TABLE t\n", "typo:1"},
		{"latin1", "# caf\xe9\nsubmit j1 DROP TABLE t\nadvanse j1 done\n", "latin1:"},
		{crashName, "submit j1 DROP TABLE t\nadvanse j1 done\n", ":2"},
		{"picture.png", "\x89PNG\r\n\x1a\n", "picture.png"},
		{"x", "go test fuzz v2\n", "x:1: \"go test fuzz v2\" is a later format"},
		{"x", "go test fuzz v1\n", "x:2:"},
		{"x", "go test fuzz v1\nstring(\"a\")\n", "x:2: an input of FuzzDDLInterleave"},
		{"x", goFile("a") + "[]byte(\"b\")\n", "x:3:"},
		{"x", goFile("\xffDDLFUZZ2"), "later dialect"},
	} {
		_, err := Parse(c.name, []byte(c.content))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestOnlyFuzzInputsAreFitted(t *testing.T) {
	simulator, err := sim.New()
	require.NoError(t, err)
	decoded, err := Parse(crashName, []byte("\x9b\xdb\x00")) // an index build, and a VACUUM
	require.NoError(t, err)
	require.Contains(t, decoded.String(), "VACUUM")
	assert.NotContains(t, For(simulator, decoded).String(), "VACUUM")

	shown, err := Parse("shown.scenario", []byte(decoded.String()))
	require.NoError(t, err)
	assert.Contains(t, For(simulator, shown).String(), "VACUUM")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(goFile(raw)))
	f.Add([]byte(raw))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := Parse(crashName, data); err == nil {
			require.NoError(t, s.Validate())
		}
	})
}
