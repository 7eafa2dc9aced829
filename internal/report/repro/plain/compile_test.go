package plain_test

import (
	"fmt"
	"iter"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
)

func sorted(plans map[string]*plain.Plan) iter.Seq2[string, *plain.Plan] {
	return func(yield func(string, *plain.Plan) bool) {
		for _, name := range slices.Sorted(maps.Keys(plans)) {
			if !yield(name, plans[name]) {
				return
			}
		}
	}
}

// compile builds many programs as one, whose first argument picks among them. They differ only in their steps, so the rest is compiled once.
func compile(t *testing.T, plans map[string]*plain.Plan) (binary string) {
	const main, rest = "func main() { os.Exit(Main(os.Args[1:], os.Stdout, steps)) }\n", "// The rest is the same"
	require.NotEmpty(t, plans)
	var head, tail, table, functions string
	for name, p := range sorted(plans) {
		var steps string
		var found bool
		head, steps, found = strings.Cut(p.Program(), "\n"+main+"\nfunc steps")
		require.True(t, found)
		steps, tail, _ = strings.Cut(steps, "\n"+rest)
		function := fmt.Sprint("steps", len(functions))
		table, functions = table+fmt.Sprintf("%q: %s,\n", name, function), functions+"func "+function+steps
	}
	return build(t, head+"\nfunc main() { os.Exit(Main(os.Args[2:], os.Stdout, map[string]func(*Run){\n"+table+"}[os.Args[1]])) }\n"+functions+rest+tail)
}

// build compiles a program in a module that has only the MySQL driver.
func build(t *testing.T, source string) (binary string) {
	dir := t.TempDir()
	driver, err := exec.CommandContext(t.Context(), "go", "list", "-m", "github.com/go-sql-driver/mysql").Output()
	require.NoError(t, err)
	sum, err := os.ReadFile("../../../../go.sum")
	require.NoError(t, err)
	for name, text := range map[string]string{"main.go": source, "go.sum": string(sum), "go.mod": "module repro\ngo 1.21\nrequire " + string(driver)} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	binary = filepath.Join(dir, "repro.exe")
	cmd := exec.CommandContext(t.Context(), "go", "build", "-o", binary)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}
