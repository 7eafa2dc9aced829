package attach_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/attach"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
)

// standIn writes the stand-in tree, with each old text replaced by the new one after it.
func standIn(t *testing.T, replacements ...string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/standin.txtar")
	require.NoError(t, err)
	dir := filepath.Join(t.TempDir(), "my tidb")
	require.NoError(t, txtar.Write(txtar.Parse([]byte(strings.NewReplacer(replacements...).Replace(string(text)))), dir))
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

// outsideFolder returns the checkout's own files.
func outsideFolder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if entry.Name() == attach.Folder {
			return fs.SkipDir
		}
		if !entry.IsDir() {
			files[path] = read(t, path)
		}
		return err
	}))
	return files
}

func TestEveryHookFiresInItsPlace(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the stand-in")
	}
	dir := standIn(t)
	_, err := attach.Attach(dir, ddlfuzz.Source())
	require.NoError(t, err)
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", append([]string{args[0], "-mod=mod", "-modfile", "_ddlfuzz/tidb.mod", "-overlay", "_ddlfuzz/overlay.json"}, args[1:]...)...)
		// Whatever the stand-in lacks, its module is not looked for elsewhere.
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GONOPROXY=github.com/pingcap/tidb", "GOVCS=*:off", "GOWORK=off")
		var complaints strings.Builder
		cmd.Stderr = &complaints
		output, err := cmd.Output()
		require.NoError(t, err, "%s", &complaints)
		return string(output)
	}
	args := []string{"run", "./cmd/onejob", "github.com/pingcap/tidb/pkg/ddl/someoneElses"}
	for point := park.Dispatch; point <= park.Reload; point++ {
		args = append(args, point.Path())
	}
	assert.Equal(t, `elected
workers 10 tick 50ms
beforeLoadAndDeliverJobs 0
beforeDeliveryJob 1
beforeRunOneJobStep 1
afterBackfillScan 1
betweenBackfillBatches 1
afterBackfillScan 1
beforeCommitJobStep 2
commit 7
beforeWaitSchemaSynced 2
afterOwnerVersionWait 4
afterWaitSchemaSynced 1
afterDeliveryJob 1
beforeReloadSchema 1
unreached 1
`, run(args...))
	assert.Contains(t, run("list", "-deps", "github.com/ddlfuzz/ddlfuzz/internal/engine/attach/linked"), "ddlfuzz/corpus", "the copy of this module is whole")
}

func TestOnlyItsOwnFolderIsWritten(t *testing.T) {
	dir := standIn(t)
	before := outsideFolder(t, dir)
	result, err := attach.Attach(dir, ddlfuzz.Source())
	require.NoError(t, err)
	assert.Empty(t, result.Warnings)
	assert.Equal(t, before, outsideFolder(t, dir))
	assert.Contains(t, read(t, dir, attach.Folder, ".gitignore"), "\n*\n")
	assert.Equal(t, strings.Count(read(t, dir, "pkg/ddl/ddl.go"), "\n"), strings.Count(read(t, dir, attach.Folder, "overlay/pkg/ddl/ddl.go.txt"), "\n"),
		"a stack names the original's lines")

	harness := read(t, dir, attach.Folder, "source/attached/tidb_test.go")
	for _, fitted := range []string{
		`unistore.New("", nil, 1<<32-1)`, "srv.Kill(id, true, false)", "NewMockStorage(kvStore)", `names "github.com/pingcap/tidb/pkg/parser/model"`,
		"_, err := dom.DDL().SchemaSyncer().WaitVersionSynced(ctx, job, version, false)",
	} {
		assert.Contains(t, harness, fitted)
	}

	finding := filepath.Join(dir, attach.Folder, "bug.scenario")
	require.NoError(t, os.WriteFile(finding, []byte("check"), 0o600))
	require.NoError(t, os.Remove(filepath.Join(dir, "pkg/ddl/backfill.go")))
	_, err = attach.Attach(dir, ddlfuzz.Source())
	require.NoError(t, err)
	assert.FileExists(t, finding)
	assert.NotContains(t, read(t, dir, attach.Folder, "overlay.json"), "backfill.go")
}

func TestAMissingPlaceCostsOneAbility(t *testing.T) {
	for renamed, want := range map[string]string{
		"checkBeforeCommit":     "no hold and release: pkg/ddl has no worker.transitOneJobStep that uses job, schemaVer and calls checkBeforeCommit",
		"latestSchemaVersion":   "no second node",
		"batchCheckUniqueKey":   "no before-import",
		"Reload":                "no lag and sync",
		"toBeOwner":             "one node only",
		"mockNewBackendContext": "no ingest path",
		"mdlCheckLookDuration":  "jobs will be slow",
		"beforeDeliveryJob":     "jobs are held by metadata locks",
	} {
		result, err := attach.Attach(standIn(t, renamed, "renamed"), ddlfuzz.Source())
		require.NoError(t, err, renamed)
		require.Len(t, result.Warnings, 1, renamed)
		assert.Contains(t, result.Warnings[0], want)
	}
}

func TestACheckoutThatCannotServeIsLeftAlone(t *testing.T) {
	for want, change := range map[string][2]string{
		"has no go.mod":                          {"-- go.mod --", "-- go.txt --"},
		"is not that of github.com/pingcap/tidb": {"module github.com/pingcap/tidb", "module example.com/other"},
		"has no pkg/ddl":                         {"-- pkg/ddl/", "-- ddl/"},
		"pkg/ddl/ddl.go:24":                      {"func never() {}", "func never() {]"},
		"make failpoint-disable":                 {"func never", "func _curpkg_"},
		"lacks:\n  NewCIStr in pkg/parser/ast or pkg/parser/mo": {"NewCIStr", "Name"},
	} {
		dir := standIn(t, change[0], change[1])
		_, err := attach.Attach(dir, ddlfuzz.Source())
		require.ErrorContains(t, err, want)
		assert.NoDirExists(t, filepath.Join(dir, attach.Folder))
	}
	dir := standIn(t, "-- go.sum --", "-- _ddlfuzz/source/mine.go --\n-- go.sum --")
	_, err := attach.Attach(dir, ddlfuzz.Source())
	require.ErrorContains(t, err, "was not written by ddlfuzz attach")
	assert.FileExists(t, filepath.Join(dir, "_ddlfuzz/source/mine.go"))
}

func TestAnIngestNeverAsksTheMockForItsSpeedLimit(t *testing.T) {
	const question = "speed != backend.GetLocalBackend().GetWriteSpeedLimit()"
	dir := standIn(t, "-- pkg/ddl/ingest/ingest.go --", "func adjust() {\n\tif "+question+" {\n\t}\n}\n-- pkg/ddl/ingest/ingest.go --")
	_, err := attach.Attach(dir, ddlfuzz.Source())
	require.NoError(t, err)
	assert.Contains(t, read(t, dir, attach.Folder, "overlay/pkg/ddl/backfill.go.txt"), "if false && "+question)
}
