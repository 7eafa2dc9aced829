package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	realServer = regexp.MustCompile(`tidb(://|-bin:)\S+`)
	link       = regexp.MustCompile(`]\(([^):#]+)(#[^)]*)?\)`)
)

// TestReadmeCommands runs the README's commands in order. The simulator stands in
// for a real server, and a count of scenarios for a duration.
func TestReadmeCommands(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the command and a fuzzer")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	require.NoError(t, err)
	scratch := t.TempDir()
	out := filepath.Join(scratch, "ddlfuzz-out")
	ran := 0
	for _, block := range shellBlock.FindAllSubmatch(readme, -1) {
		for line := range strings.Lines(string(block[1])) {
			line = strings.TrimSpace(line)
			want, standIn := 0, "sim"
			switch {
			case line == "go test ./...":
				continue // that is this test
			case strings.Contains(line, "go test -fuzz"):
				line += " -run '^$' -fuzztime 20x"
			case strings.Contains(line, "--stop-on-first"):
				want, line = 1, line+" --out "+out
			case strings.Contains(line, "--duration"):
				line += " --scenarios 100 --seed 1 --out " + t.TempDir()
			case strings.HasPrefix(line, "ddlfuzz attach "):
				continue // its own tests have a stand-in for a checkout
			case strings.HasPrefix(line, "ddlfuzz export "):
				standIn = "sim:rollback-by-name"
			case strings.Contains(line, ".scenario"):
				want, standIn = 1, "sim:rollback-by-name"
			default:
				line = strings.ReplaceAll(line, "ddlfuzz-out", out)
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", realServer.ReplaceAllString(line, standIn))
			cmd.Dir = root
			cmd.Env = append(os.Environ(), "GOBIN="+scratch, "PATH="+scratch+string(os.PathListSeparator)+os.Getenv("PATH"))
			output, _ := cmd.CombinedOutput()
			require.Equal(t, want, cmd.ProcessState.ExitCode(), "%s\n%s", line, output)
			if want == 1 {
				assert.Contains(t, string(output), "index-vanished", line)
			}
			ran++
		}
	}
	assert.NotZero(t, ran)
	assert.FileExists(t, filepath.Join(out, "report.html"))
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range link.FindAllSubmatch(text, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), string(match[1])))
			assert.NoError(t, err, page)
		}
	}
}
